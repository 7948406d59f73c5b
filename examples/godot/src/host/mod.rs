//! An executor that follows Godot's frames and nodes. It knows nothing of GDScript.

mod node;
mod owner;
mod pause_watcher;

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::time::Duration;

use framewise::{Executor, FrameReport, Instant, Phase, Spawner};

pub use node::Framewise;
pub(crate) use owner::{Owner, Owners};
pub(crate) use pause_watcher::watch_pauses;

use crate::engine::log;

/// Stands for "no limit", and can still be added to an `Instant`.
pub(crate) const FOR_EVER: Duration = Duration::from_secs(1 << 30);

pub(crate) struct Host {
    /// Borrowed for the length of each tick, and `None` once the host is closed.
    executor: RefCell<Option<Executor>>,
    pub(crate) spawner: Spawner,
    pub(crate) physics: Phase,
    pub(crate) owners: Rc<Owners>,
}

impl Host {
    pub(crate) fn new() -> Rc<Self> {
        let executor = Executor::builder()
            .on_failure(|task, error| {
                let at = task.spawned_at();
                let name = task.name().unwrap_or("no node");
                log::error(at.file(), at.line(), &format!("A task of {name} failed: {error}"));
            })
            .build();
        Rc::new(Self {
            spawner: executor.spawner(),
            physics: Phase::new(),
            owners: Owners::new(executor.spawner()),
            executor: RefCell::new(Some(executor)),
        })
    }

    /// Returns `None` during a tick, and once the host is closed.
    pub(crate) fn executor(&self) -> Option<RefMut<'_, Executor>> {
        RefMut::filter_map(self.executor.try_borrow_mut().ok()?, Option::as_mut).ok()
    }

    /// Runs a frame of `delta` seconds, whose budget has been running since `start`.
    pub(crate) fn run_frame(&self, delta: f64, start: Instant, budget: Duration) -> FrameReport {
        // In the editor, a dialog that a task opens runs frames inside that task's tick.
        let Some(mut executor) = self.executor() else { return FrameReport::default() };
        self.owners.follow_all();
        // A negative `Engine.time_scale` gives a negative delta, and game time cannot run back.
        executor.set_frame_delta(Some(Duration::try_from_secs_f64(delta).unwrap_or_default()));
        executor.run_until(deadline(start, budget))
    }

    pub(crate) fn run_physics(&self, start: Instant, budget: Duration) -> FrameReport {
        let Some(mut executor) = self.executor() else { return FrameReport::default() };
        self.owners.follow_unchecked();
        executor.run_phase(&self.physics, deadline(start, budget))
    }

    /// Drops every task, and joins the executor's workers.
    pub(crate) fn close(&self) {
        let executor = self.executor.try_borrow_mut().ok().and_then(|mut held| held.take());
        drop(executor);
    }
}

/// Following the nodes counts against the budget, but however many there are, it leaves half.
fn deadline(start: Instant, budget: Duration) -> Instant {
    (start + budget).max(Instant::now() + budget / 2)
}
