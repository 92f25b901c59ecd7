//! The limits on a network's shape.

use anyhow::{Result, anyhow, ensure};
use furnmove_spec::Maneuver;

use crate::config::{DEFAULT_PART, FLOAT_BITS, Network, PolicyConfig};
use crate::{channel, core, encoder};

const MAX_LAYER_WEIGHTS: usize = 1 << 25;

impl PolicyConfig {
    pub fn check(&self) -> Result<()> {
        self.variant.check().map_err(|cause| anyhow!("agents: {cause}"))?;
        let parts = [
            ("encoder", self.encoder(), encoder::NAMES),
            ("core", self.core(), core::NAMES),
            ("channel", self.channel(), channel::NAMES),
        ];
        for (key, name, names) in parts {
            ensure!(names.contains(&name), "policy.{key}: {name:?} is not one of {DEFAULT_PART}, {}", names.join(", "));
        }
        let observation = self.observation()?;
        ensure!(self.patch_layers.len() <= 8, "policy.patch_layers: at most 8 layers");
        ensure!(self.blocks <= 8, "policy.blocks: at most 8");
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
            self.encoder() != "patches" || gathered * self.encoding <= MAX_LAYER_WEIGHTS,
            "policy.encoding: a layer from {gathered} to {} is too large",
            self.encoding
        );
        let bits = self.message_bits;
        ensure!(bits <= 16 || bits == FLOAT_BITS, "policy.message_bits: {bits} is neither 0 to 16 nor {FLOAT_BITS}");
        let size = self.message_size;
        ensure!(
            size == 1 || self.channel() != "symbols",
            "policy.message_size: the paper's channel sends 1 number a round, not {size}"
        );
        if self.network == Network::Paper {
            ensure!(!self.notices_stillness, "policy.notices_stillness: the paper's network has no such input");
        }
        ensure!(
            !self.is_labelled() || [Maneuver::COUNT, self.mixture_size()].contains(&self.components),
            "policy.components: a labelled mixture has {}, not {}; set policy.labelled = false for another number",
            self.mixture_size(),
            self.components
        );
        Ok(())
    }
}
