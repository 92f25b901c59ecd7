//! Evaluation: episodes, the teams that play them, metrics with intervals, and results.

mod contestant;
mod episodes;
mod floor;
mod game;
pub mod leaderboard;
mod live;
mod metrics;
mod network;
mod outside;
mod play;
pub mod reference;
mod results;
mod served;
mod shard;
mod verify;

pub use contestant::{BATCH_SIZE, Contestant, Decision, Team};
pub use episodes::{Episode, EpisodeSet, STANDARD_EPISODES};
pub use floor::Floor;
pub use furnmove_replay::{Replay, Step, Thoughts};
pub use game::{Game, Pickups, Played, Record};
pub use live::Live;
pub use metrics::{Interval, METRICS, Metric, Scores, md_spl};
pub use network::Network;
pub use outside::Outside;
pub use play::{Match, play};
pub use results::{Recording, ResultFolder, Summary};
pub use served::Served;
pub use shard::Shard;
pub use verify::{Verdict, verify};
