//! Facts about the world that a network is asked to predict in training, and that its critic is told.
//! Flags are ±1, and everything else is scaled to about that range.

use furnmove_scene::{Occupancy, Offset, Pose};
use furnmove_sim::{Poses, is_walkable};
use furnmove_task::{Heading, Maneuver};

use crate::{Lesson, Stage};

/// Targets for one frame's encoding, in the agent's frame.
pub const PERCEPT_TARGETS: usize = 89;
/// Targets for what an agent believes after the talk, in the TV's frame.
pub const BELIEF_TARGETS: usize = 48;
pub const CRITIC_FACTS: usize = 6 + 2 * Maneuver::COUNT;

/// Regression targets, each with the weight of its squared error. A weight is 0 for what cannot be known.
#[derive(Clone, Debug, Default)]
pub struct Targets {
    pub values: Vec<f32>,
    pub weights: Vec<f32>,
}

impl Targets {
    fn number(&mut self, value: f32, weight: f32) {
        self.values.push(value);
        self.weights.push(weight);
    }

    fn flag(&mut self, flag: bool, weight: f32) {
        self.number(sign(flag), weight);
    }

    fn heading(&mut self, heading: Heading, weight: f32) {
        Heading::ALL.into_iter().for_each(|option| self.flag(option == heading, weight));
    }

    fn near_offset(&mut self, offset: Offset, weight: f32) {
        [offset.rows, offset.cols].into_iter().for_each(|cells| self.number(f32::from(cells) / 3.0, weight));
    }

    /// Twice: on an even scale, and on one that is finest over the last few cells.
    fn far_offset(&mut self, offset: Offset, weight: f32) {
        for cells in [offset.rows, offset.cols].map(f32::from) {
            self.number((cells / 10.0).clamp(-2.5, 2.5), weight);
            self.number(cells / (cells.abs() + 2.0), weight);
        }
    }

    /// Appends [`PERCEPT_TARGETS`] entries.
    pub fn add_percept(&mut self, room: &Occupancy, poses: &Poses, goal_in_view: bool, agent: usize) {
        let (own, tv) = (poses.agents[agent], poses.tv);
        self.heading(tv.heading - own.heading, 0.2);
        self.near_offset(own.sees(tv.cell), 0.3);
        self.near_offset(own.sees(poses.agents[1 - agent].cell), 0.05);
        self.flag(goal_in_view, 0.3);
        self.far_offset(own.sees(poses.goal.cell), 2.0 * f32::from(goal_in_view));
        for moved in Heading::ALL.map(|direction| tv.shifted(own.heading + direction)) {
            self.flag(room.object_allowed[moved.heading.index()].get(moved.cell), 0.05);
        }
        // The floor from 1 to 8 cells ahead, and up to 4 to either side.
        for offset in (1..=8).flat_map(|ahead| (-4..=4).map(move |right| Offset::new(-ahead, right))) {
            self.flag(
                is_walkable(room, poses.goal, own.cell_at(offset)),
                if offset.manhattan() <= 3 { 0.06 } else { 0.02 },
            );
        }
    }

    /// Appends [`BELIEF_TARGETS`] entries.
    pub fn add_belief(&mut self, stage: &Stage, poses: &Poses, lesson: &Lesson, agent: usize) {
        let (own, tv) = (poses.agents[agent], poses.tv);
        self.heading(tv.heading - own.heading, 0.1);
        self.near_offset(tv.sees(own.cell), 0.3);
        self.near_offset(tv.sees(poses.agents[1 - agent].cell), 0.15);
        self.flag(lesson.lookout.goal_seen, 0.2);
        self.far_offset(tv.sees(poses.goal.cell), f32::from(lesson.lookout.goal_seen));
        for &maneuver in Maneuver::ALL[..=Maneuver::Spin.index()].iter().chain(&[Maneuver::Step(agent)]) {
            self.flag(lesson.possible.contains(maneuver), 0.1);
        }
        for offset in Offset::within(2, 2) {
            let cell = Pose { heading: tv.heading, ..own }.cell_at(offset);
            self.flag(is_walkable(stage.room(), poses.goal, cell), if offset.manhattan() == 1 { 0.1 } else { 0.03 });
        }
    }
}

fn sign(flag: bool) -> f32 {
    if flag { 1.0 } else { -1.0 }
}

/// [`CRITIC_FACTS`] numbers.
pub fn critic_facts(poses: &Poses, lesson: &Lesson) -> impl Iterator<Item = f32> + use<> {
    let straight = f32::from(poses.distance());
    let cost = lesson.cost.map_or(straight, f32::from);
    let summary = [
        (cost / 20.0).min(4.0),
        cost / (cost + 4.0),
        ((cost - straight) / 8.0).min(4.0),
        sign(lesson.cost.is_some()),
        sign(lesson.lookout.goal_seen),
        sign(lesson.lookout.goal_in_view.contains(&true)),
    ];
    summary.into_iter().chain(lesson.best.indicator()).chain(lesson.possible.indicator())
}
