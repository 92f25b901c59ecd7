//! All that differs between the reinforcement learning algorithms.

use burn::prelude::*;
use furnmove_kernels::{Kernels, clipped_surrogate, columns, dot_rows};
use furnmove_policy::PolicyConfig;
use furnmove_spec::PerAgent;
use serde::{Deserialize, Serialize};

use crate::packer::Label;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    Ppo,
    /// The paper's A3C, with synchronous updates.
    A2c,
}

impl Algorithm {
    /// Whether one critic judges the whole team, from all hidden states and the teacher's facts. Otherwise each actor
    /// has a critic of its own, which sees that actor alone.
    pub(crate) fn has_team_critic(self) -> bool {
        self == Self::Ppo
    }

    pub(crate) fn critics(self, policy: &PolicyConfig) -> usize {
        if self.has_team_critic() { 1 } else { policy.actors() }
    }

    /// Each critic's reward, from each agent's.
    pub(crate) fn rewards(self, policy: &PolicyConfig, own: PerAgent<f32>) -> PerAgent<f32> {
        let total: f32 = own.iter().sum();
        match self {
            Self::Ppo => PerAgent::from_fn(1, |_| total / own.len() as f32),
            Self::A2c if policy.head.is_decentralised() => own,
            Self::A2c => PerAgent::from_fn(1, |_| total),
        }
    }

    /// The paper takes the step limit for a true ending.
    pub(crate) fn bootstraps_truncations(self) -> bool {
        self == Self::Ppo
    }

    pub(crate) fn normalises_advantages(self) -> bool {
        self == Self::Ppo
    }

    /// Terms of the loss, each with its name, its weight and a value for each transition. `log_probability` is that
    /// of the choices, with a column for each critic.
    pub(crate) fn policy_loss<B: Kernels>(
        self,
        log_probability: Tensor<B, 2>,
        label: &dyn Fn(Label) -> Tensor<B, 2>,
        clip: f32,
    ) -> Vec<(&'static str, f64, Tensor<B, 2>)> {
        let advantages = label(Label::Advantages);
        match self {
            Self::A2c => vec![("loss/policy", 1.0, dot_rows(log_probability, advantages).neg())],
            Self::Ppo => {
                let log_ratio = log_probability - label(Label::OldLogProbability);
                let terms = clipped_surrogate(log_ratio, advantages, clip);
                vec![
                    ("loss/policy", 1.0, columns(terms.clone(), 0, 1)),
                    ("ppo/kl", 0.0, columns(terms.clone().detach(), 1, 1)),
                    ("ppo/clip_fraction", 0.0, columns(terms.detach(), 2, 1)),
                ]
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use burn::backend::{Autodiff, Flex};
    use furnmove_kernels::check::difference;
    use furnmove_kernels::{matrix, to_host};

    use super::*;

    #[test]
    fn ppo_stops_pushing_a_ratio_that_has_moved_far_enough() {
        let column = |values: [f32; 5]| matrix::<Autodiff<Flex>>(values.into(), 1, &Default::default());
        let log_ratio = column([1.0_f32, 1.5, 0.5, 1.5, 0.5].map(f32::ln)).require_grad();
        let loss = columns(clipped_surrogate(log_ratio.clone(), column([2.0, 2.0, 2.0, -2.0, -2.0]), 0.2), 0, 1);
        assert_eq!(difference(&to_host(loss.clone()).unwrap(), &[-2.0, -2.4, -1.0, 3.0, 1.6]), None);
        let gradient = log_ratio.grad(&loss.sum().backward()).unwrap();
        assert_eq!(difference(&to_host(gradient).unwrap(), &[-2.0, 0.0, -1.0, 3.0, 0.0]), None);
    }
}
