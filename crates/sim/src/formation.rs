//! Searching over where the TV and the agents are, many states at a time.
//!
//! Agents can always turn, so their headings are left out. What remains is the TV's pose and a
//! *formation*: the holding cells on which the agents stand. A [`Row`] holds all formations that differ in the
//! last agent's place only, and a move takes it to the next pose with one shift and one mask.
//!
//! `K` is the number of the other agents, the *leaders*: 1 or 2.

use std::array::from_fn;
use std::convert::identity;
use std::hint::select_unpredictable;
use std::mem::take;
use std::ops::Range;

use furnmove_scene::{Occupancy, Offset, Pose};
use furnmove_task::{Heading, PerAgent};

use crate::holding::{HOLDING_CELLS, HOLDING_OFFSETS, can_hold};
use crate::poses::is_walkable;

/// A set of offsets from the TV's centre, in the room's axes, one bit each.
pub type Places = u128;

/// One more than the 11 columns in use, so that a step sideways never wraps into another row.
const STRIDE: i16 = 12;
/// Puts the bits of all holding cells, at every heading, between 1 and 123.
const CENTRE: i16 = 62;
const NOWHERE: u8 = u8::MAX;

#[inline]
const fn shift_of(offset: Offset) -> i16 {
    offset.rows * STRIDE + offset.cols
}

#[inline]
const fn bit_of(offset: Offset) -> u8 {
    (CENTRE + shift_of(offset)) as u8
}

#[inline]
fn bits(places: Places) -> impl Iterator<Item = u8> {
    let (mut word, mut next_word, mut base) = (places as u64, (places >> 64) as u64, 0);
    std::iter::from_fn(move || {
        if word == 0 {
            (word, next_word, base) = (next_word, 0, 64);
        }
        let bit = (word != 0).then_some(base + word.trailing_zeros() as u8)?;
        word &= word - 1;
        Some(bit)
    })
}

/// By TV heading: the holding cells in the room's axes, in the order of their bits.
const HOLDS: [[Offset; HOLDING_CELLS]; 4] = {
    let mut table = [HOLDING_OFFSETS; 4];
    let mut index = 0;
    while index < 4 * HOLDING_CELLS {
        let (heading, mut place) = (index / HOLDING_CELLS, index % HOLDING_CELLS);
        let offset = HOLDING_OFFSETS[place].turned(Heading::from_turns(heading));
        while place > 0 && bit_of(table[heading][place - 1]) > bit_of(offset) {
            table[heading][place] = table[heading][place - 1];
            place -= 1;
        }
        table[heading][place] = offset;
        index += 1;
    }
    table
};

/// By bit: the places that are far enough from it for another agent.
static APART: [Places; 128] = {
    let mut table = [Places::MAX; 128];
    let mut index = 0;
    while index < 128 * 9 {
        let near = index / 9 + shift_of(Offset::new(index % 9 / 3 - 1, index % 3 - 1));
        if near >= 0 && near < 128 {
            table[index as usize / 9] &= !(1 << near);
        }
        index += 1;
    }
    table
};

#[inline]
fn apart_from(leaders: &[u8]) -> Places {
    leaders.iter().fold(Places::MAX, |places, &leader| places & APART[usize::from(leader % 128)])
}

/// In how many ways `agents`, at most three, can take different ones of `places`.
#[inline]
const fn ways(places: usize, agents: usize) -> usize {
    match agents {
        1 => places,
        2 => places * places.saturating_sub(1) / 2,
        _ => places * places.saturating_sub(1) * places.saturating_sub(2) / 6,
    }
}

/// A pose that the TV may take, and where agents can stand around it.
#[derive(Clone, Debug)]
pub struct Stance {
    pub tv: Pose,
    footholds: Places,
    /// By bit: how many footholds lie below it, if it is one. A bit that a shift takes outside finds none.
    ranks: [u8; 256],
}

impl Stance {
    /// `None` if the TV may not be there.
    pub fn new(room: &Occupancy, goal: Pose, tv: Pose) -> Option<Self> {
        room.object_allowed[tv.heading.index()].get(tv.cell).then(|| {
            let mut stance = Self { tv, footholds: 0, ranks: [NOWHERE; 256] };
            let walkable = HOLDS[tv.heading.index()].iter().filter(|&&hold| is_walkable(room, goal, tv.cell + hold));
            for (rank, &hold) in walkable.enumerate() {
                stance.footholds |= 1 << bit_of(hold);
                stance.ranks[usize::from(bit_of(hold))] = rank as u8;
            }
            stance
        })
    }

