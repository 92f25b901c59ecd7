//! How a rank's worlds are divided among its workers and their shards, and how large a pass of the network may be.

use std::ops::Range;

use furnmove_policy::Footprint;
use furnmove_spec::Observation;

use crate::Config;
use crate::hyperparameters::{Hyperparameters, Minibatch};
use crate::observation::GpuLimits;
use crate::ranks::split;

/// With fewer worlds than this, a thread's matrix products are too small to be efficient.
const SMALLEST_WORKER: usize = 8;
/// With more worlds than this in one pass, a processor's caches overflow. Frames are encoded in half as many.
const LARGEST_CPU_SHARD: usize = 64;
/// Acting in passes smaller than this would cost more than it saves to give each minibatch its own shards.
const SMALLEST_CPU_SHARD: usize = 16;
/// The most transitions whose acting pass a process records.
const MOST_RECORDED: usize = 1 << 13;
/// From this many worlds on, stepping them takes the host long enough to be worth the launches of a second shard, behind
/// which it hides.
const OVERLAPPED_WORLDS: usize = 8192;

/// The worlds' numbers, by worker and shard.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Division(pub Vec<Vec<Vec<usize>>>);

impl Division {
    pub fn for_cpu(
        own: Range<usize>,
        &Hyperparameters { epochs, minibatches, .. }: &Hyperparameters,
        threads: usize,
    ) -> Self {
        let workers = threads.min(own.len() / SMALLEST_WORKER.max(minibatches)).max(1);
        // Shards that each belong to one minibatch let the first learn from the very pass that acted.
        match epochs == 1 && own.len() / workers / minibatches >= SMALLEST_CPU_SHARD {
            true => Self::new(own, workers, minibatches, LARGEST_CPU_SHARD),
            false => Self::new(own, workers, 1, LARGEST_CPU_SHARD * minibatches.div_ceil(2)),
        }
    }

    /// The even and the odd worlds take turns. Each of an even number of minibatches then lies in one shard.
    pub fn for_gpu(own: Range<usize>, largest: usize) -> Self {
        let kinds = if own.len() >= OVERLAPPED_WORLDS { 2 } else { 1 };
        Self::new(own, 1, kinds, largest)
    }

    /// The worlds of a shard all leave one remainder when divided by `kinds`.
    fn new(own: Range<usize>, workers: usize, kinds: usize, largest: usize) -> Self {
        // Alike for all workers, so that they have work at the same turns.
        let of_each_kind = own.len().div_ceil(workers * kinds * largest);
        let shards = |share: Range<usize>| {
            let of_kind = |kind| {
                let worlds: Vec<_> = share.clone().filter(|world| world % kinds == kind).collect();
                split(0..worlds.len(), of_each_kind).map(move |part| worlds[part].to_vec())
            };
            (0..kinds).flat_map(of_kind).filter(|worlds| !worlds.is_empty()).collect()
        };
        Self(split(own.clone(), workers).map(shards).collect())
    }
}

/// The most worlds at once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PassSizes {
    /// In a shard on a GPU.
    pub shard: usize,
    /// Whose whole rollouts one backward pass takes.
    pub learned: usize,
    /// Whose frames of one step the encoder takes while learning.
    pub encoded: usize,
    /// Whose acting pass is recorded.
    recorded: usize,
}

impl PassSizes {
    pub fn new(
        config: &Config,
        now: &Hyperparameters,
        observation: Observation,
        footprint: Footprint,
        gpu: Option<GpuLimits>,
    ) -> Self {
        let (agents, steps) = (config.policy.variant.agents, config.rollout.steps);
        let Some(gpu) = gpu else {
            let (shard, learned) = (usize::MAX, usize::MAX);
            return Self { shard, learned, encoded: LARGEST_CPU_SHARD / 2, recorded: MOST_RECORDED / steps };
        };
        let stored = (steps + 1) * observation.words().max(config.policy.width);
        let frames = (agents as f64 * steps as f64 * (1.0 + now.glances_per_step)).ceil() as usize;
        // A quarter of the memory leaves room for the gradients, the rollout buffers and the allocator's gaps.
        let affordable = (gpu.memory / 4 / (4 * frames * footprint.total)).max(1);
        Self {
            shard: gpu.per_tensor(agents * stored.max(footprint.encoder).max(footprint.rest)),
            learned: gpu.per_tensor(frames * footprint.rest.max(observation.words())).min(affordable),
            encoded: gpu.per_tensor(agents * footprint.encoder),
            // One pass over all steps takes a GPU far fewer launches than a backward pass for each.
            recorded: 0,
        }
    }

    pub fn records(self, first: &Minibatch, ranks: usize) -> bool {
        first.world_count.div_ceil(ranks) <= self.recorded
    }
}

#[cfg(test)]
mod tests {
    use furnmove_spec::random::{Purpose, stream};
    use rand::RngExt;

    use super::*;

    fn now(epochs: usize, minibatches: usize) -> Hyperparameters {
        Hyperparameters {
            epochs,
            minibatches,
            ..Hyperparameters::at(&Config::from_toml("").unwrap(), Default::default())
        }
    }

    #[test]
    fn every_world_is_in_one_shard() {
        let (mut random, base) = (stream(0, Purpose::Training, &[]), now(1, 1));
        for _ in 0..500 {
            let [first, count, threads, largest_batch, epochs, minibatches] =
                [100, 9000, 9, 200, 3, 6].map(|limit| random.random_range(1..limit));
            let (own, now) = (first..first + count, Hyperparameters { epochs, minibatches, ..base });
            let on_gpu = Division::for_gpu(own.clone(), largest_batch);
            assert!(on_gpu.0.len() == 1 && on_gpu.0[0].iter().all(|shard| shard.len() <= largest_batch));
            for Division(workers) in [Division::for_cpu(own, &now, threads), on_gpu] {
                assert!(workers.len() <= threads && workers.iter().all(|worker| !worker.is_empty()));
                let mut worlds = workers.concat().concat();
                worlds.sort_unstable();
                assert!(worlds.into_iter().eq(first..first + count));
            }
        }
    }

    #[test]
    fn the_default_batch_has_shards_for_each_minibatch() {
        let now = now(1, 2);
        let Division(workers) = Division::for_cpu(0..64, &now, 2);
        for (turn, minibatch) in Minibatch::all(&now, 64, 0).enumerate() {
            assert!(
                workers.iter().all(|worker| worker[turn].iter().filter(|&&world| minibatch.holds(world)).count() == 16)
            );
        }
    }
}
