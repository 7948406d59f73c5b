//! Nothing starves, no backlog grows, and frames do not idle beside work that would fit.

mod backlog;
mod blocking;
mod branches;
mod depth;
mod estimates;
mod fairness;
mod flushes;
mod overhead;
mod rotation;
mod shared;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/workers.rs"]
mod workers;
