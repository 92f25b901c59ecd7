//! How much memory a config needs, worked out without allocating any of it.
//!
//! The estimate errs low, since it is used to refuse. tests/memory.rs holds it against measured peaks.

use anyhow::Result;
use burn::backend::Flex;
use burn::module::Module;
use furnmove_env::teacher::Guide;
use furnmove_kernels::MAP_SIZE;
use furnmove_policy::checkpoint::Counters;
use furnmove_policy::{Footprint, Init};
use furnmove_scene::Scene;
use furnmove_scene::builtin::Split;
use furnmove_spec::Look;

use crate::Config;
use crate::division::{Division, PassSizes};
use crate::hyperparameters::{Hyperparameters, Minibatch};
use crate::labels::Needs;
use crate::model::Model;
use crate::observation::GpuLimits;

/// The program, its threads and the allocator's own.
const PROGRAM_BYTES: usize = 48 << 20;
/// Of the values that a [`Footprint`] counts, the share that is alive at once.
const LIVE_SHARE: f64 = 0.7;
/// The optimiser's five rows, and two layouts for products.
const WEIGHT_COPIES: usize = 7;
/// A gradient by parameter, and as one row.
const GRADIENT_COPIES: usize = 2;
/// Saving copies the state to the host, and again into the file's bytes.
const SAVED_COPIES: usize = 4;
/// On the host: what was chosen, its reward and advantage, and the packed labels.
const TRANSITION_BYTES: usize = 256;
/// With the camera's copy of a box, and the start sampler's lists of cells.
const BOX_BYTES: usize = 200;
const CELL_BYTES: usize = 10;
/// Sizing a table takes time, so only this many rooms are looked at.
const SAMPLED_ROOMS: usize = 64;

/// What one process trains on.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub threads: usize,
    pub ranks: usize,
    /// In bytes, if it is a real GPU.
    pub gpu_memory: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryPart {
    pub name: &'static str,
    /// The settings that make it large.
    pub keys: &'static str,
    pub bytes: usize,
}

/// Of one process.
#[derive(Clone, Debug, Default)]
pub struct MemoryNeed {
    pub host: Vec<MemoryPart>,
    pub gpu: Vec<MemoryPart>,
}

const PROGRAM: MemoryPart = MemoryPart { name: "the program", keys: "", bytes: PROGRAM_BYTES };
const WEIGHTS: MemoryPart =
    MemoryPart { name: "the weights and optimiser", keys: "policy.width, policy.memory or policy.encoding", bytes: 0 };
const BUFFER: MemoryPart = MemoryPart { name: "the rollout buffer", keys: "rollout.worlds or rollout.steps", bytes: 0 };
const PASSES: MemoryPart =
    MemoryPart { name: "the network's passes", keys: "rollout.steps, rollout.worlds or the network's size", bytes: 0 };
const ROOMS: MemoryPart = MemoryPart { name: "the rooms", keys: "rooms.fill_to", bytes: 0 };
const TABLES: MemoryPart =
    MemoryPart { name: "the teacher's tables", keys: "teacher.stages or teacher.cache_mib", bytes: 0 };

impl MemoryPart {
    fn of(self, bytes: usize) -> Self {
        Self { bytes, ..self }
    }
}

