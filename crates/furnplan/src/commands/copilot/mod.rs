//! The commands for language models.

use std::path::PathBuf;

use anyhow::{Result, bail};
use furnmove_console::Answer;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Offer the planner and the validator to a language model, as an MCP server on stdio
    Mcp {
        /// The only folder that save_plan writes under
        #[arg(long, value_name = "DIR")]
        output_dir: Option<PathBuf>,
    },
    /// Measure language models on planning tasks, with and without tools
    LlmEval {
        /// An OpenAI-compatible endpoint, such as http://localhost:8000/v1
        #[arg(long, value_name = "URL")]
        llm_base_url: String,
        #[arg(long, num_args = 1.., required = true)]
        models: Vec<String>,
        #[arg(long, value_name = "DIR")]
        domains_dir: Option<PathBuf>,
        #[arg(long, value_name = "DIR")]
        output_dir: PathBuf,
    },
}

pub fn run(_command: &Command, _seed: u64) -> Result<Answer> {
    bail!("this command is not available yet")
}
