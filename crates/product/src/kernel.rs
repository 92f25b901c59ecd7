//! Each thread sums a small block of the result in registers. Shapes and strides are arguments, so
//! one compiled kernel serves every product, transposed or not.

use burn::tensor::ops::FloatTensorOps;
use burn::tensor::{DType, Shape};
use burn_cubecl::ops::numeric::empty_device_contiguous_dtype;
use burn_cubecl::tensor::CubeTensor;
use burn_cubecl::{CubeBackend, CubeRuntime};
use cubecl::calculate_cube_count_elemwise;
use cubecl::prelude::*;

use crate::Product;

const BLOCK_ROWS: usize = 8;
const BLOCK_COLS: usize = 4;
/// A sum is split into parts until there are about this many threads, but no part is shorter than this.
const ENOUGH_THREADS: usize = 1 << 16;
const SHORTEST_PART: usize = 256;

/// A stack of matrices, and the distances between neighbours in it.
#[derive(CubeType, CubeLaunch)]
struct Factor {
    values: Tensor<f32>,
    matrix_stride: usize,
    row_stride: usize,
    col_stride: usize,
}

#[derive(CubeType, CubeLaunch)]
struct Sizes {
    matrices: usize,
    rows: usize,
    cols: usize,
    /// The summed dimension, and the length of each of its parts.
    depth: usize,
    part_depth: usize,
    threads: usize,
}

impl<R: CubeRuntime> Product for CubeBackend<R, f32, i32, u32> {
    fn product(lhs: CubeTensor<R>, rhs: CubeTensor<R>) -> CubeTensor<R> {
        let (&[ref stack @ .., rows, depth], &[.., cols]) = (&lhs.meta.shape()[..], &rhs.meta.shape()[..]) else {
            unreachable!("factors have at least two dimensions")
        };
        let shape = Shape::from([stack, &[rows, cols]].concat());
        let matrices = stack.iter().product::<usize>();
        let blocks = matrices * rows.div_ceil(BLOCK_ROWS) * cols.div_ceil(BLOCK_COLS);
        let parts = (ENOUGH_THREADS / blocks).min(depth / SHORTEST_PART).max(1);

        let (client, threads) = (lhs.client.clone(), parts * blocks);
        let output_shape = if parts == 1 { shape.clone() } else { Shape::new([parts, shape.num_elements()]) };
        let output = empty_device_contiguous_dtype(client.clone(), lhs.device.clone(), output_shape, DType::F32);
        let cube_dim = CubeDim::new_1d(64);
        multiply::launch::<R>(
            &client,
            calculate_cube_count_elemwise(&client, threads, cube_dim),
            cube_dim,
            factor(lhs),
            factor(rhs),
            output.clone().into_array_arg(),
            SizesLaunch::new(matrices, rows, cols, depth, depth.div_ceil(parts), threads),
        );
        if parts == 1 { output } else { Self::float_reshape(Self::float_sum_dim(output, 0), shape) }
    }
}

fn factor<R: CubeRuntime>(tensor: CubeTensor<R>) -> FactorLaunch<R> {
    let strides = tensor.meta.strides().to_vec();
    let from_end = |place: usize| strides.iter().rev().nth(place).copied().unwrap_or(0);
    FactorLaunch::new(tensor.into_tensor_arg(), from_end(2), from_end(1), from_end(0))
}

/// `output` is `[parts, matrices, rows, cols]`.
#[cube(launch)]
fn multiply(lhs: &Factor, rhs: &Factor, output: &mut Array<f32>, sizes: &Sizes) {
    if ABSOLUTE_POS < sizes.threads {
        // A block's columns are spread out, so that neighbouring threads touch neighbouring values.
        let col_step = sizes.cols.div_ceil(BLOCK_COLS);
        let row_blocks = sizes.rows.div_ceil(BLOCK_ROWS);
        let first_col = ABSOLUTE_POS % col_step;
        let first_row = ABSOLUTE_POS / col_step % row_blocks * BLOCK_ROWS;
        let layer = ABSOLUTE_POS / col_step / row_blocks;
        let matrix = layer % sizes.matrices;
        let start = layer / sizes.matrices * sizes.part_depth;

        let mut sums = Array::<f32>::new(BLOCK_ROWS * BLOCK_COLS);
        let mut rights = Array::<f32>::new(BLOCK_COLS);
        #[unroll]
        for index in 0..BLOCK_ROWS * BLOCK_COLS {
            sums[index] = 0.0;
        }
        // Blocks that overhang the edge repeat its last row or column, and are not stored.
        for inner in start..min(start + sizes.part_depth, sizes.depth) {
            #[unroll]
            for col in 0..BLOCK_COLS {
                rights[col] = read(rhs, matrix, inner, min(first_col + col * col_step, sizes.cols - 1));
            }
            #[unroll]
            for row in 0..BLOCK_ROWS {
                let left = read(lhs, matrix, min(first_row + row, sizes.rows - 1), inner);
                #[unroll]
                for col in 0..BLOCK_COLS {
                    sums[row * BLOCK_COLS + col] += left * rights[col];
                }
            }
        }
        #[unroll]
        for index in 0..BLOCK_ROWS * BLOCK_COLS {
            let row = first_row + index / BLOCK_COLS;
            let col = first_col + index % BLOCK_COLS * col_step;
            if row < sizes.rows && col < sizes.cols {
                output[(layer * sizes.rows + row) * sizes.cols + col] = sums[index];
            }
        }
    }
}

#[cube]
fn read(factor: &Factor, matrix: usize, row: usize, col: usize) -> f32 {
    factor.values[matrix * factor.matrix_stride + row * factor.row_stride + col * factor.col_stride]
}
