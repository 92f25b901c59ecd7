//! Some of the worlds, which one thread at a time plays and computes a gradient for.

use anyhow::{Result, ensure};
use burn::backend::Autodiff;
use burn::prelude::*;
use furnmove_policy::weights::to_host;
use furnmove_policy::{Channel, Choice, Deliberation, Drawn, Memory, Policy, Recall, matrix, of_worlds};
use furnmove_product::{Dense, Product};
use furnmove_senses::{Platform, Senses, Sight};
use furnmove_teacher::StagePool;
use furnmove_teacher::targets::critic_fact_count;

use crate::advantage::{Estimates, Spread};
use crate::episodes::SavedWorld;
use crate::labels::{Labels, facts_of, glances};
use crate::loss::Term;
use crate::model::{Gradient, Model};
use crate::plan::{Minibatch, Plan};
use crate::stats::{Stopwatch, Work};
use crate::worlds::{Moment, Situation, Worlds};
use crate::{Config, Stats, loss};

/// The platform's backend, recording for a backward pass.
type Tracked<P> = Autodiff<<P as Platform>::Backend>;

/// What all shards have in common during one round.
pub(crate) struct Round<'r, 'a, P: Platform> {
    pub config: &'a Config,
    pub plan: Plan,
    pub senses: &'r Senses<P>,
    pub pool: &'r StagePool<'a>,
}

/// What a rollout keeps of the pass that acted, so that learning need not compute it again.
#[derive(Clone, Copy)]
pub(crate) struct Keeping {
    /// The first update learns with the weights that acted, so the shards that are wholly its own record their pass.
    recorded: Option<Minibatch>,
    observations: bool,
}

impl Keeping {
    /// The most moments whose activations a process keeps: on the CPU, and on a GPU.
    const RECORDED_MOMENTS: [usize; 2] = [1 << 13, 1 << 15];
    const OBSERVATION_BYTES: usize = 256 << 20;

    pub fn new<P: Platform>(round: &Round<P>, minibatches: &[Minibatch], ranks: usize) -> Self {
        let moments = |worlds: usize| worlds * round.config.rollout.steps / ranks;
        let fits =
            |first: &Minibatch| moments(first.world_count) <= Self::RECORDED_MOMENTS[usize::from(!P::USES_THREADS)];
        let values = round.config.policy.variant.agents * round.senses.observation().values();
        let bytes = moments(round.config.rollout.worlds) * values * size_of::<f32>();
        // A GPU draws a frame about as fast as it copies one.
        let observations = P::USES_THREADS && bytes <= Self::OBSERVATION_BYTES;
        Self { recorded: minibatches.first().copied().filter(fits), observations }
    }
}

pub(crate) struct Shard<'a, P: Platform> {
    /// The worlds' numbers in the run.
    numbers: Vec<usize>,
    worlds: Worlds<'a>,
    memory: Memory<P::Backend>,
    pub stats: Stats,
    pub watch: Stopwatch,
}

/// A shard's steps since the last update.
pub(crate) struct Rollout<'a, P: Platform> {
    /// Step by step.
    moments: Vec<Moment<'a>>,
    /// Each step's, if they were kept.
    observations: Vec<Tensor<P::Backend, 2>>,
    first_memory: Memory<P::Backend>,
    estimates: Estimates<P::Backend>,
    /// The pass that acted, if it was recorded to learn from.
    recorded: Option<Pass<Tracked<P>>>,
}

/// A loss that is ready for its backward pass, and its terms for the log.
pub(crate) struct Objective<P: Platform> {
    model: Model<Tracked<P>>,
    total: Tensor<Tracked<P>, 1>,
    names: Vec<&'static str>,
    means: Tensor<P::Backend, 1>,
    /// Of the minibatch's worlds.
    share: f64,
}

/// What acting leaves behind, step by step.
struct Record<'a, B: Backend> {
    moments: Vec<Moment<'a>>,
    observations: Option<Vec<Tensor<B, 2>>>,
}

