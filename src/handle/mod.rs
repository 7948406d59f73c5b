//! What a game holds to start, own and steer its work.

mod group;
mod job;
mod remote;
mod spawner;
mod task;

pub use group::Group;
pub use job::Job;
pub use remote::{Remote, RemoteTask};
pub use spawner::{Spawner, spawn, spawn_blocking, spawn_job};
pub use task::Task;
