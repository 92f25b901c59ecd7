//! What the losses are told of each state and of each transition.

use furnmove_env::teacher::{ExpertLabel, ManeuverSet, joint_action};
use furnmove_env::{Arena, Poses};
use furnmove_policy::PolicyConfig;
use furnmove_spec::{Heading, Maneuver, Variant};

use crate::Config;
use crate::advantage::Transition;
use crate::packer::{Label, Packer};
use crate::targets::{pack_embedding_targets, pack_hidden_targets, sign};

/// What a wasted step costs, by the teacher's count.
pub(crate) const IDLE_REGRET: u8 = 1;
/// Keeps a step into a dead end from drowning all others.
const LARGEST_REGRET: u8 = 4;

pub(crate) fn critic_fact_count(variant: Variant) -> usize {
    6 + 2 * variant.maneuvers().len()
}

/// The columns of [`Label::Best`].
pub(crate) fn advice_size(policy: &PolicyConfig) -> usize {
    if policy.is_labelled() { policy.mixture_size() } else { policy.variant.joint_actions() }
}

/// Which labels a run needs at any time. The others are never worked out.
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    critic_facts: bool,
    regrets: bool,
    targets: bool,
    pub teacher: bool,
}

impl Needs {
    pub fn of(config: &Config) -> Self {
        let Config { loss, imitation, .. } = config;
        let (critic_facts, regrets, targets) =
            (config.ppo.algorithm.has_team_critic(), loss.regret.is_ever_positive(), loss.auxiliary.is_ever_positive());
        let imitates =
            loss.imitation.is_ever_positive() || imitation.steps > 0 && imitation.teacher_share.is_ever_positive();
        let teacher = critic_facts || regrets || targets || imitates || config.reward.progress != 0.0;
        Self { critic_facts, regrets, targets, teacher }
    }
}

/// One world before its agents choose. It has an expert label if the run needs the teacher.
pub(crate) struct State<'s> {
    pub arena: &'s Arena,
    pub poses: &'s Poses,
    pub label: Option<&'s ExpertLabel>,
}

pub(crate) fn pack_state(
    packer: &mut impl Packer,
    config: &Config,
    needs: Needs,
    State { arena, poses, label }: State,
) {
    pack_headings(packer, config, poses);
    let Some(label) = label else { return };
    packer.column(Label::HasBest, 1, (!label.best.is_empty()).into(), |code| code as f32);
    pack_advice(packer, config, poses, Label::Best, (1, 0), |maneuver| label.best.contains(maneuver).into());
    if needs.regrets {
        let regret = |maneuver| label.regret(maneuver).unwrap_or(LARGEST_REGRET).min(LARGEST_REGRET);
        pack_advice(packer, config, poses, Label::Regrets, (3, IDLE_REGRET), regret);
    }
    if needs.critic_facts {
        pack_critic_facts(packer, poses, label);
    }
    for agent in (0..poses.agents.len()).filter(|_| needs.targets) {
        pack_embedding_targets(packer, arena, poses, label.goal_in_view(agent), agent);
        pack_hidden_targets(packer, arena, poses, label, agent);
    }
}

/// The headings tell which joint actions are coordinated, and which action each maneuver asks of an agent.
fn pack_headings(packer: &mut impl Packer, config: &Config, poses: &Poses) {
    let variant = config.policy.variant;
    let relative = packer.put(2 * (variant.agents as u32 - 1), poses.relative_headings().index() as u32);
    packer.describe(|books| {
        let row = |relative| {
            let mut row = vec![0.0; variant.joint_actions()];
            let weights = variant.cordial_weights(config.rollout.coordination, relative);
            weights.for_each(|(actions, weight)| row[variant.joint_index(actions)] = weight);
            row
        };
        let rows: Vec<_> = variant.relative_headings().map(row).collect();
        (0..variant.joint_actions())
            .for_each(|joint| books[Label::CordialWeights].push(relative, |code| rows[code as usize][joint]));
    });
    for agent in (0..variant.agents).filter(|_| config.policy.is_labelled()) {
        let turn = packer.put(2, (poses.tv.heading - poses.agents[agent].heading).index() as u32);
        packer.describe(|books| {
            for (maneuver, action) in
                variant.maneuvers().iter().flat_map(|it| variant.actions().iter().map(move |action| (it, action)))
            {
                let is_meant = |code| maneuver.action(agent, Heading::from_turns(code as usize)) == *action;
                books[Label::Meanings].push(turn, |code| f32::from(is_meant(code)));
            }
        });
    }
}

/// A number of `bits` for each maneuver. Over joint actions, those that are no maneuver get `rest`.
#[inline(always)]
fn pack_advice(
    packer: &mut impl Packer,
    config: &Config,
    poses: &Poses,
    label: Label,
    (bits, rest): (u32, u8),
    value: impl Fn(Maneuver) -> u8,
) {
    let (variant, mut put) =
        (config.policy.variant, |code: u8| packer.column(label, bits, code.into(), |code| code as f32));
    if config.policy.is_labelled() {
        return variant.maneuvers().iter().for_each(|&maneuver| put(value(maneuver)));
    }
    let mut row = vec![rest; variant.joint_actions()];
    variant.maneuvers().iter().for_each(|&it| row[variant.joint_index(joint_action(it, poses))] = value(it));
    row.into_iter().for_each(put);
}

