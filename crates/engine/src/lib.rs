//! One interface to training and evaluation on any device.
//!
//! Generic code is compiled in the crate that names its types. The CPU's copy is made here, fully
//! optimised; the GPUs' copies are made in `furnmove-gpu`; and the program above names neither.

use std::array::from_fn;

use anyhow::Result;
use burn::prelude::*;
use furnmove_eval::{Contestant, Network, Served};
use furnmove_policy::Channel;
use furnmove_policy::checkpoint::Checkpoint;
use furnmove_policy::weights::to_host;
use furnmove_protocol::Agent;
use furnmove_render::{Camera, Shot};
use furnmove_scene::Scene;
use furnmove_senses::{Cpu, Platform};
use furnmove_task::camera::{Frame, FrameLayout};
use furnmove_train::{Beginning, Config, Learner, Ranks, Trainer, TrainingRooms};

/// A device's camera, with its scenes loaded.
pub trait Renderer {
    /// Draws the shots into a tensor on the device, and returns when that is done.
    fn draw(&self, shots: &[Shot]) -> Result<()>;
    /// Draws one shot, and fetches it.
    fn frame(&self, shot: Shot) -> Result<Frame>;
}

impl<P: Platform> Renderer for (&P, P::Scenery) {
    fn draw(&self, shots: &[Shot]) -> Result<()> {
        let (platform, scenery) = self;
        let _frames = platform.render(scenery, shots, FrameLayout::PLANES);
        Ok(<P::Backend as Backend>::sync(&platform.device())?)
    }

    fn frame(&self, shot: Shot) -> Result<Frame> {
        let ((platform, scenery), layout) = (self, FrameLayout::PLANES);
        let values = to_host(platform.render(scenery, &[shot], layout))?;
        Ok(from_fn(|channel| {
            let (scale, offset) = layout.scale_and_offset(channel);
            from_fn(|row| from_fn(|col| ((values[layout.position(channel, row, col)] - offset) / scale).round() as u8))
        }))
    }
}

pub trait Engine {
    fn learner<'a>(
        &self,
        config: &'a Config,
        rooms: &'a TrainingRooms,
        beginning: Beginning,
        ranks: &'a dyn Ranks,
    ) -> Result<Box<dyn Learner + 'a>>;
    fn contestant(&self, checkpoint: &Checkpoint, scenes: &[Scene], channel: Channel) -> Result<Box<dyn Contestant>>;
    fn renderer(&self, scenes: &[Scene]) -> Box<dyn Renderer + '_>;
}

impl<P: Platform> Engine for P {
    fn learner<'a>(
        &self,
        config: &'a Config,
        rooms: &'a TrainingRooms,
        beginning: Beginning,
        ranks: &'a dyn Ranks,
    ) -> Result<Box<dyn Learner + 'a>> {
        Ok(Box::new(Trainer::new(self, config, rooms, beginning, ranks)?))
    }

    fn contestant(&self, checkpoint: &Checkpoint, scenes: &[Scene], channel: Channel) -> Result<Box<dyn Contestant>> {
        Ok(Box::new(Network::new(self, checkpoint, scenes, channel)?))
    }

    fn renderer(&self, scenes: &[Scene]) -> Box<dyn Renderer + '_> {
        Box::new((self, self.load(Camera::new(scenes))))
    }
}

#[inline(never)]
pub fn cpu() -> Box<dyn Engine> {
    Box::new(Cpu)
}

/// One agent of a checkpoint, for the agent protocol.
#[inline(never)]
pub fn cpu_agent(checkpoint: &Checkpoint) -> Result<Box<dyn Agent>> {
    Ok(Box::new(Served::<<Cpu as Platform>::Backend>::new(checkpoint, Cpu.device())?))
}
