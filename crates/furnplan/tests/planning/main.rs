//! The planner's commands, run as users run them.

mod benchmarks;
mod distributed;
#[path = "../../../../tests/needs.rs"]
mod needs;
mod program;
mod scoring;
mod solving;
