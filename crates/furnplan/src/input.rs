//! Reading tasks from the command line's paths.

use std::path::Path;

use anyhow::Result;
use furnplan_pddl::factored::{PartPaths, require_parts};
use furnplan_pddl::{Error, Source, Task};

pub fn task(domain: &Path, problem: &Path) -> Result<Task> {
    Ok(Task::parse(&Source::read(domain)?, &Source::read(problem)?).inspect(|task| warn(&task.warnings))?)
}

pub fn factored_task(folder: &Path) -> Result<Task> {
    let parts = require_parts(folder)?.iter().map(PartPaths::read).collect::<Result<Vec<_>>>()?;
    Ok(Task::factored(&parts).inspect(|task| warn(&task.warnings))?)
}

pub fn warn(warnings: &[Error]) {
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
}
