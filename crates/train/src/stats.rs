use std::collections::BTreeMap;

/// Means of named measurements.
#[derive(Clone, Debug, Default)]
pub struct Stats(BTreeMap<&'static str, (f64, f64)>);

/// One line of the log: each measurement's mean, by its name.
pub type Report = BTreeMap<&'static str, f64>;

impl Stats {
    pub fn add(&mut self, name: &'static str, value: impl Into<f64>) {
        let (sum, count) = self.0.entry(name).or_default();
        (*sum, *count) = (*sum + value.into(), *count + 1.0);
    }

    pub fn merge(&mut self, other: &Self) {
        for (name, (other_sum, other_count)) in &other.0 {
            let (sum, count) = self.0.entry(name).or_default();
            (*sum, *count) = (*sum + other_sum, *count + other_count);
        }
    }

    pub fn count(&self, name: &str) -> u64 {
        self.0.get(name).map_or(0, |(_, count)| *count as u64)
    }

    pub fn report(&self) -> Report {
        self.0.iter().map(|(&name, (sum, count))| (name, sum / count)).collect()
    }
}
