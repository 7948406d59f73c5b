//! How much game time each frame stands for.

use std::time::Duration;

use crate::base::Instant;

/// The period until some frames have been seen.
pub(crate) const DEFAULT_PERIOD: Duration = Duration::from_nanos(1_000_000_000_u64.div_ceil(60));
/// Frames that are closer than this follow no display, and say nothing of what is a long time.
const MIN_PERIOD: Duration = Duration::from_millis(4);
/// The period is the median of this many gaps, so two long frames in a row do not change it.
const GAPS: usize = 5;

pub(crate) struct Pace {
    /// Set by the game. Otherwise the delta is measured.
    pub(crate) fixed: Option<Duration>,
    max_measured: Duration,
    last_frame: Option<Instant>,
    /// The latest times from one frame to the next, newest first. One above the cap is a stall, and
    /// is left out.
    gaps: [Duration; GAPS],
}

impl Pace {
    pub(crate) fn new(max_measured: Duration) -> Self {
        Self { fixed: None, max_measured, last_frame: None, gaps: [DEFAULT_PERIOD; GAPS] }
    }

    /// The game time and the real time that a frame stands for if it begins at `now`. The time
    /// before the first frame does not count.
    pub(crate) fn begin_frame(&mut self, now: Instant) -> [Duration; 2] {
        let measured = self
            .last_frame
            .replace(now)
            .map_or(Duration::ZERO, |last| now.saturating_duration_since(last));
        if !measured.is_zero() && measured <= self.max_measured {
            self.gaps.rotate_right(1);
            self.gaps[0] = measured.max(MIN_PERIOD);
        }
        self.deltas(measured, self.fixed)
    }

    fn deltas(&self, measured: Duration, fixed: Option<Duration>) -> [Duration; 2] {
        [fixed.unwrap_or(measured.min(self.max_measured)), measured]
    }

    /// The parts of the next frame's deltas that a timer which begins at `now` must not count.
    ///
    /// A timer counts from the start of its frame, so that a chain of them keeps in step with the
    /// frames. That is too early once the frame is over two periods old, as after loading.
    pub(crate) fn already_passed(&self, now: Instant) -> Option<[Duration; 2]> {
        let age = now.saturating_duration_since(self.last_frame?);
        let short_gaps = self.gaps.iter().filter(|&&gap| age > gap.saturating_mul(2)).count();
        // A fixed delta does not stand for the time that has passed.
        (short_gaps > GAPS / 2).then(|| self.deltas(age, self.fixed.map(|_| Duration::ZERO)))
    }

    /// The moment from which a frame finds that real time has moved by `wait`.
    pub(crate) fn next_frame_for_real(&self, wait: Duration, now: Instant) -> Option<Instant> {
        self.last_frame.map_or(Some(now), |last| last.checked_add(wait).map(|next| next.max(now)))
    }

    /// The latest moment for the next frame, if game time is to have moved by `wait` on time.
    pub(crate) fn next_frame_for(&self, wait: Duration, now: Instant) -> Option<Instant> {
        match (self.fixed, self.last_frame) {
            // A longer gap than the cap would lose game time.
            (None, Some(last)) => {
                last.checked_add(wait.min(self.max_measured)).map(|next| next.max(now))
            }
            // Only frames move a fixed delta on.
            _ => Some(now),
        }
    }
}
