//! The episodes in progress when a run was saved, described in docs/formats.md.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use common_io::files::{InFile, MAX_STATE_BYTES, parse_json, read_text_up_to, write_atomic};
use furnmove_env::Slot;
use furnmove_env::teacher::Lookout;
use furnmove_policy::Choice;
use furnmove_spec::random::{ActionRng, Stream};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const FORMAT: &str = "furnmove-episodes";
const FORMAT_VERSION: u32 = 1;

/// Every world of a run, by its number. So any threads or ranks can take them up.
pub struct Episodes(pub(crate) Vec<SavedWorld>);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedWorld {
    /// With the number of its level.
    pub slot: Slot<u64>,
    pub player: Player,
    pub last_choice: Option<Choice>,
    pub memory: Vec<f32>,
}

/// The random streams that choose in a world, and what the teacher knows the agents to have seen.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Player {
    #[serde(rename = "dice")]
    pub rng: ActionRng,
    /// The channel's noise comes from this too.
    #[serde(rename = "teacher_dice")]
    pub teacher_rng: Stream,
    pub lookout: Lookout,
    /// The seed of the episode's appearance.
    #[serde(default)]
    pub appearance: u32,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    /// Of the lines that follow. Their poses are not checked one by one.
    crc32c: u32,
}

impl Episodes {
    pub(crate) fn save(&self, path: &Path) -> Result<()> {
        let line = |world| Ok(serde_json::to_string(world)? + "\n");
        let lines = self.0.par_iter().map(line).collect::<Result<String>>()?;
        let header =
            Header { format: FORMAT.into(), version: FORMAT_VERSION, crc32c: crc32c::crc32c(lines.as_bytes()) };
        write_atomic(path, format!("{}\n{lines}", serde_json::to_string(&header)?).as_bytes())
    }

    pub(crate) fn load(path: &Path) -> Result<Self> {
        let text = read_text_up_to(path, MAX_STATE_BYTES)?;
        Self::parse(&text).context("delete it to begin the run's episodes anew").in_file(path)
    }

    fn parse(text: &str) -> Result<Self> {
        let (header, lines) = text.split_once('\n').unwrap_or((text, ""));
        let Header { format, version, crc32c } = parse_json(header)?;
        ensure!(format == FORMAT, "format: expected {FORMAT:?}, found {format:?}");
        ensure!(version <= FORMAT_VERSION, "this release reads it up to version {FORMAT_VERSION}, not {version}");
        ensure!(crc32c == crc32c::crc32c(lines.as_bytes()), "the file was changed or cut short");
        Ok(Self(lines.lines().map(parse_json).collect::<Result<_>>()?))
    }
}
