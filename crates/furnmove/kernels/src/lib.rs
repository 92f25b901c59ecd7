//! The network's arithmetic: matrix products, and layers fused into one operation each.
//!
//! The layers are small, so burn's cost for each operation and its separate passes over memory would
//! outweigh the arithmetic. An [`Operation`] is one pass forward and one step of autodiff backward. It is
//! defined in plain burn operations, which the tests compare each backend's form with.

mod autodiff;
mod backend;
mod buffer;
pub mod check;
mod cpu;
mod functions;
#[cfg(feature = "gpu")]
pub mod gpu;
#[cfg(not(feature = "gpu"))]
mod gpu {
    pub mod operation {
        pub trait OnGpu<const N: usize> {}
        impl<T, const N: usize> OnGpu<N> for T {}
    }
}
mod map;
mod operations;
mod optimizer;
pub mod packing;
mod recurrent;
mod sample;
mod tensors;
#[cfg(test)]
mod tests;

pub use backend::{Kernels, Operation, matmul};
pub use buffer::{Buffer, Buffers, Decoder, Download, Rows};
pub use functions::*;
pub use map::{MAP_READING_SIZE, MAP_SIZE, read_map, update_map};
pub use optimizer::{FlatLayout, Optimize, OptimizerState, OptimizerStep, Segment};
pub use recurrent::{CoreInputs, CoreLayers, CoreOutputs, CoreSettings};
pub use sample::sample;
pub use tensors::{Saved, Sum, matrix, to_host};
use tensors::{primitive, rows_and_cols, tensor};
