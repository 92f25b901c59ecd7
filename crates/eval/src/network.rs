use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use burn::prelude::*;
use furnmove_policy::checkpoint::Checkpoint;
use furnmove_policy::{Channel, Choice, Memory, Odds, Policy};
use furnmove_render::Camera;
use furnmove_scene::Scene;
use furnmove_senses::{Platform, Senses, Sight};
use furnmove_task::{AGENTS, JointAction, JointPolicy, Observation};

use crate::play::{Contestant, Game, Team};

/// A checkpoint, ready to play in some scenes.
pub struct Network<P: Platform> {
    /// burn's modules can be sent to a thread, but not shared, so each team takes a copy.
    policy: Mutex<Policy<P::Backend>>,
    senses: Senses<P>,
    observation: Observation,
    channel: Channel,
    device: Device<P::Backend>,
}

impl<P: Platform> Network<P> {
    pub fn new(platform: &P, checkpoint: &Checkpoint, scenes: &[Scene], channel: Channel) -> Result<Self> {
        let (device, observation) = (platform.device(), checkpoint.policy.observation()?);
        let policy = Mutex::new(checkpoint.to_policy(&device)?);
        Ok(Self {
            policy,
            senses: Senses::new(platform, Camera::new(scenes), observation),
            observation,
            channel,
            device,
        })
    }
}

impl<P: Platform> Contestant for Network<P> {
    fn team(&self, episodes: usize) -> Box<dyn Team + '_> {
        let policy = self.policy.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let memory = policy.blank_memory(AGENTS * episodes, &self.device);
        Box::new(Agents { network: self, policy, memory, last_choices: vec![None; episodes] })
    }

    fn batch_size(&self) -> usize {
        if P::USES_THREADS { 64 } else { self.senses.largest_batch() }
    }

    fn uses_threads(&self) -> bool {
        P::USES_THREADS
    }
}

struct Agents<'n, P: Platform> {
    network: &'n Network<P>,
    policy: Policy<P::Backend>,
    memory: Memory<P::Backend>,
    last_choices: Vec<Option<Choice>>,
}

impl<P: Platform> Team for Agents<'_, P> {
    fn decide(&mut self, games: &mut [Game]) -> Result<Vec<(JointAction, JointPolicy)>> {
        let Network { senses, observation, channel, .. } = self.network;
        let sights: Vec<_> = games
            .iter()
            .map(|game| Sight::new(*observation, game.scene, &game.room, game.world.poses(), &game.trail))
            .collect();
        let observations = senses.observe(&sights.iter().collect::<Vec<_>>());
        let recalls: Vec<_> = self.last_choices.iter().copied().flat_map(Choice::recalls).collect();
        let (output, memory) = self.policy.deliberate(observations, &recalls, self.memory.clone(), *channel);
        self.memory = memory;

        let odds = Odds::read(output.log_weights, output.log_rows)?;
        let decide = |((odds, game), last): ((&Odds, &mut Game), &mut Option<Choice>)| {
            (last.insert(odds.choose(&mut game.dice)).actions, odds.joint())
        };
        Ok(odds.iter().zip(games).zip(&mut self.last_choices).map(decide).collect())
    }

    fn keep(&mut self, games: &[usize]) {
        self.memory = self.memory.clone().of_worlds(games);
        self.last_choices = games.iter().map(|&game| self.last_choices[game]).collect();
    }
}
