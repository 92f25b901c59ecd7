//! A domain, then a problem: what parses is also grounded, and its goal evaluated.
#![no_main]

use std::time::Duration;

use furnplan_pddl::factored::Part;
use furnplan_pddl::ground::ground;
use furnplan_pddl::{Budget, Plan, Source, Task, validate};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let (domain, problem) = text.split_at(text.rfind("(define").unwrap_or(text.len()));
    let part = Part {
        agent: "driver".into(),
        domain: Source::new("domain", domain),
        problem: Source::new("problem", problem),
    };
    for task in [Task::parse(&part.domain, &part.problem), Task::factored(&[part])].into_iter().flatten() {
        let budget = Budget::default().with_time(Duration::from_millis(100));
        let _ = (validate(&task, &Plan::default(), &budget), ground(&task, &budget));
    }
});
