use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use furnmove_console::{Answer, Failure, parse_duration, table};
use furnmove_eval::EpisodeSet;
use furnmove_render::{BLANK_FRAME, Camera, Shot};
use furnmove_senses::shots;
use furnmove_sim::{Arena, Batch, Transition, World};

use furnmove_task::random::{Purpose, Stream, stream};
use furnmove_task::{Coordination, Heading};
use furnmove_train::{Alone, Beginning, Config, TrainingRooms};
use indicatif::HumanCount;
use rand::RngExt;
use serde_json::json;

use crate::device::Device;
use crate::rooms::SCENES_HELP;
use crate::{Common, rooms};

const SIM_WORLDS: u64 = 256;
/// Their frames fit the 128 MiB buffer that Vulkan promises.
const RENDERED_STARTS: usize = 512;

/// Measure the simulator, the renderer and the trainer
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  furnmove bench\n  furnmove bench --device cuda --config configs/gpu.toml --json")]
pub struct Args {
    #[arg(long, num_args = 1.., value_name = "PATH", help = format!("{SCENES_HELP} [default: builtin:validation]"))]
    scenes: Vec<PathBuf>,
    /// The training config to measure
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Change one of its settings
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
    /// How long each measurement lasts
    #[arg(long, value_name = "S", default_value = "3", value_parser = |text: &str| parse_duration(text, 1.0))]
    seconds: Duration,
}

pub fn run(args: &Args, common: &Common) -> Result<Answer> {
    let config = Config::resolve(args.config.as_deref(), &args.overrides)?;
    let arenas = rooms::load_playable(&args.scenes)?;
    let device = common.device.open()?;
    let failed = || Failure("the benchmark stopped");

    let sim = simulate(&arenas, common.seed(), args.seconds)?;
    let frames = render(&device, &arenas, common.seed(), args.seconds).with_context(failed)?;
    let rooms = TrainingRooms::given(arenas, &config);
    let with_imitation = |steps| {
        let mut config = config.settled();
        config.imitation.steps = steps;
        train(&device, &config, &rooms, args.seconds).with_context(failed)
    };
    let (imitation, ppo) = (with_imitation(u64::MAX)?, with_imitation(0)?);

    let rates = [
        ("simulator steps", sim),
        ("84×84 frames", frames),
        ("training steps, PPO", ppo),
        ("training steps, imitation", imitation),
    ];
    let text = table(&rates.map(|(name, rate)| vec![name.to_owned(), format!("{} a second", HumanCount(rate as u64))]));
    let json = json!({
        "sim_steps_per_second": sim,
        "frames_per_second": frames,
        "train_steps_per_second": ppo,
        "imitation_steps_per_second": imitation,
        "device": device.kind,
        "device_name": device.name,
        "threads": rayon::current_num_threads(),
    });
    Ok(Answer::new(text, json))
}

/// Items a second. `work` returns how many it did; its first call warms up and is not counted.
fn rate(duration: Duration, mut work: impl FnMut() -> Result<u64>) -> Result<f64> {
    work()?;
    let (began, mut items) = (Instant::now(), 0);
    while items == 0 || began.elapsed() < duration {
        items += work()?;
    }
    Ok(items as f64 / began.elapsed().as_secs_f64())
}

/// Random coordinated pairs on every thread, with the sampling of new starts included.
fn simulate(arenas: &[Arena], seed: u64, duration: Duration) -> Result<f64> {
    let coordination = Coordination::default();
    let pairs = Heading::ALL.map(|relative| coordination.pairs(relative).collect::<Vec<_>>());
    let draw_start = |stream: &mut Stream| {
        let Arena { scene, sampler } = &arenas[stream.random_range(0..arenas.len())];
        (&scene.occupancy, World::new(sampler.draw(&scene.occupancy, stream).start))
    };
    let thread_rate = |thread: u64| {
        let mut batch = Batch::new(seed, thread * SIM_WORLDS..(thread + 1) * SIM_WORLDS, coordination, draw_start);
        let mut choices = stream(seed, Purpose::SharedChoice, &[thread]);
        let (mut actions, mut transitions) = (Vec::new(), [Transition::Reset; SIM_WORLDS as usize]);
        rate(duration, || {
            actions.clear();
            let options = batch.slots().iter().map(|slot| &pairs[slot.world.poses().relative_heading().index()]);
            actions.extend(options.map(|options| options[choices.random_range(0..options.len())]));
            batch.step(&actions, &mut transitions, draw_start);
            Ok(transitions.iter().filter(|transition| matches!(transition, Transition::Stepped(_))).count() as u64)
        })
    };
    rayon::broadcast(|thread| thread_rate(thread.index() as u64)).into_iter().sum()
}

/// Whole frames of sampled starts: as bytes on the CPU, and into a tensor on a GPU.
fn render(device: &Device, arenas: &[Arena], seed: u64, duration: Duration) -> Result<f64> {
    let set = EpisodeSet::sample(arenas.to_vec(), RENDERED_STARTS, seed);
    let shots: Vec<Shot> = set.episodes.iter().flat_map(|episode| shots(episode.scene, &episode.start)).collect();
    let count = shots.len() as u64;
    if device.kind == "cpu" {
        let (camera, mut frames) = (Camera::new(&set.scenes), vec![BLANK_FRAME; shots.len()]);
        rate(duration, || {
            camera.render(&shots, &mut frames);
            Ok(count)
        })
    } else {
        let renderer = device.engine.renderer(&set.scenes);
        rate(duration, || renderer.draw(&shots).map(|()| count))
    }
}

fn train(device: &Device, config: &Config, rooms: &TrainingRooms, duration: Duration) -> Result<f64> {
    let mut learner = device.engine.learner(config, rooms, Beginning::Afresh, &Alone)?;
    rate(duration, || {
        let before = learner.counters().steps;
        learner.advance().map(|_| learner.counters().steps - before)
    })
}
