//! From a network's log probabilities to a team's choice.

use anyhow::{Result, ensure};
use burn::prelude::*;
use furnmove_product::{Product, sample};
use furnmove_task::random::{Purpose, Stream, draw, stream};
use furnmove_task::{JointAction, JointPolicy, MAX_AGENTS, PerAgent, Variant};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::memory::by_world;
use crate::weights::to_host;
use crate::{Recall, matrix};

const NOT_A_NUMBER: &str = "the network's output is not a number";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub component: usize,
    pub actions: JointAction,
}

impl Choice {
    /// What an agent knows after `last`, or at the start of an episode.
    pub fn recall(last: Option<Self>, agent: usize) -> Recall {
        Recall { agent, last: last.map(|choice| (choice.component, choice.actions[agent])) }
    }

    pub fn recalls(last: Option<Self>, agents: usize) -> impl Iterator<Item = Recall> + Clone {
        (0..agents).map(move |agent| Self::recall(last, agent))
    }
}

/// A team's randomness. Each agent could hold its own copy of `shared`, as all draw from it alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dice {
    pub shared: Stream,
    pub own: [Stream; MAX_AGENTS],
}

impl Dice {
    pub fn new(seed: u64, index: u64) -> Self {
        Self {
            shared: stream(seed, Purpose::SharedChoice, &[index]),
            own: std::array::from_fn(|agent| stream(seed, Purpose::OwnChoice, &[index, agent as u64])),
        }
    }
}

/// A choice that was drawn on the device, for training, which needs no more of the odds than this.
#[derive(Clone, Copy, Debug)]
pub struct Drawn {
    pub choice: Choice,
    /// Of the component and all actions together.
    pub log_probability: f32,
}

impl Drawn {
    /// Every world's, in one small transfer from the device.
    pub fn sample<'d, B: Product>(
        variant: Variant,
        log_weights: Tensor<B, 2>,
        log_rows: Tensor<B, 2>,
        dice: impl Iterator<Item = &'d mut Dice>,
    ) -> Result<Vec<Self>> {
        let streams = dice.flat_map(|Dice { shared, own }| [shared].into_iter().chain(&mut own[..variant.agents]));
        let uniform = matrix(streams.map(|stream| stream.random()).collect(), 1 + variant.agents, &log_rows.device());
        let worlds = log_weights.dims()[0];
        let rows = to_host(sample(log_weights, by_world(log_rows, worlds), uniform))?;
        let read = |row: &[f32]| {
            let log_probability = row[1 + variant.agents];
            ensure!(!log_probability.is_nan(), NOT_A_NUMBER);
            let actions = PerAgent::from_fn(variant.agents, |agent| variant.actions()[row[1 + agent] as usize]);
            Ok(Self { choice: Choice { component: row[0] as usize, actions }, log_probability })
        };
        rows.chunks_exact(2 + variant.agents).map(read).collect()
    }
}

/// One world's whole mixture, on the host, for evaluation.
#[derive(Clone, Debug)]
pub struct Odds {
    variant: Variant,
    components: usize,
    /// The weights, then each agent's rows.
    probabilities: Vec<f32>,
}

impl Odds {
    /// Every world's odds, in one transfer from the device.
    pub fn read<B: Backend>(variant: Variant, log_weights: Tensor<B, 2>, log_rows: Tensor<B, 2>) -> Result<Vec<Self>> {
        let [worlds, components] = log_weights.dims();
        let logs = to_host(Tensor::cat(vec![log_weights, by_world(log_rows, worlds)], 1))?;
        ensure!(!logs.iter().any(|log| log.is_nan()), NOT_A_NUMBER);
        let odds =
            |logs: &[f32]| Self { variant, components, probabilities: logs.iter().map(|log| log.exp()).collect() };
        Ok(logs.chunks_exact(logs.len() / worlds).map(odds).collect())
    }

    pub fn weights(&self) -> &[f32] {
        &self.probabilities[..self.components]
    }

    fn rows(&self, agent: usize) -> &[f32] {
        let size = self.components * self.variant.actions().len();
        &self.probabilities[self.components + agent * size..][..size]
    }

    pub fn choose(&self, dice: &mut Dice) -> Choice {
        let (component, actions) = (draw(self.weights(), &mut dice.shared), self.variant.actions());
        let row = |agent| &self.rows(agent)[component * actions.len()..][..actions.len()];
        let actions = PerAgent::from_fn(self.variant.agents, |agent| actions[draw(row(agent), &mut dice.own[agent])]);
        Choice { component, actions }
    }

    pub fn joint(&self) -> JointPolicy {
        JointPolicy::mixture(
            self.variant,
            self.weights(),
            &PerAgent::from_fn(self.variant.agents, |agent| self.rows(agent)),
        )
    }
}

#[cfg(test)]
mod tests {
    use burn::backend::Flex;
    use furnmove_product::log_softmax;

    use super::*;

    #[test]
    fn the_device_draws_what_the_host_does() {
        const WORLDS: usize = 50;
        for variant in Variant::ALL {
            let logs = |rows: usize, columns: usize, group| {
                let logits = (0..rows * columns).map(|at| 2.0 * (at as f32).sin()).collect();
                log_softmax(matrix::<Flex>(logits, columns, &Default::default()), group)
            };
            let actions = variant.actions().len();
            let (log_weights, log_rows) = (logs(WORLDS, 4, 4), logs(variant.agents * WORLDS, 4 * actions, actions));
            let mut dice: Vec<_> = (0..WORLDS as u64).map(|world| Dice::new(3, world)).collect();
            let drawn = Drawn::sample(variant, log_weights.clone(), log_rows.clone(), dice.clone().iter_mut()).unwrap();
            for ((odds, dice), drawn) in
                Odds::read(variant, log_weights, log_rows).unwrap().iter().zip(&mut dice).zip(drawn)
            {
                let Choice { component, actions: chosen } = drawn.choice;
                assert_eq!(odds.choose(dice), drawn.choice);
                let own =
                    (0..variant.agents).map(|agent| odds.rows(agent)[component * actions + chosen[agent].index()]);
                assert!(
                    (own.product::<f32>() * odds.weights()[component] / drawn.log_probability.exp() - 1.0).abs() < 1e-4
                );
            }
        }
    }
}
