//! The ray caster.
//!
//! In the camera's frame (`x` right, `y` up, `z` ahead) a pixel's ray is `depth × (across, rise, ahead)`.
//! Headings are axis-aligned, so `rise` and `ahead` depend on the row alone and `across` on the column
//! alone. A box's three slab tests are therefore done once per row and once per column, and a pixel
//! only combines them. Pixels are filled in square blocks, as wide as a vector.

use furnmove_task::Heading;
use furnmove_task::camera::{EYE_HEIGHT, Frame, PITCH_COS, PITCH_SIN, SIDE};
use multiversion::multiversion;

use crate::shading::*;
use crate::shot::{Brick, FIGURES, Set, Shot, figure_bricks, position};

const LANES: usize = 8;
/// A row or column of pixels, padded to whole vectors.
const PADDED: usize = SIDE.next_multiple_of(LANES);
const BLOCKS: usize = PADDED / LANES;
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
            depths: vec![[FAR; PADDED]; PADDED],
            paints: vec![[CEILING; PADDED]; PADDED],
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

    let mut rows = Rows {
        enters: [0.0; PADDED],
        exits: [0.0; PADDED],
        paints: [0; PADDED],
        nears: [0; PADDED],
        fars: [0; PADDED],
    };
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
            cast(rays, &brick, &mut rows, depths, paints);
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

type Vector<T = f32> = [T; LANES];

#[inline(always)]
fn vector<T: Copy>(line: &Line<T>, block: usize) -> Vector<T> {
    line.as_chunks().0[block]
}

/// The depths at which each ray enters and leaves the space between two parallel faces.
#[inline(always)]
fn slab(inverse: Vector, low: f32, high: f32) -> (Vector, Vector) {
    let (mut enter, mut exit) = ([0.0; LANES], [0.0; LANES]);
    for lane in 0..LANES {
        let (a, b) = (low * inverse[lane], high * inverse[lane]);
        (enter[lane], exit[lane]) = (smaller(a, b), larger(a, b));
    }
    (enter, exit)
}

/// For each row, the depths between which its rays are level with a box, and the paint that they find unless they
/// enter from the side.
struct Rows {
    enters: Line,
    exits: Line,
    paints: Line<u32>,
    /// The visible part of those depths, as bits, which are in the same order; or the extremes, if there is none.
    nears: Line<u32>,
    fars: Line<u32>,
}

#[inline(always)]
fn cast(rays: &Rays, brick: &Brick, rows: &mut Rows, depths: &mut [Line], paints: &mut [Line<u32>]) {
    let mut shown = [0_u8; PADDED];
    for (row, shown) in shown.iter_mut().enumerate() {
        let [y, z] =
            [1, 2].map(|axis| (brick.min[axis] * rays.inverse[axis][row], brick.max[axis] * rays.inverse[axis][row]));
        let (y_enter, z_enter) = (smaller(y.0, y.1), smaller(z.0, z.1));
        let (enter, exit) = (larger(y_enter, z_enter), smaller(larger(y.0, y.1), larger(z.0, z.1)));
        (rows.enters[row], rows.exits[row]) = (enter, exit);
        rows.paints[row] = blend(mask(y_enter > z_enter), brick.paint, brick.paint & !TILED | FRONT_FACE);
        let is_shown = mask(larger(enter, NEAR) < exit);
        (rows.nears[row], rows.fars[row]) = (larger(enter, NEAR).to_bits() | !is_shown, exit.to_bits() & is_shown);
        *shown = is_shown as u8;
    }
    let mut bands =
        (0..BLOCKS).fold(0_u32, |bands, band| bands | u32::from(u64::from_le_bytes(vector(&shown, band)) != 0) << band);
    while bands != 0 {
        let band = bands.trailing_zeros() as usize;
        bands &= bands - 1;
        let (enters, exits) = (vector(&rows.enters, band), vector(&rows.exits, band));
        // The band's rays meet the box between these depths, which bounds the columns that may show it.
        let (near, far) = (vector(&rows.nears, band), vector(&rows.fars, band));
        let [near, far] = [near.into_iter().fold(u32::MAX, u32::min), far.into_iter().fold(0, u32::max)]
            .map(|bits| 1.0 / f32::from_bits(bits));
        let left = smaller(brick.min[0] * near, brick.min[0] * far);
        let right = larger(brick.max[0] * near, brick.max[0] * far);
        if left >= 1.0 || right <= -1.0 {
            continue;
        }
        let block = |across: f32| {
            (round_to_bits(smaller(larger((across + 1.0) * (SIDE / 2) as f32, 0.0), SIDE as f32)) & 0xff) as usize
                / LANES
        };
        let (depths, paints) = (&mut depths[band * LANES..][..LANES], &mut paints[band * LANES..][..LANES]);
        let band = Band {
            enters,
            exits,
            paints: vector(&rows.paints, band),
            ahead: vector(&rays.ahead, band),
            zero: std::hint::black_box(0),
        };
        for block in block(left - PIXEL)..BLOCKS.min(block(right) + 1) {
            if brick.paint & TILED == 0 {
                band.fill::<false>(rays, brick, block, depths, paints);
            } else {
                band.fill::<true>(rays, brick, block, depths, paints);
            }
        }
    }
}

/// One block's worth of [`Rows`].
struct Band {
    enters: Vector,
    exits: Vector,
    paints: Vector<u32>,
    ahead: Vector,
    /// Hidden from the compiler, which would otherwise choose masked stores. AMD's processors do those slowly.
    zero: u32,
}

impl Band {
    #[inline(always)]
    fn fill<const IS_TILED: bool>(
        &self,
        rays: &Rays,
        brick: &Brick,
        block: usize,
        depths: &mut [Line],
        paints: &mut [Line<u32>],
    ) {
        let (x_enter, x_exit) = slab(vector(&rays.inverse[0], block), brick.min[0], brick.max[0]);
        let [middle_x, middle_z] = [0, 2].map(|axis| (brick.min[axis] + brick.max[axis]) * 0.5);
        let tile_parity = |offset: f32| round_to_bits(offset.abs() * TILES_PER_METRE) & 1;
        let (across, side_paint) = (vector(&rays.across, block), brick.paint & !TILED | SIDE_FACE);
        for row in 0..LANES {
            let (row_enter, row_exit, mut own_paint) = (self.enters[row], self.exits[row], [self.paints[row]; LANES]);
            if IS_TILED {
                // A level face is met at one depth all along the row. On the canvas, TILED marks a dark tile.
                let row_parity = tile_parity(row_enter * self.ahead[row] - middle_z);
                for lane in 0..LANES {
                    own_paint[lane] &=
                        !TILED | ((tile_parity(row_enter * across[lane] - middle_x) ^ row_parity) * TILED);
                }
            }
            let (mut depth, mut paint) = (vector(&depths[row], block), vector(&paints[row], block));
            for lane in 0..LANES {
                let enter = larger(x_enter[lane], row_enter);
                let limit = smaller(smaller(x_exit[lane], row_exit), depth[lane] * COVER_MARGIN);
                let hit = mask(enter < limit) & mask(enter > NEAR);
                let face = blend(mask(x_enter[lane] > row_enter), side_paint, own_paint[lane]);
                depth[lane] = f32::from_bits(blend(hit, enter.to_bits(), depth[lane].to_bits()) | self.zero);
                paint[lane] = blend(hit, face, paint[lane]) | self.zero;
            }
            (depths[row].as_chunks_mut().0[block], paints[row].as_chunks_mut().0[block]) = (depth, paint);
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
