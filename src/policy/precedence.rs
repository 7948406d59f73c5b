//! How the lanes of one priority divide its time.
//!
//! Earlier lanes go first. But a lane that they leave waiting earns credit for the time that they
//! use, and spends that ahead of them in the next tick. So it gets an eighth of the time at least.

use crate::base::Nanos;

use super::lane::{LaneSet, PerLane};
use super::{Lane, Reason};

/// Earlier lanes get this many times as much as one that waits behind them.
const LEAD: Nanos = 7;

#[derive(Default)]
pub(super) struct Precedence {
    /// In this tick.
    used: PerLane<Nanos>,
    /// At the start of this tick. It is negative after a step that cost more than the credit.
    credit: PerLane<i64>,
    /// The lanes that may have some of their `credit` left.
    owed: LaneSet,
}

impl Precedence {
    #[inline(always)]
    pub(super) fn charge(&mut self, lane: Lane, cost: Nanos) {
        self.used[lane] = self.used[lane].wrapping_add(cost);
    }

    #[inline(always)]
    pub(super) fn owes_none_of(&self, lanes: LaneSet) -> bool {
        !self.owed.meets(lanes)
    }

    /// The one of the `open` lanes that goes ahead of `first`, and for how long.
    pub(super) fn ahead_of(&mut self, first: Lane, open: LaneSet) -> Option<(Lane, Nanos)> {
        for lane in self.owed.iter() {
            match self.credit[lane].unsigned_abs().saturating_sub(self.used[lane]) {
                0 => self.owed.remove(lane),
                left if lane != first
                    && lane.priority() == first.priority()
                    && open.contains(lane) =>
                {
                    return Some((lane, left));
                }
                _ => {}
            }
        }
        None
    }

    /// `settle` for a tick that has left no work in any lane.
    pub(super) fn settle_idle(&mut self, length: Nanos) {
        if self.credit.iter().all(|&credit| credit == 0) {
            self.used = PerLane::default();
        } else {
            self.settle(length, |_| false);
        }
    }

    /// Ends a tick that was `length` long. `waiting` says which lanes it left work in.
    pub(super) fn settle(&mut self, length: Nanos, waiting: impl Fn(Lane) -> bool) {
        let signed = |time: Nanos| i64::from(u32::try_from(time).unwrap_or(u32::MAX));
        let mut earlier: Nanos = 0;
        for lane in Lane::ALL {
            if lane.reason() == Reason::Frame {
                earlier = 0;
            }
            let (before, used) = (self.credit[lane], std::mem::take(&mut self.used[lane]));
            let earned = earlier / LEAD;
            earlier = earlier.saturating_add(used);
            if before == 0 && !waiting(lane) {
                continue;
            }
            // Time that a lane gets in the usual order puts it in no debt.
            let least = if before > 0 { -signed(length) } else { before };
            let most = if waiting(lane) { signed(length / 4) } else { 0 };
            let credit = (before + signed(earned) - signed(used)).clamp(least, most);
            self.credit[lane] = credit;
            if credit > 0 { self.owed.insert(lane) } else { self.owed.remove(lane) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Lane::*;
    use super::*;

    /// Plays a tick, and returns what goes ahead of the `Normal` frame waiters in the next.
    fn tick(
        it: &mut Precedence,
        used: &[(Lane, Nanos)],
        waiting: &[Lane],
    ) -> Option<(Lane, Nanos)> {
        used.iter().for_each(|&(lane, cost)| it.charge(lane, cost));
        it.settle(2_000, |lane| waiting.contains(&lane));
        it.ahead_of(NormalFrame, all())
    }

    fn all() -> LaneSet {
        let mut lanes = LaneSet::default();
        Lane::ALL.into_iter().for_each(|lane| lanes.insert(lane));
        lanes
    }

    #[test]
    fn a_lane_that_is_left_waiting_earns_a_seventh_of_what_went_before_it() {
        for (used, waiting, ahead) in [
            (&[(NormalFrame, 700)][..], NormalWoken, Some((NormalWoken, 100))),
            (&[(NormalFrame, 700), (NormalWoken, 700)], NormalRound, Some((NormalRound, 200))),
            (&[(NormalFrame, 700), (NormalRound, 60)], NormalRound, Some((NormalRound, 40))),
            (&[(NormalFrame, 700), (NormalRound, 100)], NormalRound, None),
            (&[(NormalFrame, 7_000)], NormalRound, Some((NormalRound, 500))),
            (&[(NormalFrame, 700)], NormalFrame, None),
            (&[(HighRound, 700)], NormalRound, None),
            (&[(LowFrame, 700)], LowRound, None),
        ] {
            assert_eq!(tick(&mut Precedence::default(), used, &[waiting]), ahead, "{used:?}");
        }
    }

    #[test]
    fn only_time_taken_ahead_of_others_is_a_debt() {
        let (mut it, systems) = (Precedence::default(), (NormalFrame, 700));
        assert_eq!(tick(&mut it, &[(NormalRound, 2_000)], &[NormalRound]), None);
        assert!(it.owes_none_of(all()));
        assert_eq!(tick(&mut it, &[systems], &[NormalRound]), Some((NormalRound, 100)));
        assert!(!it.owes_none_of(all()) && it.owes_none_of(LaneSet::default()));
        assert_eq!(tick(&mut it, &[(NormalRound, 250)], &[]), None);
        assert_eq!(tick(&mut it, &[systems], &[NormalRound]), None);
        assert_eq!(tick(&mut it, &[systems], &[NormalRound]), Some((NormalRound, 50)));
    }
}
