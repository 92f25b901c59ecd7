use crate::{Action, Coordination, Heading, JointAction};

/// The probability of every pair of actions at one step, indexed `[agent 0][agent 1]`.
#[derive(Clone, Debug, PartialEq)]
pub struct JointPolicy(pub [[f32; Action::COUNT]; Action::COUNT]);

impl JointPolicy {
    pub fn uniform_over(pairs: &[JointAction]) -> Self {
        let mut table = [[0.0; Action::COUNT]; Action::COUNT];
        for [first, second] in pairs {
            table[first.index()][second.index()] = 1.0 / pairs.len() as f32;
        }
        Self(table)
    }

    /// A mixture of independent policies. Each agent's `rows` hold one distribution per weight.
    pub fn mixture(weights: &[f32], rows: [&[f32]; 2]) -> Self {
        let mut table = [[0.0; Action::COUNT]; Action::COUNT];
        let [firsts, seconds] = rows.map(|rows| rows.chunks_exact(Action::COUNT));
        for ((weight, first), second) in weights.iter().zip(firsts).zip(seconds) {
            for (table_row, p0) in table.iter_mut().zip(first) {
                for (entry, p1) in table_row.iter_mut().zip(second) {
                    *entry += weight * p0 * p1;
                }
            }
        }
        Self(table)
    }

    /// The probability of a pair that is not coordinated.
    pub fn invalid_mass(&self, coordination: Coordination, relative: Heading) -> f64 {
        self.entries()
            .filter(|&(first, second, _)| !coordination.allows([Action::ALL[first], Action::ALL[second]], relative))
            .map(|(_, _, probability)| probability)
            .sum()
    }

    /// The total variation distance to the product of the marginals: 0 for agents that act independently.
    pub fn tvd(&self) -> f64 {
        let (mut firsts, mut seconds) = ([0.0; Action::COUNT], [0.0; Action::COUNT]);
        let total: f64 = self.entries().map(|(_, _, probability)| probability).sum();
        for (first, second, probability) in self.entries() {
            firsts[first] += probability / total;
            seconds[second] += probability / total;
        }
        0.5 * self.entries().map(|(first, second, p)| (p / total - firsts[first] * seconds[second]).abs()).sum::<f64>()
    }

    fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let rows = self.0.iter().enumerate();
        rows.flat_map(|(first, row)| row.iter().enumerate().map(move |(second, &p)| (first, second, f64::from(p))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_matched_pairs_are_half_way_from_independent() {
        let policy = JointPolicy::uniform_over(&[[Action::Pass; 2], [Action::MoveAhead; 2]]);
        assert_eq!(policy.tvd(), 0.5);
        assert_eq!(policy.invalid_mass(Coordination::PassConditioned, Heading::AHEAD), 0.5);
        assert_eq!(policy.invalid_mass(Coordination::Loose, Heading::AHEAD), 0.0);
    }
}
