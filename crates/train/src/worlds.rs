//! The simulator's side of a rollout: worlds, the teacher's view of them, and rewards.

use std::ops::Range;

use furnmove_policy::{Choice, Dice, Odds};
use furnmove_senses::Sight;
use furnmove_sim::{Batch, Ending, Outcome, Poses, Transition, World};
use furnmove_task::random::{Purpose, Stream, stream};
use furnmove_task::{AGENTS, Observation};
use furnmove_teacher::{Lesson, Lookout, SharedStage, StagePool, joint_action};
use rand::RngExt;
use rand::seq::IteratorRandom;

use crate::advantage::Feedback;
use crate::plan::Plan;
use crate::{Config, Stats};

pub(crate) const STEP_REWARD: &str = "step/reward";
pub(crate) const EPISODE_SUCCESS: &str = "episode/success";
/// How much further than the straight line a state counts when the goal cannot be reached from it.
const DEAD_END_COST: f32 = 40.0;

/// One world at one step, before the agents choose. It holds poses, not pixels.
#[derive(Clone, Debug)]
pub(crate) struct Situation<'a> {
    pub stage: SharedStage<'a>,
    pub poses: Poses,
    pub lesson: Lesson,
    pub sight: Sight,
    pub last_choice: Option<Choice>,
}

/// A situation and what came of it.
#[derive(Clone, Debug)]
pub(crate) struct Moment<'a> {
    pub situation: Situation<'a>,
    pub choice: Choice,
    pub log_probability: f32,
    /// `None` if the episode was over and the choice ignored.
    pub feedback: Option<Feedback>,
    pub advantage: f32,
    pub value_target: f32,
}

pub(crate) struct Worlds<'a> {
    config: &'a Config,
    observation: Observation,
    batch: Batch<SharedStage<'a>>,
    players: Vec<Player>,
    situations: Vec<Situation<'a>>,
}

struct Player {
    dice: Dice,
    teacher_dice: Stream,
    lookout: Lookout,
}

fn begin<'a>(plan: &Plan, pool: &StagePool<'a>, stream: &mut Stream) -> (SharedStage<'a>, World) {
    let (stage, start) = pool.draw(stream);
    // Limits vary, or all worlds would start again at once and fill whole batches with first steps.
    (stage, World::cut_after(start, stream.random_range(plan.episode_steps.div_ceil(2)..=plan.episode_steps)))
}

impl<'a> Worlds<'a> {
    pub fn new(
        config: &'a Config,
        observation: Observation,
        seed: u64,
        numbers: Range<u64>,
        plan: &Plan,
        pool: &StagePool<'a>,
    ) -> Self {
        let batch = Batch::new(seed, numbers.clone(), config.rollout.coordination, |stream| begin(plan, pool, stream));
        let player = |number| Player {
            dice: Dice::new(seed, number),
            teacher_dice: stream(seed, Purpose::Training, &[number]),
            lookout: Lookout::default(),
        };
        let mut worlds =
            Self { config, observation, batch, players: numbers.map(player).collect(), situations: Vec::new() };
        worlds.situations = (0..worlds.players.len()).map(|world| worlds.survey(world, None)).collect();
        worlds
    }

    pub fn situations(&self) -> &[Situation<'a>] {
        &self.situations
    }

    /// Lets the agents, or as often as the plan says the teacher, act in every world.
    pub fn step(
        &mut self,
        odds: &[Odds],
        plan: &Plan,
        pool: &StagePool<'a>,
        moments: &mut Vec<Moment<'a>>,
        stats: &mut Stats,
    ) {
        let choices: Vec<_> =
            (0..odds.len()).map(|world| self.choose(world, &odds[world], plan.teacher_share)).collect();
        let actions: Vec<_> = choices.iter().map(|choice| choice.actions).collect();
        let mut transitions = vec![Transition::Reset; actions.len()];
        self.batch.step(&actions, &mut transitions, |stream| begin(plan, pool, stream));

        for (world, (choice, transition)) in choices.into_iter().zip(transitions).enumerate() {
            let outcome = match transition {
                Transition::Stepped(outcome) => Some(outcome),
                Transition::Reset => None,
            };
            let next = self.survey(world, outcome.and(Some(choice)));
            let situation = std::mem::replace(&mut self.situations[world], next);
            let feedback = outcome.map(|outcome| self.judge(world, &situation, outcome, stats));
            let log_probability = odds[world].log_probability(choice);
            if outcome.is_some() {
                stats.add("step/entropy", -log_probability);
            }
            moments.push(Moment { situation, choice, log_probability, feedback, advantage: 0.0, value_target: 0.0 });
        }
    }

    fn choose(&mut self, world: usize, odds: &Odds, teacher_share: f64) -> Choice {
        let (Player { dice, teacher_dice, .. }, situation) = (&mut self.players[world], &self.situations[world]);
        let own = odds.choose(dice);
        let advice = teacher_dice
            .random_bool(teacher_share)
            .then(|| situation.lesson.best.iter().choose(teacher_dice))
            .flatten();
        advice.map_or(own, |maneuver| Choice {
            component: if self.config.policy.is_labelled() { maneuver.index() } else { own.component },
            actions: joint_action(maneuver, &situation.poses),
        })
    }

    fn survey(&mut self, world: usize, last_choice: Option<Choice>) -> Situation<'a> {
        let (slot, lookout) = (&self.batch.slots()[world], &mut self.players[world].lookout);
        if last_choice.is_none() {
            *lookout = Lookout::default();
        }
        let (stage, poses) = (slot.setting.clone(), *slot.world.poses());
        Situation {
            lesson: Lesson::new(&stage, &poses, lookout),
            sight: Sight::new(self.observation, stage.scene_index, stage.room(), &poses, &slot.trail),
            stage,
            poses,
            last_choice,
        }
    }

    fn judge(&self, world: usize, before: &Situation, outcome: Outcome, stats: &mut Stats) -> Feedback {
        let remaining = |situation: &Situation| {
            situation.lesson.cost.map_or(f32::from(situation.poses.distance()) + DEAD_END_COST, f32::from)
        };
        let progress = remaining(before) - remaining(&self.situations[world]);
        let task_reward = outcome.rewards.iter().sum::<f32>() / AGENTS as f32;
        let weights = &self.config.reward;
        let reward = weights.task * f64::from(task_reward) + weights.progress * f64::from(progress) + weights.step;

        stats.add(STEP_REWARD, reward);
        stats.add("step/failed", outcome.succeeded.contains(&false));
        if let Some(ending) = outcome.ending {
            stats.add(EPISODE_SUCCESS, ending == Ending::Success);
            stats.add("episode/length", self.batch.slots()[world].world.steps());
        }
        Feedback { reward: reward as f32, ending: outcome.ending }
    }
}
