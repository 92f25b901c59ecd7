use anyhow::Result;
use furnmove_task::Coordination;
use rayon::prelude::*;

use crate::{Contestant, EpisodeSet, Game, Played, Record};

/// Who plays what, and how.
#[derive(Clone, Copy)]
pub struct Match<'m> {
    pub set: &'m EpisodeSet,
    pub contestant: &'m dyn Contestant,
    pub coordination: Coordination,
    pub seed: u64,
    /// Whether every step keeps its messages and joint policy.
    pub is_watched: bool,
}

type OnEpisode<'f> = &'f (dyn Fn(Played) -> Result<()> + Sync);

impl Match<'_> {
    /// Plays every episode with sampled actions, and returns the records in the set's order.
    /// `on_episode` sees each as it ends, in any order.
    pub fn play(&self, on_episode: OnEpisode) -> Result<Vec<Record>> {
        let per_task = if self.contestant.uses_threads() { 1 } else { usize::MAX };
        let batches = (0..self.set.episodes.len()).into_par_iter().chunks(self.contestant.batch_size());
        let batches = batches.with_min_len(per_task).with_max_len(per_task);
        Ok(batches.map(|batch| self.play_batch(&batch, on_episode)).collect::<Result<Vec<_>>>()?.concat())
    }

    fn play_batch(&self, batch: &[usize], on_episode: OnEpisode) -> Result<Vec<Record>> {
        let mut games: Vec<_> = batch.iter().map(|&index| Game::new(self, index)).collect();
        let mut team = self.contestant.team(games.len());
        let mut records = Vec::new();
        loop {
            let running: Vec<_> = (0..games.len()).filter(|&game| !games[game].is_over()).collect();
            let ended_before = records.len();
            for game in games.extract_if(.., |game| game.is_over()) {
                let played = game.played(self.set);
                records.push((played.index, played.record));
                on_episode(played)?;
            }
            if games.is_empty() {
                records.sort_by_key(|&(index, _)| index);
                return Ok(records.into_iter().map(|(_, record)| record).collect());
            }
            if records.len() > ended_before {
                team.keep(&running);
            }
            let decisions = team.decide(&mut games)?;
            games.iter_mut().zip(decisions).try_for_each(|(game, decision)| game.advance(decision))?;
        }
    }
}

/// [`Match::play`], unwatched.
pub fn play(
    set: &EpisodeSet,
    contestant: &dyn Contestant,
    coordination: Coordination,
    seed: u64,
    on_episode: OnEpisode,
) -> Result<Vec<Record>> {
    Match { set, contestant, coordination, seed, is_watched: false }.play(on_episode)
}
