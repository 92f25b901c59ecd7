//! What an agent knows of itself, beside its observation.

use burn::prelude::*;
use furnmove_kernels::{Kernels, MAP_READING_SIZE, concat_all, matrix, multi_hot, read_map, scale_rows};
use furnmove_spec::Action;
use furnmove_spec::camera::DEVIATION;

use crate::mapper::Mapper;
use crate::{Head, Network, PolicyConfig, RecurrentState};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PreviousAction {
    pub agent: usize,
    /// The last step's component and own action. `None` begins an episode, and wipes the state.
    pub last: Option<(usize, Action)>,
}

/// A step's inputs that need no weights, or several steps' laid end to end.
#[derive(Clone, Debug)]
pub struct Context<B: Backend> {
    /// `[agents, features]`
    pub features: Tensor<B, 2>,
    /// `[actors, 1]`: 0 where an episode begins, else 1.
    pub continues: Tensor<B, 2>,
    /// A [`crate::NoisyChannel`]'s. They are for the channel, and reach no agent.
    pub fates: Option<Tensor<B, 2>>,
}

impl<B: Backend> Context<B> {
    pub fn map<Other: Backend>(self, convert: impl Fn(Tensor<B, 2>) -> Tensor<Other, 2>) -> Context<Other> {
        Context { features: convert(self.features), continues: convert(self.continues), fates: self.fates.map(convert) }
    }
}

/// The features are who the agent is; and for the compact network what it last chose, how little that changed
/// its view, and what it reads from its map.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Features {
    pub agents: usize,
    /// In one world.
    pub actors: usize,
    /// The components and the actions, if the last choice is among the features.
    choices: Option<(usize, usize)>,
    /// If the last observation is kept to notice stillness: its size, and the tolerance in its units.
    pub kept_observation: Option<(usize, f32)>,
    pub has_map: bool,
}

impl Features {
    pub fn new(config: &PolicyConfig, observation_size: usize) -> Self {
        // A central head's components are only the first agents' actions again.
        let components = if config.head == Head::Central { 1 } else { config.mixture_size() };
        let tolerance = f32::from(config.stillness_tolerance) / (255.0 * DEVIATION[1]);
        Self {
            agents: config.variant.agents,
            actors: config.actors(),
            choices: (config.network == Network::Compact).then_some((components, config.variant.actions().len())),
            kept_observation: config.notices_stillness.then_some((observation_size, tolerance)),
            has_map: config.has_map(),
        }
    }

    pub fn size(self) -> usize {
        let (components, actions) = self.choices.unwrap_or_default();
        let (failure, map) = (self.kept_observation.map_or(0, |_| components + 1), usize::from(self.has_map));
        self.agents + components + actions + failure + map * MAP_READING_SIZE
    }

    /// For the step that follows `state`; and that state once it has taken in the observations.
    pub fn context<B: Kernels>(
        self,
        mapper: Option<&Mapper<B>>,
        previous: &[PreviousAction],
        state: &RecurrentState<B>,
        [observations, embeddings]: [Tensor<B, 2>; 2],
    ) -> (Context<B>, RecurrentState<B>) {
        let (device, (components, actions)) = (observations.device(), self.choices.unwrap_or_default());
        let [choice, failure, continues] = self.places(previous);
        let mut features = vec![multi_hot(matrix(choice, 3, &device), self.agents + components + actions)];
        let mut maps = None;
        if let Some(stillness) = state.stillness(observations.clone()) {
            // Which move it was that changed nothing is what an agent needs to remember.
            features.push(scale_rows(multi_hot(matrix(failure, 2, &device), components + 1), stillness.clone()));
            maps = mapper.zip(state.maps.clone()).map(|(it, maps)| it.update(maps, embeddings, previous, stillness));
            features.extend(maps.clone().map(read_map));
        }
        let context = Context { features: concat_all(features), continues: matrix(continues, 1, &device), fates: None };
        (context, state.seeing(observations, maps))
    }

    /// The ones of the choice's features and of the failure's, as [`multi_hot`] takes them; and `continues`.
    fn places(self, previous: &[PreviousAction]) -> [Vec<f32>; 3] {
        let (mut choice, mut failure) =
            (Vec::with_capacity(3 * previous.len()), Vec::with_capacity(2 * previous.len()));
        for &PreviousAction { agent, last } in previous {
            let places = last.zip(self.choices).map(|((component, action), (components, _))| {
                let component = component.min(components - 1);
                [self.agents + component, self.agents + components + action.index(), component, components]
            });
            let [component, action, failed_component, failed] = places.map_or([-1.0; 4], |all| all.map(|at| at as f32));
            choice.extend([agent as f32, component, action]);
            failure.extend([failed_component, failed]);
        }
        let continues = previous.iter().step_by(self.agents / self.actors).map(|it| f32::from(it.last.is_some()));
        [choice, failure, continues.collect()]
    }
}
