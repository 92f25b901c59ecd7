//! What each operation means, in plain burn operations. `functions.rs` explains their inputs.

use burn::prelude::*;
use burn::tensor::activation::{log_softmax, relu, sigmoid};

use crate::tensors::common_shape;
use crate::{Kernels, Operation, matmul};

/// burn's default for a layer norm.
pub const NORM_EPSILON: f32 = 1e-5;

/// Takes the input, the weights and the bias.
#[derive(Clone, Copy, Debug)]
pub struct Linear {
    pub relu: bool,
}

impl Operation<3> for Linear {
    fn output_shape(&self, [[rows, cols], [inputs, outputs], _]: [[usize; 2]; 3]) -> [usize; 2] {
        assert!(cols.is_multiple_of(inputs), "{cols} values do not fit a layer of {inputs} inputs");
        [rows, cols / inputs * outputs]
    }

    fn plain<B: Kernels>(&self, inputs: [Tensor<B, 2>; 3]) -> Tensor<B, 2> {
        let shape = self.output_shape(inputs.each_ref().map(Tensor::dims));
        let [input, weights, bias] = inputs;
        let output = (matmul(input.reshape([-1, weights.dims()[0] as i32]), weights) + bias).reshape(shape);
        if self.relu { relu(output) } else { output }
    }
}

/// Takes the input, the gains and the shifts.
#[derive(Clone, Copy, Debug)]
pub struct LayerNorm {
    pub relu: bool,
}

impl Operation<3> for LayerNorm {
    fn output_shape(&self, [input, gains, shifts]: [[usize; 2]; 3]) -> [usize; 2] {
        common_shape([[1, input[1]], gains, shifts]);
        input
    }

