//! The executor: its ticks, and the core that connects all the other parts.

mod block_on;
mod builder;
mod chores;
mod core;
pub(crate) mod current;
mod flush;
mod handle;
mod phase;
mod shutdown;
mod tick;

pub use builder::Builder;
pub(crate) use flush::Errand;
pub use handle::Executor;

pub(crate) use self::core::{Core, Message};
