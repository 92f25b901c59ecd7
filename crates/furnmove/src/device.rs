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
            Self::Vulkan => gpu::vulkan().context("--device vulkan")?,
            Self::Auto => gpu::best().unwrap_or_else(cpu),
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

    /// For what needs no device. Asking for an absent one is still a mistake.
    pub fn pass_over(self, note: &str) -> Result<()> {
        if matches!(self, Self::Vulkan | Self::Cuda) {
            self.open()?;
            eprintln!("note: {note}");
        }
        Ok(())
    }
}

#[cfg(feature = "gpu")]
mod gpu {
    use super::{Device, Result};

    pub fn cuda() -> Result<Device> {
        furnmove_gpu::cuda().map(|(engine, name)| Device { engine, kind: "cuda", name })
    }

    pub fn vulkan() -> Result<Device> {
        open_vulkan(true)
    }

    /// A real GPU, if one works. A Vulkan driver that runs on the CPU is far slower than our own CPU code.
    pub fn best() -> Option<Device> {
        let explain = |error: &anyhow::Error| {
            if !error.is::<furnmove_gpu::Absent>() {
                eprintln!("warning: passing over a GPU: {error:#}");
            }
        };
        cuda().inspect_err(explain).or_else(|_| open_vulkan(false).inspect_err(explain)).ok()
    }

    fn open_vulkan(allow_software: bool) -> Result<Device> {
        furnmove_gpu::vulkan(allow_software).map(|(engine, name)| Device { engine, kind: "vulkan", name })
    }
}

#[cfg(not(feature = "gpu"))]
mod gpu {
    use super::{Device, Result};

    pub fn cuda() -> Result<Device> {
        anyhow::bail!("this program was built without the `gpu` feature")
    }

    pub fn vulkan() -> Result<Device> {
        cuda()
    }

    pub fn best() -> Option<Device> {
        None
    }
}
