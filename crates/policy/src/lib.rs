//! The agents' networks, their channel, and checkpoints.
//!
//! This crate cannot name a room or a pose. All that reaches an agent is its observation, its
//! [`Recall`] of its own last choice, its [`Memory`], and its partners' messages.

mod central;
mod channel;
pub mod checkpoint;
mod compact;
mod config;
mod convolutions;
mod encoder;
mod head;
mod layers;
mod lstm;
mod memory;
mod mind;
mod odds;
mod paper;
mod recall;
mod team;
pub mod weights;

pub use channel::{from_levels, to_level};
pub use config::{Head, Network, PolicyConfig, Sense};
pub use layers::{Init, matrix};
pub use memory::{Memory, of_worlds};
pub use mind::{Mind, Reply, Talk};
pub use odds::{Choice, Dice, Drawn, Odds};
pub use recall::Recall;
pub use team::{Channel, Deliberation, Policy};
