//! The algorithm: collect a rollout in every world, estimate advantages, update.
//!
//! Worlds are divided among ranks, then among a rank's lanes (threads), then into shards. Every random choice
//! belongs to a world, so how they are divided changes an update by rounding alone.

use anyhow::{Context, Result, ensure};
use furnmove_policy::checkpoint::{Checkpoint, Counters};
use furnmove_policy::weights::Weights;
use furnmove_render::Camera;
use furnmove_senses::{Platform, Senses};
use furnmove_task::random::{Purpose, stream};
use furnmove_teacher::StagePool;
use rand::RngExt;
use rayon::prelude::*;

use crate::advantage::Spread;
use crate::config::Algorithm;
use crate::episodes::Episodes;
use crate::learning::Learning;
use crate::model::add_gradients;
use crate::plan::{Minibatch, Plan};
use crate::ranks::{share, split};
use crate::shard::{Rollout, Round, Shard};
use crate::stats::{Stopwatch, Work};
use crate::worlds::{EPISODE_SUCCESS, STEP_REWARD};
use crate::{Config, Ranks, Stats, TrainingRooms};

/// With fewer worlds than this, a thread's matrix products are too small to be efficient.
const SMALLEST_LANE: usize = 8;
/// With more worlds than this in one pass, a processor's caches overflow.
const LARGEST_PASS: usize = 64;
/// While the host steps one half of the worlds, the GPU works on the other.
const GPU_LANES: usize = 2;
/// The most moments whose activations a process keeps between acting and learning: on the CPU, and on a GPU.
const RECORDED_MOMENTS: [usize; 2] = [1 << 13, 1 << 15];

/// A trainer on any platform. Under several ranks, all of them must advance and take snapshots together.
pub trait Learner {
    /// Collects one rollout and learns from it.
    fn advance(&mut self) -> Result<Stats>;
    fn counters(&self) -> Counters;
    /// The averaged weights, which are the ones to evaluate.
    fn averages(&self) -> Result<Weights>;
    fn snapshot(&self) -> Result<Snapshot>;
}

/// All that a run needs to go on as if it had never stopped.
pub struct Snapshot {
    pub averages: Weights,
    /// Those, the current weights and the optimiser's state.
    pub state: Weights,
    pub episodes: Episodes,
}

/// Where a trainer's weights come from.
#[derive(Clone, Copy)]
pub enum Beginning<'c> {
    Afresh,
    /// A new run, with a checkpoint's weights.
    From(&'c Checkpoint),
    /// A run's saved state. Without its episodes, new ones begin.
    Resume(&'c Checkpoint, Option<&'c Episodes>),
}

pub struct Trainer<'a, P: Platform> {
    config: &'a Config,
    ranks: &'a dyn Ranks,
    senses: Senses<P>,
    pool: StagePool<'a>,
    lanes: Vec<Vec<Shard<'a, P>>>,
    learning: Learning<P>,
}

impl<'a, P: Platform> Trainer<'a, P> {
    pub fn new(
        platform: &P,
        config: &'a Config,
        rooms: &'a TrainingRooms,
        beginning: Beginning,
        ranks: &'a dyn Ranks,
    ) -> Result<Self> {
        let (worlds, teacher, agents) = (config.rollout.worlds, &config.teacher, config.policy.variant.agents);
        ensure!(worlds >= ranks.count(), "rollout.worlds: {worlds} cannot be shared among {} ranks", ranks.count());
        let learning = Learning::<P>::new(config, beginning, &platform.device())?;
        let counters = learning.counters;
        let saved = match beginning {
            Beginning::Resume(_, Some(Episodes(saved))) => Some(&saved[..]),
            _ => None,
        };
        ensure!(saved.is_none_or(|saved| saved.len() == worlds), "the saved episodes are another run's");

        let mut pool =
            StagePool::new(&rooms.arenas, config.seed, teacher.solo_cost, teacher.stages, teacher.cache_mib << 20);
        pool.advance_to(counters.steps / teacher.steps_per_stage);
        let camera = Camera::new(rooms.arenas.iter().map(|arena| &arena.scene));
        let senses = Senses::new(platform, camera, config.policy.observation()?);

        let own = split(0..worlds, ranks.count()).nth(ranks.rank()).context("no such rank")?;
        let minibatches = config.ppo.minibatches.max(config.imitation.minibatches);
        let (threads, largest_shard) = match P::USES_THREADS {
            true => (rayon::current_num_threads(), LARGEST_PASS * minibatches.div_ceil(2)),
            false => (rayon::current_num_threads().min(GPU_LANES), senses.largest_batch(agents)),
        };
        let lane_count = threads.min(own.len() / SMALLEST_LANE.max(minibatches)).max(1);

        // A run resumed without its episodes must not replay its first ones.
        let seed = stream(config.seed, Purpose::Training, &[counters.steps, 0]).random();
        let round = Round { config, plan: Plan::new(config, counters), senses: &senses, pool: &pool };
        let lanes = split(own, lane_count).zip(learning.copies(lane_count)).collect::<Vec<_>>();
        let lanes = lanes.into_par_iter().map(|(lane, model)| {
            let blank = |worlds: usize| model.policy.blank_memory(agents * worlds, &platform.device());
            let shards = split(lane.clone(), lane.len().div_ceil(largest_shard));
            shards.map(|numbers| Shard::new(&round, blank, numbers, saved, seed)).collect()
        });
        let lanes = lanes.collect::<Result<_>>()?;
        Ok(Self { config, ranks, senses, pool, lanes, learning })
    }

