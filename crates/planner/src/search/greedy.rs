//! The search for a first plan: greedy, with deferred evaluation, taking turns among several queues.
//!
//! As in LAMA, FF and the landmark count each have a queue of all successors and one of the preferred ones, which get
//! extra turns after progress. Another queue puts novel states first. Every successor is queued, so it is complete.

use std::ops::Range;

use furnplan_pddl::Stop;
use furnplan_pddl::ground::OperatorId;
use index_vec::IndexVec;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use super::lookahead::Lookahead;
use super::novelty::Seen;
use super::open::Open;
use super::registry::{Registry, StateId};
use super::{Effort, Path};
use crate::relax::{Ff, Graph, Landmarks};
use crate::{Space, State};

const BOOST: i64 = 1000;

fn knob(name: &str, default: i64) -> i64 {
    std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Ff,
    Landmarks,
    Novelty,
    Novelty2,
    Random,
}

/// Successors of one state, not yet generated. They share its key, so one entry does for all.
#[derive(Clone)]
struct Brood {
    parent: StateId,
    operators: Range<usize>,
}

struct Queue {
    order: Order,
    is_preferred: bool,
    turns: i64,
    open: Open<[u64; 3], Brood>,
}

struct Node {
    origin: Option<(StateId, OperatorId)>,
    depth: u32,
    /// FF and the landmark count, once it has been evaluated.
    values: Option<[u64; 2]>,
}

pub struct Greedy<'g> {
    space: &'g Space<'g>,
    ff: Ff<'g>,
    landmarks: &'g Landmarks<'g>,
    lookahead: Lookahead<'g>,
    registry: Registry<'g>,
    nodes: IndexVec<StateId, Node>,
    /// For each state, the landmarks on the way to it.
    passed: Vec<u64>,
    operators: Vec<OperatorId>,
    queues: Vec<Queue>,
    seen: Seen,
    seen2: Seen,
    types: rustc_hash::FxHashMap<[u64; 2], u64>,
    best: [u64; 2],
    random: Pcg64Mcg,
    look: i64,
    boost: i64,
    shuffle: bool,
}

pub fn search(graph: &Graph, seed: u64, effort: &mut Effort) -> Result<Option<Path>, Stop> {
    let landmarks = Landmarks::new(graph, effort.budget)?;
    Greedy::new(graph, &landmarks, seed).run(effort)
}

impl<'g> Greedy<'g> {
    fn new(graph: &'g Graph<'g>, landmarks: &'g Landmarks<'g>, seed: u64) -> Self {
        let kinds = [
            (Order::Ff, false),
            (Order::Ff, true),
            (Order::Landmarks, false),
            (Order::Landmarks, true),
            (Order::Novelty, false),
            (Order::Novelty2, false),
            (Order::Random, false),
            (Order::Novelty2, true),
        ];
        let mask = knob("Q", 31);
        let queue = |(order, is_preferred)| Queue { order, is_preferred, turns: 0, open: Open::default() };
        Self {
            space: graph.space,
            ff: Ff::counting_steps(graph),
            landmarks,
            lookahead: Lookahead::new(graph),
            registry: Registry::new(graph.space),
            nodes: IndexVec::new(),
            passed: Vec::new(),
            operators: Vec::new(),
            queues: kinds.into_iter().enumerate().filter(|(i, _)| mask >> i & 1 == 1).map(|x| x.1).map(queue).collect(),
            seen: Seen::default(),
            seen2: Seen::default(),
            types: Default::default(),
            best: [u64::MAX; 2],
            random: Pcg64Mcg::seed_from_u64(seed),
            look: knob("LOOK", 1),
            boost: knob("BOOST", BOOST),
            shuffle: knob("SHUF", 1) == 1,
        }
    }

    fn run(&mut self, effort: &mut Effort) -> Result<Option<Path>, Stop> {
        let (mut state, mut parent) = (self.space.initial(), self.space.initial());
        let mut next = Some(self.register(&state, None));
        while let Some(id) = next.take().map_or_else(|| self.pop(&mut parent, &mut state, effort), |id| Ok(Some(id)))? {
            if self.space.is_goal(&state) {
                return Ok(Some(self.path_to(id)));
            }
            effort.expand(self.space.task, &state)?;
            let best = self.best;
            let before = self.nodes[id].origin.and_then(|(parent, _)| self.nodes[parent].values);
            self.expand(id, &state, &parent);
            let better = before.is_some_and(|b| self.nodes[id].values.is_some_and(|v| v[0] < b[0]));
            if (self.look >= 1 && self.best[0] < best[0])
                || (self.look == 2 && better)
                || (self.look == 3 && before.is_some())
            {
                next = self.look_ahead(id, &mut parent, &mut state);
            }
        }
        Ok(None)
    }

