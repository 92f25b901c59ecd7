use burn::nn::{LayerNorm, Linear};
use burn::prelude::*;
use furnmove_product::{Dense, Product, gated_write, join};
use furnmove_task::Observation;

use crate::channel::Speaker;
use crate::encoder::Encoder;
use crate::head::MixtureHead;
use crate::memory::MemoryShape;
use crate::mind::Conclusion;
use crate::recall::{Introspection, continues};
use crate::{Init, Memory, PolicyConfig, Recall, Reply, Talk};

/// The default network, sized for samples per second.
///
/// The three hidden layers double as the recurrent cell: they read the memory, and a gate writes
/// their result back. That is deeper than a GRU of the same cost.
#[derive(Module, Debug)]
pub struct Compact<B: Backend> {
    pub(crate) encoder: Encoder<B>,
    think: Linear<B>,
    talk: Speaker<B>,
    listen: Linear<B>,
    ponder: Linear<B>,
    norm: LayerNorm<B>,
    reply: Speaker<B>,
    write_gate: Linear<B>,
    write: Linear<B>,
    head: MixtureHead<B>,
    #[module(skip)]
    introspection: Introspection,
    #[module(skip)]
    pub(crate) memory_shape: MemoryShape,
}

impl<B: Product> Compact<B> {
    pub(crate) fn new(config: &PolicyConfig, observation: Observation, init: &mut Init<B>) -> Self {
        let PolicyConfig { encoding, width, memory, message_size, .. } = *config;
        let (agents, introspection) = (config.variant.agents, Introspection::new(config));
        let heard = (agents - 1) * message_size;
        let observation_size = introspection.notices_stillness.then(|| observation.values());
        Self {
            encoder: Encoder::new(config, observation, init),
            think: init.linear(encoding + memory + heard + introspection.size(), width, Init::<B>::RELU_GAIN),
            talk: Speaker::new(config, init),
            listen: init.linear(width + heard, width, 1.0),
            ponder: init.linear(width, width, 1.0),
            norm: init.norm(width),
            reply: Speaker::new(config, init),
            write_gate: init.linear(width, memory, 0.5),
            write: init.linear(width, memory, 0.5),
            head: MixtureHead::new(config, width + heard, message_size, init),
            introspection,
            memory_shape: MemoryShape { parts: [memory, heard], observation: observation_size, agents, minds: agents },
        }
    }

    pub(crate) fn talk(&self, observation: Tensor<B, 2>, recalls: &[Recall], memory: Memory<B>) -> Talk<B> {
        let [state, heard] = memory.kept(continues(recalls, &observation.device()));
        let percept = self.encoder.forward(observation.clone());
        let own = self.introspection.rows(recalls, memory.observation, observation.clone());
        let thought = self.think.apply_relu(join([percept.clone(), state.clone(), heard, own]));
        Talk { message: self.talk.forward(thought.clone()), percept, thought, state, observation }
    }

    pub(crate) fn reply(&self, talk: Talk<B>, heard: Tensor<B, 2>) -> Reply<B> {
        let Talk { thought, state, observation, .. } = talk;
        let informed = self.listen.apply_relu(join([thought.clone(), heard])) + thought;
        let belief = self.norm.apply(self.ponder.apply_relu(informed.clone()) + informed);
        // The shift makes a new network keep its memory for a few steps.
        let state = gated_write(state, self.write.apply(belief.clone()), self.write_gate.apply(belief.clone()), -1.0);
        Reply { message: self.reply.forward(belief.clone()), belief, state, observation }
    }

    pub(crate) fn conclude(&self, reply: Reply<B>, heard: Tensor<B, 2>) -> Conclusion<B> {
        let Reply { belief, state, observation, .. } = reply;
        let log_rows = self.head.log_rows(join([belief.clone(), heard.clone()]));
        Conclusion { log_rows, belief, memory: self.memory_shape.filled([state, heard], observation) }
    }

    pub(crate) fn log_weights(&self, replies: Tensor<B, 2>) -> Tensor<B, 2> {
        self.head.log_weights(replies)
    }
}
