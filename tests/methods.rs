//! The paper's methods, each one config away.
