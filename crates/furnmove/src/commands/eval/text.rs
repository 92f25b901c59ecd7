//! A result for people.

use furnmove_console::{plain, table};
use furnmove_eval::{Interval, METRICS, STANDARD_EPISODES, Scores};

use super::result::{Failed, Outcome};
use crate::commands::name_episode_set;
use crate::planner::{Planner, Planning};

pub fn warn(outcome: &Outcome) {
    for (count, Failed { scene, episode, step, fault, .. }) in outcome.causes().into_values() {
        eprintln!("warning: {count} episodes failed, first {scene} {episode} after {step} steps: {fault}");
    }
    if !outcome.entry.submission.is_null() && outcome.episode_set != STANDARD_EPISODES {
        eprintln!("note: these are not the standard episodes; leave out --scenes, --episodes and --seed for those");
    }
}

pub fn describe(outcome: &Outcome) -> String {
    let Outcome { contest, entry, .. } = outcome;
    let mut heading = format!(
        "{}: {} bits per agent and step, seed {}, {} starts redrawn\n{}\n",
        plain(&entry.name),
        outcome.bits_per_step(),
        contest.seed,
        contest.set.redrawn,
        name_episode_set(&outcome.episode_set)
    );
    if contest.contestant.is_privileged() {
        heading += "privileged: it knows more than an agent may\n";
    }
    if let Some(Planning { median_seconds, longest_seconds, episodes_without_plan }) =
        entry.planner.as_ref().map(Planner::planning)
    {
        heading += &format!(
            "planning: median {median_seconds:.3} s an episode, longest {longest_seconds:.3} s, \
             {episodes_without_plan} episodes without a plan\n"
        );
    }
    for (cause, (count, _)) in outcome.causes() {
        heading += &format!("failed by {cause}: {count} episodes\n");
    }
    format!("{heading}\n{}", scores_text(&outcome.overall, &outcome.per_scene))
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
