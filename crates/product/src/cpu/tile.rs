//! The innermost loop of a matrix product: a tile of sums that stays in registers.

/// A tile fills twelve of AVX2's sixteen registers.
pub const TILE_ROWS: usize = 4;
pub const LANES: usize = 8;
pub const TILE_COLS: usize = 3 * LANES;

pub struct Tile<'a> {
    pub lhs: &'a [f32],
    /// Where each row starts in `lhs`, and the distance between its values.
    pub rows: [usize; TILE_ROWS],
    pub step: usize,
    /// The right-hand factor's lines, each as wide as the tile.
    pub lines: &'a [f32],
    /// Sums below this are raised to it.
    pub floor: f32,
}

impl Tile<'_> {
    /// Adds to a tile that is `VECTORS × LANES` wide, in rows `stride` apart.
    #[inline(always)]
    pub fn add<const VECTORS: usize>(&self, sums: &mut [f32], stride: usize) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: the processor has both features.
            return unsafe { self.add_with_avx2::<VECTORS>(sums, stride) };
        }
        self.add_portably::<VECTORS>(sums, stride);
    }

    fn add_portably<const VECTORS: usize>(&self, sums: &mut [f32], stride: usize) {
        let width = VECTORS * LANES;
        // Two rows at a time suit the narrower registers.
        for top in (0..TILE_ROWS).step_by(2) {
            let mut pair = [[[0.0; LANES]; VECTORS]; 2];
            for (row, totals) in (top..).zip(&mut pair) {
                totals.as_flattened_mut().copy_from_slice(&sums[row * stride..][..width]);
            }
            for (index, line) in self.lines.chunks_exact(width).enumerate() {
                for (row, totals) in (top..).zip(&mut pair) {
                    let left = self.lhs[self.rows[row] + index * self.step];
                    for (total, &right) in totals.as_flattened_mut().iter_mut().zip(line) {
                        let has_fma = cfg!(target_arch = "aarch64");
                        *total = if has_fma { left.mul_add(right, *total) } else { left * right + *total };
                    }
                }
            }
            for (row, totals) in (top..).zip(&pair) {
                for (sum, &total) in sums[row * stride..][..width].iter_mut().zip(totals.as_flattened()) {
                    *sum = if total < self.floor { self.floor } else { total };
                }
            }
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma")]
    #[inline(never)]
    fn add_with_avx2<const VECTORS: usize>(&self, sums: &mut [f32], stride: usize) {
        use std::arch::x86_64::*;

        let depth = self.lines.len() / (VECTORS * LANES);
        assert!(depth > 0 && self.rows.iter().all(|row| row + (depth - 1) * self.step < self.lhs.len()));
        assert!((TILE_ROWS - 1) * stride + VECTORS * LANES <= sums.len());
        let (lhs, lines, sums) = (self.lhs.as_ptr(), self.lines.as_ptr(), sums.as_mut_ptr());
        // SAFETY: the assertions bound the last place touched in `lhs` and `sums`, and `depth` that in `lines`.
        unsafe {
            let mut tile = [[_mm256_setzero_ps(); VECTORS]; TILE_ROWS];
            for (row, totals) in tile.iter_mut().enumerate() {
                for (vector, total) in totals.iter_mut().enumerate() {
                    *total = _mm256_loadu_ps(sums.add(row * stride + vector * LANES));
                }
            }
            if let [a0, a1, a2, b0, b1, b2, c0, c1, c2, d0, d1, d2] = tile.as_flattened_mut() {
                // This takes every register. Given the loop below, the compiler spills a sum and halves the speed.
                std::arch::asm!(
                    "2:",
                    "vmovups ymm12, [{line}]", "vmovups ymm13, [{line} + 32]", "vmovups ymm14, [{line} + 64]",
                    "vbroadcastss ymm15, [{left} + 4 * {a}]",
                    "vfmadd231ps ymm0, ymm12, ymm15", "vfmadd231ps ymm1, ymm13, ymm15", "vfmadd231ps ymm2, ymm14, ymm15",
                    "vbroadcastss ymm15, [{left} + 4 * {b}]",
                    "vfmadd231ps ymm3, ymm12, ymm15", "vfmadd231ps ymm4, ymm13, ymm15", "vfmadd231ps ymm5, ymm14, ymm15",
                    "vbroadcastss ymm15, [{left} + 4 * {c}]",
                    "vfmadd231ps ymm6, ymm12, ymm15", "vfmadd231ps ymm7, ymm13, ymm15", "vfmadd231ps ymm8, ymm14, ymm15",
                    "vbroadcastss ymm15, [{left} + 4 * {d}]",
                    "vfmadd231ps ymm9, ymm12, ymm15", "vfmadd231ps ymm10, ymm13, ymm15", "vfmadd231ps ymm11, ymm14, ymm15",
                    "lea {left}, [{left} + 4 * {step}]", "add {line}, 96", "dec {depth}", "jnz 2b",
                    left = inout(reg) lhs => _, line = inout(reg) lines => _, depth = inout(reg) depth => _,
                    a = in(reg) self.rows[0], b = in(reg) self.rows[1], c = in(reg) self.rows[2], d = in(reg) self.rows[3],
                    step = in(reg) self.step,
                    inout("ymm0") *a0, inout("ymm1") *a1, inout("ymm2") *a2,
                    inout("ymm3") *b0, inout("ymm4") *b1, inout("ymm5") *b2,
                    inout("ymm6") *c0, inout("ymm7") *c1, inout("ymm8") *c2,
                    inout("ymm9") *d0, inout("ymm10") *d1, inout("ymm11") *d2,
                    out("ymm12") _, out("ymm13") _, out("ymm14") _, out("ymm15") _,
                    options(readonly, nostack),
                );
            } else {
                for index in 0..depth {
                    let mut line = [_mm256_setzero_ps(); VECTORS];
                    for (vector, right) in line.iter_mut().enumerate() {
                        *right = _mm256_loadu_ps(lines.add((index * VECTORS + vector) * LANES));
                    }
                    for (totals, row) in tile.iter_mut().zip(self.rows) {
                        let left = _mm256_set1_ps(*lhs.add(row + index * self.step));
                        for (total, right) in totals.iter_mut().zip(line) {
                            *total = _mm256_fmadd_ps(left, right, *total);
                        }
                    }
                }
            }
            for (row, totals) in tile.iter().enumerate() {
                for (vector, &total) in totals.iter().enumerate() {
                    // In this order, a sum that is not a number stays so.
                    let raised = _mm256_max_ps(_mm256_set1_ps(self.floor), total);
                    _mm256_storeu_ps(sums.add(row * stride + vector * LANES), raised);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_processor_gives_the_same_sums() {
        let whole_numbers = |count: usize| (0..count).map(|i| (i * 7 % 11) as f32 - 5.0).collect::<Vec<_>>();
        let (lhs, lines) = (whole_numbers(40), whole_numbers(5 * TILE_COLS));
        let tile = Tile { lhs: &lhs, rows: [0, 1, 2, 2], step: 8, lines: &lines, floor: 0.0 };
        let (mut fast, mut portable) = (whole_numbers(120), whole_numbers(120));
        tile.add::<3>(&mut fast, 30);
        tile.add_portably::<3>(&mut portable, 30);
        assert_eq!(fast, portable);
        assert_ne!(fast, whole_numbers(120));
    }
}
