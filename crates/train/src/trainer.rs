//! The algorithm: collect a rollout in every world, estimate advantages, update.

use anyhow::{Context, Result};
use burn::module::AutodiffModule;
use furnmove_policy::Init;
use furnmove_policy::checkpoint::{Checkpoint, Counters};
use furnmove_policy::weights::{self, Weights};
use furnmove_render::Camera;
use furnmove_senses::{Platform, Senses};
use furnmove_task::AGENTS;
use furnmove_task::random::{Purpose, stream};
use furnmove_teacher::StagePool;
use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::model::Model;
use crate::optimizer::{Optimizer, Stride};
use crate::plan::Plan;
use crate::run::STATE_FILE;
use crate::shard::{Gradient, Round, Shard};
use crate::worlds::{EPISODE_SUCCESS, STEP_REWARD, Worlds};
use crate::{Config, Stats, TrainingRooms};

/// With fewer worlds than this, a thread's matrix products are too small to be efficient.
const WORLDS_PER_SHARD: usize = 8;

/// A trainer on any platform.
pub trait Learner {
    /// Collects one rollout and learns from it.
    fn advance(&mut self) -> Result<Stats>;
    fn counters(&self) -> Counters;
    fn snapshot(&self) -> Result<Snapshot>;
}

pub struct Snapshot {
    /// The averaged weights, which are the ones to evaluate.
    pub averages: Weights,
    /// Those, the current weights and the optimiser's state.
    pub state: Weights,
}

/// Where a trainer's weights come from.
#[derive(Clone, Copy)]
pub enum Beginning<'c> {
    Afresh,
    /// A new run, with a checkpoint's weights.
    From(&'c Checkpoint),
    /// A run's saved state. Its episodes begin anew.
    Resume(&'c Checkpoint),
}

pub struct Trainer<'a, P: Platform> {
    config: &'a Config,
    senses: Senses<P>,
    pool: StagePool<'a>,
    shards: Vec<Shard<'a, P>>,
    learning: Learning<P>,
}

/// The part of a trainer that an update changes.
struct Learning<P: Platform> {
    model: Model<P::Backend>,
    optimizer: Optimizer<P::Backend>,
    counters: Counters,
}

impl<'a, P: Platform> Trainer<'a, P> {
    pub fn new(platform: &P, config: &'a Config, rooms: &'a TrainingRooms, beginning: Beginning) -> Result<Self> {
        let mut init = Init { stream: stream(config.seed, Purpose::Weights, &[]), device: platform.device() };
        let mut model = Model::new(&config.policy, &mut init)?;
        if let Beginning::From(checkpoint) = beginning {
            model = weights::load(model, &checkpoint.weights, "").with_context(|| config.init.clone())?;
        }
        let mut optimizer = Optimizer::new(&config.optimizer, weights::parameters(&model), P::USES_THREADS);
        let mut counters = Counters::default();
        if let Beginning::Resume(state) = beginning {
            optimizer.restore(&state.weights).context(STATE_FILE)?;
            model = weights::with_parameters(model, optimizer.current());
            counters = state.training.counters;
        }

        let teacher = &config.teacher;
        let mut pool =
            StagePool::new(&rooms.arenas, config.seed, teacher.solo_cost, teacher.stages, teacher.cache_mib << 20);
        pool.advance_to(counters.steps / teacher.steps_per_stage);

        let (worlds, observation) = (config.rollout.worlds, config.policy.observation()?);
        let threads = if P::USES_THREADS { rayon::current_num_threads() } else { 1 };
        let smallest_shard = WORLDS_PER_SHARD.max(config.ppo.minibatches).max(config.imitation.minibatches);
        let count = threads.min(worlds / smallest_shard).max(1);
        // A resumed run must not replay its first episodes.
        let seed = stream(config.seed, Purpose::Training, &[counters.steps, 0]).random();
        let plan = Plan::new(config, counters);
        let shard = |index: usize| {
            let numbers = index * worlds / count..(index + 1) * worlds / count;
            let memory = model.policy.blank_memory(AGENTS * numbers.len(), &platform.device());
            Shard::new(
                Worlds::new(config, observation, seed, numbers.start as u64..numbers.end as u64, &plan, &pool),
                memory,
                stream(seed, Purpose::Glances, &[index as u64]),
            )
        };
        let shards = (0..count).map(shard).collect();
        let senses = Senses::new(platform, Camera::new(rooms.arenas.iter().map(|arena| &arena.scene)), observation);
        Ok(Self { config, senses, pool, shards, learning: Learning { model, optimizer, counters } })
    }
}