impl MemoryNeed {
    /// For training from `first_step` on, in the `given` rooms or, if there are none, the built-in ones.
    pub fn of_training(config: &Config, given: &[&Scene], machine: Machine, first_step: u64) -> Result<Self> {
        let network = NetworkSize::of(config)?;
        let (policy, steps) = (&config.policy, config.rollout.steps);
        let (observation, worlds) = (policy.observation()?, config.rollout.worlds.div_ceil(machine.ranks));

        let row = policy.variant.agents * (observation.words() + network.features) + policy.actors() * policy.width;
        // The agents' state now and when the rollout began, each with the last observation and the map.
        let view = usize::from(policy.notices_stillness) * observation.values();
        let kept = 2 * policy.variant.agents * (view + usize::from(policy.has_map()) * MAP_SIZE);
        let buffer = 4 * worlds * ((steps + 1) * row + kept);
        let transitions = worlds * steps * TRANSITION_BYTES;

        // Passes are largest where a schedule turns.
        let turns =
            [first_step, config.imitation.steps, config.steps - 1].into_iter().chain(config.rollout.glances.turns());
        let (mut frames, mut workers) = (0, 1);
        for steps in turns.filter(|turn| (first_step..config.steps).contains(turn)) {
            let now = Hyperparameters::at(config, Counters { steps, ..Counters::default() });
            let (frames_now, workers_now) = frames_at_once(config, &now, network.footprint, machine)?;
            (frames, workers) = (frames.max(frames_now), workers.max(workers_now));
        }
        let passes = PASSES.of(network.pass_bytes(frames));
        let (weights, saved) =
            ((WEIGHT_COPIES + GRADIENT_COPIES * workers) * network.bytes, SAVED_COPIES * network.bytes);

        let mut host = vec![PROGRAM];
        host.extend(rooms_and_tables(config, given)?);
        Ok(match machine.gpu_memory {
            Some(_) => {
                host.extend([WEIGHTS.of(saved), BUFFER.of(transitions)]);
                Self { host, gpu: vec![WEIGHTS.of(weights), BUFFER.of(buffer), passes] }
            }
            None => {
                host.extend([WEIGHTS.of(weights + saved), BUFFER.of(buffer + transitions), passes]);
                Self { host, gpu: Vec::new() }
            }
        })
    }

    /// For one forward and backward pass over the config's batch. A GPU takes only as much of that as it holds.
    pub fn of_network(config: &Config, machine: Machine) -> Result<Self> {
        let network = NetworkSize::of(config)?;
        let (weights, frames) = (WEIGHTS.of(4 * network.bytes), config.rollout.steps * config.policy.variant.agents);
        Ok(match machine.gpu_memory {
            Some(_) => Self { host: vec![PROGRAM], gpu: vec![weights, PASSES.of(network.pass_bytes(frames))] },
            None => {
                let passes = PASSES.of(network.pass_bytes(frames * config.rollout.worlds));
                Self { host: vec![PROGRAM, weights, passes], gpu: Vec::new() }
            }
        })
    }
}

struct NetworkSize {
    bytes: usize,
    features: usize,
    footprint: Footprint,
    agents: usize,
}

impl NetworkSize {
    fn of(config: &Config) -> Result<Self> {
        let model = Model::<Flex>::new(config, &mut Init::shapes_only(&Default::default()))?;
        let footprint = model.policy.footprint(&config.policy)?;
        let (features, agents) = (model.policy.feature_count(), config.policy.variant.agents);
        Ok(Self { bytes: 4 * model.num_params(), features, footprint, agents })
    }

    fn pass_bytes(&self, frames: usize) -> usize {
        let Footprint { total, joint, .. } = self.footprint;
        (4.0 * LIVE_SHARE * frames as f64 * (total - joint + joint / self.agents) as f64) as usize
    }
}

