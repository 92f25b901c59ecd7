use burn::backend::{Autodiff, Flex};
use burn::prelude::*;

use crate::check::{self, Check, MAP_UPDATE, difference, map_steps, mixtures, noise, values};
use crate::operations::Linear;
use crate::packing::{Codebook, Field};
use crate::sample::Sample;
use crate::{Buffer, Decoder, Kernels, Operation, Rows, matmul, primitive, similar_rows, tensor};

type Tracked = Autodiff<Flex>;

const CPU: &Device<Flex> = &burn::backend::flex::FlexDevice;

/// The output, then each input's gradient. The function is applied twice, so that gradients are summed.
fn outcome<const N: usize>(
    shapes: [[usize; 2]; N],
    function: impl Fn([Tensor<Tracked, 2>; N]) -> Tensor<Tracked, 2>,
) -> Vec<Vec<f32>> {
    let inputs: [_; N] = std::array::from_fn(|index| noise(shapes[index], index, CPU).require_grad());
    let [first, second] = [(); 2].map(|()| function(inputs.clone()));
    let [weights, others] = [10, 11].map(|seed| noise(first.dims(), seed, CPU).require_grad());
    let gradients = (first.clone() * weights + second * others).sum().backward();
    let slopes = inputs.map(|input| input.grad(&gradients).unwrap_or_else(|| input.inner().zeros_like()));
    [first.inner()].into_iter().chain(slopes).map(values).collect()
}

struct AgainstDefinition;

impl Check for AgainstDefinition {
    fn check<O: Operation<N>, const N: usize>(&mut self, operation: O, shapes: [[usize; 2]; N]) {
        let fused = outcome(shapes, |inputs| tensor(Tracked::run(operation, inputs.map(primitive))));
        let plain = outcome(shapes, |inputs| {
            let output = operation.plain(inputs);
            if O::GRADIENTS > 0 { output } else { output.detach() }
        });
        for (index, (fused, plain)) in fused.iter().zip(&plain).enumerate() {
            assert_eq!(difference(fused, plain), None, "result {index} of {operation:?} on {shapes:?}");
        }
    }
}

#[test]
fn fused_operations_match_their_definitions() {
    check::all(&mut AgainstDefinition);
    let sampled = values::<Flex>(tensor(Flex::run(Sample, mixtures::<Flex>(CPU).map(primitive))));
    assert_eq!(difference(&sampled, &values(Sample.plain::<Flex>(mixtures(CPU)))), None);
    let updated = values::<Flex>(tensor(Flex::run(MAP_UPDATE, map_steps::<Flex>(CPU).map(primitive))));
    assert_eq!(difference(&updated, &values(MAP_UPDATE.plain::<Flex>(map_steps(CPU)))), None);
}

/// `autodiff.rs` gives the inputs that a step keeps a count of their own. If burn stopped reading that count, or
/// read it otherwise, either a graph that was never differentiated would live on, or one in use would be freed.
#[test]
fn burn_frees_a_graph_once_it_is_dropped_and_no_sooner() {
    let run = |input: Tensor<Tracked, 2>| crate::quantize(crate::quantize(input, None), None).sum();
    let fresh = || noise::<Tracked>([2, 3], 0, CPU).require_grad();
    let (dropped, waiting) = (fresh(), fresh());
    let (storage, pending) = (primitive(dropped.clone().inner()), run(waiting.clone()));
    drop(run(dropped));
    // Every backward pass tidies all graphs.
    run(fresh()).backward();
    assert!(storage.is_unique());
    assert!(
        waiting.grad(&pending.backward()).is_some_and(|gradient| values(gradient).iter().all(|&slope| slope > 0.0))
    );
}

#[test]
fn one_value_makes_rows_unequal() {
    let before = noise::<Flex>([3, 200], 0, CPU);
    let after = before.clone().slice_assign([1..2, 199..200], noise([1, 1], 1, CPU) + 9.0);
    assert_eq!(values(similar_rows(before, after, 0.0)), [1.0, 0.0, 1.0]);
}

#[test]
fn rows_are_similar_within_the_tolerance_and_less_so_beyond() {
    let before = noise::<Flex>([1, 200], 0, CPU);
    let similarity = |shift: f32| values(similar_rows(before.clone(), before.clone() + shift, 0.5))[0];
    assert_eq!([0.0, -0.5, 0.625, -1.375].map(similarity), [1.0, 1.0, 0.5, 0.125]);
}

#[test]
fn products_match_burns() {
    for [rows, depth, cols] in [[1, 1, 1], [3, 5, 7], [66, 600, 50], [9, 31, 90]] {
        let shapes = [[rows, depth], [depth, cols]];
        assert_eq!(outcome(shapes, |[lhs, rhs]| matmul(lhs, rhs)), outcome(shapes, |[lhs, rhs]| lhs.matmul(rhs)));
    }
}

#[test]
fn a_rows_result_does_not_depend_on_its_batch() {
    let [input, weights] = [[71, 700], [700, 61]].map(|shape| noise::<Flex>(shape, 0, CPU) / 3.0);
    let alone = matmul(input.clone().narrow(0, 69, 1), weights.clone());
    assert_eq!(values(alone), values(matmul(input, weights).narrow(0, 69, 1)));
}

#[test]
fn weights_that_change_in_place_are_read_again() {
    let [input, mut weights, bias] = [[2, 3], [3, 4], [1, 4]].map(|shape| noise::<Flex>(shape, 0, CPU));
    for _ in 0..3 {
        let (layer, inputs) = (Linear { relu: false }, [input.clone(), weights.clone(), bias.clone()]);
        let expected = values(layer.plain(inputs.clone()));
        assert_eq!(values::<Flex>(tensor(Flex::run(layer, inputs.map(primitive)))), expected);
        weights = weights * 2.0;
    }
}

#[test]
fn packed_fields_decode_to_their_tables_values() {
    let (flag, mut codebook) = (Field::START.next(1), Codebook::default());
    let (small, wide) = (flag.next(2), flag.next(2).next(30));
    codebook.push(flag, |code| 2.0 * code as f32 - 1.0);
    codebook.push_one_hot(small, 3);
    codebook.push(wide.bit(29), |code| code as f32);
    codebook.push_float(wide.next(32));
    let mut row = vec![0; wide.next(32).words()];
    assert_eq!(row.len(), 3, "no field straddles two words");
    for (field, code) in [(flag, 0), (small, 2), (wide, 1 << 29), (wide.next(32), 2.5_f32.to_bits())] {
        field.put(&mut row, code);
    }
    let decoded =
        Buffer::<Flex>::from_words(row, 3, CPU).decode(&Rows::range(0..1), &Decoder::new(&codebook, CPU).unwrap());
    assert_eq!(values(decoded), [-1.0, 0.0, 0.0, 1.0, 1.0, 2.5]);
}
