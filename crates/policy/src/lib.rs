//! The agents' network, their channel, and checkpoints.
//!
//! This crate cannot name a room or a pose. All that reaches an agent is its observation, its
//! [`Recall`] of its own last choice, its [`Memory`], and its partner's messages.

mod channel;
pub mod checkpoint;
mod config;
mod encoder;
mod head;
mod layers;
mod network;
mod odds;
mod team;
pub mod weights;

pub use channel::{from_levels, to_level};
pub use config::{Head, PolicyConfig, Sense};
pub use layers::{Init, matrix};
pub use network::{Memory, Policy, Recall, Reply, Talk};
pub use odds::{Choice, Dice, Odds};
pub use team::{Channel, Deliberation};
