//! The privileged teacher. It knows the map, and is used in training only.

mod glance;
mod lesson;
mod lookout;
mod stage;
mod table;
pub mod targets;

pub use glance::Glance;
pub use lesson::{Lesson, ManeuverSet, joint_action};
pub use lookout::Lookout;
pub use stage::{SharedStage, Stage, StagePool};
pub use table::DistanceTable;