/// [`critic_fact_count`] columns.
fn pack_critic_facts(packer: &mut impl Packer, poses: &Poses, label: &ExpertLabel) {
    // In half cells, as FurnLift's distance is a mean of two.
    const BITS: u32 = 11;
    const ZERO: i32 = 1 << (BITS - 1);
    let straight = (2.0 * poses.remaining_cells()) as i32;
    let cost = label.cost.map_or(straight, |cost| 2 * i32::from(cost));
    let field = packer.put(BITS, cost as u32);
    packer.describe(|books| {
        books[Label::CriticFacts].push(field, |halves| (halves as f32 / 2.0 / 20.0).min(4.0));
        books[Label::CriticFacts].push(field, |halves| halves as f32 / (halves as f32 + 8.0));
    });
    let detour = |code| ((code as i32 - ZERO) as f32 / 2.0 / 8.0).min(4.0);
    packer.column(Label::CriticFacts, BITS, (cost - straight + ZERO) as u32, detour);
    let in_view = (0..poses.agents.len()).any(|agent| label.goal_in_view(agent));
    for flag in [label.cost.is_some(), label.goal_seen(), in_view] {
        packer.column(Label::CriticFacts, 1, flag.into(), sign);
    }
    let count = poses.variant().maneuvers().len();
    for members in [label.best, label.possible].map(ManeuverSet::bits) {
        let field = packer.put(count as u32, members);
        packer.describe(|books| {
            (0..count).for_each(|it| books[Label::CriticFacts].push(field.bit(it), |code| code as f32))
        });
    }
}

/// `advantages` and `returns` have a number for each critic.
pub(crate) fn pack_transition(
    packer: &mut impl Packer,
    config: &Config,
    transition: &Transition,
    advantages: &[f32],
    returns: &[f32],
) {
    let (components, actions) = (config.policy.mixture_size(), config.policy.variant.actions().len());
    let choice = transition.sample.choice;
    packer.column(Label::Live, 1, transition.feedback.is_some().into(), |code| code as f32);
    for agent in 0..config.component_draws() {
        packer.one_hot(Label::Component, components, choice.component_of(agent));
    }
    for (agent, action) in choice.actions.iter().enumerate() {
        packer.one_hot(Label::Actions, components * actions, choice.component_of(agent) * actions + action.index());
    }
    packer.float(Label::OldLogProbability, transition.sample.log_probability);
    advantages.iter().for_each(|&advantage| packer.float(Label::Advantages, advantage));
    returns.iter().for_each(|&value| packer.float(Label::Returns, value));
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use burn::backend::Flex;
    use furnmove_env::teacher::{Level, Lookout};
    use furnmove_kernels::{Buffer, Rows, to_host};
    use furnmove_spec::random::{Purpose, stream};

    use super::*;
    use crate::packer::{Decoders, Describer, Writer};
    use crate::targets::hidden_targets;

    #[test]
    fn decoded_labels_have_their_sizes_and_say_what_the_teacher_said() {
        for (seed, variant) in (0..6).zip(Variant::ALL.into_iter().cycle()) {
            let text = format!("task = '{}'\nagents = {}\nloss.regret = 1", variant.task.name(), variant.agents);
            let config = Config::from_toml(&text).unwrap();
            let arenas: Arc<[Arena]> = [Arena::for_variant(furnmove_scene::generate(seed, 0), variant).unwrap()].into();
            let mut stream = stream(seed, Purpose::Level, &[]);
            let level = Level::new(&arenas, 0, Some(2), &mut stream);
            let [first, poses] = [(); 2].map(|()| level.draw_start(&mut stream));
            let [first_label, label] =
                [first, poses].map(|it| level.expert_label(&it, &mut Lookout::default()).unwrap());

            // The codebooks of one state serve for another.
            let (state, needs) =
                (|poses, label| State { arena: level.arena(), poses, label: Some(label) }, Needs::of(&config));
            let describer = Describer::of(|packer| pack_state(packer, &config, needs, state(&first, &first_label)));
            let mut row = vec![0; describer.words()];
            pack_state(&mut Writer::new(&mut row), &config, needs, state(&poses, &label));
            let words = Buffer::<Flex>::from_words(row, describer.words(), &Default::default());
            let decoders = Decoders::new(&describer, &Default::default());
            let decoded = |label| to_host(decoders.decode(label, &words, &Rows::range(0..1)).unwrap()).unwrap();

            let sizes =
                [Label::EmbeddingWeights, Label::HiddenTargets].map(|label| decoded(label).len() / variant.agents);
            assert_eq!(sizes, [variant.percept_size(), hidden_targets(variant)]);
            assert!(
                decoded(Label::Best)
                    .into_iter()
                    .eq(variant.maneuvers().iter().map(|&it| f32::from(label.best.contains(it))))
            );
            let in_view = sign(label.goal_in_view(0).into());
            assert_eq!(decoded(Label::EmbeddingTargets)[variant.percept_goal()], in_view);
            assert_eq!(decoded(Label::EmbeddingWeights)[variant.percept_goal()..][..2], [0.3, in_view + 1.0]);
            let facts = decoded(Label::CriticFacts);
            assert_eq!((facts.len(), facts[0]), (critic_fact_count(variant), f32::from(label.cost.unwrap()) / 20.0));
            assert_eq!(
                decoded(Label::Meanings).iter().sum::<f32>(),
                (variant.agents * variant.maneuvers().len()) as f32
            );
            assert!((decoded(Label::CordialWeights).iter().sum::<f32>() - 1.0).abs() < 1e-5);
        }
    }

    #[test]
    fn only_the_papers_method_does_without_the_teacher() {
        let needs_teacher = |text| Needs::of(&Config::from_toml(text).unwrap()).teacher;
        assert!(needs_teacher("") && needs_teacher(include_str!("../../../../configs/reward-only.toml")));
        assert!(!needs_teacher(include_str!("../../../../configs/paper.toml")));
    }
}
