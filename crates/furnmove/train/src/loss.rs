//! The losses. Each gives one value for each transition, as an `[n, 1]` tensor.

use anyhow::Result;
use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use furnmove_kernels::{
    Dense, Kernels, columns, concat_all, dot_rows, log_softmax, matmul, matrix, scale_rows, squared_error, to_host,
};
use furnmove_policy::{PolicyOutput, end_to_end, significant_bits};

use crate::hyperparameters::Hyperparameters;
use crate::labels::{IDLE_REGRET, advice_size};
use crate::model::Model;
use crate::packer::Label;
use crate::{Config, Stats};

/// Keeps the logarithm of a vanishing probability finite.
const TINY: f32 = 1e-12;

/// The terms of a loss.
pub(crate) struct Loss<B: Backend> {
    /// Each with a column of values, one for each transition. They are summed together, in one launch.
    by_transition: Vec<(Term, Tensor<B, 2>)>,
    /// Each with its `[1, 1]` sum.
    summed: Vec<(Term, Tensor<B, 2>)>,
    /// `[1, transitions]`
    live: Tensor<B, 2>,
}

/// A mean of so many values. A term of weight 0 is only logged.
struct Term {
    name: &'static str,
    weight: f64,
    count: f64,
}

impl<B: Kernels> Loss<B> {
    /// `labels` gives those that the run needs, which are all that its weights can ask for.
    pub fn new(
        config: &Config,
        now: &Hyperparameters,
        model @ Model { coach: heads, .. }: &Model<B>,
        PolicyOutput { log_weights: own_log_weights, log_rows, embeddings, hidden, sent }: PolicyOutput<B>,
        labels: &dyn Fn(Label) -> Option<Tensor<B, 2>>,
    ) -> Self {
        let label = |label| labels(label).expect("a run packs the labels that it needs");
        let (agents, critics, draws) = (config.policy.variant.agents, config.critics(), config.component_draws());
        let log_weights = consensus(own_log_weights.clone(), draws);
        let [count, components] = log_weights.dims();
        // From here on, all agents of a transition share a row.
        let log_rows = log_rows.reshape([count as i32, -1]);
        // As a transposed column, so that a GPU splits the sum over the batch.
        let live = label(Label::Live).reshape([count, 1]).transpose();
        let mut loss = Self { by_transition: Vec::new(), summed: Vec::new(), live };

        let is_labelled = config.policy.is_labelled();
        let joint = (now.cordial_weight > 0.0 || !is_labelled)
            .then(|| joint_probabilities(log_weights.clone(), log_rows.clone(), agents));
        if let Some(has_best) = labels(Label::HasBest) {
            let taught = joint.clone().filter(|_| !is_labelled).unwrap_or_else(|| log_weights.clone().exp());
            let imitation = imitation_loss(taught.clone(), label(Label::Best));
            loss.add("loss/imitation", now.imitation_weight, imitation * has_best.clone());
            if let Some(head) = &heads.advice_output {
                let logits = head.apply(hidden.clone().reshape([count as i32, -1]));
                let guess = log_softmax(logits, advice_size(&config.policy)).exp();
                let errors = imitation_loss(guess, label(Label::Best));
                loss.add("loss/advice", config.loss.advice * now.auxiliary_weight, errors * has_best.clone());
            }
            if now.regret_weight > 0.0 {
                // The share that a consensus lacks is that of disagreement, which wastes a step.
                let wasted = (draws > 1).then(|| (taught.clone().sum_dim(1).neg() + 1.0) * f32::from(IDLE_REGRET));
                let regret = wasted.into_iter().fold(dot_rows(taught, label(Label::Regrets)), Tensor::add);
                loss.add("loss/regret", now.regret_weight, regret * has_best);
            }
        }
        if is_labelled {
            let meant = dot_rows(log_rows.clone(), label(Label::Meanings));
            loss.add_shared("loss/labels", config.loss.labels, meant, -(components as f64));
        }
        if let Some(joint) = joint.filter(|_| now.cordial_weight > 0.0) {
            loss.add("loss/cordial", now.cordial_weight, cordial_loss(joint, label(Label::CordialWeights)));
        }
        if config.loss.entropy > 0.0 {
            let entropy = entropy(log_weights.clone(), log_rows.clone(), agents, critics);
            loss.add("loss/entropy", config.loss.entropy, entropy.neg());
        }
        if now.auxiliary_weight > 0.0 {
            let error = |predicted, targets, weights| target_errors(predicted, label(targets), label(weights));
            let (from_embeddings, from_hidden) =
                (model.percepts(embeddings), heads.predict_from_hidden(hidden.clone()));
            for (name, errors) in [
                ("loss/percept", error(from_embeddings, Label::EmbeddingTargets, Label::EmbeddingWeights)),
                ("loss/belief", error(from_hidden, Label::HiddenTargets, Label::HiddenWeights)),
            ] {
                loss.add_shared(name, now.auxiliary_weight, errors, agents as f64);
            }
        }
        if let Some(sent) = sent.filter(|_| config.policy.has_levels()) {
            let bits = significant_bits(sent.reshape([count as i32, -1]), config.policy.message_bits);
            loss.add_shared("loss/bits", now.bit_cost, bits, agents as f64);
        }
        let errors = heads.value(hidden, labels(Label::CriticFacts)) - label(Label::Returns);
        loss.add("loss/value", config.loss.value, dot_rows(errors.clone(), errors));

        if now.reinforces {
            // For each critic: of the component, and of the actions that its reward answers for.
            let [log_rows, chosen] =
                [log_rows, label(Label::Actions)].map(|rows| rows.reshape([(count * critics) as i32, -1]));
            let mut of_component = dot_rows(own_log_weights, label(Label::Component).reshape([-1, components as i32]));
            if draws > 1 {
                of_component = consensus(of_component, draws / critics).reshape([count, critics]);
            }
            let log_probability = dot_rows(log_rows, chosen).reshape([count, critics]) + of_component;
            for (name, weight, values) in
                config.ppo.algorithm.policy_loss(log_probability, &label, config.ppo.clip as f32)
            {
                loss.add(name, weight, values);
            }
        }
        loss
    }

