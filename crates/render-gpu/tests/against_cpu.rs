//! The GPU's frames against the CPU's.

#[path = "../../../tests/needs.rs"]
mod needs;

use furnmove_render::{Camera, Shot};
use furnmove_scene::generate;
use furnmove_senses::{Platform, shots};
use furnmove_sim::Arena;
use furnmove_task::camera::{DEVIATION, FrameLayout};
use furnmove_task::random::{Purpose, stream};

/// Rounding differs between devices, which moves an occasional ray across an edge. Both limits were
/// set on Mesa's lavapipe, in levels of 255.
const MEAN_ERROR: f32 = 0.02;
const SHARE_OFF_BY_MORE_THAN_ONE: f32 = 0.001;

fn compare(gpu: &impl Platform) {
    let arenas: Vec<_> = (0..8).filter_map(|index| Arena::new(generate(7, index))).collect();
    let mut stream = stream(0, Purpose::Start, &[]);
    let start =
        |(index, arena): (usize, &Arena)| shots(index, &arena.sampler.draw(&arena.scene.occupancy, &mut stream).start);
    let shots: Vec<Shot> = arenas.iter().enumerate().cycle().take(33).flat_map(start).collect();
    let camera = Camera::new(arenas.iter().map(|arena| &arena.scene));
    let scenery = gpu.load(camera.clone());

    for layout in [Some(FrameLayout::PLANES), FrameLayout::new(2, 6), FrameLayout::new(1, 7)].into_iter().flatten() {
        let actual = gpu.render(&scenery, &shots, layout).into_data();
        let expected = camera.render_for_network(&shots, layout);
        assert_eq!(actual.num_elements(), expected.len());
        let errors: Vec<_> =
            actual.iter::<f32>().zip(expected).map(|(a, b)| (a - b).abs() * 255.0 * DEVIATION[1]).collect();
        let mean = errors.iter().sum::<f32>() / errors.len() as f32;
        let share_off = errors.iter().filter(|&&error| error > 1.01).count() as f32 / errors.len() as f32;
        println!("{layout:?}: mean error {mean}, {share_off} of values off by more than one level");
        assert!(mean <= MEAN_ERROR && share_off <= SHARE_OFF_BY_MORE_THAN_ONE);
    }
}

#[test]
fn vulkan_draws_what_the_cpu_draws() {
    match furnmove_render_gpu::vulkan(true) {
        Ok(gpu) => compare(&gpu),
        Err(error) => needs::skip("vulkan", error),
    }
}

#[test]
fn cuda_draws_what_the_cpu_draws() {
    match furnmove_render_gpu::cuda() {
        Ok(gpu) => compare(&gpu),
        Err(error) => needs::skip("cuda", error),
    }
}
