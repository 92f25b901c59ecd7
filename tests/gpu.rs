//! The whole program on a GPU, or on a software Vulkan driver.

use std::process::Command;

use crate::needs;
use crate::program::{Desk, TINY, json_lines, number};
use crate::training::weights;

/// `None` skips the test.
fn desk_with(device: &str) -> Option<Desk> {
    let desk = Desk::new();
    let probe = desk.run(&format!("eval --policy random --episodes 1 --device {device}"));
    if !probe.status.success() {
        needs::skip(device, String::from_utf8_lossy(&probe.stderr).trim());
    }
    probe.status.success().then_some(desk)
}

fn trains_and_evaluates_like_the_cpu(device: &str) {
    let Some(desk) = desk_with(device) else { return };

    // One thread, so that the CPU also works on all worlds at once, and no rounded messages, which
    // would turn a last-digit difference into a whole level. Both runs then see the same episodes,
    // and later losses agree only if the gradients did.
    let options = format!("{TINY} --threads 1 --steps 200 --set log.every_steps=1 --set policy.message_bits=32");
    let [ours, cpu] = [device, "cpu"].map(|device| {
        assert_eq!(desk.json(&format!("train {options} --device {device} --out {device}"))["device"], device);
        json_lines(&desk.text(&format!("{device}/metrics.jsonl")))
    });
    assert!(ours.len() >= 4 && ours[3]["loss/policy"].is_number());
    for (line, (ours, cpu)) in ours.iter().zip(&cpu).take(4).enumerate() {
        for key in
            ["loss/imitation", "loss/labels", "loss/cordial", "loss/belief", "loss/glances", "optimizer/gradient_norm"]
        {
            let (ours, cpu) = (number(&ours[key]), number(&cpu[key]));
            assert!((ours - cpu).abs() < 0.01 * cpu.abs(), "line {line}, {key}: {ours} on {device}, {cpu} on the CPU");
        }
    }

    moves_little_between_host_and_device(&desk, device);

    // A run moves between devices.
    assert!(number(&desk.json(&format!("train {options} --device cpu --out {device}"))["resumed_from"]) >= 200.0);
    let evaluation = |on: &str| {
        desk.json(&format!("eval --checkpoint {device} --scenes fixtures/scene-v1.json --episodes 3 --device {on}"))
    };
    assert!(
        (number(&evaluation(device)["invalid_prob_mass"]) - number(&evaluation("cpu")["invalid_prob_mass"])).abs()
            < 0.01
    );
}

/// Two rollouts of different lengths tell what a step costs apart from what an update costs.
fn moves_little_between_host_and_device(desk: &Desk, device: &str) {
    const WORLDS: f64 = 16.0;
    const HALF_BATCHES: f64 = 2.0;
    let [short, long] = [4.0, 8.0].map(|steps| {
        let batch = format!("--set ppo.epochs=1 --set ppo.minibatches=1 --set rollout.steps={steps}");
        let result =
            desk.json(&format!("bench {TINY} --only ppo {batch} --seconds 0.001 --threads 2 --device {device}"));
        move |name: &str| number(&result["train_traffic"][name]) * steps
    });
    let per_step = |name| (long(name) - short(name)) / 4.0;
    let per_update = |name| short(name) - 4.0 * per_step(name);

    assert_eq!(per_step("read_backs"), HALF_BATCHES);
    // CUDA pads the rows of what is uploaded, and takes a dispatch to close them up.
    let padding = if device == "cuda" { 2.0 } else { 1.0 };
    for (what, count, most) in [
        ("dispatches for a step", per_step("dispatches"), padding * HALF_BATCHES * 110.0),
        // The component, two actions and their log probability. The logged losses vary a little in number.
        ("bytes read for a step", per_step("bytes_read"), WORLDS * 16.0 + 8.0),
        ("bytes uploaded for a step", per_step("bytes_uploaded"), WORLDS * 4096.0),
        ("dispatches for an update", per_update("dispatches"), padding * 1800.0),
        ("read-backs for an update", per_update("read_backs"), 5.0),
    ] {
        assert!(0.0 < count && count <= most, "{count} {what}");
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_lost_or_full_gpu_stops_the_run_and_leaves_the_last_save_whole() {
    let Some(desk) = desk_with("vulkan") else { return };
    let options = "-Wall -Werror -shared -fPIC fixtures/failing_vulkan.c -o libvulkan.so.1 -ldl";
    assert!(Command::new("cc").args(options.split(' ')).current_dir(desk.path("")).status().unwrap().success());
    desk.json(&format!("train {TINY} --steps 300 --out whole"));

    for (run, cause) in [("memory", "out of memory"), ("lost", "was lost")] {
        desk.json(&format!("train {TINY} --steps 50 --out {run}"));
        // The log is made again just before the first rollout.
        let log = desk.path(&format!("{run}/metrics.jsonl"));
        std::fs::remove_file(&log).unwrap();
        let saved = weights(&desk, run);
        let output = (desk.command(&format!("train {TINY} --steps 300 --device vulkan --out {run}")))
            .env("LD_LIBRARY_PATH", desk.path(""))
            .env("FAIL_ONCE_THERE_IS", log)
            .env("FAILURE", run)
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(cause) && message.contains("intact"), "{message}");
        assert!(weights(&desk, run) == saved);

        desk.json(&format!("train {TINY} --steps 300 --out {run}"));
        assert!(weights(&desk, run) == weights(&desk, "whole"));
    }
}

#[test]
fn bf16_is_refused_on_the_cpu() {
    Desk::new().refuse(&format!("train {TINY} --device cpu --precision bf16 --out run"), &["--precision", "GPU"]);
}

#[test]
fn bench_says_where_a_steps_time_goes() {
    let result = Desk::new().json(&format!("bench {TINY} --only network ppo --seconds 0.01 --device cpu"));
    let shares = ["simulate", "teach", "render", "act", "learn"].map(|work| number(&result["train_time_shares"][work]));
    assert!(shares.iter().all(|&share| share > 0.0) && (shares.iter().sum::<f64>() - 1.0).abs() < 1e-9, "{shares:?}");
    assert!(number(&result["network_steps_per_second"]) > 0.0 && result.get("frames_per_second").is_none());
}

#[test]
fn vulkan() {
    trains_and_evaluates_like_the_cpu("vulkan");
}

#[test]
fn cuda() {
    trains_and_evaluates_like_the_cpu("cuda");
}