struct Pass<B: Backend> {
    model: Model<B>,
    output: Deliberation<B>,
}

impl<P: Platform> Rollout<'_, P> {
    pub fn spread(&self) -> Result<Spread> {
        self.estimates.spread(self.moments.iter().filter(|moment| moment.feedback.is_some()).count())
    }

    pub fn normalise(&mut self, spread: Spread) {
        self.estimates = self.estimates.clone().normalised(spread);
    }
}

impl<'a, P: Platform> Shard<'a, P> {
    /// Takes up the `saved` episodes, or else begins new ones from `seed`.
    pub fn new(
        round: &Round<'_, 'a, P>,
        policy: &Policy<P::Backend>,
        numbers: Vec<usize>,
        saved: Option<Vec<&SavedWorld>>,
        seed: u64,
    ) -> Result<Self> {
        let blank = policy.blank_memory(round.config.policy.variant.agents * numbers.len(), &round.senses.device());
        let observation = round.senses.observation();
        let (worlds, memory) = match saved {
            None => (Worlds::new(round.config, observation, seed, &numbers, &round.plan, round.pool), blank),
            Some(saved) => {
                let worlds = Worlds::restore(round.config, observation, &saved, round.pool);
                let values = saved.iter().flat_map(|world| &world.memory).copied().collect();
                let memory = blank.restore(values, observe(round.senses, worlds.situations().iter()).0)?;
                (worlds, memory)
            }
        };
        Ok(Self { numbers, worlds, memory, stats: Stats::default(), watch: Stopwatch::new() })
    }

    /// Each world, with its number.
    pub fn save(&self, senses: &Senses<P>) -> Result<impl Iterator<Item = (usize, SavedWorld)>> {
        let values = self.memory.clone().save(observe(senses, self.worlds.situations().iter()).0)?;
        ensure!(values.iter().all(|value| value.is_finite()), "the agents' memory is no longer finite");
        Ok(self.numbers.iter().copied().zip(self.worlds.save(values.chunks_exact(values.len() / self.numbers.len()))))
    }

