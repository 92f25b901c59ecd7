//! `furnplan hanoi` and `furnplan solve --method`, as a user runs them.
#![allow(clippy::unwrap_used)]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Ran {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hanoi").join(name);
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

fn run(folder: &Path, arguments: &str, input: &str) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_furnplan"));
    command.current_dir(folder).args(arguments.split(' '));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[test]
fn each_method_reports_a_status_a_plan_and_a_trace() {
    let folder = folder("methods");
    for (method, disks, code, status, moves) in [
        ("goal-stack", 2, 0, "solved", 3),
        ("goal-stack", 3, 11, "gave_up", 0),
        ("forward", 4, 11, "gave_up", 0),
        ("forward --depth 15", 4, 0, "solved", 15),
        ("reduction", 5, 0, "solved", 31),
        ("iterative-deepening", 4, 0, "solved", 15),
        ("means-ends", 4, 0, "solved", 15),
        ("partial-order", 3, 0, "solved", 7),
        ("partial-order --time-limit 0.05", 8, 11, "gave_up", 0),
        ("iterative-deepening --memory-limit 1", 9, 11, "gave_up", 0),
    ] {
        let ran = run(&folder, &format!("hanoi --json --disks {disks} --method {method}"), "");
        let json = ran.json();
        assert_eq!((ran.code, json["status"].as_str().unwrap()), (code, status), "{method}");
        assert_eq!(json["plan"].as_array().unwrap().len(), moves, "{method}");
        assert_eq!(json["trace"].as_array().unwrap().last().unwrap()["text"], json["conclusion"]);
    }
}

#[test]
fn the_text_is_a_plan_for_the_written_task_which_solve_takes_too() {
    let folder = folder("written");
    let text = run(&folder, "hanoi --disks 3 --method means-ends --pddl .", "").stdout;
    assert!(text.contains("The difference is (on d3 peg3)"), "{text}");
    std::fs::write(folder.join("plan.txt"), text).unwrap();
    let validate = || run(&folder, "validate hanoi-domain.pddl hanoi-3.pddl plan.txt", "").stdout;
    assert!(validate().starts_with("valid: 7 steps"));

    for method in ["forward", "iterative-deepening", "means-ends", "partial-order"] {
        std::fs::remove_file(folder.join("plan.txt")).unwrap();
        let solve = format!("solve hanoi-domain.pddl hanoi-3.pddl --method {method} --plan-file plan.txt --json");
        assert_eq!(run(&folder, &solve, "").json()["optimal"], method == "iterative-deepening");
        assert!(validate().starts_with("valid"), "{method}");
    }
    let looping = run(&folder, "solve hanoi-domain.pddl hanoi-3.pddl --method goal-stack --trace", "");
    assert_eq!(looping.code, 11);
    assert!(looping.stdout.contains("Reintroduce") && looping.stdout.contains("Goal stacking loops"));
}

#[test]
fn stepping_waits_for_a_line_at_each_event() {
    let folder = folder("step");
    let pictures = |text: &str| text.matches("peg1       peg2").count();
    let quit = run(&folder, "hanoi --step", "\n\nq\n");
    assert_eq!((quit.code, pictures(&quit.stdout)), (0, 3), "{}", quit.stdout);
    assert!(!quit.stdout.contains("Solved in") && quit.stdout.contains("7 steps"));
    let ran_on = run(&folder, "hanoi --step", "\nr\n");
    assert!(pictures(&ran_on.stdout) == 2 && ran_on.stdout.contains("Solved in 7 steps"));
    let as_json = run(&folder, "hanoi --step --json", "");
    assert!(as_json.json()["status"] == "solved" && pictures(&as_json.stderr) == 1);
}

#[test]
fn bad_arguments_are_refused() {
    let folder = folder("bad");
    for (arguments, cause) in [
        ("hanoi --disks 0", "1 to 16 disks"),
        ("hanoi --disks 64", "1 to 16 disks"),
        ("hanoi --method magic", "goal-stack"),
        ("hanoi --method means-ends --depth 3", "--method forward"),
        ("solve d p --method reduction", "possible values"),
        ("solve d p --method forward --optimal", "cannot be used with"),
    ] {
        let ran = run(&folder, arguments, "");
        assert!(ran.code == 2 && ran.stdout.is_empty() && ran.stderr.contains(cause), "{arguments}: {}", ran.stderr);
    }
}