/// The frames whose activations are kept at one time, and the workers that keep them.
fn frames_at_once(
    config: &Config,
    now: &Hyperparameters,
    footprint: Footprint,
    Machine { threads, ranks, gpu_memory }: Machine,
) -> Result<(usize, usize)> {
    let gpu = gpu_memory.map(|memory| GpuLimits { memory, largest_tensor: memory / 8 });
    let sizes = PassSizes::new(config, now, config.policy.observation()?, footprint, gpu);
    let own = 0..config.rollout.worlds.div_ceil(ranks);
    let Division(workers) =
        if gpu.is_some() { Division::for_gpu(own, sizes.shard) } else { Division::for_cpu(own, now, threads) };
    let Some(first) = Minibatch::all(now, config.rollout.worlds, 0).next() else { return Ok((0, 1)) };

    let held = |shard: &Vec<usize>| shard.iter().filter(|&&world| first.holds(world)).count();
    let learned: usize = workers.iter().filter_map(|shards| shards.iter().map(held).max()).sum();
    let learned = learned.min(sizes.learned);
    let is_recorded = |shard: &&Vec<usize>| sizes.records(&first, ranks) && held(shard) == shard.len();
    let recorded: usize = workers.iter().flatten().filter(is_recorded).map(Vec::len).sum();
    let worlds = learned.max(recorded) as f64 + learned as f64 * now.glances_per_step;
    Ok(((worlds * (config.rollout.steps * config.policy.variant.agents) as f64) as usize, workers.len()))
}

/// For each box, and for the tables of props and textures.
const ENGINE_LOOK_BYTES: [usize; 2] = [72, 4 << 20];

fn rooms_and_tables(config: &Config, given: &[&Scene]) -> Result<[MemoryPart; 2]> {
    let mut built_in = if given.is_empty() { Split::Train.scenes()? } else { Vec::new() };
    if given.is_empty() && config.rooms.fill_to > 2 * built_in.len() {
        built_in =
            (0..SAMPLED_ROOMS as u64).map(|index| config.rooms.generator.for_training(config.seed, index)).collect();
    }
    let rooms: Vec<_> = given.iter().copied().chain(&built_in).collect();
    let mean = |bytes: &dyn Fn(&Scene) -> usize| {
        let sample = rooms.iter().step_by(rooms.len().div_ceil(SAMPLED_ROOMS));
        sample.clone().map(|scene| bytes(scene)).sum::<usize>() / sample.count()
    };
    let [shape_bytes, look_bytes] = if config.look == Look::Engine { ENGINE_LOOK_BYTES } else { [0; 2] };
    let room = mean(&|scene| {
        let (rows, cols) = scene.occupancy.agent_free.shape();
        rows * cols * CELL_BYTES + scene.solids.len() * (BOX_BYTES + shape_bytes)
    });
    let table =
        if Needs::of(config).teacher { mean(&|it| Guide::bytes_for(&it.occupancy, config.policy.variant)) } else { 0 };
    let tables = (table * config.teacher.stages).min(config.teacher.cache_mib << 20).max(table);
    Ok([ROOMS.of(room * config.rooms.fill_to.max(rooms.len()) + look_bytes), TABLES.of(tables)])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Request;

    fn total(parts: &[MemoryPart]) -> usize {
        parts.iter().map(|part| part.bytes).sum()
    }

    #[test]
    fn shapes_alone_count_the_parameters_of_the_real_network() {
        let config = Config::from_toml("").unwrap();
        let model = Model::<Flex>::new(&config, &mut Init::new(0, &Default::default())).unwrap();
        assert_eq!(NetworkSize::of(&config).unwrap().bytes, 4 * model.num_params());
    }

    #[test]
    fn a_gpu_holds_its_own_defaults_but_not_the_largest_batch() {
        let on_gpu = |settings: &[&str], memory: usize| {
            let settings: Vec<_> = settings.iter().map(|it| it.to_string()).collect();
            let config = Request::new(None, &settings).unwrap().on(Some(memory)).unwrap();
            let machine = Machine { threads: 4, ranks: 1, gpu_memory: Some(memory) };
            MemoryNeed::of_training(&config, &[], machine, 0).unwrap()
        };
        for memory in [1 << 30, 4 << 30, 80 << 30] {
            assert!(total(&on_gpu(&[], memory).gpu) < memory * 3 / 4, "{memory}");
        }
        let largest = on_gpu(&["rollout.worlds=65536", "rollout.steps=256"], 80 << 30);
        assert!(total(&largest.gpu) > 80 << 30 && total(&largest.host) < 8 << 30, "{largest:?}");
    }
}
