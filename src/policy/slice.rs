//! How tasks of one lane take turns: deficit round robin.

use crate::base::{NEVER, Nanos};

/// A slice this long, about two seconds, never ends.
const ENDLESS: i32 = i32::MAX;
/// A long step can run up a debt of a tick's length, kept within this many slices. Beyond that, a
/// hiccup is forgiven.
const MAX_DEBT: [i32; 2] = [8, 64];

/// The further slices that a task may take after a wait. So a system that is split into steps keeps
/// the place that it would have with one step.
const EXTENSIONS: u8 = 3;

#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed)] // Every task has one, and fills the bytes that padding would take.
pub(crate) struct Slice {
    length: i32,
    /// What is left of the slice. It is negative after a step that ran over.
    credit: i32,
    /// How many more it may take before it goes behind the tasks that grind.
    extensions: u8,
}

impl Slice {
    pub(crate) const DEFAULT: Nanos = 250_000;

    /// Even a free turn is charged, or tasks that wake each other would never make way on a clock that
    /// is coarse or manual.
    pub(super) const LEAST_CHARGE: Nanos = 1_000;

    pub(crate) fn new(length: Nanos) -> Self {
        let length = i32::try_from(length).unwrap_or(ENDLESS).max(1);
        Self { length, credit: length, extensions: 0 }
    }

    #[inline]
    pub(crate) fn is_endless(self) -> bool {
        self.length == ENDLESS
    }

    #[inline]
    pub(crate) fn is_spent(self) -> bool {
        self.credit <= 0
    }

    /// What is left of the slice. If it `must_end`, an endless one counts as a default one.
    #[inline]
    pub(crate) fn left(self, must_end: bool) -> Nanos {
        match (self.is_endless(), must_end) {
            (false, _) => self.credit.max(0) as Nanos,
            (true, false) => NEVER,
            (true, true) => Self::DEFAULT,
        }
    }

    /// Pays for a turn in a tick that is `tick` long.
    #[inline]
    pub(crate) fn charge(&mut self, cost: Nanos, tick: impl FnOnce() -> Nanos) {
        let cost = cost.max(Self::LEAST_CHARGE);
        match i32::try_from(cost) {
            Ok(cost) if cost < self.credit => self.credit -= cost,
            _ => self.run_into_debt(cost, tick()),
        }
    }

    fn run_into_debt(&mut self, cost: Nanos, tick: Nanos) {
        if self.is_endless() {
            self.credit = ENDLESS;
            return;
        }
        let [least, most] = MAX_DEBT.map(|slices| self.length.saturating_mul(slices));
        let limit = i32::try_from(tick).unwrap_or(i32::MAX).clamp(least, most);
        self.credit =
            i64::from(self.credit).saturating_sub_unsigned(cost).max((-limit).into()) as i32;
    }

    /// Adds the slice that a trip to the back of the queue earns.
    #[inline]
    pub(crate) fn top_up(&mut self) {
        self.credit = self.credit.min(0) + self.length;
    }

    /// Tops up a spent slice out of its extensions. Says whether they were enough.
    pub(crate) fn extend(&mut self) -> bool {
        while self.is_spent() && self.extensions > 0 {
            self.extensions -= 1;
            self.top_up();
        }
        !self.is_spent()
    }

    /// Gives a whole slice after a wait, and forgets any debt.
    #[inline]
    pub(crate) fn reset(&mut self) {
        (self.credit, self.extensions) = (self.length, EXTENSIONS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounds_to_repay(cost: Nanos, tick: Nanos) -> usize {
        let mut slice = Slice::new(250_000);
        slice.charge(cost, || tick);
        let mut rounds = 0;
        while slice.is_spent() && rounds < 100 {
            slice.top_up();
            rounds += 1;
        }
        rounds
    }

    #[test]
    fn what_is_left_of_a_slice_is_kept_but_never_hoarded() {
        let mut slice = Slice::new(250_000);
        slice.charge(100_000, || 0);
        assert_eq!(slice.left(false), 150_000);
        slice.charge(0, || 0);
        assert_eq!(slice.left(false), 150_000 - Slice::LEAST_CHARGE);
        slice.top_up();
        assert_eq!(slice.left(false), 250_000);
        slice.charge(900_000, || 0);
        assert_eq!(slice.left(false), 0);
        slice.reset();
        assert_eq!(slice.left(false), 250_000);
    }

    #[test]
    fn a_long_step_is_paid_for_in_rounds_up_to_a_limit() {
        let costs = [249_999, 250_000, 900_000, u64::MAX];
        assert_eq!(costs.map(|cost| rounds_to_repay(cost, 0)), [0, 1, 3, 9]);
        assert_eq!([5_000_000, NEVER].map(|tick| rounds_to_repay(NEVER, tick)), [21, 65]);
    }

    #[test]
    fn the_extreme_slices_work() {
        let mut endless = Slice::new(NEVER);
        endless.charge(NEVER, || 0);
        assert!(!endless.is_spent());
        assert_eq!(endless.left(false), NEVER);
        assert_eq!(endless.left(true), Slice::DEFAULT);
        assert!(!Slice::new(0).is_spent());
    }
}