    fn take_stats(&mut self, mut stats: Stats, mut updating: Stopwatch) -> Result<Stats> {
        let (mut seconds, lanes) = (updating.take(), self.lanes.len() as f64);
        for shard in self.lanes.iter_mut().flatten() {
            stats.merge(&std::mem::take(&mut shard.stats));
            seconds.iter_mut().zip(shard.watch.take()).for_each(|((_, total), (_, part))| *total += part / lanes);
        }
        seconds.into_iter().for_each(|(name, seconds)| stats.add(name, seconds));
        let mut all = Stats::default();
        share(self.ranks, &stats)?.iter().for_each(|of_rank| all.merge(of_rank));
        Ok(all)
    }
}

impl<P: Platform> Learner for Trainer<'_, P> {
    fn advance(&mut self) -> Result<Stats> {
        let Self { config, ranks, senses, pool, lanes, learning } = self;
        let plan = Plan::new(config, learning.counters);
        pool.advance_to(learning.counters.steps / config.teacher.steps_per_stage);
        let round = Round { config, plan, senses, pool };
        let (mut stats, mut updating, lane_count) = (Stats::default(), Stopwatch::new(), lanes.len());

        let moments = config.rollout.worlds * config.rollout.steps / ranks.count();
        let recorded = plan.learns_while_acting() && moments <= RECORDED_MOMENTS[usize::from(!P::USES_THREADS)];
        let collect = lanes
            .par_iter_mut()
            .zip(learning.copies(lane_count))
            .map(|(lane, model)| lane.iter_mut().map(|shard| shard.collect(&round, &model, recorded)).collect());
        let mut rollouts: Vec<Vec<Rollout<P>>> = collect.collect::<Result<_>>()?;

        if plan.reinforces && config.ppo.algorithm == Algorithm::Ppo {
            let own: Spread = rollouts.iter().flatten().map(Rollout::spread).sum::<Result<_>>()?;
            let spread = share(*ranks, &own)?.into_iter().sum();
            rollouts.iter_mut().flatten().for_each(|rollout| rollout.normalise(spread));
        }

        for minibatch in Minibatch::all(&plan, config.rollout.worlds, learning.counters.updates) {
            let mut gradient = None;
            for turn in 0..lanes.iter().map(Vec::len).max().unwrap_or(0) {
                // A backward pass tidies every thread's graph, which can disturb one that is being built.
                // So all forward passes end before any backward pass begins.
                let work = lanes.par_iter_mut().zip(&mut rollouts).zip(learning.copies(lane_count));
                let objectives = work.map(|((lane, rollouts), model)| {
                    lane.get_mut(turn)?.objective(&round, &model, &mut rollouts[turn], minibatch)
                });
                let objectives: Vec<_> = objectives.collect();
                let parts = lanes
                    .par_iter_mut()
                    .zip(objectives)
                    .map(|(lane, objective)| objective.map(|objective| lane[turn].gradient(objective)).transpose());
                gradient = parts.collect::<Result<Vec<_>>>()?.into_iter().fold(gradient, add_gradients);
            }
            updating.restart();
            stats.add("optimizer/gradient_norm", learning.update(config, &plan, gradient, *ranks)?);
            updating.lap(Work::Learn);
        }
        drop(rollouts);

        let mut stats = self.take_stats(stats, updating)?;
        self.learning.counters.steps += stats.count(STEP_REWARD);
        self.learning.counters.episodes += stats.count(EPISODE_SUCCESS);
        stats.add("schedule/learning_rate", plan.learning_rate);
        stats.add("schedule/teacher_share", plan.teacher_share);
        stats.add("schedule/episode_steps", plan.episode_steps);
        stats.add("schedule/cordial_weight", plan.cordial_weight);
        Ok(stats)
    }

    fn counters(&self) -> Counters {
        self.learning.counters
    }

    fn averages(&self) -> Result<Weights> {
        self.learning.optimizer.averages()
    }

    fn snapshot(&self) -> Result<Snapshot> {
        let own = self.lanes.iter().flatten().map(|shard| shard.save(&self.senses)).collect::<Result<Vec<_>>>()?;
        let episodes = Episodes(share(self.ranks, &own.concat())?.concat());
        Ok(Snapshot { averages: self.averages()?, state: self.learning.optimizer.state()?, episodes })
    }
}
