//! Lays moments out as the dense rows that the losses multiply with.

use furnmove_senses::Sight;
use furnmove_sim::{Arena, Trail};
use furnmove_task::random::Stream;
use furnmove_task::{AGENTS, Action, Heading, JointAction, Maneuver, Observation, Variant};
use furnmove_teacher::targets::{Targets, critic_facts};
use furnmove_teacher::{Glance, joint_action};

use crate::Config;
use crate::worlds::{Moment, Situation};

pub(crate) const PAIRS: usize = Action::COUNT * Action::COUNT;

/// Every field has one row per moment, or one per agent of each moment.
#[derive(Default)]
pub(crate) struct Labels {
    /// 0 where the episode was already over.
    pub live: Vec<f32>,
    pub chosen_component: Vec<f32>,
    /// Per agent: 1 at the chosen component's chosen action.
    pub chosen_action: Vec<f32>,
    pub old_log_probability: Vec<f32>,
    /// Normalised over these moments.
    pub advantage: Vec<f32>,
    pub value_target: Vec<f32>,
    pub critic_facts: Vec<f32>,
    /// 1 for each of the teacher's choices: over components if they are labelled, else over pairs of actions.
    pub best: Vec<f32>,
    pub has_best: Vec<f32>,
    /// Per agent: for each labelled component, 1 at the action that it stands for.
    pub meanings: Vec<f32>,
    /// Each pair's weight in the CORDIAL loss.
    pub cordial: Vec<f32>,
    pub percept: Targets,
    pub belief: Targets,
}

impl Labels {
    pub fn new(moments: &[&Moment], config: &Config) -> Self {
        let components = config.policy.mixture_size();
        let cordial = Heading::ALL
            .map(|relative| pair_row(Variant::STANDARD.cordial_weights(config.rollout.coordination, relative.into())));
        let mut labels = Self::default();
        for &Moment { situation, choice, log_probability, feedback, advantage, value_target } in moments {
            let Situation { stage, poses, lesson, .. } = situation;
            labels.live.push(f32::from(feedback.is_some()));
            push_one_hot(&mut labels.chosen_component, components, choice.component);
            labels.old_log_probability.push(*log_probability);
            labels.advantage.push(*advantage);
            labels.value_target.push(*value_target);
            labels.critic_facts.extend(critic_facts(poses, lesson));
            labels.has_best.push(f32::from(feedback.is_some() && !lesson.best.is_empty()));
            labels.cordial.extend(cordial[poses.relative_heading().index()]);
            if config.policy.is_labelled() {
                labels.best.extend(lesson.best.indicator(poses.variant()));
            } else {
                labels.best.extend(pair_row(lesson.best.iter().map(|maneuver| (joint_action(maneuver, poses), 1.0))));
            }
            for agent in 0..AGENTS {
                let chosen = choice.component * Action::COUNT + choice.actions[agent].index();
                push_one_hot(&mut labels.chosen_action, components * Action::COUNT, chosen);
                for maneuver in Maneuver::ALL.into_iter().filter(|_| config.policy.is_labelled()) {
                    push_one_hot(&mut labels.meanings, Action::COUNT, joint_action(maneuver, poses)[agent].index());
                }
                labels.percept.add_percept(stage.room(), poses, lesson.goal_in_view(agent), agent);
                labels.belief.add_belief(stage, poses, lesson, agent);
            }
        }
        normalise(&mut labels.advantage, &labels.live);
        labels
    }
}

/// Fresh poses, and what an encoder should make of each agent's view of them.
pub(crate) fn glances(
    arenas: &[Arena],
    observation: Observation,
    count: usize,
    stream: &mut Stream,
) -> (Vec<Sight>, Targets) {
    let mut targets = Targets::default();
    let sight = |_| {
        let Glance { scene_index, poses, goal_in_view } = Glance::draw(arenas, stream);
        let room = &arenas[scene_index].scene.occupancy;
        (0..AGENTS).for_each(|agent| targets.add_percept(room, &poses, goal_in_view[agent], agent));
        Sight::new(observation, scene_index, room, &poses, &Trail::default())
    };
    ((0..count).map(sight).collect(), targets)
}

pub(crate) fn facts_of<'a, 'b: 'a>(situations: impl Iterator<Item = &'a Situation<'b>>) -> Vec<f32> {
    situations.flat_map(|situation| critic_facts(&situation.poses, &situation.lesson)).collect()
}

fn push_one_hot(rows: &mut Vec<f32>, size: usize, index: usize) {
    let start = rows.len();
    rows.resize(start + size, 0.0);
    rows[start + index] = 1.0;
}

fn pair_row(entries: impl Iterator<Item = (JointAction, f32)>) -> [f32; PAIRS] {
    let mut row = [0.0; PAIRS];
    entries.for_each(|(actions, weight)| row[Variant::STANDARD.joint_index(actions)] = weight);
    row
}

fn normalise(values: &mut [f32], live: &[f32]) {
    let count = live.iter().sum::<f32>().max(1.0);
    let mean_of = |term: &dyn Fn(f32) -> f32| {
        values.iter().zip(live).map(|(&value, live)| term(value) * live).sum::<f32>() / count
    };
    let mean = mean_of(&|value| value);
    let deviation = mean_of(&|value| (value - mean).powi(2)).sqrt();
    values.iter_mut().for_each(|value| *value = (*value - mean) / (deviation + 1e-6));
}
