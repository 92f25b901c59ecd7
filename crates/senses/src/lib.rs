//! Turns worlds into the tensors that a policy reads. World state ends here: only pixels or grid
//! cells come out.

use burn::backend::Flex;
use burn::prelude::*;
use furnmove_product::Product;
use furnmove_render::{Camera, Shot};
use furnmove_scene::Occupancy;
use furnmove_sim::{GridView, Poses, Trail};
use furnmove_task::camera::FrameLayout;
use furnmove_task::{AGENTS, GRID_CHANNELS, GRID_PATCH, GRID_SIDE, Observation};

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
pub fn shots(scene: usize, poses: &Poses) -> [Shot; AGENTS] {
    std::array::from_fn(|agent| Shot {
        scene,
        eye: poses.agents[agent],
        partner: poses.agents[1 - agent],
        tv: poses.tv,
        goal: poses.goal,
    })
}

/// Enough to make both agents' observations again, and far smaller than they are.
#[derive(Clone, Debug)]
pub enum Sight {
    Shots([Shot; AGENTS]),
    Grids(Box<[GridView; AGENTS]>),
}

impl Sight {
    pub fn new(observation: Observation, scene: usize, room: &Occupancy, poses: &Poses, trail: &Trail) -> Self {
        match observation {
            Observation::Vision(_) => Self::Shots(shots(scene, poses)),
            Observation::Grid => {
                Self::Grids(Box::new(std::array::from_fn(|agent| GridView::new(room, poses, trail, agent))))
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

    /// The most worlds to observe at once, where there is a choice. Vulkan promises buffers of 128 MiB only.
    pub fn largest_batch(&self) -> usize {
        (96 << 20) / (AGENTS * self.observation.values() * size_of::<f32>())
    }

    /// `[2 × sights, values]`, with each world's two agents next to each other.
    pub fn observe(&self, sights: &[&Sight]) -> Tensor<P::Backend, 2> {
        let (shots, cells) = unpack(sights);
        match self.observation {
            Observation::Vision(layout) => self.platform.render(&self.scenery, &shots, layout),
            Observation::Grid => {
                let shape = [AGENTS * sights.len(), self.observation.values()];
                Tensor::from_data(TensorData::new(cells, shape), &self.platform.device())
            }
        }
    }
}

fn unpack(sights: &[&Sight]) -> (Vec<Shot>, Vec<f32>) {
    let (mut shots, mut cells) = (Vec::new(), Vec::new());
    for sight in sights {
        match sight {
            Sight::Shots(pair) => shots.extend(pair),
            Sight::Grids(pair) => pair.iter().for_each(|view| push_patches(view, &mut cells)),
        }
    }
    (shots, cells)
}

fn push_patches(view: &GridView, cells: &mut Vec<f32>) {
    let corners = || (0..GRID_SIDE).step_by(GRID_PATCH);
    for (top, left) in corners().flat_map(|top| corners().map(move |left| (top, left))) {
        for channel in 0..GRID_CHANNELS {
            let patch =
                (0..GRID_PATCH * GRID_PATCH).map(|i| view.get(channel, top + i / GRID_PATCH, left + i % GRID_PATCH));
            cells.extend(patch.map(f32::from));
        }
    }
}
