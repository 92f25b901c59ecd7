//! A shard is some of the worlds, which act in one pass of the network and share a rollout buffer.

use anyhow::{Result, ensure};
use burn::backend::Autodiff;
use burn::prelude::*;
use furnmove_env::teacher::LevelPool;
use furnmove_kernels::{Buffer, Rows, matrix};
use furnmove_policy::{
    Context, Delivery, PendingSamples, Policy, PolicyOutput, RecurrentState, StateParts, Unrolled, end_to_end,
};

use crate::Config;
use crate::advantage::Estimates;
use crate::auxiliary::{self, AuxiliaryFrames, Source};
use crate::division::PassSizes;
use crate::envs::{Envs, Inputs};
use crate::episodes::SavedWorld;
use crate::hyperparameters::{Hyperparameters, Minibatch};
use crate::loss::{self, Loss};
use crate::model::Model;
use crate::observation::{ComputeBackend, Observer};
use crate::packer::{Decoders, Label};
use crate::rollout::RolloutBuffer;
use crate::sensors::{class_errors, depth_errors};
use crate::stats::{Stopwatch, Work};

/// The backend, recording for a backward pass.
pub(crate) type Tracked<P> = Autodiff<<P as ComputeBackend>::Backend>;

/// What all shards have in common during one rollout and its updates.
pub(crate) struct Round<'r, 'a, P: ComputeBackend> {
    pub config: &'a Config,
    pub now: Hyperparameters,
    pub sizes: PassSizes,
    pub observer: &'r Observer<P>,
    /// Gives depths and classes, if a loss needs them.
    pub sensors: Option<&'r Observer<P>>,
    pub levels: &'r LevelPool,
}

pub(crate) struct Shard<'a, P: ComputeBackend> {
    /// The worlds' numbers in the run.
    pub numbers: Vec<usize>,
    pub envs: Envs<'a>,
    pub buffer: RolloutBuffer<P::Backend>,
    pub estimates: Estimates,
    /// The agents' state now, and when the rollout began.
    state: RecurrentState<P::Backend>,
    first_state: RecurrentState<P::Backend>,
    recording: Option<Recording<P>>,
    /// For the auxiliary frames' targets, with the length of their rows.
    auxiliary: (Decoders<P::Backend>, usize),
}

/// The pass that acts, recorded for a backward pass. The first update has the same weights, so it can learn from
/// this pass and need not compute it again.
struct Recording<P: ComputeBackend> {
    model: Model<Tracked<P>>,
    state: StateParts<Tracked<P>>,
    outputs: Vec<PolicyOutput<Tracked<P>>>,
}

impl<P: ComputeBackend> Recording<P> {
    fn step(
        &mut self,
        embeddings: Tensor<Tracked<P>, 2>,
        context: Context<P::Backend>,
        delivery: Delivery,
    ) -> Unrolled<P::Backend> {
        let (policy, state) = (&self.model.policy, std::mem::take(&mut self.state));
        let Unrolled { output, state, messages } =
            policy.unroll(embeddings, context.map(Tensor::from_inner), state, delivery);
        self.state = state.clone();
        self.outputs.push(output.clone());
        Unrolled {
            output: output.map(Tensor::inner),
            state: state.into_iter().map(Tensor::inner).collect(),
            messages: messages.map(|sent| sent.map(Tensor::inner)),
        }
    }
}

