use furnmove_sim::Poses;
use furnmove_task::{AGENTS, Coordination, Heading, JointAction, Maneuver};

use crate::{Lookout, Stage};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ManeuverSet(u16);

impl ManeuverSet {
    pub fn contains(self, maneuver: Maneuver) -> bool {
        self.0 >> maneuver.index() & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Maneuver> {
        Maneuver::ALL.into_iter().filter(move |&maneuver| self.contains(maneuver))
    }

    /// 1 for each member, in index order.
    pub fn indicator(self) -> [f32; Maneuver::COUNT] {
        Maneuver::ALL.map(|maneuver| f32::from(self.contains(maneuver)))
    }
}

impl FromIterator<Maneuver> for ManeuverSet {
    fn from_iter<I: IntoIterator<Item = Maneuver>>(maneuvers: I) -> Self {
        Self(maneuvers.into_iter().fold(0, |bits, maneuver| bits | 1 << maneuver.index()))
    }
}

/// The actions that make up a maneuver at these headings.
pub fn joint_action(maneuver: Maneuver, poses: &Poses) -> JointAction {
    std::array::from_fn(|agent| maneuver.action(agent, poses.tv.heading - poses.agents[agent].heading))
}

/// What the teacher says about one state.
#[derive(Clone, Copy, Debug)]
pub struct Lesson {
    /// Every equally good choice. Empty at the goal, and where the teacher knows no way to it.
    pub best: ManeuverSet,
    /// The maneuvers that would succeed.
    pub possible: ManeuverSet,
    /// The cost of the cheapest way to the goal.
    pub cost: Option<u8>,
    pub(crate) lookout: Lookout,
}

impl Lesson {
    /// Call this for every state of an episode, in order: `lookout` takes note of what is in view.
    pub fn new(stage: &Stage, poses: &Poses, lookout: &mut Lookout) -> Self {
        lookout.observe(&stage.screens, poses);
        let results = Maneuver::ALL.map(|maneuver| {
            let mut after = *poses;
            let succeeded = after.apply(stage.room(), Coordination::PassConditioned, joint_action(maneuver, poses));
            (succeeded == [true; AGENTS]).then_some(after)
        });
        let possible = Maneuver::ALL.into_iter().filter(|maneuver| results[maneuver.index()].is_some()).collect();
        let cost = stage.table.cost(poses);
        let best = match (cost, lookout.turns(poses)) {
            (None | Some(0), _) => ManeuverSet::default(),
            (Some(cost), turns) if turns.is_empty() => toward_goal(stage, poses, cost, &results),
            (Some(_), turns) => turns,
        };
        Self { best, possible, cost, lookout: *lookout }
    }

    pub fn goal_in_view(&self, agent: usize) -> bool {
        self.lookout.goal_in_view[agent]
    }
}

/// The moves on a cheapest way. An agent turns for a step only when no move is as good, which is
/// when the obstacle is near enough for the reason to be seen.
fn toward_goal(stage: &Stage, poses: &Poses, cost: u8, results: &[Option<Poses>; Maneuver::COUNT]) -> ManeuverSet {
    let saves =
        |after: &Poses, price: u8| stage.table.cost(after).is_some_and(|left| Some(left) == cost.checked_sub(price));
    let price = |maneuver| if matches!(maneuver, Maneuver::Step(_)) { stage.table.solo_cost() } else { 1 };
    let moves: ManeuverSet = (Maneuver::ALL.into_iter())
        .filter(|&maneuver| results[maneuver.index()].is_some_and(|after| saves(&after, price(maneuver))))
        .collect();
    if !moves.is_empty() {
        return moves;
    }
    let step_helps = |agent: usize, turn: Heading| {
        let mut after = *poses;
        after.agents[agent] = poses.agents[agent].shifted(poses.agents[agent].heading + turn);
        saves(&after, stage.table.solo_cost())
    };
    let turns = |[left, right]: [Heading; 2]| -> ManeuverSet {
        let options = (0..AGENTS)
            .flat_map(|agent| [(agent, left, Maneuver::TurnLeft(agent)), (agent, right, Maneuver::TurnRight(agent))]);
        options.filter(|&(agent, turn, _)| step_helps(agent, turn)).map(|(.., maneuver)| maneuver).collect()
    };
    let quarter_turns = turns([Heading::LEFT, Heading::RIGHT]);
    if quarter_turns.is_empty() { turns([Heading::BACK; 2]) } else { quarter_turns }
}
