//! The one rule for whether a step may start.
//!
//! The executor asks before a turn, a phase asks for each waiter, and the gate asks at each await.
//! They differ only in the facts that they put in the [`Case`].

use crate::base::Nanos;

use super::Expected;

/// What a step is excused from. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grant {
    Nothing,
    /// It starts however little is left of the turn's time.
    Slice,
    /// It needs no margin beyond its peak cost, because it has been held back once already.
    Margin,
    /// It starts whatever it costs, because nothing else has run in this frame.
    Cost,
    /// It starts even past the deadline.
    Deadline,
}

/// What a task's handle and groups allow it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standing {
    Free,
    Paused,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Go,
    Cancelled,
    Paused,
    /// Another branch of the task was refused earlier, and goes first.
    Behind,
    DoesNotFit,
    TurnOver,
}

/// The facts about one step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    pub(crate) now: Nanos,
    pub(crate) deadline: Nanos,
    /// When the task has used its slice, or what a share allows the turn.
    pub(crate) turn_end: Nanos,
    pub(crate) expected: Expected,
    pub(crate) grant: Grant,
    pub(crate) standing: Standing,
    pub(crate) in_order: bool,
}

impl Case {
    #[inline(always)]
    pub(crate) fn judge(&self) -> Verdict {
        let fits = match self.grant {
            Grant::Deadline => true,
            Grant::Cost => self.now < self.deadline,
            Grant::Margin => self.now < self.cutoff(self.expected.bare),
            Grant::Slice | Grant::Nothing => self.now < self.cutoff(self.expected.padded),
        };
        match self.standing {
            Standing::Cancelled => Verdict::Cancelled,
            Standing::Paused => Verdict::Paused,
            Standing::Free if !self.in_order => Verdict::Behind,
            Standing::Free if !fits => Verdict::DoesNotFit,
            Standing::Free if self.grant == Grant::Nothing && self.now >= self.turn_end => {
                Verdict::TurnOver
            }
            Standing::Free => Verdict::Go,
        }
    }

    /// The moment from which the same step would be refused without a grant. A loop of tiny steps
    /// compares the clock with this instead of asking again.
    #[inline]
    pub(crate) fn good_until(&self) -> Nanos {
        self.turn_end.min(self.cutoff(self.expected.padded))
    }

    /// The moment from which a step of `cost` no longer ends by the deadline, or starts before it.
    #[inline(always)]
    fn cutoff(&self, cost: Nanos) -> Nanos {
        self.deadline.saturating_sub(cost.saturating_sub(1))
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;
    use crate::base::NEVER;

    const GRANTS: [Grant; 5] =
        [Grant::Nothing, Grant::Slice, Grant::Margin, Grant::Cost, Grant::Deadline];

    fn case(now: Nanos, bare: Nanos, padded: Nanos, grant: Grant) -> Case {
        let (expected, standing) = (Expected { bare, padded }, Standing::Free);
        Case { now, deadline: 3_000, turn_end: 2_000, expected, grant, standing, in_order: true }
    }

    #[test]
    fn each_grant_excuses_one_more_thing() {
        for (now, bare, padded, verdicts) in [
            (1_999, 1, 1, [Go; 5]),
            (2_000, 1, 1, [TurnOver, Go, Go, Go, Go]),
            (1_000, 1_900, 2_000, [Go; 5]),
            (1_000, 2_000, 2_001, [DoesNotFit, DoesNotFit, Go, Go, Go]),
            (1_000, 2_001, 2_001, [DoesNotFit, DoesNotFit, DoesNotFit, Go, Go]),
            (0, NEVER, NEVER, [DoesNotFit, DoesNotFit, DoesNotFit, Go, Go]),
            (2_999, 0, 0, [TurnOver, Go, Go, Go, Go]),
            (3_000, 0, 0, [DoesNotFit, DoesNotFit, DoesNotFit, DoesNotFit, Go]),
        ] {
            let judged = GRANTS.map(|grant| case(now, bare, padded, grant).judge());
            assert_eq!(judged, verdicts, "at {now}, for {bare} to {padded}");
        }
    }

    #[test]
    fn no_grant_excuses_a_cancel_a_pause_or_the_order_of_branches() {
        for (standing, in_order, verdict) in [
            (Standing::Cancelled, true, Cancelled),
            (Standing::Cancelled, false, Cancelled),
            (Standing::Paused, true, Paused),
            (Standing::Paused, false, Paused),
            (Standing::Free, false, Behind),
        ] {
            for grant in GRANTS {
                assert_eq!(Case { standing, in_order, ..case(0, 1, 1, grant) }.judge(), verdict);
            }
        }
    }

    #[test]
    fn the_shortcut_for_loops_agrees_with_the_rule() {
        for padded in [0, 1, 500, 1_001, 1_002, 2_500] {
            let until = case(0, 0, padded, Grant::Deadline).good_until();
            assert_eq!(case(until - 1, 0, padded, Grant::Nothing).judge(), Go);
            assert_ne!(case(until, 0, padded, Grant::Nothing).judge(), Go);
        }
    }
}
