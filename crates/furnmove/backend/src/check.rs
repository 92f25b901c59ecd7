//! What a GPU's recurrent core and camera are compared with.

use std::array::from_fn;
use std::sync::Arc;

use anyhow::Result;
use burn::backend::{Autodiff, Flex};
use burn::prelude::*;
use furnmove_env::Arena;
use furnmove_kernels::check::{noise, values};
use furnmove_kernels::{Kernels, to_host};
use furnmove_policy::weights;
use furnmove_policy::{Context, Delivery, Init, Policy};
use furnmove_render::Camera;
use furnmove_scene::{Appearance, Backdrop, Class, Layer, LayerPixel, Scene, Views};
use furnmove_spec::camera::{DEVIATION, FrameLayout};
use furnmove_spec::random::{Purpose, stream};
use furnmove_spec::{Heading, Look, Observation, Variant};
use furnmove_train::Config;
use furnmove_train::observation::{ComputeBackend, Cpu, Observer, Viewpoint};

/// In levels of 255. The limits leave room for arithmetic that moves an occasional ray across an edge or a texel.
const MEAN_ERROR: f32 = 0.05;
const SHARE_OFF_BY_MORE_THAN_ONE: f32 = 0.003;

/// The default network, and a ragged one for three agents. Few messages are rounded, as a last digit can tip one.
const NETWORKS: [(&str, Delivery); 3] = [
    ("policy.message_bits = 32", Delivery::Open),
    (
        "agents = 3\npolicy = { encoding = 9, width = 21, memory = 5, message_size = 3, message_bits = 2 }",
        Delivery::Open,
    ),
    (
        "agents = 3\npolicy = { encoding = 9, width = 21, memory = 5, message_size = 3, message_bits = 32 }",
        Delivery::Echo,
    ),
];

/// Of their weights. Rounding can tip a ReLU that is almost at zero, which would change the gradients of a sound GPU.
/// `tests/check.rs` makes sure that this seed has none.
pub const SEED: u64 = 1;

/// The outputs, the state and all gradients of three steps on seeded inputs, in which some episodes begin.
pub fn core_results<B: Kernels>(device: &B::Device) -> Result<Vec<Vec<f32>>> {
    nudged_core_results::<B>(SEED, 1.0, device)
}

/// With the features multiplied by `nudge`.
pub fn nudged_core_results<B: Kernels>(seed: u64, nudge: f32, device: &B::Device) -> Result<Vec<Vec<f32>>> {
    const WORLDS: usize = 9;
    let mut results = Vec::new();
    for (settings, delivery) in NETWORKS {
        let config = Config::from_toml(settings)?.policy;
        let policy = Policy::<Autodiff<B>>::new(&config, &mut Init::new(seed, device))?;
        let (rows, random) =
            (3 * WORLDS * config.variant.agents, |shape, seed| noise::<Autodiff<B>>(shape, seed, device));
        let embeddings = random([rows, policy.embedding_size()], 0).require_grad();
        let continues = (random([rows, 1], 2) + 1.5).clamp_min(0.0).sign();
        let features = random([rows, policy.feature_count()], 1) * nudge;
        let context = Context { features, continues, fates: None };
        let state = policy.initial_state(WORLDS, device).parts.iter().map(|part| random(part.dims(), 3)).collect();
        let unrolled = policy.unroll(embeddings.clone(), context, state, delivery);

        let outputs = [unrolled.output.log_weights, unrolled.output.log_rows, unrolled.output.hidden];
        let weighted = outputs.iter().map(|output| (output.clone() * random(output.dims(), 4)).sum());
        let gradients = Tensor::cat(weighted.collect(), 0).sum().backward();
        let all = outputs.into_iter().chain(unrolled.state).chain(unrolled.messages.into_iter().flatten());
        results.extend(all.map(|output| values(output.inner())));
        results.extend(embeddings.grad(&gradients).map(values));
        results.extend(weights::gradients(&policy, gradients).into_iter().map(values));
    }
    Ok(results)
}