    /// The mean over all transitions, in which those after an episode's end count as 0.
    fn add(&mut self, name: &'static str, weight: f64, values: Tensor<B, 2>) {
        self.add_shared(name, weight, values, 1.0);
    }

    /// The same, divided by `among`.
    fn add_shared(&mut self, name: &'static str, weight: f64, values: Tensor<B, 2>, among: f64) {
        let [_, count] = self.live.dims();
        self.by_transition.push((Term { name, weight, count: count as f64 * among }, values.reshape([count, 1])));
    }

    /// The sum of all `values`, over `count`.
    pub fn add_sum(&mut self, name: &'static str, weight: f64, values: Tensor<B, 2>, count: f64) {
        let values = values.reshape([1, -1]);
        self.summed.push((Term { name, weight, count }, dot_rows(values.ones_like(), values)));
    }
}

impl<B: Kernels + AutodiffBackend> Loss<B> {
    /// The total, for transitions that are this `share` of their minibatch; and the terms, for the log.
    pub fn finish(self, share: f64) -> (Tensor<B, 2>, Measurements<B::InnerBackend>) {
        let (mut terms, values): (Vec<_>, _) = self.by_transition.into_iter().unzip();
        let (others, sums): (Vec<_>, Vec<_>) = self.summed.into_iter().unzip();
        terms.extend(others);
        let sums = concat_all([matmul(self.live, concat_all(values))].into_iter().chain(sums).collect());
        let weights = terms.iter().map(|term| (term.weight * share / term.count) as f32).collect();
        let total = dot_rows(sums.clone(), matrix(weights, terms.len(), &sums.device()));
        let names = terms.iter().map(|term| (term.name, term.count)).collect();
        (total, Measurements { names, sums: sums.inner(), share })
    }
}

/// Means that stay on the device until they are logged.
pub(crate) struct Measurements<B: Backend> {
    /// Each with the count of what was summed.
    names: Vec<(&'static str, f64)>,
    sums: Tensor<B, 2>,
    /// How much they weigh among others of their names.
    share: f64,
}

impl<B: Backend> Measurements<B> {
    pub fn of(name: &'static str, value: Tensor<B, 2>) -> Self {
        Self { names: vec![(name, 1.0)], sums: value, share: 1.0 }
    }

