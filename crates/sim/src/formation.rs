//! Searching over where the TV and both agents are, many states at a time.
//!
//! Agents can always turn, so their headings are left out. What remains is the TV's pose and a
//! *formation*: the pair of holding cells on which the agents stand. A pose has up to 52 × 52
//! formations, and a move takes a whole row of them to the next pose with one shift and one mask.

use furnmove_scene::{Cell, Occupancy, Offset, Pose};
use furnmove_task::Heading;

use crate::holding::{HOLDING_CELLS, HOLDING_OFFSETS};
use crate::world::is_walkable;

/// A set of offsets from the TV's centre, in the room's axes, one bit each.
type Places = u128;

/// One more than the 11 columns in use, so that a step sideways never wraps into another row.
const STRIDE: i16 = 12;
/// Puts the bits of all holding cells, at every heading, between 1 and 123.
const CENTRE: i16 = 62;
const NOWHERE: u8 = u8::MAX;

const fn shift_of(offset: Offset) -> i16 {
    offset.rows * STRIDE + offset.cols
}

const fn bit_of(offset: Offset) -> usize {
    (CENTRE + shift_of(offset)) as usize
}

#[inline]
fn shifted(places: Places, shift: i16) -> Places {
    if shift >= 0 { places << shift } else { places >> -shift }
}

#[inline]
fn bits(mut places: Places) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (places != 0).then_some(places.trailing_zeros() as usize)?;
        places &= places - 1;
        Some(bit)
    })
}

/// By TV heading and bit: which of the holding cells that is.
const HOLD_AT: [[u8; 128]; 4] = {
    let mut table = [[NOWHERE; 128]; 4];
    let mut index = 0;
    while index < 4 * HOLDING_CELLS {
        let (heading, hold) = (index / HOLDING_CELLS, index % HOLDING_CELLS);
        table[heading][bit_of(HOLDING_OFFSETS[hold].turned(Heading::from_turns(heading)))] = hold as u8;
        index += 1;
    }
    table
};

/// By bit: the places that are far enough from it for the other agent.
const APART: [Places; 128] = {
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

/// Which of [`HOLDING_OFFSETS`] an agent on `cell` stands on.
pub fn hold_index(tv: Pose, cell: Cell) -> Option<usize> {
    crate::holding::can_hold(tv, cell).then(|| usize::from(HOLD_AT[tv.heading.index()][bit_of(cell - tv.cell)]))
}

/// A pose that the TV may take, and where agents can stand around it.
#[derive(Clone, Copy, Debug)]
pub struct Stance {
    pub tv: Pose,
    footholds: Places,
}

impl Stance {
    /// `None` if the TV may not be there.
    pub fn new(room: &Occupancy, goal: Pose, tv: Pose) -> Option<Self> {
        room.object_allowed[tv.heading.index()].get(tv.cell).then(|| {
            let offsets = HOLDING_OFFSETS.iter().map(|offset| offset.turned(tv.heading));
            let walkable = offsets.filter(|&offset| is_walkable(room, goal, tv.cell + offset));
            Self { tv, footholds: walkable.fold(0, |places, offset| places | 1 << bit_of(offset)) }
        })
    }

    #[inline]
    fn row(&self, bit: usize) -> usize {
        usize::from(HOLD_AT[self.tv.heading.index()][bit % 128])
    }
}

/// A set of formations around one [`Stance`], which every method is given.
#[derive(Clone, Debug)]
pub struct Formations {
    /// Agent 0's places whose rows are not empty.
    occupied: Places,
    /// By agent 0's holding cell: agent 1's places.
    rows: [Places; HOLDING_CELLS],
}

impl Default for Formations {
    fn default() -> Self {
        Self { occupied: 0, rows: [0; HOLDING_CELLS] }
    }
}

impl Formations {
    /// Every legal formation.
    pub fn all(stance: &Stance) -> Self {
        let mut all = Self::default();
        bits(stance.footholds).for_each(|first| all.add(stance, first, stance.footholds & APART[first]));
        all
    }

    /// Just the given one; empty if an agent is not on a walkable holding cell.
    pub fn only(stance: &Stance, agents: [Cell; 2]) -> Self {
        let mut only = Self::default();
        if agents.iter().all(|&cell| hold_index(stance.tv, cell).is_some()) {
            let [first, second] = agents.map(|cell| bit_of(cell - stance.tv.cell));
            if stance.footholds >> first & 1 == 1 {
                only.add(stance, first, 1 << second & stance.footholds);
            }
        }
        only
    }

    pub fn is_empty(&self) -> bool {
        self.occupied == 0
    }

    #[inline]
    fn add(&mut self, stance: &Stance, first: usize, seconds: Places) {
        if seconds != 0 {
            self.rows[stance.row(first)] |= seconds;
            self.occupied |= 1 << first;
        }
    }

    /// Empties this set into `seen`, and returns the part that `seen` lacked.
    pub fn drain_into(&mut self, stance: &Stance, seen: &mut Self) -> Self {
        let mut fresh = Self::default();
        for first in bits(std::mem::take(&mut self.occupied)) {
            let row = stance.row(first);
            let seconds = std::mem::take(&mut self.rows[row]) & !seen.rows[row];
            fresh.add(stance, first, seconds);
            seen.add(stance, first, seconds);
        }
        fresh
    }

    /// Adds what `source` becomes when the agents walk with the TV from `from` to `to`.
    pub fn add_carried(&mut self, to: &Stance, source: &Self, from: &Stance) {
        self.add_shifted(to, source, from, 0);
    }

    /// Adds what `source` becomes when the TV moves or turns from `from` to `to`, and the agents stay.
    pub fn add_left_standing(&mut self, to: &Stance, source: &Self, from: &Stance) {
        self.add_shifted(to, source, from, shift_of(from.tv.cell - to.tv.cell));
    }

    #[inline]
    fn add_shifted(&mut self, to: &Stance, source: &Self, from: &Stance, shift: i16) {
        for first in bits(shifted(source.occupied, shift) & to.footholds) {
            let seconds = source.rows[from.row((first as i16 - shift) as usize)];
            self.add(to, first, shifted(seconds, shift) & to.footholds);
        }
    }

    /// Adds what `source` becomes when one agent takes one step.
    pub fn add_stepped(&mut self, stance: &Stance, source: &Self) {
        let around =
            |places: Places| (places << 1 | places >> 1 | places << STRIDE | places >> STRIDE) & stance.footholds;
        for first in bits(source.occupied) {
            let seconds = source.rows[stance.row(first)];
            self.add(stance, first, around(seconds) & APART[first]);
            bits(around(1 << first)).for_each(|moved| self.add(stance, moved, seconds & APART[moved]));
        }
    }

    /// Visits the holding cells of each formation, in one of its two orders only.
    pub fn for_each_unordered(&self, stance: &Stance, mut visit: impl FnMut([usize; 2])) {
        for first in bits(self.occupied) {
            let row = stance.row(first);
            bits(self.rows[row] & ((1 << first) - 1)).for_each(|second| visit([row, stance.row(second)]));
        }
    }
}
