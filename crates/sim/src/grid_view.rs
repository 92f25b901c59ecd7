use furnmove_scene::{Cell, Occupancy, Offset};
use furnmove_task::{GRID_CHANNELS, GRID_SIDE};

use crate::holding::is_body;
use crate::world::{Outcome, Poses, goal_covers, is_walkable};

const OWN_ROW: i16 = GRID_SIDE as i16 - 1;
const OWN_COL: i16 = GRID_SIDE as i16 / 2;

const TV_ALLOWED: usize = 0;
const WALKABLE: usize = 1;
const VISITED: usize = 2;
/// The first of four, by the partner's relative heading.
const PARTNER: usize = 3;
const TV: usize = 7;
const GOAL: usize = 8;

/// The cells that the grid observation shows as visited.
#[derive(Clone, Debug, Default)]
pub struct Trail(Vec<Cell>);

impl Trail {
    /// `after` holds the poses after the step.
    #[inline]
    pub fn record(&mut self, outcome: &Outcome, after: &Poses) {
        if outcome.handled_tv && self.0.last() != Some(&after.tv.cell) {
            self.0.push(after.tv.cell);
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl FromIterator<Cell> for Trail {
    fn from_iter<I: IntoIterator<Item = Cell>>(cells: I) -> Self {
        Self(cells.into_iter().collect())
    }
}

/// What an agent sees in the gridworld. It stands at the bottom centre and faces up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GridView([[u16; GRID_SIDE]; GRID_SIDE]);

impl GridView {
    pub fn new(room: &Occupancy, poses: &Poses, trail: &Trail, agent: usize) -> Self {
        let (own, partner) = (poses.agents[agent], poses.agents[1 - agent]);
        let channels_at = |cell: Cell| {
            let tv_allowed = room.object_allowed.iter().any(|allowed| allowed.get(cell));
            let known = tv_allowed || room.agent_free.get(cell);
            u16::from(tv_allowed) << TV_ALLOWED
                | u16::from(is_walkable(room, poses.goal, cell)) << WALKABLE
                | u16::from(cell == partner.cell) << (PARTNER + (partner.heading - own.heading).index())
                | u16::from(known && is_body(poses.tv, cell)) << TV
                | u16::from(known && goal_covers(poses.goal, cell)) << GOAL
        };
        let mut cells: [[u16; GRID_SIDE]; GRID_SIDE] = std::array::from_fn(|row| {
            std::array::from_fn(|col| channels_at(own.cell_at(Offset::new(row as i16 - OWN_ROW, col as i16 - OWN_COL))))
        });
        for offset in trail.0.iter().map(|&cell| own.sees(cell)) {
            let row = cells.get_mut((offset.rows + OWN_ROW) as usize);
            if let Some(channels) = row.and_then(|row| row.get_mut((offset.cols + OWN_COL) as usize)) {
                *channels |= 1 << VISITED;
            }
        }
        Self(cells)
    }

    pub fn get(&self, channel: usize, row: usize, col: usize) -> bool {
        debug_assert!(channel < GRID_CHANNELS);
        self.0[row][col] >> channel & 1 == 1
    }
}

#[cfg(test)]
mod tests {
    use furnmove_scene::Pose;
    use furnmove_task::Heading::{East, North, South};

    use super::*;
    use crate::testing::open_room;

    #[test]
    fn the_view_turns_with_the_agent() {
        let poses = Poses {
            agents: [Pose::new(5, 2, East), Pose::new(7, 5, South)],
            tv: Pose::new(5, 5, North),
            goal: Pose::new(2, 9, North),
        };
        let view = GridView::new(&open_room(12, 12), &poses, &Trail::from_iter([Cell::new(5, 4), Cell::new(5, 0)]), 0);
        let lit = |channel| {
            (0..225).map(|i| (i / 15, i % 15)).filter(|&(row, col)| view.get(channel, row, col)).collect::<Vec<_>>()
        };
        assert_eq!(lit(PARTNER + 1), [(11, 9)]);
        assert_eq!(lit(VISITED), [(12, 7)]);
        assert_eq!([lit(TV).len(), lit(GOAL).len(), lit(TV_ALLOWED).len(), lit(WALKABLE).len()], [13, 15, 120, 105]);
    }
}
