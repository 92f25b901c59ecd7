//! One agent's network: encoder, recurrent core, channel and head. All agents use the same weights.

use anyhow::{Result, ensure};
use burn::module::Param;
use burn::prelude::*;
use furnmove_kernels::{
    CoreInputs, CoreLayers, CoreSettings, Kernels, columns, concat, concat_all, fused_core, matmul,
};

use crate::channel::{Channel, Delivery, levels};
use crate::context::Features;
use crate::core::{Core, gated};
use crate::encoder::Encoder;
use crate::head::MixtureHead;
use crate::mapper::Mapper;
use crate::output::end_to_end;
use crate::state::{StateParts, by_step, by_world, kept};
use crate::{Context, Init, Network, PolicyConfig, PolicyOutput, PreviousAction, RecurrentState, Unrolled};

/// The size of the vector that the paper's network learns for each agent.
const IDENTITY: usize = 8;

/// An agent on its own takes a step by [`Self::talk`], [`Self::reply`] and [`Self::decide`], with messages exchanged
/// in between. Rows never mix there.
#[derive(Module, Debug)]
pub struct Actor<B: Backend> {
    pub(crate) encoder: Encoder<B>,
    pub(crate) mapping: Option<Mapper<B>>,
    identities: Option<Param<Tensor<B, 2>>>,
    core: Core<B>,
    channel: Channel<B>,
    head: MixtureHead<B>,
    #[module(skip)]
    pub(crate) features: Features,
    /// The size of all partners' messages.
    heard: usize,
}

/// An agent after it has looked.
#[derive(Clone)]
pub struct Talk<B: Backend> {
    pub message: Tensor<B, 2>,
    hidden: Tensor<B, 2>,
    state: RecurrentState<B>,
}

/// An agent after it has heard its partners' talk.
#[derive(Clone)]
pub struct Reply<B: Backend> {
    pub message: Tensor<B, 2>,
    hidden: Tensor<B, 2>,
    state: RecurrentState<B>,
}

/// What the part of the network that loops makes of some steps.
struct Recurrence<B: Backend> {
    /// These have all steps' rows.
    hidden: Tensor<B, 2>,
    replies: Tensor<B, 2>,
    /// On a noisy channel, the replies as they arrived.
    arrived: Option<Tensor<B, 2>>,
    /// See [`PolicyOutput::sent`].
    sent: Option<Tensor<B, 2>>,
    /// These two are of the last step.
    talks: Tensor<B, 2>,
    state: StateParts<B>,
}

impl<B: Kernels> Actor<B> {
    pub fn new(config: &PolicyConfig, init: &mut Init<B>) -> Result<Self> {
        config.check()?;
        ensure!(config.head.is_decentralised(), "policy.head: a central head needs all agents' views in one place");
        let (observation, agents) = (config.observation()?, config.variant.agents);
        let (features, heard) = (Features::new(config, observation.values()), (agents - 1) * config.message_size);

        let encoder = Encoder::new(config.encoder(), config, observation, init)?;
        let mapping = Mapper::new(config, encoder.embedding_size(), init);
        let identities = (config.network == Network::Paper).then(|| init.fractions(agents, IDENTITY));
        let channel = Channel::new(config.channel(), config, agents - 1, init)?;
        let passed_on = if channel.passes_replies_on() { heard } else { 0 };
        let own = if identities.is_some() { IDENTITY } else { features.size() };
        let core = Core::new(config.core(), config, encoder.embedding_size() + passed_on + own, init)?;
        let head = MixtureHead::new(config, config.width + passed_on, channel.shared_size(), init);
        Ok(Self { encoder, mapping, identities, core, channel, head, features, heard })
    }

    pub(crate) fn state_sizes(&self) -> Vec<usize> {
        self.core.state_sizes().into_iter().chain(self.channel.passes_replies_on().then_some(self.heard)).collect()
    }

    /// For so many agents, which count as whole worlds if they can.
    pub fn initial_state(&self, agents: usize, device: &B::Device) -> RecurrentState<B> {
        let worlds = agents.div_ceil(self.features.agents);
        RecurrentState::blank(self.state_sizes(), self.features, [agents; 2], worlds, device)
    }

    pub fn talk(&self, observation: Tensor<B, 2>, previous: &[PreviousAction], state: RecurrentState<B>) -> Talk<B> {
        let embedding = self.encoder.forward(observation.clone());
        let (context, state) =
            self.features.context(self.mapping.as_ref(), previous, &state, [observation, embedding.clone()]);
        let (hidden, parts) = self.look(embedding, context, state.parts.clone());
        Talk { message: self.channel.talk(hidden.clone()), hidden, state: state.with_parts(parts) }
    }

