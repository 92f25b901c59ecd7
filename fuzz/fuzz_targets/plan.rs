//! A plan: what parses is also validated.
#![no_main]

use std::sync::LazyLock;

use furnplan_pddl::{Budget, Plan, Source, Task, validate};

static TASK: LazyLock<Task> = LazyLock::new(|| {
    let domain = Source::new("domain", include_str!("../../examples/planning/sofa/domain.pddl"));
    let problem = Source::new("problem", include_str!("../../examples/planning/sofa/problem.pddl"));
    Task::parse(&domain, &problem).expect("the example parses")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(plan) = Plan::parse(&Source::new("plan", &String::from_utf8_lossy(bytes))) {
        let _ = validate(&TASK, &plan, &Budget::default());
    }
});
