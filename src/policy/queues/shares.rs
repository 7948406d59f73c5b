//! The arithmetic of minimum and maximum shares.
//!
//! Both are settled only when they are looked at, against a running total of the time that ticks
//! have offered. So a tick does not visit the groups that have nothing to do.

use crate::base::{NEVER, Nanos};
use crate::policy::Slice;

/// The most that one group can run up in turns that it is never refused.
const MAX_DEBT: Nanos = 32_000_000;

/// The part of the running total that the current tick offers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Offer {
    start: Nanos,
    length: Nanos,
}

impl Offer {
    /// The offer of the next tick.
    pub(super) fn then(self, length: Nanos) -> Self {
        self.then_from(NEVER, length)
    }

    /// Like `then`, but if this tick got no further than `reached`, the rest is offered again.
    pub(super) fn then_from(self, reached: Nanos, length: Nanos) -> Self {
        // A tick of years would soon use the scale up.
        Self { start: reached.clamp(self.start, self.end()), length: length.min(u32::MAX.into()) }
    }

    pub(super) fn length(self) -> Nanos {
        self.length
    }

    fn end(self) -> Nanos {
        self.start + self.length
    }
}

/// Tells a group's one long turn, which was a shader, a page fault or the OS, from a habit.
#[derive(Debug, Default)]
pub(super) struct Hiccups {
    /// The last turn that was longer than its tick, and until which offer that is remembered.
    last: Nanos,
    until: Nanos,
}

impl Hiccups {
    /// A long turn is remembered for this many times its length, which is enough for a group with
    /// a hundredth of the time to pay for it and take another.
    const MEMORY: Nanos = 128;

    /// What a turn of `cost` is charged: a tick's length at most, unless one like it came lately.
    #[inline]
    pub(super) fn discount(&mut self, cost: Nanos, offer: Offer) -> Nanos {
        let tick = offer.length.max(Slice::DEFAULT);
        if cost <= tick {
            return cost;
        }
        let usual = if offer.start < self.until { self.last.saturating_mul(2) } else { 0 };
        let charged = cost.min(usual.max(tick));
        self.last = cost.min(u32::MAX.into());
        self.until = offer.start.saturating_add(charged.saturating_mul(Self::MEMORY));
        charged
    }
}

/// A factor with 32 binary places, rounded up. Every turn under a minimum share needs three products,
/// and converting to and from floats would take longer than all the rest of its charge.
#[derive(Clone, Copy, Debug, Default)]
struct Ratio(u64);

impl Ratio {
    fn new(value: f64) -> Self {
        Self((value * (1u64 << 32) as f64).ceil() as u64)
    }

    #[inline]
    fn of(self, time: Nanos) -> Nanos {
        Nanos::try_from((u128::from(time) * u128::from(self.0)) >> 32).unwrap_or(NEVER)
    }
}

/// A minimum share. The group is behind while the offered time that it has had its part of is less
/// than what has been offered. Serving the group that is furthest behind first also scales down
/// minimums that add up to more than there is.
#[derive(Debug, Default)]
pub(super) struct Floor {
    share: Ratio,
    inverse: Ratio,
    had_until: Nanos,
}

impl Floor {
    pub(super) fn set(&mut self, share: f64, offer: Offer) {
        let debt = self.share.of(self.had_until.saturating_sub(offer.end()));
        let inverse = if share > 0.0 { share.recip() } else { 0.0 };
        (self.share, self.inverse) = (Ratio::new(share), Ratio::new(inverse));
        self.had_until = self.had_until.min(offer.end()).saturating_add(self.span(debt));
    }

    #[inline]
    pub(super) fn is_set(&self) -> bool {
        self.share.0 > 0
    }

    pub(super) fn had_until(&self) -> Nanos {
        self.had_until
    }

    /// For a group that had no work: it has saved nothing up.
    pub(super) fn wake(&mut self, offer: Offer) {
        self.had_until = self.had_until.max(offer.start);
    }

    /// What the group is still owed in this tick, if anything.
    #[inline]
    pub(super) fn owed(&mut self, offer: Offer) -> Option<Nanos> {
        // One tick's part is kept for a step that did not fit in the last.
        self.had_until = self.had_until.max(offer.start.saturating_sub(offer.length));
        let behind = offer.end().checked_sub(self.had_until).filter(|&behind| behind > 0)?;
        Some(self.share.of(behind))
    }