impl<'a, P: ComputeBackend> Shard<'a, P> {
    /// Takes up the `saved` episodes, or else begins new ones from `seed`.
    pub fn new(
        Round { config, now, observer, levels, .. }: &Round<'_, 'a, P>,
        policy: &Policy<P::Backend>,
        numbers: Vec<usize>,
        saved: Option<Vec<&SavedWorld>>,
        seed: u64,
    ) -> Result<Self> {
        let device = observer.device();
        let mut state = policy.initial_state(numbers.len(), &device).on(config.delivery());
        let envs = match saved {
            None => Envs::new(config, seed, &numbers, now, levels),
            Some(saved) => {
                let values = saved.iter().map(|world| &world.memory[..]).collect::<Vec<_>>().concat();
                state = state.restore(values, &device)?;
                Envs::restore(config, &saved, levels)
            }
        };
        let frames = observer.allocate((config.rollout.steps + 1) * numbers.len());
        let buffer = RolloutBuffer::new(config, policy, &envs, frames, &device);
        let targets = auxiliary::describe(envs.example().arena, envs.example().poses);
        let (auxiliary, estimates) = ((Decoders::new(&targets, &device), targets.words()), Estimates::default());
        Ok(Self { numbers, envs, buffer, estimates, first_state: state.clone(), state, recording: None, auxiliary })
    }

    /// In the order of [`Self::numbers`].
    pub fn save(&self, observer: &Observer<P>) -> Result<Vec<SavedWorld>> {
        let values = self.state.save(observer.observe(&self.envs.inputs(observer.observation()).viewpoints))?;
        ensure!(values.iter().all(|value| value.is_finite()), "the agents' memory is no longer finite");
        Ok(self.envs.save(&values))
    }

    /// With a model to `record` with, the first update on this shard must take all of it.
    pub fn begin_rollout(&mut self, record: Option<&Model<P::Backend>>) {
        self.envs.begin_rollout();
        self.first_state = self.state.clone();
        self.recording = record.map(|model| {
            let state = self.state.parts.iter().cloned().map(Tensor::from_inner).collect();
            Recording { model: model.tracked(), state, outputs: Vec::new() }
        });
    }

    /// Has the device render this step and choose the actions. After the last step it only looks, for the critic.
    pub fn act(
        &mut self,
        round: &Round<P>,
        policy: &Policy<P::Backend>,
        step: usize,
        watch: &mut Stopwatch,
    ) -> Option<PendingSamples> {
        let Round { config, observer, .. } = round;
        let Inputs { viewpoints, previous_actions } = self.envs.inputs(observer.observation());
        let (first_row, rows) = (self.buffer.first_row(step), self.buffer.step_rows(step));
        observer.write(&viewpoints, &mut self.buffer.frames, first_row);
        let observations = observer.read(&self.buffer.frames, &rows);
        watch.lap(Work::Render);

        let (chooses, delivery) = (step < config.rollout.steps, config.delivery());
        let noisy = delivery.noisy();
        let fates = noisy.map(|it| matrix(self.envs.draw_fates(it), it.drawn_columns(), &observations.device()));
        let recorded = self
            .recording
            .as_mut()
            .filter(|_| chooses)
            .map(|recording| (recording.model.policy.encode(Tensor::from_inner(observations.clone())), recording));
        let embeddings =
            recorded.as_ref().map_or_else(|| policy.encode(observations.clone()), |it| it.0.clone().inner());
        let (context, next) = policy.context(&previous_actions, &self.state, observations, embeddings.clone());
        let context = Context { fates, ..context };
        let Unrolled { output, state, messages } = match recorded {
            Some((embeddings, recording)) => recording.step(embeddings, context.clone(), delivery),
            None => policy.unroll(embeddings, context.clone(), self.state.parts.clone(), delivery),
        };
        let fates = context.fates.and_then(|fates| Some(noisy?.record(fates, messages?)));
        self.buffer.store_step(step, Context { fates, ..context }, output.hidden);
        let samples = chooses.then(|| {
            self.state = next.with_parts(state);
            PendingSamples::draw(config.policy.variant, output.log_weights, output.log_rows, self.envs.draw_uniform())
        });
        watch.lap(Work::Act);
        samples
    }

