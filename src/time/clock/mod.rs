//! The clock that budgets are measured on.

#[cfg(test)]
mod coarse_tests;
#[cfg(test)]
mod machine;
mod manual;
mod real;
mod source;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use manual::ManualClock;
use real::RealClock;

use crate::base::Instant;
use crate::base::{NEVER, Nanos};

/// Saturates at [`NEVER`].
#[inline]
pub(crate) fn nanos(duration: Duration) -> Nanos {
    Nanos::try_from(duration.as_nanos()).unwrap_or(NEVER)
}

/// The clock of the executor's thread.
#[derive(Clone)]
pub(crate) enum Clock {
    Real(RealClock),
    Manual(ManualClock),
}

impl Clock {
    /// The real clock, unless a manual one is given.
    pub(crate) fn new(manual: Option<ManualClock>) -> Self {
        manual.map_or_else(|| Self::Real(RealClock::new()), Self::Manual)
    }

    /// Nanoseconds since the clock was made. It never goes back, and keeps pace with `instant`.
    #[inline(always)]
    pub(crate) fn now(&self) -> Nanos {
        match self {
            Self::Real(clock) => clock.now(),
            Self::Manual(clock) => clock.read(),
        }
    }

    pub(crate) fn instant(&self) -> Instant {
        match self {
            Self::Real(clock) => clock.instant(),
            Self::Manual(clock) => clock.now(),
        }
    }

    /// The size of the clock's steps if it is coarse, as a browser's is, and otherwise zero. A span
    /// that was measured on it may be too long or too short by this much.
    #[inline]
    pub(crate) fn grain(&self) -> Nanos {
        match self {
            Self::Real(clock) => clock.grain,
            Self::Manual(_) => 0,
        }
    }

    pub(crate) fn manual(&self) -> Option<&ManualClock> {
        match self {
            Self::Real(_) => None,
            Self::Manual(clock) => Some(clock),
        }
    }

    pub(crate) fn for_workers(&self) -> WorkerClock {
        match self {
            Self::Real(clock) => WorkerClock::Since(clock.origin),
            Self::Manual(clock) => WorkerClock::Manual(clock.clone()),
        }
    }
}

/// A [`Clock`]'s time for other threads, whose counters may not agree with the executor's.
pub(crate) enum WorkerClock {
    Since(Instant),
    Manual(ManualClock),
}

/// Either clock, for timing a job on whichever thread runs it.
pub(crate) trait JobClock {
    fn now(&self) -> Nanos;
}

impl JobClock for Clock {
    fn now(&self) -> Nanos {
        Clock::now(self)
    }
}

impl JobClock for WorkerClock {
    fn now(&self) -> Nanos {
        match self {
            Self::Since(origin) => nanos(origin.elapsed()),
            Self::Manual(clock) => clock.read(),
        }
    }
}
