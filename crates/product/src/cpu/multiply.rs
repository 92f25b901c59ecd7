//! The CPU's matrix product. Each value is one running sum over the depth, in order, so a row's result
//! does not depend on the other rows.

use super::tile::{LANES, TILE_COLS, TILE_ROWS, Tile};

/// About as many values as the first-level cache holds.
const CACHED_VALUES: usize = 8192;
const LONGEST_RUN: usize = 256;

/// A dense matrix, or the transpose of one.
#[derive(Clone, Copy)]
pub struct Factor<'a> {
    values: &'a [f32],
    pub rows: usize,
    pub cols: usize,
    is_transposed: bool,
}

impl<'a> Factor<'a> {
    pub fn new(values: &'a [f32], cols: usize) -> Self {
        Self { values, rows: values.len() / cols, cols, is_transposed: false }
    }

    pub fn transposed(self) -> Self {
        Self { rows: self.cols, cols: self.rows, is_transposed: !self.is_transposed, ..self }
    }
}

/// A right-hand factor, cut into strips as wide as a tile. The last is padded to whole registers.
pub struct Strips {
    values: Vec<f32>,
    depth: usize,
    cols: usize,
}

impl Strips {
    pub fn new(factor: Factor) -> Self {
        let (depth, cols) = (factor.rows, factor.cols);
        let mut values = vec![0.0; depth * cols.next_multiple_of(LANES)];
        for (first, strip) in (0..cols).step_by(TILE_COLS).zip(values.chunks_mut(depth * TILE_COLS)) {
            let used = TILE_COLS.min(cols - first);
            for (row, line) in strip.chunks_exact_mut(used.next_multiple_of(LANES)).enumerate() {
                if factor.is_transposed {
                    (first..first + used).zip(line).for_each(|(col, value)| *value = factor.values[col * depth + row]);
                } else if used == TILE_COLS {
                    // A length known when compiling saves a call for each line.
                    line[..TILE_COLS].copy_from_slice(&factor.values[row * cols + first..][..TILE_COLS]);
                } else {
                    line[..used].copy_from_slice(&factor.values[row * cols + first..][..used]);
                }
            }
        }
        Self { values, depth, cols }
    }
}

/// What is done with the finished sums.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Finish {
    Keep,
    Relu,
    /// They are known to be symmetric, so half are copied instead of computed.
    Mirror,
}

/// Adds `lhs × rhs` to `sums`.
pub fn multiply(lhs: Factor, rhs: &Strips, sums: &mut [f32], finish: Finish) {
    let Strips { depth, cols, .. } = *rhs;
    assert_eq!((lhs.cols, sums.len()), (depth, lhs.rows * cols), "the factors' shapes must agree");
    let run = depth.div_ceil(depth.div_ceil(LONGEST_RUN));
    // Whichever factor fits in the cache stays there while the other passes by.
    let band = if run * cols <= CACHED_VALUES { TILE_ROWS } else { 16 * TILE_ROWS };
    let (row_step, step) = if lhs.is_transposed { (1, lhs.rows) } else { (depth, 1) };
    for start in (0..depth).step_by(run) {
        let end = depth.min(start + run);
        let floor = if finish == Finish::Relu && end == depth { 0.0 } else { f32::NEG_INFINITY };
        for band_top in (0..lhs.rows).step_by(band) {
            for first in (0..cols).step_by(TILE_COLS) {
                let width = TILE_COLS.min(cols - first);
                let padded = width.next_multiple_of(LANES);
                let lines = &rhs.values[first * depth..][start * padded..end * padded];
                let bottom = (band_top + band).min(if finish == Finish::Mirror { first + width } else { lhs.rows });
                for top in (band_top..bottom).step_by(TILE_ROWS) {
                    // A tile that overhangs the last row repeats it.
                    let rows = std::array::from_fn(|row| (top + row).min(bottom - 1) * row_step + start * step);
                    let tile = Tile { lhs: lhs.values, rows, step, lines, floor };
                    add_tile(&tile, &mut sums[top * cols + first..], cols, TILE_ROWS.min(bottom - top), width);
                }
            }
        }
    }
    if finish == Finish::Mirror {
        mirror(sums, cols);
    }
}

#[inline(always)]
fn add_tile(tile: &Tile, sums: &mut [f32], stride: usize, height: usize, width: usize) {
    let add = |sums: &mut [f32], stride| match width.div_ceil(LANES) {
        1 => tile.add::<1>(sums, stride),
        2 => tile.add::<2>(sums, stride),
        _ => tile.add::<3>(sums, stride),
    };
    if height == TILE_ROWS && width.is_multiple_of(LANES) {
        return add(sums, stride);
    }
    let mut spare = [[0.0; TILE_COLS]; TILE_ROWS];
    (0..height).for_each(|row| spare[row][..width].copy_from_slice(&sums[row * stride..][..width]));
    add(spare.as_flattened_mut(), TILE_COLS);
    (0..height).for_each(|row| sums[row * stride..][..width].copy_from_slice(&spare[row][..width]));
}

/// Copies the upper triangle to the lower, a few columns at a time for the cache's sake.
fn mirror(square: &mut [f32], side: usize) {
    for first in (0..side).step_by(LANES) {
        for row in first + 1..side {
            for col in first..row.min(first + LANES) {
                square[row * side + col] = square[col * side + row];
            }
        }
    }
}
