//! The agents' networks, their channel, and checkpoints.
//!
//! An [`Actor`] is four parts in a row: an encoder, a recurrent core, a channel and a head. The config chooses
//! each, and docs/extending.md shows how to add one.
//!
//! This crate cannot name a room or a pose. All that reaches an agent is its observation, its
//! [`PreviousAction`], its [`RecurrentState`], and its partners' messages.

#![allow(clippy::large_enum_variant, reason = "burn's modules cannot be boxed")]

mod actor;
mod central;
mod channel;
pub mod checkpoint;
mod config;
mod context;
mod core;
mod distribution;
mod encoder;
mod head;
mod init;
mod mapper;
mod output;
mod registry;
mod state;
mod team;
mod validation;
pub mod weights;

pub use actor::{Actor, Reply, Talk};
pub use channel::{Delivery, NoisyChannel, from_levels, significant_bits, to_level};
pub use config::{Head, Network, ObservationKind, PolicyConfig};
pub use context::{Context, PreviousAction};
pub use distribution::{Choice, Distribution, PendingSamples, Sample};
pub use init::Init;
pub use output::{PolicyOutput, Unrolled, end_to_end};
pub use state::{RecurrentState, StateParts};
pub use team::{Footprint, Policy};
