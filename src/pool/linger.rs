//! Staying awake for a moment after a job.
//!
//! Waking a thread costs the frame a system call, and the job far longer. A worker that is still
//! awake saves both when one job's result leads straight to the next.

use std::hint;
use std::time::Duration;

use crate::base::Instant;

/// About the time that the executor's thread needs to wake up, take a result and answer it.
const LONGEST: Duration = Duration::from_micros(50);
/// How often it looks for news between two reads of the clock, each of which would delay a job.
const LOOKS: u32 = 32;
/// So a worker whose jobs come far apart spends under a microsecond a job on this.
const MOST_SKIPS: u32 = 63;

/// One worker's record of whether lingering pays. It does not when jobs are rare, or when the
/// worker takes the core from the thread that would submit one.
#[derive(Default)]
pub(super) struct Linger {
    /// How many chances were to be let pass after the last try. It doubles with each failure.
    backoff: u32,
    skips_left: u32,
}

impl Linger {
    pub(super) fn is_worth_a_try(&mut self) -> bool {
        let worth = self.skips_left == 0;
        self.skips_left = self.skips_left.saturating_sub(1);
        worth
    }

    /// Spins until there is `news`, or the moment is over.
    pub(super) fn wait_for(&mut self, news: impl Fn() -> bool) {
        // A model must not depend on time. It still covers the lock being given up and taken again.
        if cfg!(framewise_loom) {
            return;
        }
        let start = Instant::now();
        let look = |_| {
            hint::spin_loop();
            news()
        };
        loop {
            let paid = (0..LOOKS).any(look);
            if paid || start.elapsed() >= LONGEST {
                return self.learn(paid);
            }
        }
    }

    fn learn(&mut self, paid: bool) {
        self.backoff = if paid { 0 } else { (2 * self.backoff + 1).min(MOST_SKIPS) };
        self.skips_left = self.backoff;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tries(linger: &mut Linger, chances: u32, paid: bool) -> usize {
        let mut tries = 0;
        for _ in 0..chances {
            if linger.is_worth_a_try() {
                linger.learn(paid);
                tries += 1;
            }
        }
        tries
    }

    #[test]
    fn lingering_becomes_rare_while_it_fails_and_returns_when_it_pays() {
        let mut linger = Linger::default();
        tries(&mut linger, 200, false);
        assert_eq!(tries(&mut linger, 640, false), 10);
        tries(&mut linger, 64, true);
        assert_eq!(tries(&mut linger, 100, true), 100);
    }
}
