use furnmove_policy::Dice;
use furnmove_scene::{Occupancy, Scene};
use furnmove_sim::{Arena, Poses};
use furnmove_task::random::{Purpose, stream};
use rand::RngExt;
use rayon::prelude::*;

#[derive(Clone, Debug)]
pub struct Episode {
    /// The scene's place in the set.
    pub scene: usize,
    /// Names the episode within its scene.
    pub label: String,
    pub start: Poses,
    /// Whether the start was given, so that the room must be made to fit it.
    pub is_forced: bool,
}

#[derive(Clone, Debug)]
pub struct EpisodeSet {
    pub scenes: Vec<Scene>,
    pub episodes: Vec<Episode>,
    /// Sampled starts that were already a success, or could not reach the goal.
    pub redrawn: u64,
}

impl EpisodeSet {
    /// Takes the rooms in turn, so that each gets its share. A larger `count` extends a smaller one.
    pub fn sample(arenas: Vec<Arena>, count: usize, seed: u64) -> Self {
        let draw = |index: usize| {
            let scene = index % arenas.len();
            let arena = &arenas[scene];
            let sampled =
                arena.sampler.draw(&arena.scene.occupancy, &mut stream(seed, Purpose::Start, &[index as u64]));
            (
                Episode { scene, label: (index / arenas.len()).to_string(), start: sampled.start, is_forced: false },
                u64::from(sampled.redrawn),
            )
        };
        let (episodes, redrawn): (_, Vec<_>) = (0..count).into_par_iter().map(draw).unzip();
        Self {
            scenes: arenas.into_iter().map(|arena| arena.scene).collect(),
            episodes,
            redrawn: redrawn.into_iter().sum(),
        }
    }

    /// An episode's dice follow from its room and label, not from its place in the set, so saved
    /// starts play the same again in any order.
    pub fn dice(&self, episode: &Episode, seed: u64) -> Dice {
        let name: Vec<_> =
            self.scenes[episode.scene].fingerprint().bytes().chain(episode.label.bytes()).map(u64::from).collect();
        Dice::new(stream(seed, Purpose::SharedChoice, &name).random(), 0)
    }

    /// As in the reference, a given start makes the agents' cells free and the TV's pose allowed.
    pub(crate) fn room(&self, episode: &Episode) -> Occupancy {
        let mut room = self.scenes[episode.scene].occupancy.clone();
        if episode.is_forced {
            let Poses { agents, tv, .. } = episode.start;
            agents.into_iter().for_each(|agent| room.agent_free.set(agent.cell, true));
            room.object_allowed[tv.heading.index()].set(tv.cell, true);
        }
        room
    }
}
