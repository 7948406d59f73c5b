//! Jobs: when they start, in what order, and when their results show.

#[path = "../support/panics.rs"]
mod panics;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/workers.rs"]
mod workers;

mod cancellation;
mod order;
mod pool;
mod results;
mod settings;
