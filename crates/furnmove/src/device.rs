use anyhow::{Context, Result};
use clap::ValueEnum;
use furnmove_engine::Engine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Vulkan,
    Cuda,
}

pub struct Device {
    pub engine: Box<dyn Engine>,
    /// `cpu`, `vulkan` or `cuda`.
    pub kind: &'static str,
    pub name: String,
}

impl DeviceChoice {
    /// Says on stderr which device it is.
    pub fn open(self) -> Result<Device> {
        let cpu = || Device {
            engine: furnmove_engine::cpu(),
            kind: "cpu",
            name: format!("{} threads", rayon::current_num_threads()),
        };
        let device = match self {
            Self::Cpu => cpu(),
            Self::Cuda => gpu::cuda().context("--device cuda")?,
            Self::Vulkan => gpu::vulkan(true).context("--device vulkan")?,
            // A Vulkan driver that runs on the CPU is far slower than our own CPU code.
            Self::Auto => gpu::cuda().or_else(|_| gpu::vulkan(false)).unwrap_or_else(|_| cpu()),
        };
        eprintln!("device: {} ({})", device.kind, device.name);
        if device.kind != "cpu" {
            // CubeCL survives a failed kernel on its own thread, and then hands back garbage.
            std::panic::set_hook(Box::new(|panic| {
                eprintln!("error: the GPU failed; anything saved so far is intact: {panic}");
                std::process::exit(1);
            }));
        }
        Ok(device)
    }
}

#[cfg(feature = "gpu")]
mod gpu {
    use super::{Device, Result};

    pub fn cuda() -> Result<Device> {
        furnmove_gpu::cuda().map(|(engine, name)| Device { engine, kind: "cuda", name })
    }

    pub fn vulkan(allow_software: bool) -> Result<Device> {
        furnmove_gpu::vulkan(allow_software).map(|(engine, name)| Device { engine, kind: "vulkan", name })
    }
}

#[cfg(not(feature = "gpu"))]
mod gpu {
    use super::{Device, Result};

    pub fn cuda() -> Result<Device> {
        anyhow::bail!("this program was built without the `gpu` feature")
    }

    pub fn vulkan(_allow_software: bool) -> Result<Device> {
        cuda()
    }
}
