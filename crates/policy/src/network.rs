use anyhow::Result;
use burn::nn::{LayerNorm, Linear};
use burn::prelude::*;
use furnmove_product::{Dense, Product, equal_rows, gated_write, join, scale_rows};
use furnmove_task::{AGENTS, Action};

use crate::channel::Speaker;
use crate::encoder::Encoder;
use crate::head::MixtureHead;
use crate::{Init, PolicyConfig, matrix};

/// What an agent knows of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recall {
    pub agent: usize,
    /// The last step's component and own action. `None` begins an episode, and wipes the memory.
    pub last: Option<(usize, Action)>,
}

/// What agents carry from step to step, one row each.
#[derive(Clone, Debug)]
pub struct Memory<B: Backend> {
    state: Tensor<B, 2>,
    heard_reply: Tensor<B, 2>,
    observation: Tensor<B, 2>,
}

impl<B: Backend> Memory<B> {
    pub fn map<Other: Backend>(self, convert: impl Fn(Tensor<B, 2>) -> Tensor<Other, 2>) -> Memory<Other> {
        Memory {
            state: convert(self.state),
            heard_reply: convert(self.heard_reply),
            observation: convert(self.observation),
        }
    }

    /// The rows of both agents of the given worlds.
    pub fn of_worlds(self, worlds: &[usize]) -> Self {
        let rows: Vec<_> =
            worlds.iter().flat_map(|world| AGENTS * world..AGENTS * (world + 1)).map(|row| row as i32).collect();
        let rows = Tensor::<B, 1, Int>::from_data(rows.as_slice(), &self.state.device());
        self.map(|tensor| tensor.select(0, rows.clone()))
    }
}

/// An agent after it has looked.
pub struct Talk<B: Backend> {
    pub message: Tensor<B, 2>,
    /// The observation's encoding.
    pub percept: Tensor<B, 2>,
    thought: Tensor<B, 2>,
    state: Tensor<B, 2>,
    observation: Tensor<B, 2>,
}

/// An agent after it has heard its partner's talk.
pub struct Reply<B: Backend> {
    pub message: Tensor<B, 2>,
    pub belief: Tensor<B, 2>,
    state: Tensor<B, 2>,
    observation: Tensor<B, 2>,
}

/// One agent's network; both agents use the same weights. A step is [`Self::talk`], [`Self::reply`]
/// and [`Self::decide`], with messages exchanged in between. Rows never mix.
///
/// The three hidden layers double as the recurrent cell: they read the memory, and a gate writes
/// their result back. That is deeper than a GRU of the same cost.
#[derive(Module, Debug)]
pub struct Policy<B: Backend> {
    encoder: Encoder<B>,
    think: Linear<B>,
    talk: Speaker<B>,
    listen: Linear<B>,
    ponder: Linear<B>,
    norm: LayerNorm<B>,
    reply: Speaker<B>,
    write_gate: Linear<B>,
    write: Linear<B>,
    head: MixtureHead<B>,
    components: usize,
    notices_stillness: bool,
    memory_size: usize,
    message_size: usize,
    observation_size: usize,
}

impl<B: Product> Policy<B> {
    pub fn new(config: &PolicyConfig, init: &mut Init<B>) -> Result<Self> {
        config.check()?;
        let (observation, components) = (config.observation()?, config.mixture_size());
        let PolicyConfig { encoding, width, memory, message_size, .. } = *config;
        let inputs = encoding
            + memory
            + message_size
            + recall_size(components)
            + usize::from(config.notices_stillness) * (1 + components);
        Ok(Self {
            encoder: Encoder::new(config, observation, init),
            think: init.linear(inputs, width, Init::<B>::RELU_GAIN),
            talk: Speaker::new(config, init),
            listen: init.linear(width + message_size, width, 1.0),
            ponder: init.linear(width, width, 1.0),
            norm: init.norm(width),
            reply: Speaker::new(config, init),
            write_gate: init.linear(width, memory, 0.5),
            write: init.linear(width, memory, 0.5),
            head: MixtureHead::new(config, init),
            components,
            notices_stillness: config.notices_stillness,
            memory_size: memory,
            message_size,
            observation_size: observation.values(),
        })
    }

