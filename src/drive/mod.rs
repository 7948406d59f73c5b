//! The executor, and each kind of tick that it runs.

mod block_on;
mod builder;
mod chores;
mod executor;
mod flush;
mod phase;
mod resume;
mod shutdown;
mod tick;
mod waiting;

pub use builder::Builder;
pub use executor::Executor;