    fn passed_range(&self, id: StateId) -> Range<usize> {
        id.index() * self.landmarks.width()..(id.index() + 1) * self.landmarks.width()
    }

    fn register(&mut self, state: &State, origin: Option<(StateId, OperatorId)>) -> StateId {
        let (id, is_new) = self.registry.insert(state);
        if is_new {
            let depth = origin.map_or(0, |(parent, _)| self.nodes[parent].depth + 1);
            self.nodes.push(Node { origin, depth, values: None });
            let own = self.passed_range(id);
            match origin {
                Some((parent, _)) => self.passed.extend_from_within(self.passed_range(parent)),
                None => self.passed.resize(own.end, 0),
            }
            self.landmarks.record(state, &mut self.passed[own]);
        }
        id
    }

    /// Generates the next successor that has not been expanded.
    fn pop(&mut self, parent: &mut State, state: &mut State, effort: &Effort) -> Result<Option<StateId>, Stop> {
        let mut loaded = None;
        while let Some(queue) =
            self.queues.iter_mut().filter(|queue| !queue.open.is_empty()).min_by_key(|queue| queue.turns)
        {
            effort.budget.tick()?;
            let Some(brood) = queue.open.peek_mut() else { continue };
            let (from, place) = (brood.parent, brood.operators.next());
            let Some(operator) = place.map(|place| self.operators[place]) else {
                queue.open.pop();
                continue;
            };
            queue.turns += 1;
            if loaded.replace(from) != Some(from) {
                self.registry.load(from, parent);
            }
            if self.space.apply(operator, parent, state).is_some() {
                let id = self.register(state, Some((from, operator)));
                if self.nodes[id].values.is_none() {
                    return Ok(Some(id));
                }
            }
        }
        Ok(None)
    }

    fn expand(&mut self, id: StateId, state: &State, parent: &State) {
        let Some(ff) = self.ff.evaluate(state) else {
            self.nodes[id].values = Some([u64::MAX; 2]);
            return;
        };
        let count = self.landmarks.count(state, &self.passed[self.passed_range(id)]);
        self.nodes[id].values = Some([ff, count]);
        if ff < self.best[0] || count < self.best[1] {
            self.best = [ff.min(self.best[0]), count.min(self.best[1])];
            self.queues.iter_mut().filter(|queue| queue.is_preferred).for_each(|queue| queue.turns -= self.boost);
        }
        let before = self.nodes[id].origin.and_then(|(parent, _)| self.nodes[parent].values);
        let alike = before.filter(|before| before[1] == count).map(|_| &parent.bits[..]);
        let novelty = self.seen.add([count, 0], &state.bits, alike);
        let alike = before.filter(|before| *before == [ff, count]).map(|_| &parent.bits[..]);
        let novelty2 = if self.queues.iter().any(|q| q.order == Order::Novelty2) {
            self.seen2.add([count, ff], &state.bits, alike) as u64
        } else {
            0
        };

        let start = self.operators.len();
        self.space.applicable(state, &mut self.operators);
        let operators = &mut self.operators[start..];
        if self.shuffle {
            operators.shuffle(&mut self.random);
        }
        let mut preferred = 0;
        for place in 0..operators.len() {
            if self.ff.prefers(operators[place]) {
                operators.swap(preferred, place);
                preferred += 1;
            }
        }
        let depth = u64::from(self.nodes[id].depth);
        for queue in &mut self.queues {
            let key = match queue.order {
                Order::Ff => [ff, 0, 0],
                Order::Landmarks => [count, 0, 0],
                Order::Novelty => [novelty as u64, count, depth],
                Order::Novelty2 => [novelty2, ff, count],
                Order::Random => {
                    let n = self.types.entry([ff, depth]).or_default();
                    *n += 1;
                    [*n, ff, 0]
                }
            };
            let end = if queue.is_preferred { start + preferred } else { self.operators.len() };
            if start < end {
                queue.open.push(key, Brood { parent: id, operators: start..end });
            }
        }
    }

    /// Moves `state` along the relaxed plan, and returns where that ends unless it has been expanded.
    fn look_ahead(&mut self, mut id: StateId, parent: &mut State, state: &mut State) -> Option<StateId> {
        for operator in self.lookahead.path(state, self.ff.plan()) {
            self.space.advance(operator, state, parent)?;
            id = self.register(state, Some((id, operator)));
        }
        self.nodes[id].values.is_none().then_some(id)
    }

    fn path_to(&self, id: StateId) -> Path {
        let origins = std::iter::successors(self.nodes[id].origin, |&(parent, _)| self.nodes[parent].origin);
        let mut path: Path = origins.map(|(_, operator)| operator).collect();
        path.reverse();
        path
    }
}
