//! An agent's map of the floor around it, which moves with it by dead reckoning. It passes no gradient.
//!
//! A map is one row: three square planes with the agent in the middle, facing up, and then the goal. The planes say how
//! often it has stood on a cell, how often it failed to step there, and how walkable the cell has looked. The goal is
//! a row offset, a column offset, and a confidence from 0 to 1.

use burn::prelude::*;

use crate::backend::run;
use crate::cpu::operation::{Matrix, OnCpu};
use crate::{Kernels, Operation, matrix};

pub(crate) const RADIUS: usize = 12;
pub(crate) const SIDE: usize = 2 * RADIUS + 1;
pub(crate) const AREA: usize = SIDE * SIDE;
pub(crate) const PLANES: usize = 3;
pub(crate) const GOAL: usize = PLANES * AREA;
pub const MAP_SIZE: usize = GOAL + 3;

/// An agent reads a square of this side around it cell by cell, and the whole map as means of blocks.
pub(crate) const NEAR: usize = 7;
pub(crate) const BLOCK: usize = 5;
pub(crate) const BLOCKS: usize = SIDE / BLOCK;
pub(crate) const READ_NEAR: usize = PLANES * NEAR * NEAR;
pub(crate) const READ_PLANES: usize = READ_NEAR + PLANES * BLOCKS * BLOCKS;
pub const MAP_READING_SIZE: usize = READ_PLANES + 5;

/// A percept has the floor of so many rows ahead, nearest first, and so many cells to either side.
pub(crate) const SEEN_ROWS: usize = 8;
pub(crate) const SEEN_REACH: usize = 4;
pub(crate) const SEEN_COLS: usize = 2 * SEEN_REACH + 1;
/// The cells in a percept's unit of distance to the goal.
pub(crate) const GOAL_UNIT: f32 = 10.0;

/// Camera noise leaves more stillness than this, and nearly every move less.
pub(crate) const STILL: f32 = 0.6;
/// Visits and bumps count up toward this, each by its rate of what is left. A first visit counts 1.
pub(crate) const FULL: f32 = 2.0;
pub(crate) const VISIT_RATE: f32 = 0.05;
pub(crate) const BUMP_RATE: f32 = 0.4;
/// The share of a new look at a cell that was seen before.
pub(crate) const FLOOR_RATE: f32 = 0.3;
/// A goal that is known for certain weighs as much as so many clear sightings.
pub(crate) const GOAL_INERTIA: f32 = 2.0;

/// The map after one step.
///
/// A row of `motions` is what the agent tried: 0 to begin an episode or else 1, a turn (1 is to the right), and a step in
/// rows and columns. It took place unless the `stillness` of the agent's view says otherwise. A row of `percepts`
/// ends with the floor. From the column `goal` on, it has whether the goal is in view, and then its row and its column,
/// each with another number after it.
pub fn update_map<B: Kernels>(
    maps: Tensor<B, 2>,
    (percepts, goal): (Tensor<B, 2>, usize),
    motions: Tensor<B, 2>,
    stillness: Tensor<B, 2>,
) -> Tensor<B, 2> {
    run(UpdateMap { goal }, [maps, percepts, motions, stillness])
}

/// [`MAP_READING_SIZE`] features: the near cells, the blocks, the goal's confidence, and that times its row and its
/// column, each on an even scale and on one that is finest nearby.
pub fn read_map<B: Kernels>(maps: Tensor<B, 2>) -> Tensor<B, 2> {
    run(ReadMap, [maps])
}

#[derive(Clone, Copy, Debug)]
pub struct UpdateMap {
    pub goal: usize,
}

impl Operation<4> for UpdateMap {
    const GRADIENTS: usize = 0;

    fn output_shape(&self, [maps, ..]: [[usize; 2]; 4]) -> [usize; 2] {
        maps
    }

