//! The little that a task knows of its own costs.

use super::histogram::bucket_of;
use super::{SiteKey, Step, TINY, narrow, worst_case};
use crate::base::Nanos;

/// The octaves of a mean up to this one are all tiny.
const TINY_OCTAVE: u8 = 2;

/// No task fears more than so many times its last cost.
const MOST_GROWTH: Nanos = 4;

/// Tasks from one line may differ a hundredfold in cost. Their means sort them into classes.
#[derive(Clone, Copy, Default)]
#[repr(Rust, packed(2))] // Every task has one, and fills the bytes that padding would take.
pub(crate) struct Recent {
    last: u32,
    /// The cost before the last if both were at `site`, and otherwise zero.
    before: u32,
    site: Option<SiteKey>,
    /// The mean of its costs' bucket numbers, doubled. Each step counts as much as all before it.
    mean: u8,
    /// Zero until it has a mean. Then one if that is tiny, and one more for each octave.
    band: u8,
}

impl Recent {
    #[inline]
    pub(super) fn band(&self) -> u8 {
        self.band
    }

    /// Whether its steps are tiny, and another such would leave it in its class.
    #[inline]
    pub(crate) fn is_tiny(&self) -> bool {
        self.band == 1
    }

    pub(super) fn last(&self) -> Nanos {
        self.last.into()
    }

    /// What a step at `site` is sure to cost, if the task goes on as it has.
    #[inline]
    pub(super) fn steady_at(&self, site: SiteKey) -> Nanos {
        if { self.site } == Some(site) { self.last.min(self.before).into() } else { 0 }
    }

    /// The most that its own costs give it to fear, if its last two steps were at `site`.
    pub(super) fn worst_case_at(&self, site: SiteKey) -> Option<Nanos> {
        let (least, largest) = (self.steady_at(site), self.last.max(self.before).into());
        (least > 0).then(|| worst_case(least, largest).min(MOST_GROWTH * self.last()))
    }

    /// What a step at `site` has probably cost that was `measured` on a clock with this `grain`. Such a
    /// clock makes a tiny step look like a whole one of its own now and then, and is right on average.
    #[inline]
    pub(crate) fn believable(&self, site: SiteKey, measured: Nanos, grain: Nanos) -> Nanos {
        match grain {
            0 => measured,
            _ if { self.site } == Some(site) && measured.abs_diff(self.last()) <= grain => {
                (3 * self.last() + measured) / 4
            }
            _ => measured.saturating_sub(grain),
        }
    }

    #[inline(always)]
    pub(super) fn record(&mut self, step: Step, cost: u32) {
        // It was only the way to an await.
        if !step.is_await() && cost < narrow(TINY) {
            return;
        }
        let bucket = bucket_of(cost) as u8;
        self.mean = bucket + if self.band == 0 { bucket } else { self.mean / 2 };
        self.band = (self.mean / 8).saturating_sub(TINY_OCTAVE) + 1;
        self.before = if { self.site } == Some(step.site()) { self.last } else { 0 };
        (self.last, self.site) = (cost, Some(step.site()));
    }
}
