use anyhow::{Context, Result, bail, ensure};
use furnmove_task::camera::{FrameLayout, SIDE};
use furnmove_task::{Maneuver, Observation};
use serde::{Deserialize, Serialize};

/// A message number with this many bits is sent as it is.
pub(crate) const FLOAT_BITS: u32 = 32;
const MAX_LAYER_WEIGHTS: usize = 1 << 25;

/// The network's shape. configs/default.toml explains each key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PolicyConfig {
    pub observation: Sense,
    pub pool: usize,
    pub patch: usize,
    pub patch_layers: Vec<usize>,
    pub encoding: usize,
    pub width: usize,
    pub memory: usize,
    pub notices_stillness: bool,
    pub message_size: usize,
    pub message_bits: u32,
    pub head: Head,
    pub components: usize,
    pub labelled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sense {
    Vision,
    Grid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Head {
    /// A mixture of independent policies, whose component both agents draw from a shared seed.
    Sync,
    /// Independent policies.
    Marginal,
    /// Independent policies, and each agent hears only itself.
    MarginalNoComm,
}

impl Head {
    /// Whether each agent can act from its own observation and the messages alone.
    pub fn is_decentralised(self) -> bool {
        match self {
            Self::Sync | Self::Marginal | Self::MarginalNoComm => true,
        }
    }
}

impl PolicyConfig {
    pub fn check(&self) -> Result<()> {
        let observation = self.observation()?;
        ensure!(self.patch_layers.len() <= 8, "policy.patch_layers: at most 8 layers");
        let sizes = [
            ("encoding", self.encoding, 4096),
            ("width", self.width, 4096),
            ("memory", self.memory, 4096),
            ("message_size", self.message_size, 256),
            ("components", self.components, 256),
        ];
        for (key, size, limit) in
            sizes.into_iter().chain(self.patch_layers.iter().map(|&size| ("patch_layers", size, 512)))
        {
            ensure!((1..=limit).contains(&size), "policy.{key}: {size} is not between 1 and {limit}");
        }
        let gathered =
            observation.patches() * self.patch_layers.last().map_or(observation.values_per_patch(), |&size| size);
        ensure!(
            gathered * self.encoding <= MAX_LAYER_WEIGHTS,
            "policy.encoding: a layer from {gathered} to {} is too large",
            self.encoding
        );
        let bits = self.message_bits;
        ensure!(bits <= 16 || bits == FLOAT_BITS, "policy.message_bits: {bits} is neither 0 to 16 nor {FLOAT_BITS}");
        ensure!(
            !self.is_labelled() || self.components == Maneuver::COUNT,
            "policy.components: a labelled mixture has {}, not {}; set policy.labelled = false for another number",
            Maneuver::COUNT,
            self.components
        );
        Ok(())
    }

    pub fn observation(&self) -> Result<Observation> {
        match self.observation {
            Sense::Grid => Ok(Observation::Grid { channels: furnmove_task::GRID_CHANNELS }),
            Sense::Vision => FrameLayout::new(self.pool, self.patch).map(Observation::Vision).with_context(|| {
                format!("policy.pool × policy.patch: {} × {} does not divide {SIDE}", self.pool, self.patch)
            }),
        }
    }

    /// How a network that keeps to the challenge's rules reads its frames, or which rule it breaks.
    pub fn challenge_layout(&self) -> Result<FrameLayout> {
        ensure!(self.head.is_decentralised(), "policy.head: a central head needs both agents' views in one place");
        match self.observation()? {
            Observation::Vision(layout) => Ok(layout),
            Observation::Grid { .. } => {
                bail!("policy.observation: this network reads the grid, and an agent gets only RGB")
            }
        }
    }

    /// A marginal policy is a mixture of one.
    pub fn mixture_size(&self) -> usize {
        if self.head == Head::Sync { self.components } else { 1 }
    }

    /// Whether component `j` is taught to mean [`Maneuver::ALL`]`[j]`.
    pub fn is_labelled(&self) -> bool {
        self.head == Head::Sync && self.labelled
    }

    /// What one agent sends in a step: a talk and a reply.
    pub fn bits_per_step(&self) -> u32 {
        if self.head == Head::MarginalNoComm { 0 } else { 2 * self.message_size as u32 * self.message_bits }
    }
}
