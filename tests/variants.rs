//! Three agents and FurnLift.