    pub fn reply(&self, Talk { hidden, state, .. }: Talk<B>, heard: Tensor<B, 2>) -> Reply<B> {
        let hidden = self.channel.hear_talk(hidden, heard);
        Reply { message: self.channel.reply(hidden.clone()), hidden, state }
    }

    /// The core's part of a state, in one row for each agent.
    pub fn memory(&self, state: &RecurrentState<B>) -> Tensor<B, 2> {
        concat_all(state.parts[..self.core.state_sizes().len()].to_vec())
    }

    /// The agent's `[agents, components × actions]` log probabilities, and its state for the next step.
    pub fn decide(
        &self,
        Reply { hidden, mut state, .. }: Reply<B>,
        heard: Tensor<B, 2>,
    ) -> (Tensor<B, 2>, RecurrentState<B>) {
        let (hidden, parts) = self.conclude(hidden, state.parts, heard.clone());
        state.parts = parts;
        (self.log_rows(hidden, heard), state)
    }

    /// The components' log probabilities. A row of `replies` holds every agent's reply, in order.
    pub fn log_weights(&self, replies: Tensor<B, 2>) -> Tensor<B, 2> {
        self.head.log_weights(self.channel.shared_features(replies))
    }

    /// Whole teams through some steps. Only the core and the channel loop; the head sees all steps at once.
    pub(crate) fn unroll(
        &self,
        embeddings: Tensor<B, 2>,
        context: Context<B>,
        state: StateParts<B>,
        delivery: Delivery,
    ) -> Unrolled<B> {
        let ([all, _], [rows, _], agents) = (embeddings.dims(), state[0].dims(), self.features.agents);
        let fused = self.recur_fused(&embeddings, &context, &state, delivery);
        let Recurrence { hidden, replies, arrived, sent, talks, state } =
            fused.unwrap_or_else(|| self.recur(embeddings.clone(), context, state, delivery));
        let log_weights = self.log_weights(match &arrived {
            Some(arrived) => own_views(replies.clone(), arrived.clone(), agents),
            None => by_world(replies.clone(), all / agents),
        });
        let heard = delivery.deliver(arrived.unwrap_or_else(|| replies.clone()), agents);
        let log_rows = self.log_rows(hidden.clone(), heard);
        let messages = Some([talks, last_rows(replies, rows)]);
        Unrolled { output: PolicyOutput { log_weights, log_rows, embeddings, hidden, sent }, state, messages }
    }

    fn recur(
        &self,
        embeddings: Tensor<B, 2>,
        context: Context<B>,
        mut state: StateParts<B>,
        delivery: Delivery,
    ) -> Recurrence<B> {
        let (steps, agents) = (embeddings.dims()[0] / state[0].dims()[0], self.features.agents);
        let contexts = by_step(context.features, steps).into_iter().zip(by_step(context.continues, steps));
        let mut all_fates = context.fates.into_iter().flat_map(|fates| by_step(fates, steps));
        let mut in_flight = state.split_off(self.state_sizes().len());
        let [mut all_hidden, mut all_talks, mut all_replies, mut all_arrived] = [const { Vec::new() }; 4];
        for (embedding, (features, continues)) in by_step(embeddings, steps).into_iter().zip(contexts) {
            in_flight = kept(in_flight, &continues);
            let noisy = delivery.noisy().zip(all_fates.next());
            let mut carry = |round, sent: &Tensor<B, 2>| match &noisy {
                Some((channel, fates)) => channel.carry(round, sent.clone(), fates, in_flight.get_mut(round)),
                None => sent.clone(),
            };
            let (hidden, parts) = self.look(embedding, Context { features, continues, fates: None }, state);
            let talks = delivery.send(self.channel.talk(hidden.clone()), agents);
            let hidden = self.channel.hear_talk(hidden, delivery.deliver(carry(0, &talks), agents));
            let replies = delivery.send(self.channel.reply(hidden.clone()), agents);
            let arrived = carry(1, &replies);
            let (hidden, parts) = self.conclude(hidden, parts, delivery.deliver(arrived.clone(), agents));
            state = parts;
            all_hidden.push(hidden);
            all_talks.push(talks);
            all_replies.push(replies);
            all_arrived.push(arrived);
        }
        state.extend(in_flight);
        let (talks, replies) = (all_talks[steps - 1].clone(), end_to_end(all_replies));
        let sent = matches!(delivery, Delivery::Through(_)).then(|| concat([end_to_end(all_talks), replies.clone()]));
        let arrived = delivery.noisy().map(|_| end_to_end(all_arrived));
        Recurrence { hidden: end_to_end(all_hidden), replies, arrived, sent, talks, state }
    }

