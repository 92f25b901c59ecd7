//! Which kernels each operation launches.

use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;

use super::each::{Formula, Numbers, before_relu, concat};
use super::lines::Line;
use super::operation::{OnGpu, Total};
use super::sums::sum_rows;
use super::tensors::{View, allocate, count, dims};
use crate::Saved;
use crate::operations::*;

type Totals<R, const N: usize> = [Option<Total<R>>; N];

impl OnGpu<3> for LayerNorm {
    fn launch<R: CubeRuntime>(&self, inputs: &[CubeTensor<R>; 3], output: &CubeTensor<R>) {
        Line::LayerNorm.launch(
            &inputs.each_ref(),
            dims(output),
            if self.relu { 0.0 } else { f32::MIN },
            &Total::new(output),
        );
    }

    fn launch_backward<R: CubeRuntime>(
        &self,
        pass: &Saved<CubeTensor<R>, 3>,
        [to_input, to_gains, to_shifts]: &Totals<R, 3>,
    ) {
        let ([input, gains, _], [rows, cols]) = (&pass.inputs, dims(&pass.output));
        let gradient = before_relu(pass, self.relu);
        let matrices = [input, gains, &gradient];
        if let Some(total) = to_input {
            Line::LayerNormGradient.launch(&matrices, [rows, cols], 0.0, total);
        }
        if let Some(total) = to_gains {
            let terms = allocate(input, [rows, cols]);
            Line::GainTerms.launch(&matrices, [rows, cols], 0.0, &Total::new(&terms));
            sum_rows(View::rows(&terms, 0, cols), [rows, cols], total);
        }
        if let Some(total) = to_shifts {
            sum_rows(View::rows(&gradient, 0, cols), [rows, cols], total);
        }
    }
}

impl OnGpu<2> for ReluOfSum {
    fn launch<R: CubeRuntime>(&self, inputs: &[CubeTensor<R>; 2], output: &CubeTensor<R>) {
        Formula::ReluOfSum.launch(&inputs.each_ref(), Numbers::default(), &Total::new(output));
    }

    fn launch_backward<R: CubeRuntime>(&self, pass: &Saved<CubeTensor<R>, 2>, totals: &Totals<R, 2>) {
        for total in totals.iter().flatten() {
            Formula::ReluGradient.launch(&[&pass.gradient, &pass.output], Numbers::default(), total);
        }
    }
}

impl OnGpu<1> for LogSoftmax {
    fn launch<R: CubeRuntime>(&self, [logits]: &[CubeTensor<R>; 1], output: &CubeTensor<R>) {
        Line::LogSoftmax.launch(&[logits], [count(output) / self.group, self.group], 0.0, &Total::new(output));
    }

    fn launch_backward<R: CubeRuntime>(&self, pass: &Saved<CubeTensor<R>, 1>, totals: &Totals<R, 1>) {
        let groups = [count(&pass.output) / self.group, self.group];
        if let [Some(total)] = totals {
            Line::LogSoftmaxGradient.launch(&[&pass.output, &pass.gradient], groups, 0.0, total);
        }
    }
}

impl OnGpu<3> for GatedWrite {
    fn launch<R: CubeRuntime>(&self, inputs: &[CubeTensor<R>; 3], output: &CubeTensor<R>) {
        Formula::Write.launch(&inputs.each_ref(), Numbers::real(self.shift), &Total::new(output));
    }

    fn launch_backward<R: CubeRuntime>(&self, pass: &Saved<CubeTensor<R>, 3>, totals: &Totals<R, 3>) {
        let [state, candidate, gate] = &pass.inputs;
        for (input, total) in totals.iter().enumerate() {
            if let Some(total) = total {
                let numbers = Numbers { whole: [input, 0], ..Numbers::real(self.shift) };
                Formula::WriteGradient.launch(&[state, candidate, gate, &pass.gradient], numbers, total);
            }
        }
    }
}

impl OnGpu<1> for Quantize {
    fn launch<R: CubeRuntime>(&self, [values]: &[CubeTensor<R>; 1], output: &CubeTensor<R>) {
        Formula::Quantize.launch(&[values], Numbers::real(self.half_range), &Total::new(output));
    }

    fn launch_backward<R: CubeRuntime>(&self, pass: &Saved<CubeTensor<R>, 1>, totals: &Totals<R, 1>) {
        if let [Some(total)] = totals {
            Formula::QuantizeGradient.launch(&[&pass.inputs[0], &pass.gradient], Numbers::default(), total);
        }
    }
}

impl<const N: usize> OnGpu<N> for Concat {
    fn launch<R: CubeRuntime>(&self, parts: &[CubeTensor<R>; N], output: &CubeTensor<R>) {
        concat(parts, output);
    }

    fn launch_backward<R: CubeRuntime>(&self, pass: &Saved<CubeTensor<R>, N>, totals: &Totals<R, N>) {
        let mut first = 0;
        for (part, total) in pass.inputs.iter().zip(totals) {
            if let Some(total) = total {
                Formula::Columns.launch(&[&pass.gradient], Numbers::whole(first, dims(&pass.gradient)[1]), total);
            }
            first += dims(part)[1];
        }
    }
}

