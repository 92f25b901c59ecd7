use anyhow::Result;
use furnmove_task::{Action, Coordination, Heading, JointAction, JointPolicy};
use rand::RngExt;

use crate::play::{Contestant, Game, Team};

/// A policy that learned nothing: the score to beat.
#[derive(Clone, Debug)]
pub struct Floor {
    /// By the agents' relative heading: the pairs that it draws from, evenly.
    pairs: [Vec<JointAction>; 4],
}

impl Floor {
    pub fn random() -> Self {
        let all = || Action::ALL.into_iter().flat_map(|first| Action::ALL.map(|second| [first, second])).collect();
        Self { pairs: Heading::ALL.map(|_| all()) }
    }

    /// It is told the relative heading, which agents have to work out.
    pub fn coordinated_random(coordination: Coordination) -> Self {
        Self { pairs: Heading::ALL.map(|relative| coordination.pairs(relative).collect()) }
    }
}

impl Contestant for Floor {
    fn team(&self, _: usize) -> Box<dyn Team + '_> {
        Box::new(self)
    }
}

impl Team for &Floor {
    fn decide(&mut self, games: &mut [Game]) -> Result<Vec<(JointAction, JointPolicy)>> {
        let decide = |game: &mut Game| {
            let pairs = &self.pairs[game.world.poses().relative_heading().index()];
            (pairs[game.dice.shared.random_range(0..pairs.len())], JointPolicy::uniform_over(pairs))
        };
        Ok(games.iter_mut().map(decide).collect())
    }

    fn keep(&mut self, _: &[usize]) {}
}
