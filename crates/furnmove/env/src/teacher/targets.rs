//! The auxiliary targets: facts about the world that a network is asked to predict in training. Flags are ±1, and
//! everything else is scaled to about that range.

use furnmove_scene::{Grid, Offset, Pose};
use furnmove_spec::{Heading, Maneuver, PerAgent, Variant};

use crate::lift::{LIFTING_GAP, sees_tv};
use crate::teacher::ExpertLabel;
use crate::{Arena, Poses};

/// How many targets there are for an agent's hidden state after the talk. In FurnMove they are in the TV's frame.
pub const fn hidden_targets(variant: Variant) -> usize {
    if variant.task.carries() { 46 + 2 * (variant.agents - 1) } else { 14 }
}

/// An offset within the TV's reach, and one across the largest room, fit these.
const NEAR_BITS: u32 = 5;
const FAR_BITS: u32 = Grid::MAX_SIDE.ilog2() + 1;

pub fn sign(flag: u32) -> f32 {
    if flag == 1 { 1.0 } else { -1.0 }
}

/// Takes the targets. Each is a function of a field of a few bits, so that the trainer can send the bits alone to a GPU.
pub trait TargetSink {
    type Field: Copy;

    /// Appends a field of so many bits.
    fn put(&mut self, bits: u32, code: u32) -> Self::Field;
    /// One bit of a field, as a field.
    fn bit(field: Self::Field, index: usize) -> Self::Field;
    /// Appends a target, with the weight of its squared error. Where the bit `known` is 0, so is the weight.
    fn target(&mut self, field: Self::Field, known: Option<Self::Field>, weight: f32, value: impl Fn(u32) -> f32);
}

/// Targets as plain numbers.
#[derive(Clone, Debug, Default)]
pub struct TargetValues {
    pub values: Vec<f32>,
    pub weights: Vec<f32>,
}

impl TargetSink for TargetValues {
    type Field = u32;

    fn put(&mut self, _: u32, code: u32) -> u32 {
        code
    }

    fn bit(code: u32, index: usize) -> u32 {
        code >> index & 1
    }

    fn target(&mut self, code: u32, known: Option<u32>, weight: f32, value: impl Fn(u32) -> f32) {
        self.values.push(value(code));
        self.weights.push(weight * known.unwrap_or(1) as f32);
    }
}

struct Targets<'s, S: TargetSink> {
    sink: &'s mut S,
    /// A bit that says whether the agent could know what is appended now.
    known: Option<S::Field>,
}

impl<S: TargetSink> Targets<'_, S> {
    #[inline(always)]
    fn target(&mut self, field: S::Field, weight: f32, value: impl Fn(u32) -> f32) {
        self.sink.target(field, self.known, weight, value);
    }

    #[inline(always)]
    fn if_known(&mut self, is_known: bool, append: impl FnOnce(&mut Self)) {
        self.known = Some(self.sink.put(1, is_known.into()));
        append(self);
        self.known = None;
    }

    #[inline(always)]
    fn flag(&mut self, flag: bool, weight: f32) {
        let field = self.sink.put(1, flag.into());
        self.target(field, weight, sign);
    }

    #[inline(always)]
    fn heading(&mut self, heading: Heading, weight: f32) {
        let field = self.sink.put(2, heading.index() as u32);
        (0..4).for_each(|option| self.target(field, weight, |code| sign((code == option).into())));
    }

    /// The field, and what its codes stand for.
    #[inline(always)]
    fn cells(&mut self, bits: u32, cells: i16) -> (S::Field, impl Fn(u32) -> f32 + use<S>) {
        let zero = 1_i16 << (bits - 1);
        (self.sink.put(bits, (cells.clamp(-zero, zero - 1) + zero) as u32), move |code| code as f32 - f32::from(zero))
    }

    #[inline(always)]
    fn near_offset(&mut self, offset: Offset, weight: f32) {
        for cells in [offset.rows, offset.cols] {
            let (field, cells) = self.cells(NEAR_BITS, cells);
            self.target(field, weight, |code| cells(code) / 3.0);
        }
    }

    /// Twice: on an even scale, and on one that is finest over the last few cells.
    #[inline(always)]
    fn far_offset(&mut self, offset: Offset, weight: f32) {
        for cells in [offset.rows, offset.cols] {
            let (field, cells) = self.cells(FAR_BITS, cells);
            self.target(field, weight, |code| (cells(code) / 10.0).clamp(-2.5, 2.5));
            self.target(field, weight, |code| cells(code) / (cells(code).abs() + 2.0));
        }
    }

    /// Whether each cell is walkable, in `rows` and up to `reach` to either side.
    #[inline(always)]
    fn floor(
        &mut self,
        walkable: impl Fn(i16) -> u32,
        rows: impl Iterator<Item = i16>,
        reach: i16,
        weight: impl Fn(Offset) -> f32,
    ) {
        for row in rows {
            let flags = walkable(row);
            let field = self.sink.put(2 * reach as u32 + 1, flags);
            (-reach..=reach).for_each(|col| {
                self.target(S::bit(field, (col + reach) as usize), weight(Offset::new(row, col)), sign)
            });
        }
    }
}