#[inline(never)]
pub fn core_results_on_cpu() -> Result<Vec<Vec<f32>>> {
    core_results::<Flex>(&Default::default())
}

/// Stands for a room's meshes: a ramp of depths and normals, with lit, unlit and empty pixels.
#[derive(Debug)]
struct TestCard;

impl Views for TestCard {
    fn layer(&self, [x, _]: [f64; 2], heading: Heading) -> Arc<Layer> {
        let pixel = |row: usize, col: usize| {
            let (color, depth) = ([3 * row, 3 * col, 60 * heading.index()].map(|it| it as u8), 3001 - 23 * row as u16);
            match (col + (4.0 * x.abs()) as usize) / 5 % 3 {
                0 => LayerPixel::lit(color, Class::Wall, depth),
                1 => LayerPixel::unlit(color, Class::Furniture, depth, [0.48, 0.6, -0.64]),
                _ => LayerPixel::default(),
            }
        };
        Arc::new(from_fn(|row| from_fn(|col| pixel(row, col))))
    }

    fn content_hash(&self) -> &str {
        "test card"
    }
}

/// Where a backend's frames of sampled starts differ too much from the CPU's: in each look, with layers, and as sensors.
pub fn faulty_frames(backend: &impl ComputeBackend) -> Result<Vec<String>> {
    fn frames(backend: &impl ComputeBackend, camera: Camera, arena: &Arena, layout: FrameLayout) -> Result<Vec<f32>> {
        let mut stream = stream(0, Purpose::Start, &[]);
        let viewpoint = |index: u16| {
            let start = arena.sampler.draw(&arena.scene.occupancy, &mut stream).start;
            let appearance = Appearance { training_step: index.checked_sub(2), ..start.appearance() };
            Viewpoint::Cameras(start.camera_poses(1 + usize::from(index % 2), appearance))
        };
        let observer = Observer::new(backend, camera, Observation::Vision(layout), arena.variant().agents);
        to_host(observer.observe(&(0..6).map(viewpoint).collect::<Vec<_>>()))
    }
    let layouts = [FrameLayout::new(2, 6), FrameLayout::new(3, 7), Some(FrameLayout::PLANES)].into_iter().flatten();
    let arenas =
        (0..).zip(Variant::ALL).filter_map(|(index, it)| Arena::for_variant(furnmove_scene::generate(7, index), it));
    let mut faults = Vec::new();
    for ((arena, layout), sensors) in arenas.zip(layouts).zip([None, Some(Look::Boxes), Some(Look::Engine)]) {
        let replaces = arena.scene.solids.iter().map(|solid| solid.kind == "Wall").collect();
        let layered = Scene { backdrop: Some(Backdrop { views: Arc::new(TestCard), replaces }), ..arena.scene.clone() };
        let scenes = [&furnmove_scene::generate(7, 9), &arena.scene, &layered];
        let cameras = Look::ALL.map(|look| (format!("the {look} look"), Camera::new(scenes, look))).into_iter();
        for (name, camera) in
            cameras.chain(sensors.map(|look| ("sensors".to_owned(), Camera::for_sensors(scenes, look))))
        {
            let (actual, expected) =
                (frames(backend, camera.clone(), &arena, layout)?, frames(&Cpu, camera, &arena, layout)?);
            let errors: Vec<_> =
                actual.iter().zip(expected).map(|(a, b)| (a - b).abs() * 255.0 * DEVIATION[1]).collect();
            let mean = errors.iter().sum::<f32>() / errors.len() as f32;
            let share_off = errors.iter().filter(|&&error| error > 1.01).count() as f32 / errors.len() as f32;
            if !(mean <= MEAN_ERROR && share_off <= SHARE_OFF_BY_MORE_THAN_ONE) {
                faults.push(format!(
                    "{name}: a mean error of {mean} levels, and {share_off} of values off by more than one"
                ));
            }
        }
    }
    Ok(faults)
}
