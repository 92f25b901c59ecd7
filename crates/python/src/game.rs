use std::sync::Arc;

use furnmove_render::Shot;
use furnmove_sim::{Arena, Outcome, Poses, Trail, World};
use furnmove_task::random::{Purpose, stream};
use furnmove_task::{AGENTS, JointAction};
use furnmove_teacher::{Lesson, Lookout, SOLO_COST, Stage};

use crate::Settings;

self_cell::self_cell!(
    /// A stage that keeps its rooms alive, as a Python object can hold no borrow.
    struct OwnedStage {
        owner: Arc<[Arena]>,
        #[covariant]
        dependent: Stage,
    }
);

struct Teacher {
    stage: OwnedStage,
    lookout: Lookout,
    lesson: Lesson,
}

/// An episode being played.
pub struct Game {
    pub seed: u64,
    /// Its place among the episodes that `furnmove eval` samples for that seed.
    pub number: u64,
    pub scene: usize,
    pub world: World,
    pub trail: Trail,
    /// `None` before the first step.
    pub outcome: Option<Outcome>,
    teacher: Option<Teacher>,
}

impl Game {
    pub(crate) fn new(arenas: &Arc<[Arena]>, settings: &Settings, seed: u64, number: u64) -> Self {
        let scene = (number % arenas.len() as u64) as usize;
        let (arena, starts) = (&arenas[scene], || stream(seed, Purpose::Start, &[number]));
        let start = arena.sampler.draw(&arena.scene.occupancy, &mut starts()).start;
        let teacher = settings.teacher.then(|| {
            // Given the same stream, the stage draws the same goal.
            let stage = OwnedStage::new(arenas.clone(), |arenas| Stage::new(arenas, scene, SOLO_COST, &mut starts()));
            let mut lookout = Lookout::default();
            Teacher { lesson: Lesson::new(stage.borrow_dependent(), &start, &mut lookout), stage, lookout }
        });
        let world = World::cut_after(start, settings.max_steps);
        Self { seed, number, scene, world, trail: Trail::default(), outcome: None, teacher }
    }

    /// An episode that has ended ignores the actions, and gives way to its world's next one.
    pub(crate) fn step(&mut self, arenas: &Arc<[Arena]>, settings: &Settings, actions: JointAction) {
        let Ok(outcome) = self.world.step(&arenas[self.scene].scene.occupancy, settings.coordination, actions) else {
            *self = self.successor(arenas, settings);
            return;
        };
        self.trail.record(&outcome, self.world.poses());
        self.outcome = Some(outcome);
        if let Some(Teacher { stage, lookout, lesson }) = &mut self.teacher {
            *lesson = Lesson::new(stage.borrow_dependent(), self.world.poses(), lookout);
        }
    }

    pub(crate) fn successor(&self, arenas: &Arc<[Arena]>, settings: &Settings) -> Self {
        Self::new(arenas, settings, self.seed, self.number + settings.worlds as u64)
    }

    pub fn lesson(&self) -> Option<&Lesson> {
        self.teacher.as_ref().map(|teacher| &teacher.lesson)
    }

    pub(crate) fn shots(&self) -> [Shot; AGENTS] {
        let Poses { task, agents, tv, goal } = *self.world.poses();
        std::array::from_fn(|agent| Shot::of(self.scene, task, agents, agent, tv, goal))
    }
}
