//! Compares another backend's kernels with the CPU's, on seeded inputs.

use burn::backend::Flex;
use burn::prelude::*;

use crate::backend::run;
use crate::map::{MAP_SIZE, ReadMap, UpdateMap};
use crate::operations::*;
use crate::packing::{Codebook, Field, PixelFormat};
use crate::sample::Sample;
use crate::{
    Buffer, Buffers, Decoder, FlatLayout, Kernels, Operation, Optimize, OptimizerState, OptimizerStep, Rows, Saved,
    Sum, matmul, matrix, primitive, tensor,
};

/// Something to do with each operation.
pub(crate) trait Check {
    fn check<O: Operation<N>, const N: usize>(&mut self, operation: O, shapes: [[usize; 2]; N]);
}

/// Ragged edges, patches, and sums long enough to be split.
fn layers(checker: &mut impl Check) {
    for relu in [false, true] {
        for [rows, patches, inputs, outputs] in [[1, 1, 1, 1], [5, 1, 37, 15], [70, 1, 300, 57], [11, 49, 20, 24]] {
            checker.check(Linear { relu }, [[rows, patches * inputs], [inputs, outputs], [1, outputs]]);
        }
    }
}

pub(crate) fn all(checker: &mut impl Check) {
    layers(checker);
    for [rows, cols] in [[6, 1], [72, 91]] {
        let shape = [rows, cols];
        for relu in [false, true] {
            checker.check(LayerNorm { relu }, [[rows, cols + 7], [1, cols + 7], [1, cols + 7]]);
        }
        checker.check(ReluOfSum, [shape; 2]);
        checker.check(LogSoftmax { group: cols.min(13) }, [shape]);
        checker.check(LogSoftmax { group: cols }, [shape]);
        checker.check(GatedWrite { shift: -1.0 }, [shape; 3]);
        checker.check(Quantize { half_range: 0.0 }, [shape]);
        checker.check(Quantize { half_range: 7.5 }, [shape]);
        checker.check(Concat, [shape, [rows, 3], [rows, 8]]);
        checker.check(RotateRows { group: 3, shift: 1 }, [shape]);
        checker.check(ScaleRows, [shape, [rows, 1]]);
        for tolerance in [0.0, 1.5] {
            checker.check(SimilarRows { tolerance }, [shape; 2]);
        }
        checker.check(DotRows, [shape; 2]);
        checker.check(SquaredError, [shape; 3]);
        checker.check(ClippedSurrogate { clip: 0.2 }, [[rows, 1]; 2]);
        checker.check(Columns { first: 2, count: cols }, [[rows, cols + 5]]);
        checker.check(MultiHot { columns: 3 }, [shape]);
        checker.check(ReadMap, [[rows, MAP_SIZE]]);
    }
}

/// Seeded values in [-2, 2). They are 64ths, which bf16 holds exactly, and whose products sum exactly.
pub fn noise<B: Backend>(shape: [usize; 2], seed: usize, device: &B::Device) -> Tensor<B, 2> {
    let value = |index: usize| {
        let mixed = ((index + 7919 * seed) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 56) as f32 / 64.0 - 2.0
    };
    matrix((0..shape[0] * shape[1]).map(value).collect(), shape[1], device)
}

pub fn values<B: Backend>(tensor: Tensor<B, 2>) -> Vec<f32> {
    tensor.into_data().iter().collect()
}

/// Where two results first differ by more than rounding.
pub fn difference(actual: &[f32], expected: &[f32]) -> Option<String> {
    let tolerance = 2e-5 * expected.iter().fold(1.0, |largest, value| value.abs().max(largest));
    match actual.iter().zip(expected).position(|(a, b)| (a - b).abs() > tolerance || a.is_nan()) {
        Some(place) => Some(format!("value {place} is {}, not {}", actual[place], expected[place])),
        None => (actual.len() != expected.len()).then(|| format!("{} values, not {}", actual.len(), expected.len())),
    }
}

