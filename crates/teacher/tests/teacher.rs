use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use furnmove_scene::{Grid, Occupancy, Pose, generate};
use furnmove_sim::{Arena, Ending, Poses, StartSampler, World};
use furnmove_task::random::{Purpose, stream};
use furnmove_task::{Coordination, Heading, Maneuver};
use furnmove_teacher::targets::{BELIEF_TARGETS, CRITIC_FACTS, PERCEPT_TARGETS, Targets, critic_facts};
use furnmove_teacher::{DistanceTable, Lesson, Lookout, Stage, joint_action};
use rand::RngExt;
use rand::seq::IteratorRandom;

/// Dijkstra's search through the rules themselves, with the agents' turns free.
fn cheapest_by_playing(room: &Occupancy, start: Poses, solo_cost: u8) -> Option<u8> {
    let mut queue = BinaryHeap::from([Reverse((0, start.tv, start.agents.map(|agent| agent.cell)))]);
    let mut done = HashSet::new();
    while let Some(Reverse((cost, tv, cells))) = queue.pop() {
        let facing = |heading| Poses { agents: cells.map(|cell| Pose { cell, heading }), tv, ..start };
        if facing(Heading::North).has_arrived() {
            return Some(cost);
        }
        if !done.insert((tv, cells)) {
            continue;
        }
        for (mut poses, maneuver) in
            Heading::ALL.into_iter().flat_map(|heading| Maneuver::ALL.map(|m| (facing(heading), m)))
        {
            poses.apply(room, Coordination::PassConditioned, joint_action(maneuver, &poses));
            let next = (poses.tv, poses.agents.map(|agent| agent.cell));
            if !done.contains(&next) {
                queue.push(Reverse((
                    cost + if matches!(maneuver, Maneuver::Step(_)) { solo_cost } else { 1 },
                    next.0,
                    next.1,
                )));
            }
        }
    }
    None
}

#[test]
fn table_costs_are_those_of_a_search_through_the_rules() {
    let (mut detours, mut dead_ends) = (0, 0);
    for seed in 0..120 {
        let mut stream = stream(seed, Purpose::Start, &[]);
        let mut grid =
            |density| Grid::from_fn((7, 11), |cell| (cell.row < 3 && cell.col < 5) || stream.random_bool(density));
        let room = Occupancy { agent_free: grid(0.55), object_allowed: std::array::from_fn(|_| grid(0.5)) };
        let Some(start) = StartSampler::new(&room).and_then(|sampler| sampler.draw_unfiltered(&room, &mut stream))
        else {
            continue;
        };
        let solo_cost = 1 + (seed % 3) as u8;
        let expected = cheapest_by_playing(&room, start, solo_cost);
        assert_eq!(DistanceTable::new(&room, start.goal, solo_cost).cost(&start), expected, "seed {seed}");
        detours += usize::from(expected.is_some_and(|cost| u16::from(cost) > start.distance()));
        dead_ends += usize::from(expected.is_none());
    }
    assert!(detours >= 10 && dead_ends >= 5, "{detours} detours, {dead_ends} dead ends");
}

#[test]
fn following_the_teacher_always_succeeds_and_it_looks_around_first() {
    let arenas: Vec<_> = (0..12).filter_map(|index| Arena::new(generate(4, index))).collect();
    let mut looked_around = 0;
    for scene in 0..arenas.len() {
        let mut stream = stream(0, Purpose::Stage, &[scene as u64]);
        let stage = Stage::new(&arenas, scene, 2, &mut stream);
        for _ in 0..15 {
            let (mut world, mut lookout) = (World::new(stage.draw_start(&mut stream)), Lookout::default());
            while world.ending().is_none() {
                let lesson = Lesson::new(&stage, world.poses(), &mut lookout);
                let maneuver = lesson.best.iter().choose(&mut stream).expect("the teacher has advice");
                if world.steps() == 0 && !lesson.goal_in_view(0) && !lesson.goal_in_view(1) {
                    assert!(matches!(maneuver, Maneuver::TurnLeft(_) | Maneuver::TurnRight(_)));
                    looked_around += 1;
                }
                let actions = joint_action(maneuver, world.poses());
                assert_eq!(
                    world.step(stage.room(), Coordination::PassConditioned, actions).unwrap().succeeded,
                    [true; 2]
                );
            }
            assert_eq!(world.ending(), Some(Ending::Success));
        }
    }
    assert!((20..160).contains(&looked_around), "{looked_around} of 180");
}

#[test]
fn targets_have_their_declared_sizes() {
    let arenas = [Arena::new(generate(0, 0)).unwrap()];
    let mut stream = stream(0, Purpose::Stage, &[]);
    let stage = Stage::new(&arenas, 0, 2, &mut stream);
    let poses = stage.draw_start(&mut stream);
    let lesson = Lesson::new(&stage, &poses, &mut Lookout::default());
    let (mut percept, mut belief) = (Targets::default(), Targets::default());
    percept.add_percept(stage.room(), &poses, true, 0);
    belief.add_belief(&stage, &poses, &lesson, 1);
    let sizes = [percept.values.len(), belief.weights.len(), critic_facts(&poses, &lesson).count()];
    assert_eq!(sizes, [PERCEPT_TARGETS, BELIEF_TARGETS, CRITIC_FACTS]);
}
