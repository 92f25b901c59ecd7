//! Training and evaluation, compiled for Vulkan and CUDA.
//!
//! burn's GPU code is generic, so all of it is compiled here. Keeping it in one small crate lets that
//! go unoptimised (see the workspace's profile), and lets a CPU-only build leave it out.

use anyhow::Result;
use furnmove_engine::Engine;
use furnmove_passes::Passes;
pub use furnmove_render_gpu::{Absent, traffic};

pub struct Opened {
    pub engine: Box<dyn Engine>,
    pub passes: Box<dyn Passes>,
    pub name: String,
    /// Changes to bf16, and says whether tensor cores do that work.
    pub use_bf16: Box<dyn FnOnce() -> Result<bool>>,
}

/// `number` counts round among the devices.
pub fn vulkan(number: usize, allow_software: bool) -> Result<Opened> {
    let gpu = furnmove_render_gpu::vulkan(number, allow_software)?;
    Ok(Opened {
        engine: Box::new(gpu.clone()),
        passes: Box::new(gpu.clone()),
        name: gpu.name.clone(),
        use_bf16: Box::new(move || gpu.use_bf16()),
    })
}

/// `number` counts round among the devices.
pub fn cuda(number: usize) -> Result<Opened> {
    let gpu = furnmove_render_gpu::cuda(number)?;
    Ok(Opened {
        engine: Box::new(gpu.clone()),
        passes: Box::new(gpu.clone()),
        name: gpu.name.clone(),
        use_bf16: Box::new(move || gpu.use_bf16()),
    })
}
