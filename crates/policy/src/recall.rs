use burn::prelude::*;
use furnmove_product::{Product, equal_rows, join, scale_rows};
use furnmove_task::Action;

use crate::{Head, PolicyConfig, matrix};

/// What an agent knows of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recall {
    pub agent: usize,
    /// The last step's component and own action. `None` begins an episode, and wipes the memory.
    pub last: Option<(usize, Action)>,
}

/// A column: 0 where an episode begins, else 1.
pub(crate) fn continues<'r, B: Backend>(
    recalls: impl IntoIterator<Item = &'r Recall>,
    device: &B::Device,
) -> Tensor<B, 2> {
    matrix(recalls.into_iter().map(|recall| f32::from(recall.last.is_some())).collect(), 1, device)
}

/// A row for each recall, with 1 in the columns that `ones` names.
pub(crate) fn marks<B: Backend, const N: usize>(
    recalls: &[Recall],
    columns: usize,
    ones: impl Fn(&Recall) -> [Option<usize>; N],
    device: &B::Device,
) -> Tensor<B, 2> {
    let mut rows = vec![0.0; recalls.len() * columns];
    for (row, recall) in rows.chunks_exact_mut(columns).zip(recalls) {
        ones(recall).into_iter().flatten().for_each(|column| row[column] = 1.0);
    }
    matrix(rows, columns, device)
}

/// The compact network's inputs beside its observation: who it is, what it last chose, and whether that changed anything.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Introspection {
    agents: usize,
    components: usize,
    actions: usize,
    pub notices_stillness: bool,
}

impl Introspection {
    pub fn new(config: &PolicyConfig) -> Self {
        Self {
            agents: config.variant.agents,
            // A central head's components are only the first agents' actions again.
            components: if config.head == Head::Central { 1 } else { config.mixture_size() },
            actions: config.variant.actions().len(),
            notices_stillness: config.notices_stillness,
        }
    }

    pub fn size(self) -> usize {
        self.agents + self.components + self.actions + usize::from(self.notices_stillness) * (self.components + 1)
    }

    /// `[agents, size]`. `before` is the last observation, which only a network that notices stillness keeps.
    pub fn rows<B: Product>(self, recalls: &[Recall], before: Option<Tensor<B, 2>>, now: Tensor<B, 2>) -> Tensor<B, 2> {
        let (Self { agents, components, actions, .. }, device) = (self, now.device());
        let component = |recall: &Recall| recall.last.map(|(component, _)| component.min(components - 1));
        let ones = |recall: &Recall| {
            let action = recall.last.map(|(_, action)| agents + components + action.index());
            [Some(recall.agent), component(recall).map(|index| agents + index), action]
        };
        let facts = marks(recalls, agents + components + actions, ones, &device);
        let Some(before) = before else { return facts };
        // Which move it was that changed nothing is what an agent needs to remember.
        let failure =
            marks(recalls, components + 1, |recall| [component(recall), recall.last.and(Some(components))], &device);
        join([facts, scale_rows(failure, equal_rows(before, now))])
    }
}