    fn plain<B: Kernels>(&self, [maps, percepts, motions, stillness]: [Tensor<B, 2>; 4]) -> Tensor<B, 2> {
        let (agents, device, radius) = (maps.dims()[0], maps.device(), RADIUS as f32);
        let column = |matrix: &Tensor<B, 2>, at| matrix.clone().narrow(1, at, 1);
        let offsets = |place: fn(usize) -> usize| {
            let offsets = (0..AREA).map(|at| place(at) as f32 - radius).collect();
            matrix::<B>(offsets, AREA, &device).repeat_dim(0, agents)
        };
        let (rows, cols) = (offsets(|at| at / SIDE), offsets(|at| at % SIDE));
        let (maps, moved) = (maps * column(&motions, 0), stillness.lower_elem(STILL).float());
        let [sin, down, right] = [1, 2, 3].map(|at| column(&motions, at) * moved.clone());
        let cos = sin.clone().abs().neg() + 1.0;

        let old_rows = rows.clone() * cos.clone() + cols.clone() * sin.clone() + down.clone();
        let old_cols = cols.clone() * cos.clone() - rows.clone() * sin.clone() + right.clone();
        let inside = old_rows.clone().abs().max_pair(old_cols.clone().abs()).lower_equal_elem(radius).float();
        let places = (((old_rows + radius) * SIDE as f32 + old_cols + radius) * inside.clone()).int();
        let [visits, bumps, floor] = [0, 1, 2]
            .map(|plane| maps.clone().narrow(1, plane * AREA, AREA).gather(1, places.clone()) * inside.clone());

        let is_blank = |plane: &Tensor<B, 2>| plane.clone().equal_elem(0.0);
        let here = (rows.clone().abs() + cols.clone().abs()).equal_elem(0.0).float();
        let visited = ((visits.clone().neg() + FULL) * VISIT_RATE).mask_fill(is_blank(&visits), 1.0) * here.clone();
        let aimed = ((rows.clone() - column(&motions, 2)).abs() + (cols.clone() - column(&motions, 3)).abs())
            .equal_elem(0.0)
            .float();
        let bumped = (bumps.clone().neg() + FULL) * BUMP_RATE * aimed * (here.neg() + 1.0) * (moved.neg() + 1.0);
        let (ahead, across) = (rows.neg() - 1.0, cols + SEEN_REACH as f32);
        let within = |values: &Tensor<B, 2>, count: usize| {
            values.clone().clamp(0.0, count as f32 - 1.0).equal(values.clone()).float()
        };
        let in_view = within(&ahead, SEEN_ROWS) * within(&across, SEEN_COLS);
        let first = (percepts.dims()[1] - SEEN_ROWS * SEEN_COLS) as f32;
        let seen = percepts.clone().gather(1, ((ahead * SEEN_COLS as f32 + across + first) * in_view.clone()).int());
        let rates = floor.full_like(FLOOR_RATE).mask_fill(is_blank(&floor), 1.0) * in_view;
        let looked = (seen.clamp(-1.0, 1.0) - floor.clone()) * rates;

        let [row, col, known] = [column(&maps, GOAL) - down, column(&maps, GOAL + 1) - right, column(&maps, GOAL + 2)];
        let weight = column(&percepts, self.goal).clamp(0.0, 1.0).square();
        let share = weight.clone() / (weight.clone() + known.clone() * GOAL_INERTIA + f32::EPSILON);
        let blend =
            |old: Tensor<B, 2>, at| (column(&percepts, self.goal + at) * GOAL_UNIT - old.clone()) * share.clone() + old;
        let goal = [
            blend(row.clone() * cos.clone() - col.clone() * sin.clone(), 1),
            blend(row * sin + col * cos, 3),
            (known.clone().neg() + 1.0) * weight + known,
        ];
        Tensor::cat([[visits + visited, bumps + bumped, floor + looked], goal].concat(), 1)
    }
}