/// The output, then each input's gradient after two backward steps.
fn outcome<B: Kernels, O: Operation<N>, const N: usize>(
    operation: O,
    shapes: [[usize; 2]; N],
    device: &B::Device,
) -> Vec<Vec<f32>> {
    let inputs: [_; N] = std::array::from_fn(|index| primitive(noise::<B>(shapes[index], index, device)));
    let output = B::run(operation, inputs.clone());
    let mut sums = std::array::from_fn(|index| if index < O::GRADIENTS { Sum::Zero } else { Sum::Unwanted });
    for seed in [10, 11] {
        let gradient = primitive(noise::<B>(operation.output_shape(shapes), seed, device));
        B::run_backward(operation, Saved { inputs: inputs.clone(), output: output.clone(), gradient }, &mut sums);
    }
    let gradients = sums.into_iter().filter_map(|sum| if let Sum::Is(sum) = sum { Some(sum) } else { None });
    [output].into_iter().chain(gradients).map(|result| values(tensor::<B>(result))).collect()
}

struct AgainstCpu<'d, B: Backend> {
    device: &'d B::Device,
    faults: Vec<String>,
}

impl<B: Kernels> AgainstCpu<'_, B> {
    /// For an operation that has no gradient, and makes no sense of noise.
    fn check_output<const N: usize>(
        &mut self,
        name: &str,
        operation: impl Operation<N>,
        inputs: [Tensor<B, 2>; N],
        cpu_inputs: [Tensor<Flex, 2>; N],
    ) {
        let fault = difference(&values(run(operation, inputs)), &values(run(operation, cpu_inputs)));
        self.faults.extend(fault.map(|fault| format!("{name}: {fault}")));
    }
}

impl<B: Kernels> Check for AgainstCpu<'_, B> {
    fn check<O: Operation<N>, const N: usize>(&mut self, operation: O, shapes: [[usize; 2]; N]) {
        let expected = outcome::<Flex, O, N>(operation, shapes, &Default::default());
        for (index, (actual, expected)) in
            outcome::<B, O, N>(operation, shapes, self.device).iter().zip(expected).enumerate()
        {
            let fault = difference(actual, &expected);
            self.faults.extend(fault.map(|fault| format!("result {index} of {operation:?} on {shapes:?}: {fault}")));
        }
    }
}

/// What is wrong with any of the backend's operations.
pub fn faulty_operations<B: Kernels>(device: &B::Device) -> Vec<String> {
    let mut checker = AgainstCpu::<B> { device, faults: Vec::new() };
    all(&mut checker);
    checker.check_output("Sample", Sample, mixtures(device), mixtures(&Default::default()));
    checker.check_output("UpdateMap", MAP_UPDATE, map_steps(device), map_steps(&Default::default()));
    fn stacked<B: Kernels>(device: &B::Device) -> Vec<f32> {
        let stack = |seed| noise::<B>([5 * 15, 13], seed, device).reshape([5, 15, 13]);
        values(matmul(stack(0).swap_dims(1, 2), stack(1)).flatten(1, 2))
    }
    checker.faults.extend(faults("stacked products", &[stacked::<B>(device)], &[stacked::<Flex>(&Default::default())]));
    checker.faults
}

/// Where each result differs from the CPU's.
pub fn faults(subject: &str, actual: &[Vec<f32>], expected: &[Vec<f32>]) -> Vec<String> {
    let fault = |(index, (actual, expected)): (usize, (&Vec<f32>, &Vec<f32>))| {
        difference(actual, expected).map(|fault| format!("result {index} of {subject}: {fault}"))
    };
    actual.iter().zip(expected).enumerate().filter_map(fault).collect()
}

