//! The operations as their users call them.

use burn::nn;
use burn::prelude::*;

use crate::backend::run;
use crate::operations::*;
use crate::recurrent::{CoreInputs, CoreLayers, CoreOutputs, CoreSettings};
use crate::{Kernels, primitive, tensor};

/// Use this in place of the `forward` of `Linear` and `LayerNorm`. A `Linear` takes a row that is several
/// times its input size as so many patches, and applies to each.
pub trait Dense<B: Kernels> {
    fn apply_with(&self, input: Tensor<B, 2>, relu: bool) -> Tensor<B, 2>;

    fn apply(&self, input: Tensor<B, 2>) -> Tensor<B, 2> {
        self.apply_with(input, false)
    }

    fn apply_relu(&self, input: Tensor<B, 2>) -> Tensor<B, 2> {
        self.apply_with(input, true)
    }
}

impl<B: Kernels> Dense<B> for nn::Linear<B> {
    fn apply_with(&self, input: Tensor<B, 2>, relu: bool) -> Tensor<B, 2> {
        let bias = self.bias.as_ref().expect("every layer has a bias").val();
        tensor(B::run(Linear { relu }, [primitive(input), primitive(self.weight.val()), primitive(bias)]))
    }
}

impl<B: Kernels> Dense<B> for nn::LayerNorm<B> {
    fn apply_with(&self, input: Tensor<B, 2>, relu: bool) -> Tensor<B, 2> {
        let shift = self.beta.as_ref().expect("every layer has a bias").val();
        tensor(B::run(LayerNorm { relu }, [primitive(input), primitive(self.gamma.val()), primitive(shift)]))
    }
}

pub fn relu_of_sum<B: Kernels>(lhs: Tensor<B, 2>, rhs: Tensor<B, 2>) -> Tensor<B, 2> {
    run(ReluOfSum, [lhs, rhs])
}

/// Over each run of `group` columns.
pub fn log_softmax<B: Kernels>(logits: Tensor<B, 2>, group: usize) -> Tensor<B, 2> {
    run(LogSoftmax { group }, [logits])
}

/// Moves `state` toward `tanh(candidate)` by the share `sigmoid(gate + shift)`.
pub fn gated_write<B: Kernels>(
    state: Tensor<B, 2>,
    candidate: Tensor<B, 2>,
    gate: Tensor<B, 2>,
    shift: f32,
) -> Tensor<B, 2> {
    run(GatedWrite { shift }, [state, candidate, gate])
}

/// `tanh`, then the nearest of `levels` evenly spaced values from -1 to 1, if any are given. The gradient
/// passes as if nothing were rounded.
pub fn quantize<B: Kernels>(values: Tensor<B, 2>, levels: Option<u32>) -> Tensor<B, 2> {
    run(Quantize { half_range: levels.map_or(0.0, |levels| (levels - 1) as f32 / 2.0) }, [values])
}

/// Side by side.
pub fn concat<B: Kernels, const N: usize>(parts: [Tensor<B, 2>; N]) -> Tensor<B, 2> {
    run(Concat, parts)
}

/// Any number side by side, four in each pass.
pub fn concat_all<B: Kernels>(mut parts: Vec<Tensor<B, 2>>) -> Tensor<B, 2> {
    while parts.len() > 1 {
        let count = parts.len().min(4);
        let mut first = parts.drain(..count);
        let mut next = |_| first.next().expect("so many were taken");
        let joined = match count {
            2 => concat::<B, 2>(std::array::from_fn(&mut next)),
            3 => concat::<B, 3>(std::array::from_fn(&mut next)),
            _ => concat::<B, 4>(std::array::from_fn(&mut next)),
        };
        drop(first);
        parts.insert(0, joined);
    }
    parts.remove(0)
}

/// In each run of `group` rows, row `i` becomes what row `(i + shift) % group` was.
pub fn rotate_rows<B: Kernels>(matrix: Tensor<B, 2>, group: usize, shift: usize) -> Tensor<B, 2> {
    run(RotateRows { group, shift: shift % group }, [matrix])
}

/// Each row times its own factor, from a column.
pub fn scale_rows<B: Kernels>(matrix: Tensor<B, 2>, factors: Tensor<B, 2>) -> Tensor<B, 2> {
    run(ScaleRows, [matrix, factors])
}

/// A column: 1 where two rows differ nowhere by more than `tolerance`, and falling toward 0 with the mean excess.
/// It is a half at an excess of a quarter of the tolerance, so with no tolerance it is 0 for any difference.
pub fn similar_rows<B: Kernels>(lhs: Tensor<B, 2>, rhs: Tensor<B, 2>, tolerance: f32) -> Tensor<B, 2> {
    run(SimilarRows { tolerance }, [lhs, rhs])
}

/// A column: each pair of rows' dot product.
pub fn dot_rows<B: Kernels>(lhs: Tensor<B, 2>, rhs: Tensor<B, 2>) -> Tensor<B, 2> {
    run(DotRows, [lhs, rhs])
}

/// A column: each row's sum of `weights × (predicted - targets)²`. Only `predicted` gets a gradient.
pub fn squared_error<B: Kernels>(
    predicted: Tensor<B, 2>,
    targets: Tensor<B, 2>,
    weights: Tensor<B, 2>,
) -> Tensor<B, 2> {
    run(SquaredError, [predicted, targets, weights])
}

/// Three columns, from a column each of `log_ratios` and `advantages`: PPO's clipped surrogate loss, an estimate of
/// the KL divergence, and whether the ratio is beyond the clip. A gradient passes only from the first to the ratios.
pub fn clipped_surrogate<B: Kernels>(log_ratios: Tensor<B, 2>, advantages: Tensor<B, 2>, clip: f32) -> Tensor<B, 2> {
    run(ClippedSurrogate { clip }, [log_ratios, advantages])
}

/// `count` columns, from number `first` on.
pub fn columns<B: Kernels>(matrix: Tensor<B, 2>, first: usize, count: usize) -> Tensor<B, 2> {
    run(Columns { first, count }, [matrix])
}

/// Rows of `columns` values, with 1 in the places that a row of `places` names. A negative place names none.
pub fn multi_hot<B: Kernels>(places: Tensor<B, 2>, columns: usize) -> Tensor<B, 2> {
    run(MultiHot { columns }, [places])
}

/// `None` if the backend has no fused core.
pub fn fused_core<B: Kernels>(
    settings: CoreSettings,
    layers: CoreLayers<B>,
    inputs: CoreInputs<Tensor<B, 2>>,
) -> Option<CoreOutputs<Tensor<B, 2>>> {
    let linear = |layer: &nn::Linear<B>| Some([primitive(layer.weight.val()), primitive(layer.bias.as_ref()?.val())]);
    let norm = [primitive(layers.norm.gamma.val()), primitive(layers.norm.beta.as_ref()?.val())];
    let pairs = [
        linear(layers.think)?,
        linear(layers.talk)?,
        linear(layers.listen)?,
        linear(layers.ponder)?,
        norm,
        linear(layers.reply)?,
        linear(layers.write)?,
        linear(layers.write_gate)?,
    ];
    let matrices = std::array::from_fn(|index| pairs[index / 2][index % 2].clone());
    let (outputs, _) = B::unroll(settings, inputs.map(primitive), matrices)?;
    Some(outputs.map(tensor))
}
