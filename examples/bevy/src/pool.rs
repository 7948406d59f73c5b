//! Jobs on Bevy's threads.

use bevy_tasks::{AsyncComputeTaskPool, TaskPool};

/// Runs the executor's jobs on Bevy's `AsyncComputeTaskPool`, so that framewise starts no threads.
/// Give it to [`Builder::external_pool`](framewise::Builder::external_pool).
///
/// ```
/// # use {bevy_app::prelude::*, bevy_time::TimePlugin, std::time::Duration};
/// use framewise_bevy::{async_compute_pool, prelude::*};
///
/// App::new()
///     .configure_executor(|builder| builder.external_pool(async_compute_pool))
///     .add_plugins((TimePlugin, FramewisePlugin { budget: Duration::from_millis(2) }));
/// ```
///
/// Jobs still start by priority, and their results still arrive inside the budget.
///
/// Use it only with Bevy's `multi_threaded` feature, and not on the web. Otherwise that pool has no
/// threads, and runs each job on the main thread whatever the budget.
pub fn async_compute_pool(work: Box<dyn FnOnce() + Send>) {
    AsyncComputeTaskPool::get_or_init(TaskPool::default).spawn(async move { work() }).detach();
}
