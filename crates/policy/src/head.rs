use burn::nn::Linear;
use burn::prelude::*;
use burn::tensor::activation::{log_softmax, relu};
use furnmove_product::{Dense, Product};
use furnmove_task::{AGENTS, Action};

use crate::{Init, PolicyConfig};

const MIXER_WIDTH: usize = 64;

/// The SYNC head: one distribution over actions per component, and the components' weights.
#[derive(Module, Debug)]
pub(crate) struct MixtureHead<B: Backend> {
    rows_output: Linear<B>,
    mixer: Vec<Linear<B>>,
    mixer_output: Linear<B>,
}

impl<B: Product> MixtureHead<B> {
    pub fn new(config: &PolicyConfig, init: &mut Init<B>) -> Self {
        let components = config.mixture_size();
        Self {
            rows_output: init.linear(
                config.width + config.message_size,
                components * Action::COUNT,
                Init::<B>::OUTPUT_GAIN,
            ),
            mixer: [AGENTS * config.message_size, MIXER_WIDTH]
                .map(|inputs| init.linear(inputs, MIXER_WIDTH, Init::<B>::RELU_GAIN))
                .into(),
            mixer_output: init.linear(MIXER_WIDTH, components, Init::<B>::OUTPUT_GAIN),
        }
    }

    /// `[agents, components × 13]` log probabilities.
    pub fn log_rows(&self, belief: Tensor<B, 2>, heard: Tensor<B, 2>) -> Tensor<B, 2> {
        let logits = self.rows_output.apply(Tensor::cat(vec![belief, heard], 1));
        let [agents, outputs] = logits.dims();
        log_softmax(logits.reshape([agents * outputs / Action::COUNT, Action::COUNT]), 1).reshape([agents, outputs])
    }

    /// `[worlds, components]` log probabilities, from nothing but the replies, so both agents can compute them.
    pub fn log_weights(&self, replies: Tensor<B, 2>) -> Tensor<B, 2> {
        let features = self.mixer.iter().fold(replies, |features, layer| relu(layer.apply(features)));
        log_softmax(self.mixer_output.apply(features), 1)
    }
}
