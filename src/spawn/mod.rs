//! Starting work: from the executor's thread, inside a group, or from any other thread.

mod group;
mod remote;
mod spawner;

pub use group::{Group, Join};
pub use remote::{Remote, RemoteTask};
pub use spawner::{Spawner, spawn, spawn_blocking};
