//! Making the executor, and taking it out of the world to run it.

use std::io::{self, Write};

use bevy_app::App;
use bevy_ecs::prelude::*;
use framewise::{Builder, Executor, TaskError, TaskInfo};
use log::LevelFilter;

use crate::sealed::Sealed;
use crate::spawn::Tasks;
use crate::wait;
use crate::wake::Bell;

/// Chooses the settings of the plugin's executor.
pub trait ConfigureExecutor: Sealed {
    /// Makes the executor from the builder that `configure` returns. Call it once, before adding
    /// [`FramewisePlugin`](crate::FramewisePlugin).
    ///
    /// The builder comes with two settings: `on_failure` writes to Bevy's log, and `on_wake` tells
    /// [`FramewiseWakePlugin`](crate::FramewiseWakePlugin). Setting either replaces that. An executor
    /// that is given to `App::insert_non_send` instead has neither.
    ///
    /// ```
    /// # use {bevy_app::prelude::*, bevy_time::TimePlugin, std::time::Duration};
    /// use framewise_bevy::prelude::*;
    ///
    /// App::new()
    ///     .configure_executor(|builder| builder.worker_threads(2))
    ///     .add_plugins((TimePlugin, FramewisePlugin { budget: Duration::from_millis(2) }));
    /// ```
    ///
    /// # Panics
    ///
    /// If the app has an executor already.
    #[track_caller]
    fn configure_executor(&mut self, configure: impl FnOnce(Builder) -> Builder) -> &mut Self;
}

impl ConfigureExecutor for App {
    fn configure_executor(&mut self, configure: impl FnOnce(Builder) -> Builder) -> &mut Self {
        assert!(
            !self.world().contains_non_send::<Executor>(),
            "`configure_executor` was called on an app that has an executor; call it once, before \
             adding `FramewisePlugin`"
        );
        let bell = self.world_mut().get_resource_or_init::<Bell>().clone();
        let builder = Executor::builder().on_failure(log_failure).on_wake(move || bell.ring());
        self.insert_non_send(configure(builder).build())
    }
}

pub(crate) fn build(app: &mut App) {
    if !app.init_resource::<Bell>().world().contains_non_send::<Executor>() {
        app.configure_executor(|builder| builder);
    }
}

fn log_failure(task: &TaskInfo, error: &TaskError) {
    let verb = if error.is_panic() { "panicked" } else { "failed" };
    let (name, at) = (task.name().unwrap_or("a task"), task.spawned_at());
    let line = format!("{name} (spawned at {}:{}) {verb}: {error}", at.file(), at.line());
    // An app with no `LogPlugin` has no log, and the failure must not be lost.
    if log::max_level() == LevelFilter::Off {
        _ = writeln!(io::stderr(), "framewise: {line}");
    } else {
        log::error!(target: "framewise", "{line}");
    }
}

/// Calls `run` with the world lent to tasks.
///
/// The executor is out of the world meanwhile. So if a task runs one of the plugin's schedules
/// itself, as a replay might, that gives `None` and runs no tasks.
pub(crate) fn run_tasks<R>(world: &mut World, run: impl FnOnce(&mut Executor) -> R) -> Option<R> {
    let mut taken = Taken { executor: world.remove_non_send(), world };
    let (world, executor) = (&mut *taken.world, taken.executor.as_mut()?);
    wait::relay_messages(world);
    world.resource::<Bell>().begin_tick();
    let loan = world.non_send::<Tasks>().loan();
    Some(loan.lend(world, || run(executor)))
}

/// Puts the executor back even after a panic, as Bevy catches those and may go on.
struct Taken<'w> {
    world: &'w mut World,
    executor: Option<Executor>,
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        if let Some(executor) = self.executor.take() {
            self.world.insert_non_send(executor);
        }
    }
}
