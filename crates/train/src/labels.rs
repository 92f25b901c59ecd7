//! Lays moments out as the dense rows that the losses multiply with.

use furnmove_senses::Sight;
use furnmove_sim::{Arena, Poses, Trail};
use furnmove_task::random::Stream;
use furnmove_task::{JointAction, Maneuver, Observation, Variant};
use furnmove_teacher::targets::{Targets, critic_facts};
use furnmove_teacher::{Glance, Lesson, joint_action};
use rand::RngExt;

use crate::Config;
use crate::plan::Plan;
use crate::worlds::{Moment, Situation};

/// What a wasted step costs, by the teacher's count.
const IDLE_REGRET: f32 = 1.0;
/// Keeps a step into a dead end from drowning all others.
const LARGEST_REGRET: u8 = 4;

/// Every field has one row per moment, or one per agent of each moment. Those that the plan does not need are empty.
///
/// The teacher's advice is over components if they are labelled, and else over joint actions.
#[derive(Default)]
pub(crate) struct Labels {
    /// 0 where the episode was already over.
    pub live: Vec<f32>,
    pub chosen_component: Vec<f32>,
    /// Per agent: 1 at the chosen component's chosen action.
    pub chosen_action: Vec<f32>,
    pub old_log_probability: Vec<f32>,
    pub critic_facts: Vec<f32>,
    /// 1 for each of the teacher's choices.
    pub best: Vec<f32>,
    pub has_best: Vec<f32>,
    /// How much worse each choice is than the teacher's.
    pub regrets: Vec<f32>,
    /// Per agent: for each labelled component, 1 at the action that it stands for.
    pub meanings: Vec<f32>,
    /// Each joint action's weight in the CORDIAL loss.
    pub cordial: Vec<f32>,
    pub percept: Targets,
    pub belief: Targets,
}

impl Labels {
    pub fn new(moments: &[&Moment], config: &Config, plan: &Plan) -> Self {
        let (variant, components) = (config.policy.variant, config.policy.mixture_size());
        let (actions, is_labelled) = (variant.actions().len(), config.policy.is_labelled());
        let cordial = (variant.relative_headings().filter(|_| plan.cordial_weight > 0.0))
            .map(|relative| joint_row(variant, 0.0, variant.cordial_weights(config.rollout.coordination, relative)));
        let cordial: Vec<_> = cordial.collect();
        // `rest` goes to the joint actions that are no maneuver.
        let advice = |poses: &Poses, rest: f32, value: &dyn Fn(Maneuver) -> f32| {
            let maneuvers = variant.maneuvers().iter().copied();
            match is_labelled {
                true => maneuvers.map(value).collect(),
                false => {
                    joint_row(variant, rest, maneuvers.map(|maneuver| (joint_action(maneuver, poses), value(maneuver))))
                }
            }
        };

        let mut labels = Self::default();
        for &Moment { situation, choice, log_probability, feedback } in moments {
            let Situation { stage, poses, lesson, .. } = situation;
            labels.live.push(f32::from(feedback.is_some()));
            labels.old_log_probability.push(*log_probability);
            labels.critic_facts.extend(critic_facts(poses, lesson));
            labels.has_best.push(f32::from(feedback.is_some() && !lesson.best.is_empty()));
            labels.best.extend(advice(poses, 0.0, &|maneuver| f32::from(lesson.best.contains(maneuver))));
            if plan.regret_weight > 0.0 {
                labels.regrets.extend(advice(poses, IDLE_REGRET, &|maneuver| regret(lesson, maneuver)));
            }
            labels.cordial.extend(cordial.get(poses.relative_headings().index()).into_iter().flatten());
            push_one_hot(&mut labels.chosen_component, components, choice.component);
            for agent in 0..variant.agents {
                let chosen = choice.component * actions + choice.actions[agent].index();
                push_one_hot(&mut labels.chosen_action, components * actions, chosen);
                for &maneuver in variant.maneuvers().iter().filter(|_| is_labelled) {
                    push_one_hot(&mut labels.meanings, actions, joint_action(maneuver, poses)[agent].index());
                }
                if plan.auxiliary_weight > 0.0 {
                    labels.percept.add_percept(stage.room(), poses, lesson.goal_in_view(agent), agent);
                    labels.belief.add_belief(stage, poses, lesson, agent);
                }
            }
        }
        labels
    }
}

fn regret(lesson: &Lesson, maneuver: Maneuver) -> f32 {
    f32::from(lesson.regret(maneuver).unwrap_or(LARGEST_REGRET).min(LARGEST_REGRET))
}

/// Fresh poses, on average `per_stream` from each stream, and what an encoder should make of each agent's view of them.
pub(crate) fn glances(
    arenas: &[Arena],
    observation: Observation,
    per_stream: f64,
    streams: impl Iterator<Item = Stream>,
) -> (Vec<Sight>, Targets) {
    let (mut sights, mut targets) = (Vec::new(), Targets::default());
    for mut stream in streams {
        for _ in 0..(per_stream + stream.random::<f64>()) as usize {
            let Glance { scene_index, poses, goal_in_view } = Glance::draw(arenas, &mut stream);
            let room = &arenas[scene_index].scene.occupancy;
            (0..poses.agents.len()).for_each(|agent| targets.add_percept(room, &poses, goal_in_view[agent], agent));
            sights.push(Sight::new(observation, scene_index, room, &poses, &Trail::default()));
        }
    }
    (sights, targets)
}

pub(crate) fn facts_of<'a, 'b: 'a>(situations: impl Iterator<Item = &'a Situation<'b>>) -> Vec<f32> {
    situations.flat_map(|situation| critic_facts(&situation.poses, &situation.lesson)).collect()
}

fn push_one_hot(rows: &mut Vec<f32>, size: usize, index: usize) {
    let start = rows.len();
    rows.resize(start + size, 0.0);
    rows[start + index] = 1.0;
}

fn joint_row(variant: Variant, rest: f32, entries: impl Iterator<Item = (JointAction, f32)>) -> Vec<f32> {
    let mut row = vec![rest; variant.joint_actions()];
    entries.for_each(|(actions, value)| row[variant.joint_index(actions)] = value);
    row
}