/// What is wrong with writing, gathering, decoding, unpacking or downloading.
pub fn faulty_buffers<B: Buffers>(device: &B::Device) -> Vec<String> {
    fn results<B: Buffers>(device: &B::Device) -> Vec<Vec<f32>> {
        let (mut numbers, mut words) = (Buffer::<B>::new([9, 12], device), Buffer::<B>::new([9, 12], device));
        for (first, count) in [(0, 4), (4, 5)] {
            numbers.write(first, noise([count, 12], first, device));
            let word =
                |at: usize| if at % 12 == 1 { (at as f32).to_bits() } else { (at as u32).wrapping_mul(0x9e37_79b9) };
            words.write_words(first, (first * 12..(first + count) * 12).map(word).collect());
        }
        let (mut codebook, first) = (Codebook::default(), Field::START.next(3));
        codebook.push_one_hot(first, 6);
        codebook.push(first.next(10), |code| code as f32 / 7.0);
        codebook.push_float(first.next(32));
        let decoder = Decoder::new(&codebook, device);
        let scales_and_offsets = [(0.01, -1.0), (0.02, 0.5), (0.001, 0.0)];
        let formats = [(3, 10, 4), (3, 12, 3), (9, 1, 2)].map(|(channels, bits, area)| PixelFormat {
            channels,
            bits,
            area,
            scales_and_offsets,
        });
        let mut tensors = Vec::new();
        for rows in Rows::listed(vec![8, 0, 3, 3, 5], device).chunks(3).chain([Rows::range(2..7)]) {
            tensors.push(numbers.gather(&rows));
            tensors.extend(decoder.iter().map(|decoder| words.decode(&rows, decoder)));
            tensors.extend(formats.map(|format| words.unpack(&rows, format)));
        }
        let downloads: Vec<_> = tensors.into_iter().map(B::download).collect();
        downloads.into_iter().map(|download| download().unwrap_or_default()).collect()
    }
    faults("buffers", &results::<B>(device), &results::<Flex>(&Default::default()))
}

/// What is wrong with a few steps of the optimiser, of which one has a gradient that is not finite.
pub fn faulty_optimizer<B: Optimize>(device: &B::Device) -> Vec<String> {
    fn results<B: Optimize>(amsgrad: bool, device: &B::Device) -> Vec<Vec<f32>> {
        let matrices = [([37, 9], true), ([1, 9], false), ([6, 22], true), ([9, 70], false)];
        let layout = FlatLayout::new(matrices.into_iter().cycle().take(14));
        let row = |seed: usize, scale: f32| {
            let part = |(index, segment): (usize, &crate::Segment)| noise(segment.shape, seed + index, device) * scale;
            B::flatten(layout.segments.iter().enumerate().map(part).collect(), &layout)
        };
        let [average, current, momentum, variance, peak] = [1.0, 1.0, 0.0, 0.0, 0.0].map(|scale| row(0, scale));
        let (mut state, mut results) = (OptimizerState { average, current, momentum, variance, peak }, Vec::new());
        for (number, scale) in (1..).zip([1.0, 1e-3, 1e30, 0.1]) {
            let step = OptimizerStep {
                learning_rate: 0.01,
                weight_decay: 0.1,
                gradient_limit: 1.5,
                averaging_rate: 0.3,
                number,
                amsgrad,
            };
            let norm = values(B::step(&mut state, &layout, row(20 * number as usize, scale), step))[0];
            results.push(vec![if norm.is_finite() { norm } else { -1.0 }]);
        }
        results
            .into_iter()
            .chain(B::split(&state.current, &layout).into_iter().chain([state.average]).map(values))
            .collect()
    }
    let compare = |amsgrad| {
        faults("the optimiser", &results::<B>(amsgrad, device), &results::<Flex>(amsgrad, &Default::default()))
    };
    [false, true].into_iter().flat_map(compare).collect()
}

/// Inputs for drawing from five components, for three agents.
pub(crate) fn mixtures<B: Backend>(device: &B::Device) -> [Tensor<B, 2>; 3] {
    [noise([70, 5], 0, device), noise([70, 3 * 5 * 13], 1, device), noise([70, 4], 2, device) * 0.249 + 0.499]
}

pub(crate) const MAP_UPDATE: UpdateMap = UpdateMap { goal: 3 };

/// Inputs for updating half-blank maps by every motion, both made and failed.
pub(crate) fn map_steps<B: Backend>(device: &B::Device) -> [Tensor<B, 2>; 4] {
    const ROWS: usize = 72;
    let tried = [[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]];
    let motions = tried.into_iter().map(|[turn, rows, cols]| [1, turn, rows, cols]).chain([[0; 4]]);
    let motions = motions.cycle().take(ROWS).flatten().map(|number| number as f32).collect();
    let maps = values(noise::<Flex>([ROWS, MAP_SIZE], 0, &Default::default())).into_iter().map(|it| it.max(0.0));
    let stillness = (0..ROWS).map(|row| [0.1, 0.5, 0.9][row % 3]).collect();
    [
        matrix(maps.collect(), MAP_SIZE, device),
        noise([ROWS, 85], 1, device),
        matrix(motions, 4, device),
        matrix(stillness, 1, device),
    ]
}
