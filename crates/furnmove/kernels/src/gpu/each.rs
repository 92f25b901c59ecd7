//! Kernels with one thread for each value of the result.

use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::operation::Total;
use super::tensors::{THREADS_PER_CUBE, allocate, array, count, cubes, dims};
use crate::Saved;
use crate::operations::LARGEST_LOG_RATIO;

/// What a formula reads: up to four matrices, and a few numbers.
#[derive(CubeType, CubeLaunch)]
pub struct Inputs {
    pub a: Array<f32>,
    pub b: Array<f32>,
    pub c: Array<f32>,
    pub d: Array<f32>,
    pub earlier: Array<f32>,
    pub has_earlier: u32,
    /// The shape that the threads are laid over.
    pub rows: usize,
    pub cols: usize,
    pub i: usize,
    pub j: usize,
    pub x: f32,
}

/// The `i` and `j`, and the `x`, of [`Inputs`].
#[derive(Clone, Copy, Default)]
pub struct Numbers {
    pub whole: [usize; 2],
    pub real: f32,
}

impl Numbers {
    pub fn whole(i: usize, j: usize) -> Self {
        Self { whole: [i, j], ..Self::default() }
    }

    pub fn real(x: f32) -> Self {
        Self { real: x, ..Self::default() }
    }
}

pub fn inputs<R: CubeRuntime>(
    matrices: &[&CubeTensor<R>],
    [rows, cols]: [usize; 2],
    Numbers { whole: [i, j], real: x }: Numbers,
    total: &Total<R>,
) -> InputsLaunch<R> {
    let [a, b, c, d] = [0, 1, 2, 3].map(|index| array(matrices.get(index).unwrap_or(&matrices[0])));
    InputsLaunch::new(a, b, c, d, total.earlier_or(matrices[0]), total.has_earlier(), rows, cols, i, j, x)
}

#[cube]
pub fn put(it: &Inputs, output: &mut Array<f32>, at: usize, value: f32) {
    let mut total = value;
    if it.has_earlier != 0 {
        total += it.earlier[at];
    }
    output[at] = total;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    /// `(a - x b)²`
    SquaredGap,
    ReluOfSum,
    /// The gradient `a`, where a ReLU's output `b` is positive.
    ReluGradient,
    /// `a`, which has `j` columns, from column `i` on; zeros elsewhere.
    Padded,
    /// 1 in the columns that one of the `j` numbers in a row of `a` names.
    MultiHot,
    /// Each row of `a` times its entry of the column `b`.
    Scale,
    /// The columns from `i` on of `a`, which has `j`.
    Columns,
    /// Rows move up by `j` within groups of `i`.
    Rotate,
    /// `a` is the state, `b` the candidate, `c` the gate and `x` its shift.
    Write,
    /// The same, for input number `i`, given the gradient `d`.
    WriteGradient,
    /// `x` is half the range.
    Quantize,
    /// Given the gradient `b`.
    QuantizeGradient,
    /// `a` is predicted, `b` the target and `c` the weight, and the column `d` the gradient.
    ErrorGradient,
    /// The columns `a` and `b` are the log ratios and the advantages, and `x` is the clip.
    Surrogate,
    /// Given the gradient `c`.
    SurrogateGradient,
}

impl Formula {
    pub fn launch<R: CubeRuntime>(self, matrices: &[&CubeTensor<R>], numbers: Numbers, total: &Total<R>) {
        let output = &total.tensor;
        let (cubes, dim) = cubes(&output.client, count(output), THREADS_PER_CUBE);
        each::launch::<R>(
            &output.client,
            cubes,
            dim,
            inputs(matrices, dims(output), numbers, total),
            array(output),
            self,
        );
    }
}

#[cube(launch)]
fn each(it: &Inputs, output: &mut Array<f32>, #[comptime] formula: Formula) {
    let at = ABSOLUTE_POS;
    let (row, col) = (at / it.cols, at % it.cols);
    if row < it.rows {
        let value = match formula {
            Formula::SquaredGap => (it.a[at] - it.x * it.b[at]) * (it.a[at] - it.x * it.b[at]),
            Formula::ReluOfSum => at_least(0.0f32, it.a[at] + it.b[at]),
            Formula::ReluGradient => select(it.b[at] > 0.0, it.a[at], 0.0f32),
            Formula::Padded => {
                let inside = min(max(col, it.i) - it.i, it.j - 1);
                select(inside + it.i == col, it.a[row * it.j + inside], 0.0f32)
            }
            Formula::MultiHot => names(it, row, col),
            Formula::Scale => it.a[at] * it.b[row],
            Formula::Columns => it.a[row * it.j + it.i + col],
            Formula::Rotate => it.a[(row - row % it.i + (row + it.j) % it.i) * it.cols + col],
            Formula::Write => (tanh(it.b[at]) - it.a[at]) * sigmoid(it.c[at] + it.x) + it.a[at],
            Formula::WriteGradient => it.d[at] * write_slope(it.i, it.a[at], tanh(it.b[at]), sigmoid(it.c[at] + it.x)),
            Formula::Quantize => round_to_level(tanh(it.a[at]), it.x),
            Formula::QuantizeGradient => it.b[at] * (1.0 - tanh(it.a[at]) * tanh(it.a[at])),
            Formula::ErrorGradient => 2.0 * it.d[row] * (it.a[at] - it.b[at]) * it.c[at],
            Formula::Surrogate => surrogate(it.a[row], it.b[row], it.x, col),
            Formula::SurrogateGradient => it.c[3 * row] * surrogate_slope(it.a[row], it.b[row], it.x),
        };
        put(it, output, at, value);
    }
}

