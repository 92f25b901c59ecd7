//! Turns worlds into the tensors that a policy reads. World state ends here: only pixels or grid
//! cells come out.

use burn::backend::Flex;
use burn::prelude::*;
use furnmove_product::Product;
use furnmove_render::{Camera, Shot};
use furnmove_scene::Occupancy;
use furnmove_sim::{GridView, Poses, Trail};
use furnmove_task::camera::FrameLayout;
use furnmove_task::{GRID_PATCH, GRID_SIDE, Observation, PerAgent};

/// A burn backend together with a camera that fills its tensors.
pub trait Platform: Clone + Send + Sync + 'static {
    type Backend: Product;
    /// Scenes, in the form that this platform draws from.
    type Scenery: Send + Sync;
    /// Whether the CPU's threads do the arithmetic, so that work should be split among them.
    const USES_THREADS: bool;

    fn device(&self) -> Device<Self::Backend>;
    fn load(&self, camera: Camera) -> Self::Scenery;
    /// `[shots, values per frame]`.
    fn render(&self, scenery: &Self::Scenery, shots: &[Shot], layout: FrameLayout) -> Tensor<Self::Backend, 2>;
}

#[derive(Clone, Copy, Debug)]
pub struct Cpu;

impl Platform for Cpu {
    type Backend = Flex;
    type Scenery = Camera;
    const USES_THREADS: bool = true;

    fn device(&self) -> Device<Flex> {
        Default::default()
    }

    fn load(&self, camera: Camera) -> Camera {
        camera
    }

    fn render(&self, camera: &Camera, shots: &[Shot], layout: FrameLayout) -> Tensor<Flex, 2> {
        let values = camera.render_for_network(shots, layout);
        Tensor::from_data(TensorData::new(values, [shots.len(), layout.values_per_frame()]), &self.device())
    }
}

/// Each agent's shot of a world in the scene with this index.
pub fn shots(scene: usize, &Poses { task, agents, tv, goal }: &Poses) -> PerAgent<Shot> {
    PerAgent::from_fn(agents.len(), |agent| Shot::of(scene, task, agents, agent, tv, goal))
}

/// Enough to make every agent's observation again, and far smaller than they are.
#[derive(Clone, Debug)]
pub enum Sight {
    Shots(PerAgent<Shot>),
    Grids(Box<[GridView]>),
}

impl Sight {
    pub fn new(observation: Observation, scene: usize, room: &Occupancy, poses: &Poses, trail: &Trail) -> Self {
        match observation {
            Observation::Vision(_) => Self::Shots(shots(scene, poses)),
            Observation::Grid { .. } => {
                Self::Grids((0..poses.agents.len()).map(|agent| GridView::new(room, poses, trail, agent)).collect())
            }
        }
    }
}

pub struct Senses<P: Platform> {
    platform: P,
    scenery: P::Scenery,
    observation: Observation,
}

impl<P: Platform> Senses<P> {
    pub fn new(platform: &P, camera: Camera, observation: Observation) -> Self {
        Self { scenery: platform.load(camera), platform: platform.clone(), observation }
    }

    pub fn observation(&self) -> Observation {
        self.observation
    }

    pub fn device(&self) -> Device<P::Backend> {
        self.platform.device()
    }

    /// The most worlds to observe at once, where there is a choice. Vulkan promises buffers of 128 MiB only.
    pub fn largest_batch(&self, agents: usize) -> usize {
        (96 << 20) / (agents * self.observation.values() * size_of::<f32>())
    }

    /// `[agents × sights, values]`, with each world's agents next to each other.
    pub fn observe(&self, sights: &[&Sight]) -> Tensor<P::Backend, 2> {
        let (mut shots, mut views) = (Vec::new(), Vec::new());
        for sight in sights {
            match sight {
                Sight::Shots(team) => shots.extend_from_slice(team),
                Sight::Grids(team) => views.extend(team),
            }
        }
        match self.observation {
            Observation::Vision(layout) => self.platform.render(&self.scenery, &shots, layout),
            Observation::Grid { channels } => {
                let shape = [views.len(), self.observation.values()];
                let mut cells = Vec::with_capacity(shape[0] * shape[1]);
                views.into_iter().for_each(|view| push_patches(view, channels, &mut cells));
                Tensor::from_data(TensorData::new(cells, shape), &self.platform.device())
            }
        }
    }
}

fn push_patches(view: &GridView, channels: usize, cells: &mut Vec<f32>) {
    let corners = || (0..GRID_SIDE).step_by(GRID_PATCH);
    for (top, left) in corners().flat_map(|top| corners().map(move |left| (top, left))) {
        for channel in 0..channels {
            let patch =
                (0..GRID_PATCH * GRID_PATCH).map(|i| view.get(channel, top + i / GRID_PATCH, left + i % GRID_PATCH));
            cells.extend(patch.map(f32::from));
        }
    }
}
