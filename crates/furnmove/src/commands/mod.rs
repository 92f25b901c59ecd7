pub mod agent;
pub mod animate;
pub mod bench;
pub mod eval;
pub mod render;
pub mod replay;
pub mod report;
pub mod scene;
pub mod submit;
pub mod train;
pub mod verify;

use std::time::Duration;

pub fn parse_duration(text: &str, unit_seconds: f64) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|units: f64| Duration::try_from_secs_f64(unit_seconds * units).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a length of time above 0")
}
