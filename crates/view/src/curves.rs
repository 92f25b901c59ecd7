//! A run's `metrics.jsonl` as curves.

use furnmove_curves::averaged;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Map, Value};

const MAX_POINTS: usize = 500;

#[derive(Default, Serialize)]
pub struct Curves {
    /// By metric: steps and value.
    series: IndexMap<String, Vec<[f64; 2]>>,
    steps: f64,
    /// The numbers of lines that are not metrics. The last may be half written, and does not count.
    unreadable: Vec<usize>,
}

impl Curves {
    pub fn parse(text: &str) -> Self {
        let mut curves = Self::default();
        for (line, number) in text.split_inclusive('\n').zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
            let fields: Map<String, Value> = serde_json::from_str(line).unwrap_or_default();
            let Some(steps) = fields.get("steps").and_then(Value::as_f64) else {
                curves.unreadable.extend(line.ends_with('\n').then_some(number));
                continue;
            };
            curves.steps = steps;
            for (name, value) in fields.into_iter().filter(|(name, _)| name.contains('/')) {
                if let Some(value) = value.as_f64() {
                    curves.series.entry(name).or_default().push([steps, value]);
                }
            }
        }
        curves.series.values_mut().for_each(thin);
        curves
    }
}

/// Neighbours are averaged, and the latest point stays as it is.
fn thin(points: &mut Vec<[f64; 2]>) {
    let Some(latest) = points.pop() else { return };
    *points = averaged(points, MAX_POINTS - 1);
    points.push(latest);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_line_is_named_and_a_half_written_one_is_not() {
        let curves =
            Curves::parse("{\"steps\":1,\"a/b\":2,\"a/c\":null}\r\n\noops\n{\"steps\":3,\"a/b\":4}\n{\"steps\":5,\"a");
        assert_eq!(curves.series, IndexMap::from([("a/b".to_owned(), vec![[1.0, 2.0], [3.0, 4.0]])]));
        assert_eq!((curves.steps, curves.unreadable), (3.0, vec![3]));
    }

    #[test]
    fn long_curves_are_thinned_and_keep_their_last_point() {
        for length in [1, 499, 500, 501, 10_007] {
            let mut points: Vec<_> = (0..length).map(|it| [it as f64, 2.0 * it as f64]).collect();
            thin(&mut points);
            assert!(points.len() <= MAX_POINTS && points.len() >= length.min(MAX_POINTS / 2));
            assert!(points.iter().all(|[x, y]| *y == 2.0 * x) && points[points.len() - 1][0] == (length - 1) as f64);
        }
    }
}
