mod folders;
mod result;
mod text;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use clap::ArgGroup;
use furnmove_console::{Answer, Failure};
use furnmove_eval::{EpisodeSet, Match, Played, reference};
use furnmove_sim::holding::can_hold;

use self::folders::Folders;
use self::result::{Failed, Outcome};
use crate::entry::{Entry, Limits, Occasion, PolicyChoice};
use crate::rooms::SCENES_HELP;
use crate::{Common, progress, rooms};

/// Score a checkpoint, a floor, the planner, an outside agent or a submission
#[derive(clap::Args)]
#[command(group = ArgGroup::new("contestant").required(true), after_help = "Examples:
  furnmove eval --checkpoint runs/first/checkpoint.safetensors
  furnmove eval --policy coordinated-random --scenes rooms/validation --episodes 1000
  furnmove eval --policy planner --episodes 100
  furnmove eval --checkpoint runs/first --scenes rooms --starts starts.json --out results
  furnmove eval --checkpoint runs/first --episodes 20 --record replays
  furnmove eval --agent \"python3 examples/agent/agent.py\"
  furnmove eval --submission first.tar.gz --out results/first

Agents and submissions run with your rights. The protocol enforces what they may know; it is not a sandbox.")]
pub struct Args {
    /// A checkpoint file, or a run's folder
    #[arg(long, value_name = "FILE", group = "contestant", conflicts_with = "limits")]
    checkpoint: Option<PathBuf>,
    /// A built-in policy
    #[arg(long, value_enum, group = "contestant", conflicts_with = "limits")]
    policy: Option<PolicyChoice>,
    /// A shell command that speaks the agent protocol (docs/protocol.md), started once for each agent
    #[arg(long, value_name = "COMMAND", group = "contestant")]
    agent: Option<String>,
    /// A file from `furnmove submit`
    #[arg(long, value_name = "FILE", group = "contestant")]
    submission: Option<PathBuf>,
    #[arg(long, num_args = 1.., value_name = "PATH", help = format!("{SCENES_HELP} [default: builtin:validation]"))]
    scenes: Vec<PathBuf>,
    /// How many starts to sample, spread evenly over the scenes
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    episodes: u32,
    /// Play the starts in this file, in the reference's format, as they are
    #[arg(long, value_name = "FILE", conflicts_with = "episodes")]
    starts: Option<PathBuf>,
    /// Zero every message
    #[arg(long)]
    mute: bool,
    /// What the result and the leaderboard call the contestant
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: &Args, common: &Common) -> Result<Answer> {
    let seed = common.seed();
    let set = match &args.starts {
        Some(file) => reference::read_starts(
            file,
            &rooms::load(&args.scenes)?.into_iter().map(|(_, scene)| scene).collect::<Vec<_>>(),
        )?,
        None => EpisodeSet::sample(rooms::load_playable(&args.scenes)?, args.episodes as usize, seed),
    };
    warn_of_empty_hands(&set);
    args.folders.check()?;
    let mut entry = enter(args, Occasion { set: &set, mute: args.mute, device: common.device, limits: args.limits })?;
    if let Some(name) = &args.name {
        entry.name.clone_from(name);
    }
    args.folders.create()?;

    let (contestant, coordination) = (entry.contestant.as_ref(), entry.coordination);
    let contest = Match { set: &set, contestant, coordination, seed, is_watched: args.folders.is_recording() };
    let bar = progress::bar(set.episodes.len() as u64, "{wide_bar} {pos}/{len} episodes");
    let (failures, name) = (Mutex::new(Vec::new()), entry.name.as_str());
    let on_episode = |played: Played| {
        bar.inc(1);
        failures.lock().unwrap_or_else(PoisonError::into_inner).extend(Failed::of(&played, &set));
        args.folders.write_episode(&contest, name, &played)
    };
    let records = contest.play(&on_episode).context(Failure("the evaluation stopped"))?;
    drop(bar);

    let failures = failures.into_inner().unwrap_or_else(PoisonError::into_inner);
    let outcome = Outcome::new(&contest, &entry, args.mute, &records, failures);
    text::warn(&outcome);
    let json = outcome.to_json();
    args.folders.write_summary(&set, &json)?;
    Ok(Answer::new(text::describe(&outcome), json))
}

fn enter(args: &Args, occasion: Occasion) -> Result<Entry> {
    match args {
        Args { checkpoint: Some(path), .. } => occasion.checkpoint(path),
        Args { policy: Some(choice), .. } => occasion.policy(*choice),
        Args { agent: Some(command), .. } => occasion.agent(command),
        Args { submission: Some(path), .. } => occasion.submission_file(path),
        _ => bail!("give --checkpoint, --policy, --agent or --submission"),
    }
}

/// Given starts are not filtered, but one like this is more likely a slip than a wish.
fn warn_of_empty_hands(set: &EpisodeSet) {
    let mut odd = set
        .episodes
        .iter()
        .filter(|episode| !episode.start.agents.iter().all(|agent| can_hold(episode.start.tv, agent.cell)));
    if let Some(first) = odd.next() {
        let (scene, others) = (&set.scenes[first.scene].name, odd.count());
        eprintln!("warning: an agent does not hold the TV in the start {scene} {}, and in {others} more", first.label);
    }
}
