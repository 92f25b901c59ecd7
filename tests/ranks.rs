//! Training and evaluation over several ranks.
