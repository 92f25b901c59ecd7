//! The teacher's auxiliary targets, packed as labels.

use furnmove_env::teacher::ExpertLabel;
use furnmove_env::teacher::targets::{TargetSink, append_embedding_targets, append_hidden_targets};
pub(crate) use furnmove_env::teacher::targets::{hidden_targets, sign};
use furnmove_env::{Arena, Poses};
use furnmove_kernels::packing::Field;

use crate::packer::{Label, Packer};

struct Packed<'p, P> {
    packer: &'p mut P,
    /// Of the targets, and of their weights.
    labels: [Label; 2],
}

impl<P: Packer> TargetSink for Packed<'_, P> {
    type Field = Field;

    #[inline(always)]
    fn put(&mut self, bits: u32, code: u32) -> Field {
        self.packer.put(bits, code)
    }

    #[inline(always)]
    fn bit(field: Field, index: usize) -> Field {
        field.bit(index)
    }

    #[inline(always)]
    fn target(&mut self, field: Field, known: Option<Field>, weight: f32, value: impl Fn(u32) -> f32) {
        let [values, weights] = self.labels;
        self.packer.describe(|books| {
            books[values].push(field, value);
            match known {
                Some(known) => books[weights].push(known, |is_known| weight * is_known as f32),
                None => books[weights].push(field.bit(0), |_| weight),
            }
        });
    }
}

/// Appends a percept's targets.
pub(crate) fn pack_embedding_targets(
    packer: &mut impl Packer,
    arena: &Arena,
    poses: &Poses,
    goal_in_view: bool,
    agent: usize,
) {
    let mut sink = Packed { packer, labels: [Label::EmbeddingTargets, Label::EmbeddingWeights] };
    append_embedding_targets(&mut sink, arena, poses, goal_in_view, agent);
}

/// Appends [`hidden_targets`] targets.
pub(crate) fn pack_hidden_targets(
    packer: &mut impl Packer,
    arena: &Arena,
    poses: &Poses,
    label: &ExpertLabel,
    agent: usize,
) {
    let mut sink = Packed { packer, labels: [Label::HiddenTargets, Label::HiddenWeights] };
    append_hidden_targets(&mut sink, arena, poses, label, agent);
}
