//! Training and evaluation, compiled for Vulkan and CUDA.
//!
//! burn's GPU code is generic, so all of it is compiled here. Keeping it in one small crate lets that
//! go unoptimised (see the workspace's profile), and lets a CPU-only build leave it out.

use anyhow::Result;
use furnmove_engine::Engine;
pub use furnmove_render_gpu::Absent;

/// The engine, and the device's name.
pub fn vulkan(allow_software: bool) -> Result<(Box<dyn Engine>, String)> {
    let gpu = furnmove_render_gpu::vulkan(allow_software)?;
    Ok((Box::new(gpu.clone()), gpu.name))
}

/// The engine, and the device's name.
pub fn cuda() -> Result<(Box<dyn Engine>, String)> {
    let gpu = furnmove_render_gpu::cuda()?;
    Ok((Box::new(gpu.clone()), gpu.name))
}
