use burn::nn::Linear;
use burn::prelude::*;
use furnmove_product::{Dense, Product, join, log_softmax};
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
        log_softmax(self.rows_output.apply(join([belief, heard])), Action::COUNT)
    }

    /// `[worlds, components]` log probabilities, from nothing but the replies, so both agents can compute them.
    pub fn log_weights(&self, replies: Tensor<B, 2>) -> Tensor<B, 2> {
        let features = self.mixer.iter().fold(replies, |features, layer| layer.apply_relu(features));
        let logits = self.mixer_output.apply(features);
        let components = logits.dims()[1];
        log_softmax(logits, components)
    }
}
