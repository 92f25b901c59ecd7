//! What `--out` and `--record` write.

use std::num::ParseIntError;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use furnmove_eval::{EpisodeSet, Match, Played, ResultFolder, Summary, reference};
use furnmove_files::{InFile, create_folder, write_atomic};
use furnmove_replay::{EXTENSION, animate};
use serde_json::Value;

#[derive(clap::Args)]
pub struct Folders {
    /// Write summary.json, starts.json and the reference's per-episode files into a new folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write summary.json, a replay of every episode and GIFs of the first ones into a new folder
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// How many episodes get a GIF, or `all`; `furnmove animate` draws any other later
    #[arg(long, value_name = "N", default_value = "10", requires = "record", value_parser = parse_count)]
    gifs: usize,
}

fn parse_count(text: &str) -> Result<usize, ParseIntError> {
    if text == "all" { Ok(usize::MAX) } else { text.parse() }
}

impl Folders {
    pub fn is_recording(&self) -> bool {
        self.record.is_some()
    }

    pub fn check(&self) -> Result<()> {
        for folder in self.out.iter().chain(&self.record) {
            let is_new = !folder.exists() || folder.read_dir().in_file(folder)?.next().is_none();
            ensure!(
                is_new,
                "{}: the folder is not empty, and results are never mixed or overwritten",
                folder.display()
            );
        }
        Ok(())
    }

    pub fn create(&self) -> Result<()> {
        let episodes = self.out.as_ref().map(|out| out.join(ResultFolder::EPISODES));
        episodes.iter().chain(&self.record).try_for_each(|folder| create_folder(folder))
    }

    pub fn write_episode(&self, contest: &Match, policy: &str, played: &Played) -> Result<()> {
        if let Some(out) = &self.out {
            let file = out.join(ResultFolder::EPISODES).join(reference::episode_file_name(contest.set, played.episode));
            write_atomic(&file, reference::episode_json(contest.set, played).to_string().as_bytes())?;
        }
        if let Some(record) = &self.record {
            let replay = played.to_replay(contest, policy);
            let file = |extension| record.join(format!("{}__{}{extension}", replay.scene.name, replay.label));
            replay.save(&file(EXTENSION))?;
            if played.index < self.gifs {
                write_atomic(&file(".gif"), &animate(&replay)?)?;
            }
        }
        Ok(())
    }

    pub fn write_summary(&self, set: &EpisodeSet, result: &Value) -> Result<()> {
        let write = |file: PathBuf, json: &Value| write_atomic(&file, format!("{json:#}\n").as_bytes());
        if let Some(out) = &self.out {
            write(out.join(ResultFolder::STARTS), &reference::starts_json(set))?;
        }
        self.out.iter().chain(&self.record).try_for_each(|folder| write(folder.join(Summary::FILE), result))
    }
}
