//! Jobs: when they start, in what order, and when their results show.

#[path = "../support/panics.rs"]
mod panics;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/workers.rs"]
mod workers;

mod anywhere;
mod cancellation;
mod giving_way;
mod holding;
mod order;
mod pool;
mod results;
mod resume_while;
mod settings;
mod sliced;
