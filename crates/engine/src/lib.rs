//! One interface to training and evaluation on any device.
//!
//! Generic code is compiled in the crate that names its types. The CPU's copy is made here, fully
//! optimised; the GPUs' copies are made in `furnmove-gpu`; and the program above names neither.

use anyhow::Result;
use burn::prelude::*;
use furnmove_eval::{Contestant, Network};
use furnmove_policy::Channel;
use furnmove_policy::checkpoint::Checkpoint;
use furnmove_render::{Camera, Shot};
use furnmove_scene::Scene;
use furnmove_senses::{Cpu, Platform};
use furnmove_task::camera::FrameLayout;
use furnmove_train::{Beginning, Config, Learner, Trainer, TrainingRooms};

/// Draws shots into a tensor on the device, and returns when that is done.
pub type Renderer<'a> = Box<dyn Fn(&[Shot]) -> Result<()> + 'a>;

pub trait Engine {
    fn learner<'a>(
        &self,
        config: &'a Config,
        rooms: &'a TrainingRooms,
        beginning: Beginning,
    ) -> Result<Box<dyn Learner + 'a>>;
    fn contestant(&self, checkpoint: &Checkpoint, scenes: &[Scene], channel: Channel) -> Result<Box<dyn Contestant>>;
    fn renderer(&self, scenes: &[Scene], layout: FrameLayout) -> Renderer<'_>;
}

impl<P: Platform> Engine for P {
    fn learner<'a>(
        &self,
        config: &'a Config,
        rooms: &'a TrainingRooms,
        beginning: Beginning,
    ) -> Result<Box<dyn Learner + 'a>> {
        Ok(Box::new(Trainer::new(self, config, rooms, beginning)?))
    }

    fn contestant(&self, checkpoint: &Checkpoint, scenes: &[Scene], channel: Channel) -> Result<Box<dyn Contestant>> {
        Ok(Box::new(Network::new(self, checkpoint, scenes, channel)?))
    }

    fn renderer(&self, scenes: &[Scene], layout: FrameLayout) -> Renderer<'_> {
        let scenery = self.load(Camera::new(scenes));
        Box::new(move |shots| {
            let _frames = self.render(&scenery, shots, layout);
            Ok(<P::Backend as Backend>::sync(&self.device())?)
        })
    }
}

#[inline(never)]
pub fn cpu() -> Box<dyn Engine> {
    Box::new(Cpu)
}
