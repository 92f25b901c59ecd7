use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::take;

use furnmove_scene::{Occupancy, Pose};
use rustc_hash::FxHashMap;

use crate::formation::{Places, Row, Sieve, Stance};
use crate::poses::{ARRIVAL_DISTANCE, Poses};

/// Regrouping makes hundreds of formations out of one. It waits until moves alone lead this many cells astray.
const PATIENCE: u16 = 2;
/// A search that has met more poses than this regroups at once, so that it comes back to each pose less often.
const EASY_POSES: usize = 150;

struct Node<const K: usize> {
    stance: Stance,
    seen: Vec<Places>,
    /// The formations from which no move, and no solo step, has been tried yet.
    unmoved: Vec<Row<K>>,
    unstepped: Vec<Row<K>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Job {
    Move,
    Regroup,
}

/// Whether any sequence of actions, however long, takes a legal FurnMove start to the goal. The search is
/// exhaustive; it tries poses near the goal first, so it usually ends early.
pub fn can_reach_goal(room: &Occupancy, start: &Poses) -> bool {
    // Where two agents cannot go, three cannot, and that is far quicker to find out.
    search::<1>(room, start) && (start.agents.len() == 2 || search::<2>(room, start))
}

/// For the first `K + 1` agents.
fn search<const K: usize>(room: &Occupancy, start: &Poses) -> bool {
    let distance = |tv: Pose| (tv.cell - start.goal.cell).manhattan();
    let node_at = |tv: Pose| Stance::new(room, start.goal, tv).map(Node::<K>::new);
    let (Some(mut first), mut sieve) = (node_at(start.tv), Sieve::default()) else { return false };
    sieve.add_one(&first.stance, &start.agents[..=K]);
    first.take_in(&mut sieve);
    let mut nodes = FxHashMap::from_iter([(start.tv, Some(first))]);
    let jobs =
        |tv| [(0, Job::Move), (PATIENCE, Job::Regroup)].map(|(wait, job)| Reverse((distance(tv) + wait, job, tv)));
    let mut queue = BinaryHeap::from(jobs(start.tv));

    while let Some(Reverse((_, job, tv))) = queue.pop() {
        if distance(tv) <= ARRIVAL_DISTANCE {
            return true;
        }
        let is_hard = nodes.len() > EASY_POSES;
        let Some(Some(node)) = nodes.get_mut(&tv) else { continue };
        if job == Job::Regroup || is_hard {
            node.regroup(&mut sieve);
        }
        if node.unmoved.is_empty() {
            continue;
        }
        let (next_poses, rows) = (node.stance.next_poses(), take(&mut node.unmoved));
        for next in next_poses {
            let Some(node) = nodes.entry(next).or_insert_with(|| node_at(next)) else { continue };
            let was_idle = [&node.unmoved, &node.unstepped].map(Vec::is_empty);
            sieve.add_moved(next, &rows, tv);
            if node.take_in(&mut sieve) {
                queue
                    .extend(jobs(next).into_iter().zip(was_idle).filter_map(|(job, was_idle)| was_idle.then_some(job)));
            }
        }
    }
    false
}

impl<const K: usize> Node<K> {
    fn new(stance: Stance) -> Box<Self> {
        Box::new(Self { seen: vec![0; stance.formations(K)], stance, unmoved: Vec::new(), unstepped: Vec::new() })
    }

    /// Tells whether any formation was new.
    fn take_in(&mut self, sieve: &mut Sieve<K>) -> bool {
        let known = self.unmoved.len();
        sieve.sift(&self.stance, &mut self.seen, &mut self.unmoved);
        self.unstepped.extend_from_slice(&self.unmoved[known..]);
        self.unmoved.len() > known
    }

    /// Takes in all that solo steps lead to.
    fn regroup(&mut self, sieve: &mut Sieve<K>) {
        while !self.unstepped.is_empty() {
            sieve.add_stepped(&self.unstepped);
            self.unstepped.clear();
            self.take_in(sieve);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use furnmove_scene::Grid;
    use furnmove_task::random::{Purpose, stream};
    use furnmove_task::{Coordination, Heading, PerAgent, Variant};

    use super::*;
    use crate::StartSampler;
    use crate::testing::{ragged_room, room};

    /// The same question, put to the rules one state and one action at a time. Turning always succeeds, so a state
    /// is kept with all agents facing north.
    fn by_playing(room: &Occupancy, start: Poses) -> bool {
        let facing = |poses: Poses, heading| Poses { agents: poses.agents.map(|at| Pose { heading, ..at }), ..poses };
        let options: Vec<_> = start.variant().coordinated(Coordination::PassConditioned, Default::default()).collect();
        let (mut seen, mut pending) = (HashSet::new(), vec![start]);
        while let Some(poses) = pending.pop() {
            if poses.has_arrived() {
                return true;
            }
            for (heading, &actions) in Heading::ALL.into_iter().flat_map(|to| options.iter().map(move |it| (to, it))) {
                let mut next = facing(poses, heading);
                next.apply(room, Coordination::PassConditioned, actions);
                if next.agents.map(|at| at.cell) != poses.agents.map(|at| at.cell) || next.tv != poses.tv {
                    pending.extend(seen.insert(facing(next, Heading::North)).then_some(next));
                }
            }
        }
        false
    }

    #[test]
    fn agrees_with_playing_every_action() {
        for variant in [Variant::STANDARD, Variant::THREE_AGENTS] {
            let (mut counts, mut stopped_by_the_third) = ([0; 2], 0);
            for seed in 0..400 {
                let mut stream = stream(seed, Purpose::Start, &[]);
                let room = ragged_room(&mut stream);
                let sampler = StartSampler::unchecked(&room, variant);
                let Some(start) = sampler.draw_unfiltered(&room, &mut stream) else { continue };
                let expected = by_playing(&room, start);
                assert_eq!(can_reach_goal(&room, &start), expected, "{variant}, seed {seed}");
                counts[usize::from(expected)] += 1;
                let pair = Poses { agents: PerAgent::from_fn(2, |agent| start.agents[agent]), ..start };
                stopped_by_the_third += usize::from(!expected && can_reach_goal(&room, &pair));
            }
            assert!(counts.iter().all(|&count| count >= 30), "both answers should be common: {counts:?}");
            assert_eq!(stopped_by_the_third >= 5, variant.agents == 3);
        }
    }

    #[test]
    fn finds_a_way_that_needs_the_tv_turned() {
        let mut room = room(Grid::from_fn((7, 20), |_| true));
        let agents = [Pose::new(1, 2, Heading::South), Pose::new(5, 2, Heading::North)];
        let start = Poses::carrying(agents, Pose::new(3, 2, Heading::North), Pose::new(3, 16, Heading::North));
        for heading in [0, 1, 2, 3] {
            assert!(can_reach_goal(&room, &start));
            room.object_allowed[heading] = room.agent_free.map(|cell, _| cell.col != 9);
        }
        assert!(!can_reach_goal(&room, &start));
    }
}