    /// What [`Self::recur`] gives, where the backend has one kernel for these parts. No gradient reaches `state`.
    fn recur_fused(
        &self,
        embeddings: &Tensor<B, 2>,
        context: &Context<B>,
        state: &StateParts<B>,
        delivery: Delivery,
    ) -> Option<Recurrence<B>> {
        let (Core::Gated(core), Channel::Quantized(channel), None, Delivery::Open | Delivery::Echo) =
            (&self.core, &self.channel, &self.identities, delivery)
        else {
            return None;
        };
        let ([all, _], [rows, _], agents) = (embeddings.dims(), state[0].dims(), self.features.agents);
        let settings = CoreSettings {
            steps: all / rows,
            agents,
            echoes: delivery == Delivery::Echo,
            message_levels: (channel.bits > 0).then(|| levels(channel.bits))?,
            gate_shift: gated::GATE_SHIFT,
        };
        let layers = CoreLayers {
            think: &core.think,
            talk: &channel.talk.output,
            listen: &channel.listen,
            ponder: &channel.ponder,
            norm: &channel.norm,
            reply: &channel.reply.output,
            write: &core.write,
            write_gate: &core.write_gate,
        };
        let [embeddings, features, continues, memory, heard] =
            [embeddings, &context.features, &context.continues, &state[0], &state[1]].map(Tensor::clone);
        let fused = fused_core(settings, layers, CoreInputs { embeddings, features, continues, memory, heard })?;

        let ([width, size], both) = (channel.reply.output.weight.dims(), fused.hidden_and_replies);
        let (hidden, replies) = (columns(both.clone(), 0, width), columns(both, width, size));
        let heard = delivery.deliver(last_rows(replies.clone().detach(), rows), agents);
        Some(Recurrence {
            hidden,
            replies,
            arrived: None,
            sent: None,
            talks: fused.talks,
            state: vec![fused.memory, heard],
        })
    }

    /// The hidden state before any talk, and the core's state.
    fn look(
        &self,
        embedding: Tensor<B, 2>,
        context: Context<B>,
        state: StateParts<B>,
    ) -> (Tensor<B, 2>, StateParts<B>) {
        let mut state = kept(state, &context.continues);
        let heard = state.pop_if(|_| self.channel.passes_replies_on());
        let own = match &self.identities {
            Some(identities) => matmul(context.features, identities.val()),
            None => context.features,
        };
        self.core.step([embedding].into_iter().chain(heard).chain([own]).collect(), state)
    }

    /// The hidden state after the replies, and the whole state for the next step.
    fn conclude(
        &self,
        hidden: Tensor<B, 2>,
        state: StateParts<B>,
        heard: Tensor<B, 2>,
    ) -> (Tensor<B, 2>, StateParts<B>) {
        let hidden = self.channel.hear_reply(hidden, heard.clone());
        let mut state = self.core.remember(state, hidden.clone());
        state.extend(self.channel.passes_replies_on().then_some(heard));
        (hidden, state)
    }

    fn log_rows(&self, hidden: Tensor<B, 2>, heard: Tensor<B, 2>) -> Tensor<B, 2> {
        self.head.log_rows(if self.channel.passes_replies_on() { concat([hidden, heard]) } else { hidden })
    }
}

/// A row for each agent with every agent's reply: its own as it was sent, and the others' as they arrived.
fn own_views<B: Kernels>(sent: Tensor<B, 2>, arrived: Tensor<B, 2>, agents: usize) -> Tensor<B, 2> {
    let [rows, size] = sent.dims();
    let [sent, arrived] = [sent, arrived].map(|replies| by_world(replies, rows / agents));
    let reply = |pair: usize| {
        let (hearer, sender) = (pair / agents, pair % agents);
        columns(if hearer == sender { &sent } else { &arrived }.clone(), sender * size, size)
    };
    concat_all((0..agents * agents).map(reply).collect()).reshape([rows, agents * size])
}

fn last_rows<B: Kernels>(all: Tensor<B, 2>, count: usize) -> Tensor<B, 2> {
    let [rows, cols] = all.dims();
    if rows == count {
        return all;
    }
    columns(all.reshape([1, rows * cols]), (rows - count) * cols, count * cols).reshape([count, cols])
}
