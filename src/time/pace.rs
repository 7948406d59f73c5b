//! How much game time each frame stands for.

use std::time::Duration;

use crate::Instant;

pub(crate) struct Pace {
    /// Set by the game. Otherwise the delta is measured.
    pub(crate) fixed: Option<Duration>,
    max_measured: Duration,
    last_frame: Option<Instant>,
}

impl Pace {
    pub(crate) fn new(max_measured: Duration) -> Self {
        Self { fixed: None, max_measured, last_frame: None }
    }

    /// The game time and the real time that a frame stands for if it begins at `now`. The time
    /// before the first frame does not count.
    pub(crate) fn begin_frame(&mut self, now: Instant) -> [Duration; 2] {
        let measured = self
            .last_frame
            .replace(now)
            .map_or(Duration::ZERO, |last| now.saturating_duration_since(last));
        [self.fixed.unwrap_or(measured.min(self.max_measured)), measured]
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
