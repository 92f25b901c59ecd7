//! The privileged teacher. It knows the map, and is used in training only.

mod carrying;
mod glance;
mod guide;
mod lesson;
mod lifting;
mod lookout;
mod pose_index;
mod routes;
mod stage;
mod table;
pub mod targets;

pub use glance::Glance;
pub use guide::Guide;
pub use lesson::{Lesson, ManeuverSet, joint_action};
pub use lookout::Lookout;
pub use routes::Routes;
pub use stage::{SharedStage, Stage, StagePool};
pub use table::DistanceTable;

/// What an agent's own step costs outside training. It is also the default of `teacher.solo_cost`.
pub const SOLO_COST: u8 = 2;
