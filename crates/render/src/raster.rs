//! The ray caster.
//!
//! A frame is drawn in bands of a few rows, which stay in the cache. Two of a box's three slab tests are done once
//! per row and one once per column, so a pixel only combines them.

use furnmove_task::Heading;
use furnmove_task::camera::{EYE_HEIGHT, Frame, PITCH_COS, PITCH_SIN, SIDE};
use multiversion::multiversion;

use crate::lanes::*;
use crate::rays::{BAND_ROWS, BandRays, Extent, Rays, slab};
use crate::shading::*;
use crate::shot::{Brick, FIGURES, Set, Shot, figure_bricks, position};

/// More paint flags: which face of its box a pixel shows. Neither is set for a level face.
const FRONT_FACE: u32 = 1 << 26;
const SIDE_FACE: u32 = 1 << 27;

pub(crate) struct Canvas {
    rays: Rays,
    props: [Vec<Brick>; FIGURES],
    /// The boxes that may be in view, in the camera's frame.
    sighted: Vec<(Brick, Extent)>,
    /// The places among those of the ones in a band.
    in_band: Vec<usize>,
}

/// What each pixel shows so far, by row and block.
#[repr(align(64))]
struct Band {
    depths: [[Vector; BLOCKS]; BAND_ROWS],
    paints: [[Vector<u32>; BLOCKS]; BAND_ROWS],
}

impl Canvas {
    pub fn new() -> Self {
        Self { rays: Rays::new(), props: figure_bricks(), sighted: Vec::new(), in_band: Vec::new() }
    }

