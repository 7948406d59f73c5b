//! The executor, and each kind of tick that it runs.

mod block_on;
mod builder;
mod chores;
mod executor;
mod flush;
mod phase;
mod shutdown;
mod tick;

pub use builder::Builder;
pub use executor::Executor;
