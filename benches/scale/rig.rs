//! An executor whose frames are timed from outside.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use framewise::{Executor, FrameReport, yield_if_needed};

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

    pub fn get(&self) -> usize {
        self.0.get()
    }
}

pub fn spin(length: Duration) {
    let start = Instant::now();
    while start.elapsed() < length {}
}

pub const SMALL_STEP: Duration = Duration::from_micros(10);

/// Takes all the time that it is given, in small steps.
pub async fn grind(steps: Done) {
    loop {
        spin(SMALL_STEP);
        steps.add();
        yield_if_needed().await;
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
        self.tick(Executor::run_until)
    }

    fn tick(&mut self, run: impl Fn(&mut Executor, Instant) -> FrameReport) -> FrameReport {
        let (before, start) = (heap(), Instant::now());
        let report = run(&mut self.executor, start + BUDGET);
        let taken = start.elapsed();
        self.figures.frames += 1;
        self.figures.total += taken;
        self.figures.worst = self.figures.worst.max(taken);
        self.figures.allocations += heap().allocations - before.allocations;
        report
    }

    /// Runs frames until `items` more are done, all of which must be ready in the next.
    pub fn complete(&mut self, items: usize) {
        self.complete_by(items, Executor::run_until);
    }

    /// The same, with another kind of tick.
    pub fn complete_by(
        &mut self,
        items: usize,
        run: impl Fn(&mut Executor, Instant) -> FrameReport,
    ) {
        let before = self.done.get();
        while self.done.get() - before < items {
            let report = self.tick(&run);
            assert!(
                report.deferred > 0 || self.done.get() - before >= items,
                "work is left after {report}"
            );
        }
        self.figures.items += self.done.get() - before;
    }

    /// Runs frames until `items` are done, where some are not ready yet.
    pub fn await_items(&mut self, items: usize) {
        while self.done.get() < items {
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
