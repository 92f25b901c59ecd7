//! What an agent may know about its task: its actions, which of them work together, and the
//! shape of what it sees. Nothing here names a position in a room.

mod action;
pub mod camera;
mod channel;
mod constants;
mod coordination;
pub mod header;
mod heading;
mod joint;
mod look;
mod maneuver;
mod mixture;
mod observation;
mod per_agent;
mod percept;
pub mod random;
mod task;
mod variant;

pub use action::{Action, JointAction};
pub use channel::{ChannelNoise, Fate};
pub use constants::{AGENTS, CELL_METRES, MAX_AGENTS, MAX_STEPS};
pub use coordination::Coordination;
pub use heading::{Heading, RelativeHeadings};
pub use joint::JointPolicy;
pub use look::Look;
pub use maneuver::Maneuver;
pub use mixture::Mixture;
pub use observation::{GRID_CHANNELS, GRID_PATCH, GRID_SIDE, Observation};
pub use per_agent::PerAgent;
pub use task::{TASK, Task};
pub use variant::Variant;
