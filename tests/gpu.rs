//! The whole program on a GPU, or on a software Vulkan driver.

use crate::needs;
use crate::program::{Desk, TINY, json_lines, number};

fn trains_and_evaluates_like_the_cpu(device: &str) {
    let desk = Desk::new();
    let probe = desk.run(&format!("eval --policy random --episodes 1 --device {device}"));
    if !probe.status.success() {
        return needs::skip(device, String::from_utf8_lossy(&probe.stderr).trim());
    }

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

    assert!(number(&desk.json(&format!("bench {TINY} --seconds 0.01 --device {device}"))["frames_per_second"]) > 0.0);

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

#[test]
fn vulkan() {
    trains_and_evaluates_like_the_cpu("vulkan");
}

#[test]
fn cuda() {
    trains_and_evaluates_like_the_cpu("cuda");
}
