//! Where things are in a *percept*: the numbers that a network is taught to read from one observation.

use crate::Variant;

/// The walkable floor, which comes last: 8 rows of 9 cells.
const FLOOR: usize = 72;

impl Variant {
    pub const fn percept_size(self) -> usize {
        self.percept_goal() + if self.task.carries() { 9 } else { 5 } + FLOOR
    }

    /// The place of the flag that says whether the goal is in view. The goal's offset follows it.
    pub const fn percept_goal(self) -> usize {
        if self.task.carries() { 6 + 2 * (self.agents - 1) } else { 5 }
    }
}
