//! The checkpoint file, described in docs/formats.md.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use common_io::files::{InFile, MAX_STATE_BYTES, parse_json, read_bytes, read_bytes_up_to, write_atomic};
use furnmove_kernels::Kernels;
use furnmove_spec::camera::RENDERER_VERSION;
use furnmove_spec::{Look, Task, Variant};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::config::DEFAULT_PART;
use crate::weights::{self, Array, Weights};
use crate::{Actor, Init, Policy, PolicyConfig};

const FORMAT: &str = "furnmove-checkpoint";
pub const FORMAT_VERSION: u32 = 1;
/// One entry holds everything, because safetensors writes its entries in no fixed order.
const METADATA_KEY: &str = "furnmove";
const GZIP_START: &[u8] = b"\x1f\x8b\x08";
/// Tensors under other prefixes serve training only.
pub const POLICY_PREFIX: &str = "policy.";

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub policy: PolicyConfig,
    /// The one that it was trained in.
    pub look: Look,
    pub training: Training,
    pub weights: Weights,
}

/// How a checkpoint came about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// The run's whole config, as TOML.
    pub config: String,
    pub counters: Counters,
    /// The fingerprint of every room that it was trained on.
    pub scenes: Vec<String>,
    /// Of those, the rooms that the run was given; none if it used the built-in ones.
    pub given_scenes: Vec<String>,
    /// The content hashes of those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub given_contents: Vec<String>,
    /// The [`Checkpoint::weights_hash`] of the `init` that the run began from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub init_hash: Option<String>,
    /// Set if the run took its batch and schedules from the GPU that it began on: the precision that it took too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_defaults: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counters {
    /// Joint steps.
    pub steps: u64,
    pub episodes: u64,
    /// Steps of the optimiser.
    pub updates: u64,
    pub seconds: f64,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    task: Task,
    agents: usize,
    renderer: u32,
}

#[derive(Serialize, Deserialize)]
struct Metadata {
    #[serde(flatten)]
    header: Header,
    #[serde(default = "Look::unnamed")]
    look: Look,
    policy: PolicyConfig,
    training: Training,
}

impl Checkpoint {
    pub fn load(path: &Path) -> Result<Self> {
        Self::from_bytes(&read_bytes(path)?).in_file(path)
    }

    /// A run's state, which is five times as large as its checkpoint.
    pub fn load_state(path: &Path) -> Result<Self> {
        Self::from_bytes(&read_bytes_up_to(path, MAX_STATE_BYTES)?).in_file(path)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        write_atomic(path, &self.to_bytes()?)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = |error| match bytes.starts_with(GZIP_START) {
            true => anyhow!("a gzipped file, not a checkpoint; a submission is scored with `eval --submission`"),
            false => anyhow!("not a whole safetensors file, perhaps truncated ({error})"),
        };
        let (_, layout) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let text = layout.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        let text =
            text.context("a safetensors file, but not a furnmove checkpoint: it has no \"furnmove\" metadata")?;

        let Header { format, version, task, agents, renderer } = parse_json(text).context("metadata")?;
        ensure!(format == FORMAT, "format: expected {FORMAT:?}, found {format:?}");
        ensure!(
            (1..=FORMAT_VERSION).contains(&version),
            "this release reads checkpoints up to version {FORMAT_VERSION}, not {version}"
        );

        ensure!(renderer <= RENDERER_VERSION, "made for renderer version {renderer}, but this is {RENDERER_VERSION}");
        let Metadata { look, policy, training, .. } = parse_json(text).context("metadata")?;
        let policy = PolicyConfig { variant: Variant { task, agents }, ..policy };
        policy.check()?;

        let array = |(name, view): (String, TensorView)| {
            ensure!(view.dtype() == Dtype::F32, "the tensor {name} holds {}, not F32", view.dtype());
            let values: Vec<_> = view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
            ensure!(values.iter().all(|value| value.is_finite()), "the tensor {name} holds values that are not finite");
            Ok((name, Array { shape: view.shape().to_vec(), values }))
        };
        let weights = SafeTensors::deserialize(bytes)
            .map_err(damaged)?
            .tensors()
            .into_iter()
            .map(array)
            .collect::<Result<_>>()?;
        Ok(Self { policy, look, training, weights })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let header = Header {
            format: FORMAT.into(),
            version: FORMAT_VERSION,
            task: self.policy.variant.task,
            agents: self.policy.variant.agents,
            renderer: RENDERER_VERSION,
        };
        let mut metadata = serde_json::to_value(Metadata {
            header,
            look: self.look,
            policy: self.policy.clone(),
            training: self.training.clone(),
        })?;
        // Readers refuse a key that they do not know, so a part is named only if it was chosen.
        metadata["policy"]
            .as_object_mut()
            .into_iter()
            .for_each(|policy| policy.retain(|_, value| value != DEFAULT_PART));
        let metadata = metadata.to_string();
        let views = (self.weights.iter())
            .map(|(name, array)| {
                Ok((name, TensorView::new(Dtype::F32, array.shape.clone(), bytemuck::cast_slice(&array.values))?))
            })
            .collect::<Result<Vec<_>>>()?;
        Ok(safetensors::serialize(views, Some(HashMap::from([(METADATA_KEY.to_owned(), metadata)])))?)
    }

    /// Identifies the weights that act, whatever else the file holds. It is stored, so it may never change.
    pub fn weights_hash(&self) -> String {
        let mut hasher = Sha256::new();
        for (name, Array { shape, values }) in self.weights.iter().filter(|(name, _)| name.starts_with(POLICY_PREFIX)) {
            hasher.update(format!("{name} {shape:?}\n"));
            hasher.update(values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>());
        }
        format!("{:.32x}", hasher.finalize())
    }

    pub fn to_policy<B: Kernels>(&self, device: &B::Device) -> Result<Policy<B>> {
        weights::load(Policy::new(&self.policy, &mut Init::new(0, device))?, &self.weights, POLICY_PREFIX)
    }

    /// One agent's network, which a central head does not have.
    pub fn to_actor<B: Kernels>(&self, device: &B::Device) -> Result<Actor<B>> {
        weights::load(Actor::new(&self.policy, &mut Init::new(0, device))?, &self.weights, POLICY_PREFIX)
    }
}
