//! The ray caster.
//!
//! In the camera's frame (`x` right, `y` up, `z` ahead) a pixel's ray is `depth × (across, rise, ahead)`.
//! Headings are axis-aligned, so `rise` and `ahead` depend on the row alone and `across` on the column
//! alone. A box's three slab tests are therefore done once per row and once per column, and a pixel
//! only combines them.

use std::ops::Range;

use furnmove_task::Heading;
use furnmove_task::camera::{EYE_HEIGHT, Frame, PITCH_COS, PITCH_SIN, SIDE};
use multiversion::multiversion;

use crate::shading::*;
use crate::shot::{Brick, FIGURES, Set, Shot, figure_bricks, position};

const LANES: usize = 8;
/// A row or column of pixels, padded to whole vectors.
const PADDED: usize = SIDE.next_multiple_of(LANES);
/// A pixel's width, in the units of `across`.
const PIXEL: f32 = 2.0 / SIDE as f32;
type Line<T = f32> = [T; PADDED];

/// More paint flags: which face of its box a pixel shows. Neither is set for a level face.
const FRONT_FACE: u32 = 1 << 26;
const SIDE_FACE: u32 = 1 << 27;

/// From -1 at the left or top edge to 1 at the other.
fn screen(index: usize) -> f32 {
    (index as f32 + 0.5) / (SIDE / 2) as f32 - 1.0
}

struct Rays {
    across: Line,
    rise: Line,
    ahead: Line,
    /// The reciprocals of the three.
    inverse: [Line; 3],
}

pub(crate) struct Canvas {
    rays: Rays,
    props: [Vec<Brick>; FIGURES],
    depths: Vec<Line>,
    paints: Vec<Line<u32>>,
}

impl Canvas {
    pub fn new() -> Self {
        let across: Line = std::array::from_fn(screen);
        let rise = across.map(|down| -down * PITCH_COS - PITCH_SIN);
        let ahead = across.map(|down| PITCH_COS - down * PITCH_SIN);
        let inverse = [across, rise, ahead].map(|line| line.map(f32::recip));
        Self {
            rays: Rays { across, rise, ahead, inverse },
            props: figure_bricks(),
            depths: vec![[FAR; PADDED]; SIDE],
            paints: vec![[CEILING; PADDED]; SIDE],
        }
    }

