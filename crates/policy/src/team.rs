//! All agents of many worlds in one pass. A world's rows lie together, in the agents' order.

use anyhow::Result;
use burn::prelude::*;
use furnmove_product::{Product, join, rotate_rows};

use crate::central::Central;
use crate::memory::by_world;
use crate::mind::Conclusion;
use crate::{Head, Init, Memory, Mind, PolicyConfig, Recall};

/// What an agent hears.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// Its partners.
    Open,
    /// Itself.
    Echo,
    /// Zeros, which the mixture's weights get too.
    Muted,
    /// The partners of the batch's next world, whose replies the mixture's weights get too.
    Shuffled,
}

impl Channel {
    pub fn of(config: &PolicyConfig) -> Self {
        if config.head.sends_messages() { Self::Open } else { Self::Echo }
    }

    fn send<B: Product>(self, messages: Tensor<B, 2>, agents: usize) -> Tensor<B, 2> {
        let [rows, _] = messages.dims();
        match self {
            Self::Open | Self::Echo => messages,
            Self::Muted => messages.zeros_like(),
            Self::Shuffled => rotate_rows(messages, rows, agents),
        }
    }

    fn deliver<B: Product>(self, sent: Tensor<B, 2>, agents: usize) -> Tensor<B, 2> {
        let from = |partner| if self == Self::Echo { sent.clone() } else { rotate_rows(sent.clone(), agents, partner) };
        (2..agents).fold(from(1), |heard, partner| join([heard, from(partner)]))
    }
}

/// What the network made of one step, or of several steps laid end to end.
#[derive(Clone, Debug)]
pub struct Deliberation<B: Backend> {
    /// `[worlds, components]`
    pub log_weights: Tensor<B, 2>,
    /// `[agents × worlds, components × actions]`
    pub log_rows: Tensor<B, 2>,
    /// `[agents × worlds, encoding]`
    pub percept: Tensor<B, 2>,
    /// `[minds × worlds, width]`
    pub belief: Tensor<B, 2>,
}

impl<B: Backend> Deliberation<B> {
    pub fn concatenate(steps: &[Self]) -> Self {
        let join = |part: fn(&Self) -> &Tensor<B, 2>| Tensor::cat(steps.iter().map(part).cloned().collect(), 0);
        Self {
            log_weights: join(|step| &step.log_weights),
            log_rows: join(|step| &step.log_rows),
            percept: join(|step| &step.percept),
            belief: join(|step| &step.belief),
        }
    }
}

/// Whatever chooses a team's actions.
#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant, reason = "burn's modules cannot be boxed")]
pub enum Policy<B: Backend> {
    Decentralised(Mind<B>),
    Central(Central<B>),
}

/// The talks and the replies as they were sent, each `[agents × worlds, message size]`.
type Speech<B> = [Tensor<B, 2>; 2];

impl<B: Product> Policy<B> {
    pub fn new(config: &PolicyConfig, init: &mut Init<B>) -> Result<Self> {
        config.check()?;
        Ok(match config.head {
            Head::Central => Self::Central(Central::new(config, config.observation()?, init)),
            _ => Self::Decentralised(Mind::new(config, init)?),
        })
    }

    /// For whole teams: `agents` counts those of all worlds.
    pub fn blank_memory(&self, agents: usize, device: &B::Device) -> Memory<B> {
        match self {
            Self::Decentralised(mind) => mind.blank_memory(agents, device),
            Self::Central(central) => central.memory_shape.blank(agents, device),
        }
    }

    /// `[agents, encoding]`: what the network makes of observations, before any memory.
    pub fn encode(&self, observations: Tensor<B, 2>) -> Tensor<B, 2> {
        match self {
            Self::Decentralised(mind) => mind.encode(observations),
            Self::Central(central) => central.encode(observations),
        }
    }

    pub fn deliberate(
        &self,
        observations: Tensor<B, 2>,
        recalls: &[Recall],
        memory: Memory<B>,
        channel: Channel,
    ) -> (Deliberation<B>, Memory<B>) {
        let (deliberation, memory, _) = self.deliberate_aloud(observations, recalls, memory, channel);
        (deliberation, memory)
    }

    /// Also gives the messages, of which a central head has none.
    pub fn deliberate_aloud(
        &self,
        observations: Tensor<B, 2>,
        recalls: &[Recall],
        memory: Memory<B>,
        channel: Channel,
    ) -> (Deliberation<B>, Memory<B>, Option<Speech<B>>) {
        let mind = match self {
            Self::Decentralised(mind) => mind,
            Self::Central(central) => {
                let (deliberation, memory) = central.deliberate(observations, recalls, memory);
                return (deliberation, memory, None);
            }
        };
        let agents = memory.shape.agents;
        let talk = mind.talk(observations, recalls, memory);
        let (percept, talks) = (talk.percept.clone(), channel.send(talk.message.clone(), agents));
        let reply = mind.reply(talk, channel.deliver(talks.clone(), agents));

        let replies = channel.send(reply.message.clone(), agents);
        let log_weights = mind.log_weights(by_world(replies.clone(), recalls.len() / agents));
        let Conclusion { log_rows, belief, memory } = mind.conclude(reply, channel.deliver(replies.clone(), agents));
        (Deliberation { log_weights, log_rows, percept, belief }, memory, Some([talks, replies]))
    }
}
