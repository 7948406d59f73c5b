//! Tasks: starting them, owning them, and how they fail.

pub(crate) mod cell;
pub(crate) mod error;
pub(crate) mod failures;
pub(crate) mod followers;
mod handle;
pub(crate) mod lending;
mod remote;
pub(crate) mod slot;
mod spawner;
mod supervised;

pub use handle::Task;
pub use remote::{Remote, RemoteTask};
pub use spawner::{Spawner, spawn, spawn_blocking};
