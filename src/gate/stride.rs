//! A loop of tiny steps at one line, checked against the clock's bare counts.
//!
//! The processor finishes what follows one read of its counter before it makes the next. So turning
//! each count into a time would add a quarter to the cost of the loop.

use std::cell::Cell;
use std::ptr;

use crate::policy::{Nanos, TINY};
use crate::report::Line;
use crate::time::clock::{Anchor, Clock};

#[derive(Default)]
pub(super) struct Stride {
    /// `None` while it is closed.
    at: Cell<Option<Line>>,
    /// Counts from the anchor: to the start of the last step, and to the first that may not start.
    last: Cell<u64>,
    stop: Cell<u64>,
    /// The counts in which a step is tiny.
    tiny: Cell<u64>,
    anchor: Cell<Anchor>,
}

impl Stride {
    /// Lets tiny steps `at` a line go on until `stop`. The first begins at the `anchor`.
    pub(super) fn open(&self, at: Line, anchor: Anchor, stop: Nanos) {
        self.at.set(Some(at));
        self.last.set(0);
        self.stop.set(anchor.counts_until(stop));
        self.tiny.set(anchor.counts_in(TINY));
        self.anchor.set(anchor);
    }

    /// Whether the last step was tiny, and another may start. A counter that has jumped says no.
    #[inline(always)]
    pub(super) fn pass(&self, at: Line, clock: &Clock) -> bool {
        if !self.at.get().is_some_and(|open| ptr::eq(open, at)) {
            return false;
        }
        let counts = clock.count().wrapping_sub(self.anchor.get().count());
        let pass =
            counts < self.stop.get() && counts.wrapping_sub(self.last.get()) < self.tiny.get();
        if pass {
            self.last.set(counts);
        }
        pass
    }

    /// Returns when the last step began, if it was open.
    #[inline]
    pub(super) fn close(&self) -> Option<Nanos> {
        self.at.take().map(|_| self.anchor.get().time_after(self.last.get()))
    }
}

#[cfg(test)]
mod tests {
    use std::panic::Location;
    use std::time::Duration;

    use super::*;
    use crate::ManualClock;

    #[test]
    fn tiny_steps_at_one_line_pass_until_the_stop() {
        let (manual, stride, at) = (ManualClock::new(), Stride::default(), Location::caller());
        let clock = Clock::new(Some(manual.clone()));
        let passes_after = |step| {
            manual.advance(Duration::from_nanos(step));
            stride.pass(at, &clock)
        };
        assert!(!passes_after(5), "closed");

        stride.open(at, clock.anchor().unwrap(), 2 * TINY + 4);
        assert!(!stride.pass(Location::caller(), &clock));
        assert_eq!([TINY - 1, TINY - 1, 1].map(passes_after), [true, true, false]);
        assert_eq!([stride.close(), stride.close()], [Some(2 * TINY + 3), None]);

        stride.open(at, clock.anchor().unwrap(), Nanos::MAX);
        assert_eq!([0, TINY].map(passes_after), [true, false]);
    }
}
