use furnmove_scene::{Cell, Occupancy, Offset};
use furnmove_spec::GRID_SIDE;
use serde::{Deserialize, Serialize};

use crate::holding::is_body;
use crate::poses::{Poses, goal_covers, is_walkable};
use crate::world::Outcome;

const OWN_ROW: i16 = GRID_SIDE as i16 - 1;
const OWN_COL: i16 = GRID_SIDE as i16 / 2;

const TV_ALLOWED: usize = 0;
const WALKABLE: usize = 1;
const VISITED: usize = 2;
/// The first of four for each partner, by its relative heading. The TV's and the goal's come after them.
const PARTNER: usize = 3;

/// The cells that the grid observation shows as visited.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
        let (own, tv_channel) = (poses.agents[agent], poses.variant().grid_channels() - 2);
        let channels_at = |cell: Cell| {
            let tv_allowed = room.object_allowed.iter().any(|allowed| allowed.get(cell));
            let known = tv_allowed || room.agent_free.get(cell);
            u16::from(tv_allowed) << TV_ALLOWED
                | u16::from(is_walkable(room, poses.goal, cell)) << WALKABLE
                | u16::from(known && is_body(poses.tv, cell)) << tv_channel
                | u16::from(known && goal_covers(poses.goal, cell)) << (tv_channel + 1)
        };
        let mut cells: [[u16; GRID_SIDE]; GRID_SIDE] = std::array::from_fn(|row| {
            std::array::from_fn(|col| channels_at(own.cell_at(Offset::new(row as i16 - OWN_ROW, col as i16 - OWN_COL))))
        });
        let partners = (poses.agents.others(agent).enumerate())
            .map(|(place, partner)| (partner.cell, PARTNER + 4 * place + (partner.heading - own.heading).index()));
        for (cell, channel) in trail.0.iter().map(|&cell| (cell, VISITED)).chain(partners) {
            let offset = own.sees(cell);
            let row = cells.get_mut((offset.rows + OWN_ROW) as usize);
            if let Some(channels) = row.and_then(|row| row.get_mut((offset.cols + OWN_COL) as usize)) {
                *channels |= 1 << channel;
            }
        }
        Self(cells)
    }

    /// A bit for each channel.
    pub fn channels(&self, row: usize, col: usize) -> u16 {
        self.0[row][col]
    }

    pub fn get(&self, channel: usize, row: usize, col: usize) -> bool {
        self.0[row][col] >> channel & 1 == 1
    }
}

#[cfg(test)]
mod tests {
    use furnmove_scene::Pose;
    use furnmove_spec::Heading::{East, North, South};

    use super::*;
    use crate::testing::open_room;

    fn poses<const N: usize>(agents: [Pose; N]) -> Poses {
        Poses::carrying(agents, Pose::new(5, 5, North), Pose::new(2, 9, North))
    }

    fn lit(view: &GridView, channel: usize) -> Vec<(usize, usize)> {
        (0..225).map(|i| (i / 15, i % 15)).filter(|&(row, col)| view.get(channel, row, col)).collect()
    }

    #[test]
    fn the_view_turns_with_the_agent() {
        let poses = poses([Pose::new(5, 2, East), Pose::new(7, 5, South)]);
        let view = GridView::new(&open_room(12, 12), &poses, &Trail::from_iter([Cell::new(5, 4), Cell::new(5, 0)]), 0);
        assert_eq!(lit(&view, PARTNER + 1), [(11, 9)]);
        assert_eq!(lit(&view, VISITED), [(12, 7)]);
        assert_eq!([7, 8, TV_ALLOWED, WALKABLE].map(|channel| lit(&view, channel).len()), [13, 15, 120, 105]);
    }

    #[test]
    fn of_three_agents_the_next_one_comes_first() {
        let poses = poses([Pose::new(3, 5, North), Pose::new(5, 2, East), Pose::new(7, 5, South)]);
        let view = GridView::new(&open_room(12, 12), &poses, &Trail::default(), 1);
        assert_eq!([lit(&view, 4), lit(&view, 10)], [[(11, 9)], [(11, 5)]]);
        assert!((3..13).map(|channel| lit(&view, channel).len()).eq([0, 1, 0, 0, 0, 0, 0, 1, 13, 15]));
    }
}
