use furnmove_policy::checkpoint::Counters;

use crate::Config;

/// The paper's schedules count episodes over this many workers.
const REFERENCE_WORLDS: f64 = 32.0;

/// What the config's schedules ask of one round of collecting and learning.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    /// Whether imitation is over and PPO has begun.
    pub reinforces: bool,
    pub teacher_share: f64,
    pub episode_steps: u16,
    pub glances_per_step: f64,
    pub epochs: usize,
    pub minibatches: usize,
    pub learning_rate: f64,
    pub imitation_weight: f64,
    pub auxiliary_weight: f64,
    pub glance_weight: f64,
    pub cordial_weight: f64,
}

impl Plan {
    pub fn new(config: &Config, Counters { steps, episodes, .. }: Counters) -> Self {
        let Config { imitation, ppo, loss, .. } = config;
        let reinforces = steps >= imitation.steps;
        let (epochs, minibatches) =
            if reinforces { (ppo.epochs, ppo.minibatches) } else { (imitation.epochs, imitation.minibatches) };
        Self {
            reinforces,
            // PPO needs actions that the policy drew itself.
            teacher_share: if reinforces { 0.0 } else { imitation.teacher_share.at(steps) },
            episode_steps: config.rollout.episode_steps.at(steps).round() as u16,
            glances_per_step: if loss.glances.at(steps) > 0.0 { config.rollout.glances.at(steps) } else { 0.0 },
            epochs,
            minibatches,
            learning_rate: config.optimizer.learning_rate.at(steps),
            imitation_weight: loss.imitation.at(steps),
            auxiliary_weight: loss.auxiliary.at(steps),
            glance_weight: loss.glances.at(steps),
            cordial_weight: loss.cordial * cordial_weight(episodes, loss.cordial_episodes, config.rollout.worlds),
        }
    }

    /// With one update per rollout, the weights that act are the ones that learn.
    pub fn learns_while_acting(&self) -> bool {
        self.epochs * self.minibatches == 1
    }
}

/// Falls from 1 to 0.01 over `span` episodes at the paper's batch size. A larger batch finishes more
/// episodes per update, so its span is stretched to last as many updates.
pub fn cordial_weight(episodes: u64, span: u64, worlds: usize) -> f64 {
    let stretch = (worlds as f64 / REFERENCE_WORLDS).max(1.0);
    (1.0 - episodes as f64 / (span as f64 * stretch)).max(0.01)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cordial_schedule_stretches_with_the_batch() {
        assert_eq!(cordial_weight(2500, 5000, 32), 0.5);
        assert_eq!(cordial_weight(80_000, 5000, 1024), 0.5);
        assert_eq!(cordial_weight(u64::MAX, 5000, 1024), 0.01);
    }
}
