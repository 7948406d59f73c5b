//! The clock that a test moves.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::nanos;
use crate::base::{Instant, NEVER, Nanos};

/// A clock that moves only when it is told to, for tests that are exact and never sleep.
///
/// Give it to [`Builder::manual_clock`](crate::Builder::manual_clock). Advance it between frames to
/// let game time pass, and inside a task to give a step a cost. Clones share one time.
///
/// The deadline is on this clock too. So **a task that stays ready and never advances the clock
/// never ends the tick**: `loop { yield_now().await }` runs for ever, as no time is being used.
///
/// ```
/// use framewise::{Executor, ManualClock, yield_if_needed};
/// use std::time::Duration;
///
/// let clock = ManualClock::new();
/// let mut executor = Executor::builder().manual_clock(clock.clone()).build();
/// let _task = executor.spawn(async move {
///     loop {
///         clock.advance(Duration::from_micros(300)); // this step costs 300 µs
///         yield_if_needed().await;
///     }
/// });
/// let report = executor.run_for(Duration::from_millis(1));
/// assert_eq!(report.elapsed, Duration::from_micros(900));
/// ```
#[derive(Clone)]
pub struct ManualClock {
    origin: Instant,
    elapsed: Arc<AtomicU64>,
}

impl ManualClock {
    /// Stays clear of [`NEVER`], so that "no deadline" never comes.
    const END: Nanos = NEVER / 2;

    /// Creates a clock that stands still.
    pub fn new() -> Self {
        Self { origin: Instant::now(), elapsed: Arc::default() }
    }

    /// Returns this clock's time, for making deadlines.
    pub fn now(&self) -> Instant {
        self.origin + Duration::from_nanos(self.read())
    }

    /// Moves the clock forward. It stops 292 years after it was created.
    pub fn advance(&self, by: Duration) {
        let later = |elapsed: Nanos| Some(elapsed.saturating_add(nanos(by)).min(Self::END));
        let _ = self.elapsed.fetch_update(Ordering::Relaxed, Ordering::Relaxed, later);
    }

    #[inline]
    pub(super) fn read(&self) -> Nanos {
        self.elapsed.load(Ordering::Relaxed)
    }
}

impl Default for ManualClock {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ManualClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ManualClock").field("elapsed", &Duration::from_nanos(self.read())).finish()
    }
}
