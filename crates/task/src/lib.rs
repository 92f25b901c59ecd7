//! What an agent may know about FurnMove: its actions, which pairs of them work together, and the
//! shape of what it sees. Nothing here names a position in a room.

mod action;
pub mod camera;
mod coordination;
mod heading;
mod joint;
mod maneuver;
mod observation;
pub mod random;

pub use action::{Action, JointAction};
pub use coordination::Coordination;
pub use heading::Heading;
pub use joint::JointPolicy;
pub use maneuver::Maneuver;
pub use observation::{GRID_CHANNELS, GRID_PATCH, GRID_SIDE, Observation};

/// The name that scenes, checkpoints and results record.
pub const TASK: &str = "furnmove";
pub const AGENTS: usize = 2;
/// An episode that has not succeeded ends after this many joint steps.
pub const MAX_STEPS: u16 = 250;
/// The side of a grid cell, and so the length of every move.
pub const CELL_METRES: f64 = 0.25;
