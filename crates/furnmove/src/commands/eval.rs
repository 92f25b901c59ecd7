use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, ValueEnum};
use furnmove_eval::{Contestant, EpisodeSet, Floor, Interval, METRICS, Played, Scores, play, reference};
use furnmove_files::{InFile, create_folder, write_atomic};
use furnmove_policy::Channel;
use furnmove_policy::checkpoint::Checkpoint;
use furnmove_sim::holding::can_hold;
use furnmove_task::camera::RENDERER_VERSION;
use furnmove_task::{AGENTS, Coordination, TASK};
use furnmove_train::{Config, checkpoint_file};
use serde_json::{Map, Value, json};

use crate::device::DeviceChoice;
use crate::output::{Answer, Failure, table};
use crate::rooms::SCENES_HELP;
use crate::{Common, progress, rooms};

const RESULT_VERSION: u32 = 1;

/// Score a checkpoint, or a floor, with sampled actions
#[derive(clap::Args)]
#[command(group = ArgGroup::new("contestant").required(true), after_help = "Examples:
  furnmove eval --checkpoint runs/first/checkpoint.safetensors
  furnmove eval --policy coordinated-random --scenes rooms/validation --episodes 1000
  furnmove eval --checkpoint runs/first --scenes rooms --starts starts.json --out results")]
pub struct Args {
    /// A checkpoint file, or a run's folder
    #[arg(long, value_name = "FILE", group = "contestant")]
    checkpoint: Option<PathBuf>,
    /// A floor to score instead
    #[arg(long, value_enum, group = "contestant")]
    policy: Option<FloorChoice>,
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
    /// Write summary.json, starts.json and the reference's per-episode files into a new folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FloorChoice {
    /// Each agent picks any of its 13 actions
    Random,
    /// Any of the 16 coordinated pairs
    CoordinatedRandom,
}

/// Who plays, and what the result says about them.
struct Entry {
    contestant: Box<dyn Contestant>,
    name: String,
    coordination: Coordination,
    bits_per_step: u32,
    /// `null` for a floor.
    checkpoint: Value,
    trained_on: Vec<String>,
    device: &'static str,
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
    let entry = match (&args.checkpoint, args.policy) {
        (Some(path), _) => checkpoint_entry(path, &set, args.mute, common.device)?,
        (None, floor) => floor_entry(floor.context("give --checkpoint or --policy")?, common.device)?,
    };
    if let Some(out) = &args.out {
        let is_new = !out.exists() || out.read_dir().in_file(out)?.next().is_none();
        ensure!(is_new, "{}: the folder is not empty, and results are never mixed or overwritten", out.display());
        create_folder(&out.join("episodes"))?;
    }

    let bar = progress::bar(set.episodes.len() as u64, "{wide_bar} {pos}/{len} episodes");
    let on_episode = |played: Played| {
        bar.inc(1);
        let Some(out) = &args.out else { return Ok(()) };
        let (name, result) = reference::episode_json(&set, &played);
        write_atomic(&out.join("episodes").join(name), result.to_string().as_bytes())
    };
    let records = play(&set, entry.contestant.as_ref(), entry.coordination, seed, &on_episode)
        .context(Failure("the evaluation stopped"))?;
    drop(bar);

    let overall = Scores::new(&records, seed);
    let per_scene: Vec<_> = Scores::per_scene(&records, seed)
        .into_iter()
        .map(|(scene, scores)| (set.scenes[scene].name.as_str(), scores))
        .collect();
    let mut result = scores_json(&overall);
    let details = json!({
        "bits_per_step": entry.bits_per_step,
        "format": "furnmove-result",
        "version": RESULT_VERSION,
        "task": TASK,
        "agents": AGENTS,
        "renderer": RENDERER_VERSION,
        "coordination": entry.coordination,
        "policy": entry.name,
        "checkpoint": entry.checkpoint,
        "muted": args.mute,
        "seed": seed,
        "device": entry.device,
        "redrawn_starts": set.redrawn,
        "training_scenes": entry.trained_on,
        "per_scene": per_scene.iter().map(|(name, scores)| (name.to_string(), scores_json(scores).into())).collect::<Map<_, _>>(),
    });
    result.extend(details.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value.clone())));
    if let Some(out) = &args.out {
        write_atomic(&out.join("starts.json"), format!("{:#}\n", reference::starts_json(&set)).as_bytes())?;
        write_atomic(&out.join("summary.json"), format!("{:#}\n", json!(result)).as_bytes())?;
    }
    let heading = format!(
        "{}: {} bits per agent and step, seed {seed}, {} starts redrawn",
        entry.name, entry.bits_per_step, set.redrawn
    );
    Ok(Answer::new(format!("{heading}\n\n{}", scores_text(&overall, &per_scene)), result.into()))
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

