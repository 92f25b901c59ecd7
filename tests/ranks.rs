//! Dividing a run's worlds among threads and among MPI's ranks.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use furnmove_policy::weights::Weights;
use serde_json::Value;

use crate::needs;
use crate::program::{Desk, TINY, number};
use crate::training::{logged, weights};

/// One update of PPO from the first step, with every loss.
const ONE_UPDATE: &str = "--set imitation.steps=0 --set ppo.epochs=1 --set ppo.minibatches=1 --steps 1";

/// After one update the momentum is the gradient, times a constant.
fn assert_same_gradient(first: &Weights, second: &Weights) {
    let gradient = |weights: &Weights| -> Vec<f32> {
        weights
            .iter()
            .filter(|(name, _)| name.starts_with("momentum."))
            .flat_map(|(_, array)| array.values.clone())
            .collect()
    };
    let length = |values: &mut dyn Iterator<Item = f32>| values.map(|value| value * value).sum::<f32>().sqrt();
    let (first, second) = (gradient(first), gradient(second));
    let [size, error] =
        [length(&mut first.iter().copied()), length(&mut first.iter().zip(&second).map(|(a, b)| a - b))];
    assert!(size > 0.0 && error < 1e-4 * size, "{error} of {size}");
}

#[test]
fn threads_and_shards_change_an_update_by_rounding_alone() {
    let desk = Desk::new();
    for threads in [1, 3] {
        desk.json(&format!("train {TINY} {ONE_UPDATE} --set rollout.worlds=100 --threads {threads} --out {threads}"));
    }
    assert_same_gradient(&weights(&desk, "1"), &weights(&desk, "3"));
}

fn has_mpi() -> bool {
    let found = cfg!(feature = "mpi") && Command::new("mpirun").arg("--version").output().is_ok();
    if !found {
        needs::skip("mpi", "it needs `--features mpi` and Open MPI's mpirun");
    }
    found
}

fn mpirun(desk: &Desk, ranks: usize, arguments: &str) -> Command {
    let mut command = Command::new("mpirun");
    command.args(["--oversubscribe", "--bind-to", "none", "--mca", "btl", "self,vader", "-n", &ranks.to_string()]);
    command.arg(env!("CARGO_BIN_EXE_furnmove")).args(arguments.split_whitespace());
    command.args(["--json", "--threads", "1", "--device", "cpu"]).current_dir(desk.path("")).stdin(Stdio::null());
    command.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    command
}

fn together(desk: &Desk, ranks: usize, arguments: &str) -> Value {
    let output = mpirun(desk, ranks, arguments).output().expect("mpirun starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).expect("the job prints one JSON object")
}

#[test]
fn two_ranks_update_as_one_process_does_on_the_joined_batch() {
    if !has_mpi() {
        return;
    }
    let desk = Desk::new();
    assert_eq!(together(&desk, 2, &format!("train {TINY} {ONE_UPDATE} --out ranks"))["ranks"], 2);
    desk.json(&format!("train {TINY} {ONE_UPDATE} --threads 1 --out alone"));
    assert_same_gradient(&weights(&desk, "ranks"), &weights(&desk, "alone"));
}

/// Every save also compares the ranks' weights. Two ranks add the same two gradients as two threads, so a run that
/// changes between them must match to the bit.
#[test]
fn a_run_goes_on_exactly_with_another_number_of_ranks() {
    if !has_mpi() {
        return;
    }
    let desk = Desk::new();
    let train =
        |steps: u32, out: &str| format!("train {TINY} --set log.checkpoint_seconds=0 --steps {steps} --out {out}");
    together(&desk, 2, &train(300, "mixed"));
    desk.json(&(train(600, "mixed") + " --threads 2"));
    together(&desk, 2, &train(900, "mixed"));
    let alone = desk.json(&(train(900, "alone") + " --threads 2"));
    assert!(weights(&desk, "mixed") == weights(&desk, "alone"));
    assert_eq!(together(&desk, 3, &train(1200, "mixed"))["resumed_from"], alone["steps"]);
    assert!(logged(&desk, "mixed", "steps").is_sorted_by(|a, b| a < b));
}

#[test]
fn ranks_that_hold_different_weights_are_stopped() {
    if !has_mpi() {
        return;
    }
    let desk = Desk::new();
    let second = format!("-n 1 {} train {TINY} --seed 1 --steps 100 --out run", env!("CARGO_BIN_EXE_furnmove"));
    let output =
        mpirun(&desk, 1, &format!("train {TINY} --device cpu --steps 100 --out run : {second}")).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("different weights"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_dead_rank_ends_the_job_and_leaves_the_last_save_whole() {
    if !has_mpi() {
        return;
    }
    let desk = Desk::new();
    let options = format!("train {TINY} --set log.checkpoint_seconds=0 --out run");
    let mut job = mpirun(&desk, 2, &format!("{options} --minutes 2")).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(job.stderr.take().unwrap()).lines().map_while(Result::ok);
    assert!(lines.any(|line| line.contains("left")));

    let ranks = Command::new("pgrep").args(["-P", &job.id().to_string()]).output().unwrap().stdout;
    let ranks = String::from_utf8(ranks).unwrap();
    assert!(Command::new("kill").args(["-KILL", ranks.split_whitespace().last().unwrap()]).status().unwrap().success());
    assert!(lines.any(|line| line.contains("signal 9")));
    lines.count();
    assert!(!job.wait().unwrap().success());
    let result = desk.json(&format!("{options} --minutes 0.001"));
    assert!(number(&result["steps"]) > number(&result["resumed_from"]));
}
