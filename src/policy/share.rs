//! A task's share of the time of its priority: deficit round robin.

use super::{NEVER, Nanos};

/// A slice this long, about two seconds, never ends.
const ENDLESS: i32 = i32::MAX;
/// The debt that one long step can run up, in slices. Beyond it, a hiccup is forgiven.
const MAX_DEBT: i32 = 8;
/// Even a free turn is charged, or tasks that wake each other would never make way on a clock that
/// is coarse or manual.
const MIN_CHARGE: Nanos = 1_000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Share {
    slice: i32,
    /// What is left of the slice. It is negative after a step that ran over.
    credit: i32,
}

impl Share {
    pub(crate) const DEFAULT_SLICE: Nanos = 250_000;

    pub(crate) fn new(slice: Nanos) -> Self {
        let slice = i32::try_from(slice).unwrap_or(ENDLESS).max(1);
        Self { slice, credit: slice }
    }

    #[inline]
    pub(crate) fn is_endless(self) -> bool {
        self.slice == ENDLESS
    }

    #[inline]
    pub(crate) fn is_spent(self) -> bool {
        self.credit <= 0
    }

    /// When a turn that starts at `now` has used up the slice. If it `must_end`, an endless slice
    /// counts as a default one.
    #[inline]
    pub(crate) fn slice_end(self, now: Nanos, must_end: bool) -> Nanos {
        match (self.is_endless(), must_end) {
            (false, _) => now.saturating_add(self.credit.max(0) as Nanos),
            (true, false) => NEVER,
            (true, true) => now.saturating_add(Self::DEFAULT_SLICE),
        }
    }

    #[inline]
    pub(crate) fn charge(&mut self, cost: Nanos) {
        if !self.is_endless() {
            let cost = i32::try_from(cost.max(MIN_CHARGE)).unwrap_or(i32::MAX);
            self.credit =
                self.credit.saturating_sub(cost).max(self.slice.saturating_mul(-MAX_DEBT));
        }
    }

    /// Adds the slice that a trip to the back of the queue earns.
    #[inline]
    pub(crate) fn top_up(&mut self) {
        self.credit = self.credit.min(0) + self.slice;
    }

    /// Gives a whole slice, and forgets any debt.
    #[inline]
    pub(crate) fn reset(&mut self) {
        self.credit = self.slice;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounds_to_repay(cost: Nanos) -> usize {
        let mut share = Share::new(250_000);
        share.charge(cost);
        let mut rounds = 0;
        while share.is_spent() && rounds < 100 {
            share.top_up();
            rounds += 1;
        }
        rounds
    }

    #[test]
    fn what_is_left_of_a_slice_is_kept_but_never_hoarded() {
        let mut share = Share::new(250_000);
        share.charge(100_000);
        assert_eq!(share.slice_end(7, false), 150_007);
        share.charge(0);
        assert_eq!(share.slice_end(0, false), 150_000 - MIN_CHARGE);
        share.top_up();
        assert_eq!(share.slice_end(0, false), 250_000);
        share.charge(900_000);
        assert_eq!(share.slice_end(7, false), 7);
        share.reset();
        assert_eq!(share.slice_end(0, false), 250_000);
    }

    #[test]
    fn a_long_step_is_paid_for_in_rounds_up_to_a_limit() {
        assert_eq!([249_999, 250_000, 900_000, u64::MAX].map(rounds_to_repay), [0, 1, 3, 9]);
    }

    #[test]
    fn the_extreme_slices_work() {
        let mut endless = Share::new(NEVER);
        endless.charge(NEVER);
        assert!(!endless.is_spent());
        assert_eq!(endless.slice_end(5, false), NEVER);
        assert_eq!(endless.slice_end(5, true), 5 + Share::DEFAULT_SLICE);
        assert!(!Share::new(0).is_spent());
    }
}
