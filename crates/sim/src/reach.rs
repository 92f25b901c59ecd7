use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use furnmove_scene::{Occupancy, Pose};
use furnmove_task::Heading;

use crate::formation::{Formations, Stance};
use crate::world::{ARRIVAL_DISTANCE, Poses};

struct Node {
    stance: Stance,
    seen: Formations,
    pending: Formations,
}

/// Whether any sequence of actions, however long, takes a legal start to the goal. The search is
/// exhaustive; it tries poses near the goal first, so it usually ends early.
pub fn can_reach_goal(room: &Occupancy, start: &Poses) -> bool {
    let distance = |tv: Pose| (tv.cell - start.goal.cell).manhattan();
    let node_at = |tv: Pose| {
        Stance::new(room, start.goal, tv)
            .map(|stance| Box::new(Node { stance, seen: Formations::default(), pending: Formations::default() }))
    };
    let Some(mut first) = node_at(start.tv) else { return false };
    first.pending = Formations::only(&first.stance, start.agents.map(|agent| agent.cell));
    let mut nodes = HashMap::from([(start.tv, Some(first))]);
    let mut queue = BinaryHeap::from([Reverse((distance(start.tv), start.tv))]);

    while let Some(Reverse((remaining, tv))) = queue.pop() {
        if remaining <= ARRIVAL_DISTANCE {
            return true;
        }
        let Some(Some(node)) = nodes.get_mut(&tv) else { continue };
        if !node.take_solo_steps() {
            continue;
        }
        let (from, reached) = (node.stance, node.seen.clone());
        for next in Heading::ALL.map(|direction| tv.shifted(direction)).into_iter().chain([tv.turned(Heading::RIGHT)]) {
            let Some(node) = nodes.entry(next).or_insert_with(|| node_at(next)) else { continue };
            let was_queued = !node.pending.is_empty();
            node.pending.add_left_standing(&node.stance, &reached, &from);
            if next.cell != tv.cell {
                node.pending.add_carried(&node.stance, &reached, &from);
            }
            if !was_queued && !node.pending.is_empty() {
                queue.push(Reverse((distance(next), next)));
            }
        }
    }
    false
}

impl Node {
    /// Takes in the pending formations and all that solo steps make of them. Tells whether any was new.
    fn take_solo_steps(&mut self) -> bool {
        let mut grew = false;
        loop {
            let fresh = self.pending.drain_into(&self.stance, &mut self.seen);
            if fresh.is_empty() {
                return grew;
            }
            grew = true;
            self.pending.add_stepped(&self.stance, &fresh);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use furnmove_scene::Grid;
    use furnmove_task::Coordination;
    use furnmove_task::random::{Purpose, stream};

    use super::*;
    use crate::StartSampler;
    use crate::testing::{ragged_room, room};

    /// The same question, put to the rules one state and one action at a time.
    fn by_playing(room: &Occupancy, start: Poses) -> bool {
        let pairs = Heading::ALL.map(|relative| Coordination::PassConditioned.pairs(relative).collect::<Vec<_>>());
        let mut seen = HashSet::from([start]);
        let mut pending = vec![start];
        while let Some(poses) = pending.pop() {
            if poses.has_arrived() {
                return true;
            }
            for &actions in &pairs[poses.relative_heading().index()] {
                let mut next = poses;
                next.apply(room, Coordination::PassConditioned, actions);
                if seen.insert(next) {
                    pending.push(next);
                }
            }
        }
        false
    }

    #[test]
    fn agrees_with_playing_every_action() {
        let mut counts = [0; 2];
        for seed in 0..400 {
            let mut stream = stream(seed, Purpose::Start, &[]);
            let room = ragged_room(&mut stream);
            let Some(start) = StartSampler::unchecked(&room).draw_unfiltered(&room, &mut stream) else { continue };
            let expected = by_playing(&room, start);
            assert_eq!(can_reach_goal(&room, &start), expected, "seed {seed}");
            counts[usize::from(expected)] += 1;
        }
        assert!(counts.iter().all(|&count| count >= 30), "both answers should be common: {counts:?}");
    }

    #[test]
    fn finds_a_way_that_needs_the_tv_turned() {
        let mut room = room(Grid::from_fn((7, 20), |_| true));
        let start = Poses {
            agents: [Pose::new(1, 2, Heading::South), Pose::new(5, 2, Heading::North)],
            tv: Pose::new(3, 2, Heading::North),
            goal: Pose::new(3, 16, Heading::North),
        };
        for heading in [0, 1, 2, 3] {
            assert!(can_reach_goal(&room, &start));
            room.object_allowed[heading] = room.agent_free.map(|cell, _| cell.col != 9);
        }
        assert!(!can_reach_goal(&room, &start));
    }
}
