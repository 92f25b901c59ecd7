//! An agent's map, which it draws from its own views and actions alone.

use burn::nn::Linear;
use burn::prelude::*;
use furnmove_kernels::{Dense, Kernels, matrix, update_map};
use furnmove_spec::{Action, Heading};

use crate::{Init, PolicyConfig, PreviousAction};

#[derive(Module, Debug)]
pub(crate) struct Mapper<B: Backend> {
    /// No gradient passes through the map, so only the auxiliary targets teach this.
    pub percept_output: Linear<B>,
    goal: usize,
}

impl<B: Kernels> Mapper<B> {
    /// `None` for a network without a map.
    pub fn new(config: &PolicyConfig, embedding: usize, init: &mut Init<B>) -> Option<Self> {
        let output = |init: &mut Init<B>| init.linear(embedding, config.variant.percept_size(), Init::<B>::OUTPUT_GAIN);
        config.has_map().then(|| Self { percept_output: init.output(output), goal: config.variant.percept_goal() })
    }

    pub fn update(
        &self,
        maps: Tensor<B, 2>,
        embeddings: Tensor<B, 2>,
        previous: &[PreviousAction],
        stillness: Tensor<B, 2>,
    ) -> Tensor<B, 2> {
        let motions = previous.iter().flat_map(|it| it.last.map_or([0.0; 4], |(_, action)| motion(action)));
        let motions = matrix(motions.collect(), 4, &maps.device());
        update_map(maps, (self.percept_output.apply(embeddings), self.goal), motions, stillness)
    }
}

/// As [`update_map`] takes it.
fn motion(action: Action) -> [f32; 4] {
    let step = |direction: Heading| [[-1.0, 0.0], [0.0, 1.0], [1.0, 0.0], [0.0, -1.0]][direction.index()];
    let (turn, [rows, cols]) = match action {
        Action::MoveAhead => (0.0, step(Heading::AHEAD)),
        Action::MoveWithObject(direction) => (0.0, step(direction)),
        Action::RotateLeft => (-1.0, [0.0; 2]),
        Action::RotateRight => (1.0, [0.0; 2]),
        Action::Pass | Action::RotateObjectRight | Action::MoveObject(_) | Action::Pickup => (0.0, [0.0; 2]),
    };
    [1.0, turn, rows, cols]
}
