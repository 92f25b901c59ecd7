//! The host's side of a rollout: the worlds, the teacher's labels for them, and rewards.

use std::sync::Arc;

use furnmove_env::teacher::{ExpertLabel, Level, LevelPool, Lookout, joint_action};
use furnmove_env::{Ending, Outcome, Slot, World};
use furnmove_policy::{Choice, NoisyChannel, PreviousAction, Sample};
use furnmove_scene::Appearance;
use furnmove_spec::random::{ActionRng, Purpose, Stream, stream};
use furnmove_spec::{Observation, PerAgent};
use rand::RngExt;
use rand::seq::IteratorRandom;
use rayon::prelude::*;

use crate::Config;
use crate::advantage::{Estimates, Feedback, Transition};
use crate::episodes::{Player, SavedWorld};
use crate::hyperparameters::Hyperparameters;
use crate::labels::{Needs, State, pack_state, pack_transition};
use crate::observation::Viewpoint;
use crate::packer::{Describer, Writer};
use crate::stats::{Stats, Stopwatch, Tally, Work};

/// How much further than the straight line a state counts when the goal cannot be reached from it.
const DEAD_END_COST: f32 = 40.0;
/// The fewest worlds that are worth handing to another thread. Only a GPU's batches are larger.
const WORLDS_PER_TASK: usize = 128;

struct Env {
    slot: Slot<Arc<Level>>,
    player: Player,
    last_choice: Option<Choice>,
    /// Of the present state.
    label: Option<ExpertLabel>,
}

/// What a step did, before the teacher has looked at the new state.
struct Stepped {
    sample: Sample,
    /// `None` if a new episode began.
    outcome: Option<Outcome>,
    remaining_before: f32,
}

pub(crate) struct Envs<'a> {
    config: &'a Config,
    needs: Needs,
    envs: Vec<Env>,
    /// Of this rollout so far, by step and world. The states' packed labels include the present step's.
    transitions: Vec<Transition>,
    states: Vec<u32>,
    state_words: usize,
    tally: Tally,
}

/// What the network needs to act in every world.
pub(crate) struct Inputs {
    pub viewpoints: Vec<Viewpoint>,
    pub previous_actions: Vec<PreviousAction>,
}

fn begin(now: &Hyperparameters, levels: &LevelPool, stream: &mut Stream) -> (Arc<Level>, World) {
    let (level, mut start) = levels.draw(stream);
    if now.hard_starts > 0.0 && stream.random_bool(now.hard_starts) {
        start = level.harder_start(start, stream);
    }
    (level, World::cut_after(start, stream.random_range(now.shortest_episode..=now.episode_steps)))
}

impl Env {
    fn state(&self) -> State<'_> {
        State { arena: self.slot.setting.arena(), poses: self.slot.world.poses(), label: self.label.as_ref() }
    }

    /// Notes whether an episode has begun, and has the teacher label the state.
    fn take_stock(&mut self) {
        if self.last_choice.is_none() {
            self.player.lookout = Lookout::default();
            self.player.appearance = self.slot.world.poses().appearance().seed;
        }
        self.label = self.slot.setting.expert_label(self.slot.world.poses(), &mut self.player.lookout);
    }

    /// How far the goal is, by the teacher's count.
    fn remaining(&self) -> f32 {
        let cost = self.label.and_then(|label| label.cost);
        cost.map_or_else(|| self.slot.world.poses().remaining_cells() as f32 + DEAD_END_COST, f32::from)
    }

    /// Takes the agents' choice or, as often as the schedule says, the teacher's.
    fn step(&mut self, mut sample: Sample, config: &Config, now: &Hyperparameters, levels: &LevelPool) -> Stepped {
        let rng = &mut self.player.teacher_rng;
        if let Some(maneuver) =
            rng.random_bool(now.teacher_share).then(|| self.label?.best.iter().choose(rng)).flatten()
        {
            let component = if config.policy.is_labelled() { maneuver.index() } else { sample.choice.component };
            sample.choice = Choice {
                component,
                actions: joint_action(maneuver, self.slot.world.poses()),
                own_components: sample.choice.own_components.filter(|_| !config.policy.is_labelled()),
            };
        }
        let remaining_before = self.remaining();
        let outcome = self.slot.step(config.rollout.coordination, sample.choice.actions, |it| begin(now, levels, it));
        self.last_choice = outcome.and(Some(sample.choice));
        Stepped { sample, outcome, remaining_before }
    }
}

