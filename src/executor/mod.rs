//! Running the executor: ticks, and the public types that start and stop them.

mod block_on;
mod builder;
mod chores;
mod flush;
mod handle;
mod shutdown;
mod tick;

pub use builder::Builder;
pub use handle::Executor;
