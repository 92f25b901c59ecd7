//! Both agents of many worlds in one pass. Rows come in pairs: agent 0, then agent 1.

use burn::prelude::*;
use furnmove_product::{Product, rotate_rows};
use furnmove_task::AGENTS;

use crate::{Head, Memory, Policy, PolicyConfig, Recall};

/// What an agent hears.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// Its partner.
    Open,
    /// Itself.
    Echo,
    /// Zeros, which the mixture's weights get too.
    Muted,
}

impl Channel {
    pub fn of(config: &PolicyConfig) -> Self {
        if config.head == Head::MarginalNoComm { Self::Echo } else { Self::Open }
    }

    fn send<B: Backend>(self, messages: Tensor<B, 2>) -> Tensor<B, 2> {
        if self == Self::Muted { messages.zeros_like() } else { messages }
    }

    fn deliver<B: Product>(self, sent: Tensor<B, 2>) -> Tensor<B, 2> {
        if self == Self::Open { rotate_rows(sent, AGENTS, 1) } else { sent }
    }
}

/// What the network made of one step, or of several steps laid end to end.
#[derive(Clone, Debug)]
pub struct Deliberation<B: Backend> {
    /// `[worlds, components]`
    pub log_weights: Tensor<B, 2>,
    /// `[2 × worlds, components × 13]`
    pub log_rows: Tensor<B, 2>,
    /// `[2 × worlds, encoding]`
    pub percept: Tensor<B, 2>,
    /// `[2 × worlds, width]`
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

impl<B: Product> Policy<B> {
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

    /// Also gives the talks and the replies, each `[2 × worlds, message size]`.
    pub fn deliberate_aloud(
        &self,
        observations: Tensor<B, 2>,
        recalls: &[Recall],
        memory: Memory<B>,
        channel: Channel,
    ) -> (Deliberation<B>, Memory<B>, [Tensor<B, 2>; 2]) {
        let talk = self.talk(observations, recalls, memory);
        let talks = channel.send(talk.message.clone());
        let (percept, heard) = (talk.percept.clone(), channel.deliver(talks.clone()));
        let reply = self.reply(talk, heard);

        let (belief, replies) = (reply.belief.clone(), channel.send(reply.message.clone()));
        let [agents, size] = replies.dims();
        let log_weights = self.log_weights(replies.clone().reshape([agents / AGENTS, AGENTS * size]));
        let (log_rows, memory) = self.decide(reply, channel.deliver(replies.clone()));
        (Deliberation { log_weights, log_rows, percept, belief }, memory, [talks, replies])
    }
}
