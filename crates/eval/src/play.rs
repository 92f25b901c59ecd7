use anyhow::Result;
use furnmove_policy::Dice;
use furnmove_scene::Occupancy;
use furnmove_sim::{Ending, Outcome, Poses, Trail, World};
use furnmove_task::{Coordination, JointAction, JointPolicy};
use rayon::prelude::*;

use crate::{Episode, EpisodeSet};

/// Something that can play episodes: a checkpoint or a floor.
pub trait Contestant: Sync {
    /// A team with no past, for this many episodes at once.
    fn team(&self, episodes: usize) -> Box<dyn Team + '_>;

    /// Fixed, rather than derived from the number of threads, so that rounding is the same every time.
    fn batch_size(&self) -> usize {
        64
    }

    /// Whether batches should run side by side on the CPU's threads.
    fn uses_threads(&self) -> bool {
        true
    }
}

pub trait Team {
    /// Each game's actions, and the probabilities that they were drawn from.
    fn decide(&mut self, games: &mut [Game]) -> Result<Vec<(JointAction, JointPolicy)>>;

    /// From now on only these games, by their places in the last call, are played.
    fn keep(&mut self, games: &[usize]);
}

/// An episode being played.
pub struct Game {
    pub scene: usize,
    pub room: Occupancy,
    pub world: World,
    pub trail: Trail,
    pub dice: Dice,
    index: usize,
    steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub actions: JointAction,
    pub outcome: Outcome,
    pub after: Poses,
    invalid_mass: f64,
    tvd: f64,
}

/// An episode's totals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record {
    pub scene: usize,
    pub success: bool,
    pub steps: u16,
    /// In cells.
    pub initial_distance: u16,
    pub final_distance: u16,
    /// Over all steps and both agents.
    pub reward: f64,
    /// Means over the steps; `None` if the start was already a success.
    pub invalid_mass: Option<f64>,
    pub tvd: Option<f64>,
}

/// A finished episode in full.
pub struct Played<'p> {
    pub episode: &'p Episode,
    pub steps: &'p [Step],
    pub record: Record,
}

/// Plays every episode with sampled actions, and returns the records in the set's order.
/// `on_episode` sees each as it ends, in any order.
pub fn play(
    set: &EpisodeSet,
    contestant: &dyn Contestant,
    coordination: Coordination,
    seed: u64,
    on_episode: &(dyn Fn(Played) -> Result<()> + Sync),
) -> Result<Vec<Record>> {
    let size = contestant.batch_size();
    let play_batch = |(batch, episodes): (usize, &[Episode])| {
        let game = |(episode, index): (&Episode, usize)| Game {
            scene: episode.scene,
            room: set.room(episode),
            world: World::new(episode.start),
            trail: Trail::default(),
            dice: set.dice(episode, seed),
            index,
            steps: Vec::new(),
        };
        let mut games: Vec<_> = episodes.iter().zip(batch * size..).map(game).collect();
        let mut team = contestant.team(games.len());
        let mut records = Vec::new();
        loop {
            let running: Vec<_> = (0..games.len()).filter(|&game| games[game].world.ending().is_none()).collect();
            let ended_before = records.len();
            for game in games.extract_if(.., |game| game.world.ending().is_some()) {
                let episode = &set.episodes[game.index];
                let record = game.record(episode);
                on_episode(Played { episode, steps: &game.steps, record })?;
                records.push((game.index, record));
            }
            if games.is_empty() {
                records.sort_by_key(|&(index, _)| index);
                return Ok(records.into_iter().map(|(_, record)| record).collect());
            }
            if records.len() > ended_before {
                team.keep(&running);
            }
            let decisions = team.decide(&mut games)?;
            games
                .iter_mut()
                .zip(decisions)
                .try_for_each(|(game, (actions, policy))| game.step(coordination, actions, &policy))?;
        }
    };
    let per_task = if contestant.uses_threads() { 1 } else { usize::MAX };
    let batches = set.episodes.par_chunks(size).enumerate().with_min_len(per_task).with_max_len(per_task);
    Ok(batches.map(play_batch).collect::<Result<Vec<Vec<_>>>>()?.concat())
}

impl Game {
    fn step(&mut self, coordination: Coordination, actions: JointAction, policy: &JointPolicy) -> Result<()> {
        let invalid_mass = policy.invalid_mass(coordination, self.world.poses().relative_heading());
        let outcome = self.world.step(&self.room, coordination, actions)?;
        self.trail.record(&outcome, self.world.poses());
        self.steps.push(Step { actions, outcome, after: *self.world.poses(), invalid_mass, tvd: policy.tvd() });
        Ok(())
    }

    fn record(&self, episode: &Episode) -> Record {
        let mean = |of: fn(&Step) -> f64| {
            (!self.steps.is_empty()).then(|| self.steps.iter().map(of).sum::<f64>() / self.steps.len() as f64)
        };
        Record {
            scene: self.scene,
            success: self.world.ending() == Some(Ending::Success),
            steps: self.world.steps(),
            initial_distance: episode.start.distance(),
            final_distance: self.world.poses().distance(),
            reward: self.steps.iter().flat_map(|step| step.outcome.exact_rewards()).sum(),
            invalid_mass: mean(|step| step.invalid_mass),
            tvd: mean(|step| step.tvd),
        }
    }
}
