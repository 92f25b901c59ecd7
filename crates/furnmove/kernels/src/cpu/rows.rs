//! Moving, scaling and summing rows.

use super::math::{add, sum};
use super::operation::{Matrix, OnCpu};
use crate::Saved;
use crate::operations::*;

/// Adds `term` to each row of `sums`, given that row's entry of `column` and its place in the matrices.
#[inline(always)]
fn add_by_row<const N: usize>(
    sums: Option<&mut [f32]>,
    column: Matrix,
    matrices: [Matrix; N],
    term: impl Fn(f32, [f32; N]) -> f32,
) {
    let (Some(sums), cols) = (sums, matrices[0].cols) else { return };
    for (index, (sums, &entry)) in sums.chunks_exact_mut(cols).zip(column.values).enumerate() {
        add(sums, matrices.map(|matrix| &matrix.values[index * cols..]), |values| term(entry, values));
    }
}

impl<const N: usize> OnCpu<N> for Concat {
    #[inline(always)]
    fn forward(&self, parts: [Matrix; N], output: &mut Vec<f32>) {
        for row in 0..parts[0].rows().len() {
            parts.iter().for_each(|part| output.extend_from_slice(&part.values[row * part.cols..][..part.cols]));
        }
    }

    #[inline(always)]
    fn backward(&self, pass: Saved<Matrix, N>, sums: [Option<&mut [f32]>; N]) {
        let mut first = 0;
        for (part, sums) in pass.inputs.into_iter().zip(sums) {
            for (sums, slopes) in sums.unwrap_or_default().chunks_exact_mut(part.cols).zip(pass.gradient.rows()) {
                add(sums, [&slopes[first..]], |[slope]| slope);
            }
            first += part.cols;
        }
    }
}

impl OnCpu<1> for RotateRows {
    #[inline(always)]
    fn forward(&self, [matrix]: [Matrix; 1], output: &mut Vec<f32>) {
        output.extend_from_slice(matrix.values);
        output.chunks_exact_mut(self.group * matrix.cols).for_each(|group| group.rotate_left(self.shift * matrix.cols));
    }

    #[inline(always)]
    fn backward(&self, pass: Saved<Matrix, 1>, [sums]: [Option<&mut [f32]>; 1]) {
        let mut slopes = Vec::new();
        Self { shift: self.group - self.shift, ..*self }.forward([pass.gradient], &mut slopes);
        add(sums.unwrap_or_default(), [&slopes], |[slope]| slope);
    }
}

impl OnCpu<2> for ScaleRows {
    #[inline(always)]
    fn forward(&self, [matrix, factors]: [Matrix; 2], output: &mut Vec<f32>) {
        output.resize(matrix.values.len(), 0.0);
        add_by_row(Some(output), factors, [matrix], |factor, [value]| factor * value);
    }

    #[inline(always)]
    fn backward(&self, pass: Saved<Matrix, 2>, [to_matrix, to_factors]: [Option<&mut [f32]>; 2]) {
        let [matrix, factors] = pass.inputs;
        add_by_row(to_matrix, factors, [pass.gradient], |factor, [slope]| factor * slope);
        for (total, (row, slopes)) in to_factors.into_iter().flatten().zip(matrix.rows().zip(pass.gradient.rows())) {
            *total += sum([row, slopes], |[value, slope]| value * slope);
        }
    }
}

impl OnCpu<2> for SimilarRows {
    #[inline(always)]
    fn forward(&self, [lhs, rhs]: [Matrix; 2], output: &mut Vec<f32>) {
        let half = self.tolerance * lhs.cols as f32 / 4.0;
        for (lhs, rhs) in lhs.rows().zip(rhs.rows()) {
            let excess = sum([lhs, rhs], |[a, b]| ((a - b).abs() - self.tolerance).max(0.0));
            output.push(if excess == 0.0 { 1.0 } else { half / (excess + half) });
        }
    }
}

