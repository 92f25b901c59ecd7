use furnmove_scene::{Cell, Occupancy, Pose, Scene};
use furnmove_task::random::{Purpose, Stream, stream};
use furnmove_task::{AGENTS, Heading};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::holding::{HOLDING_OFFSETS, SEPARATION};
use crate::reach::can_reach_goal;
use crate::world::{Poses, goal_cells, goal_covers};

/// A room in which this many draws find no playable start is refused.
const PROBES: usize = 2000;
/// The reference gives up on a shuffle of holding cells after this many pairs.
const PAIRS_TRIED: usize = 101;

/// A scene that is known to be playable.
#[derive(Clone, Debug)]
pub struct Arena {
    pub scene: Scene,
    pub sampler: StartSampler,
}

impl Arena {
    /// `None` if the room is too tight to play.
    pub fn new(scene: Scene) -> Option<Self> {
        Some(Self { sampler: StartSampler::new(&scene.occupancy)?, scene })
    }
}

/// Draws starts in one room, which every method is given again.
#[derive(Clone, Debug)]
pub struct StartSampler {
    tv_sites: Vec<Site>,
    goal_sites: Vec<Site>,
}

/// A cell, and the headings at which something fits there.
#[derive(Clone, Copy, Debug)]
struct Site {
    cell: Cell,
    fits: [bool; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampled {
    pub start: Poses,
    /// Earlier draws that were already a success, or could not reach the goal.
    pub redrawn: u32,
}

impl StartSampler {
    /// `None` if the room is too tight to play.
    pub fn new(room: &Occupancy) -> Option<Self> {
        let sampler = Self::unchecked(room);
        let mut stream = stream(0, Purpose::Start, &[]);
        let mut draws = (0..PROBES).filter_map(|_| sampler.draw_unfiltered(room, &mut stream));
        draws.any(|start| is_playable(room, &start)).then_some(sampler)
    }

    pub(crate) fn unchecked(room: &Occupancy) -> Self {
        let sites = |fits: &dyn Fn(Pose) -> bool| {
            let site = |cell| Site { cell, fits: Heading::ALL.map(|heading| fits(Pose { cell, heading })) };
            room.agent_free.cells().map(site).filter(|site| site.fits.contains(&true)).collect()
        };
        Self {
            tv_sites: sites(&|tv| room.object_allowed[tv.heading.index()].get(tv.cell)),
            goal_sites: sites(&|goal| goal_cells(goal).all(|cell| room.agent_free.get(cell))),
        }
    }

    pub fn draw(&self, room: &Occupancy, stream: &mut Stream) -> Sampled {
        let mut redrawn = 0;
        loop {
            match self.draw_unfiltered(room, stream) {
                Some(start) if is_playable(room, &start) => return Sampled { start, redrawn },
                Some(_) => redrawn += 1,
                None => {}
            }
        }
    }

    /// One attempt at a playable start with a given goal.
    pub fn try_with_goal(&self, room: &Occupancy, goal: Pose, stream: &mut Stream) -> Option<Poses> {
        let (tv, agents) = self.draw_carriers(room, stream)?;
        let start = Poses { agents, tv, goal };
        (is_clear_of(agents, goal) && is_playable(room, &start)).then_some(start)
    }

    /// The reference's draw; `None` where one of its stages finds nothing.
    pub fn draw_unfiltered(&self, room: &Occupancy, stream: &mut Stream) -> Option<Poses> {
        let (tv, agents) = self.draw_carriers(room, stream)?;
        let mut sites = self.goal_sites.clone();
        while !sites.is_empty() {
            let Site { cell, fits } = sites.swap_remove(stream.random_range(0..sites.len()));
            let fits = Heading::ALL.map(|heading| fits[heading.index()] && is_clear_of(agents, Pose { cell, heading }));
            if let Some(goal) = (Site { cell, fits }).draw_pose(stream) {
                return Some(Poses { agents, tv, goal });
            }
        }
        None
    }

    fn draw_carriers(&self, room: &Occupancy, stream: &mut Stream) -> Option<(Pose, [Pose; AGENTS])> {
        if self.tv_sites.is_empty() {
            return None;
        }
        let tv = self.tv_sites[stream.random_range(0..self.tv_sites.len())].draw_pose(stream)?;
        let mut holds: Vec<_> = HOLDING_OFFSETS
            .iter()
            .map(|&offset| tv.cell_at(offset))
            .filter(|&cell| room.agent_free.get(cell))
            .collect();
        holds.shuffle(stream);
        let pairs = (0..holds.len()).flat_map(|first| (first + 1..holds.len()).map(move |second| [first, second]));
        let mut cells = (pairs.take(PAIRS_TRIED).map(|pair| pair.map(|index| holds[index])))
            .find(|&[first, second]| (first - second).chebyshev() >= SEPARATION)?;
        cells.shuffle(stream);
        Some((tv, cells.map(|cell| Pose { cell, heading: face_toward(tv.cell, cell, stream) })))
    }
}

impl Site {
    fn draw_pose(self, stream: &mut Stream) -> Option<Pose> {
        let mut headings = Heading::ALL;
        headings.shuffle(stream);
        headings.into_iter().find(|heading| self.fits[heading.index()]).map(|heading| Pose { cell: self.cell, heading })
    }
}

fn is_clear_of(agents: [Pose; AGENTS], goal: Pose) -> bool {
    !agents.iter().any(|agent| goal_covers(goal, agent.cell))
}

fn is_playable(room: &Occupancy, start: &Poses) -> bool {
    !start.has_arrived() && can_reach_goal(room, start)
}

/// Along a random axis toward `target`, or either way if `from` is level with it on that axis.
fn face_toward(target: Cell, from: Cell, stream: &mut Stream) -> Heading {
    let offset = target - from;
    let (ahead, increasing) =
        if stream.random() { (offset.rows, Heading::South) } else { (offset.cols, Heading::East) };
    if ahead > 0 || (ahead == 0 && stream.random()) { increasing } else { increasing + Heading::BACK }
}

#[cfg(test)]
mod tests {
    use furnmove_scene::Grid;

    use super::*;
    use crate::testing::{open_room, room};

    #[test]
    fn sampled_starts_are_legal() {
        for seed in 0..20 {
            let room = furnmove_scene::generate(seed, 0).occupancy;
            let sampler = StartSampler::new(&room).unwrap();
            let mut stream = stream(seed, Purpose::Start, &[]);
            for _ in 0..20 {
                let start = sampler.draw(&room, &mut stream).start;
                assert!(room.object_allowed[start.tv.heading.index()].get(start.tv.cell));
                assert!(goal_cells(start.goal).all(|cell| room.agent_free.get(cell)));
                assert!(start.distance() > 1);
                for (index, agent) in start.agents.into_iter().enumerate() {
                    assert!(start.can_stand(&room, index, agent.cell));
                    assert!(agent.sees(start.tv.cell).rows <= 0, "the TV is behind {agent:?} in {start:?}");
                }
            }
        }
    }

    #[test]
    fn starts_that_cannot_reach_the_goal_are_redrawn_and_counted() {
        let two_rooms = room(Grid::from_fn((8, 24), |cell| !(8..16).contains(&cell.col)));
        let sampler = StartSampler::new(&two_rooms).unwrap();
        let mut stream = stream(1, Purpose::Start, &[]);
        let draws: Vec<_> = (0..100).map(|_| sampler.draw(&two_rooms, &mut stream)).collect();
        assert!(draws.iter().all(|draw| (draw.start.tv.cell.col < 8) == (draw.start.goal.cell.col < 8)));
        assert!(draws.iter().map(|draw| draw.redrawn).sum::<u32>() > 50);
    }

    #[test]
    fn a_room_without_space_for_the_goal_is_refused() {
        assert!(StartSampler::new(&open_room(2, 30)).is_none());
        assert!(StartSampler::new(&room(Grid::from_fn((9, 9), |_| false))).is_none());
    }
}
