//! Searching over where the TV and the agents are, many states at a time.
//!
//! Agents can always turn, so their headings are left out. What remains is the TV's pose and a
//! *formation*: the holding cells on which the agents stand. A [`Row`] holds all formations that differ in the
//! last agent's place only, and a move takes it to the next pose with one shift and one mask.
//!
//! `K` is the number of the other agents, the *leaders*: 1 or 2.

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

const fn shift_of(offset: Offset) -> i16 {
    offset.rows * STRIDE + offset.cols
}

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
    /// The numbers of the formations in which the last agent has the lowest bit. Among rows that hold each
    /// formation in every order, these are all of them, once each.
    #[inline]
    pub fn numbers(&self, stance: &Stance) -> impl Iterator<Item = usize> {
        let base = stance.number(&self.leaders, 2);
        bits(self.last & ((1 << self.leaders[0]) - 1)).map(move |bit| base + stance.number(&[bit], 1))
    }
}

/// Gathers formations around one stance, and then lets the new ones through.
pub struct Sieve<const K: usize> {
    /// By the leaders' number: the last agent's places.
    gathered: Vec<Places>,
    touched: Vec<[u8; K]>,
}

impl<const K: usize> Default for Sieve<K> {
    fn default() -> Self {
        Self { gathered: vec![0; ways(HOLDING_CELLS, K)], touched: Vec::new() }
    }
}

impl<const K: usize> Sieve<K> {
    #[inline]
    fn add(&mut self, stance: &Stance, leaders: [u8; K], last: Places) {
        if last != 0 {
            let gathered = &mut self.gathered[stance.number(&leaders, 1)];
            if *gathered == 0 {
                self.touched.push(leaders);
            }
            *gathered |= last;
        }
    }

    /// Adds every legal formation, in every order.
    pub fn add_all(&mut self, stance: &Stance) {
        for low in bits(stance.footholds) {
            let highs = if K == 1 { 1 << low } else { stance.footholds & apart_from(&[low]) & Places::MAX << low };
            for high in bits(highs) {
                let leaders = std::array::from_fn(|leader| [low, high][leader]);
                self.add(stance, leaders, stance.footholds & apart_from(&leaders));
            }
        }
    }

    /// Adds nothing if an agent is not on a foothold.
    pub fn add_one(&mut self, stance: &Stance, agents: &[Pose]) {
        if let Some(bits) = stance.bits_of(agents) {
            self.add(stance, std::array::from_fn(|leader| bits[leader]), 1 << bits[K]);
        }
    }

    /// Adds what `rows` become when the TV goes from `from` to `to`, whether or not the agents walk with it.
    pub fn add_moved(&mut self, to: &Stance, rows: &[Row<K>], from: &Stance) {
        let shift = shift_of(from.tv.cell - to.tv.cell);
        self.add_shifted::<0>(to, rows);
        // Constants make the shifts cheap.
        match shift {
            0 => {}
            1 => self.add_shifted::<1>(to, rows),
            -1 => self.add_shifted::<-1>(to, rows),
            STRIDE => self.add_shifted::<STRIDE>(to, rows),
            _ => self.add_shifted::<{ -STRIDE }>(to, rows),
        }
    }

    #[inline]
    fn add_shifted<const SHIFT: i16>(&mut self, to: &Stance, rows: &[Row<K>]) {
        for row in rows {
            let leaders = row.leaders.map(|leader| leader.wrapping_add(SHIFT as u8));
            if to.has_footholds(&leaders) {
                self.add(to, leaders, row.last << SHIFT.max(0) >> (-SHIFT).max(0) & to.footholds);
            }
        }
    }

    /// Adds what `rows` become when one agent takes one step.
    pub fn add_stepped(&mut self, stance: &Stance, rows: &[Row<K>]) {
        for &Row { leaders, last } in rows {
            let around = last << 1 | last >> 1 | last << STRIDE | last >> STRIDE;
            self.add(stance, leaders, around & stance.footholds & apart_from(&leaders));
            for mover in 0..K {
                let clear = if K == 1 { Places::MAX } else { apart_from(&[leaders[K - 1 - mover]]) };
                for shift in [1, -1, STRIDE, -STRIDE] {
                    let bit = leaders[mover].wrapping_add(shift as u8);
                    if stance.has_footholds(&[bit]) && clear >> bit & 1 == 1 {
                        let mut moved = leaders;
                        moved[mover] = bit;
                        (moved[0], moved[K - 1]) = (moved[0].min(moved[K - 1]), moved[0].max(moved[K - 1]));
                        self.add(stance, moved, last & apart_from(&[bit]));
                    }
                }
            }
        }
    }

    /// Empties itself into `seen`, which has [`Stance::formations`] of `K` entries, and appends what that lacked.
    pub fn sift(&mut self, stance: &Stance, seen: &mut [Places], fresh: &mut Vec<Row<K>>) {
        for leaders in self.touched.drain(..) {
            let number = stance.number(&leaders, 1);
            let last = std::mem::take(&mut self.gathered[number]) & !seen[number];
            if last != 0 {
                seen[number] |= last;
                fresh.push(Row { leaders, last });
            }
        }
    }
}
