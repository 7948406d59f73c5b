//! Tasks: starting them, owning them, and how they fail.

pub(crate) mod error;
mod handle;
mod remote;
mod spawner;

pub use handle::Task;
pub use remote::{Remote, RemoteTask};
pub use spawner::{Spawner, spawn, spawn_blocking};
