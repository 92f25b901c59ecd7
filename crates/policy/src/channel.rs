use burn::nn::Linear;
use burn::prelude::*;
use furnmove_product::{Dense, Product};

use crate::config::FLOAT_BITS;
use crate::{Init, PolicyConfig};

/// Makes one round's message: a few numbers in [-1, 1], each rounded to one of `2^bits` levels.
#[derive(Module, Debug)]
pub(crate) struct Speaker<B: Backend> {
    output: Linear<B>,
    bits: u32,
}

impl<B: Product> Speaker<B> {
    pub fn new(config: &PolicyConfig, init: &mut Init<B>) -> Self {
        Self { output: init.linear(config.width, config.message_size, 0.5), bits: config.message_bits }
    }

    /// `[agents, width]` to `[agents, message size]`.
    pub fn forward(&self, thought: Tensor<B, 2>) -> Tensor<B, 2> {
        quantise(self.output.apply(thought).tanh(), self.bits)
    }
}

/// The gradient passes as if nothing were rounded.
fn quantise<B: Backend>(message: Tensor<B, 2>, bits: u32) -> Tensor<B, 2> {
    match bits {
        0 => message * 0.0,
        FLOAT_BITS => message,
        _ => {
            let half_range = ((1 << bits) - 1) as f32 / 2.0;
            let fixed = message.clone().detach();
            let rounded = ((fixed.clone() + 1.0) * half_range).round() / half_range - 1.0;
            // The difference is exactly zero, so not even rounding error gets past the bit budget.
            rounded.detach() + (message - fixed)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use burn::backend::{Autodiff, Flex};

    use super::*;
    use crate::matrix;

    #[test]
    fn a_number_takes_two_to_the_bits_values_and_passes_its_gradient() {
        let ramp: Vec<f32> = (-500..=500).map(|i| i as f32 / 500.0).collect();
        for bits in [1, 4] {
            let message = matrix::<Autodiff<Flex>>(ramp.clone(), 1, &Default::default()).require_grad();
            let sent = quantise(message.clone(), bits);
            let levels: BTreeSet<_> = sent.to_data().iter::<f32>().map(f32::to_bits).collect();
            assert_eq!(levels.len(), 1 << bits);
            let gradient = message.grad(&sent.sum().backward()).unwrap();
            assert!(gradient.to_data().iter::<f32>().all(|slope| slope == 1.0));
        }
    }
}