impl<P: Platform> Learner for Trainer<'_, P> {
    fn advance(&mut self) -> Result<Stats> {
        let Self { config, senses, pool, shards, learning } = self;
        let plan = Plan::new(config, learning.counters);
        pool.advance_to(learning.counters.steps / config.teacher.steps_per_stage);
        let round = Round { config, plan, senses, pool };
        let mut stats = Stats::default();

        if plan.learns_while_acting() {
            let models = learning.copies(shards.len());
            let gradients = shards
                .par_iter_mut()
                .zip(models)
                .map(|(shard, model)| shard.collect_and_learn(&round, &model, &track(&model)));
            learning.update(config, &plan, gradients.collect::<Result<_>>()?, &mut stats)?;
        } else {
            let models = learning.copies(shards.len());
            shards.par_iter_mut().zip(models).try_for_each(|(shard, model)| shard.collect(&round, &model))?;
            for _ in 0..plan.epochs {
                let mut order = stream(config.seed, Purpose::Training, &[learning.counters.updates, 1]);
                let mut orders: Vec<Vec<_>> = shards.iter().map(|shard| (0..shard.world_count()).collect()).collect();
                orders.iter_mut().for_each(|worlds| worlds.shuffle(&mut order));
                for minibatch in 0..plan.minibatches {
                    let models = learning.copies(shards.len());
                    let gradients = shards.par_iter_mut().zip(models).zip(&orders).map(|((shard, model), order)| {
                        let worlds: Vec<_> = order.iter().copied().skip(minibatch).step_by(plan.minibatches).collect();
                        shard.replay(&round, &track(&model), &worlds)
                    });
                    learning.update(config, &plan, gradients.collect::<Result<_>>()?, &mut stats)?;
                }
            }
        }

        shards.iter_mut().for_each(|shard| stats.merge(&std::mem::take(&mut shard.stats)));
        learning.counters.steps += stats.count(STEP_REWARD);
        learning.counters.episodes += stats.count(EPISODE_SUCCESS);
        stats.add("schedule/learning_rate", plan.learning_rate);
        stats.add("schedule/teacher_share", plan.teacher_share);
        stats.add("schedule/episode_steps", plan.episode_steps);
        stats.add("schedule/cordial_weight", plan.cordial_weight);
        Ok(stats)
    }

    fn counters(&self) -> Counters {
        self.learning.counters
    }

    fn snapshot(&self) -> Result<Snapshot> {
        Ok(Snapshot { averages: self.learning.optimizer.averages()?, state: self.learning.optimizer.state()? })
    }
}

impl<P: Platform> Learning<P> {
    /// The copies share their tensors' memory.
    fn copies(&self, count: usize) -> Vec<Model<P::Backend>> {
        vec![self.model.clone(); count]
    }

    fn update(
        &mut self,
        config: &Config,
        plan: &Plan,
        gradients: Vec<Gradient<P::Backend>>,
        stats: &mut Stats,
    ) -> Result<()> {
        let shards = gradients.len() as f32;
        let sum = gradients.into_iter().reduce(|sum, other| sum.into_iter().zip(other).map(|(a, b)| a + b).collect());
        let mean = sum.into_iter().flatten().map(|part| part / shards).collect();

        // Early on, the average looks back only over the latest part of the run.
        let span = config.optimizer.average_steps.min(self.counters.steps / 10);
        let steps_per_update =
            (config.rollout.worlds * config.rollout.steps) as f64 / (plan.epochs * plan.minibatches) as f64;
        let stride = Stride {
            learning_rate: plan.learning_rate,
            averaging_rate: (steps_per_update / span as f64).min(1.0),
            earlier_updates: self.counters.updates,
        };
        stats.add("optimizer/gradient_norm", self.optimizer.step(mean, stride)?);
        self.model = weights::with_parameters(self.model.clone(), self.optimizer.current());
        self.counters.updates += 1;
        Ok(())
    }
}

/// A copy with a graph of its own, so that threads do not wait for each other.
fn track<B: burn::prelude::Backend>(model: &Model<B>) -> Model<burn::backend::Autodiff<B>> {
    let values = weights::parameters(model).into_iter().map(|(_, value)| burn::Tensor::from_inner(value)).collect();
    weights::with_parameters(Model::from_inner(model.clone()), values)
}
