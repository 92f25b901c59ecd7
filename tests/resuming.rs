//! Runs that are stopped, killed or starved, and go on.
