use anyhow::Result;
use furnmove_replay::Thoughts;
use furnmove_task::{Action, Coordination, Heading, JointAction, JointPolicy};
use rand::RngExt;

use crate::{Contestant, Decision, Game, Team};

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

    fn is_privileged(&self) -> bool {
        self.pairs.iter().any(|pairs| *pairs != self.pairs[0])
    }
}

impl Team for &Floor {
    fn decide(&mut self, games: &mut [Game]) -> Result<Vec<Decision>> {
        let decide = |game: &mut Game| {
            let pairs = &self.pairs[game.world.poses().relative_heading().index()];
            let thoughts = Thoughts { speech: None, policy: Some(Box::new(JointPolicy::uniform_over(pairs))) };
            Decision::Act(pairs[game.dice.shared.random_range(0..pairs.len())], thoughts)
        };
        Ok(games.iter_mut().map(decide).collect())
    }

    fn keep(&mut self, _: &[usize]) {}
}