impl<'a> Envs<'a> {
    /// Begins an episode in each of the worlds with these numbers.
    pub fn new(config: &'a Config, seed: u64, numbers: &[usize], now: &Hyperparameters, levels: &LevelPool) -> Self {
        let env = |&number: &usize| {
            let (number, lookout) = (number as u64, Lookout::default());
            let (rng, teacher_rng) = (ActionRng::new(seed, number), stream(seed, Purpose::Training, &[number]));
            let slot = Slot::new(seed, number, |stream| begin(now, levels, stream));
            Env { slot, player: Player { rng, teacher_rng, lookout, appearance: 0 }, last_choice: None, label: None }
        };
        Self::of(config, numbers.par_iter().map(env).collect())
    }

    pub fn restore(config: &'a Config, saved: &[&SavedWorld], levels: &LevelPool) -> Self {
        let env = |&SavedWorld { slot, player, last_choice, .. }: &&SavedWorld| {
            let slot = slot.with_setting(levels.level(slot.setting));
            Env { slot, player: player.clone(), last_choice: *last_choice, label: None }
        };
        Self::of(config, saved.par_iter().map(env).collect())
    }

    fn of(config: &'a Config, mut envs: Vec<Env>) -> Self {
        envs.iter_mut().for_each(Env::take_stock);
        let (needs, tally) = (Needs::of(config), Tally::default());
        let mut new = Self { config, needs, envs, transitions: Vec::new(), states: Vec::new(), state_words: 0, tally };
        new.state_words = new.describe_states().words();
        new.states.resize(new.envs.len() * new.state_words, 0);
        for (env, row) in new.envs.iter().zip(new.states.chunks_exact_mut(new.state_words)) {
            pack_state(&mut Writer::new(row), config, needs, env.state());
        }
        new
    }

    /// `memories` has the agents' recurrent state, world by world.
    pub fn save(&self, memories: &[f32]) -> Vec<SavedWorld> {
        let save = |(env, memory): (&Env, &[f32])| SavedWorld {
            slot: env.slot.with_setting(env.slot.setting.number),
            player: env.player.clone(),
            last_choice: env.last_choice,
            memory: memory.to_vec(),
        };
        self.envs.iter().zip(memories.chunks_exact(memories.len() / self.envs.len())).map(save).collect()
    }

