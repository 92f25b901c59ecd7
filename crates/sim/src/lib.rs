//! The FurnMove rules, as docs/task.md states them. No pixels, tensors or files.

mod batch;
pub mod formation;
mod grid_view;
pub mod holding;
mod reach;
mod start;
mod world;

pub use batch::{Batch, Setting, Slot, Transition};
pub use grid_view::{GridView, Trail};
pub use reach::can_reach_goal;
pub use start::{Arena, Sampled, StartSampler};
pub use world::{Ending, EpisodeOver, Outcome, Poses, World, goal_cells, goal_covers, is_walkable};

#[cfg(test)]
mod testing;
