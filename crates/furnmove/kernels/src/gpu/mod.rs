//! The operations as CubeCL kernels, for CUDA and wgpu. Most sizes are arguments, so few kernels serve all layers.

mod backend;
mod buffers;
mod each;
mod flatten;
mod lines;
mod map;
mod matmul;
mod muon;
pub(crate) mod operation;
mod operations;
mod optimizer;
mod recurrent;
mod sample;
mod settings;
mod sums;
mod tensors;

pub use self::matmul::{faulty_products, has_tensor_cores, tuned_products};
pub use self::settings::{Precision, Settings, Variant, configure, settings};
pub use self::tensors::Cube;