    fn plain<B: Kernels>(&self, [input, gains, shifts]: [Tensor<B, 2>; 3]) -> Tensor<B, 2> {
        let centred = input.clone() - input.mean_dim(1);
        let deviation = ((centred.clone() * centred.clone()).mean_dim(1) + NORM_EPSILON).sqrt();
        let output = centred / deviation * gains + shifts;
        if self.relu { relu(output) } else { output }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ReluOfSum;

impl Operation<2> for ReluOfSum {
    fn plain<B: Kernels>(&self, [lhs, rhs]: [Tensor<B, 2>; 2]) -> Tensor<B, 2> {
        relu(lhs + rhs)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct LogSoftmax {
    pub group: usize,
}

impl Operation<1> for LogSoftmax {
    fn plain<B: Kernels>(&self, [logits]: [Tensor<B, 2>; 1]) -> Tensor<B, 2> {
        let shape = logits.dims();
        log_softmax(logits.reshape([-1, self.group as i32]), 1).reshape(shape)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct GatedWrite {
    pub shift: f32,
}

impl Operation<3> for GatedWrite {
    fn plain<B: Kernels>(&self, [state, candidate, gate]: [Tensor<B, 2>; 3]) -> Tensor<B, 2> {
        (candidate.tanh() - state.clone()) * sigmoid(gate + self.shift) + state
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Quantize {
    /// Half the highest level, or 0 for no rounding.
    pub half_range: f32,
}

impl Operation<1> for Quantize {
    fn plain<B: Kernels>(&self, [values]: [Tensor<B, 2>; 1]) -> Tensor<B, 2> {
        let smooth = values.tanh();
        if self.half_range == 0.0 {
            return smooth;
        }
        let fixed = smooth.clone().detach();
        let rounded = ((fixed.clone() + 1.0) * self.half_range).round() / self.half_range - 1.0;
        rounded.detach() + (smooth - fixed)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Concat;

impl<const N: usize> Operation<N> for Concat {
    fn output_shape(&self, parts: [[usize; 2]; N]) -> [usize; 2] {
        assert!(parts.iter().all(|part| part[0] == parts[0][0]), "cannot join {parts:?}");
        [parts[0][0], parts.iter().map(|part| part[1]).sum()]
    }

    fn plain<B: Kernels>(&self, parts: [Tensor<B, 2>; N]) -> Tensor<B, 2> {
        Tensor::cat(parts.into(), 1)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RotateRows {
    pub group: usize,
    pub shift: usize,
}

impl Operation<1> for RotateRows {
    fn plain<B: Kernels>(&self, [matrix]: [Tensor<B, 2>; 1]) -> Tensor<B, 2> {
        let [rows, cols] = matrix.dims();
        let groups = matrix.reshape([rows / self.group, self.group * cols]);
        let twice = Tensor::cat(vec![groups.clone(), groups], 1);
        twice.narrow(1, self.shift * cols, self.group * cols).reshape([rows, cols])
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ScaleRows;

impl Operation<2> for ScaleRows {
    fn output_shape(&self, [matrix, factors]: [[usize; 2]; 2]) -> [usize; 2] {
        assert_eq!(factors, [matrix[0], 1], "each row needs one factor");
        matrix
    }

    fn plain<B: Kernels>(&self, [matrix, factors]: [Tensor<B, 2>; 2]) -> Tensor<B, 2> {
        matrix * factors
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SimilarRows {
    pub tolerance: f32,
}

impl Operation<2> for SimilarRows {
    const GRADIENTS: usize = 0;

    fn output_shape(&self, inputs: [[usize; 2]; 2]) -> [usize; 2] {
        [common_shape(inputs)[0], 1]
    }

    fn plain<B: Kernels>(&self, [lhs, rhs]: [Tensor<B, 2>; 2]) -> Tensor<B, 2> {
        let half = self.tolerance * lhs.dims()[1] as f32 / 4.0;
        let excess = relu((lhs - rhs).abs() - self.tolerance).sum_dim(1);
        ((excess.clone() + half).recip() * half).mask_fill(excess.equal_elem(0.0), 1.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct DotRows;

impl Operation<2> for DotRows {
    fn output_shape(&self, inputs: [[usize; 2]; 2]) -> [usize; 2] {
        [common_shape(inputs)[0], 1]
    }

    fn plain<B: Kernels>(&self, [lhs, rhs]: [Tensor<B, 2>; 2]) -> Tensor<B, 2> {
        (lhs * rhs).sum_dim(1)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SquaredError;

impl Operation<3> for SquaredError {
    const GRADIENTS: usize = 1;

    fn output_shape(&self, inputs: [[usize; 2]; 3]) -> [usize; 2] {
        [common_shape(inputs)[0], 1]
    }

    fn plain<B: Kernels>(&self, [predicted, targets, weights]: [Tensor<B, 2>; 3]) -> Tensor<B, 2> {
        let error = predicted - targets.detach();
        (error.clone() * error * weights.detach()).sum_dim(1)
    }
}

/// The clip leaves a large ratio alone when the advantage is negative; this keeps it from overflowing.
pub const LARGEST_LOG_RATIO: f32 = 5.0;

#[derive(Clone, Copy, Debug)]
pub struct ClippedSurrogate {
    pub clip: f32,
}

impl Operation<2> for ClippedSurrogate {
    const GRADIENTS: usize = 1;

    fn output_shape(&self, inputs: [[usize; 2]; 2]) -> [usize; 2] {
        assert_eq!(common_shape(inputs)[1], 1, "each ratio needs a row");
        [inputs[0][0], 3]
    }

    fn plain<B: Kernels>(&self, [log_ratio, advantage]: [Tensor<B, 2>; 2]) -> Tensor<B, 2> {
        let (ratio, advantage) = (log_ratio.clone().clamp_max(LARGEST_LOG_RATIO).exp(), advantage.detach());
        let clipped = ratio.clone().clamp(1.0 - self.clip, 1.0 + self.clip);
        let (loss, fixed) = ((ratio * advantage.clone()).min_pair(clipped * advantage).neg(), log_ratio.detach());
        let change = fixed.clone().exp() - 1.0;
        Tensor::cat(vec![loss, change.clone() - fixed, change.abs().greater_elem(self.clip).float()], 1)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Columns {
    pub first: usize,
    pub count: usize,
}

impl Operation<1> for Columns {
    fn output_shape(&self, [[rows, cols]]: [[usize; 2]; 1]) -> [usize; 2] {
        assert!(self.first + self.count <= cols, "{self:?} do not lie among {cols}");
        [rows, self.count]
    }

    fn plain<B: Kernels>(&self, [matrix]: [Tensor<B, 2>; 1]) -> Tensor<B, 2> {
        matrix.narrow(1, self.first, self.count)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct MultiHot {
    pub columns: usize,
}

impl Operation<1> for MultiHot {
    const GRADIENTS: usize = 0;

    fn output_shape(&self, [[rows, _]]: [[usize; 2]; 1]) -> [usize; 2] {
        [rows, self.columns]
    }

    fn plain<B: Kernels>(&self, [places]: [Tensor<B, 2>; 1]) -> Tensor<B, 2> {
        let column = |column: usize| places.clone().equal_elem(column as f32).float().max_dim(1);
        Tensor::cat((0..self.columns).map(column).collect(), 1)
    }
}
