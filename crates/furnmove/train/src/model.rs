//! All that is trained: the policy, the critic and the auxiliary heads.

use anyhow::Result;
use burn::backend::Autodiff;
use burn::module::AutodiffModule;
use burn::nn::Linear;
use burn::prelude::*;
use furnmove_kernels::{Dense, Kernels, relu_of_sum};
use furnmove_policy::checkpoint::{Checkpoint, POLICY_PREFIX};
use furnmove_policy::weights::{self, Parameter};
use furnmove_policy::{Init, Policy};

use crate::Config;
use crate::labels::{advice_size, critic_fact_count};
use crate::sensors::{CLASSES, PIXELS};
use crate::targets::hidden_targets;

const CRITIC_WIDTH: usize = 96;

/// Only `policy` acts. The fields here and below are named as checkpoints name their tensors.
#[derive(Module, Debug)]
pub(crate) struct Model<B: Backend> {
    pub policy: Policy<B>,
    pub coach: TrainingHeads<B>,
}

/// The parts that serve training only.
#[derive(Module, Debug)]
pub(crate) struct TrainingHeads<B: Backend> {
    /// The auxiliary heads, on the embeddings and on the hidden states. A policy with a map has the first itself.
    percept_output: Option<Linear<B>>,
    belief_output: Linear<B>,
    /// The critic.
    critic_beliefs: Linear<B>,
    critic_facts: Linear<B>,
    critic_hidden: Linear<B>,
    critic_output: Linear<B>,
    /// The paper's critic, in place of the one above.
    own_value_output: Option<Linear<B>>,
    /// For the sensors' losses, if the run has them.
    pub depth_output: Option<Linear<B>>,
    pub class_output: Option<Linear<B>>,
    /// Predicts the teacher's choice from all actors' hidden states, if the run has that loss.
    pub advice_output: Option<Linear<B>>,
    actors: usize,
}

impl<B: Kernels> Model<B> {
    pub fn new(Config { policy: config, ppo, loss, .. }: &Config, init: &mut Init<B>) -> Result<Self> {
        let policy = Policy::new(config, init)?;
        let (variant, actors, width) = (config.variant, config.actors(), config.width);
        let output =
            |init: &mut Init<B>, inputs, outputs| init.output(|it| it.linear(inputs, outputs, Init::<B>::OUTPUT_GAIN));
        let coach = TrainingHeads {
            percept_output: (!config.has_map()).then(|| output(init, policy.embedding_size(), variant.percept_size())),
            belief_output: output(init, width, hidden_targets(variant) * variant.agents / actors),
            critic_beliefs: init.linear(actors * width, CRITIC_WIDTH, 0.5),
            critic_facts: init.linear(critic_fact_count(variant), CRITIC_WIDTH, 2.0),
            critic_hidden: init.linear(CRITIC_WIDTH, CRITIC_WIDTH, Init::<B>::RELU_GAIN),
            critic_output: output(init, CRITIC_WIDTH, 1),
            own_value_output: (!ppo.algorithm.has_team_critic()).then(|| init.output(|it| it.glorot(width, 1, 1, 1.0))),
            depth_output: (loss.depth > 0.0).then(|| output(init, policy.embedding_size(), PIXELS)),
            class_output: (loss.classes > 0.0).then(|| output(init, policy.embedding_size(), PIXELS * CLASSES)),
            advice_output: (loss.advice > 0.0 && loss.auxiliary.is_ever_positive())
                .then(|| output(init, actors * width, advice_size(config))),
            actors,
        };
        Ok(Self { policy, coach })
    }

    /// A training head that the checkpoint lacks, having been trained in another way, starts afresh.
    pub fn with_weights_of(self, checkpoint: &Checkpoint) -> Result<Self> {
        let value = |Parameter { name, value: fresh, .. }: Parameter<B>| {
            let is_needed = name.starts_with(POLICY_PREFIX) || checkpoint.weights.contains_key(&name);
            if is_needed { weights::lookup(&checkpoint.weights, &name, &fresh) } else { Ok(fresh) }
        };
        let values = weights::parameters(&self).into_iter().map(value).collect::<Result<_>>()?;
        Ok(weights::with_parameters(self, values))
    }

    pub fn percepts(&self, embeddings: Tensor<B, 2>) -> Tensor<B, 2> {
        let own = self.coach.percept_output.as_ref().map(|output| output.apply(embeddings.clone()));
        own.or_else(|| self.policy.percepts(embeddings)).expect("one of the two has that head")
    }

    /// A copy that records for a backward pass. Its graph is its own, so that threads do not wait for each other.
    pub fn tracked(&self) -> Model<Autodiff<B>> {
        let values = weights::parameters(self).into_iter().map(|it| Tensor::from_inner(it.value)).collect();
        weights::with_parameters(Model::from_inner(self.clone()), values)
    }
}

impl<B: Kernels> TrainingHeads<B> {
    pub fn predict_from_hidden(&self, hidden: Tensor<B, 2>) -> Tensor<B, 2> {
        self.belief_output.apply(hidden)
    }

    /// `[actors × worlds, width]` hidden states, and under PPO `[worlds, facts]`, to `[worlds, critics]`.
    ///
    /// Our one critic sees every actor and the teacher's facts, and its errors do not reach the policy.
    /// The paper has one for each actor, which sees that actor alone and does shape it.
    pub fn value(&self, hidden: Tensor<B, 2>, facts: Option<Tensor<B, 2>>) -> Tensor<B, 2> {
        let [rows, width] = hidden.dims();
        let hidden = hidden.reshape([rows / self.actors, self.actors * width]);
        if let Some(output) = &self.own_value_output {
            return output.apply(hidden);
        }
        let from_hidden = self.critic_beliefs.apply_with(hidden.detach(), facts.is_none());
        let features =
            facts.into_iter().fold(from_hidden, |sum, facts| relu_of_sum(sum, self.critic_facts.apply(facts)));
        self.critic_output.apply(self.critic_hidden.apply_relu(features))
    }
}
