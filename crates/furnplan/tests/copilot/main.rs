//! The commands for language models, run as a user runs them.
#![cfg(feature = "copilot")]
#![allow(clippy::unwrap_used)]

mod clients;
mod experiment;
mod faults;
mod fixtures;
mod mock;
#[path = "../../../../tests/needs.rs"]
mod needs;
mod resuming;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// An empty folder for one test, in which the program runs.
struct Folder(PathBuf);

impl Folder {
    fn new(name: &str) -> Self {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("copilot").join(name);
        let _ = std::fs::remove_dir_all(&path);
        std::fs::create_dir_all(&path).unwrap();
        Self(path)
    }

    /// `arguments` are split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_furnplan"));
        command.args(arguments.split_whitespace()).arg("--json").current_dir(&self.0).env_remove("OPENAI_API_KEY");
        command
    }

    fn eval(&self, mock: &mock::Mock, options: &str) -> Command {
        self.command(&format!("llm-eval --llm-base-url {} --backoff 0.001 {options}", mock.url))
    }

    fn text(&self, file: &str) -> String {
        std::fs::read_to_string(self.0.join(file)).unwrap()
    }

    fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        let path = self.0.join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn lines(&self, run: &str) -> Vec<Value> {
        self.text(&format!("{run}/trials.jsonl")).lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Of the run in the default folder.
    fn results(&self) -> Vec<Value> {
        self.lines("llm-eval").iter().map(|line| line["result"].clone()).collect()
    }
}

/// Checks the exit code, and returns the answer (null if there is none) and stderr.
#[track_caller]
fn exits(code: i32, command: &mut Command) -> (Value, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&stderr).into_owned();
    assert_eq!(status.code(), Some(code), "{stderr}");
    (if stdout.is_empty() { Value::Null } else { serde_json::from_slice(&stdout).unwrap() }, stderr)
}

#[track_caller]
fn succeeds(mut command: Command) -> Value {
    exits(0, &mut command).0
}

#[track_caller]
fn is_refused(mut command: Command, cause: &str) {
    let (answer, stderr) = exits(2, &mut command);
    assert!(answer.is_null() && stderr.contains(cause), "{stderr}");
}
