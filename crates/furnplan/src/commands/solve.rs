use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use furnmove_console::{Answer, Failure};
use furnplan_hanoi::Method;
use furnplan_planner::{Mode, Options, Outcome, Report, Solution, solve};
use serde_json::json;

use super::{GAVE_UP, UNSOLVABLE, hanoi, number, steps_and_cost};
use crate::limits::Limits;
use crate::{input, plan_file};

/// Find a plan
#[derive(clap::Args)]
#[command(after_help = "Examples:
  furnplan solve domain.pddl problem.pddl
  furnplan solve domain.pddl problem.pddl --anytime --time-limit 60 --plan-file plan.txt
  furnplan solve domain.pddl problem.pddl --optimal --json
  furnplan solve domain.pddl problem.pddl --method partial-order --trace
  furnplan solve --factored logistics/p01")]
pub struct Args {
    /// PDDL, or unfactored MA-PDDL
    #[arg(required_unless_present = "factored")]
    domain: Option<PathBuf>,
    #[arg(required_unless_present = "factored")]
    problem: Option<PathBuf>,
    /// A folder with domain-AGENT.pddl and problem-AGENT.pddl for each agent
    #[arg(long, value_name = "DIR", conflicts_with_all = ["domain", "problem"])]
    factored: Option<PathBuf>,
    /// Find a cheapest plan, and prove it
    #[arg(long)]
    optimal: bool,
    /// Keep finding cheaper plans until one is proved the cheapest, a limit is reached, or Ctrl-C
    #[arg(long, conflicts_with = "optimal")]
    anytime: bool,
    /// Also write the plan here, and each better one as soon as it is found
    #[arg(long, value_name = "FILE")]
    plan_file: Option<PathBuf>,
    /// Use a teaching method, for small STRIPS tasks
    #[arg(long, conflicts_with_all = ["optimal", "anytime"], value_parser = hanoi::methods(|it| *it != Method::Reduction))]
    method: Option<Method>,
    /// The cut-off of --method forward [default: 8]
    #[arg(long, value_name = "STEPS", requires = "method")]
    depth: Option<usize>,
    /// Also print what the teaching method did
    #[arg(long, requires = "method")]
    trace: bool,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: &Args, seed: u64) -> Result<Answer> {
    let (start, budget) = (Instant::now(), args.limits.start()?);
    if let Some(file) = &args.plan_file {
        plan_file::check(file, [&args.domain, &args.problem].into_iter().flatten())?;
    }
    let task = match (&args.factored, &args.domain, &args.problem) {
        (Some(folder), ..) => input::factored_task(folder)?,
        (None, Some(domain), Some(problem)) => input::task(domain, problem)?,
        _ => bail!("give a domain and a problem, or --factored"),
    };
    let mut written = Ok(());
    let mut on_solution = |solution: &Solution| {
        if args.anytime {
            let found = steps_and_cost(solution.plan.steps.len(), solution.cost);
            eprintln!("{:.2} s: {found}", start.elapsed().as_secs_f64());
        }
        if let Some(file) = &args.plan_file {
            written = plan_file::write(file, &plan_text(solution));
        }
    };
    let mode = match (args.optimal, args.anytime) {
        (true, _) => Mode::Optimal,
        (_, true) => Mode::Anytime,
        _ => Mode::First,
    };
    let answer = if let Some(method) = args.method {
        let attempt = furnplan_hanoi::solve(&task, hanoi::settings(method, args.depth, args.trace)?, &budget)?;
        if let Outcome::Solved { solution, .. } = &attempt.report.outcome {
            on_solution(solution);
        }
        hanoi::answer(&attempt, start)
    } else {
        let options = Options { seed, on_solution: Some(&mut on_solution), ..Options::new(mode) };
        answer(&solve(&task, &budget, options).context(Failure("planning failed"))?, start)
    };
    Ok(plan_file::unless_lost(answer, written))
}

fn plan_text(Solution { plan, cost }: &Solution) -> String {
    let steps: String = plan.steps.iter().map(|step| format!("{step}\n")).collect();
    format!("{steps}; {}\n", steps_and_cost(plan.steps.len(), *cost))
}

/// As text it is a plan file, with everything else in comments.
pub fn answer(Report { outcome, expanded }: &Report, start: Instant) -> Answer {
    let (status, exit_code, solution, remark) = match outcome {
        Outcome::Solved { solution, is_optimal: true } => ("solved", 0, Some(solution), "solved optimally".to_owned()),
        Outcome::Solved { solution, .. } => ("solved", 0, Some(solution), "solved".to_owned()),
        Outcome::Unsolvable => ("unsolvable", UNSOLVABLE, None, "unsolvable: no plan exists".to_owned()),
        Outcome::GaveUp { stop, best } => ("gave_up", GAVE_UP, best.as_ref(), format!("gave up: {stop}")),
    };
    let seconds = start.elapsed().as_secs_f64();
    let text = format!(
        "{}; {remark} ({expanded} states expanded, {seconds:.3} s)",
        solution.map(plan_text).unwrap_or_default()
    );
    let json = json!({
        "status": status,
        "plan": solution.iter().flat_map(|solution| &solution.plan.steps).map(ToString::to_string).collect::<Vec<_>>(),
        "cost": solution.and_then(|solution| solution.cost).map(number),
        "optimal": matches!(outcome, Outcome::Solved { is_optimal: true, .. }),
        "reason": if let Outcome::GaveUp { stop, .. } = outcome { Some(stop.to_string()) } else { None },
        "expanded": expanded,
        "seconds": seconds,
    });
    Answer::new(text, json).with_exit_code(exit_code)
}
