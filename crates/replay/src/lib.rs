//! A recorded episode: its file, described in docs/replays.md, and its animation.

mod animation;
mod file;
mod picture;
mod plan;
mod storyboard;

pub use animation::animate;
use anyhow::{Result, ensure};
pub use file::{EXTENSION, RulesBroken};
use furnmove_protocol::{Fault, Speech};
use furnmove_scene::{Occupancy, Scene};
use furnmove_sim::{Outcome, Poses, World};
use furnmove_task::{AGENTS, Coordination, JointAction, JointPolicy};

/// All that it takes to show an episode again.
#[derive(Clone, Debug, PartialEq)]
pub struct Replay {
    /// Who played.
    pub policy: String,
    pub privileged: bool,
    pub seed: u64,
    pub coordination: Coordination,
    pub scene: Scene,
    /// Names the episode within its scene.
    pub label: String,
    pub start: Poses,
    pub steps: Vec<Step>,
    /// What stopped the episode early.
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub actions: JointAction,
    pub outcome: Outcome,
    pub after: Poses,
    pub thoughts: Thoughts,
}

/// What led to a step's actions, as far as it is known.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Thoughts {
    pub speech: Option<Box<[Speech; AGENTS]>>,
    pub policy: Option<Box<JointPolicy>>,
}

impl Replay {
    /// The start, and then the poses after each step.
    pub fn poses(&self) -> Vec<Poses> {
        [self.start].into_iter().chain(self.steps.iter().map(|step| step.after)).collect()
    }

    pub fn is_success(&self) -> bool {
        self.steps.last().map_or(self.start, |step| step.after).has_arrived()
    }
}

/// As in the reference, a start makes the agents' cells free and the TV's pose allowed. A sampled one changes nothing.
pub fn room_for(scene: &Scene, start: &Poses) -> Occupancy {
    let mut room = scene.occupancy.clone();
    start.agents.into_iter().for_each(|agent| room.agent_free.set(agent.cell, true));
    room.object_allowed[start.tv.heading.index()].set(start.tv.cell, true);
    room
}

/// What the rules make of recorded actions, which must end exactly when the episode does unless a fault stopped it.
pub fn reenact(
    scene: &Scene,
    start: Poses,
    coordination: Coordination,
    actions: &[JointAction],
    has_fault: bool,
) -> Result<Vec<Step>> {
    let (room, mut world) = (room_for(scene, &start), World::new(start));
    let step = |(index, &actions): (usize, &JointAction)| {
        let late = |_| RulesBroken(format!("step {index} comes after the episode's end"));
        let outcome = world.step(&room, coordination, actions).map_err(late)?;
        Ok(Step { actions, outcome, after: *world.poses(), thoughts: Thoughts::default() })
    };
    let steps = actions.iter().enumerate().map(step).collect::<Result<_>>()?;
    let problem = if has_fault { "a failure comes after the episode's end" } else { "the actions stop before the end" };
    ensure!(world.ending().is_none() == has_fault, RulesBroken(problem.into()));
    Ok(steps)
}