fn floor_entry(choice: FloorChoice, device: DeviceChoice) -> Result<Entry> {
    // A floor needs no device, but asking for an absent one is still a mistake.
    if matches!(device, DeviceChoice::Vulkan | DeviceChoice::Cuda) {
        device.open()?;
    }
    let coordination = Coordination::default();
    let (name, floor) = match choice {
        FloorChoice::Random => ("random", Floor::random()),
        FloorChoice::CoordinatedRandom => ("coordinated-random", Floor::coordinated_random(coordination)),
    };
    Ok(Entry {
        contestant: Box::new(floor),
        name: name.to_owned(),
        coordination,
        bits_per_step: 0,
        checkpoint: Value::Null,
        trained_on: Vec::new(),
        device: "cpu",
    })
}

fn checkpoint_entry(path: &Path, set: &EpisodeSet, mute: bool, device: DeviceChoice) -> Result<Entry> {
    let path = checkpoint_file(path);
    let checkpoint = Checkpoint::load(&path)?;
    let Checkpoint { policy, training, .. } = &checkpoint;
    let coordination = Config::from_toml(&training.config).in_file(&path)?.rollout.coordination;
    let device = device.open()?;
    let channel = if mute { Channel::Muted } else { Channel::of(policy) };
    let contestant = device.engine.contestant(&checkpoint, &set.scenes, channel).in_file(&path)?;

    let known: HashSet<_> = training.scenes.iter().collect();
    let played = set.scenes.iter().take(set.episodes.iter().map(|episode| episode.scene + 1).max().unwrap_or(0));
    let trained_on: Vec<_> =
        played.filter(|scene| known.contains(&scene.fingerprint())).map(|scene| scene.name.clone()).collect();
    if !trained_on.is_empty() {
        let more = if trained_on.len() > 5 { format!(" and {} more", trained_on.len() - 5) } else { String::new() };
        eprintln!(
            "warning: not held out: the checkpoint's training set included {}{more}",
            trained_on[..trained_on.len().min(5)].join(", ")
        );
    }
    Ok(Entry {
        contestant,
        name: path.display().to_string(),
        coordination,
        bits_per_step: if mute { 0 } else { policy.bits_per_step() },
        checkpoint: json!({"steps": training.counters.steps, "network": policy}),
        trained_on,
        device: device.kind,
    })
}

fn scores_json(scores: &Scores) -> Map<String, Value> {
    let mut fields = Map::from_iter([("episodes".to_owned(), json!(scores.episodes))]);
    for (metric, interval) in METRICS.iter().zip(scores.intervals) {
        fields.insert(metric.key.to_owned(), json!(interval.map(|interval| interval.mean)));
        fields.insert(format!("{}_ci95", metric.key), json!(interval.map(|interval| interval.half_width)));
        fields.insert(format!("{}_room_ci95", metric.key), json!(interval.and_then(|interval| interval.over_rooms)));
    }
    fields
}

fn scores_text(overall: &Scores, per_scene: &[(&str, Scores)]) -> String {
    let decimals = |key: &str| if matches!(key, "episode_length" | "reward") { 1 } else { 3 };
    let estimate = |key, interval: Option<Interval>| {
        interval.map_or("-".to_owned(), |at| format!("{:.2$} ± {:.2$}", at.mean, at.half_width, decimals(key)))
    };

    // The task's six metrics; the reward would not fit a line.
    let columns = || METRICS.iter().take(6);
    let mut scenes = vec![
        ["scene", "episodes"].into_iter().chain(columns().map(|metric| metric.title)).map(str::to_owned).collect(),
    ];
    for (name, scores) in per_scene {
        let cells = columns().zip(scores.intervals).map(|(metric, interval)| estimate(metric.key, interval));
        scenes.push([name.to_string(), scores.episodes.to_string()].into_iter().chain(cells).collect());
    }
    let mut summary = vec![vec![
        format!("all {} episodes", overall.episodes),
        "95% over episodes".to_owned(),
        "95% over rooms".to_owned(),
    ]];
    for (metric, interval) in METRICS.iter().zip(overall.intervals) {
        let ends = interval.and_then(|interval| interval.over_rooms);
        let ends = ends.map_or("-".to_owned(), |[low, high]| format!("{low:.0$} to {high:.0$}", decimals(metric.key)));
        summary.push(vec![metric.title.to_owned(), estimate(metric.key, interval), ends]);
    }
    format!("{}\n{}", table(&scenes), table(&summary))
}
