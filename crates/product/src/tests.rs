use burn::backend::{Autodiff, Flex};
use burn::prelude::*;

use crate::operations::*;
use crate::{Operation, Product, primitive, product, symmetric_product, tensor};

/// Seeded values in [-2, 2).
fn noise<B: Backend>(shape: [usize; 2], seed: usize, device: &B::Device) -> Tensor<B, 2> {
    let value = |index: usize| {
        let mixed = ((index + 7919 * seed) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as f32 / (1 << 22) as f32 - 2.0
    };
    Tensor::from_data(TensorData::new((0..shape[0] * shape[1]).map(value).collect(), shape), device)
}

fn assert_close(actual: &[f32], expected: &[f32], what: &str) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    let tolerance = 2e-5 * expected.iter().fold(1.0, |largest, value| value.abs().max(largest));
    let wrong = actual.iter().zip(expected).position(|(a, b)| (a - b).abs() > tolerance || a.is_nan());
    assert_eq!(wrong.map(|place| (place, actual[place], expected[place])), None, "{what}");
}

fn values<B: Backend>(tensor: Tensor<B, 2>) -> Vec<f32> {
    tensor.into_data().into_vec().unwrap()
}

/// The output, then each input's gradient. The function is applied twice, so that gradients are summed.
fn outcome<B: Product, const N: usize>(
    shapes: [[usize; 2]; N],
    device: &B::Device,
    function: impl Fn([Tensor<Autodiff<B>, 2>; N]) -> Tensor<Autodiff<B>, 2>,
) -> Vec<Vec<f32>> {
    let inputs: [_; N] = std::array::from_fn(|index| noise(shapes[index], index, device).require_grad());
    let [first, second] = [(); 2].map(|()| function(inputs.clone()));
    let [weights, others] = [10, 11].map(|seed| noise(first.dims(), seed, device).require_grad());
    let gradients = (first.clone() * weights + second * others).sum().backward();
    let slopes = inputs.map(|input| input.grad(&gradients).unwrap_or_else(|| input.inner().zeros_like()));
    [first.inner()].into_iter().chain(slopes).map(values).collect()
}

fn check<B: Product, O: Operation<N>, const N: usize>(device: &B::Device, operation: O, shapes: [[usize; 2]; N]) {
    let fused = outcome::<B, N>(shapes, device, |inputs| tensor(Autodiff::<B>::run(operation, inputs.map(primitive))));
    let plain = outcome::<Flex, N>(shapes, &Default::default(), |inputs| {
        let output = operation.plain(inputs);
        if O::HAS_GRADIENT { output } else { output.detach() }
    });
    for (index, (fused, plain)) in fused.iter().zip(&plain).enumerate() {
        assert_close(fused, plain, &format!("result {index} of {operation:?} on {shapes:?}"));
    }
}

fn check_operations<B: Product>(device: &B::Device) {
    for relu in [false, true] {
        for [rows, patches, inputs, outputs] in [[1, 1, 1, 1], [5, 1, 37, 15], [70, 1, 300, 57], [6, 49, 20, 24]] {
            check::<B, _, _>(device, Affine { relu }, [[rows, patches * inputs], [inputs, outputs], [1, outputs]]);
        }
        check::<B, _, _>(device, Normalise { relu }, [[70, 83], [1, 83], [1, 83]]);
    }
    for [rows, cols] in [[6, 1], [12, 91]] {
        let shape = [rows, cols];
        check::<B, _, _>(device, LogSoftmax { group: cols.min(13) }, [shape]);
        check::<B, _, _>(device, GatedWrite { shift: -1.0 }, [shape; 3]);
        check::<B, _, _>(device, Squash { half_range: 0.0 }, [shape]);
        check::<B, _, _>(device, Squash { half_range: 7.5 }, [shape]);
        check::<B, _, _>(device, Join, [shape, [rows, 3], [rows, 8]]);
        check::<B, _, _>(device, RotateRows { group: 3, shift: 1 }, [shape]);
        check::<B, _, _>(device, ScaleRows, [shape, [rows, 1]]);
        check::<B, _, _>(device, DotRows, [shape; 2]);
        check::<B, _, _>(device, SquaredError, [shape; 3]);
        check::<B, _, _>(device, Blend { weights: [0.5, -3.0], diagonal: 2.0 }, [shape; 2]);
    }
    let before = noise::<B>([3, 200], 0, device);
    let after = before.clone().slice_assign([1..2, 199..200], noise([1, 1], 1, device));
    assert_eq!(values(crate::equal_rows(before, after)), [1.0, 0.0, 1.0]);
}

fn check_products<B: Product>(device: &B::Device) {
    for [rows, depth, cols] in [[1, 1, 1], [3, 5, 7], [66, 600, 50], [9, 31, 40]] {
        let shapes = [[rows, depth], [depth, cols]];
        let ours = outcome::<B, 2>(shapes, device, |[lhs, rhs]| product(lhs, rhs));
        let burns = outcome::<Flex, 2>(shapes, &Default::default(), |[lhs, rhs]| lhs.matmul(rhs));
        ours.iter().zip(&burns).for_each(|(ours, burns)| assert_close(ours, burns, &format!("{shapes:?}")));

        let (matrix, reference) = (noise::<B>(shapes[1], 0, device), noise::<Flex>(shapes[1], 0, &Default::default()));
        let gram = values(symmetric_product(matrix.clone().transpose(), matrix));
        assert_close(&gram, &values(reference.clone().transpose().matmul(reference)), "a Gram matrix");
    }
}

#[test]
fn fused_operations_match_their_definitions_on_the_cpu() {
    check_operations::<Flex>(&Default::default());
}

#[test]
fn products_match_burns_on_the_cpu() {
    check_products::<Flex>(&Default::default());
}

#[test]
fn a_rows_result_does_not_depend_on_its_batch() {
    let [input, weights] = [[71, 700], [700, 61]].map(|shape| noise::<Flex>(shape, 0, &Default::default()));
    let alone = product(input.clone().narrow(0, 69, 1), weights.clone());
    assert_eq!(values(alone), values(product(input, weights).narrow(0, 69, 1)));
}

#[test]
fn weights_that_change_in_place_are_read_again() {
    let [input, mut weights, bias] = [[2, 3], [3, 4], [1, 4]].map(|shape| noise::<Flex>(shape, 0, &Default::default()));
    for _ in 0..3 {
        let inputs = [input.clone(), weights.clone(), bias.clone()];
        let expected = values(Affine { relu: false }.plain(inputs.clone()));
        assert_close(&values::<Flex>(tensor(Flex::run(Affine { relu: false }, inputs.map(primitive)))), &expected, "");
        weights = weights * 2.0;
    }
}