    /// The loss of some of its worlds, given by their places, as their part of the minibatch's.
    pub fn loss(
        &mut self,
        round: &Round<P>,
        model: &Model<P::Backend>,
        worlds: &[usize],
        minibatch: Minibatch,
        watch: &mut Stopwatch,
    ) -> (Model<Tracked<P>>, Loss<Tracked<P>>) {
        let (config, rows) = (round.config, self.buffer.rows_of(worlds, &round.observer.device()));
        let (model, output) = match self.recording.take() {
            Some(Recording { model, outputs, .. }) => (model, PolicyOutput::concatenate(&outputs)),
            None => {
                let model = model.tracked();
                let embeddings = embed(round, &model.policy, &self.buffer.frames, &rows, watch);
                let context = self.buffer.context(&rows).map(Tensor::from_inner);
                let state = self.first_state.parts_of(worlds).into_iter().map(Tensor::from_inner).collect();
                let output = model.policy.unroll(embeddings, context, state, config.delivery()).output;
                (model, output)
            }
        };
        let labels = |label| self.buffer.label(label, &rows).map(Tensor::from_inner);
        let mut loss = Loss::new(config, &round.now, &model, output, &labels);
        watch.lap(Work::Learn);
        self.add_auxiliary_frames(&mut loss, round, &model, worlds, minibatch, watch);
        (model, loss)
    }

    fn add_auxiliary_frames(
        &self,
        loss: &mut Loss<Tracked<P>>,
        round: &Round<P>,
        model: &Model<Tracked<P>>,
        worlds: &[usize],
        minibatch: Minibatch,
        watch: &mut Stopwatch,
    ) -> Option<()> {
        let (Round { config, now, observer, levels, .. }, (decoders, words)) = (round, &self.auxiliary);
        let per_world = Some(now.glances_per_step * config.rollout.steps as f64).filter(|&count| count > 0.0)?;
        let source = Source {
            arenas: levels.arenas(),
            observation: observer.observation(),
            seed: config.seed,
            augments: config.rollout.augment,
            words: *words,
        };
        let numbers: Vec<_> = worlds.iter().map(|&world| self.numbers[world]).collect();
        let AuxiliaryFrames { viewpoints, targets } = source.draw(minibatch.update, &numbers, per_world);
        watch.lap(Work::Teach);

        let rows = Some(Rows::range(0..viewpoints.len())).filter(|rows| rows.count() > 0)?;
        let (mut frames, targets) =
            (observer.allocate(rows.count()), Buffer::from_words(targets, *words, &observer.device()));
        observer.write(&viewpoints, &mut frames, 0);
        let embeddings = embed(round, &model.policy, &frames, &rows, watch);
        let predicted = model.percepts(embeddings.clone());
        let label = |label| decoders.decode(label, &targets, &rows).map(Tensor::from_inner);
        let errors = loss::target_errors(predicted, label(Label::EmbeddingTargets)?, label(Label::EmbeddingWeights)?);
        let expected_count = per_world * (config.policy.variant.agents * worlds.len()) as f64;
        loss.add_sum("loss/glances", now.glance_weight, errors, expected_count);
        if let Some(sensors) = round.sensors {
            let seen = Tensor::from_inner(sensors.observe(&viewpoints));
            if let Some(head) = &model.coach.depth_output {
                let errors = depth_errors(head, embeddings.clone(), seen.clone());
                loss.add_sum("loss/depth", config.loss.depth, errors, expected_count);
            }
            if let Some(head) = &model.coach.class_output {
                loss.add_sum("loss/classes", config.loss.classes, class_errors(head, embeddings, seen), expected_count);
            }
        }
        watch.lap(Work::Learn);
        Some(())
    }
}

/// The embeddings of packed frames.
fn embed<P: ComputeBackend>(
    round: &Round<P>,
    policy: &Policy<Tracked<P>>,
    frames: &Buffer<P::Backend>,
    rows: &Rows<P::Backend>,
    watch: &mut Stopwatch,
) -> Tensor<Tracked<P>, 2> {
    let encode = |rows: Rows<P::Backend>| {
        let observations = round.observer.read(frames, &rows);
        watch.lap(Work::Render);
        let embeddings = policy.encode(Tensor::from_inner(observations));
        watch.lap(Work::Learn);
        embeddings
    };
    end_to_end(rows.chunks(round.sizes.encoded).map(encode).collect())
}
