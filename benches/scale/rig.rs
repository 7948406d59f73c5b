//! An executor whose frames are timed from outside.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use framewise::{Executor, FrameReport};

use crate::heap::heap;

pub const BUDGET: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Figures {
    pub frames: usize,
    pub worst: Duration,
    pub total: Duration,
    pub items: usize,
    /// On the executor's thread, inside frames.
    pub allocations: usize,
    pub worst_call: Option<Duration>,
}

/// Counts the items of work that have been done.
#[derive(Clone, Default)]
pub struct Done(Rc<Cell<usize>>);

impl Done {
    pub fn add(&self) {
        self.0.set(self.0.get() + 1);
    }
}

pub struct Rig {
    pub executor: Executor,
    pub done: Done,
    pub figures: Figures,
}

impl Rig {
    pub fn new() -> Self {
        let mut executor = Executor::new();
        executor.set_frame_delta(Some(Duration::ZERO));
        Self { executor, done: Done::default(), figures: Figures::default() }
    }

    /// Runs every ready task, off the clock.
    pub fn settle(&mut self) {
        self.executor.run_for(Duration::MAX);
        self.done.0.take();
    }

    pub fn frame(&mut self) -> FrameReport {
        let (before, start) = (heap(), Instant::now());
        let report = self.executor.run_until(start + BUDGET);
        let taken = start.elapsed();
        self.figures.frames += 1;
        self.figures.total += taken;
        self.figures.worst = self.figures.worst.max(taken);
        self.figures.allocations += heap().allocations - before.allocations;
        report
    }

    /// Runs frames until `items` more are done, all of which must be ready in the next.
    pub fn complete(&mut self, items: usize) {
        let before = self.done.0.get();
        while self.done.0.get() - before < items {
            let report = self.frame();
            assert!(
                report.deferred > 0 || self.done.0.get() - before >= items,
                "work is left after {report}"
            );
        }
        self.figures.items += self.done.0.get() - before;
    }

    /// Runs frames until `items` are done, where some are not ready yet.
    pub fn await_items(&mut self, items: usize) {
        while self.done.0.get() < items {
            self.frame();
        }
        self.figures.items += items;
    }

    /// Times a call that must return at once.
    pub fn call(&mut self, call: impl FnOnce()) {
        let start = Instant::now();
        call();
        self.figures.worst_call = self.figures.worst_call.max(Some(start.elapsed()));
    }
}
