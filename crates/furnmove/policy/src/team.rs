//! All agents of many worlds in one pass. A world's rows lie together, in the agents' order.

use anyhow::Result;
use burn::prelude::*;
use furnmove_kernels::{Dense, Kernels, MAP_READING_SIZE};

use crate::central::Central;
use crate::context::Features;
use crate::encoder::Encoder;
use crate::mapper::Mapper;
use crate::state::StateParts;
use crate::{Actor, Context, Delivery, Head, Init, PolicyConfig, PreviousAction, RecurrentState, Unrolled};

/// Whatever chooses a team's actions.
#[derive(Module, Debug)]
pub enum Policy<B: Backend> {
    Decentralised(Actor<B>),
    Central(Central<B>),
}

/// About how many values a pass holds for each agent and step. Batches are cut to fit the device by these.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// In the encoder's largest tensor, the observation included.
    pub encoder: usize,
    /// In the largest tensor after the encoder.
    pub rest: usize,
    /// In all tensors that are kept for a backward pass.
    pub total: usize,
    /// Of the total, the joint policy's, which a world holds once for all its agents.
    pub joint: usize,
}

impl<B: Kernels> Policy<B> {
    pub fn new(config: &PolicyConfig, init: &mut Init<B>) -> Result<Self> {
        config.check()?;
        Ok(match config.head {
            Head::Central => Self::Central(Central::new(config, config.observation()?, init)?),
            _ => Self::Decentralised(Actor::new(config, init)?),
        })
    }

    fn parts(&self) -> (&Encoder<B>, Features) {
        match self {
            Self::Decentralised(actor) => (&actor.encoder, actor.features),
            Self::Central(central) => (&central.encoder, central.features),
        }
    }

    fn mapper(&self) -> Option<&Mapper<B>> {
        match self {
            Self::Decentralised(actor) => actor.mapping.as_ref(),
            Self::Central(central) => central.mapping.as_ref(),
        }
    }

    pub fn embedding_size(&self) -> usize {
        self.parts().0.embedding_size()
    }

    /// The columns of a [`Context`]'s features.
    pub fn feature_count(&self) -> usize {
        self.parts().1.size()
    }

    pub fn footprint(&self, config: &PolicyConfig) -> Result<Footprint> {
        let sizes = [self.parts().0.activations(), vec![config.observation()?.values()]].concat();
        let head = config.variant.joint_actions().max(config.mixture_size() * config.variant.actions().len());
        // The fused core keeps all its layers in one tensor. Three agents' joint policy is built up in pairs.
        let layers = self.embedding_size() + 8 * config.width + 4 * config.memory + 8 * config.message_size;
        let core = layers + 1024 + usize::from(config.has_map()) * MAP_READING_SIZE;
        let rest = core.max(head * config.variant.actions().len().pow(config.variant.agents as u32 - 2));
        let (largest, total) = (sizes.iter().copied().max().unwrap_or(1), sizes.iter().sum::<usize>());
        Ok(Footprint { encoder: largest, rest, total: total + 2 * core + 8 * head, joint: 8 * head })
    }

    pub fn initial_state(&self, worlds: usize, device: &B::Device) -> RecurrentState<B> {
        let features @ Features { agents, actors, .. } = self.parts().1;
        let sizes = match self {
            Self::Decentralised(actor) => actor.state_sizes(),
            Self::Central(central) => central.core.state_sizes(),
        };
        RecurrentState::blank(sizes, features, [worlds * actors, worlds * agents], worlds, device)
    }

    /// `[agents, values]` to `[agents, embedding]`.
    pub fn encode(&self, observations: Tensor<B, 2>) -> Tensor<B, 2> {
        self.parts().0.forward(observations)
    }

    /// What a network with a map reads from its embeddings.
    pub fn percepts(&self, embeddings: Tensor<B, 2>) -> Option<Tensor<B, 2>> {
        Some(self.mapper()?.percept_output.apply(embeddings))
    }

    /// For the step that follows `state`; and the state after that step, but for its parts.
    pub fn context(
        &self,
        previous: &[PreviousAction],
        state: &RecurrentState<B>,
        observations: Tensor<B, 2>,
        embeddings: Tensor<B, 2>,
    ) -> (Context<B>, RecurrentState<B>) {
        self.parts().1.context(self.mapper(), previous, state, [observations, embeddings])
    }

    /// As many steps as `embeddings` and `context` hold, laid end to end.
    pub fn unroll(
        &self,
        embeddings: Tensor<B, 2>,
        context: Context<B>,
        state: StateParts<B>,
        delivery: Delivery,
    ) -> Unrolled<B> {
        match self {
            Self::Decentralised(actor) => actor.unroll(embeddings, context, state, delivery),
            Self::Central(central) => central.unroll(embeddings, context, state),
        }
    }

    /// One whole step, which also advances `state`.
    pub fn step(
        &self,
        observations: Tensor<B, 2>,
        previous: &[PreviousAction],
        state: &mut RecurrentState<B>,
        delivery: Delivery,
    ) -> Unrolled<B> {
        let embeddings = self.encode(observations.clone());
        let (context, next) = self.context(previous, state, observations, embeddings.clone());
        let unrolled = self.unroll(embeddings, context, state.parts.clone(), delivery);
        *state = next.with_parts(unrolled.state.clone());
        unrolled
    }
}
