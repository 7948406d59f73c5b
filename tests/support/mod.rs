//! A game loop on the manual clock: a 2 ms budget, and frames 16 ms apart.
#![allow(dead_code, reason = "each test file uses its own part of this")]

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::rc::Rc;
use std::time::Duration;

use framewise::{
    Builder, Executor, FrameReport, ManualClock, Priority, Spawner, TaskInfo, yield_frame,
    yield_if_needed,
};

pub const BUDGET: Duration = ms(2);
pub const PERIOD: Duration = ms(16);

pub const fn us(micros: u64) -> Duration {
    Duration::from_micros(micros)
}

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// The share of `reports` that returned after the deadline.
pub fn late(reports: &[FrameReport]) -> f64 {
    reports.iter().filter(|report| !report.overrun.is_zero()).count() as f64 / reports.len() as f64
}

/// The share of the budget that `reports` used, overruns not counted.
pub fn used(reports: &[FrameReport]) -> f64 {
    let total: Duration = reports.iter().map(|report| report.elapsed - report.overrun).sum();
    total.div_duration_f64(BUDGET * reports.len() as u32)
}

/// A location without its column.
pub fn place(at: &Location<'_>) -> String {
    format!("{}:{}", at.file(), at.line())
}

/// The place that is `lines` below this call.
#[track_caller]
pub fn below(lines: u32) -> String {
    format!("{}:{}", Location::caller().file(), Location::caller().line() + lines)
}

/// An executor, its clock, and the failures that it has reported.
pub struct Game {
    pub executor: Executor,
    pub clock: ManualClock,
    /// Each failure's task, and its message.
    pub failures: Log<(TaskInfo, String)>,
}

impl Game {
    pub fn new() -> Self {
        Self::with(|builder| builder)
    }

    pub fn with(configure: impl FnOnce(Builder) -> Builder) -> Self {
        let (clock, failures) = (ManualClock::new(), Log::default());
        let log = failures.clone();
        let builder = Executor::builder()
            .manual_clock(clock.clone())
            .on_failure(move |task, error| log.push((task.clone(), error.to_string())));
        Self { executor: configure(builder).build(), clock, failures }
    }

    /// Runs one frame, and moves the clock to the start of the next.
    pub fn frame(&mut self) -> FrameReport {
        self.frame_with(BUDGET)
    }

    pub fn frame_with(&mut self, budget: Duration) -> FrameReport {
        let report = self.executor.run_for(budget);
        self.clock.advance(PERIOD.saturating_sub(report.elapsed));
        report
    }

    pub fn frames(&mut self, count: usize) -> Vec<FrameReport> {
        (0..count).map(|_| self.frame()).collect()
    }

    /// Runs frames until `done`, and returns how many that took. Panics if `limit` are not enough.
    #[track_caller]
    pub fn frames_until(&mut self, limit: usize, mut done: impl FnMut() -> bool) -> usize {
        for count in 0..limit {
            if done() {
                return count;
            }
            self.frame();
        }
        assert!(done(), "not done after {limit} frames");
        limit
    }

    /// Returns work of so many `steps`, which each check the budget and then cost `step`.
    pub fn work(&self, steps: usize, step: Duration) -> impl Future<Output = ()> + use<> {
        let clock = self.clock.clone();
        async move {
            for _ in 0..steps {
                yield_if_needed().await;
                clock.advance(step);
            }
        }
    }

    #[track_caller]
    pub fn at(&self, priority: Priority) -> Spawner {
        self.executor.spawner().with_priority(priority)
    }

    /// Spawns an endless loop of steps that cost `step`, and counts them.
    #[track_caller]
    pub fn grinder(&self, spawner: &Spawner, step: Duration) -> Counter {
        self.varying_grinder(spawner, move || step)
    }

    #[track_caller]
    pub fn varying_grinder(
        &self,
        spawner: &Spawner,
        mut step: impl FnMut() -> Duration + 'static,
    ) -> Counter {
        let (clock, steps) = (self.clock.clone(), Counter::default());
        let counter = steps.clone();
        let grind = async move {
            loop {
                clock.advance(step());
                steps.add();
                yield_if_needed().await;
            }
        };
        spawner.spawn(grind).detach();
        counter
    }

    /// Spawns a task with one step that costs `step` in each frame, and counts them.
    #[track_caller]
    pub fn per_frame(&self, spawner: &Spawner, step: Duration) -> Counter {
        let (clock, steps) = (self.clock.clone(), Counter::default());
        let counter = steps.clone();
        let animate = async move {
            loop {
                clock.advance(step);
                steps.add();
                yield_frame().await;
            }
        };
        spawner.spawn(animate).detach();
        counter
    }
}

impl Deref for Game {
    type Target = Executor;

    fn deref(&self) -> &Executor {
        &self.executor
    }
}

impl DerefMut for Game {
    fn deref_mut(&mut self) -> &mut Executor {
        &mut self.executor
    }
}

#[derive(Clone, Debug, Default)]
pub struct Counter(Rc<Cell<usize>>);

impl Counter {
    pub fn add(&self) {
        self.0.set(self.0.get() + 1);
    }

    pub fn get(&self) -> usize {
        self.0.get()
    }

    /// Returns the count, and starts again from zero.
    pub fn take(&self) -> usize {
        self.0.take()
    }
}

/// What happened, in order.
#[derive(Debug)]
pub struct Log<T>(Rc<RefCell<Vec<T>>>);

impl<T> Log<T> {
    pub fn push(&self, entry: T) {
        self.0.borrow_mut().push(entry);
    }

    pub fn len(&self) -> usize {
        self.0.borrow().len()
    }

    pub fn take(&self) -> Vec<T> {
        self.0.take()
    }
}

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self(Rc::default())
    }
}

/// Calls a closure when it is dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
