use std::fmt;

use furnmove_scene::{Cell, Occupancy, Offset, Pose};
use furnmove_task::{AGENTS, Action, Coordination, Heading, JointAction, MAX_STEPS};

use crate::holding::{SEPARATION, can_hold};

/// The TV has arrived when its centre is at most this many cells from the goal's.
pub(crate) const ARRIVAL_DISTANCE: u16 = 1;

const STEP_REWARD: f32 = -0.01;
const FAILURE_REWARD: f32 = -0.02;
const PROGRESS_REWARD: f32 = 1.0;

/// Where everything is. A start is one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Poses {
    pub agents: [Pose; AGENTS],
    pub tv: Pose,
    pub goal: Pose,
}

/// One episode's whole state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct World {
    poses: Poses,
    best_distance: u16,
    steps: u16,
    step_limit: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Termination: the TV reached the goal.
    Success,
    /// Truncation: the steps ran out.
    OutOfTime,
}

/// What one joint step did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    pub succeeded: [bool; AGENTS],
    pub rewards: [f32; AGENTS],
    /// Whether the agents agreed on moving or turning the TV, successfully or not.
    pub handled_tv: bool,
    pub ending: Option<Ending>,
}

impl Outcome {
    /// The rewards as the hundredths that they are, for files that people read.
    pub fn exact_rewards(&self) -> [f64; AGENTS] {
        self.rewards.map(|reward| (f64::from(reward) * 100.0).round() / 100.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EpisodeOver;

impl fmt::Display for EpisodeOver {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the episode has already ended")
    }
}

impl std::error::Error for EpisodeOver {}

pub fn goal_cells(goal: Pose) -> impl Iterator<Item = Cell> {
    Offset::within(1, 2).map(move |offset| goal.cell_at(offset))
}

#[inline]
pub fn goal_covers(goal: Pose, cell: Cell) -> bool {
    let offset = goal.sees(cell);
    offset.rows.abs() <= 1 && offset.cols.abs() <= 2
}

#[inline]
pub fn is_walkable(room: &Occupancy, goal: Pose, cell: Cell) -> bool {
    room.agent_free.get(cell) && !goal_covers(goal, cell)
}

impl Poses {
    /// The Manhattan distance in cells from the TV to the goal.
    #[inline]
    pub fn distance(&self) -> u16 {
        (self.tv.cell - self.goal.cell).manhattan()
    }

    #[inline]
    pub fn has_arrived(&self) -> bool {
        self.distance() <= ARRIVAL_DISTANCE
    }

    /// Agent 1's heading minus agent 0's.
    #[inline]
    pub fn relative_heading(&self) -> Heading {
        self.agents[1].heading - self.agents[0].heading
    }

    /// Moves everything as the actions say, and tells whose action succeeded.
    #[inline]
    pub fn apply(&mut self, room: &Occupancy, coordination: Coordination, actions: JointAction) -> [bool; AGENTS] {
        if self.agree_on_tv(coordination, actions) {
            [self.handle_tv(room, actions[0]); AGENTS]
        } else if coordination == Coordination::Loose || actions.contains(&Action::Pass) {
            std::array::from_fn(|agent| self.act_alone(room, agent, actions[agent]))
        } else {
            [false; AGENTS]
        }
    }

    #[inline]
    fn agree_on_tv(&self, coordination: Coordination, actions: JointAction) -> bool {
        !actions[0].is_solo() && coordination.allows(actions, self.relative_heading())
    }

    /// Carries out an agreed object action, given as agent 0 chose it. Only the end pose is tested.
    #[inline]
    fn handle_tv(&mut self, room: &Occupancy, action: Action) -> bool {
        let facing = self.agents[0].heading;
        let mut moved = *self;
        match action {
            Action::MoveWithObject(direction) => {
                moved.tv = self.tv.shifted(facing + direction);
                moved.agents = self.agents.map(|agent| agent.shifted(facing + direction));
            }
            Action::MoveObject(direction) => moved.tv = self.tv.shifted(facing + direction),
            _ => moved.tv = self.tv.turned(Heading::RIGHT),
        }
        let agent_fits = |agent: &Pose| match action {
            Action::MoveWithObject(_) => is_walkable(room, self.goal, agent.cell),
            _ => can_hold(moved.tv, agent.cell),
        };
        let fits =
            room.object_allowed[moved.tv.heading.index()].get(moved.tv.cell) && moved.agents.iter().all(agent_fits);
        if fits {
            *self = moved;
        }
        fits
    }

    #[inline]
    fn act_alone(&mut self, room: &Occupancy, agent: usize, action: Action) -> bool {
        let pose = self.agents[agent];
        self.agents[agent] = match action {
            Action::Pass => pose,
            Action::RotateLeft => pose.turned(Heading::LEFT),
            Action::RotateRight => pose.turned(Heading::RIGHT),
            Action::MoveAhead if self.can_stand(room, agent, pose.cell.step(pose.heading)) => {
                pose.shifted(pose.heading)
            }
            _ => return false,
        };
        true
    }

    /// Whether `agent` may step onto `cell` while everything else stays.
    #[inline]
    pub fn can_stand(&self, room: &Occupancy, agent: usize, cell: Cell) -> bool {
        is_walkable(room, self.goal, cell)
            && can_hold(self.tv, cell)
            && (cell - self.agents[1 - agent].cell).chebyshev() >= SEPARATION
    }
}

impl World {
    pub fn new(start: Poses) -> Self {
        Self::cut_after(start, MAX_STEPS)
    }

    /// An episode that runs out of time early, as training may want.
    pub fn cut_after(start: Poses, steps: u16) -> Self {
        Self { poses: start, best_distance: start.distance(), steps: 0, step_limit: steps.min(MAX_STEPS) }
    }

    pub fn poses(&self) -> &Poses {
        &self.poses
    }

    pub fn steps(&self) -> u16 {
        self.steps
    }

    #[inline]
    pub fn ending(&self) -> Option<Ending> {
        if self.best_distance <= ARRIVAL_DISTANCE {
            Some(Ending::Success)
        } else {
            (self.steps >= self.step_limit).then_some(Ending::OutOfTime)
        }
    }

    #[inline]
    pub fn step(
        &mut self,
        room: &Occupancy,
        coordination: Coordination,
        actions: JointAction,
    ) -> Result<Outcome, EpisodeOver> {
        if self.ending().is_some() {
            return Err(EpisodeOver);
        }
        let handled_tv = self.poses.agree_on_tv(coordination, actions);
        let succeeded = self.poses.apply(room, coordination, actions);
        self.steps += 1;

        let distance = self.poses.distance();
        let progress = if distance < self.best_distance { PROGRESS_REWARD } else { 0.0 };
        self.best_distance = self.best_distance.min(distance);
        let rewards = succeeded.map(|succeeded| STEP_REWARD + progress + if succeeded { 0.0 } else { FAILURE_REWARD });
        Ok(Outcome { succeeded, rewards, handled_tv, ending: self.ending() })
    }
}

#[cfg(test)]
mod tests {
    use Action::{MoveAhead, MoveWithObject, Pass, RotateLeft, RotateObjectRight};
    use Heading::{East, North, South, West};

    use super::*;
    use crate::testing::open_room;

    /// The agents face each other across the TV, with the goal three cells east.
    fn start() -> Poses {
        Poses {
            agents: [Pose::new(10, 5, North), Pose::new(6, 5, South)],
            tv: Pose::new(8, 5, North),
            goal: Pose::new(8, 8, North),
        }
    }

    const CARRY_EAST: JointAction = [MoveWithObject(Heading::RIGHT), MoveWithObject(Heading::LEFT)];

    fn step(world: &mut World, actions: JointAction) -> Outcome {
        world.step(&open_room(16, 16), Coordination::PassConditioned, actions).unwrap()
    }

    #[test]
    fn carrying_to_the_goal_pays_for_progress_and_terminates() {
        let mut world = World::new(start());
        let first = step(&mut world, CARRY_EAST);
        assert_eq!((first.rewards, first.ending), ([0.99; 2], None));
        assert_eq!(step(&mut world, CARRY_EAST).ending, Some(Ending::Success));
        assert_eq!(world.step(&open_room(16, 16), Coordination::PassConditioned, CARRY_EAST), Err(EpisodeOver));
    }

    #[test]
    fn only_a_passer_succeeds_in_an_uncoordinated_pair() {
        let mut world = World::new(start());
        assert_eq!(step(&mut world, [RotateLeft, RotateLeft]).succeeded, [false, false]);
        assert_eq!(step(&mut world, [Pass, RotateObjectRight]).succeeded, [true, false]);
        assert_eq!(world.poses(), &start());
    }

    #[test]
    fn the_last_step_truncates_unless_it_succeeds() {
        for (last, ending) in [([Pass; 2], Ending::OutOfTime), (CARRY_EAST, Ending::Success)] {
            let mut world = World::new(start());
            step(&mut world, CARRY_EAST);
            (2..MAX_STEPS).for_each(|_| assert_eq!(step(&mut world, [Pass; 2]).ending, None));
            assert_eq!(step(&mut world, last).ending, Some(ending));
        }
    }

    #[test]
    fn under_loose_coordination_agent_zero_moves_first() {
        let mut poses = Poses { agents: [Pose::new(10, 3, East), Pose::new(10, 6, West)], ..start() };
        assert_eq!(poses.apply(&open_room(16, 16), Coordination::Loose, [MoveAhead; 2]), [true, false]);
    }
}
