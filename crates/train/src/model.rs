use anyhow::Result;
use burn::nn::Linear;
use burn::prelude::*;
use burn::tensor::activation::relu;
use furnmove_policy::{Init, Policy, PolicyConfig};
use furnmove_product::{Dense, Product};
use furnmove_task::AGENTS;
use furnmove_teacher::targets::{belief_targets, critic_fact_count, percept_targets};

const CRITIC_WIDTH: usize = 96;

/// All that is trained. Only `policy` acts.
#[derive(Module, Debug)]
pub(crate) struct Model<B: Backend> {
    pub policy: Policy<B>,
    pub coach: Coach<B>,
}

/// The privileged parts: auxiliary predictions, and a critic that sees both agents and the teacher's facts.
#[derive(Module, Debug)]
pub(crate) struct Coach<B: Backend> {
    pub percept_output: Linear<B>,
    pub belief_output: Linear<B>,
    critic_beliefs: Linear<B>,
    critic_facts: Linear<B>,
    critic_hidden: Linear<B>,
    critic_output: Linear<B>,
}

impl<B: Product> Model<B> {
    pub fn new(config: &PolicyConfig, init: &mut Init<B>) -> Result<Self> {
        let policy = Policy::new(config, init)?;
        let small = Init::<B>::OUTPUT_GAIN;
        let coach = Coach {
            percept_output: init.linear(config.encoding, percept_targets(Default::default()), small),
            belief_output: init.linear(config.width, belief_targets(Default::default()), small),
            critic_beliefs: init.linear(AGENTS * config.width, CRITIC_WIDTH, 0.5),
            critic_facts: init.linear(critic_fact_count(Default::default()), CRITIC_WIDTH, 2.0),
            critic_hidden: init.linear(CRITIC_WIDTH, CRITIC_WIDTH, Init::<B>::RELU_GAIN),
            critic_output: init.linear(CRITIC_WIDTH, 1, small),
        };
        Ok(Self { policy, coach })
    }
}

impl<B: Product> Coach<B> {
    /// `[2 × worlds, width]` beliefs and `[worlds, facts]` to `[worlds, 1]`. The critic's errors do not
    /// reach the policy.
    pub fn value(&self, beliefs: Tensor<B, 2>, facts: Tensor<B, 2>) -> Tensor<B, 2> {
        let [agents, width] = beliefs.dims();
        let beliefs = beliefs.detach().reshape([agents / AGENTS, AGENTS * width]);
        let features = relu(self.critic_beliefs.apply(beliefs) + self.critic_facts.apply(facts));
        self.critic_output.apply(self.critic_hidden.apply_relu(features))
    }
}
