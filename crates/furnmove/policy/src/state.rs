use anyhow::{Result, ensure};
use burn::prelude::*;
use furnmove_kernels::{Kernels, MAP_SIZE, columns, matrix, scale_rows, similar_rows, to_host};

use crate::context::Features;
use crate::{Delivery, NoisyChannel};

/// The core's state, then any replies that were heard, then any messages that are delayed. Each tensor has a row for each actor.
pub type StateParts<B> = Vec<Tensor<B, 2>>;

/// What networks carry from step to step.
#[derive(Clone, Debug)]
pub struct RecurrentState<B: Backend> {
    pub parts: StateParts<B>,
    /// If the network notices stillness.
    last_view: Option<LastView<B>>,
    /// If it has a map: a row for each agent.
    pub(crate) maps: Option<Tensor<B, 2>>,
    worlds: usize,
}

#[derive(Clone, Debug)]
struct LastView<B: Backend> {
    /// A row for each agent: its observation or, in a restored state, already its stillness.
    rows: Tensor<B, 2>,
    is_compared: bool,
    tolerance: f32,
}

impl<B: Kernels> RecurrentState<B> {
    /// Zeros. `sizes` are the parts' columns, and `rows` the counts of the actors and of the agents.
    pub(crate) fn blank(
        sizes: Vec<usize>,
        Features { kept_observation, has_map, .. }: Features,
        rows: [usize; 2],
        worlds: usize,
        device: &B::Device,
    ) -> Self {
        let zeros = |rows: usize, cols: usize| Tensor::<B, 1>::zeros([rows * cols], device).reshape([rows, cols]);
        let parts = sizes.into_iter().map(|cols| zeros(rows[0], cols)).collect();
        let view = |(cols, tolerance)| LastView { rows: zeros(rows[1], cols), is_compared: false, tolerance };
        Self { parts, last_view: kept_observation.map(view), maps: has_map.then(|| zeros(rows[1], MAP_SIZE)), worlds }
    }

    /// For the start of an episode on this channel.
    pub fn on(mut self, delivery: Delivery) -> Self {
        let ([rows, _], device) = (self.parts[0].dims(), self.parts[0].device());
        let sizes = delivery.noisy().into_iter().flat_map(NoisyChannel::state_sizes);
        self.parts.extend(sizes.map(|cols| Tensor::zeros([rows, cols], &device)));
        self
    }

    /// A column: how like each agent's last observation its next is, from 0 to 1.
    pub(crate) fn stillness(&self, next: Tensor<B, 2>) -> Option<Tensor<B, 2>> {
        let LastView { rows, is_compared, tolerance } = self.last_view.clone()?;
        Some(if is_compared { rows } else { similar_rows(rows, next, tolerance) })
    }

    /// The state on seeing `observation`, which gave these `maps`. The step's parts are still to come.
    pub(crate) fn seeing(&self, observation: Tensor<B, 2>, maps: Option<Tensor<B, 2>>) -> Self {
        let last_view = self.last_view.as_ref().map(|view| LastView { rows: observation, is_compared: false, ..*view });
        Self { parts: self.parts.clone(), last_view, maps, worlds: self.worlds }
    }

    pub fn with_parts(self, parts: StateParts<B>) -> Self {
        Self { parts, ..self }
    }

    /// The rows of the given worlds, in rising order.
    pub fn of_worlds(&self, worlds: &[usize]) -> Self {
        let view = |view: &LastView<B>| LastView { rows: of_worlds(view.rows.clone(), self.worlds, worlds), ..*view };
        let maps = self.maps.clone().map(|maps| of_worlds(maps, self.worlds, worlds));
        Self { parts: self.parts_of(worlds), last_view: self.last_view.as_ref().map(view), maps, worlds: worlds.len() }
    }

    pub fn parts_of(&self, worlds: &[usize]) -> StateParts<B> {
        self.parts.iter().map(|part| of_worlds(part.clone(), self.worlds, worlds)).collect()
    }

    /// World by world, all that matters of the state when `next` is observed. Of the last observation, that is
    /// only how like the next it is.
    pub fn save(&self, next: Tensor<B, 2>) -> Result<Vec<f32>> {
        let parts = self.parts.iter().chain(&self.maps).cloned().chain(self.stillness(next));
        to_host(Tensor::cat(parts.map(|part| by_world(part, self.worlds)).collect(), 1))
    }

    /// A state of this one's shape that takes its next step as the saved one would have.
    pub fn restore(&self, saved: Vec<f32>, device: &B::Device) -> Result<Self> {
        let flags = self.last_view.as_ref().map(|view| [view.rows.dims()[0], 1]);
        let shapes: Vec<_> = self.parts.iter().chain(&self.maps).map(Tensor::dims).chain(flags).collect();
        let count: usize = shapes.iter().map(|[rows, cols]| rows * cols).sum();
        ensure!(saved.len() == count, "the saved memory is another network's");
        let (saved, mut end) = (matrix::<B>(saved, count / self.worlds, device), 0);
        let take = |[rows, cols]: [usize; 2]| {
            let size = rows * cols / self.worlds;
            end += size;
            columns(saved.clone(), end - size, size).reshape([rows, cols])
        };
        let mut parts: Vec<_> = shapes.into_iter().map(take).collect();
        let view = |view: &LastView<B>| Some(LastView { rows: parts.pop()?, is_compared: true, ..*view });
        let last_view = self.last_view.as_ref().and_then(view);
        let maps = parts.pop_if(|_| self.maps.is_some());
        Ok(Self { parts, last_view, maps, worlds: self.worlds })
    }
}

/// The parts, wiped where `continues` is 0.
pub(crate) fn kept<B: Kernels>(parts: StateParts<B>, continues: &Tensor<B, 2>) -> StateParts<B> {
    parts.into_iter().map(|part| scale_rows(part, continues.clone())).collect()
}

fn of_worlds<B: Backend>(tensor: Tensor<B, 2>, total: usize, worlds: &[usize]) -> Tensor<B, 2> {
    if worlds.len() == total {
        return tensor;
    }
    let ([rows, columns], worlds) = (tensor.dims(), worlds.iter().map(|&world| world as i32).collect::<Vec<_>>());
    let chosen = Tensor::<B, 1, Int>::from_data(worlds.as_slice(), &tensor.device());
    by_world(tensor, total).select(0, chosen).reshape([rows / total * worlds.len(), columns])
}

/// One row for each world.
pub(crate) fn by_world<B: Backend>(tensor: Tensor<B, 2>, worlds: usize) -> Tensor<B, 2> {
    let columns = tensor.shape().num_elements() / worlds;
    tensor.reshape([worlds, columns])
}

/// The rows of each step in turn. Their gradients are added up in place, where burn's `narrow` would pad each.
pub(crate) fn by_step<B: Kernels>(all: Tensor<B, 2>, steps: usize) -> Vec<Tensor<B, 2>> {
    if steps == 1 {
        return vec![all];
    }
    let [rows, cols] = all.dims();
    let (size, flat) = (rows / steps * cols, all.reshape([1, rows * cols]));
    (0..steps).map(|step| columns(flat.clone(), step * size, size).reshape([rows / steps, cols])).collect()
}
