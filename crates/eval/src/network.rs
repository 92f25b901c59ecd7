use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use burn::prelude::*;
use furnmove_policy::checkpoint::Checkpoint;
use furnmove_policy::weights::to_host;
use furnmove_policy::{Channel, Choice, Memory, Odds, Policy, to_level};
use furnmove_protocol::{Message, Speech};
use furnmove_render::Camera;
use furnmove_replay::Thoughts;
use furnmove_scene::Scene;
use furnmove_senses::{Platform, Senses, Sight};
use furnmove_task::{Observation, PerAgent, Variant};

use crate::{BATCH_SIZE, Contestant, Decision, Game, Team};

/// A checkpoint, ready to play in some scenes.
pub struct Network<P: Platform> {
    /// burn's modules can be sent to a thread, but not shared, so each team takes a copy.
    policy: Mutex<Policy<P::Backend>>,
    senses: Senses<P>,
    variant: Variant,
    observation: Observation,
    channel: Channel,
    message_bits: u32,
    is_privileged: bool,
    device: Device<P::Backend>,
}

impl<P: Platform> Network<P> {
    pub fn new(platform: &P, checkpoint: &Checkpoint, scenes: &[Scene], channel: Channel) -> Result<Self> {
        let (device, observation) = (platform.device(), checkpoint.policy.observation()?);
        let policy = Mutex::new(checkpoint.to_policy(&device)?);
        Ok(Self {
            policy,
            senses: Senses::new(platform, Camera::new(scenes), observation),
            variant: checkpoint.policy.variant,
            observation,
            channel,
            message_bits: if checkpoint.policy.bits_per_step() == 0 { 0 } else { checkpoint.policy.message_bits },
            is_privileged: checkpoint.policy.is_privileged(),
            device,
        })
    }

    /// By world.
    fn overhear(&self, sent: [Tensor<P::Backend, 2>; 2]) -> Result<Vec<PerAgent<Speech>>> {
        let [talks, replies] = sent.map(|rows| to_messages(rows, self.message_bits, self.channel));
        let speeches: Vec<_> = talks?.into_iter().zip(replies?).map(|(talk, reply)| Speech { talk, reply }).collect();
        Ok(speeches.chunks(self.variant.agents).map(|team| team.iter().cloned().collect()).collect())
    }
}

impl<P: Platform> Contestant for Network<P> {
    fn team(&self, episodes: usize) -> Box<dyn Team + '_> {
        let policy = self.policy.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let memory = policy.blank_memory(self.variant.agents * episodes, &self.device);
        Box::new(Agents { network: self, policy, memory, last_components: vec![0; episodes] })
    }

    fn batch_size(&self) -> usize {
        if P::USES_THREADS { BATCH_SIZE } else { self.senses.largest_batch(self.variant.agents) }
    }

    fn mixes_episodes(&self) -> bool {
        self.channel == Channel::Shuffled
    }

    fn uses_threads(&self) -> bool {
        P::USES_THREADS
    }

    fn is_privileged(&self) -> bool {
        self.is_privileged
    }
}

struct Agents<'n, P: Platform> {
    network: &'n Network<P>,
    policy: Policy<P::Backend>,
    memory: Memory<P::Backend>,
    last_components: Vec<usize>,
}

impl<P: Platform> Team for Agents<'_, P> {
    fn decide(&mut self, games: &mut [Game]) -> Result<Vec<Decision>> {
        let Network { senses, variant, observation, channel, .. } = self.network;
        let sights: Vec<_> = games
            .iter()
            .map(|game| Sight::new(*observation, game.scene, &game.room, game.world.poses(), &game.trail))
            .collect();
        let observations = senses.observe(&sights.iter().collect::<Vec<_>>());
        // An agent recalls what was done, which a person may have chosen in its place.
        let last_choice = |(component, game): (&usize, &Game)| {
            game.steps().last().map(|step| Choice { component: *component, actions: step.actions })
        };
        let recalls: Vec<_> = self
            .last_components
            .iter()
            .zip(&*games)
            .map(last_choice)
            .flat_map(|last| Choice::recalls(last, variant.agents))
            .collect();
        let (output, memory, sent) =
            self.policy.deliberate_aloud(observations, &recalls, self.memory.clone(), *channel);
        self.memory = memory;

        let odds = Odds::read(*variant, output.log_weights, output.log_rows)?;
        let is_overheard = *channel != Channel::Echo && games.iter().any(|game| game.is_watched);
        let speeches = sent.filter(|_| is_overheard).map(|sent| self.network.overhear(sent)).transpose()?;
        let mut speeches = speeches.into_iter().flatten();
        let decide = |((odds, game), last): ((&Odds, &mut Game), &mut usize)| {
            let Choice { component, actions } = odds.choose(&mut game.dice);
            *last = component;
            Decision::Act(actions, Thoughts { speech: speeches.next().map(Box::new), policy: Some(odds.joint()) })
        };
        Ok(odds.iter().zip(games).zip(&mut self.last_components).map(decide).collect())
    }

    fn keep(&mut self, games: &[usize]) {
        self.memory = self.memory.clone().of_worlds(games);
        self.last_components = games.iter().map(|&game| self.last_components[game]).collect();
    }
}

/// Each row as the bits that the agent protocol carries.
pub(crate) fn to_messages<B: Backend>(rows: Tensor<B, 2>, bits: u32, channel: Channel) -> Result<Vec<Message>> {
    let [_, size] = rows.dims();
    let message = |row: &[f32]| match channel {
        Channel::Open | Channel::Shuffled => {
            Message::from_numbers(row.iter().map(|&number| to_level(number, bits)), bits)
        }
        Channel::Muted => Message::zeros(size as u32 * bits),
        Channel::Echo => Message::default(),
    };
    Ok(to_host(rows)?.chunks_exact(size).map(message).collect())
}