    pub fn draw(&mut self, set: &Set, shot: &Shot, frame: &mut Frame) {
        draw(self, set, shot, frame);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn draw(canvas: &mut Canvas, set: &Set, shot: &Shot, frame: &mut Frame) {
    let Canvas { rays, props, depths, paints } = canvas;
    depths.fill([FAR; PADDED]);
    paints.fill([CEILING; PADDED]);

    let [eye_x, eye_z] = position(shot.eye);
    let figures = shot.figures().into_iter().flatten();
    let props =
        figures.flat_map(|(figure, at)| props[figure].iter().map(move |it| it.placed(at.heading, position(at))));
    for brick in set.bricks.iter().copied().chain(props) {
        let mut brick =
            brick.placed(Heading::North, [-eye_x, -eye_z]).placed(Heading::North - shot.eye.heading, [0.0; 2]);
        brick.min[1] -= EYE_HEIGHT;
        brick.max[1] -= EYE_HEIGHT;
        // The field of view is 90 degrees, so nothing further to the side than it is deep can be seen.
        let deepest = brick.max[2] * PITCH_COS - brick.min[1] * PITCH_SIN;
        if brick.max[2] > 0.0 && brick.min[0] < deepest && -brick.max[0] < deepest {
            cast(rays, &brick, depths, paints);
        }
    }
    shade(rays, depths, paints, frame);
}

/// Unlike `f32::max`, this is one vector instruction. No NaN reaches it.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
fn smaller(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// Choosing by masks keeps branches out of the loops over pixels, so that they vectorise.
#[inline(always)]
fn mask(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

#[inline(always)]
fn blend(mask: u32, if_set: u32, otherwise: u32) -> u32 {
    if_set & mask | otherwise & !mask
}

/// Leaves a small, positive number, rounded, in the low bits. Unlike a cast, this vectorises.
#[inline(always)]
fn round_to_bits(value: f32) -> u32 {
    (value + 8_388_608.0).to_bits()
}

/// The depths at which each ray enters and leaves the space between two parallel faces.
#[inline(always)]
fn slab(inverse: &Line, low: f32, high: f32) -> (Line, Line) {
    let (mut enter, mut exit) = ([0.0; PADDED], [0.0; PADDED]);
    for index in 0..PADDED {
        let (a, b) = (low * inverse[index], high * inverse[index]);
        (enter[index], exit[index]) = (smaller(a, b), larger(a, b));
    }
    (enter, exit)
}

#[inline(always)]
fn cast(rays: &Rays, brick: &Brick, depths: &mut [Line], paints: &mut [Line<u32>]) {
    let (x_enter, x_exit) = slab(&rays.inverse[0], brick.min[0], brick.max[0]);
    let (y_enter, y_exit) = slab(&rays.inverse[1], brick.min[1], brick.max[1]);
    let (z_enter, z_exit) = slab(&rays.inverse[2], brick.min[2], brick.max[2]);

    // Per row: the depths between which its rays are level with the box, and the columns that may hit it.
    let (mut enters, mut exits) = ([0.0; PADDED], [0.0; PADDED]);
    let (mut lefts, mut rights, mut shown) = ([0; PADDED], [0; PADDED], [0; PADDED]);
    for row in 0..PADDED {
        (enters[row], exits[row]) = (larger(y_enter[row], z_enter[row]), smaller(y_exit[row], z_exit[row]));
        let (near, far) = (1.0 / larger(enters[row], NEAR), 1.0 / larger(exits[row], NEAR));
        let (left, right) =
            (smaller(brick.min[0] * near, brick.min[0] * far), larger(brick.max[0] * near, brick.max[0] * far));
        let column = |across: f32| round_to_bits(smaller(larger((across + 1.0) * (SIDE / 2) as f32, 0.0), SIDE as f32));
        (lefts[row], rights[row]) = (column(left - PIXEL), column(right));
        shown[row] = u8::from((larger(enters[row], NEAR) < exits[row]) & (left < 1.0) & (right > -1.0));
    }
    // Multiplying gathers eight flags into one byte.
    let gather = |&flags: &[u8; 8]| u128::from(u64::from_le_bytes(flags).wrapping_mul(0x0102_0408_1020_4080) >> 56);
    let mut rows =
        shown.as_chunks().0.iter().rev().fold(0, |rows, flags| rows << 8 | gather(flags)) & ((1 << SIDE) - 1);

    let [middle_x, middle_z] = [0, 2].map(|axis| (brick.min[axis] + brick.max[axis]) * 0.5);
    let tile_parity = |offset: f32| round_to_bits(offset.abs() * TILES_PER_METRE) & 1;
    let (plain_paint, is_tiled) = (brick.paint & !TILED, brick.paint & TILED != 0);
    while rows != 0 {
        let row = rows.trailing_zeros() as usize % PADDED;
        rows &= rows - 1;
        let is_level = y_enter[row] > z_enter[row];
        let span = Span {
            enter: enters[row],
            exit: exits[row],
            x_enter: &x_enter,
            x_exit: &x_exit,
            vectors: (lefts[row] & 0xff) as usize / LANES..(rights[row] & 0xff) as usize / LANES + 1,
            side_paint: plain_paint | SIDE_FACE,
        };
        let (depths, paints) = (&mut depths[row], &mut paints[row]);
        if is_level && is_tiled {
            // A level face is met at one depth all along the row. On the canvas, TILED marks a dark tile.
            let row_parity = tile_parity(enters[row] * rays.ahead[row] - middle_z);
            let mut row_paints = [plain_paint; PADDED];
            for (paint, across) in row_paints.iter_mut().zip(&rays.across) {
                *paint |= (tile_parity(enters[row] * across - middle_x) ^ row_parity) * TILED;
            }
            span.fill(depths, paints, |vector| row_paints.as_chunks().0[vector]);
        } else {
            span.fill(depths, paints, |_| [if is_level { plain_paint } else { plain_paint | FRONT_FACE }; LANES]);
        }
    }
}

/// The part of one row that may show one box.
struct Span<'s> {
    enter: f32,
    exit: f32,
    x_enter: &'s Line,
    x_exit: &'s Line,
    vectors: Range<usize>,
    side_paint: u32,
}

impl Span<'_> {
    /// `paint_at` gives a vector's paint where the box is not entered from the side.
    #[inline(always)]
    fn fill(self, depths: &mut Line, paints: &mut Line<u32>, paint_at: impl Fn(usize) -> [u32; LANES]) {
        let load = |line: &Line, vector: usize| line.as_chunks::<LANES>().0[vector];
        for vector in self.vectors.start..self.vectors.end.min(PADDED / LANES) {
            let (x_enter, x_exit, own_paint) =
                (load(self.x_enter, vector), load(self.x_exit, vector), paint_at(vector));
            let (mut depth, mut paint) = (load(depths, vector), paints.as_chunks::<LANES>().0[vector]);
            for lane in 0..LANES {
                let enter = larger(x_enter[lane], self.enter);
                let limit = smaller(smaller(x_exit[lane], self.exit), depth[lane] * COVER_MARGIN);
                let hit = mask(enter < limit) & mask(enter > NEAR);
                let face = blend(mask(x_enter[lane] > self.enter), self.side_paint, own_paint[lane]);
                depth[lane] = f32::from_bits(blend(hit, enter.to_bits(), depth[lane].to_bits()));
                paint[lane] = blend(hit, face, paint[lane]);
            }
            // Left to itself the compiler makes this a masked store, which AMD's processors do slowly.
            (depths.as_chunks_mut().0[vector], paints.as_chunks_mut().0[vector]) = std::hint::black_box((depth, paint));
        }
    }
}

#[inline(always)]
fn shade(rays: &Rays, depths: &[Line], paints: &[Line<u32>], frame: &mut Frame) {
    for row in 0..SIDE {
        let mut lights = [0.0; PADDED];
        for ((light, &depth), &paint) in lights.iter_mut().zip(&depths[row]).zip(&paints[row]) {
            let height = EYE_HEIGHT + depth * rays.rise[row];
            let upright = if paint & FRONT_FACE != 0 { FRONT_LIGHT } else { SIDE_LIGHT };
            let upright = upright * (1.0 - FLOOR_SHADOW * smaller(larger(1.0 - height, 0.0), 1.0));
            let level = if paint & TILED != 0 { LEVEL_LIGHT * DARK_TILE } else { LEVEL_LIGHT };
            let lit = if paint & (FRONT_FACE | SIDE_FACE) != 0 { upright } else { level } / (1.0 + FALLOFF * depth);
            *light = if paint & GLOW != 0 { 1.0 } else { lit };
        }
        for (channel, plane) in frame.iter_mut().enumerate() {
            let mut values = [0; PADDED];
            for ((value, &paint), light) in values.iter_mut().zip(&paints[row]).zip(lights) {
                *value = round_to_bits((paint >> (8 * channel) & 0xff) as i32 as f32 * light) as u8;
            }
            plane[row].copy_from_slice(&values[..SIDE]);
        }
    }
}
