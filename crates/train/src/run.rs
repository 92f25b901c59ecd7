//! A run's folder, and the loop that trains, logs and saves into it.

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use furnmove_files::{InFile, create_folder, write_atomic};
use furnmove_policy::checkpoint::{Checkpoint, Counters, Training};
use furnmove_policy::weights::Weights;

use crate::log::{Log, METRICS_FILE};
use crate::{Beginning, Config, Learner, Report, Snapshot, Stats, TrainingRooms};

const CHECKPOINT_FILE: &str = "checkpoint.safetensors";
/// All that resuming needs. The other files follow from it, so it is written first.
pub(crate) const STATE_FILE: &str = "state.safetensors";
const CONFIG_FILE: &str = "config.toml";
const LOCK_FILE: &str = ".lock";

pub struct Run<'a> {
    folder: PathBuf,
    config: &'a Config,
    /// What checkpoints will say of the run, apart from the counters.
    training: Training,
    saved_state: Option<Checkpoint>,
    first_weights: Option<Checkpoint>,
    /// Released when the process ends, however it ends.
    _lock: File,
}

/// Told to the caller after every rollout.
pub struct Progress<'r> {
    pub counters: Counters,
    /// The line that was logged last.
    pub report: &'r Report,
}

impl<'a> Run<'a> {
    /// Claims `folder` for a new run, or for continuing the same one.
    pub fn open(folder: &Path, config: &'a Config, rooms: &TrainingRooms) -> Result<Self> {
        let state_path = folder.join(STATE_FILE);
        let first_weights =
            (!config.init.is_empty() && !state_path.exists()).then(|| load_first_weights(config)).transpose()?;
        create_folder(folder)?;
        let lock = lock(folder).in_file(folder)?;

        let given_scenes = if rooms.are_given { rooms.fingerprints.clone() } else { Vec::new() };
        let saved_state = state_path.exists().then(|| Checkpoint::load(&state_path)).transpose()?;
        match &saved_state {
            Some(state) => check_same_run(&state.training, config, &given_scenes).in_file(folder)?,
            None => {
                if let Some(name) =
                    [CHECKPOINT_FILE, CONFIG_FILE, METRICS_FILE].into_iter().find(|name| folder.join(name).exists())
                {
                    bail!(
                        "{}: holds {name} but no {STATE_FILE} to resume from; choose another --out",
                        folder.display()
                    );
                }
            }
        }

        let earlier_scenes =
            saved_state.iter().chain(&first_weights).flat_map(|checkpoint| &checkpoint.training.scenes);
        let scenes: BTreeSet<_> = earlier_scenes.chain(&rooms.fingerprints).cloned().collect();
        let training = Training {
            config: config.to_toml()?,
            counters: Counters::default(),
            scenes: scenes.into_iter().collect(),
            given_scenes,
        };
        Ok(Self { folder: folder.to_path_buf(), config, training, saved_state, first_weights, _lock: lock })
    }

    pub fn beginning(&self) -> Beginning<'_> {
        match (&self.saved_state, &self.first_weights) {
            (Some(state), _) => Beginning::Resume(state),
            (None, Some(checkpoint)) => Beginning::From(checkpoint),
            (None, None) => Beginning::Afresh,
        }
    }

    pub fn checkpoint_path(&self) -> PathBuf {
        self.folder.join(CHECKPOINT_FILE)
    }

    /// Trains until the config's steps are done or `on_progress` says to stop, and saves. What
    /// `validate` says of a checkpoint is logged. After an error, the folder holds the last good state.
    pub fn train(
        &self,
        learner: &mut dyn Learner,
        validate: impl Fn(&Checkpoint) -> Result<Report>,
        mut on_progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Counters> {
        let (began, first, settings) = (Instant::now(), learner.counters(), &self.config.log);
        self.save(learner, first)?;
        write_atomic(&self.folder.join(CONFIG_FILE), self.training.config.as_bytes())?;
        if first.steps >= self.config.steps {
            return Ok(first);
        }
        let mut log = Log::open(&self.folder, first.steps)?;
        let (mut stats, mut logged, mut saved, mut report) = (Stats::default(), first, first, Report::new());
        loop {
            stats.merge(&learner.advance()?);
            let counters = Counters { seconds: first.seconds + began.elapsed().as_secs_f64(), ..learner.counters() };
            let stops =
                on_progress(Progress { counters, report: &report }).is_break() || counters.steps >= self.config.steps;

            let is_due = |every: u64| counters.steps / every > logged.steps / every;
            let validates = settings.validation_episodes > 0 && is_due(settings.validation_steps);
            if stops || validates || is_due(settings.every_steps) {
                report = std::mem::take(&mut stats).report();
                report.insert(
                    "speed/steps_per_second",
                    (counters.steps - logged.steps) as f64 / (counters.seconds - logged.seconds),
                );
                if validates {
                    report.extend(validate(&self.checkpoint(learner.snapshot()?.averages, counters))?);
                }
                log.write(counters, &report)?;
                logged = counters;
            }
            if stops || counters.seconds - saved.seconds >= settings.checkpoint_seconds as f64 {
                self.save(learner, counters)?;
                saved = counters;
            }
            if stops {
                return Ok(counters);
            }
        }
    }

    fn checkpoint(&self, weights: Weights, counters: Counters) -> Checkpoint {
        Checkpoint {
            policy: self.config.policy.clone(),
            training: Training { counters, ..self.training.clone() },
            weights,
        }
    }

    fn save(&self, learner: &dyn Learner, counters: Counters) -> Result<()> {
        let Snapshot { averages, state } = learner.snapshot()?;
        ensure!(
            state.values().flat_map(|array| &array.values).all(|value| value.is_finite()),
            "the weights are no longer finite"
        );
        self.checkpoint(state, counters).save(&self.folder.join(STATE_FILE))?;
        self.checkpoint(averages, counters).save(&self.checkpoint_path())
    }
}

/// A run's folder stands for its checkpoint.
pub fn checkpoint_file(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(CHECKPOINT_FILE) } else { path.to_path_buf() }
}

fn load_first_weights(config: &Config) -> Result<Checkpoint> {
    let checkpoint = Checkpoint::load(&checkpoint_file(Path::new(&config.init))).context("init")?;
    let differences = config.differences(&Config { policy: checkpoint.policy.clone(), ..config.clone() })?;
    ensure!(differences.is_empty(), "init: {} holds another network ({})", config.init, differences.join("; "));
    Ok(checkpoint)
}

fn lock(folder: &Path) -> Result<File> {
    let file = File::create(folder.join(LOCK_FILE)).context("cannot write there")?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => bail!("another process is training into this folder"),
        // Some cluster file systems have no locks, and training must still work there.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

fn check_same_run(stored: &Training, config: &Config, given_scenes: &[String]) -> Result<()> {
    let mut differences = config.differences(&Config::from_toml(&stored.config)?)?;
    if stored.given_scenes != given_scenes {
        differences.push("--scenes names other rooms".to_owned());
    }
    ensure!(
        differences.is_empty(),
        "holds a run with a different config ({}). Choose another --out, or resume with that run's {CONFIG_FILE} and scenes",
        differences.join("; ")
    );
    Ok(())
}
