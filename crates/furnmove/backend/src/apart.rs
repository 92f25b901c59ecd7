//! Checkpoints whose agents share nothing but a seed and the channel: for noise, cross-play and probes.
//!
//! Every network computes all agents' rows, and only its own agents' count. That keeps the shapes, and so the rounding,
//! of [`crate::Network`].

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use burn::prelude::*;
use furnmove_eval::protocol::{Arrivals, Channel, Message, Speech};
use furnmove_eval::{Decision, Details, Game, Probed, Team, TeamPolicy, Thoughts};
use furnmove_kernels::to_host;
use furnmove_policy::checkpoint::Checkpoint;
use furnmove_policy::{Actor, Delivery, Distribution, PolicyConfig, PreviousAction, RecurrentState, Reply, Talk};
use furnmove_render::Camera;
use furnmove_scene::Scene;
use furnmove_spec::{ChannelNoise, Look, Mixture, PerAgent, Variant};
use furnmove_train::observation::{ComputeBackend, Cpu, Observer};

use crate::Lineup;
use crate::network::{from_messages, observe, to_messages};

type B = <Cpu as ComputeBackend>::Backend;
/// By game, and by agent.
type ByAgent<T> = Vec<PerAgent<T>>;

pub(crate) struct Apart {
    /// The checkpoint, and then any partner.
    networks: Vec<Loaded>,
    variant: Variant,
    noise: ChannelNoise,
    is_greedy: bool,
    is_probed: bool,
}

struct Loaded {
    actor: Mutex<Actor<B>>,
    observer: Observer<Cpu>,
    config: PolicyConfig,
    delivery: Delivery,
}

impl Apart {
    pub fn new(lineup: Lineup, scenes: &[Scene], look: Look) -> Result<Self> {
        lineup.check_apart()?;
        let Lineup { checkpoint, partner, delivery, noise, is_greedy, is_probed } = lineup;
        let load = |checkpoint: &Checkpoint| {
            let config = checkpoint.policy.clone();
            Ok(Loaded {
                actor: Mutex::new(checkpoint.to_actor(&Cpu.device())?),
                observer: Observer::new(&Cpu, Camera::new(scenes, look), config.observation()?, config.variant.agents),
                delivery: if delivery == Delivery::Muted { delivery } else { Delivery::of(&config) },
                config,
            })
        };
        let networks = [checkpoint].into_iter().chain(partner).map(load).collect::<Result<_>>()?;
        Ok(Self { networks, variant: checkpoint.policy.variant, noise, is_greedy, is_probed })
    }

    /// Of what each network gives for all agents, each agent's own network's.
    fn own<T: Clone + Default>(&self, by_network: &[ByAgent<T>]) -> ByAgent<T> {
        let network = |agent| if agent == 1 { by_network.len() - 1 } else { 0 };
        let of_game =
            |game: usize| PerAgent::from_fn(self.variant.agents, |it| by_network[network(it)][game][it].clone());
        (0..by_network[0].len()).map(of_game).collect()
    }
}

impl TeamPolicy for Apart {
    fn team(&self, episodes: usize) -> Box<dyn Team + '_> {
        let player = |loaded| Player::new(loaded, episodes);
        Box::new(Agents {
            apart: self,
            players: self.networks.iter().map(player).collect(),
            channel: None,
            names: (0..episodes).collect(),
            last_components: vec![PerAgent::default(); episodes],
        })
    }

    fn is_privileged(&self) -> bool {
        self.networks.iter().any(|loaded| loaded.config.is_privileged())
    }
}

/// One network in a batch of games.
struct Player<'a> {
    loaded: &'a Loaded,
    actor: Actor<B>,
    state: RecurrentState<B>,
}

impl<'a> Player<'a> {
    fn new(loaded: &'a Loaded, episodes: usize) -> Self {
        let actor = loaded.actor.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Self { loaded, state: actor.initial_state(episodes * loaded.config.variant.agents, &Cpu.device()), actor }
    }

    fn by_agent<T: Clone + Default>(&self, rows: Vec<T>) -> ByAgent<T> {
        rows.chunks(self.loaded.config.variant.agents).map(|team| team.iter().cloned().collect()).collect()
    }

