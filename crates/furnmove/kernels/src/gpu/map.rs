//! An agent's map, with one thread for each value.

use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::each::{Inputs, Numbers, inputs};
use super::operation::{OnGpu, Total};
use super::tensors::{THREADS_PER_CUBE, array, count, cubes, dims};
use crate::map::*;

const REACH: i32 = RADIUS as i32;
const MARGIN: usize = (SIDE - NEAR) / 2;
const BLOCK_AREA: f32 = (BLOCK * BLOCK) as f32;
const FARTHEST_SEEN: i32 = SEEN_ROWS as i32;
const WIDEST_SEEN: i32 = SEEN_REACH as i32;
const EPSILON: f32 = f32::EPSILON;

impl OnGpu<4> for UpdateMap {
    fn launch<R: CubeRuntime>(&self, matrices: &[CubeTensor<R>; 4], output: &CubeTensor<R>) {
        let numbers = Numbers::whole(self.goal, dims(&matrices[1])[1]);
        let inputs = inputs(&matrices.each_ref(), dims(output), numbers, &Total::new(output));
        let (cubes, dim) = cubes(&output.client, count(output), THREADS_PER_CUBE);
        update_each::launch::<R>(&output.client, cubes, dim, inputs, array(output));
    }
}

impl OnGpu<1> for ReadMap {
    fn launch<R: CubeRuntime>(&self, [maps]: &[CubeTensor<R>; 1], output: &CubeTensor<R>) {
        let inputs = inputs(&[maps], dims(output), Numbers::default(), &Total::new(output));
        let (cubes, dim) = cubes(&output.client, count(output), THREADS_PER_CUBE);
        read_each::launch::<R>(&output.client, cubes, dim, inputs, array(output));
    }
}

/// `a` to `d` are the operation's inputs. A percept has `j` columns, and its goal is at `i`.
#[cube(launch)]
fn update_each(it: &Inputs, output: &mut Array<f32>) {
    let (agent, at) = (ABSOLUTE_POS / MAP_SIZE, ABSOLUTE_POS % MAP_SIZE);
    if agent < it.rows {
        let moved = select(it.d[agent] < STILL, 1.0f32, 0.0f32);
        let (sin, down, right) =
            (it.c[4 * agent + 1] * moved, it.c[4 * agent + 2] * moved, it.c[4 * agent + 3] * moved);
        if at < GOAL {
            output[ABSOLUTE_POS] =
                updated_cell(it, agent, at, i32::cast_from(sin), i32::cast_from(down), i32::cast_from(right));
        } else {
            output[ABSOLUTE_POS] = updated_goal(it, agent, at - GOAL, sin, down, right);
        }
    }
}

#[cube]
fn updated_cell(it: &Inputs, agent: usize, at: usize, sin: i32, down: i32, right: i32) -> f32 {
    let (plane, cos) = (at / AREA, 1 - sin * sin);
    let (row, col) = (i32::cast_from(at % AREA / SIDE) - REACH, i32::cast_from(at % SIDE) - REACH);
    let (old_row, old_col) = (row * cos + col * sin + down + REACH, col * cos - row * sin + right + REACH);
    let mut value = 0.0f32;
    if it.c[4 * agent] != 0.0 && min(old_row, old_col) >= 0 && max(old_row, old_col) <= 2 * REACH {
        value = it.a[agent * MAP_SIZE + plane * AREA + usize::cast_from(old_row) * SIDE + usize::cast_from(old_col)];
    }
    let is_here = row == 0 && col == 0;
    let is_aim = f32::cast_from(row) == it.c[4 * agent + 2] && f32::cast_from(col) == it.c[4 * agent + 3];
    if plane == 0 && is_here {
        value += select(value == 0.0, 1.0f32, (FULL - value) * VISIT_RATE);
    } else if plane == 1 && is_aim && !is_here && it.d[agent] >= STILL {
        value += (FULL - value) * BUMP_RATE;
    } else if plane == 2 && row < 0 && -row <= FARTHEST_SEEN && max(col, -col) <= WIDEST_SEEN {
        let floor = (agent + 1) * it.j - SEEN_ROWS * SEEN_COLS;
        let seen = it.b[floor + usize::cast_from(-1 - row) * SEEN_COLS + usize::cast_from(col + WIDEST_SEEN)];
        value += (clamp(seen, -1.0f32, 1.0f32) - value) * select(value == 0.0, 1.0f32, FLOOR_RATE);
    }
    value
}

#[cube]
fn updated_goal(it: &Inputs, agent: usize, part: usize, sin: f32, down: f32, right: f32) -> f32 {
    let (old, seen, kept) = (agent * MAP_SIZE + GOAL, agent * it.j + it.i, it.c[4 * agent]);
    let (row, col, known) = (it.a[old] * kept - down, it.a[old + 1] * kept - right, it.a[old + 2] * kept);
    let (cos, in_view) = (1.0 - sin * sin, clamp(it.b[seen], 0.0f32, 1.0f32));
    let weight = in_view * in_view;
    let turned = select(part == 0, row * cos - col * sin, row * sin + col * cos);
    let sighted = select(part == 0, it.b[seen + 1], it.b[seen + 3]) * GOAL_UNIT;
    let share = weight / (weight + known * GOAL_INERTIA + EPSILON);
    select(part == 2, (1.0 - known) * weight + known, (sighted - turned) * share + turned)
}

#[cube(launch)]
fn read_each(it: &Inputs, output: &mut Array<f32>) {
    let (agent, at) = (ABSOLUTE_POS / MAP_READING_SIZE, ABSOLUTE_POS % MAP_READING_SIZE);
    if agent < it.rows {
        let map = agent * MAP_SIZE;
        if at < READ_NEAR {
            let (plane, row) = (at / (NEAR * NEAR), at / NEAR % NEAR);
            output[ABSOLUTE_POS] = it.a[map + plane * AREA + (MARGIN + row) * SIDE + MARGIN + at % NEAR];
        } else if at < READ_PLANES {
            let block = at - READ_NEAR;
            let corner = map + block / BLOCKS * BLOCK * SIDE + block % BLOCKS * BLOCK;
            let mut sum = 0.0f32;
            for cell in 0..BLOCK * BLOCK {
                sum += it.a[corner + cell / BLOCK * SIDE + cell % BLOCK];
            }
            output[ABSOLUTE_POS] = sum / BLOCK_AREA;
        } else {
            let part = at - READ_PLANES;
            let cells = it.a[map + GOAL + part / 3];
            let scaled =
                select(part % 2 == 1, clamp(cells / GOAL_UNIT, -2.5f32, 2.5f32), cells / (f32::abs(cells) + 2.0));
            output[ABSOLUTE_POS] = select(part == 0, 1.0f32, scaled) * it.a[map + GOAL + 2];
        }
    }
}
