//! The decentralised network of Jain et al., "A Cordial Sync" (ECCV 2020).

use burn::module::Param;
use burn::nn::Linear;
use burn::prelude::*;
use furnmove_product::{Dense, Product, join, product};
use furnmove_task::{Observation, Task};

use crate::channel::quantise;
use crate::convolutions::Convolutions;
use crate::head::MixtureHead;
use crate::lstm::Lstm;
use crate::memory::MemoryShape;
use crate::mind::Conclusion;
use crate::recall::{continues, marks};
use crate::{Init, Memory, PolicyConfig, Recall, Reply, Talk, matrix};

const IDENTITY: usize = 8;

#[derive(Module, Debug)]
pub struct Paper<B: Backend> {
    pub(crate) encoder: Convolutions<B>,
    identities: Param<Tensor<B, 2>>,
    lstm: Lstm<B>,
    talk: Round<B>,
    reply: Round<B>,
    head: MixtureHead<B>,
    #[module(skip)]
    pub(crate) memory_shape: MemoryShape,
}

/// One exchange. The paper's message mixes two learned vectors by a softmax, so a single number says it all:
/// here, the first symbol's probability minus the second's. The listener does the mixing.
#[derive(Module, Debug)]
struct Round<B: Backend> {
    symbol_output: Linear<B>,
    symbols: Param<Tensor<B, 2>>,
    listen: Linear<B>,
    revise: Linear<B>,
    bits: u32,
}

impl<B: Product> Round<B> {
    fn new(config: &PolicyConfig, symbol_size: usize, init: &mut Init<B>) -> Self {
        let informed = config.width + (config.variant.agents - 1) * symbol_size;
        Self {
            symbol_output: init.faint(config.width, 2),
            symbols: init.normal(2, symbol_size),
            listen: init.glorot(informed, informed, 1, 1.0),
            revise: init.glorot(informed, config.width, 1, 1.0),
            bits: config.message_bits,
        }
    }

    fn say(&self, hidden: Tensor<B, 2>) -> Tensor<B, 2> {
        // The difference of a softmax of two is the tanh of half their logits' difference.
        let halves = matrix(vec![0.5, -0.5], 1, &hidden.device());
        quantise(product(self.symbol_output.apply(hidden), halves), self.bits)
    }

    /// Each number of a row becomes its vector.
    fn vectors(&self, messages: Tensor<B, 2>) -> Tensor<B, 2> {
        let ([rows, speakers], [_, size]) = (messages.dims(), self.symbols.dims());
        let halves = messages.reshape([rows * speakers, 1]) * 0.5;
        product(join([halves.clone() + 0.5, halves.neg() + 0.5]), self.symbols.val()).reshape([rows, speakers * size])
    }

    fn hear(&self, hidden: Tensor<B, 2>, heard: Tensor<B, 2>) -> Tensor<B, 2> {
        self.revise.apply_relu(self.listen.apply_relu(join([hidden.clone(), self.vectors(heard)]))) + hidden
    }
}

impl<B: Product> Paper<B> {
    pub(crate) fn new(config: &PolicyConfig, observation: Observation, init: &mut Init<B>) -> Self {
        let (agents, width) = (config.variant.agents, config.width);
        let symbol_size = if config.variant.task == Task::FurnLift { 8 } else { 16 };
        Self {
            encoder: Convolutions::new(config, observation, init),
            identities: init.fractions(agents, IDENTITY),
            lstm: Lstm::new(config.encoding_size() + IDENTITY, width, init),
            talk: Round::new(config, symbol_size, init),
            reply: Round::new(config, symbol_size, init),
            head: MixtureHead::new(config, width, symbol_size, init),
            memory_shape: MemoryShape { parts: [width; 2], observation: None, agents, minds: agents },
        }
    }

    pub(crate) fn talk(&self, observation: Tensor<B, 2>, recalls: &[Recall], memory: Memory<B>) -> Talk<B> {
        let (device, percept) = (observation.device(), self.encoder.forward(observation.clone()));
        let who = marks(recalls, self.memory_shape.agents, |recall| [Some(recall.agent)], &device);
        let inputs = join([percept.clone(), product(who, self.identities.val())]);
        let [thought, state] = self.lstm.step(inputs, memory.kept(continues(recalls, &device)));
        Talk { message: self.talk.say(thought.clone()), percept, thought, state, observation }
    }

    pub(crate) fn reply(&self, talk: Talk<B>, heard: Tensor<B, 2>) -> Reply<B> {
        let belief = self.talk.hear(talk.thought, heard);
        Reply { message: self.reply.say(belief.clone()), belief, state: talk.state, observation: talk.observation }
    }

    pub(crate) fn conclude(&self, reply: Reply<B>, heard: Tensor<B, 2>) -> Conclusion<B> {
        let belief = self.reply.hear(reply.belief, heard);
        let memory = self.memory_shape.filled([belief.clone(), reply.state], reply.observation);
        Conclusion { log_rows: self.head.log_rows(belief.clone()), belief, memory }
    }

    pub(crate) fn log_weights(&self, replies: Tensor<B, 2>) -> Tensor<B, 2> {
        self.head.log_weights(self.reply.vectors(replies))
    }
}