    /// The poses to which one move takes the TV.
    pub fn next_poses(&self) -> [Pose; 5] {
        let [north, east, south, west] = Heading::ALL.map(|direction| self.tv.shifted(direction));
        [north, east, south, west, self.tv.turned(Heading::RIGHT)]
    }

    /// How many numbers the formations of so many agents take. The agents are interchangeable.
    pub fn formations(&self, agents: usize) -> usize {
        ways(self.footholds.count_ones() as usize, agents)
    }

    /// `None` unless the agents stand on different footholds.
    pub fn number_of(&self, agents: &[Pose]) -> Option<usize> {
        let bits = self.bits_of(agents)?;
        bits.is_sorted_by(|lower, higher| lower < higher).then(|| self.number(&bits, 1))
    }

    /// Ascending.
    fn bits_of(&self, agents: &[Pose]) -> Option<PerAgent<u8>> {
        let bit = |agent: &Pose| can_hold(self.tv, agent.cell).then(|| bit_of(agent.cell - self.tv.cell));
        let mut bits: PerAgent<_> = agents.iter().map(bit).collect::<Option<_>>()?;
        bits.sort_unstable();
        self.has_footholds(&bits).then_some(bits)
    }

    #[inline]
    fn has_footholds(&self, bits: &[u8]) -> bool {
        bits.iter().all(|&bit| self.ranks[usize::from(bit)] != NOWHERE)
    }

    /// The combinatorial number system, on ascending footholds of which the first is the `first`-lowest in its set.
    #[inline]
    fn number(&self, bits: &[u8], first: usize) -> usize {
        bits.iter().enumerate().map(|(place, &bit)| ways(self.ranks[usize::from(bit)].into(), first + place)).sum()
    }
}

/// Some formations around one [`Stance`].
#[derive(Clone, Copy, Debug)]
pub struct Row<const K: usize> {
    /// Ascending.
    leaders: [u8; K],
    last: Places,
}

impl<const K: usize> Row<K> {
    #[inline]
    fn with_leaders_moved(self, movers: Range<usize>, shift: i16, last: Places) -> Self {
        let moved =
            |leader: usize| self.leaders[leader].wrapping_add(if movers.contains(&leader) { shift as u8 } else { 0 });
        Self { leaders: from_fn(moved), last }
    }

    #[inline]
    fn sorted(self) -> Self {
        let (first, second) = (self.leaders[0], self.leaders[K - 1]);
        Self { leaders: from_fn(|leader| [first.min(second), first.max(second)][leader]), ..self }
    }

    /// Visits the numbers of the formations in which the last agent has the lowest bit. Among rows that hold each
    /// formation in every order, these are all of them, once each.
    #[inline]
    pub fn for_each_number(&self, stance: &Stance, mut visit: impl FnMut(usize)) {
        let base = stance.number(&self.leaders, 2);
        for bit in bits(self.last & ((1 << self.leaders[0]) - 1)) {
            visit(base + stance.number(&[bit], 1));
        }
    }
}

/// Gathers formations around one stance, legal or not, and then lets the new and legal ones through.
/// Testing nothing on the way in keeps branches out of the innermost loops.
pub struct Sieve<const K: usize> {
    /// By [`Self::slot`]: the last agent's places.
    gathered: Vec<Places>,
    /// Its first `count` entries are the leaders of all slots that are in use.
    touched: Vec<[u8; K]>,
    count: usize,
}

/// How many bits a leader can have, when it may be one step outside.
const SLOTS: usize = 2 * (CENTRE + STRIDE) as usize + 1;

impl<const K: usize> Default for Sieve<K> {
    fn default() -> Self {
        Self { gathered: vec![0; SLOTS.pow(K as u32)], touched: Vec::new(), count: 0 }
    }
}

impl<const K: usize> Sieve<K> {
    #[inline]
    fn slot(leaders: [u8; K]) -> usize {
        leaders.iter().fold(0, |slot, leader| slot * SLOTS + usize::from(leader.wrapping_add(STRIDE as u8)))
    }

