//! One thread's share of the worlds: it collects their rollout and computes their gradient.

use anyhow::Result;
use burn::backend::Autodiff;
use burn::module::{ModuleVisitor, Param};
use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use furnmove_policy::weights::{as_matrix, to_host};
use furnmove_policy::{Channel, Choice, Deliberation, Memory, Odds, Policy, Recall, matrix};
use furnmove_product::{Dense, Product};
use furnmove_senses::{Platform, Senses, Sight};
use furnmove_task::random::Stream;
use furnmove_teacher::StagePool;
use furnmove_teacher::targets::critic_fact_count;

use crate::advantage::advantages;
use crate::labels::{Labels, facts_of, glances};
use crate::loss::Term;
use crate::model::Model;
use crate::plan::Plan;
use crate::worlds::{Moment, Situation, Worlds};
use crate::{Config, Stats, loss};

/// The platform's backend, recording for a backward pass.
pub(crate) type Tracked<P> = Autodiff<<P as Platform>::Backend>;

/// One matrix for each of the model's parameters, in their order.
pub(crate) type Gradient<B> = Vec<Tensor<B, 2>>;

/// What all shards have in common during one round.
pub(crate) struct Round<'r, 'a, P: Platform> {
    pub config: &'a Config,
    pub plan: Plan,
    pub senses: &'r Senses<P>,
    pub pool: &'r StagePool<'a>,
}

pub(crate) struct Shard<'a, P: Platform> {
    worlds: Worlds<'a>,
    memory: Memory<P::Backend>,
    /// The last rollout, step by step, and the memory with which it began.
    moments: Vec<Moment<'a>>,
    first_memory: Memory<P::Backend>,
    glance_stream: Stream,
    pub stats: Stats,
}

impl<'a, P: Platform> Shard<'a, P> {
    pub fn new(worlds: Worlds<'a>, memory: Memory<P::Backend>, glance_stream: Stream) -> Self {
        Self {
            worlds,
            first_memory: memory.clone(),
            memory,
            moments: Vec::new(),
            glance_stream,
            stats: Stats::default(),
        }
    }

    pub fn world_count(&self) -> usize {
        self.worlds.situations().len()
    }

    /// Collects a rollout for [`Self::replay`] to learn from.
    pub fn collect(&mut self, round: &Round<'_, 'a, P>, model: &Model<P::Backend>) -> Result<()> {
        let output = self.act(round, &model.policy, |tensor| tensor, |tensor| tensor)?;
        self.estimate_advantages(round, model, output.belief)
    }

    /// Collects a rollout, and takes its gradient from the very pass that acted.
    pub fn collect_and_learn(
        &mut self,
        round: &Round<'_, 'a, P>,
        model: &Model<P::Backend>,
        tracked: &Model<Tracked<P>>,
    ) -> Result<Gradient<P::Backend>> {
        let output = self.act(round, &tracked.policy, Tensor::from_inner, Tensor::inner)?;
        self.estimate_advantages(round, model, output.belief.clone().inner())?;
        let labels = Labels::new(&self.moments.iter().collect::<Vec<_>>(), round.config);
        self.gradient(round, tracked, output, labels)
    }

    /// Renders the last rollout of some worlds again, and takes its gradient at the current weights.
    pub fn replay(
        &mut self,
        round: &Round<'_, 'a, P>,
        tracked: &Model<Tracked<P>>,
        worlds: &[usize],
    ) -> Result<Gradient<P::Backend>> {
        let mut memory = self.first_memory.clone().of_worlds(worlds).map(Tensor::from_inner);
        let (mut steps, mut moments) = (Vec::new(), Vec::new());
        for step in self.moments.chunks_exact(self.world_count()) {
            moments.extend(worlds.iter().map(|&world| &step[world]));
            let (sights, recalls) = inputs(worlds.iter().map(|&world| &step[world].situation));
            let observations = Tensor::from_inner(round.senses.observe(&sights));
            let (output, next) =
                tracked.policy.deliberate(observations, &recalls, memory, Channel::of(&round.config.policy));
            steps.push(output);
            memory = next;
        }
        drop(memory);
        let labels = Labels::new(&moments, round.config);
        self.gradient(round, tracked, Deliberation::concatenate(&steps), labels)
    }