    /// In one transfer.
    pub fn read(all: Vec<Self>) -> Result<Stats> {
        let sums = to_host(end_to_end(all.iter().map(|it| it.sums.clone().reshape([-1, 1])).collect()))?;
        let (names, mut stats) =
            (all.iter().flat_map(|it| it.names.iter().map(|name| (name, it.share))), Stats::default());
        for ((&(name, count), share), sum) in names.zip(sums) {
            stats.add_many(name.into(), f64::from(sum) / count * share, share);
        }
        Ok(stats)
    }
}

/// The mean of each run of `draws` rows. Of agents' own log weights, that sums to less than 1 as far as they disagree.
fn consensus<B: Kernels>(logs: Tensor<B, 2>, draws: usize) -> Tensor<B, 2> {
    if draws == 1 {
        return logs;
    }
    let [rows, size] = logs.dims();
    let own = |agent| columns(logs.clone().reshape([rows / draws, draws * size]), agent * size, size);
    (1..draws).map(own).fold(own(0), Tensor::add) / draws as f32
}

/// Weighted squared errors, summed for each row of `targets`. `predicted` may have several rows for each of those.
pub(crate) fn target_errors<B: Kernels>(
    predicted: Tensor<B, 2>,
    targets: Tensor<B, 2>,
    weights: Tensor<B, 2>,
) -> Tensor<B, 2> {
    squared_error(predicted.reshape(targets.dims()), targets, weights)
}

/// `[n, joint actions]` probabilities, from `[n, components]` log weights and every agent's log rows.
pub fn joint_probabilities<B: Kernels>(
    log_weights: Tensor<B, 2>,
    log_rows: Tensor<B, 2>,
    agents: usize,
) -> Tensor<B, 2> {
    let ([transitions, components], size) = (log_weights.dims(), log_rows.dims()[1] / agents);
    let shape = [transitions, components, size / components];
    let all_rows = log_rows.exp();
    let rows = |agent| columns(all_rows.clone(), agent * size, size).reshape(shape);
    let weighted = scale_rows(rows(0).flatten(0, 1), log_weights.exp().reshape([-1, 1])).reshape(shape);
    let all_but_last = (1..agents - 1).fold(weighted, |earlier, agent| {
        let count = transitions * components;
        let pairs = earlier.reshape([count as i32, -1, 1]) * rows(agent).reshape([count as i32, 1, -1]);
        pairs.reshape([transitions as i32, components as i32, -1])
    });
    matmul(all_but_last.swap_dims(1, 2), rows(agents - 1)).reshape([transitions as i32, -1])
}

/// Spreads probability over all coordinated joint actions, and so takes it from the others.
pub fn cordial_loss<B: Kernels>(joint: Tensor<B, 2>, pair_weights: Tensor<B, 2>) -> Tensor<B, 2> {
    dot_rows((joint + TINY).log(), pair_weights).neg()
}

/// Any of the teacher's choices will do, so the policy may settle on the one that it can recognise.
fn imitation_loss<B: Kernels>(probabilities: Tensor<B, 2>, best: Tensor<B, 2>) -> Tensor<B, 2> {
    (dot_rows(probabilities, best) + TINY).log().neg()
}

/// Of the component and all actions together. With a critic for each agent, as in the paper, it is the sum of
/// each agent's entropy over the component and its own action, so the component counts that many times.
fn entropy<B: Kernels>(
    log_weights: Tensor<B, 2>,
    log_rows: Tensor<B, 2>,
    agents: usize,
    critics: usize,
) -> Tensor<B, 2> {
    let [transitions, components] = log_weights.dims();
    let log_rows = log_rows.reshape([(transitions * agents * components) as i32, -1]);
    let terms = dot_rows(log_rows.clone().exp(), log_rows).reshape([transitions, agents, components]);
    dot_rows(
        log_weights.clone().exp(),
        log_weights * critics as f32 + terms.sum_dim(1).reshape([transitions, components]),
    )
    .neg()
}

#[cfg(test)]
mod tests {
    use burn::backend::{Autodiff, Flex};

    use super::*;

    type B = Autodiff<Flex>;

    fn tensor(values: &[f32], columns: usize) -> Tensor<B, 2> {
        matrix(values.to_vec(), columns, &Default::default())
    }

    fn assert_close(actual: Vec<f32>, expected: &[f32]) {
        assert_eq!(actual.len(), expected.len());
        assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5), "{actual:?} is not {expected:?}");
    }

    #[test]
    fn imitation_credits_every_best_choice() {
        let loss = imitation_loss(tensor(&[0.2, 0.3, 0.5], 3), tensor(&[1.0, 1.0, 0.0], 3));
        assert_close(to_host(loss).unwrap(), &[2.0_f32.ln()]);
    }

    #[test]
    fn a_uniform_mixture_has_the_most_entropy_and_a_flat_joint() {
        let (log_weights, log_rows) = (tensor(&[0.5_f32.ln(); 2], 2), tensor(&[-(13.0_f32.ln()); 52], 52));
        assert_close(to_host(entropy(log_weights.clone(), log_rows.clone(), 2, 1)).unwrap(), &[338.0_f32.ln()]);
        assert_close(to_host(entropy(log_weights.clone(), log_rows.clone(), 2, 2)).unwrap(), &[2.0 * 26.0_f32.ln()]);
        assert_close(to_host(joint_probabilities(log_weights, log_rows, 2)).unwrap(), &[1.0 / 169.0; 169]);
    }

    #[test]
    fn three_agents_joint_is_the_evaluators() {
        let variant = furnmove_spec::Variant { agents: 3, ..Default::default() };
        let rows: Vec<_> = (0..3 * 26).map(|at| 0.1 + 0.09 * (at as f32).sin()).collect();
        let expected = furnmove_spec::JointPolicy::mixture(variant, &[0.3, 0.7], &rows.chunks(26).collect::<Vec<_>>());
        let joint = joint_probabilities(tensor(&[0.3, 0.7], 2).log(), tensor(&rows, 78).log(), 3);
        assert_close(to_host(joint).unwrap(), expected.table());
    }
}
