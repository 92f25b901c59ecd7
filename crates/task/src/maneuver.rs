use crate::{Action, Heading};

/// A coordinated pair of actions, named so that it means the same to both agents.
///
/// Directions are in the TV's frame. Both agents can see which way the TV faces, and that frame
/// stays put when either of them turns, so neither needs to know the other's heading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maneuver {
    /// Both agents walk with the TV.
    Carry(Heading),
    /// The TV moves and the agents stay.
    Slide(Heading),
    /// The TV turns clockwise.
    Spin,
    /// This agent steps ahead while the other passes.
    Step(usize),
    TurnLeft(usize),
    TurnRight(usize),
}

impl Maneuver {
    /// Every coordinated pair but the two passes.
    pub const COUNT: usize = 15;

    /// In the order of a labelled mixture's components, so checkpoints depend on it.
    pub const ALL: [Self; Self::COUNT] = [
        Self::Carry(Heading::AHEAD),
        Self::Carry(Heading::RIGHT),
        Self::Carry(Heading::BACK),
        Self::Carry(Heading::LEFT),
        Self::Slide(Heading::AHEAD),
        Self::Slide(Heading::RIGHT),
        Self::Slide(Heading::BACK),
        Self::Slide(Heading::LEFT),
        Self::Spin,
        Self::Step(0),
        Self::TurnLeft(0),
        Self::TurnRight(0),
        Self::Step(1),
        Self::TurnLeft(1),
        Self::TurnRight(1),
    ];

    pub const fn index(self) -> usize {
        match self {
            Self::Carry(direction) => direction.index(),
            Self::Slide(direction) => 4 + direction.index(),
            Self::Spin => 8,
            Self::Step(agent) => 9 + 3 * agent,
            Self::TurnLeft(agent) => 10 + 3 * agent,
            Self::TurnRight(agent) => 11 + 3 * agent,
        }
    }

    /// `agent`'s part in the maneuver. `tv_heading` is the TV's heading minus that agent's.
    pub fn action(self, agent: usize, tv_heading: Heading) -> Action {
        match self {
            Self::Carry(direction) => Action::MoveWithObject(direction + tv_heading),
            Self::Slide(direction) => Action::MoveObject(direction + tv_heading),
            Self::Spin => Action::RotateObjectRight,
            Self::Step(mover) if mover == agent => Action::MoveAhead,
            Self::TurnLeft(mover) if mover == agent => Action::RotateLeft,
            Self::TurnRight(mover) if mover == agent => Action::RotateRight,
            _ => Action::Pass,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::Coordination;

    #[test]
    fn maneuvers_are_the_coordinated_pairs_at_every_heading() {
        assert!(Maneuver::ALL.iter().map(|maneuver| maneuver.index()).eq(0..Maneuver::COUNT));
        for tv in Heading::ALL {
            for second in Heading::ALL {
                let mut pairs: HashSet<_> = Maneuver::ALL.map(|m| [m.action(0, tv), m.action(1, tv - second)]).into();
                pairs.insert([Action::Pass; 2]);
                assert_eq!(pairs, Coordination::PassConditioned.pairs(second).collect());
            }
        }
    }
}
