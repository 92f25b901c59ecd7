//! Language models on planning tasks, with and without tools.
