//! What a command answers. Nothing reaches stdout until it has succeeded.

use std::fmt;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::Value;

pub struct Answer {
    pub text: String,
    /// `None` if the text is machine-readable already.
    pub json: Option<Value>,
    pub exit_code: ExitCode,
}

impl Answer {
    pub fn new(text: String, json: Value) -> Self {
        Self { text, json: Some(json), exit_code: ExitCode::SUCCESS }
    }

    pub fn verbatim(text: String) -> Self {
        Self { text, json: None, exit_code: ExitCode::SUCCESS }
    }

    pub fn print(self, as_json: bool) -> Result<ExitCode> {
        let text = self.json.filter(|_| as_json).map_or(self.text, |json| json.to_string());
        match writeln!(std::io::stdout(), "{}", text.trim_end()) {
            // A reader such as `head` may have had enough.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(error).context(Failure("cannot print the result"))
            }
            _ => Ok(self.exit_code),
        }
    }
}

/// Marks an error that is not the input's fault.
#[derive(Debug)]
pub struct Failure(pub &'static str);

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0)
    }
}

/// The first column is aligned left and the others right.
pub fn table(rows: &[Vec<String>]) -> String {
    aligned_table(rows, |column| column == 0)
}

pub fn aligned_table(rows: &[Vec<String>], is_left: impl Fn(usize) -> bool) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate();
        let line = cells
            .map(|(column, (cell, &width))| {
                let gap = if column == 0 { "" } else { "  " };
                if is_left(column) { format!("{gap}{cell:width$}") } else { format!("{gap}{cell:>width$}") }
            })
            .collect::<String>();
        format!("{}\n", line.trim_end())
    };
    rows.iter().map(line).collect()
}

/// Text from a file or an agent, without what a terminal would obey.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn name_episode_set(hash: &str) -> String {
    let standard = if hash == furnmove_eval::STANDARD_EPISODES { " (the standard one)" } else { "" };
    format!("episode set {}{standard}", plain(hash).chars().take(12).collect::<String>())
}
