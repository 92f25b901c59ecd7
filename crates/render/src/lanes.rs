//! Arithmetic without branches, so that loops over a few pixels become vector instructions.

use furnmove_task::camera::SIDE;

pub const LANES: usize = 8;
/// The vectors that cover a row of pixels.
pub const BLOCKS: usize = SIDE.div_ceil(LANES);

pub type Vector<T = f32> = [T; LANES];

/// Unlike `f32::max`, this is one vector instruction. No NaN reaches it.
#[inline(always)]
pub fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
pub fn smaller(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
pub fn mask(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

#[inline(always)]
pub fn blend(mask: u32, if_set: u32, otherwise: u32) -> u32 {
    if_set & mask | otherwise & !mask
}

/// Leaves a small, positive number, rounded, in the low bits. Unlike a cast, this vectorises.
#[inline(always)]
pub fn round_to_bits(value: f32) -> u32 {
    (value + 8_388_608.0).to_bits()
}
