//! The one rule for whether a step may start.
//!
//! The executor asks before a turn, a phase asks for each waiter, and the gate asks at each await.
//! They differ only in the facts that they put in the [`Case`].

use crate::base::Nanos;

/// What a step is excused from. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grant {
    Nothing,
    /// It starts however little is left of the turn's time.
    Slice,
    /// It starts whatever it costs, because no tick would have room for it.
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
    /// More such steps may start `until` then, even with no grant. A loop of tiny ones compares the
    /// clock with that instead of asking again.
    Go {
        until: Nanos,
    },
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
    pub(crate) expected: Nanos,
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
            Grant::Slice | Grant::Nothing => {
                self.now < self.deadline && self.expected <= self.deadline - self.now
            }
        };
        match self.standing {
            Standing::Cancelled => Verdict::Cancelled,
            Standing::Paused => Verdict::Paused,
            Standing::Free if !self.in_order => Verdict::Behind,
            Standing::Free if !fits => Verdict::DoesNotFit,
            Standing::Free if self.grant == Grant::Nothing && self.now >= self.turn_end => {
                Verdict::TurnOver
            }
            Standing::Free => Verdict::Go { until: self.turn_end.min(self.cutoff()) },
        }
    }

    /// The moment from which the step no longer ends by the deadline, or starts before it.
    #[inline]
    fn cutoff(&self) -> Nanos {
        self.deadline.saturating_sub(self.expected.saturating_sub(1))
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;
    use crate::base::NEVER;

    const GRANTS: [Grant; 4] = [Grant::Nothing, Grant::Slice, Grant::Cost, Grant::Deadline];

    fn case(now: Nanos, expected: Nanos, grant: Grant) -> Case {
        let standing = Standing::Free;
        Case { now, deadline: 3_000, turn_end: 2_000, expected, grant, standing, in_order: true }
    }

    #[test]
    fn each_grant_excuses_one_more_thing() {
        for (now, expected, refusal, refused) in [
            (1_999, 1, TurnOver, 0),
            (2_000, 1, TurnOver, 1),
            (1_000, 2_000, DoesNotFit, 0),
            (1_000, 2_001, DoesNotFit, 2),
            (0, NEVER, DoesNotFit, 2),
            (2_999, 0, TurnOver, 1),
            (3_000, 0, DoesNotFit, 3),
        ] {
            let verdicts = GRANTS.map(|grant| case(now, expected, grant).judge());
            assert!(verdicts[..refused].iter().all(|&it| it == refusal), "{now}, {expected}");
            assert!(
                verdicts[refused..].iter().all(|it| matches!(it, Go { .. })),
                "{now}, {expected}"
            );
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
                assert_eq!(Case { standing, in_order, ..case(0, 1, grant) }.judge(), verdict);
            }
        }
    }

    #[test]
    fn the_limit_for_loops_agrees_with_the_rule() {
        for expected in [0, 1, 500, 1_001, 1_002, 2_500] {
            let Go { until } = case(0, expected, Grant::Deadline).judge() else { panic!() };
            assert_eq!(case(until - 1, expected, Grant::Nothing).judge(), Go { until });
            assert_ne!(case(until, expected, Grant::Nothing).judge(), Go { until });
        }
    }
}
