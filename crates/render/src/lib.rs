//! The agents' camera: poses in, pixels out. This CPU implementation is the reference for the GPU's.

mod band;
mod input;
pub mod packed;
mod raster;
mod rays;
pub mod shading;
mod shot;
mod top;

use furnmove_scene::Scene;
use furnmove_task::camera::{CHANNELS, Frame, FrameLayout, SIDE};
use rayon::prelude::*;
pub use shot::Shot;
use shot::{Brick, Set, figure_bricks};
pub use top::top_view;

use crate::input::pack;
use crate::raster::Canvas;

/// Frames that one thread draws in a row; fewer would not pay for handing them over.
const FRAMES_PER_TASK: usize = 128;

#[derive(Clone, Debug)]
pub struct Camera {
    sets: Vec<Set>,
}

impl Camera {
    /// A shot names its scene by its place in `scenes`.
    pub fn new<'a>(scenes: impl IntoIterator<Item = &'a Scene>) -> Self {
        Self { sets: scenes.into_iter().map(Set::new).collect() }
    }

    /// Draws one frame per shot, on the current thread pool.
    pub fn render(&self, shots: &[Shot], frames: &mut [Frame]) {
        assert_eq!(shots.len(), frames.len());
        frames.par_chunks_mut(FRAMES_PER_TASK).zip(shots.par_chunks(FRAMES_PER_TASK)).for_each(|(frames, shots)| {
            let mut canvas = Canvas::new();
            for (frame, shot) in frames.iter_mut().zip(shots) {
                canvas.draw(&self.sets[shot.scene], shot, frame);
            }
        });
    }

    /// Draws the shots as a network reads them, on this thread: callers split their worlds over threads already.
    pub fn render_for_network(&self, shots: &[Shot], layout: FrameLayout) -> Vec<f32> {
        let mut values = vec![0.0; shots.len() * layout.values_per_frame()];
        let (mut canvas, mut frame) = (Canvas::new(), BLANK_FRAME);
        for (values, shot) in values.chunks_exact_mut(layout.values_per_frame()).zip(shots) {
            canvas.draw(&self.sets[shot.scene], shot, &mut frame);
            pack(&frame, layout, values);
        }
        values
    }

    pub fn frame(&self, shot: &Shot) -> Frame {
        let mut frame = BLANK_FRAME;
        Canvas::new().draw(&self.sets[shot.scene], shot, &mut frame);
        frame
    }
}

/// Frames that were drawn earlier, exactly as [`Camera::render_for_network`] would have given them.
pub fn pack_for_network(frames: &[Frame], layout: FrameLayout) -> Vec<f32> {
    let mut values = vec![0.0; frames.len() * layout.values_per_frame()];
    for (values, frame) in values.chunks_exact_mut(layout.values_per_frame()).zip(frames) {
        pack(frame, layout, values);
    }
    values
}

pub static BLANK_FRAME: Frame = [[[0; SIDE]; SIDE]; CHANNELS];

pub fn to_image(frame: &Frame) -> image::RgbImage {
    image::RgbImage::from_fn(SIDE as u32, SIDE as u32, |x, y| {
        image::Rgb(frame.each_ref().map(|plane| plane[y as usize][x as usize]))
    })
}
