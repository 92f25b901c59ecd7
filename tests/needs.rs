//! Some tests need what a fresh clone may lack. They say so and pass, unless `FURNMOVE_REQUIRE`
//! lists the missing thing, as it does in CI.

use std::io::Write;

/// docs/architecture.md lists the names for `what`.
pub fn skip(what: &str, reason: impl std::fmt::Display) {
    let required = std::env::var("FURNMOVE_REQUIRE").unwrap_or_default();
    assert!(!required.split(',').any(|name| name == what), "FURNMOVE_REQUIRE lists {what}, but {reason}");
    // Written directly, because the test harness hides `eprintln!` for a test that passes.
    let _ = writeln!(
        std::io::stderr(),
        "SKIPPED {} (needs {what}): {reason}",
        std::thread::current().name().unwrap_or("a test")
    );
}
