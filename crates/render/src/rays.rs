//! The pixels' rays, and which of them can meet a box.
//!
//! In the camera's frame (`x` right, `y` up, `z` ahead) a pixel's ray is `depth × (across, rise, ahead)`.
//! Headings are axis-aligned, so `rise` and `ahead` depend on the row alone and `across` on the column alone.

use std::array::from_fn;

use furnmove_task::camera::{PITCH_COS, PITCH_SIN, SIDE};

use crate::lanes::*;
use crate::shading::NEAR;
use crate::shot::Brick;

/// The rows that are drawn together. With this many, the horizon falls between two bands.
pub const BAND_ROWS: usize = 6;
pub const BANDS: usize = SIDE / BAND_ROWS;

/// A value for each band, padded to whole vectors.
type ByBand<T = f32> = [T; BANDS.next_multiple_of(LANES)];

#[repr(align(64))]
pub struct Rays {
    /// By block.
    pub across: [Vector; BLOCKS],
    pub inverse_across: [Vector; BLOCKS],
    pub bands: [BandRays; BANDS],
    /// Of each band's top and bottom row, between which those of its other rows lie.
    inverse_rise: [ByBand; 2],
    inverse_ahead: [ByBand; 2],
}

/// By row; the lanes beyond [`BAND_ROWS`] are spare.
#[repr(align(32))]
pub struct BandRays {
    pub rise: Vector,
    pub ahead: Vector,
    pub inverse_rise: Vector,
    pub inverse_ahead: Vector,
}

/// For each band, the first block that may show a box, and the one after the last.
pub struct Extent {
    pub first: ByBand<u8>,
    pub end: ByBand<u8>,
}

/// From -1 at the left or top edge to 1 at the other.
fn screen(index: usize) -> f32 {
    (index as f32 + 0.5) / (SIDE / 2) as f32 - 1.0
}

/// The depths at which a ray enters and leaves the space between two faces of a box.
#[inline(always)]
pub fn slab(brick: &Brick, axis: usize, inverse: f32) -> (f32, f32) {
    let (a, b) = (brick.min[axis] * inverse, brick.max[axis] * inverse);
    (smaller(a, b), larger(a, b))
}

impl Rays {
    pub fn new() -> Self {
        let across: [Vector; BLOCKS] = from_fn(|block| from_fn(|lane| screen(block * LANES + lane)));
        let bands: [BandRays; BANDS] = from_fn(|band| {
            let down: Vector = from_fn(|row| screen(band * BAND_ROWS + row));
            let rise = down.map(|down| -down * PITCH_COS - PITCH_SIN);
            let ahead = down.map(|down| PITCH_COS - down * PITCH_SIN);
            BandRays { rise, ahead, inverse_rise: rise.map(f32::recip), inverse_ahead: ahead.map(f32::recip) }
        });
        let edges = |of: fn(&BandRays) -> Vector| {
            [0, BAND_ROWS - 1].map(|row| from_fn(|band| of(&bands[band.min(BANDS - 1)])[row]))
        };
        Self {
            across,
            inverse_across: across.map(|block| block.map(f32::recip)),
            inverse_rise: edges(|band| band.inverse_rise),
            inverse_ahead: edges(|band| band.inverse_ahead),
            bands,
        }
    }

    #[inline(always)]
    pub fn extent(&self, brick: &Brick) -> Extent {
        let mut extent = Extent { first: [0; _], end: [0; _] };
        for (band, (first, end)) in extent.first.iter_mut().zip(&mut extent.end).enumerate() {
            let reach = |axis, [top, bottom]: &[ByBand; 2]| {
                let (top, bottom) = (slab(brick, axis, top[band]), slab(brick, axis, bottom[band]));
                (smaller(top.0, bottom.0), larger(top.1, bottom.1))
            };
            // The band's rays meet the box between these depths, which bounds the columns that may show it.
            let (y, z) = (reach(1, &self.inverse_rise), reach(2, &self.inverse_ahead));
            let (near, far) = (larger(larger(y.0, z.0), NEAR), smaller(y.1, z.1));
            let (from_near, from_far) = (slab(brick, 0, 1.0 / near), slab(brick, 0, 1.0 / larger(far, NEAR)));
            let (left, right) = (smaller(from_near.0, from_far.0), larger(from_near.1, from_far.1));
            // How many pixels have their centres to the left of a place.
            let pixels = |across: f32| {
                round_to_bits(smaller(larger((across + 1.0) * (SIDE / 2) as f32, 0.0), SIDE as f32)) & 0xff
            };
            // Far more than rounding can move an edge, and far less than a pixel.
            const SLACK: f32 = 1e-4;
            let (left, right) = (pixels(left - SLACK), pixels(right + SLACK));
            *first = (left / LANES as u32) as u8;
            *end = (right.div_ceil(LANES as u32) & mask(near < far) & mask(left < right)) as u8;
        }
        extent
    }
}
