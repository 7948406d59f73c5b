//! Turning a clock's bare counts into its time and back, for a short while.

use crate::policy::Nanos;

/// One moment, both as a count and as a time.
#[derive(Clone, Copy, Default)]
pub(crate) struct Anchor {
    pub(super) count: u64,
    pub(super) time: Nanos,
    /// Nanoseconds in 2^32 counts.
    pub(super) scale: u64,
    /// How long from here the counts can be believed. It is far less than 2^32.
    pub(super) reach: Nanos,
}

impl Anchor {
    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// The counts in `span`, or in as much of it as they can be believed for. It rounds down.
    pub(crate) fn counts_in(&self, span: Nanos) -> u64 {
        (span.min(self.reach) << 32) / self.scale
    }

    /// The same, for the span from here to `time`.
    pub(crate) fn counts_until(&self, time: Nanos) -> u64 {
        self.counts_in(time.saturating_sub(self.time))
    }

    /// The time when so many `counts` have passed, which must be within reach.
    pub(crate) fn time_after(&self, counts: u64) -> Nanos {
        self.time + ((counts * self.scale) >> 32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_times_agree_within_reach() {
        let anchor = Anchor { count: 7, time: 500, scale: 1 << 31, reach: 1_000 };
        assert_eq!(
            [0, 501, 900, u64::MAX].map(|time| anchor.counts_until(time)),
            [0, 2, 800, 2_000]
        );
        assert_eq!([0, 3, 800].map(|counts| anchor.time_after(counts)), [500, 501, 900]);
    }
}
