//! Interleavings of the executor's thread with a few others, through the public API.
//!
//! Loom reports a lost wake-up as a deadlock. It cannot model a wait with a timeout, so the models
//! wait with `flush`, with drop, or on a [`Flag`].

mod external;
mod jobs;
mod remote;
mod wakes;
mod yielding;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use framewise::{Builder, Executor, ManualClock};
use loom::sync::{Condvar, Mutex};
use loom::thread::{self, ThreadId};

const BUDGET: Duration = Duration::from_millis(2);

fn check(model: impl Fn() + Send + Sync + 'static) {
    explore(3, model);
}

/// For a model that would take minutes at the usual depth.
fn check_large(model: impl Fn() + Send + Sync + 'static) {
    explore(2, model);
}

/// Tries every schedule with up to so many preemptions, or `LOOM_MAX_PREEMPTIONS`.
fn explore(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.max_branches = 10_000;
    let model = Arc::new(model);
    builder.check(move || {
        let model = model.clone();
        // Loom's first thread has too small a stack for a tick.
        let main = thread::Builder::new().stack_size(1 << 16).spawn(move || model());
        main.unwrap().join().unwrap();
    });
}

fn builder() -> Builder {
    Executor::builder()
        .manual_clock(ManualClock::new())
        .on_failure(|task, error| panic!("{task} failed: {error}"))
}

/// Loom does not see it, so it orders nothing that the library has not.
#[derive(Clone, Default)]
struct Count(Arc<AtomicUsize>);

impl Count {
    fn add(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    /// A value that adds one when it is dropped.
    fn on_drop(&self) -> Counted {
        Counted(self.clone(), None)
    }

    /// The same, but it counts only if it is dropped on this thread.
    fn on_drop_here(&self) -> Counted {
        Counted(self.clone(), Some(thread::current().id()))
    }
}

struct Counted(Count, Option<ThreadId>);

impl Drop for Counted {
    fn drop(&mut self) {
        if self.1.is_none_or(|home| home == thread::current().id()) {
            self.0.add();
        }
    }
}

#[derive(Clone, Default)]
struct Flag(Arc<(Mutex<bool>, Condvar)>);

impl Flag {
    fn raise(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_one();
    }

    /// Waits for it to be raised, and lowers it.
    fn take(&self) {
        let mut raised = self.0.0.lock().unwrap();
        while !std::mem::take(&mut *raised) {
            raised = self.0.1.wait(raised).unwrap();
        }
    }
}

/// A game loop that sleeps whenever the executor says that it may.
struct IdleLoop {
    executor: Executor,
    bell: Flag,
}

impl IdleLoop {
    fn new(builder: Builder) -> Self {
        let bell = Flag::default();
        let rope = bell.clone();
        Self { executor: builder.on_wake(move || rope.raise()).build(), bell }
    }

    fn run_until(&mut self, done: impl Fn() -> bool) {
        loop {
            self.executor.run_for(BUDGET);
            if done() {
                return;
            }
            if self.executor.next_tick().is_none() {
                self.bell.take();
            }
        }
    }
}
