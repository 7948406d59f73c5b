//! Measuring two things in alternation, so that a noisy machine treats both alike.

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;
use std::time::{Duration, Instant};

const PAIRS: usize = 41;
const SAMPLE: Duration = Duration::from_millis(10);

/// Counts operations where they happen, so that every subject is credited only with what it did.
#[derive(Clone, Default)]
pub struct Count(Rc<Tally>);

#[derive(Default)]
struct Tally {
    operations: Cell<u64>,
    excluded: Cell<u64>,
}

impl Count {
    #[inline]
    pub fn add(&self) {
        self.0.operations.set(self.get() + 1);
    }

    /// For operations that another thread has done.
    pub fn add_many(&self, operations: u64) {
        self.0.operations.set(self.get() + operations);
    }

    /// Leaves out of the measurement some time that was the load's own, and not the subject's.
    #[inline]
    pub fn exclude(&self, nanos: u64) {
        self.0.excluded.set(self.0.excluded.get() + nanos);
    }

    pub fn excluded(&self) -> u64 {
        self.0.excluded.get()
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.operations.get()
    }

    pub fn of(self, frame: impl FnMut() + 'static) -> Subject {
        Subject { count: self, frame: Box::new(frame) }
    }
}

/// Something to measure: a frame, and the count of what it does.
pub struct Subject {
    count: Count,
    frame: Box<dyn FnMut()>,
}

impl Subject {
    /// Runs frames for a while, and returns the nanoseconds for one operation.
    fn sample(&mut self) -> f64 {
        let start = Instant::now();
        while start.elapsed() < SAMPLE || self.count.get() == 0 {
            (self.frame)();
        }
        let (taken, tally) = (start.elapsed().as_nanos() as f64, &self.count.0);
        (taken - tally.excluded.take() as f64) / tally.operations.take() as f64
    }
}

/// Medians over the pairs. Times are nanoseconds for one operation.
pub struct Comparison {
    pub first: f64,
    pub second: f64,
    /// `second / first`, taken within each pair.
    pub ratio: f64,
    /// `second - first`, likewise.
    pub difference: f64,
}

/// How many times as fast the first is, in bold where the second wins, and then both times.
impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bold = if self.ratio < 1.0 { "**" } else { "" };
        write!(f, "{bold}{:.2}x{bold} ({}, {})", self.ratio, nanos(self.first), nanos(self.second))
    }
}

/// Nanoseconds, with a decimal only where it matters.
pub fn nanos(time: f64) -> String {
    if time < 20.0 { format!("{time:.1}") } else { crate::support::commas(time.round() as usize) }
}

pub fn alternate(mut first: Subject, mut second: Subject) -> Comparison {
    let mut pair = |index: usize| {
        if index.is_multiple_of(2) {
            (first.sample(), second.sample())
        } else {
            let second = second.sample();
            (first.sample(), second)
        }
    };
    // The first pair warms up.
    let pairs: Vec<_> = (0..=PAIRS).map(&mut pair).skip(1).collect();
    let of = |value: fn(&(f64, f64)) -> f64| median(pairs.iter().map(value).collect());
    Comparison {
        first: of(|pair| pair.0),
        second: of(|pair| pair.1),
        ratio: of(|pair| pair.1 / pair.0),
        difference: of(|pair| pair.1 - pair.0),
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
