//! The time of one tick, and who may use it.

use super::Nanos;

/// What the first step of a turn is excused from. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grant {
    Nothing,
    /// It runs however short the slice is.
    Slice,
    /// It runs whatever it costs, because nothing else has run in this frame.
    Cost,
    /// It runs even past the deadline: `Critical` or overdue work.
    Deadline,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Go,
    SliceSpent,
    DoesNotFit,
}

#[derive(Debug, Default)]
pub(crate) struct Budget {
    deadline: Nanos,
    length: Nanos,
    /// Whether a turn has been taken since `renew`.
    touched: bool,
    cleanup_spent: Nanos,
}

impl Budget {
    /// Starts a tick.
    pub(crate) fn open(&mut self, now: Nanos, deadline: Nanos) {
        self.deadline = deadline;
        self.length = deadline.saturating_sub(now);
        self.cleanup_spent = 0;
    }

    /// Lets the next turn's first step run whatever it costs.
    pub(crate) fn renew(&mut self) {
        self.touched = false;
    }

    #[inline]
    pub(crate) fn touch(&mut self) {
        self.touched = true;
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Nanos {
        self.deadline
    }

    #[inline]
    pub(crate) fn length(&self) -> Nanos {
        self.length
    }

    #[inline]
    pub(crate) fn has_passed(&self, now: Nanos) -> bool {
        now >= self.deadline
    }

    /// The moment from which a step of `expected` no longer fits.
    #[inline]
    pub(crate) fn cutoff(&self, expected: Nanos) -> Nanos {
        self.deadline.saturating_sub(expected.saturating_sub(1))
    }

    /// Whether a turn may begin with a step of `expected`, and on what terms.
    #[inline]
    pub(crate) fn admit(&self, now: Nanos, expected: Nanos) -> Option<Grant> {
        let grant = if self.touched { Grant::Slice } else { Grant::Cost };
        (self.judge(now, expected, now, grant) == Verdict::Go).then_some(grant)
    }

    /// Whether a step of `expected` may start.
    #[inline]
    pub(crate) fn judge(
        &self,
        now: Nanos,
        expected: Nanos,
        slice_end: Nanos,
        grant: Grant,
    ) -> Verdict {
        let fits = match grant {
            Grant::Deadline => true,
            Grant::Cost => !self.has_passed(now),
            Grant::Slice | Grant::Nothing => now < self.cutoff(expected),
        };
        if !fits {
            Verdict::DoesNotFit
        } else if grant == Grant::Nothing && now >= slice_end {
            Verdict::SliceSpent
        } else {
            Verdict::Go
        }
    }

    /// Whether clean-up of `expected` may go ahead of other work. The first of a tick always may,
    /// so that one slow destructor does not have to wait until it is overdue.
    pub(crate) fn may_clean(&self, expected: Nanos) -> bool {
        self.cleanup_spent == 0
            || self.cleanup_spent.saturating_add(expected.max(1)) <= self.length / 2
    }

    pub(crate) fn cleaned(&mut self, cost: Nanos) {
        self.cleanup_spent = self.cleanup_spent.saturating_add(cost);
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;
    use crate::policy::NEVER;

    fn budget() -> Budget {
        let mut budget = Budget::default();
        budget.open(1_000, 3_000);
        budget
    }

    #[test]
    fn a_step_fits_if_it_starts_before_the_deadline_and_ends_by_it() {
        let budget = budget();
        assert_eq!((budget.length(), budget.deadline()), (2_000, 3_000));
        for (now, expected, verdict) in [
            (2_500, 500, Go),
            (2_501, 500, DoesNotFit),
            (2_999, 0, Go),
            (3_000, 0, DoesNotFit),
            (0, NEVER, DoesNotFit),
        ] {
            assert_eq!(budget.judge(now, expected, NEVER, Grant::Nothing), verdict, "{now}");
        }
    }

    #[test]
    fn each_grant_excuses_one_more_thing() {
        let verdicts = |now, expected| {
            [Grant::Nothing, Grant::Slice, Grant::Cost, Grant::Deadline]
                .map(|grant| budget().judge(now, expected, 2_000, grant))
        };
        assert_eq!(verdicts(1_999, 1), [Go; 4]);
        assert_eq!(verdicts(2_000, 1), [SliceSpent, Go, Go, Go]);
        assert_eq!(verdicts(2_000, 5_000), [DoesNotFit, DoesNotFit, Go, Go]);
        assert_eq!(verdicts(3_000, 1), [DoesNotFit, DoesNotFit, DoesNotFit, Go]);
    }

    #[test]
    fn only_the_first_turn_of_a_frame_may_be_too_large() {
        let mut budget = budget();
        assert_eq!(budget.admit(1_000, 9_000), Some(Grant::Cost));
        assert_eq!(budget.admit(3_000, 0), None);
        budget.touch();
        budget.open(1_000, 3_000);
        assert_eq!(budget.admit(1_000, 9_000), None, "more time is not a new frame");
        assert_eq!(budget.admit(1_000, 2_000), Some(Grant::Slice));
        budget.renew();
        assert_eq!(budget.admit(1_000, 9_000), Some(Grant::Cost));
    }

    #[test]
    fn clean_up_goes_first_for_half_the_tick() {
        let mut budget = budget();
        assert!(budget.may_clean(1_500));
        budget.cleaned(900);
        assert!(budget.may_clean(100) && !budget.may_clean(101));
        budget.cleaned(100);
        assert!(!budget.may_clean(0));
        budget.open(0, 2_000);
        assert!(budget.may_clean(0));
    }
}
