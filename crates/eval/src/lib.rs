//! Evaluation: episodes, the teams that play them, metrics with intervals, and the reference's files.

mod episodes;
mod floor;
mod metrics;
mod network;
mod play;
pub mod reference;

pub use episodes::{Episode, EpisodeSet};
pub use floor::Floor;
pub use metrics::{Interval, METRICS, Metric, Scores, md_spl};
pub use network::Network;
pub use play::{Contestant, Played, Record, Step, play};
