use crate::{AGENTS, Heading};

/// One agent's choice. Directions are in that agent's own frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    MoveAhead,
    RotateLeft,
    RotateRight,
    Pass,
    MoveWithObject(Heading),
    RotateObjectRight,
    MoveObject(Heading),
}

pub type JointAction = [Action; AGENTS];

impl Action {
    pub const COUNT: usize = 13;

    /// In index order.
    pub const ALL: [Self; Self::COUNT] = [
        Self::MoveAhead,
        Self::RotateLeft,
        Self::RotateRight,
        Self::Pass,
        Self::MoveWithObject(Heading::AHEAD),
        Self::MoveWithObject(Heading::RIGHT),
        Self::MoveWithObject(Heading::BACK),
        Self::MoveWithObject(Heading::LEFT),
        Self::RotateObjectRight,
        Self::MoveObject(Heading::AHEAD),
        Self::MoveObject(Heading::RIGHT),
        Self::MoveObject(Heading::BACK),
        Self::MoveObject(Heading::LEFT),
    ];

    #[inline]
    pub const fn index(self) -> usize {
        match self {
            Self::MoveAhead => 0,
            Self::RotateLeft => 1,
            Self::RotateRight => 2,
            Self::Pass => 3,
            Self::MoveWithObject(direction) => 4 + direction.index(),
            Self::RotateObjectRight => 8,
            Self::MoveObject(direction) => 9 + direction.index(),
        }
    }

    /// Whether the action leaves the TV alone.
    #[inline]
    pub const fn is_solo(self) -> bool {
        matches!(self, Self::MoveAhead | Self::RotateLeft | Self::RotateRight | Self::Pass)
    }

    /// The action's name in the reference implementation's files.
    pub const fn reference_name(self) -> &'static str {
        [
            "MoveAhead",
            "RotateLeft",
            "RotateRight",
            "Pass",
            "MoveAgentsAheadWithObject",
            "MoveAgentsRightWithObject",
            "MoveAgentsBackWithObject",
            "MoveAgentsLeftWithObject",
            "RotateLiftedObjectRight",
            "MoveLiftedObjectAhead",
            "MoveLiftedObjectRight",
            "MoveLiftedObjectBack",
            "MoveLiftedObjectLeft",
        ][self.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indices_follow_the_list() {
        assert!(Action::ALL.iter().map(|action| action.index()).eq(0..Action::COUNT));
    }
}
