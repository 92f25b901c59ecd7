//! What an evaluation found, and its JSON.

use std::collections::BTreeMap;

use furnmove_eval::{EpisodeSet, Match, Played, Record, STANDARD_EPISODES, Scores, Summary};
use furnmove_protocol::{Cause, Fault};
use furnmove_task::camera::RENDERER_VERSION;
use furnmove_task::{AGENTS, TASK};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::entry::Entry;
use crate::planner::Planner;

/// An episode that a fault stopped.
#[derive(Serialize)]
pub struct Failed {
    #[serde(skip)]
    index: usize,
    pub scene: String,
    pub episode: String,
    /// The steps that it had taken.
    pub step: usize,
    #[serde(flatten)]
    pub fault: Fault,
}

impl Failed {
    pub fn of(played: &Played, set: &EpisodeSet) -> Option<Self> {
        played.fault.map(|fault| Self {
            index: played.index,
            scene: set.scenes[played.episode.scene].name.clone(),
            episode: played.episode.label.clone(),
            step: played.steps.len(),
            fault: fault.clone(),
        })
    }
}

pub struct Outcome<'o> {
    pub contest: &'o Match<'o>,
    pub entry: &'o Entry,
    pub muted: bool,
    pub episode_set: String,
    pub overall: Scores,
    pub per_scene: Vec<(&'o str, Scores)>,
    /// In the order of the set.
    pub failures: Vec<Failed>,
}

impl<'o> Outcome<'o> {
    pub fn new(
        contest: &'o Match,
        entry: &'o Entry,
        muted: bool,
        records: &[Record],
        mut failures: Vec<Failed>,
    ) -> Self {
        let Match { set, seed, .. } = *contest;
        let named = |(scene, scores): (usize, Scores)| (set.scenes[scene].name.as_str(), scores);
        let per_scene = Scores::per_scene(records, seed).into_iter().map(named).collect();
        failures.sort_by_key(|failed| failed.index);
        Self {
            contest,
            entry,
            muted,
            episode_set: set.hash(),
            overall: Scores::new(records, seed),
            per_scene,
            failures,
        }
    }

    pub fn bits_per_step(&self) -> u32 {
        if self.muted { 0 } else { self.entry.bits_per_step }
    }

    /// How many episodes each cause failed, and the first of them.
    pub fn causes(&self) -> BTreeMap<Cause, (usize, &Failed)> {
        let mut causes = BTreeMap::new();
        self.failures.iter().for_each(|failed| causes.entry(failed.fault.cause).or_insert((0, failed)).0 += 1);
        causes
    }

    pub fn to_json(&self) -> Value {
        let Self { contest, entry, .. } = self;
        let causes: BTreeMap<_, _> = self.causes().into_iter().map(|(cause, (count, _))| (cause, count)).collect();
        let per_scene = self.per_scene.iter().map(|(name, scores)| (name.to_string(), scores.to_json().into()));
        let details = json!({
            "bits_per_step": self.bits_per_step(),
            "format": Summary::FORMAT,
            "version": Summary::VERSION,
            "task": TASK,
            "agents": AGENTS,
            "renderer": RENDERER_VERSION,
            "coordination": contest.coordination,
            "policy": entry.name,
            "privileged": contest.contestant.is_privileged(),
            "checkpoint": entry.checkpoint,
            "protocol": entry.protocol,
            "submission": entry.submission,
            "planning": entry.planner.as_ref().map(Planner::planning),
            "muted": self.muted,
            "seed": contest.seed,
            "device": entry.device,
            "episode_set": self.episode_set,
            "standard_episodes": self.episode_set == STANDARD_EPISODES,
            "redrawn_starts": contest.set.redrawn,
            "training_scenes": entry.trained_on,
            "failed_episodes": self.failures.len(),
            "failure_causes": causes,
            "failures": self.failures,
            "per_scene": per_scene.collect::<Map<_, _>>(),
        });
        let mut result = self.overall.to_json();
        result.extend(details.as_object().cloned().unwrap_or_default());
        result.into()
    }
}