    pub fn draw(&mut self, set: &Set, shot: &Shot, frame: &mut Frame) {
        sight(self, set, shot);
        draw(self, frame);
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq", "x86_64+avx2"))]
fn sight(canvas: &mut Canvas, set: &Set, shot: &Shot) {
    let Canvas { rays, props, sighted, .. } = canvas;
    sighted.clear();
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
        if (brick.max[2] > 0.0) & (brick.min[0] < deepest) & (-brick.max[0] < deepest) {
            sighted.push((brick, rays.extent(&brick)));
        }
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq", "x86_64+avx2"))]
fn draw(canvas: &mut Canvas, frame: &mut Frame) {
    let Canvas { rays, sighted, in_band, .. } = canvas;
    in_band.resize(sighted.len(), 0);
    for (index, band_rays) in rays.bands.iter().enumerate() {
        // Listed without a branch, which would often be mispredicted.
        let mut count = 0;
        for (place, (_, extent)) in sighted.iter().enumerate() {
            in_band[count] = place;
            count += usize::from(extent.end[index] != 0);
        }
        let mut band = Band { depths: [[[FAR; _]; _]; _], paints: [[[CEILING; _]; _]; _] };
        for (brick, extent) in in_band[..count].iter().map(|&place| &sighted[place]) {
            let blocks = usize::from(extent.first[index])..usize::from(extent.end[index]).min(BLOCKS);
            let rows = Rows::new(band_rays, brick);
            match (brick.paint & TILED != 0, brick.min[0] > 0.0 || brick.max[0] < 0.0) {
                (true, true) => band.fill::<true, true>(rays, &rows, brick, blocks),
                (true, false) => band.fill::<true, false>(rays, &rows, brick, blocks),
                (false, true) => band.fill::<false, true>(rays, &rows, brick, blocks),
                (false, false) => band.fill::<false, false>(rays, &rows, brick, blocks),
            }
        }
        band.shade(band_rays, index * BAND_ROWS, frame);
    }
}

/// For each row of a band, the depths between which its rays are level with a box, and the paint that they find unless
/// they enter from the side.
struct Rows {
    enters: Vector,
    exits: Vector,
    paints: Vector<u32>,
    /// The depth of entry where it can be seen, else infinity.
    shown: Vector,
    ahead: Vector,
}

impl Rows {
    #[inline(always)]
    fn new(rays: &BandRays, brick: &Brick) -> Self {
        let mut rows = Self { enters: [0.0; _], exits: [0.0; _], paints: [0; _], shown: [0.0; _], ahead: rays.ahead };
        for row in 0..LANES {
            let (y, z) = (slab(brick, 1, rays.inverse_rise[row]), slab(brick, 2, rays.inverse_ahead[row]));
            let (enter, exit) = (larger(y.0, z.0), smaller(y.1, z.1));
            (rows.enters[row], rows.exits[row]) = (enter, exit);
            rows.paints[row] = blend(mask(y.0 > z.0), brick.paint, brick.paint & !TILED | FRONT_FACE);
            let is_shown = mask(enter > NEAR) & mask(enter < exit);
            rows.shown[row] = f32::from_bits(blend(is_shown, enter.to_bits(), f32::INFINITY.to_bits()));
        }
        rows
    }
}

impl Band {
    /// A box that the camera is neither left nor right of shows no side, which saves half the work.
    #[inline(always)]
    fn fill<const IS_TILED: bool, const SHOWS_SIDE: bool>(
        &mut self,
        rays: &Rays,
        rows: &Rows,
        brick: &Brick,
        blocks: std::ops::Range<usize>,
    ) {
        // Hidden from the compiler, which would otherwise choose masked stores. AMD's processors do those slowly.
        let (zero, rows) = std::hint::black_box((0, rows));
        let [middle_x, middle_z] = [0, 2].map(|axis| (brick.min[axis] + brick.max[axis]) * 0.5);
        let tile_parity = |offset: f32| round_to_bits(offset.abs() * TILES_PER_METRE) & 1;
        let side_paint = brick.paint & !TILED | SIDE_FACE;
        for block in blocks {
            let (mut x_enter, mut x_exit, across) = ([0.0; LANES], [0.0; LANES], rays.across[block]);
            for lane in 0..LANES {
                (x_enter[lane], x_exit[lane]) = slab(brick, 0, rays.inverse_across[block][lane]);
            }
            for row in 0..BAND_ROWS {
                let (row_enter, mut own_paint) = (rows.enters[row], [rows.paints[row]; LANES]);
                if IS_TILED {
                    // A level face is met at one depth all along the row. In a band, TILED marks a dark tile.
                    let row_parity = tile_parity(row_enter * rows.ahead[row] - middle_z);
                    for lane in 0..LANES {
                        own_paint[lane] &=
                            !TILED | ((tile_parity(row_enter * across[lane] - middle_x) ^ row_parity) * TILED);
                    }
                }
                let (mut depth, mut paint) = (self.depths[row][block], self.paints[row][block]);
                for lane in 0..LANES {
                    let limit = smaller(x_exit[lane], depth[lane] * COVER_MARGIN);
                    let (enter, hit, face) = if SHOWS_SIDE {
                        let enter = larger(x_enter[lane], row_enter);
                        let hit = mask(enter < smaller(limit, rows.exits[row])) & mask(enter > NEAR);
                        (enter, hit, blend(mask(x_enter[lane] > row_enter), side_paint, own_paint[lane]))
                    } else {
                        (rows.shown[row], mask(rows.shown[row] < limit), own_paint[lane])
                    };
                    depth[lane] = f32::from_bits(blend(hit, enter.to_bits(), depth[lane].to_bits()) | zero);
                    paint[lane] = blend(hit, face, paint[lane]) | zero;
                }
                (self.depths[row][block], self.paints[row][block]) = (depth, paint);
            }
        }
    }

    /// In short passes, as one long chain of arithmetic for each pixel would leave the processor waiting.
    #[inline(always)]
    fn shade(&self, rays: &BandRays, top: usize, frame: &mut Frame) {
        let mut lights = [[0.0; BLOCKS * LANES]; BAND_ROWS];
        for ((lights, depths), rise) in lights.iter_mut().zip(&self.depths).zip(rays.rise) {
            for (light, depth) in lights.iter_mut().zip(depths.as_flattened()) {
                let height = EYE_HEIGHT + depth * rise;
                *light = 1.0 - FLOOR_SHADOW * smaller(larger(1.0 - height, 0.0), 1.0);
            }
        }
        let (depths, paints) = (self.depths.as_flattened().as_flattened(), self.paints.as_flattened().as_flattened());
        let lights = lights.as_flattened_mut();
        for ((light, &depth), &paint) in lights.iter_mut().zip(depths).zip(paints) {
            let upright = if paint & FRONT_FACE != 0 { FRONT_LIGHT } else { SIDE_LIGHT } * *light;
            let level = if paint & TILED != 0 { LEVEL_LIGHT * DARK_TILE } else { LEVEL_LIGHT };
            let lit = if paint & (FRONT_FACE | SIDE_FACE) != 0 { upright } else { level } / (1.0 + FALLOFF * depth);
            *light = if paint & GLOW != 0 { 1.0 } else { lit };
        }
        for (channel, plane) in frame.iter_mut().enumerate() {
            let mut values = [[0; BLOCKS * LANES]; BAND_ROWS];
            for ((value, &paint), light) in values.as_flattened_mut().iter_mut().zip(paints).zip(&*lights) {
                let level = round_to_bits((paint >> (8 * channel) & 0xff) as i32 as f32 * light) - round_to_bits(0.0);
                // No level is out of range, but processors narrow fastest when they may saturate.
                *value = (level as i32).clamp(0, 255) as u8;
            }
            for (row, values) in plane[top..].iter_mut().zip(&values) {
                row.copy_from_slice(&values[..SIDE]);
            }
        }
    }
}
