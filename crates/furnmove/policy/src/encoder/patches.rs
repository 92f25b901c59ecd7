use burn::nn::{LayerNorm, Linear};
use burn::prelude::*;
use furnmove_kernels::{Dense, Kernels, relu_of_sum};
use furnmove_spec::Observation;

use super::interface::Encode;
use crate::{Init, PolicyConfig};

/// The size of the summary through which patches hear of each other.
const SUMMARY: usize = 32;

/// The same few layers on every patch, then one layer over all patches. Every step is a plain matrix product.
#[derive(Module, Debug)]
pub(crate) struct Patches<B: Backend> {
    patch_layers: Vec<Linear<B>>,
    mixing: Vec<Mixing<B>>,
    gather: Linear<B>,
    norm: LayerNorm<B>,
    refining: Vec<Refining<B>>,
    patches: usize,
}

/// Reads each patch again in the light of the whole frame. Whether a patch is floor depends on how this floor looks.
#[derive(Module, Debug)]
struct Mixing<B: Backend> {
    summarise: Linear<B>,
    spread: Linear<B>,
    own: Linear<B>,
    combine: Linear<B>,
}

/// Two residual layers on the embedding.
#[derive(Module, Debug)]
struct Refining<B: Backend> {
    widen: Linear<B>,
    narrow: Linear<B>,
    norm: LayerNorm<B>,
}

impl<B: Kernels> Patches<B> {
    pub fn new(config: &PolicyConfig, observation: Observation, init: &mut Init<B>) -> Self {
        let (mut size, patches, encoding) = (observation.values_per_patch(), observation.patches(), config.encoding);
        let layer =
            |&outputs: &usize| init.linear(std::mem::replace(&mut size, outputs), outputs, Init::<B>::RELU_GAIN);
        let patch_layers = config.patch_layers.iter().map(layer).collect();
        let mixing = |_| Mixing {
            summarise: init.linear(patches * size, SUMMARY, Init::<B>::RELU_GAIN),
            spread: init.linear(SUMMARY, patches * size, 0.5),
            own: init.linear(size, size, 1.0),
            combine: init.linear(size, size, 1.0),
        };
        let mixing = (0..config.blocks).map(mixing).collect();
        let gather = init.linear(patches * size, encoding, 1.0);
        let refining = |_| Refining {
            widen: init.linear(encoding, config.width, Init::<B>::RELU_GAIN),
            narrow: init.linear(config.width, encoding, 0.5),
            norm: init.norm(encoding),
        };
        let refining = (0..config.blocks).map(refining).collect();
        Self { patch_layers, mixing, gather, norm: init.norm(encoding), refining, patches }
    }
}

impl<B: Kernels> Mixing<B> {
    fn forward(&self, patches: Tensor<B, 2>) -> Tensor<B, 2> {
        let context = self.spread.apply(self.summarise.apply_relu(patches.clone()));
        self.combine.apply_relu(relu_of_sum(self.own.apply(patches.clone()), context)) + patches
    }
}

impl<B: Kernels> Refining<B> {
    fn forward(&self, embedding: Tensor<B, 2>) -> Tensor<B, 2> {
        self.norm.apply_relu(self.narrow.apply(self.widen.apply_relu(embedding.clone())) + embedding)
    }
}

impl<B: Kernels> Encode<B> for Patches<B> {
    fn forward(&self, observations: Tensor<B, 2>) -> Tensor<B, 2> {
        let features = self.patch_layers.iter().fold(observations, |features, layer| layer.apply_relu(features));
        let features = self.mixing.iter().fold(features, |features, block| block.forward(features));
        let embedding = self.norm.apply_relu(self.gather.apply(features));
        self.refining.iter().fold(embedding, |embedding, block| block.forward(embedding))
    }

    fn activations(&self) -> Vec<usize> {
        let outputs = |layer: &Linear<B>| layer.weight.dims()[1];
        let patches = self.patch_layers.iter().map(|layer| self.patches * outputs(layer));
        let mixing = self.mixing.iter().flat_map(|block| [outputs(&block.spread); 5]);
        let refining = self.refining.iter().flat_map(|it| [&it.widen, &it.narrow, &it.narrow].map(outputs));
        patches.chain(mixing).chain(refining).chain([outputs(&self.gather)]).collect()
    }
}
