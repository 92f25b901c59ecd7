pub mod agent;
pub mod agents;
#[cfg(feature = "copilot")]
pub mod copilot;
pub mod hanoi;
pub mod score;
pub mod simulate;
pub mod solve;
pub mod validate;

use serde_json::Value;

pub const INVALID: u8 = 1;
pub const UNSOLVABLE: u8 = 10;
pub const GAVE_UP: u8 = 11;

/// Whole numbers without a decimal point.
fn number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 1e15 { Value::from(value as i64) } else { Value::from(value) }
}

fn steps_and_cost(steps: usize, cost: Option<f64>) -> String {
    let cost = cost.map_or("undefined".to_owned(), |cost| number(cost).to_string());
    format!("{steps} step{}, cost {cost}", if steps == 1 { "" } else { "s" })
}
