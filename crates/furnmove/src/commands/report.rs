use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use furnmove_console::{Answer, aligned_table, plain};
use furnmove_eval::leaderboard::{Board, Conditions, Episodes, Row, rank};
use furnmove_eval::{METRICS, STANDARD_EPISODES, Summary};
use furnmove_files::{InFile, has_extension};
use furnmove_protocol::DEFAULT_BIT_BUDGET;
use furnmove_task::Coordination;
use serde_json::{Value, json};

use crate::commands::name_episode_set;

/// Rank results into a leaderboard with 95% intervals
#[derive(clap::Args)]
#[command(after_help = "Examples:
  furnmove report results/first results/example floor.json
  furnmove report results

Results on different episodes get different tables.")]
pub struct Args {
    /// Files from `furnmove eval --json`, folders from `--out` or `--record`, or folders of those
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: &Args) -> Result<Answer> {
    let mut files = args.paths.iter().map(|path| result_files(path)).collect::<Result<Vec<_>>>()?.concat();
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    let results = files.into_iter().map(|file| Summary::load(&file).map(|summary| (file, summary)));
    let boards = rank(results.collect::<Result<_>>()?);
    if boards.len() > 1 {
        eprintln!("warning: the results differ in their episodes or rules, so there are {} leaderboards", boards.len());
    }
    let text = boards.iter().map(board_text).collect::<Vec<_>>().join("\n");
    Ok(Answer::new(text, json!({"leaderboards": boards.iter().map(board_json).collect::<Vec<_>>()})))
}

fn result_files(path: &Path) -> Result<Vec<PathBuf>> {
    let summary_in = |folder: &Path| Some(folder.join(Summary::FILE)).filter(|file| file.is_file());
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    if let Some(summary) = summary_in(path) {
        return Ok(vec![summary]);
    }
    let mut files = Vec::new();
    for entry in path.read_dir().in_file(path)? {
        let entry = entry.in_file(path)?;
        let (inner, is_hidden) = (entry.path(), entry.file_name().to_string_lossy().starts_with('.'));
        let file = summary_in(&inner).or_else(|| has_extension(&inner, "json").then_some(inner));
        files.extend(file.filter(|_| !is_hidden));
    }
    ensure!(!files.is_empty(), "{}: the folder holds no results of `furnmove eval`", path.display());
    files.sort();
    Ok(files)
}

fn board_text(Board { conditions, rows }: &Board) -> String {
    let first = &rows[0].summary;
    let episodes = match &conditions.episodes {
        Episodes::Hashed(hash) => name_episode_set(hash),
        Episodes::Unhashed { seed, .. } => format!("no hash: matched only by scene names, counts and seed {seed}"),
    };
    let rules = if conditions.coordination == Coordination::Loose { ", loose coordination" } else { "" };
    let titles = ["rank", "name", "success", "over rooms", "MD-SPL", "over rooms", "bits", "notes"];
    let cells: Vec<_> = [titles.map(str::to_owned).into()].into_iter().chain(rows.iter().map(row_cells)).collect();
    format!(
        "{} episodes in {} scenes, {episodes}, renderer {}{rules}\n\n{}",
        first.episodes,
        first.per_scene.len(),
        conditions.renderer,
        aligned_table(&cells, |column| matches!(column, 1 | 7))
    )
}

fn row_cells(Row { rank, summary, .. }: &Row) -> Vec<String> {
    let ends = |ends: Option<[f64; 2]>| ends.map_or("-".to_owned(), |[low, high]| format!("{low:.3} to {high:.3}"));
    let notes = [
        (summary.privileged, "privileged".to_owned()),
        (summary.muted, "muted".to_owned()),
        (summary.bits_per_step > DEFAULT_BIT_BUDGET, format!("over {DEFAULT_BIT_BUDGET} bits")),
        (summary.failed_episodes > 0, format!("{} episodes failed", summary.failed_episodes)),
        (!summary.training_scenes.is_empty(), format!("trained on {} of the scenes", summary.training_scenes.len())),
    ];
    vec![
        rank.map_or("-".to_owned(), |rank| rank.to_string()),
        plain(&summary.policy).chars().take(80).collect(),
        format!("{:.3} ± {:.3}", summary.success, summary.success_ci95),
        ends(summary.success_room_ci95),
        format!("{:.3} ± {:.3}", summary.md_spl, summary.md_spl_ci95),
        ends(summary.md_spl_room_ci95),
        summary.bits_per_step.to_string(),
        notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect::<Vec<_>>().join(", "),
    ]
}

fn board_json(Board { conditions: Conditions { coordination, renderer, .. }, rows }: &Board) -> Value {
    let first = &rows[0].summary;
    json!({
        "episode_set": first.episode_set,
        "standard_episodes": first.episode_set.as_deref() == Some(STANDARD_EPISODES),
        "episodes": first.episodes,
        "coordination": coordination,
        "renderer": renderer,
        "entries": rows.iter().map(row_json).collect::<Vec<_>>(),
    })
}

fn row_json(Row { rank, file, summary }: &Row) -> Value {
    let mut row = json!({
        "rank": rank,
        "name": summary.policy,
        "file": file.display().to_string(),
        "privileged": summary.privileged,
        "failed_episodes": summary.failed_episodes,
    });
    let figures =
        METRICS.iter().flat_map(|metric| ["", "_ci95", "_room_ci95"].map(|end| format!("{}{end}", metric.key)));
    for key in figures.chain(["bits_per_step", "muted", "training_scenes", "submission"].map(str::to_owned)) {
        row[&key] = summary.json[&key].clone();
    }
    row
}