impl OnGpu<1> for RotateRows {
    fn launch<R: CubeRuntime>(&self, [matrix]: &[CubeTensor<R>; 1], output: &CubeTensor<R>) {
        Formula::Rotate.launch(&[matrix], Numbers::whole(self.group, self.shift), &Total::new(output));
    }

    fn launch_backward<R: CubeRuntime>(&self, pass: &Saved<CubeTensor<R>, 1>, totals: &Totals<R, 1>) {
        if let [Some(total)] = totals {
            Formula::Rotate.launch(&[&pass.gradient], Numbers::whole(self.group, self.group - self.shift), total);
        }
    }
}

impl OnGpu<2> for ScaleRows {
    fn launch<R: CubeRuntime>(&self, inputs: &[CubeTensor<R>; 2], output: &CubeTensor<R>) {
        Formula::Scale.launch(&inputs.each_ref(), Numbers::default(), &Total::new(output));
    }

    fn launch_backward<R: CubeRuntime>(&self, pass: &Saved<CubeTensor<R>, 2>, [to_matrix, to_factors]: &Totals<R, 2>) {
        let [matrix, factors] = &pass.inputs;
        if let Some(total) = to_matrix {
            Formula::Scale.launch(&[&pass.gradient, factors], Numbers::default(), total);
        }
        if let Some(total) = to_factors {
            Line::Dot.launch(&[&pass.gradient, matrix], dims(matrix), 0.0, total);
        }
    }
}

impl OnGpu<2> for SimilarRows {
    fn launch<R: CubeRuntime>(&self, inputs: &[CubeTensor<R>; 2], output: &CubeTensor<R>) {
        Line::Similar.launch(&inputs.each_ref(), dims(&inputs[0]), self.tolerance, &Total::new(output));
    }
}

impl OnGpu<2> for DotRows {
    fn launch<R: CubeRuntime>(&self, inputs: &[CubeTensor<R>; 2], output: &CubeTensor<R>) {
        Line::Dot.launch(&inputs.each_ref(), dims(&inputs[0]), 0.0, &Total::new(output));
    }

    fn launch_backward<R: CubeRuntime>(&self, pass: &Saved<CubeTensor<R>, 2>, totals: &Totals<R, 2>) {
        for (other, total) in pass.inputs.iter().rev().zip(totals) {
            if let Some(total) = total {
                Formula::Scale.launch(&[other, &pass.gradient], Numbers::default(), total);
            }
        }
    }
}

impl OnGpu<3> for SquaredError {
    fn launch<R: CubeRuntime>(&self, inputs: &[CubeTensor<R>; 3], output: &CubeTensor<R>) {
        Line::SquaredError.launch(&inputs.each_ref(), dims(&inputs[0]), 0.0, &Total::new(output));
    }

    fn launch_backward<R: CubeRuntime>(&self, pass: &Saved<CubeTensor<R>, 3>, totals: &Totals<R, 3>) {
        let [predicted, targets, weights] = &pass.inputs;
        if let [Some(total), ..] = totals {
            Formula::ErrorGradient.launch(&[predicted, targets, weights, &pass.gradient], Numbers::default(), total);
        }
    }
}

impl OnGpu<2> for ClippedSurrogate {
    fn launch<R: CubeRuntime>(&self, inputs: &[CubeTensor<R>; 2], output: &CubeTensor<R>) {
        Formula::Surrogate.launch(&inputs.each_ref(), Numbers::real(self.clip), &Total::new(output));
    }

    fn launch_backward<R: CubeRuntime>(&self, pass: &Saved<CubeTensor<R>, 2>, totals: &Totals<R, 2>) {
        let [log_ratios, advantages] = &pass.inputs;
        if let [Some(total), _] = totals {
            Formula::SurrogateGradient.launch(
                &[log_ratios, advantages, &pass.gradient],
                Numbers::real(self.clip),
                total,
            );
        }
    }
}

impl OnGpu<1> for Columns {
    fn launch<R: CubeRuntime>(&self, [matrix]: &[CubeTensor<R>; 1], output: &CubeTensor<R>) {
        Formula::Columns.launch(&[matrix], Numbers::whole(self.first, dims(matrix)[1]), &Total::new(output));
    }

    fn launch_backward<R: CubeRuntime>(&self, pass: &Saved<CubeTensor<R>, 1>, totals: &Totals<R, 1>) {
        if let [Some(total)] = totals {
            Formula::Padded.launch(&[&pass.gradient], Numbers::whole(self.first, self.count), total);
        }
    }
}

impl OnGpu<1> for MultiHot {
    fn launch<R: CubeRuntime>(&self, [places]: &[CubeTensor<R>; 1], output: &CubeTensor<R>) {
        Formula::MultiHot.launch(&[places], Numbers::whole(0, dims(places)[1]), &Total::new(output));
    }
}
