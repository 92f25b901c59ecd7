use serde::{Deserialize, Serialize};

use crate::{Action, Heading, JointAction};

/// Which pairs of actions work together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Coordination {
    /// An agent moves or turns alone only while its partner passes: 16 of the 169 pairs.
    #[default]
    PassConditioned,
    /// Any two solo actions go together: 25 pairs.
    Loose,
}

impl Coordination {
    /// `relative` is agent 1's heading minus agent 0's, before the step.
    #[inline]
    pub fn allows(self, actions: JointAction, relative: Heading) -> bool {
        use Action::{MoveObject, MoveWithObject, Pass, RotateObjectRight};
        match actions {
            [MoveWithObject(first), MoveWithObject(second)] | [MoveObject(first), MoveObject(second)] => {
                first == second + relative
            }
            [RotateObjectRight, RotateObjectRight] => true,
            [first, second] if first.is_solo() && second.is_solo() => {
                self == Self::Loose || first == Pass || second == Pass
            }
            _ => false,
        }
    }

    pub fn pairs(self, relative: Heading) -> impl Iterator<Item = JointAction> {
        Action::ALL
            .into_iter()
            .flat_map(|first| Action::ALL.map(|second| [first, second]))
            .filter(move |&pair| self.allows(pair, relative))
    }

    /// The CORDIAL loss is minus the sum over these pairs of weight × log probability. The solo pairs
    /// together weigh as much as the object pairs together.
    pub fn cordial_weights(self, relative: Heading) -> impl Iterator<Item = (JointAction, f32)> {
        let solo = self.pairs(relative).filter(|pair| pair[0].is_solo()).count();
        let object = self.pairs(relative).count() - solo;
        self.pairs(relative).map(move |pair| (pair, 0.5 / if pair[0].is_solo() { solo } else { object } as f32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sixteen_or_twenty_five_pairs_are_coordinated() {
        for relative in Heading::ALL {
            assert_eq!(Coordination::PassConditioned.pairs(relative).count(), 16);
            assert_eq!(Coordination::Loose.pairs(relative).count(), 25);
        }
    }

    #[test]
    fn a_partner_turned_right_goes_left_to_follow_ahead() {
        let pair = |second| [Action::MoveWithObject(Heading::AHEAD), Action::MoveWithObject(second)];
        assert!(Coordination::PassConditioned.allows(pair(Heading::LEFT), Heading::RIGHT));
        assert!(!Coordination::PassConditioned.allows(pair(Heading::AHEAD), Heading::RIGHT));
    }
}
