//! Jobs: when they start, in what order, and when their results show.

#[path = "../failures/panics.rs"]
mod panics;
#[path = "../support/mod.rs"]
mod support;
mod workers;

mod cancellation;
mod order;
mod pool;
mod results;
