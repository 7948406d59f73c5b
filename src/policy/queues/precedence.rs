//! How the lanes of one priority divide its time.
//!
//! Earlier lanes go first. But a lane that they leave waiting earns credit for the time that they
//! use, and spends that ahead of them in the next tick. So it gets an eighth of the time at least.
//! While an earlier lane has a backlog, the others earn this even if they are empty for the moment.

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
    /// Those whose `credit` is not zero.
    unsettled: LaneSet,
    /// By priority, the last frame in which the round lane was found empty. New tasks from no later
    /// have jumped no queue, and this is their time in this tick.
    round_empty_in: [u32; 3],
    in_order: [Nanos; 3],
}

impl Precedence {
    /// Charges a turn of a task that has waited `since` a frame.
    #[inline]
    pub(super) fn charge(&mut self, lane: Lane, cost: Nanos, since: u32) {
        self.used[lane] = self.used[lane].wrapping_add(cost);
        let priority = lane as usize / 4;
        if lane.reason() == Reason::New
            && self.round_empty_in[priority].wrapping_sub(since).cast_signed() >= 0
        {
            self.in_order[priority] = self.in_order[priority].wrapping_add(cost);
        }
    }

    #[inline]
    pub(super) fn owes_none_of(&self, lanes: LaneSet) -> bool {
        !self.owed.meets(lanes)
    }

    /// The one of the `open` lanes that goes ahead of `first`, and for how long.
    pub(super) fn ahead_of(&mut self, first: Lane, open: LaneSet) -> Option<(Lane, Nanos)> {
        let owed = self.owed;
        for lane in open.iter().filter(|&lane| owed.contains(lane)) {
            match self.credit[lane].unsigned_abs().saturating_sub(self.used[lane]) {
                0 => self.owed.remove(lane),
                left if lane != first && lane.priority() == first.priority() => {
                    return Some((lane, left));
                }
                _ => {}
            }
        }
        None
    }

    /// Ends a tick that was `length` long, and left work in the `waiting` lanes.
    pub(super) fn settle(&mut self, length: Nanos, waiting: LaneSet, frame: u32) {
        let signed = |time: Nanos| i64::from(u32::try_from(time).unwrap_or(u32::MAX));
        let (used, in_order) = (std::mem::take(&mut self.used), std::mem::take(&mut self.in_order));
        for (priority, lanes) in Lane::ALL.chunks(4).enumerate() {
            if !waiting.contains(lanes[3]) {
                self.round_empty_in[priority] = frame;
            }
            if !waiting.union(self.unsettled).meets(lanes.iter().copied().collect()) {
                continue;
            }
            let (mut earlier, mut is_behind): (Nanos, _) = (0, false);
            for &lane in lanes {
                is_behind |= waiting.contains(lane);
                let before = self.credit[lane];
                // Time that a lane gets in the usual order puts it in no debt.
                let least = if before > 0 { -signed(length) } else { before };
                let most = if is_behind { signed(length / 4) } else { 0 };
                let credit =
                    (before + signed(earlier / LEAD) - signed(used[lane])).clamp(least, most);
                let in_order = if lane.reason() == Reason::New { in_order[priority] } else { 0 };
                earlier = earlier.saturating_add(used[lane].wrapping_sub(in_order));
                self.credit[lane] = credit;
                if credit > 0 {
                    self.owed.insert(lane)
                } else {
                    self.owed.remove(lane)
                }
                if credit != 0 { self.unsettled.insert(lane) } else { self.unsettled.remove(lane) }
            }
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
        used.iter().for_each(|&(lane, cost)| it.charge(lane, cost, 1));
        it.settle(2_000, waiting.iter().copied().collect(), 0);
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
            (&[(NormalFrame, 700)], NormalFrame, Some((NormalWoken, 100))),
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
