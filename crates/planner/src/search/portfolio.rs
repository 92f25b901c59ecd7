//! The search for a first plan. No one greedy search suits every domain, so three take turns.

use furnplan_pddl::Stop;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::greedy::{Greedy, Guides, Order, Progress, Style};
use super::lookahead::Lookahead;
use super::{Effort, Path};
use crate::relax::{Ff, Graph, Landmarks};

/// LAMA's four queues, and one for novelty.
const LAMA: Style = Style {
    orders: &[Order::Ff, Order::Landmarks, Order::NovelForLandmarks],
    preferred_orders: &[Order::Ff, Order::Landmarks],
    boost: 1000,
    always_looks_ahead: false,
};
/// Best-first width search, for where FF has wide plateaus.
const WIDTH: Style = Style {
    orders: &[Order::NovelForBoth],
    preferred_orders: &[Order::NovelForBoth],
    boost: 0,
    always_looks_ahead: true,
};
/// Started again and again, each time with other prices for the kinds of action. That changes what is done first,
/// which is the cure when an early step leads into a dead end that the relaxation cannot see.
const RESTARTS: Style = Style {
    orders: &[Order::Ff, Order::NovelForBoth],
    preferred_orders: &[Order::Ff],
    boost: 10,
    always_looks_ahead: false,
};

/// Turns are counted in expansions, not by the clock, so that a seed fixes the plan.
const FIRST_TURN: u64 = 64;
const PRICES: [u32; 4] = [1, 2, 4, 8];

/// `None` proves that there is no plan.
pub fn first_plan(graph: &Graph, seed: u64, effort: &mut Effort) -> Result<Option<Path>, Stop> {
    let (landmarks, lookahead) = (Landmarks::new(graph, effort.budget)?, Lookahead::new(graph));
    let guides = Guides { space: graph.space, landmarks: &landmarks, lookahead: &lookahead };
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let mut lasting = [(LAMA, None), (WIDTH, None)];
    let mut turn = FIRST_TURN;
    loop {
        for member in 0..=lasting.len() {
            let own = Pcg64Mcg::from_rng(&mut random);
            let progress = match lasting.get_mut(member) {
                Some((style, search)) => search
                    .get_or_insert_with(|| Greedy::new(guides, *style, Ff::counting_steps(graph), own))
                    .run(turn, effort),
                None => Greedy::new(guides, RESTARTS, random_prices(graph, &mut random), own).run(turn, effort),
            };
            match progress? {
                Progress::Found(path) => return Ok(Some(path)),
                Progress::Exhausted => return Ok(None),
                Progress::Paused => {}
            }
        }
        turn += turn / 8;
    }
}

fn random_prices<'g>(graph: &'g Graph<'g>, random: &mut Pcg64Mcg) -> Ff<'g> {
    // An action's operators are together.
    let actions = graph.space.task.operators.raw.chunk_by(|a, b| a.action == b.action);
    let prices = actions
        .flat_map(|operators| std::iter::repeat_n(PRICES[random.random_range(0..PRICES.len())], operators.len()));
    Ff::with_prices(graph, prices.collect(), 1.0)
}
