//! Matrix products: burn's on the CPU, and one small kernel of our own on GPUs.
//!
//! burn's GPU product compiles a new kernel for nearly every shape, which takes minutes in all on a
//! software Vulkan driver. Without autotuning it also never splits the summed dimension, and a weight
//! gradient here is a tiny matrix summed over many thousands of patches.

#[cfg(feature = "gpu")]
mod kernel;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::{Autodiff, Flex};
use burn::nn::Linear;
use burn::prelude::*;
use burn::tensor::TensorPrimitive;
use burn::tensor::ops::{FloatTensor, FloatTensorOps};

/// A backend that our networks can run on.
pub trait Product: Backend {
    /// Of two matrices, or of two equally long stacks of them.
    fn product(lhs: FloatTensor<Self>, rhs: FloatTensor<Self>) -> FloatTensor<Self>;
}

pub fn product<B: Product, const D: usize>(lhs: Tensor<B, D>, rhs: Tensor<B, D>) -> Tensor<B, D> {
    Tensor::from_primitive(TensorPrimitive::Float(B::product(
        lhs.into_primitive().tensor(),
        rhs.into_primitive().tensor(),
    )))
}

/// Use this in place of `Linear::forward`.
pub trait Dense<B: Product> {
    fn apply(&self, input: Tensor<B, 2>) -> Tensor<B, 2>;
}

impl<B: Product> Dense<B> for Linear<B> {
    fn apply(&self, input: Tensor<B, 2>) -> Tensor<B, 2> {
        let output = product(input, self.weight.val());
        match &self.bias {
            Some(bias) => output + bias.val().unsqueeze(),
            None => output,
        }
    }
}

impl Product for Flex {
    fn product(lhs: FloatTensor<Self>, rhs: FloatTensor<Self>) -> FloatTensor<Self> {
        Self::float_matmul(lhs, rhs)
    }
}

impl<B: Product> Product for Autodiff<B> {
    fn product(lhs: FloatTensor<Self>, rhs: FloatTensor<Self>) -> FloatTensor<Self> {
        let output = B::product(lhs.primitive.clone(), rhs.primitive.clone());
        let parents = [lhs.node.clone(), rhs.node.clone()];
        match Backward::<B, 2>::prepare::<NoCheckpointing>(ProductGradient, parents).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish([lhs.primitive, rhs.primitive], output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

#[derive(Debug)]
struct ProductGradient;

impl<B: Product> Backward<B, 2> for ProductGradient {
    type State = [FloatTensor<B>; 2];

    fn backward(self, step: Ops<Self::State, 2>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let gradient = gradients.consume::<B>(&step.node);
        let ([lhs_node, rhs_node], [lhs, rhs]) = (step.parents, step.state);
        if let Some(node) = lhs_node {
            gradients.register::<B>(node.id, B::product(gradient.clone(), B::float_transpose(rhs)));
        }
        if let Some(node) = rhs_node {
            gradients.register::<B>(node.id, B::product(B::float_transpose(lhs), gradient));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Stack = Tensor<Autodiff<Flex>, 3>;

    #[test]
    fn gradients_are_those_of_burns_own_product() {
        let gradients = |multiply: fn(Stack, Stack) -> Stack| {
            let ramp = |shape: [usize; 3]| {
                let values = (0..shape.iter().product()).map(|i: usize| (i % 7) as f32 - 3.0).collect();
                Stack::from_data(TensorData::new(values, shape), &Default::default())
            };
            let [lhs, rhs] = [[2, 3, 4], [2, 4, 5]].map(|shape| ramp(shape).require_grad());
            let all = (multiply(lhs.clone(), rhs.clone()) * ramp([2, 3, 5])).sum().backward();
            [lhs, rhs].map(|factor| factor.grad(&all).unwrap().into_data())
        };
        assert_eq!(gradients(product), gradients(Tensor::matmul));
    }
}