#[cube]
fn capped_ratio(log_ratio: f32) -> f32 {
    f32::exp(select(log_ratio > LARGEST_LOG_RATIO, LARGEST_LOG_RATIO, log_ratio))
}

#[cube]
fn surrogate(log_ratio: f32, advantage: f32, clip: f32, col: usize) -> f32 {
    let (ratio, change) = (capped_ratio(log_ratio), f32::exp(log_ratio) - 1.0);
    let (free, clipped) = (ratio * advantage, clamp(ratio, 1.0 - clip, 1.0 + clip) * advantage);
    let is_beyond = select(f32::abs(change) > clip, 1.0f32, 0.0f32);
    select(col == 0, -select(clipped < free, clipped, free), select(col == 1, change - log_ratio, is_beyond))
}

#[cube]
fn surrogate_slope(log_ratio: f32, advantage: f32, clip: f32) -> f32 {
    let ratio = capped_ratio(log_ratio);
    let (free, clipped) = (ratio * advantage, clamp(ratio, 1.0 - clip, 1.0 + clip) * advantage);
    select(clipped < free || log_ratio > LARGEST_LOG_RATIO, 0.0f32, -free)
}

#[cube]
fn names(it: &Inputs, row: usize, col: usize) -> f32 {
    let mut found = 0.0f32;
    for place in row * it.j..(row + 1) * it.j {
        found = select(it.a[place] == f32::cast_from(col), 1.0f32, found);
    }
    found
}

/// The output's gradient, as it was before any ReLU.
pub fn before_relu<R: CubeRuntime, const N: usize>(pass: &Saved<CubeTensor<R>, N>, relu: bool) -> CubeTensor<R> {
    if !relu {
        return pass.gradient.clone();
    }
    let passed = allocate(&pass.output, dims(&pass.output));
    Formula::ReluGradient.launch(&[&pass.gradient, &pass.output], Numbers::default(), &Total::new(&passed));
    passed
}

/// Unlike `max`, this keeps what is not a number.
#[cube]
pub fn at_least(floor: f32, value: f32) -> f32 {
    select(value < floor, floor, value)
}

#[cube]
fn write_slope(input: usize, old: f32, new: f32, share: f32) -> f32 {
    select(input == 0, 1.0 - share, select(input == 1, share * (1.0 - new * new), (new - old) * share * (1.0 - share)))
}

#[cube]
pub fn round_to_level(value: f32, half_range: f32) -> f32 {
    select(half_range > 0.0, f32::round((value + 1.0) * half_range) / half_range - 1.0, value)
}

#[cube]
pub fn sigmoid(value: f32) -> f32 {
    1.0 / (1.0 + f32::exp(select(value < -30.0, 30.0f32, -value)))
}

/// Some drivers' own overflows.
#[cube]
pub fn tanh(value: f32) -> f32 {
    2.0 * sigmoid(2.0 * value) - 1.0
}

pub fn concat<R: CubeRuntime>(parts: &[CubeTensor<R>], output: &CubeTensor<R>) {
    let mut arguments = SequenceArg::new();
    parts.iter().for_each(|part| arguments.push(PartLaunch::new(array(part), dims(part)[1])));
    let ((cubes, dim), [rows, cols]) = (cubes(&output.client, count(output), THREADS_PER_CUBE), dims(output));
    side_by_side::launch::<R>(&output.client, cubes, dim, arguments, array(output), rows, cols);
}

#[derive(CubeType, CubeLaunch)]
struct Part {
    values: Array<f32>,
    cols: usize,
}

#[cube(launch)]
fn side_by_side(parts: &Sequence<Part>, output: &mut Array<f32>, rows: usize, cols: usize) {
    let (row, col) = (ABSOLUTE_POS / cols, ABSOLUTE_POS % cols);
    let mut first = 0usize;
    #[unroll]
    for index in 0..parts.len() {
        let part = parts.index(index);
        if row < rows && col >= first && col < first + part.cols {
            output[ABSOLUTE_POS] = part.values[row * part.cols + col - first];
        }
        first += part.cols;
    }
}
