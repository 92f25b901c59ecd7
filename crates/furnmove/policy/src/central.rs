//! One network that sees every agent's observation and chooses the joint action. It is a yardstick, not a pair of agents.

use anyhow::Result;
use burn::nn::Linear;
use burn::prelude::*;
use furnmove_kernels::{Dense, Kernels, concat, log_softmax, matrix};
use furnmove_spec::{AGENTS, Observation};

use crate::context::Features;
use crate::core::Core;
use crate::encoder::Encoder;
use crate::mapper::Mapper;
use crate::output::end_to_end;
use crate::state::{StateParts, by_step, by_world, kept};
use crate::{Context, Init, Network, ObservationKind, PolicyConfig, PolicyOutput, Unrolled};

/// The logarithm of a probability that is 0 in `f32`, yet stays finite in products.
const NEVER: f32 = -1e4;

/// The paper's layout, on any encoder and core.
#[derive(Module, Debug)]
pub struct Central<B: Backend> {
    pub(crate) encoder: Encoder<B>,
    pub(crate) mapping: Option<Mapper<B>>,
    fuse: Vec<Linear<B>>,
    pub(crate) core: Core<B>,
    refine: Vec<Linear<B>>,
    joint_output: Linear<B>,
    own_outputs: Vec<Linear<B>>,
    #[module(skip)]
    pub(crate) features: Features,
    /// The paper's central network sees nothing but the observations.
    reads_features: bool,
}

impl<B: Kernels> Central<B> {
    pub(crate) fn new(config: &PolicyConfig, observation: Observation, init: &mut Init<B>) -> Result<Self> {
        let (variant, width, reads_features) = (config.variant, config.width, config.network == Network::Compact);
        let (encoder, features) =
            (Encoder::new(config.encoder(), config, observation, init)?, Features::new(config, observation.values()));
        let mapping = Mapper::new(config, encoder.embedding_size(), init);
        let narrows = config.network == Network::Paper && config.observation == ObservationKind::Grid;
        let mut size = variant.agents * (encoder.embedding_size() + if reads_features { features.size() } else { 0 });
        let fuse = [width].into_iter().chain(narrows.then_some(width.div_ceil(2)));
        let fuse = fuse.map(|outputs| init.glorot(std::mem::replace(&mut size, outputs), outputs, 1, 1.0)).collect();
        let own_output = |init: &mut Init<B>| init.faint(width, variant.actions().len());
        Ok(Self {
            encoder,
            mapping,
            fuse,
            core: Core::new(config.core(), config, size, init)?,
            refine: (0..2).map(|_| init.glorot(width, width, 1, 1.0)).collect(),
            joint_output: init.output(|init| init.glorot(width, variant.joint_actions(), 1, 1.0)),
            own_outputs: (0..variant.agents).map(|_| init.output(own_output)).collect(),
            features,
            reads_features,
        })
    }

    pub(crate) fn unroll(
        &self,
        embeddings: Tensor<B, 2>,
        context: Context<B>,
        mut state: StateParts<B>,
    ) -> Unrolled<B> {
        let ([all, _], [worlds, _]) = (context.continues.dims(), state[0].dims());
        let through =
            |layers: &[Linear<B>], inputs| layers.iter().fold(inputs, |features, layer| layer.apply_relu(features));
        let inputs =
            if self.reads_features { concat([embeddings.clone(), context.features]) } else { embeddings.clone() };
        let (fused, mut all_hidden) = (through(&self.fuse, by_world(inputs, all)), Vec::new());
        for (input, continues) in by_step(fused, all / worlds).into_iter().zip(by_step(context.continues, all / worlds))
        {
            let (hidden, parts) = self.core.step(vec![input], kept(state, &continues));
            let hidden = through(&self.refine, hidden.clone()) + hidden;
            state = self.core.remember(parts, hidden.clone());
            all_hidden.push(hidden);
        }
        let (hidden, actions) = (end_to_end(all_hidden), self.own_outputs[0].weight.dims()[1]);
        let (log_weights, log_rows) = as_mixture(self.logits(hidden.clone()), self.own_outputs.len(), actions);
        Unrolled {
            output: PolicyOutput { log_weights, log_rows, embeddings, hidden, sent: None },
            state,
            messages: None,
        }
    }

    /// `[worlds, joint actions]`. As in the paper's code, two agents' own logits are multiplied and three are added.
    fn logits(&self, hidden: Tensor<B, 2>) -> Tensor<B, 2> {
        let (worlds, multiplies) = (hidden.dims()[0], self.own_outputs.len() == AGENTS);
        let own = |layer: &Linear<B>| layer.apply(hidden.clone());
        let combined = self.own_outputs[1..].iter().fold(own(&self.own_outputs[0]), |earlier, layer| {
            let (earlier, next) = (earlier.unsqueeze_dim::<3>(2), own(layer).unsqueeze_dim::<3>(1));
            let pairs = if multiplies { earlier * next } else { earlier + next };
            let columns = pairs.shape().num_elements() / worlds;
            pairs.reshape([worlds, columns])
        });
        self.joint_output.apply(hidden) + combined
    }
}

/// Any joint policy is a mixture: a component for each choice of all agents but the last, in which those agents
/// are certain and the last has its conditional one. So sampling, losses and metrics need no second form.
fn as_mixture<B: Kernels>(logits: Tensor<B, 2>, agents: usize, actions: usize) -> (Tensor<B, 2>, Tensor<B, 2>) {
    let ([worlds, joint_actions], device) = (logits.dims(), logits.device());
    let components = joint_actions / actions;
    let conditional = log_softmax(logits.clone(), actions);
    let log_weights = (log_softmax(logits, joint_actions) - conditional.clone())
        .reshape([worlds * components, actions])
        .narrow(1, 0, 1)
        .reshape([worlds, components]);

    let certain = (0..agents - 1).flat_map(|agent| {
        let place = actions.pow((agents - 2 - agent) as u32);
        (0..joint_actions).map(move |at| if at / actions / place % actions == at % actions { 0.0 } else { NEVER })
    });
    let certain = matrix(certain.collect(), (agents - 1) * joint_actions, &device).expand([worlds as i32, -1]);
    (log_weights, concat([certain, conditional]).reshape([worlds * agents, joint_actions]))
}

#[cfg(test)]
mod tests {
    use burn::backend::Flex;
    use furnmove_kernels::to_host;
    use furnmove_spec::Variant;

    use super::*;
    use crate::Distribution;

    #[test]
    fn the_mixture_is_the_softmax_over_joint_actions() {
        for variant in Variant::ALL {
            let count = variant.joint_actions();
            let logits =
                matrix::<Flex>((0..2 * count).map(|at| 3.0 * (at as f32).sin()).collect(), count, &Default::default());
            let (log_weights, log_rows) = as_mixture(logits.clone(), variant.agents, variant.actions().len());
            let distribution = Distribution::read(variant, log_weights, log_rows).unwrap();
            let found: Vec<f32> =
                distribution.iter().flat_map(|distribution| distribution.joint().table().to_vec()).collect();
            let expected = to_host(burn::tensor::activation::softmax(logits, 1)).unwrap();
            assert!(
                found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a / b - 1.0).abs() < 1e-4)
            );
        }
    }
}