impl OnCpu<2> for DotRows {
    #[inline(always)]
    fn forward(&self, [lhs, rhs]: [Matrix; 2], output: &mut Vec<f32>) {
        for (lhs, rhs) in lhs.rows().zip(rhs.rows()) {
            output.push(sum([lhs, rhs], |[a, b]| a * b));
        }
    }

    #[inline(always)]
    fn backward(&self, pass: Saved<Matrix, 2>, [to_lhs, to_rhs]: [Option<&mut [f32]>; 2]) {
        let [lhs, rhs] = pass.inputs;
        add_by_row(to_lhs, pass.gradient, [rhs], |slope, [other]| slope * other);
        add_by_row(to_rhs, pass.gradient, [lhs], |slope, [other]| slope * other);
    }
}

impl OnCpu<3> for SquaredError {
    #[inline(always)]
    fn forward(&self, [predicted, targets, weights]: [Matrix; 3], output: &mut Vec<f32>) {
        for ((predicted, targets), weights) in predicted.rows().zip(targets.rows()).zip(weights.rows()) {
            output
                .push(sum([predicted, targets, weights], |[value, target, weight]| (value - target).powi(2) * weight));
        }
    }

    #[inline(always)]
    fn backward(&self, pass: Saved<Matrix, 3>, [sums, ..]: [Option<&mut [f32]>; 3]) {
        add_by_row(sums, pass.gradient, pass.inputs, |slope, [value, target, weight]| {
            2.0 * slope * (value - target) * weight
        });
    }
}

impl ClippedSurrogate {
    /// The objective without the clip, and with it.
    fn objectives(self, log_ratio: f32, advantage: f32) -> [f32; 2] {
        let ratio = log_ratio.clamp(f32::MIN, LARGEST_LOG_RATIO).exp();
        [ratio * advantage, ratio.clamp(1.0 - self.clip, 1.0 + self.clip) * advantage]
    }
}

impl OnCpu<2> for ClippedSurrogate {
    #[inline(always)]
    fn forward(&self, [log_ratios, advantages]: [Matrix; 2], output: &mut Vec<f32>) {
        for (&log_ratio, &advantage) in log_ratios.values.iter().zip(advantages.values) {
            let ([free, clipped], change) = (self.objectives(log_ratio, advantage), log_ratio.exp() - 1.0);
            output.extend([-free.min(clipped), change - log_ratio, f32::from(change.abs() > self.clip)]);
        }
    }

    #[inline(always)]
    fn backward(&self, pass: Saved<Matrix, 2>, [sums, _]: [Option<&mut [f32]>; 2]) {
        let inputs = pass.inputs[0].values.iter().zip(pass.inputs[1].values).zip(pass.gradient.rows());
        for (sum, ((&log_ratio, &advantage), slopes)) in sums.into_iter().flatten().zip(inputs) {
            let [free, clipped] = self.objectives(log_ratio, advantage);
            *sum -= if clipped < free || log_ratio > LARGEST_LOG_RATIO { 0.0 } else { slopes[0] * free };
        }
    }
}

impl OnCpu<1> for Columns {
    #[inline(always)]
    fn forward(&self, [matrix]: [Matrix; 1], output: &mut Vec<f32>) {
        matrix.rows().for_each(|row| output.extend_from_slice(&row[self.first..][..self.count]));
    }

    #[inline(always)]
    fn backward(&self, pass: Saved<Matrix, 1>, [sums]: [Option<&mut [f32]>; 1]) {
        for (sums, slopes) in sums.unwrap_or_default().chunks_exact_mut(pass.inputs[0].cols).zip(pass.gradient.rows()) {
            add(&mut sums[self.first..][..self.count], [slopes], |[slope]| slope);
        }
    }
}

impl OnCpu<1> for MultiHot {
    #[inline(always)]
    fn forward(&self, [places]: [Matrix; 1], output: &mut Vec<f32>) {
        for places in places.rows() {
            output.extend((0..self.columns).map(|column| f32::from(places.contains(&(column as f32)))));
        }
    }
}