    /// Plays a rollout.
    pub fn collect(
        &mut self,
        round: &Round<'_, 'a, P>,
        model: &Model<P::Backend>,
        keeping: Keeping,
    ) -> Result<Rollout<'a, P>> {
        self.watch.restart();
        let first_memory = self.memory.clone();
        let mut record = Record { moments: Vec::new(), observations: keeping.observations.then(Vec::new) };
        let is_recorded = keeping.recorded.is_some_and(|first| self.numbers.iter().all(|&number| first.holds(number)));
        let (beliefs, recorded) = if is_recorded {
            let model = model.tracked();
            let output = self.act(round, &model.policy, &mut record, Tensor::from_inner, Tensor::inner)?;
            (output.belief.clone().inner(), Some(Pass { model, output }))
        } else {
            (self.act(round, &model.policy, &mut record, |tensor| tensor, |tensor| tensor)?.belief, None)
        };
        let Record { moments, observations } = record;
        let estimates = self.estimate(round, model, &moments, beliefs);
        Ok(Rollout { moments, observations: observations.unwrap_or_default(), first_memory, estimates, recorded })
    }

    /// `lift` and `lower` move tensors to and from the acting policy's backend.
    fn act<A: Product>(
        &mut self,
        round: &Round<'_, 'a, P>,
        policy: &Policy<A>,
        record: &mut Record<'a, P::Backend>,
        lift: fn(Tensor<P::Backend, 2>) -> Tensor<A, 2>,
        lower: fn(Tensor<A, 2>) -> Tensor<P::Backend, 2>,
    ) -> Result<Deliberation<A>> {
        let mut memory = self.memory.clone().map(lift);
        let mut steps = Vec::new();
        for _ in 0..round.config.rollout.steps {
            let (observations, recalls) = observe(round.senses, self.worlds.situations().iter());
            record.observations.iter_mut().for_each(|kept| kept.push(observations.clone()));
            self.watch.lap(Work::Render);
            let (output, next) =
                policy.deliberate(lift(observations), &recalls, memory, Channel::of(&round.config.policy));
            let [log_weights, log_rows] = [&output.log_weights, &output.log_rows].map(|logs| lower(logs.clone()));
            let drawn = Drawn::sample(round.config.policy.variant, log_weights, log_rows, self.worlds.dice())?;
            self.watch.lap(Work::Act);
            record.moments.extend(self.worlds.step(&drawn, &round.plan, round.pool, &mut self.stats, &mut self.watch));
            steps.push(output);
            memory = next;
        }
        self.memory = memory.map(lower);
        Ok(Deliberation::concatenate(&steps))
    }

    fn estimate(
        &mut self,
        round: &Round<'_, 'a, P>,
        model: &Model<P::Backend>,
        moments: &[Moment<'a>],
        beliefs: Tensor<P::Backend, 2>,
    ) -> Estimates<P::Backend> {
        // The state after the rollout needs a value too. This look at it leaves the memory as it is.
        let (observations, recalls) = observe(round.senses, self.worlds.situations().iter());
        self.watch.lap(Work::Render);
        let channel = Channel::of(&round.config.policy);
        let (last, _) = model.policy.deliberate(observations, &recalls, self.memory.clone(), channel);
        let facts = facts_of(moments.iter().map(|moment| &moment.situation).chain(self.worlds.situations()));
        let facts = matrix(facts, critic_fact_count(round.config.policy.variant), &beliefs.device());
        let values = model.coach.value(Tensor::cat(vec![beliefs, last.belief], 0), facts);

        let feedback: Vec<_> = moments.iter().map(|moment| moment.feedback).collect();
        let estimates = Estimates::new(&feedback, values, self.numbers.len(), &round.config.ppo);
        self.watch.lap(Work::Learn);
        estimates
    }

    /// This shard's part of the minibatch's loss, if it has one.
    pub fn objective(
        &mut self,
        round: &Round<'_, 'a, P>,
        model: &Model<P::Backend>,
        rollout: &mut Rollout<'a, P>,
        minibatch: Minibatch,
    ) -> Option<Objective<P>> {
        self.watch.restart();
        let count = self.numbers.len();
        let worlds: Vec<_> = (0..count).filter(|&world| minibatch.holds(self.numbers[world])).collect();
        if worlds.is_empty() {
            return None;
        }
        let rows: Vec<_> = (0..round.config.rollout.steps)
            .flat_map(|step| worlds.iter().map(move |world| (step * count + world) as i32))
            .collect();
        let moments: Vec<_> = rows.iter().map(|&row| &rollout.moments[row as usize]).collect();
        let labels = Labels::new(&moments, round.config, &round.plan);
        self.watch.lap(Work::Teach);

        let recorded = rollout.recorded.take();
        let Pass { model, output } = recorded.unwrap_or_else(|| self.replay(round, model.tracked(), rollout, &worlds));
        let Estimates { advantages, value_targets } = rollout.estimates.clone().of_moments(&rows);
        let estimates =
            Estimates { advantages: Tensor::from_inner(advantages), value_targets: Tensor::from_inner(value_targets) };
        let mut terms = loss::terms(round.config, &round.plan, &model.coach, output, labels, estimates);
        self.watch.lap(Work::Learn);
        terms.extend(self.glance_term(round, &model, &worlds, minibatch));

        let share = worlds.len() as f64 / minibatch.world_count as f64;
        let means = Tensor::cat(terms.iter().map(|term| term.mean.clone().inner()).collect(), 0);
        let names: Vec<_> = terms.iter().map(|term| term.name).collect();
        let total = Tensor::cat(terms.into_iter().map(|term| term.mean * (term.weight * share)).collect(), 0).sum();
        self.watch.lap(Work::Learn);
        Some(Objective { model, total, names, means, share })
    }

    pub fn gradient(&mut self, objective: Objective<P>) -> Result<Gradient<P::Backend>> {
        let Objective { model, total, names, means, share } = objective;
        self.watch.restart();
        let gradient = model.gradient(total);
        for (name, mean) in names.into_iter().zip(to_host(means)?) {
            self.stats.add_many(name.into(), f64::from(mean) * share, share);
        }
        self.watch.lap(Work::Learn);
        Ok(gradient)
    }

    /// Passes some worlds' moments through the current weights.
    fn replay(
        &mut self,
        round: &Round<'_, 'a, P>,
        model: Model<Tracked<P>>,
        rollout: &Rollout<'a, P>,
        worlds: &[usize],
    ) -> Pass<Tracked<P>> {
        let (count, mut steps) = (self.numbers.len(), Vec::new());
        let mut memory = rollout.first_memory.clone().of_worlds(worlds).map(Tensor::from_inner);
        for (step, moments) in rollout.moments.chunks_exact(count).enumerate() {
            let situations = worlds.iter().map(|&world| &moments[world].situation);
            let (observations, recalls) = match rollout.observations.get(step) {
                Some(kept) => (of_worlds(kept.clone(), count, worlds), recalls(situations)),
                None => observe(round.senses, situations),
            };
            self.watch.lap(Work::Render);
            let channel = Channel::of(&round.config.policy);
            let (output, next) = model.policy.deliberate(Tensor::from_inner(observations), &recalls, memory, channel);
            self.watch.lap(Work::Learn);
            steps.push(output);
            memory = next;
        }
        Pass { output: Deliberation::concatenate(&steps), model }
    }

    fn glance_term(
        &mut self,
        round: &Round<'_, 'a, P>,
        model: &Model<Tracked<P>>,
        worlds: &[usize],
        minibatch: Minibatch,
    ) -> Option<Term<Tracked<P>>> {
        let per_world = round.plan.glances_per_step * round.config.rollout.steps as f64;
        let streams = worlds.iter().map(|&world| minibatch.glance_stream(round.config.seed, self.numbers[world]));
        let (sights, targets) = glances(round.pool.arenas(), round.senses.observation(), per_world, streams.collect());
        self.watch.lap(Work::Teach);
        if sights.is_empty() {
            return None;
        }
        let agents = round.config.policy.variant.agents;
        // On the CPU, small batches of frames stay in the cache.
        let batches = sights.chunks(if P::USES_THREADS { 32 } else { round.senses.largest_batch(agents) });
        let encode = |sights: &[Sight]| {
            let observations = round.senses.observe(&sights.iter().collect::<Vec<_>>());
            self.watch.lap(Work::Render);
            let encoding = model.policy.encode(Tensor::from_inner(observations));
            self.watch.lap(Work::Learn);
            encoding
        };
        let predicted = model.coach.percept_output.apply(Tensor::cat(batches.map(encode).collect(), 0));
        let mean = loss::target_loss(predicted, targets).sum() / (per_world * (agents * worlds.len()) as f64);
        Some(Term { name: "loss/glances", weight: round.plan.glance_weight, mean })
    }
}

fn observe<'s, 'a: 's, P: Platform>(
    senses: &Senses<P>,
    situations: impl Iterator<Item = &'s Situation<'a>> + Clone,
) -> (Tensor<P::Backend, 2>, Vec<Recall>) {
    let sights: Vec<_> = situations.clone().map(|situation| &situation.sight).collect();
    (senses.observe(&sights), recalls(situations))
}

fn recalls<'s, 'a: 's>(situations: impl Iterator<Item = &'s Situation<'a>>) -> Vec<Recall> {
    situations.flat_map(|situation| Choice::recalls(situation.last_choice, situation.poses.agents.len())).collect()
}