/// Appends the targets for one observation's embedding: a [percept](Variant::percept_size), in the agent's frame.
pub fn append_embedding_targets(
    sink: &mut impl TargetSink,
    arena: &Arena,
    poses: &Poses,
    goal_in_view: bool,
    agent: usize,
) {
    let mut targets = Targets { sink, known: None };
    let (room, own, tv) = (&arena.scene.occupancy, poses.agents[agent], poses.tv);
    if poses.task.carries() {
        targets.heading(tv.heading - own.heading, 0.2);
        targets.near_offset(own.sees(tv.cell), 0.3);
        // Partners look alike, so the nearer one comes first.
        let mut partners: PerAgent<_> = poses.agents.others(agent).map(|partner| own.sees(partner.cell)).collect();
        partners.sort_by_key(|offset| (offset.manhattan(), offset.rows, offset.cols));
        partners.into_iter().for_each(|offset| targets.near_offset(offset, 0.05));
    } else {
        targets.if_known(goal_in_view, |targets| targets.heading(tv.heading - own.heading, 0.2));
        targets.flag(sees_tv(room, own, tv), 0.3);
    }
    targets.flag(goal_in_view, 0.3);
    targets.if_known(goal_in_view, |targets| targets.far_offset(own.sees(poses.goal.cell), 2.0));
    if poses.task.carries() {
        for moved in Heading::ALL.map(|direction| tv.shifted(own.heading + direction)) {
            targets.flag(room.object_allowed[moved.heading.index()].get(moved.cell), 0.05);
        }
    }
    let ahead = (1..9).map(|cells| -cells);
    targets.floor(arena.floor.walkable(poses.goal, own, 4), ahead, 4, |offset| {
        if offset.manhattan() <= 3 { 0.06 } else { 0.02 }
    });
}

/// Appends [`hidden_targets`] targets.
pub fn append_hidden_targets(
    sink: &mut impl TargetSink,
    arena: &Arena,
    poses: &Poses,
    label: &ExpertLabel,
    agent: usize,
) {
    let mut targets = Targets { sink, known: None };
    let (room, own, tv) = (&arena.scene.occupancy, poses.agents[agent], poses.tv);
    if !poses.task.carries() {
        let (partner, own_seen, partner_seen) =
            (poses.agents[1 - agent], label.tv_seen(agent), label.tv_seen(1 - agent));
        targets.flag(own_seen, 0.2);
        targets.if_known(own_seen, |targets| targets.far_offset(own.sees(tv.cell), 1.0));
        targets.if_known(partner_seen, |targets| targets.far_offset(tv.sees(partner.cell), 0.5));
        [own, partner].into_iter().for_each(|eye| targets.flag(sees_tv(room, eye, tv), 0.3));
        let are_apart = (own.cell - partner.cell).manhattan() >= LIFTING_GAP;
        targets.if_known(own_seen && partner_seen, |targets| targets.flag(are_apart, 0.3));
        targets.flag(label.possible.contains(Maneuver::LIFT), 0.3);
        targets.flag(poses.can_stand(room, agent, own.cell.step(own.heading)), 0.2);
        return;
    }
    targets.heading(tv.heading - own.heading, 0.1);
    targets.near_offset(tv.sees(own.cell), 0.3);
    poses.agents.others(agent).for_each(|partner| targets.near_offset(tv.sees(partner.cell), 0.15));
    targets.flag(label.goal_seen(), 0.2);
    targets.if_known(label.goal_seen(), |targets| targets.far_offset(tv.sees(poses.goal.cell), 1.0));
    for &maneuver in Maneuver::ALL[..=Maneuver::Spin.index()].iter().chain(&[Maneuver::Step(agent)]) {
        targets.flag(label.possible.contains(maneuver), 0.1);
    }
    let eye = Pose { heading: tv.heading, ..own };
    targets.floor(
        arena.floor.walkable(poses.goal, eye, 2),
        -2..3,
        2,
        |offset| if offset.manhattan() == 1 { 0.1 } else { 0.03 },
    );
}
