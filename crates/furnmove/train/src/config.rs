//! The settings of a run. configs/default.toml holds their defaults and explains each one.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use furnmove_policy::{Delivery, NoisyChannel, PolicyConfig};
use furnmove_scene::Generator;
use furnmove_spec::{ChannelNoise, Coordination, Look, MAX_STEPS, Observation, Task, Variant};
use serde::{Deserialize, Serialize};

use crate::algorithm::Algorithm;
use crate::schedule::Schedule;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Config {
    /// Of the format, which also says what the defaults are.
    #[serde(skip)]
    pub(crate) version: i64,
    /// These two are also in `policy.variant`.
    task: Task,
    agents: usize,
    pub look: Look,
    pub seed: u64,
    pub steps: u64,
    pub init: String,
    pub rooms: Rooms,
    pub rollout: Rollout,
    pub policy: PolicyConfig,
    pub channel: Channel,
    pub teacher: Teacher,
    pub imitation: Imitation,
    pub ppo: Ppo,
    pub reward: Reward,
    pub loss: Loss,
    pub optimizer: Optimizer,
    pub log: Log,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rooms {
    pub fill_to: usize,
    pub generator: Generator,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rollout {
    pub worlds: usize,
    pub steps: usize,
    pub episode_steps: Schedule,
    pub shortest_episode: f64,
    pub hard_starts: Schedule,
    pub glances: Schedule,
    pub coordination: Coordination,
    pub augment: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Channel {
    pub noise: ChannelNoise,
    pub bit_cost: Schedule,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Teacher {
    pub solo_cost: u8,
    pub stages: usize,
    pub cache_mib: usize,
    pub steps_per_stage: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Imitation {
    pub steps: u64,
    pub teacher_share: Schedule,
    pub epochs: usize,
    pub minibatches: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ppo {
    pub algorithm: Algorithm,
    pub epochs: usize,
    pub minibatches: usize,
    pub clip: f64,
    pub discount: f64,
    pub gae_lambda: Schedule,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reward {
    pub task: f64,
    pub progress: f64,
    pub step: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    pub imitation: Schedule,
    pub regret: Schedule,
    pub advice: f64,
    pub labels: f64,
    pub auxiliary: Schedule,
    pub glances: Schedule,
    pub depth: f64,
    pub classes: f64,
    pub value: f64,
    pub entropy: f64,
    pub cordial: f64,
    pub cordial_episodes: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Optimizer {
    pub kind: OptimizerKind,
    pub learning_rate: Schedule,
    pub weight_decay: f64,
    pub max_gradient_norm: f64,
    pub average_steps: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OptimizerKind {
    Muon,
    AdamW,
    /// As the paper sets it up.
    AmsGrad,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Log {
    pub every_steps: u64,
    pub checkpoint_seconds: u64,
    pub validation_steps: u64,
    pub validation_episodes: usize,
    pub validation_scenes: Vec<PathBuf>,
    pub keep_steps: Vec<u64>,
}

/// TOML's integers are signed.
const LARGEST: u64 = i64::MAX as u64;

impl Config {
    pub(crate) fn from_table(table: toml::Table, version: i64) -> Result<Self, toml::de::Error> {
        let mut config = Self { version, ..table.try_into()? };
        config.policy.variant = Variant { task: config.task, agents: config.agents };
        Ok(config)
    }

    pub(crate) fn with_policy(&self, policy: PolicyConfig) -> Self {
        Self { task: policy.variant.task, agents: policy.variant.agents, policy, ..self.clone() }
    }

    pub(crate) fn critics(&self) -> usize {
        self.ppo.algorithm.critics(&self.policy)
    }

    pub(crate) fn delivery(&self) -> Delivery {
        let is_plain = self.channel.noise.is_clear() && !self.channel.bit_cost.is_ever_positive();
        if is_plain {
            Delivery::of(&self.policy)
        } else {
            Delivery::Through(NoisyChannel::new(&self.policy, self.channel.noise))
        }
    }

    /// How many components a world draws in a step.
    pub(crate) fn component_draws(&self) -> usize {
        if self.channel.noise.is_clear() { 1 } else { self.policy.variant.agents }
    }

    pub(crate) fn learns_from_sensors(&self) -> bool {
        self.loss.depth > 0.0 || self.loss.classes > 0.0
    }

    /// The same run, whatever its length and logging.
    pub(crate) fn comparable_with(&self, other: &Self) -> Self {
        Self { steps: other.steps, log: other.log.clone(), ..self.clone() }
    }

    /// As a long run ends up: episodes and glances past their warm-up, and no help from the teacher.
    pub fn settled(&self) -> Self {
        let mut config = self.clone();
        for schedule in [
            &mut config.rollout.episode_steps,
            &mut config.rollout.hard_starts,
            &mut config.rollout.glances,
            &mut config.imitation.teacher_share,
        ] {
            *schedule = Schedule::Constant(schedule.at(u64::MAX));
        }
        config
    }

    pub fn check(&self) -> Result<()> {
        let Self { rollout, teacher, imitation, ppo, reward, loss, optimizer, .. } = self;
        self.policy.check()?;
        self.policy.admits(self.channel.noise).map_err(|error| anyhow!("channel.noise: {error}"))?;
        ensure!(
            self.policy.has_levels() || !self.channel.bit_cost.is_ever_positive(),
            "channel.bit_cost: needs a policy.head that sends messages, and policy.message_bits from 1 to 16"
        );
        within("seed", self.seed, 0..=LARGEST)?;
        within("steps", self.steps, 1..=LARGEST)?;
        within("rooms.fill_to", self.rooms.fill_to, 0..=100_000)?;
        within("rollout.worlds", rollout.worlds, 1..=65_536)?;
        within("rollout.steps", rollout.steps, 1..=256)?;
        within("teacher.solo_cost", teacher.solo_cost, 1..=8)?;
        within("teacher.stages", teacher.stages, 1..=65_536)?;
        within("teacher.cache_mib", teacher.cache_mib, 1..=1 << 20)?;
        within("teacher.steps_per_stage", teacher.steps_per_stage, 1..=LARGEST)?;
        for (phase, epochs, minibatches) in
            [("imitation", imitation.epochs, imitation.minibatches), ("ppo", ppo.epochs, ppo.minibatches)]
        {
            within(&format!("{phase}.epochs"), epochs, 1..=100)?;
            ensure!(
                (1..=rollout.worlds).contains(&minibatches),
                "{phase}.minibatches: {minibatches} is not between 1 and rollout.worlds"
            );
        }
        ensure!(
            !self.learns_from_sensors()
                || matches!(self.policy.observation()?, Observation::Vision(_)) && rollout.glances.is_ever_positive(),
            "loss.depth and loss.classes are learned from rollout.glances, and need policy.observation to be vision"
        );
        within("loss.cordial_episodes", loss.cordial_episodes, 1..=LARGEST)?;
        within("log.validation_steps", self.log.validation_steps, 1..=LARGEST)?;
        within("log.validation_episodes", self.log.validation_episodes, 0..=100_000)?;
        within("log.every_steps", self.log.every_steps, 1..=LARGEST)?;

        let schedules = [
            ("imitation.teacher_share", &imitation.teacher_share, 0.0..=1.0),
            ("rollout.episode_steps", &rollout.episode_steps, 1.0..=f64::from(MAX_STEPS)),
            ("rollout.hard_starts", &rollout.hard_starts, 0.0..=1.0),
            ("ppo.gae_lambda", &ppo.gae_lambda, 0.0..=1.0),
            ("rollout.glances", &rollout.glances, 0.0..=16.0),
            ("channel.bit_cost", &self.channel.bit_cost, 0.0..=1000.0),
            ("loss.imitation", &loss.imitation, 0.0..=1000.0),
            ("loss.regret", &loss.regret, 0.0..=1000.0),
            ("loss.auxiliary", &loss.auxiliary, 0.0..=1000.0),
            ("loss.glances", &loss.glances, 0.0..=1000.0),
            ("optimizer.learning_rate", &optimizer.learning_rate, 0.0..=1.0),
        ];
        for (key, schedule, range) in schedules {
            ensure!(schedule.is_ordered(), "{key}: a schedule needs at least one point, each at a later step");
            schedule.values().into_iter().try_for_each(|value| within(key, value, range.clone()))?;
        }
        let numbers = [
            ("rollout.shortest_episode", rollout.shortest_episode, 0.0..=1.0),
            ("ppo.clip", ppo.clip, 0.0..=1.0),
            ("ppo.discount", ppo.discount, 0.0..=1.0),
            ("reward.task", reward.task, -1000.0..=1000.0),
            ("reward.progress", reward.progress, -1000.0..=1000.0),
            ("reward.step", reward.step, -1000.0..=1000.0),
            ("loss.advice", loss.advice, 0.0..=1000.0),
            ("loss.labels", loss.labels, 0.0..=1000.0),
            ("loss.depth", loss.depth, 0.0..=1000.0),
            ("loss.classes", loss.classes, 0.0..=1000.0),
            ("loss.value", loss.value, 0.0..=1000.0),
            ("loss.entropy", loss.entropy, 0.0..=1000.0),
            ("loss.cordial", loss.cordial, 0.0..=1000.0),
            ("optimizer.weight_decay", optimizer.weight_decay, 0.0..=1.0),
            ("optimizer.max_gradient_norm", optimizer.max_gradient_norm, 1e-6..=1e6),
        ];
        numbers.into_iter().try_for_each(|(key, value, range)| within(key, value, range))
    }
}

fn within<T: PartialOrd + Display>(key: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    ensure!(range.contains(&value), "{key}: {value} is not between {} and {}", range.start(), range.end());
    Ok(())
}
