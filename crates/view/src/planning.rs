//! The planners at work: a teaching method on the Towers of Hanoi, and the baseline's search in a room.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use furnmove_replay::room_for;
use furnmove_scene::Scene;
use furnmove_sim::Poses;
use furnmove_task::{Action, Coordination};
use furnplan_hanoi::{Attempt, Event, Method, Settings, towers};
use furnplan_pddl::Budget;
use furnplan_planner::Outcome;
use serde_json::{Value, json};

use crate::room;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_EXPANSIONS: usize = 20_000;

pub fn methods() -> Value {
    Method::ALL.iter().map(|method| json!({"name": method.name(), "summary": method.summary()})).collect()
}

pub fn hanoi(method: &str, disks: usize, depth: usize) -> Result<Value> {
    ensure!((2..=5).contains(&disks), "disks: the page takes 2 to 5");
    let settings = Settings { method: method.parse()?, depth, keeps_trace: true };
    let Attempt { report, trace, .. } = towers::solve(disks, settings, &Budget::default().with_time(TIME_LIMIT))?;
    let describe = |event: &Event| {
        let Event { kind, text, depth, state, kept, appended, agenda } = event;
        let pegs = towers::pegs(state);
        json!({"kind": kind, "text": text, "depth": depth, "pegs": pegs, "kept": kept, "appended": appended, "agenda": agenda})
    };
    let plan = match report.outcome {
        Outcome::Solved { solution, .. } => {
            Some(solution.plan.steps.iter().map(ToString::to_string).collect::<Vec<_>>())
        }
        _ => None,
    };
    Ok(json!({"events": trace.events.iter().map(describe).collect::<Vec<_>>(), "omitted": trace.omitted, "plan": plan}))
}

pub fn search(scene: &Scene, start: Poses) -> Result<Value> {
    let (occupancy, began) = (room_for(scene, &start), Instant::now());
    let (mut expanded, mut count) = (Vec::new(), 0_usize);
    let mut on_expand = |poses: Poses| {
        count += 1;
        expanded.extend((count <= MAX_EXPANSIONS).then_some(poses));
    };
    let plan = furnmove_baseline::plan(&occupancy, &start, Some(&mut on_expand))?;
    let (seconds, mut now) = (began.elapsed().as_secs_f64(), start);
    let mut step = |actions| {
        now.apply(&occupancy, Coordination::default(), actions);
        json!({"actions": actions.map(Action::index), "after": room::poses(scene.origin, &now)})
    };
    Ok(json!({
        "room": room::room(scene),
        "start": room::poses(scene.origin, &start),
        "omitted": count - expanded.len(),
        "expanded": expanded.iter().map(|poses| room::poses(scene.origin, poses)).collect::<Vec<_>>(),
        "plan": plan.map(|plan| plan.into_iter().map(&mut step).collect::<Vec<_>>()),
        "seconds": seconds,
    }))
}
