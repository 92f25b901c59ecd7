use anyhow::{Result, ensure};
use burn::prelude::*;
use furnmove_task::random::{Purpose, Stream, draw, stream};
use furnmove_task::{AGENTS, Action, JointAction, JointPolicy, PerAgent, Variant};

use crate::Recall;
use crate::weights::to_host;

/// One world's mixture, on the host.
#[derive(Clone, Debug)]
pub struct Odds {
    /// The weights, then agent 0's rows, then agent 1's.
    probabilities: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub component: usize,
    pub actions: JointAction,
}

impl Choice {
    /// What each agent knows after `last`, or at the start of an episode.
    pub fn recalls(last: Option<Self>) -> [Recall; AGENTS] {
        std::array::from_fn(|agent| Recall {
            agent,
            last: last.map(|choice| (choice.component, choice.actions[agent])),
        })
    }
}

/// A team's randomness. Each agent could hold its own copy of `shared`, as both draw from it alike.
#[derive(Clone, Debug)]
pub struct Dice {
    pub shared: Stream,
    pub own: [Stream; AGENTS],
}

impl Dice {
    pub fn new(seed: u64, index: u64) -> Self {
        Self {
            shared: stream(seed, Purpose::SharedChoice, &[index]),
            own: std::array::from_fn(|agent| stream(seed, Purpose::OwnChoice, &[index, agent as u64])),
        }
    }
}

impl Odds {
    /// Every world's odds, in one transfer from the device.
    pub fn read<B: Backend>(log_weights: Tensor<B, 2>, log_rows: Tensor<B, 2>) -> Result<Vec<Self>> {
        let [worlds, components] = log_weights.dims();
        let log_rows = log_rows.reshape([worlds, AGENTS * components * Action::COUNT]);
        Self::from_logs(&to_host(Tensor::cat(vec![log_weights, log_rows], 1))?, components)
    }

    fn from_logs(logs: &[f32], components: usize) -> Result<Vec<Self>> {
        ensure!(!logs.iter().any(|log| log.is_nan()), "the network's output is not a number");
        let worlds = logs.chunks_exact(components * (1 + AGENTS * Action::COUNT));
        Ok(worlds.map(|logs| Self { probabilities: logs.iter().map(|log| log.exp()).collect() }).collect())
    }

    pub fn weights(&self) -> &[f32] {
        &self.probabilities[..self.probabilities.len() / (1 + AGENTS * Action::COUNT)]
    }

    fn rows(&self, agent: usize) -> &[f32] {
        let components = self.weights().len();
        &self.probabilities[components * (1 + agent * Action::COUNT)..][..components * Action::COUNT]
    }

    fn row(&self, agent: usize, component: usize) -> &[f32] {
        &self.rows(agent)[component * Action::COUNT..][..Action::COUNT]
    }

    pub fn choose(&self, dice: &mut Dice) -> Choice {
        let component = draw(self.weights(), &mut dice.shared);
        let actions =
            PerAgent::from_fn(AGENTS, |agent| Action::ALL[draw(self.row(agent, component), &mut dice.own[agent])]);
        Choice { component, actions }
    }

    /// Of the component and both actions together.
    pub fn log_probability(&self, Choice { component, actions }: Choice) -> f32 {
        let parts = (0..AGENTS).map(|agent| self.row(agent, component)[actions[agent].index()]);
        parts.chain([self.weights()[component]]).map(|probability| probability.max(f32::MIN_POSITIVE).ln()).sum()
    }

    pub fn joint(&self) -> JointPolicy {
        JointPolicy::mixture(Variant::STANDARD, self.weights(), &[self.rows(0), self.rows(1)])
    }
}