    /// Adds what `change` makes of each row.
    #[inline]
    fn add(&mut self, rows: &[Row<K>], change: impl Fn(Row<K>) -> Row<K>) {
        let mut count = self.count;
        if self.touched.len() < count + rows.len() {
            self.touched.resize(count + rows.len(), [0; K]);
        }
        let (gathered, touched) = (self.gathered.as_mut_slice(), self.touched.as_mut_slice());
        for Row { leaders, last } in rows.iter().map(|&row| change(row)) {
            let gathered = &mut gathered[Self::slot(leaders)];
            touched[count] = leaders;
            count += usize::from(*gathered == 0);
            *gathered |= last;
        }
        self.count = count;
    }

    /// Adds every formation, in every order.
    pub fn add_all(&mut self, stance: &Stance) {
        for low in bits(stance.footholds) {
            for high in bits(if K == 1 { 1 << low } else { stance.footholds & Places::MAX << low }) {
                self.add(&[Row { leaders: from_fn(|leader| [low, high][leader]), last: Places::MAX }], identity);
            }
        }
    }

    pub fn add_one(&mut self, stance: &Stance, agents: &[Pose]) {
        if let Some(bits) = stance.bits_of(agents) {
            self.add(&[Row { leaders: from_fn(|leader| bits[leader]), last: 1 << bits[K] }], identity);
        }
    }

    /// Adds what `rows` become when the TV goes from `from` to `to`, whether or not the agents walk with it.
    pub fn add_moved(&mut self, to: Pose, rows: &[Row<K>], from: Pose) {
        self.add(rows, identity);
        // Constants make the shifts cheap.
        match shift_of(from.cell - to.cell) {
            0 => {}
            1 => self.add(rows, |row| row.with_leaders_moved(0..K, 1, row.last << 1)),
            -1 => self.add(rows, |row| row.with_leaders_moved(0..K, -1, row.last >> 1)),
            STRIDE => self.add(rows, |row| row.with_leaders_moved(0..K, STRIDE, row.last << STRIDE)),
            _ => self.add(rows, |row| row.with_leaders_moved(0..K, -STRIDE, row.last >> STRIDE)),
        }
    }

    /// Adds what `rows` become when one agent takes one step.
    pub fn add_stepped(&mut self, rows: &[Row<K>]) {
        self.add(rows, |row @ Row { last, .. }| Row {
            last: last << 1 | last >> 1 | last << STRIDE | last >> STRIDE,
            ..row
        });
        for mover in 0..K {
            for shift in [1, -1, STRIDE, -STRIDE] {
                self.add(rows, |row| row.with_leaders_moved(mover..mover + 1, shift, row.last).sorted());
            }
        }
    }

    /// Empties itself into `seen`, which has [`Stance::formations`] of `K` entries, and appends what that lacked.
    pub fn sift(&mut self, stance: &Stance, seen: &mut [Places], fresh: &mut Vec<Row<K>>) {
        let count = take(&mut self.count);
        if count == 0 || seen.is_empty() {
            self.touched[..count].iter().for_each(|&leaders| self.gathered[Self::slot(leaders)] = 0);
            return;
        }
        let mut kept = fresh.len();
        fresh.resize(kept + count, Row { leaders: [0; K], last: 0 });
        for &leaders in &self.touched[..count] {
            let (low, high) = (leaders[0], leaders[K - 1]);
            let gap = high.wrapping_sub(low);
            let are_apart = (K == 1) | ((gap > 1) & (i16::from(gap).abs_diff(STRIDE) > 1));
            let is_legal = stance.has_footholds(&[low]) & stance.has_footholds(&[high]) & are_apart;
            let seen = &mut seen[select_unpredictable(is_legal, stance.number(&leaders, 1), 0)];
            let allowed = select_unpredictable(is_legal, stance.footholds, 0) & apart_from(&leaders);
            let last = take(&mut self.gathered[Self::slot(leaders)]) & allowed & !*seen;
            *seen |= last;
            fresh[kept] = Row { leaders, last };
            kept += usize::from(last != 0);
        }
        fresh.truncate(kept);
    }
}