    fn say(&self, rows: &Tensor<B, 2>) -> Result<ByAgent<Message>> {
        Ok(self.by_agent(to_messages(rows.clone(), self.loaded.config.message_bits, self.loaded.delivery)?))
    }

    fn numbers(&self, rows: Tensor<B, 2>) -> Result<ByAgent<Vec<f32>>> {
        let [_, size] = rows.dims();
        Ok(self.by_agent(to_host(rows)?.chunks(size).map(<[f32]>::to_vec).collect()))
    }

    /// For each agent, `[games, agents, message size]`: its own message as it sent it, and the others' as it hears them.
    fn views(&self, own: &Tensor<B, 2>, arrivals: &[Arrivals]) -> Vec<Tensor<B, 3>> {
        let Loaded { config, delivery, .. } = self.loaded;
        let (agents, shape) = (config.variant.agents, [arrivals.len(), config.variant.agents, config.message_size]);
        // A partner that sends no bits is not heard.
        let messages =
            arrivals.iter().flat_map(|team| team.iter()).map(|it| it.as_ref().filter(|it| it.bits().len() > 0));
        let (own, arrived) =
            (own.clone().reshape(shape), from_messages(&messages.collect::<Vec<_>>(), config, &own.device()));
        let view = |hearer| {
            let message = |sender| match delivery {
                Delivery::Muted => own.zeros_like().narrow(1, 0, 1),
                _ if sender == hearer || *delivery == Delivery::Echo => own.clone().narrow(1, hearer, 1),
                _ => arrived.clone().reshape(shape).narrow(1, sender, 1),
            };
            Tensor::cat((0..agents).map(message).collect(), 1)
        };
        (0..agents).map(view).collect()
    }

    fn reply(&self, talk: Talk<B>, talks: &[Arrivals]) -> Reply<B> {
        let heard = heard(&self.views(&talk.message, talks));
        self.actor.reply(talk, heard)
    }

    /// The agents' policies, and their next state.
    fn decide(&self, reply: Reply<B>, replies: &[Arrivals]) -> Result<(ByAgent<Mixture>, RecurrentState<B>)> {
        let views = self.views(&reply.message, replies);
        let (log_rows, state) = self.actor.decide(reply, heard(&views));
        let of_agent = |view: Tensor<B, 3>| {
            Distribution::read(self.loaded.config.variant, self.actor.log_weights(view.flatten(1, 2)), log_rows.clone())
        };
        let all = views.into_iter().map(of_agent).collect::<Result<Vec<_>>>()?;
        let of_game = |game: usize| PerAgent::from_fn(all.len(), |agent| all[agent][game].of_agent(agent));
        Ok(((0..replies.len()).map(of_game).collect(), state))
    }

    /// The state must be that after the step, in which the agents sent `reply` and had the policies `actual`. To measure
    /// a round's influence, each game hears the next one's messages in that round alone.
    fn probe(
        &self,
        (talk, reply): (&Talk<B>, Reply<B>),
        actual: &ByAgent<Mixture>,
        [talks, replies]: [&[Arrivals]; 2],
    ) -> Result<ByAgent<Probed>> {
        let of_next = |round: &[Arrivals]| [&round[1..], &round[..1]].concat();
        let moved = [
            self.decide(self.reply(talk.clone(), &of_next(talks)), replies)?.0,
            self.decide(reply.clone(), &of_next(replies))?.0,
        ];
        let signals = [
            self.numbers(talk.message.clone())?,
            self.numbers(reply.message)?,
            self.numbers(self.actor.memory(&self.state))?,
        ];
        let of_game = |game: usize| {
            PerAgent::from_fn(actual[game].len(), |agent| Probed {
                signals: signals.each_ref().map(|signal| signal[game][agent].clone()),
                influences: (talks.len() > 1)
                    .then(|| moved.each_ref().map(|it| it[game][agent].distance(&actual[game][agent]))),
            })
        };
        Ok((0..talks.len()).map(of_game).collect())
    }
}

/// From [`Player::views`], a row for each agent: its partners' messages, from the next agent on and round again.
fn heard(views: &[Tensor<B, 3>]) -> Tensor<B, 2> {
    let [games, agents, size] = views[0].dims();
    let of_partners = |(hearer, view): (usize, &Tensor<B, 3>)| {
        (1..agents).map(|partner| view.clone().narrow(1, (hearer + partner) % agents, 1)).collect::<Vec<_>>()
    };
    Tensor::cat(views.iter().enumerate().flat_map(of_partners).collect(), 1)
        .reshape([games * agents, (agents - 1) * size])
}

