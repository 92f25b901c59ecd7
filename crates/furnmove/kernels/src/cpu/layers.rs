//! The layers and their activations.

use std::borrow::Cow;

use super::math::{add, append, probability, round, sigmoid, sum, tanh};
use super::multiply::{Factor, Finish, Strips, multiply};
use super::operation::{Matrix, OnCpu};
use super::weights::Weights;
use crate::Saved;
use crate::operations::{GatedWrite, LayerNorm, Linear, LogSoftmax, NORM_EPSILON, Quantize, ReluOfSum};

/// So few that their sums and gradients stay in the cache from one pass to the next.
const PATCHES_AT_ONCE: usize = 128;

impl OnCpu<3> for Linear {
    #[inline(always)]
    fn forward(&self, [input, weights, bias]: [Matrix; 3], output: &mut Vec<f32>) {
        let (depth, weights) = (weights.rows().len(), Weights::of(weights));
        for patches in input.values.chunks(PATCHES_AT_ONCE * depth) {
            let (patches, start) = (Factor::new(patches, depth), output.len());
            // Doubling takes few copies, however short the rows are.
            let end = start + patches.rows * bias.cols;
            output.extend_from_slice(bias.values);
            while output.len() < end {
                output.extend_from_within(start..output.len().min(start + end - output.len()));
            }
            let finish = if self.relu { Finish::Relu } else { Finish::Keep };
            multiply(patches, weights.upright(), &mut output[start..], finish);
        }
    }

    #[inline(always)]
    fn backward(&self, pass: Saved<Matrix, 3>, [mut to_input, mut to_weights, mut to_bias]: [Option<&mut [f32]>; 3]) {
        let [input, weights, _] = pass.inputs;
        let (depth, cols, weights) = (weights.rows().len(), weights.cols, Weights::of(weights));
        for (index, patches) in input.values.chunks(PATCHES_AT_ONCE * depth).enumerate() {
            let (first, patches) = (index * PATCHES_AT_ONCE, Factor::new(patches, depth));
            let [gradient, output] =
                [pass.gradient, pass.output].map(|all| &all.values[first * cols..][..patches.rows * cols]);
            let gradient = before_relu(gradient, output, self.relu);
            if let Some(sums) = &mut to_bias {
                for row in gradient.chunks_exact(cols) {
                    add(sums, [row], |[slope]| slope);
                }
            }
            let gradient = Factor::new(&gradient, cols);
            if let Some(sums) = &mut to_weights {
                multiply(patches.transposed(), &Strips::new(gradient), sums, Finish::Keep);
            }
            if let Some(sums) = &mut to_input {
                multiply(
                    gradient,
                    weights.transposed(),
                    &mut sums[first * depth..][..patches.rows * depth],
                    Finish::Keep,
                );
            }
        }
    }
}

#[inline(always)]
fn before_relu<'a>(gradient: &'a [f32], output: &[f32], relu: bool) -> Cow<'a, [f32]> {
    if !relu {
        return gradient.into();
    }
    let mut passed = Vec::new();
    append(&mut passed, [gradient, output], |[slope, value]| if value > 0.0 { slope } else { 0.0 });
    passed.into()
}

impl OnCpu<2> for ReluOfSum {
    #[inline(always)]
    fn forward(&self, inputs: [Matrix; 2], output: &mut Vec<f32>) {
        append(output, inputs.map(|input| input.values), |[a, b]| if a + b < 0.0 { 0.0 } else { a + b });
    }

    #[inline(always)]
    fn backward(&self, pass: Saved<Matrix, 2>, sums: [Option<&mut [f32]>; 2]) {
        for sums in sums.into_iter().flatten() {
            add(
                sums,
                [pass.gradient.values, pass.output.values],
                |[slope, value]| if value > 0.0 { slope } else { 0.0 },
            );
        }
    }
}

/// A row's mean, and the inverse of its deviation.
#[inline(always)]
fn moments(row: &[f32]) -> (f32, f32) {
    let mean = sum([row], |[value]| value) / row.len() as f32;
    let variance = sum([row], |[value]| (value - mean) * (value - mean)) / row.len() as f32;
    (mean, 1.0 / (variance + NORM_EPSILON).sqrt())
}

impl OnCpu<3> for LayerNorm {
    #[inline(always)]
    fn forward(&self, [input, gains, shifts]: [Matrix; 3], output: &mut Vec<f32>) {
        let floor = if self.relu { 0.0 } else { f32::NEG_INFINITY };
        for row in input.rows() {
            let (mean, scale) = moments(row);
            append(output, [row, gains.values, shifts.values], |[value, gain, shift]| {
                let value = (value - mean) * scale * gain + shift;
                if value < floor { floor } else { value }
            });
        }
    }

