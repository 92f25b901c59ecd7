//! Language models on planning tasks, with and without tools: the PDDL Copilot experiment.

mod cases;
mod conversation;
mod endpoint;
pub mod fixtures;
mod grade;
mod journal;
mod prompts;
mod record;
mod run;
mod settings;
mod summary;

pub use endpoint::{Connection, Endpoint};
pub use record::{Job, Think};
pub use run::{Experiment, Outcome, merge};
pub use settings::{Selection, Settings, Shard};
pub use summary::Summary;