    /// `lift` and `lower` move tensors to and from the acting policy's backend.
    fn act<A: Product>(
        &mut self,
        round: &Round<'_, 'a, P>,
        policy: &Policy<A>,
        lift: fn(Tensor<P::Backend, 2>) -> Tensor<A, 2>,
        lower: fn(Tensor<A, 2>) -> Tensor<P::Backend, 2>,
    ) -> Result<Deliberation<A>> {
        self.moments.clear();
        self.first_memory = self.memory.clone();
        let mut memory = self.memory.clone().map(lift);
        let mut steps = Vec::new();
        for _ in 0..round.config.rollout.steps {
            let (sights, recalls) = inputs(self.worlds.situations().iter());
            let (output, next) = policy.deliberate(
                lift(round.senses.observe(&sights)),
                &recalls,
                memory,
                Channel::of(&round.config.policy),
            );
            let odds = Odds::read(lower(output.log_weights.clone()), lower(output.log_rows.clone()))?;
            self.worlds.step(&odds, &round.plan, round.pool, &mut self.moments, &mut self.stats);
            steps.push(output);
            memory = next;
        }
        self.memory = memory.map(lower);
        Ok(Deliberation::concatenate(&steps))
    }

    fn estimate_advantages(
        &mut self,
        round: &Round<'_, 'a, P>,
        model: &Model<P::Backend>,
        beliefs: Tensor<P::Backend, 2>,
    ) -> Result<()> {
        // The state after the rollout needs a value too. This look at it leaves the memory as it is.
        let (sights, recalls) = inputs(self.worlds.situations().iter());
        let (last, _) = model.policy.deliberate(
            round.senses.observe(&sights),
            &recalls,
            self.memory.clone(),
            Channel::of(&round.config.policy),
        );
        let facts = facts_of(self.moments.iter().map(|moment| &moment.situation).chain(self.worlds.situations()));
        let facts = matrix(facts, critic_fact_count(Default::default()), &beliefs.device());
        let values = to_host(model.coach.value(Tensor::cat(vec![beliefs, last.belief], 0), facts))?;

        let feedback: Vec<_> = self.moments.iter().map(|moment| moment.feedback).collect();
        let ppo = &round.config.ppo;
        let advantages = advantages(&feedback, &values, self.world_count(), ppo.discount as f32, ppo.gae_lambda as f32);
        for ((moment, advantage), value) in self.moments.iter_mut().zip(advantages).zip(values) {
            (moment.advantage, moment.value_target) = (advantage, value + advantage);
        }
        Ok(())
    }

    fn glance_term(&mut self, round: &Round<'_, 'a, P>, tracked: &Model<Tracked<P>>, count: usize) -> Term<Tracked<P>> {
        let (sights, targets) =
            glances(round.pool.arenas(), round.senses.observation(), count, &mut self.glance_stream);
        // On the CPU, small batches of frames stay in the cache.
        let batches =
            sights.chunks(if P::USES_THREADS { 32 } else { round.senses.largest_batch(furnmove_task::AGENTS) });
        let encode = |sights: &[Sight]| {
            tracked.policy.encode(Tensor::from_inner(round.senses.observe(&sights.iter().collect::<Vec<_>>())))
        };
        let predicted = tracked.coach.percept_output.apply(Tensor::cat(batches.map(encode).collect(), 0));
        Term {
            name: "loss/glances",
            weight: round.plan.glance_weight,
            mean: loss::target_loss(predicted, targets).mean(),
        }
    }

    fn gradient(
        &mut self,
        round: &Round<'_, 'a, P>,
        tracked: &Model<Tracked<P>>,
        output: Deliberation<Tracked<P>>,
        labels: Labels,
    ) -> Result<Gradient<P::Backend>> {
        let glances = (round.plan.glances_per_step * labels.live.len() as f64).ceil() as usize;
        let mut terms = loss::terms(round.config, &round.plan, &tracked.coach, output, labels);
        if glances > 0 {
            terms.push(self.glance_term(round, tracked, glances));
        }
        let means = to_host(Tensor::cat(terms.iter().map(|term| term.mean.clone().inner()).collect(), 0))?;
        terms.iter().zip(means).for_each(|(term, mean)| self.stats.add(term.name, mean));

        let total = Tensor::cat(terms.into_iter().map(|term| term.mean * term.weight).collect(), 0).sum();
        let mut collector = Collector::<Tracked<P>> { all: total.backward(), found: Vec::new() };
        tracked.visit(&mut collector);
        Ok(collector.found)
    }
}

fn inputs<'s, 'a: 's>(situations: impl Iterator<Item = &'s Situation<'a>> + Clone) -> (Vec<&'s Sight>, Vec<Recall>) {
    let recalls = situations.clone().flat_map(|situation| Choice::recalls(situation.last_choice)).collect();
    (situations.map(|situation| &situation.sight).collect(), recalls)
}

struct Collector<B: AutodiffBackend> {
    all: B::Gradients,
    found: Gradient<B::InnerBackend>,
}

impl<B: AutodiffBackend> ModuleVisitor<B> for Collector<B> {
    fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<B, D>>) {
        let gradient =
            parameter.val().grad_remove(&mut self.all).unwrap_or_else(|| parameter.val().inner().zeros_like());
        self.found.push(as_matrix(gradient));
    }
}