    /// Time that the group would have had anyway, by `its_turn`, puts it at most a tick ahead.
    #[inline]
    pub(super) fn charge(&mut self, cost: Nanos, its_turn: bool, offer: Offer) {
        let later = self.had_until.saturating_add(self.span(cost));
        if later <= offer.end() {
            self.had_until = later;
            return;
        }
        let lead = if its_turn { offer.length } else { self.span(cost.max(MAX_DEBT)) };
        self.had_until = self.had_until.max(later.min(offer.end().saturating_add(lead)));
    }

    /// The offered time of which `cost` is this group's part.
    #[inline]
    fn span(&self, cost: Nanos) -> Nanos {
        self.inverse.of(cost)
    }
}

/// A maximum share.
#[derive(Debug)]
pub(super) struct Cap {
    share: f64,
    /// Negative after a step that cost more than was left.
    left: i64,
    /// The end of the offer that `left` includes.
    as_of: Nanos,
}

impl Default for Cap {
    fn default() -> Self {
        Self { share: 1.0, left: 0, as_of: 0 }
    }
}

impl Cap {
    pub(super) fn set(&mut self, share: f64, offer: Offer) {
        self.settle(offer);
        let part = (offer.length as f64 * share) as i64;
        self.left = if self.share == 1.0 { part } else { self.left.min(part) };
        self.share = share;
    }

    /// What the group may still use in this tick, or `None` if it may not start a step.
    #[inline]
    pub(super) fn left(&mut self, offer: Offer) -> Option<Nanos> {
        if self.share == 1.0 {
            return Some(NEVER);
        }
        self.settle(offer);
        // A tick with no time offers nothing, but must not shut out an overdue step.
        let may_start = self.left > 0 || (self.left == 0 && offer.length == 0);
        (may_start && self.share > 0.0).then_some(self.left.unsigned_abs())
    }

    #[inline]
    pub(super) fn charge(&mut self, cost: Nanos, offer: Offer) {
        if self.share < 1.0 {
            self.settle(offer);
            let limit = i64::try_from(cost.max(MAX_DEBT)).unwrap_or(i64::MAX);
            self.left = self.left.saturating_sub_unsigned(cost).max(-limit);
        }
    }

    /// Earlier ticks pay off a debt, but what they leave is not saved up.
    fn settle(&mut self, offer: Offer) {
        if self.as_of != offer.end() {
            let part = |time: Nanos| (time as f64 * self.share).ceil() as i64;
            let earlier = part(offer.start.saturating_sub(self.as_of));
            self.left = self.left.saturating_add(earlier).min(0) + part(offer.length);
            self.as_of = offer.end();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks() -> impl Iterator<Item = Offer> {
        std::iter::successors(Some(Offer::default().then(2_000)), |offer| Some(offer.then(2_000)))
    }

    #[test]
    fn a_cap_repays_a_long_step_and_saves_nothing_up() {
        let mut cap = Cap::default();
        cap.charge(5_000, Offer::default());
        assert_eq!(cap.left(Offer::default()), Some(NEVER));
        cap.set(0.25, Offer::default());
        let mut ticks = ticks();
        let first = ticks.next().unwrap();
        assert_eq!(cap.left(first), Some(500));
        cap.charge(1_200, first);
        cap.set(0.25, first);
        let left: Vec<_> = ticks.by_ref().take(3).map(|offer| cap.left(offer)).collect();
        assert_eq!(left, [None, Some(300), Some(500)]);

        let offer = ticks.next().unwrap();
        cap.charge(500, offer);
        assert_eq!([cap.left(offer), cap.left(offer.then(0))], [None, Some(0)]);
        (0..100).for_each(|_| cap.charge(MAX_DEBT, offer));
        assert_eq!(cap.left(ticks.nth(64_000).unwrap()), Some(500), "a debt is bounded");
    }

    #[test]
    fn a_floor_is_owed_its_part_of_each_tick() {
        let (mut floor, mut ticks) = (Floor::default(), ticks().skip(10));
        let offer = ticks.next().unwrap();
        floor.set(0.25, offer);
        floor.wake(offer);
        assert_eq!(floor.owed(offer), Some(500));
        floor.charge(1_200, false, offer);
        floor.set(0.25, offer);
        let owed: Vec<_> = ticks.by_ref().take(4).map(|offer| floor.owed(offer)).collect();
        assert_eq!(owed, [None, Some(300), Some(800), Some(1_000)]);

        floor.charge(1_000_000, true, ticks.next().unwrap());
        let owed: Vec<_> = ticks.take(2).map(|offer| floor.owed(offer)).collect();
        assert_eq!(owed, [None, Some(500)], "its own turns are no lasting debt");
    }
}
