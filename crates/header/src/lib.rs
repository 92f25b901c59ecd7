//! The fields that begin results, replays and submissions: what the file is, and what it was made for.

use anyhow::{Result, ensure};
use furnmove_files::parse_json;
use furnmove_task::camera::RENDERER_VERSION;
use furnmove_task::{AGENTS, TASK};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub format: String,
    pub version: u32,
    pub task: String,
    pub agents: usize,
    pub renderer: u32,
}

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Kind {
    format: Option<String>,
    version: Option<u32>,
}

impl Header {
    pub fn new(format: &str, version: u32) -> Self {
        Self { format: format.into(), version, task: TASK.into(), agents: AGENTS, renderer: RENDERER_VERSION }
    }

    /// Call this before reading the rest, so that another kind of file or a later version is named as such.
    pub fn check(text: &str, format: &str, latest: u32) -> Result<Self> {
        let kind: Kind = parse_json(text)?;
        ensure!(kind.format.as_deref() == Some(format), "another kind of file: \"format\" should be \"{format}\"");
        if let Some(version) = kind.version {
            ensure!((1..=latest).contains(&version), "version: this release reads up to {latest}, not {version}");
        }
        let header: Self = parse_json(text)?;
        let Self { task, agents, renderer, .. } = &header;
        ensure!(
            task == TASK && *agents == AGENTS,
            "made for {task:?} with {agents} agents, not for {TASK:?} with {AGENTS}"
        );
        ensure!(*renderer <= RENDERER_VERSION, "made for renderer version {renderer}, but this is {RENDERER_VERSION}");
        Ok(header)
    }
}