struct Agents<'a> {
    apart: &'a Apart,
    players: Vec<Player<'a>>,
    /// Made at the first step, with the names that the games then have.
    channel: Option<Channel>,
    names: Vec<usize>,
    last_components: ByAgent<usize>,
}

impl Team for Agents<'_> {
    fn decide(&mut self, games: &mut [Game]) -> Result<Vec<Decision>> {
        let Self { apart, players, channel, names, last_components } = self;
        let &Apart { variant, noise, is_greedy, is_probed, .. } = *apart;
        let channel = channel.get_or_insert_with(|| {
            *names = (0..games.len()).collect();
            Channel::new(noise, games.iter().map(|game| game.channel_seed))
        });
        let previous = |(game, components): (&Game, &PerAgent<usize>)| -> Vec<_> {
            let last = |agent: usize| game.steps().last().map(|step| (components[agent], step.actions[agent]));
            (0..variant.agents).map(|agent| PreviousAction { agent, last: last(agent) }).collect()
        };
        let previous: Vec<_> = games.iter().zip(&*last_components).flat_map(previous).collect();

        let talk = |it: &Player| it.actor.talk(observe(&it.loaded.observer, games), &previous, it.state.clone());
        let talked: Vec<_> = players.iter().map(talk).collect();
        let said = players.iter().zip(&talked).map(|(player, talk)| player.say(&talk.message));
        let talks = apart.own(&said.collect::<Result<Vec<_>>>()?);
        let arrived_talks = channel.carry(names, &talks);

        let replied = players.iter().zip(&talked).map(|(player, talk)| player.reply(talk.clone(), &arrived_talks));
        let replied: Vec<_> = replied.collect();
        let said = players.iter().zip(&replied).map(|(player, reply)| player.say(&reply.message));
        let replies = apart.own(&said.collect::<Result<Vec<_>>>()?);
        let arrived_replies = channel.carry(names, &replies);

        let (mut policies, mut probed) = (Vec::new(), Vec::new());
        for ((player, talk), reply) in players.iter_mut().zip(&talked).zip(replied) {
            let (own, state) = player.decide(reply.clone(), &arrived_replies)?;
            player.state = state;
            let probe = || player.probe((talk, reply), &own, [&arrived_talks, &arrived_replies]);
            probed.extend(is_probed.then(probe).transpose()?);
            policies.push(own);
        }
        let (policies, probed) = (apart.own(&policies), is_probed.then(|| apart.own(&probed)));

        let decide = |(place, game): (usize, &mut Game)| {
            // Each agent has its own copy of the shared stream.
            let shared = game.rng.shared.clone();
            let choices = PerAgent::from_fn(variant.agents, |agent| {
                game.rng.shared = shared.clone();
                let policy = &policies[place][agent];
                if is_greedy { policy.mode() } else { policy.sample(&mut game.rng.shared, &mut game.rng.own[agent]) }
            });
            last_components[place] = choices.map(|(component, _)| component);
            let speech =
                |agent: usize| Speech { talk: talks[place][agent].clone(), reply: replies[place][agent].clone() };
            let details = |agent: usize| Details {
                component: Some(choices[agent].0),
                arrived: Some([&arrived_talks, &arrived_replies].map(|round| round[place][agent].clone())),
                probed: probed.as_ref().map(|probed| probed[place][agent].clone()),
            };
            let thoughts = Thoughts {
                speech: Some(PerAgent::from_fn(variant.agents, speech).into()),
                policy: Some(Mixture::joint(variant, &policies[place])),
                details: Some(PerAgent::from_fn(variant.agents, details).into()),
            };
            Decision::Act(choices.map(|(_, action)| variant.actions()[action]), thoughts)
        };
        Ok(games.iter_mut().enumerate().map(decide).collect())
    }

    fn keep(&mut self, games: &[usize]) {
        self.players.iter_mut().for_each(|player| player.state = player.state.of_worlds(games));
        self.names = games.iter().map(|&game| self.names[game]).collect();
        self.last_components = games.iter().map(|&game| self.last_components[game]).collect();
    }
}
