//! What several seeds say together: intervals, learning curves and their plot.

mod curve;
mod interval;
mod plot;

pub use curve::{Band, Log, Point, averaged};
pub use interval::Estimate;
pub use plot::{Labels, plot};