    /// Any one world's, to describe a kind of row with.
    pub fn example(&self) -> State<'_> {
        self.envs[0].state()
    }

    pub fn describe_states(&self) -> Describer {
        Describer::of(|packer| pack_state(packer, self.config, self.needs, self.example()))
    }

    pub fn describe_transitions(&self) -> Describer {
        let actions = PerAgent::from_fn(self.config.policy.variant.agents, |_| self.config.policy.variant.actions()[0]);
        let sample = Sample { choice: Choice::agreed(0, actions), log_probability: 0.0 };
        let (transition, zeros) = (Transition { sample, feedback: None }, vec![0.0; self.config.critics()]);
        Describer::of(|packer| pack_transition(packer, self.config, &transition, &zeros, &zeros))
    }

    /// Forgets the last rollout, whose last state is the new one's first.
    pub fn begin_rollout(&mut self) {
        self.states.drain(..self.transitions.len() * self.state_words);
        self.transitions.clear();
    }

    pub fn inputs(&self, observation: Observation) -> Inputs {
        let viewpoint = |Env { slot: Slot { setting, world, trail, .. }, player, .. }: &Env| {
            let training_step = self.config.rollout.augment.then_some(world.steps());
            let appearance = Appearance { seed: player.appearance, training_step };
            Viewpoint::new(observation, setting.scene_index, appearance, setting.room(), world.poses(), trail)
        };
        let agents = self.config.policy.variant.agents;
        Inputs {
            viewpoints: self.envs.iter().map(viewpoint).collect(),
            previous_actions: self
                .envs
                .iter()
                .flat_map(|env| Choice::previous_actions(env.last_choice, agents))
                .collect(),
        }
    }

    /// The random numbers for one step's choices.
    pub fn draw_uniform(&mut self) -> Vec<f32> {
        self.envs.iter_mut().flat_map(|env| env.player.rng.uniform(self.config.policy.variant.agents)).collect()
    }

    pub fn draw_fates(&mut self, channel: NoisyChannel) -> Vec<f32> {
        let worlds = self.envs.len();
        self.envs.iter_mut().flat_map(|env| channel.draw(&mut env.player.teacher_rng, worlds)).collect()
    }

    /// Steps every world, and has the teacher label what comes of it.
    pub fn step(&mut self, samples: Vec<Sample>, now: &Hyperparameters, levels: &LevelPool, watch: &mut Stopwatch) {
        let (config, needs, known) = (self.config, self.needs, self.states.len());
        let envs = self.envs.par_iter_mut().zip(samples).with_min_len(WORLDS_PER_TASK);
        let steps: Vec<_> = envs.map(|(env, sample)| env.step(sample, config, now, levels)).collect();
        watch.lap(Work::Simulate);

        self.states.resize(known + self.envs.len() * self.state_words, 0);
        let rows = self.states[known..].par_chunks_exact_mut(self.state_words);
        self.envs.par_iter_mut().zip(rows).with_min_len(WORLDS_PER_TASK).for_each(|(env, row)| {
            env.take_stock();
            pack_state(&mut Writer::new(row), config, needs, env.state());
        });
        for (env, Stepped { sample, outcome, remaining_before }) in self.envs.iter().zip(steps) {
            let feedback = outcome.map(|outcome| {
                let (rewards, mean) = rewards(config, outcome, remaining_before - env.remaining());
                self.tally.step(mean, -sample.log_probability, outcome.succeeded.contains(&false));
                if let Some(ending) = outcome.ending {
                    self.tally.episode(ending == Ending::Success, env.slot.world.steps());
                }
                Feedback { rewards, ending: outcome.ending }
            });
            self.transitions.push(Transition { sample, feedback });
        }
        watch.lap(Work::Teach);
    }

    pub fn packed_states(&self) -> Vec<u32> {
        self.states.clone()
    }

    /// `values` are the critic's, for the rollout's states.
    pub fn estimate(&self, values: &[f32], now: &Hyperparameters) -> Estimates {
        Estimates::new(&self.transitions, values, self.envs.len(), &self.config.ppo, now.gae_lambda)
    }

    pub fn packed_transitions(&self, Estimates { advantages, returns, .. }: &Estimates, words: usize) -> Vec<u32> {
        let (mut rows, critics) = (vec![0; self.transitions.len() * words], self.config.critics());
        let estimates = advantages.chunks_exact(critics).zip(returns.chunks_exact(critics));
        for ((row, transition), (advantages, returns)) in
            rows.chunks_exact_mut(words).zip(&self.transitions).zip(estimates)
        {
            pack_transition(&mut Writer::new(row), self.config, transition, advantages, returns);
        }
        rows
    }

    pub fn take_stats(&mut self) -> Stats {
        std::mem::take(&mut self.tally).into()
    }
}

/// Each critic's reward, and the agents' mean.
fn rewards(config: &Config, outcome: Outcome, progress: f32) -> (PerAgent<f32>, f32) {
    let weights = &config.reward;
    let own = outcome.rewards.map(|task_reward| {
        (weights.task * f64::from(task_reward) + weights.progress * f64::from(progress) + weights.step) as f32
    });
    (config.ppo.algorithm.rewards(&config.policy, own), own.iter().sum::<f32>() / own.len() as f32)
}
