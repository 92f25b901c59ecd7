//! The network's forward and backward passes with nothing around them, for `furnmove bench`.

use anyhow::Result;
use burn::backend::Autodiff;
use burn::prelude::*;
use furnmove_kernels::matrix;
use furnmove_policy::weights::{parameters, with_parameters};
use furnmove_policy::{Context, Delivery, Init, Policy, PreviousAction, end_to_end};
use furnmove_spec::Action;
use furnmove_train::Config;
use furnmove_train::observation::ComputeBackend;

pub struct NetworkPasses {
    /// Takes the gradient of one rollout, and waits for it.
    pub run: Box<dyn FnMut() -> Result<()>>,
    /// The joint steps of that rollout.
    pub steps: usize,
    pub parameters: usize,
}

/// On made-up observations of the config's batch, or of as much of it as a GPU holds at once.
pub(crate) fn prepare<P: ComputeBackend>(backend: &P, config: &Config) -> Result<NetworkPasses> {
    let (device, delivery, steps) = (backend.device(), Delivery::of(&config.policy), config.rollout.steps);
    let policy = Policy::<Autodiff<P::Backend>>::new(&config.policy, &mut Init::new(config.seed, &device))?;
    let weights: Vec<_> = parameters(&policy).into_iter().map(|parameter| parameter.value.inner()).collect();
    let parameters = weights.iter().map(|value| value.shape().num_elements()).sum();

    let (agents, footprint) = (config.policy.variant.agents, policy.footprint(&config.policy)?);
    let most = backend.gpu_limits().map(|gpu| gpu.per_tensor(agents * steps * footprint.encoder.max(footprint.rest)));
    let worlds = config.rollout.worlds.min(most.unwrap_or(usize::MAX));
    let (rows, values) = (worlds * agents, config.policy.observation()?.values());
    let previous: Vec<_> =
        (0..rows).map(|row| PreviousAction { agent: row % agents, last: Some((0, Action::Pass)) }).collect();
    let ramp = matrix::<P::Backend>((0..rows * values).map(|i| (i % 251) as f32 / 251.0).collect(), values, &device);
    let state = policy.initial_state(worlds, &device);
    let (first, embeddings) =
        (Tensor::from_inner(ramp.clone()), Tensor::zeros([rows, policy.embedding_size()], &device));
    let Context { features, continues, fates } =
        policy.context(&previous, &state, first, embeddings).0.map(Tensor::detach);
    let context =
        Context { features: end_to_end(vec![features; steps]), continues: end_to_end(vec![continues; steps]), fates };
    let mut observations: Vec<_> = (0..steps).map(|step| ramp.clone() - step as f32 / 100.0).collect();
    if most.is_some() {
        observations = vec![end_to_end(observations)];
    }

    let run = move || {
        // New weights each time, as after an update.
        let fresh = weights.iter().map(|value| Tensor::from_inner(value.clone() * 1.0)).collect();
        let policy = with_parameters(policy.clone(), fresh);
        let embeddings = observations.iter().map(|part| policy.encode(Tensor::from_inner(part.clone()))).collect();
        let output = policy.unroll(end_to_end(embeddings), context.clone(), state.parts.clone(), delivery).output;
        let _gradients = (output.log_weights.mean() + output.log_rows.mean()).backward();
        Ok(<P::Backend as Backend>::sync(&device)?)
    };
    Ok(NetworkPasses { run: Box::new(run), steps: worlds * steps, parameters })
}
