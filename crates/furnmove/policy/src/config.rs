use anyhow::{Context, Result, bail, ensure};
use furnmove_spec::camera::{FrameLayout, SIDE};
use furnmove_spec::{ChannelNoise, Observation, Variant};
use serde::{Deserialize, Serialize};

/// A message number with this many bits is sent as it is.
pub(crate) const FLOAT_BITS: u32 = 32;
/// Stands for the part that `network` has.
pub(crate) const DEFAULT_PART: &str = "default";

/// The network's shape. configs/default.toml explains each key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PolicyConfig {
    /// Configs and checkpoints store this beside the policy, not in it.
    #[serde(skip)]
    pub variant: Variant,
    #[serde(default)]
    pub network: Network,
    #[serde(default = "default_part")]
    pub encoder: String,
    #[serde(default = "default_part")]
    pub core: String,
    #[serde(default = "default_part")]
    pub channel: String,
    pub observation: ObservationKind,
    pub pool: usize,
    pub patch: usize,
    pub patch_layers: Vec<usize>,
    #[serde(default)]
    pub blocks: usize,
    pub encoding: usize,
    pub width: usize,
    pub memory: usize,
    pub notices_stillness: bool,
    #[serde(default)]
    pub stillness_tolerance: u8,
    #[serde(default)]
    pub map: bool,
    pub message_size: usize,
    pub message_bits: u32,
    pub head: Head,
    pub components: usize,
    pub labelled: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Network {
    #[default]
    Compact,
    /// Convolutions and an LSTM, with no input but the observation and the messages.
    Paper,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ObservationKind {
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
    /// One network sees every observation, and chooses the joint action.
    Central,
}

impl Head {
    /// Whether each agent can act from its own observation and the messages alone.
    pub fn is_decentralised(self) -> bool {
        self != Self::Central
    }

    pub fn sends_messages(self) -> bool {
        matches!(self, Self::Sync | Self::Marginal)
    }
}

impl PolicyConfig {
    pub fn observation(&self) -> Result<Observation> {
        match self.observation {
            ObservationKind::Grid => Ok(Observation::grid(self.variant)),
            ObservationKind::Vision if self.encoder() == "convolutional" => {
                FrameLayout::new(1, 1).map(Observation::Vision).context("no layout")
            }
            ObservationKind::Vision => {
                FrameLayout::new(self.pool, self.patch).map(Observation::Vision).with_context(|| {
                    format!("policy.pool × policy.patch: {} × {} does not divide {SIDE}", self.pool, self.patch)
                })
            }
        }
    }

    /// How a network that keeps to the challenge's rules reads its frames, or which rule it breaks.
    pub fn challenge_layout(&self) -> Result<FrameLayout> {
        ensure!(self.head.is_decentralised(), "policy.head: a central head needs both agents' views in one place");
        ensure!(
            self.variant == Variant::STANDARD,
            "made for {}, and the challenge is {}",
            self.variant,
            Variant::STANDARD
        );
        match self.observation()? {
            Observation::Vision(layout) => Ok(layout),
            Observation::Grid { .. } => {
                bail!("policy.observation: this network reads the grid, and an agent gets only RGB")
            }
        }
    }

    /// Fails if its messages are not such that this noise can act on them.
    pub fn admits(&self, noise: ChannelNoise) -> Result<()> {
        ensure!(noise.is_clear() || self.bits_per_step() > 0, "its agents send no messages for {noise} to act on");
        ensure!(
            noise.flip == 0.0 || self.has_levels(),
            "policy.message_bits is {FLOAT_BITS}, and a float with flipped bits may not be a number"
        );
        Ok(())
    }

    /// Whether it sends messages of rounded numbers.
    pub fn has_levels(&self) -> bool {
        self.bits_per_step() > 0 && self.message_bits != FLOAT_BITS
    }

    /// A marginal policy is a mixture of one.
    pub fn mixture_size(&self) -> usize {
        match self.head {
            Head::Sync if self.labelled => self.variant.maneuvers().len(),
            Head::Sync => self.components,
            Head::Marginal | Head::MarginalNoComm => 1,
            Head::Central => self.variant.joint_actions() / self.variant.actions().len(),
        }
    }

    /// Dead reckoning needs to know which moves failed.
    pub fn has_map(&self) -> bool {
        self.map && self.notices_stillness
    }

    /// The networks in one world.
    pub fn actors(&self) -> usize {
        if self.head.is_decentralised() { self.variant.agents } else { 1 }
    }

    pub(crate) fn encoder(&self) -> &str {
        chosen(&self.encoder, if self.network == Network::Paper { "convolutional" } else { "patches" })
    }

    pub(crate) fn core(&self) -> &str {
        chosen(&self.core, if self.network == Network::Paper || self.head == Head::Central { "lstm" } else { "gated" })
    }

    pub(crate) fn channel(&self) -> &str {
        chosen(&self.channel, if self.network == Network::Paper { "symbols" } else { "quantized" })
    }

    /// Whether it knows more than the rules let an agent know.
    pub fn is_privileged(&self) -> bool {
        !self.head.is_decentralised() || self.observation == ObservationKind::Grid
    }

    /// Whether component `j` is taught to mean the variant's maneuver `j`.
    pub fn is_labelled(&self) -> bool {
        self.head == Head::Sync && self.labelled
    }

    /// What one agent sends in a step: a talk and a reply.
    pub fn bits_per_step(&self) -> u32 {
        if self.head.sends_messages() { 2 * self.message_size as u32 * self.message_bits } else { 0 }
    }
}

fn default_part() -> String {
    DEFAULT_PART.to_owned()
}

fn chosen<'n>(name: &'n str, default: &'n str) -> &'n str {
    if name == DEFAULT_PART { default } else { name }
}
