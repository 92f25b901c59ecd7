use furnmove_scene::{Occupancy, Pose};
use furnmove_sim::Poses;
use furnmove_sim::formation::{Formations, Stance, hold_index};
use furnmove_sim::holding::HOLDING_CELLS;
use furnmove_task::Heading;

/// The agents are interchangeable, so a formation is stored in one order only.
const PAIRS: usize = HOLDING_CELLS * (HOLDING_CELLS - 1) / 2;
const UNKNOWN: u8 = u8::MAX;
const NO_STANCE: u32 = u32::MAX;

/// The cost of the cheapest way to one goal, from every pose of the TV and every formation.
///
/// Moving or turning the TV costs 1. An agent's own step costs `solo_cost`, which stands in for the
/// turns that it needs first: the agents' headings are not part of the table.
#[derive(Clone, Debug)]
pub struct DistanceTable {
    shape: (usize, usize),
    /// By heading, row and column: which block of `costs` is that pose's.
    stance_at: Vec<u32>,
    costs: Vec<[u8; PAIRS]>,
    solo_cost: u8,
}

/// Formations that the search has yet to take up at one cost.
#[derive(Clone)]
struct Bucket {
    formations: Vec<Formations>,
    stances: Vec<usize>,
}

impl Bucket {
    fn update(&mut self, stance: usize, add: impl FnOnce(&mut Formations)) {
        let formations = &mut self.formations[stance];
        let was_empty = formations.is_empty();
        add(formations);
        if was_empty && !formations.is_empty() {
            self.stances.push(stance);
        }
    }
}

impl DistanceTable {
    /// Searches backward from the goal. Costs are small whole numbers, so a ring of buckets is the queue.
    pub fn new(room: &Occupancy, goal: Pose, solo_cost: u8) -> Self {
        let shape = room.agent_free.shape();
        let poses = Heading::ALL
            .into_iter()
            .flat_map(|heading| room.object_allowed[heading.index()].cells().map(move |cell| Pose { cell, heading }));
        let stances: Vec<_> = poses.filter_map(|tv| Stance::new(room, goal, tv)).collect();
        let mut table = Self {
            shape,
            stance_at: vec![NO_STANCE; 4 * shape.0 * shape.1],
            costs: vec![[UNKNOWN; PAIRS]; stances.len()],
            solo_cost,
        };
        for (index, stance) in stances.iter().enumerate() {
            if let Some(position) = table.position(stance.tv) {
                table.stance_at[position] = index as u32;
            }
        }

        let mut seen = vec![Formations::default(); stances.len()];
        let ring = usize::from(solo_cost) + 1;
        let mut buckets = vec![Bucket { formations: seen.clone(), stances: Vec::new() }; ring];
        for (index, stance) in stances.iter().enumerate() {
            if (Poses { agents: [stance.tv; 2], tv: stance.tv, goal }).has_arrived() {
                buckets[0].update(index, |formations| *formations = Formations::all(stance));
            }
        }

        for cost in 0..UNKNOWN {
            let [now, after_move, after_step] =
                [0, 1, solo_cost].map(|extra| (usize::from(cost) + usize::from(extra)) % ring);
            for index in std::mem::take(&mut buckets[now].stances) {
                let stance = &stances[index];
                let fresh = buckets[now].formations[index].drain_into(stance, &mut seen[index]);
                if fresh.is_empty() {
                    continue;
                }
                fresh.for_each_unordered(stance, |holds| table.costs[index][pair_index(holds)] = cost);
                buckets[after_step].update(index, |formations| formations.add_stepped(stance, &fresh));
                // Every move is its own reverse, but a right turn is undone by a left one.
                for earlier in Heading::ALL
                    .map(|direction| stance.tv.shifted(direction))
                    .into_iter()
                    .chain([stance.tv.turned(Heading::LEFT)])
                {
                    let Some(other) = table.stance(earlier) else { continue };
                    buckets[after_move].update(other, |formations| {
                        formations.add_left_standing(&stances[other], &fresh, stance);
                        if earlier.cell != stance.tv.cell {
                            formations.add_carried(&stances[other], &fresh, stance);
                        }
                    });
                }
            }
        }
        table
    }

    /// `None` if the goal cannot be reached, or only at a cost above 254.
    pub fn cost(&self, poses: &Poses) -> Option<u8> {
        let [first, second] = poses.agents.map(|agent| hold_index(poses.tv, agent.cell));
        let holds = Some([first?, second?]).filter(|[first, second]| first != second)?;
        Some(self.costs[self.stance(poses.tv)?][pair_index(holds)]).filter(|&cost| cost != UNKNOWN)
    }

    pub fn solo_cost(&self) -> u8 {
        self.solo_cost
    }

    /// The memory that a table for this room takes.
    pub fn bytes_for(room: &Occupancy) -> usize {
        let (rows, cols) = room.agent_free.shape();
        PAIRS * room.object_allowed.iter().map(|allowed| allowed.count()).sum::<usize>()
            + 4 * size_of::<u32>() * rows * cols
    }

    fn position(&self, tv: Pose) -> Option<usize> {
        let ((rows, cols), row, col) = (self.shape, tv.cell.row as usize, tv.cell.col as usize);
        (row < rows && col < cols).then(|| (tv.heading.index() * rows + row) * cols + col)
    }

    fn stance(&self, tv: Pose) -> Option<usize> {
        Some(self.stance_at[self.position(tv)?]).filter(|&index| index != NO_STANCE).map(|index| index as usize)
    }
}

#[inline]
fn pair_index([first, second]: [usize; 2]) -> usize {
    let (low, high) = (first.min(second), first.max(second));
    high * (high - 1) / 2 + low
}
