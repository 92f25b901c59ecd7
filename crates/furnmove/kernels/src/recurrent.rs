//! The default network's recurrent core as one kernel a step, for backends on which launches cost more than sums.
//!
//! This is only an optimisation. The policy defines the core in ordinary operations, and uses those wherever a
//! backend has no fused form; the GPU's first-use check compares the two.

use burn::nn::{LayerNorm, Linear};
use burn::prelude::*;
use burn::tensor::ops::FloatTensor;

/// How many matrices the core's layers have: weights, then biases, for each in the order of [`CoreLayers`].
pub(crate) const CORE_MATRICES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct CoreSettings {
    pub steps: usize,
    /// A team's rows lie together.
    pub agents: usize,
    /// Whether an agent hears itself in place of its partners.
    pub echoes: bool,
    /// As [`crate::quantize`] takes them.
    pub message_levels: Option<u32>,
    /// As [`crate::gated_write`] takes it.
    pub gate_shift: f32,
}

pub struct CoreLayers<'l, B: Backend> {
    pub think: &'l Linear<B>,
    pub talk: &'l Linear<B>,
    pub listen: &'l Linear<B>,
    pub ponder: &'l Linear<B>,
    pub norm: &'l LayerNorm<B>,
    pub reply: &'l Linear<B>,
    pub write: &'l Linear<B>,
    pub write_gate: &'l Linear<B>,
}

/// Only `embeddings` gets a gradient.
#[derive(Clone, Debug)]
pub struct CoreInputs<T> {
    /// These three have a row for each step and agent.
    pub embeddings: T,
    pub features: T,
    pub continues: T,
    /// These two have a row for each agent, before the first step.
    pub memory: T,
    pub heard: T,
}

#[derive(Clone, Debug)]
pub struct CoreOutputs<T> {
    /// For each step and agent: its hidden state, then its reply. Only this passes a gradient.
    pub hidden_and_replies: T,
    /// Of the last step.
    pub memory: T,
    pub talks: T,
}

/// What the backward pass needs of the forward one.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "gpu"), expect(dead_code, reason = "only a GPU has a fused core"))]
pub struct CoreTape<T> {
    pub(crate) settings: CoreSettings,
    pub(crate) inputs: CoreInputs<T>,
    pub(crate) matrices: [T; CORE_MATRICES],
    pub(crate) activations: T,
}

/// The gradients of the embeddings, and of each matrix.
pub type CoreGradients<B> = (FloatTensor<B>, [FloatTensor<B>; CORE_MATRICES]);
pub type Unrolled<B> = (CoreOutputs<FloatTensor<B>>, CoreTape<FloatTensor<B>>);

impl<T> CoreInputs<T> {
    pub(crate) fn map<U>(self, change: impl Fn(T) -> U) -> CoreInputs<U> {
        let [embeddings, features, continues, memory, heard] =
            [self.embeddings, self.features, self.continues, self.memory, self.heard].map(change);
        CoreInputs { embeddings, features, continues, memory, heard }
    }
}

impl<T> CoreOutputs<T> {
    pub(crate) fn map<U>(self, change: impl Fn(T) -> U) -> CoreOutputs<U> {
        let [hidden_and_replies, memory, talks] = [self.hidden_and_replies, self.memory, self.talks].map(change);
        CoreOutputs { hidden_and_replies, memory, talks }
    }
}