    pub fn blank_memory(&self, agents: usize, device: &B::Device) -> Memory<B> {
        let zeros = |columns| Tensor::zeros([agents, columns], device);
        Memory {
            state: zeros(self.memory_size),
            heard_reply: zeros(self.message_size),
            observation: zeros(self.observation_size),
        }
    }

    /// `[agents, encoding]`: what the network makes of observations, before any memory.
    pub fn encode(&self, observation: Tensor<B, 2>) -> Tensor<B, 2> {
        self.encoder.forward(observation)
    }

    pub fn talk(&self, observation: Tensor<B, 2>, recalls: &[Recall], memory: Memory<B>) -> Talk<B> {
        let device = observation.device();
        let RecallRows { continues, components, facts } = RecallRows::new(recalls, self.components);
        let continues = matrix::<B>(continues, 1, &device);
        let state = scale_rows(memory.state, continues.clone());
        let percept = self.encode(observation.clone());

        let heard = scale_rows(memory.heard_reply, continues.clone());
        let facts = matrix(facts, recall_size(self.components), &device);
        let inputs = if self.notices_stillness {
            let still = scale_rows(equal_rows(memory.observation, observation.clone()), continues);
            // Which move it was that changed nothing is what an agent needs to remember.
            let failed = scale_rows(matrix(components, self.components, &device), still.clone());
            join([percept.clone(), state.clone(), heard, facts, failed, still])
        } else {
            join([percept.clone(), state.clone(), heard, facts])
        };
        let thought = self.think.apply_relu(inputs);
        Talk { message: self.talk.forward(thought.clone()), percept, thought, state, observation }
    }

    pub fn reply(&self, talk: Talk<B>, heard: Tensor<B, 2>) -> Reply<B> {
        let Talk { thought, state, observation, .. } = talk;
        let informed = self.listen.apply_relu(join([thought.clone(), heard])) + thought;
        let belief = self.norm.apply(self.ponder.apply_relu(informed.clone()) + informed);
        // The shift makes a new network keep its memory for a few steps.
        let state = gated_write(state, self.write.apply(belief.clone()), self.write_gate.apply(belief.clone()), -1.0);
        Reply { message: self.reply.forward(belief.clone()), belief, state, observation }
    }

    /// The agent's `[agents, components × 13]` log probabilities, and its memory for the next step.
    pub fn decide(&self, reply: Reply<B>, heard: Tensor<B, 2>) -> (Tensor<B, 2>, Memory<B>) {
        let Reply { belief, state, observation, .. } = reply;
        (self.head.log_rows(belief, heard.clone()), Memory { state, heard_reply: heard, observation })
    }

    /// The components' log probabilities. A row of `replies` is agent 0's reply, then agent 1's.
    pub fn log_weights(&self, replies: Tensor<B, 2>) -> Tensor<B, 2> {
        self.head.log_weights(replies)
    }
}

fn recall_size(components: usize) -> usize {
    AGENTS + components + Action::COUNT
}

/// Recalls as one-hot rows.
struct RecallRows {
    continues: Vec<f32>,
    components: Vec<f32>,
    /// The agent, the component and the action.
    facts: Vec<f32>,
}

impl RecallRows {
    fn new(recalls: &[Recall], components: usize) -> Self {
        let size = recall_size(components);
        let mut facts = vec![0.0; recalls.len() * size];
        for (row, recall) in facts.chunks_exact_mut(size).zip(recalls) {
            row[recall.agent] = 1.0;
            if let Some((component, action)) = recall.last {
                row[AGENTS + component] = 1.0;
                row[AGENTS + components + action.index()] = 1.0;
            }
        }
        Self {
            continues: recalls.iter().map(|recall| f32::from(recall.last.is_some())).collect(),
            components: facts.chunks_exact(size).flat_map(|row| &row[AGENTS..AGENTS + components]).copied().collect(),
            facts,
        }
    }
}
