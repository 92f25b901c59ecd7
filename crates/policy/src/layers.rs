use burn::module::Param;
use burn::nn::{LayerNorm, LayerNormConfig, Linear};
use burn::prelude::*;
use furnmove_task::random::Stream;
use rand::RngExt;

/// A `[values.len() / columns, columns]` tensor.
pub fn matrix<B: Backend>(values: Vec<f32>, columns: usize, device: &B::Device) -> Tensor<B, 2> {
    let rows = values.len() / columns;
    Tensor::from_data(TensorData::new(values, [rows, columns]), device)
}

/// Makes layers from a seeded stream. burn's own generator is global and differs between backends.
pub struct Init<B: Backend> {
    pub stream: Stream,
    pub device: B::Device,
}

impl<B: Backend> Init<B> {
    /// Keeps the size of activations through a ReLU.
    pub const RELU_GAIN: f32 = std::f32::consts::SQRT_2;
    /// Starts an output near zero.
    pub const OUTPUT_GAIN: f32 = 0.1;

    /// Weights have the deviation `gain / sqrt(inputs)`, and biases are zero.
    pub fn linear(&mut self, inputs: usize, outputs: usize, gain: f32) -> Linear<B> {
        let weights = uniform(inputs * outputs, gain * (3.0 / inputs as f32).sqrt(), &mut self.stream);
        Linear {
            weight: Param::from_tensor(matrix(weights, outputs, &self.device)),
            bias: Some(Param::from_tensor(Tensor::zeros([outputs], &self.device))),
        }
    }

    pub fn norm(&self, size: usize) -> LayerNorm<B> {
        LayerNormConfig::new(size).init(&self.device)
    }
}

fn uniform(count: usize, bound: f32, stream: &mut Stream) -> Vec<f32> {
    (0..count).map(|_| stream.random_range(-bound..bound)).collect()
}