impl OnCpu<4> for UpdateMap {
    #[inline(always)]
    fn forward(&self, [maps, percepts, motions, stillness]: [Matrix; 4], output: &mut Vec<f32>) {
        const MIDDLE: usize = AREA / 2;
        let (radius, side) = (RADIUS as isize, SIDE as isize);
        output.resize(maps.values.len(), 0.0);
        let inputs = maps.rows().zip(percepts.rows()).zip(motions.rows().zip(stillness.values));
        for (new, ((old, percept), (motion, &stillness))) in output.chunks_exact_mut(MAP_SIZE).zip(inputs) {
            let moved = stillness < STILL;
            let [sin, down, right] = [1, 2, 3].map(|at| if moved { motion[at] as isize } else { 0 });
            let cos = 1 - sin.abs();
            if motion[0] != 0.0 {
                for (at, (row, col)) in
                    (-radius..=radius).flat_map(|row| (-radius..=radius).map(move |col| (row, col))).enumerate()
                {
                    let (row, col) = (row * cos + col * sin + down, col * cos - row * sin + right);
                    if row.abs().max(col.abs()) <= radius {
                        let from = MIDDLE.wrapping_add_signed(row * side + col);
                        (0..PLANES).for_each(|plane| new[plane * AREA + at] = old[plane * AREA + from]);
                    }
                }
                new[GOAL..].copy_from_slice(&old[GOAL..]);
            }

            new[MIDDLE] += if new[MIDDLE] == 0.0 { 1.0 } else { (FULL - new[MIDDLE]) * VISIT_RATE };
            let aim = motion[2] as isize * side + motion[3] as isize;
            if !moved && aim != 0 {
                let bumps = &mut new[(AREA + MIDDLE).wrapping_add_signed(aim)];
                *bumps += (FULL - *bumps) * BUMP_RATE;
            }
            for (ahead, seen) in percept[percept.len() - SEEN_ROWS * SEEN_COLS..].chunks_exact(SEEN_COLS).enumerate() {
                for (floor, seen) in new[2 * AREA + MIDDLE - (ahead + 1) * SIDE - SEEN_REACH..].iter_mut().zip(seen) {
                    *floor += (seen.clamp(-1.0, 1.0) - *floor) * if *floor == 0.0 { 1.0 } else { FLOOR_RATE };
                }
            }

            let (row, col, known) = (new[GOAL] - down as f32, new[GOAL + 1] - right as f32, new[GOAL + 2]);
            let (sin, cos, weight) = (sin as f32, cos as f32, percept[self.goal].clamp(0.0, 1.0).powi(2));
            let share = weight / (weight + known * GOAL_INERTIA + f32::EPSILON);
            let blend = |old: f32, at: usize| (percept[self.goal + at] * GOAL_UNIT - old) * share + old;
            new[GOAL..].copy_from_slice(&[
                blend(row * cos - col * sin, 1),
                blend(row * sin + col * cos, 3),
                (1.0 - known) * weight + known,
            ]);
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ReadMap;

impl Operation<1> for ReadMap {
    const GRADIENTS: usize = 0;

    fn output_shape(&self, [[agents, _]]: [[usize; 2]; 1]) -> [usize; 2] {
        [agents, MAP_READING_SIZE]
    }

    fn plain<B: Kernels>(&self, [maps]: [Tensor<B, 2>; 1]) -> Tensor<B, 2> {
        let (agents, margin) = (maps.dims()[0], (SIDE - NEAR) / 2);
        let planes = maps.clone().narrow(1, 0, GOAL).reshape([agents * PLANES, SIDE, SIDE]);
        let near = planes.clone().narrow(1, margin, NEAR).narrow(2, margin, NEAR).reshape([agents, READ_NEAR]);
        let blocks = planes.reshape([agents * PLANES, BLOCKS, BLOCK, BLOCKS, BLOCK]).mean_dim(2).mean_dim(4);
        let [row, col, known] = [0, 1, 2].map(|at| maps.clone().narrow(1, GOAL + at, 1));
        let scales = |cells: Tensor<B, 2>| {
            [(cells.clone() / GOAL_UNIT).clamp(-2.5, 2.5), cells.clone() / (cells.abs() + 2.0)]
                .map(|it| it * known.clone())
        };
        let first = [near, blocks.reshape([agents, READ_PLANES - READ_NEAR]), known.clone()];
        Tensor::cat([&first[..], &scales(row), &scales(col)].concat(), 1)
    }
}

impl OnCpu<1> for ReadMap {
    #[inline(always)]
    fn forward(&self, [maps]: [Matrix; 1], output: &mut Vec<f32>) {
        let margin = (SIDE - NEAR) / 2;
        for map in maps.rows() {
            for plane in map[..GOAL].chunks_exact(AREA) {
                let rows = plane.chunks_exact(SIDE).skip(margin).take(NEAR);
                rows.for_each(|row| output.extend_from_slice(&row[margin..][..NEAR]));
            }
            for band in map[..GOAL].chunks_exact(BLOCK * SIDE) {
                let sums: [f32; SIDE] = std::array::from_fn(|col| (0..BLOCK).map(|row| band[row * SIDE + col]).sum());
                output.extend(sums.chunks_exact(BLOCK).map(|block| block.iter().sum::<f32>() / (BLOCK * BLOCK) as f32));
            }
            let known = map[GOAL + 2];
            output.push(known);
            for cells in [map[GOAL], map[GOAL + 1]] {
                output.extend([(cells / GOAL_UNIT).clamp(-2.5, 2.5) * known, cells / (cells.abs() + 2.0) * known]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use burn::backend::Flex;

    use super::*;
    use crate::check::values;

    const BEGIN: [f32; 4] = [0.0; 4];
    const AHEAD: [f32; 4] = [1.0, 0.0, -1.0, 0.0];
    const TURN_RIGHT: [f32; 4] = [1.0, 1.0, 0.0, 0.0];

    /// The map after some motions, each with its stillness. Only the first view shows anything: the goal, 6 cells ahead
    /// and 2 to the right, and a free cell at the far left corner.
    fn after(steps: &[([f32; 4], f32)]) -> Vec<f32> {
        let row = |values: &[f32]| matrix::<Flex>(values.to_vec(), values.len(), &Default::default());
        let mut percept = [0.0; 5 + SEEN_ROWS * SEEN_COLS];
        [percept[0], percept[1], percept[3], percept[5 + 7 * SEEN_COLS]] = [1.0, -0.6, 0.2, 0.5];
        let mut map = row(&[0.25; MAP_SIZE]);
        for (motion, stillness) in steps {
            map = update_map(map, (row(&percept), 0), row(motion), row(&[*stillness]));
            percept.fill(0.0);
        }
        values(map)
    }

    fn marks(map: &[f32], plane: usize) -> Vec<([isize; 2], f32)> {
        let offset = |at: usize| [at / SIDE, at % SIDE].map(|place| place as isize - RADIUS as isize);
        let cells = map[plane * AREA..][..AREA].iter().enumerate();
        cells.filter(|(_, value)| **value != 0.0).map(|(at, &value)| (offset(at), value)).collect()
    }

    #[test]
    fn what_an_agent_saw_and_did_stays_in_place_as_it_walks_and_turns() {
        let map = after(&[(BEGIN, 0.0), (AHEAD, 0.1), (AHEAD, 1.0), (TURN_RIGHT, 0.1)]);
        assert_eq!(marks(&map, 0).iter().map(|mark| mark.0).collect::<Vec<_>>(), [[0, 0], [0, 1]]);
        assert_eq!(marks(&map, 1), [([0, -1], FULL * BUMP_RATE)]);
        assert_eq!(marks(&map, 2).iter().map(|mark| mark.0).collect::<Vec<_>>(), [[4, -7]]);
        assert_eq!(map[GOAL..].iter().map(|value| value.round()).collect::<Vec<_>>(), [-2.0, -5.0, 1.0]);
    }

    #[test]
    fn a_turn_that_changed_nothing_did_not_happen_and_an_episode_begins_blank() {
        let map = after(&[(BEGIN, 0.0), (TURN_RIGHT, 0.9)]);
        assert_eq!((marks(&map, 1), map[GOAL].round()), (vec![], -6.0));
        let map = after(&[(BEGIN, 0.0), (AHEAD, 1.0), (BEGIN, 0.0)]);
        assert_eq!(map.iter().sum::<f32>(), 1.0);
    }
}