    #[inline(always)]
    fn backward(&self, pass: Saved<Matrix, 3>, [mut to_input, mut to_gains, mut to_shifts]: [Option<&mut [f32]>; 3]) {
        let [input, gains, _] = pass.inputs;
        let (gradient, cols) = (before_relu(pass.gradient.values, pass.output.values, self.relu), input.cols);
        for (index, (row, slopes)) in input.rows().zip(gradient.chunks_exact(cols)).enumerate() {
            let (mean, scale) = moments(row);
            let normal = |value: f32| (value - mean) * scale;
            if let Some(sums) = &mut to_shifts {
                add(sums, [slopes], |[slope]| slope);
            }
            if let Some(sums) = &mut to_gains {
                add(sums, [slopes, row], |[slope, value]| slope * normal(value));
            }
            if let Some(sums) = &mut to_input {
                let rows = [slopes, gains.values, row];
                let by_mean = sum(rows, |[slope, gain, _]| slope * gain) / cols as f32;
                let by_scale = sum(rows, |[slope, gain, value]| slope * gain * normal(value)) / cols as f32;
                add(&mut sums[index * cols..][..cols], rows, |[slope, gain, value]| {
                    (slope * gain - by_mean - normal(value) * by_scale) * scale
                });
            }
        }
    }
}

/// In one long pass, as a group is too short to fill the vectors.
#[inline(always)]
fn probabilities(logs: &[f32]) -> Vec<f32> {
    let mut output = Vec::new();
    append(&mut output, [logs], |[log]| probability(log));
    output
}

impl OnCpu<1> for LogSoftmax {
    #[inline(always)]
    fn forward(&self, [logits]: [Matrix; 1], output: &mut Vec<f32>) {
        output.extend_from_slice(logits.values);
        for group in output.chunks_exact_mut(self.group) {
            let largest = group.iter().fold(f32::MIN, |largest, &logit| if logit > largest { logit } else { largest });
            group.iter_mut().for_each(|logit| *logit -= largest);
        }
        let probs = probabilities(output);
        for (group, probs) in output.chunks_exact_mut(self.group).zip(probs.chunks_exact(self.group)) {
            let total = probs.iter().sum::<f32>().ln();
            group.iter_mut().for_each(|logit| *logit -= total);
        }
    }

    #[inline(always)]
    fn backward(&self, pass: Saved<Matrix, 1>, [sums]: [Option<&mut [f32]>; 1]) {
        let (Some(sums), probs) = (sums, probabilities(pass.output.values)) else { return };
        let groups = pass.gradient.values.chunks_exact(self.group).zip(probs.chunks_exact(self.group));
        for (sums, (slopes, probs)) in sums.chunks_exact_mut(self.group).zip(groups) {
            let total: f32 = slopes.iter().sum();
            add(sums, [slopes, probs], |[slope, probs]| slope - probs * total);
        }
    }
}

impl OnCpu<3> for GatedWrite {
    #[inline(always)]
    fn forward(&self, inputs: [Matrix; 3], output: &mut Vec<f32>) {
        let (shift, inputs) = (self.shift, inputs.map(|input| input.values));
        append(
            output,
            inputs,
            #[inline(always)]
            |[state, candidate, gate]| (tanh(candidate) - state) * sigmoid(gate + shift) + state,
        );
    }

    #[inline(always)]
    fn backward(&self, pass: Saved<Matrix, 3>, [to_state, to_candidate, to_gate]: [Option<&mut [f32]>; 3]) {
        let (shift, [states, candidates, gates]) = (self.shift, pass.inputs.map(|input| input.values));
        let (mut written, mut shares, slopes) = (Vec::new(), Vec::new(), pass.gradient.values);
        append(&mut written, [candidates], |[candidate]| tanh(candidate));
        append(&mut shares, [gates], |[gate]| sigmoid(gate + shift));
        if let Some(sums) = to_state {
            add(sums, [slopes, &shares], |[slope, share]| slope * (1.0 - share));
        }
        if let Some(sums) = to_candidate {
            add(sums, [slopes, &shares, &written], |[slope, share, new]| slope * share * (1.0 - new * new));
        }
        if let Some(sums) = to_gate {
            let rows = [slopes, &shares, &written, states];
            add(sums, rows, |[slope, share, new, old]| slope * (new - old) * share * (1.0 - share));
        }
    }
}

impl OnCpu<1> for Quantize {
    #[inline(always)]
    fn forward(&self, [input]: [Matrix; 1], output: &mut Vec<f32>) {
        append(output, [input.values], |[value]| tanh(value));
        if self.half_range > 0.0 {
            output
                .iter_mut()
                .for_each(|value| *value = round((*value + 1.0) * self.half_range) / self.half_range - 1.0);
        }
    }

    #[inline(always)]
    fn backward(&self, pass: Saved<Matrix, 1>, [sums]: [Option<&mut [f32]>; 1]) {
        let Some(sums) = sums else { return };
        add(sums, [pass.gradient.values, pass.inputs[0].values], |[slope, value]| slope * (1.0 - tanh(value).powi(2)));
    }
}
