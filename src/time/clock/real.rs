//! The real clock: [`Instant`]'s time, at the price of reading a counter.
//!
//! `Instant` is the authority. The counter only carries its time forward, for at most [`LEASE`] and
//! never backwards; any other reading is replaced by `Instant`'s. So whatever the counter does, as
//! when a thread moves between cores that disagree, a jump misleads the clock by less than a lease.
//!
//! The counter is used only once it has kept pace with `Instant` through a trial. A trial that it
//! fails measures its rate for the next, which is longer. It begins with no rate, so the first trial
//! is its calibration, and nobody waits for that.

use std::cell::Cell;

#[cfg(test)]
use super::machine::Source;
use super::nanos;
#[cfg(not(test))]
use super::source::Source;
use crate::base::{Instant, NEVER, Nanos};

/// How long the counter is believed without a look at `Instant`.
pub(super) const LEASE: Nanos = 100_000;
/// Long enough to measure the rate to within [`DRIFT`], even if `Instant` moves in microseconds.
const FIRST_TRIAL: Nanos = 1_000_000;
/// A counter that jumped once, in a suspend, is soon back. One that keeps jumping is out for good.
const TRIAL_GROWTH: Nanos = 4;
/// A comparison that took longer than this was interrupted, and says nothing.
const LONGEST_COMPARISON: Nanos = 5_000;
/// The two may drift apart by one part in this. NTP slews `Instant` by up to one in 2,000.
const DRIFT: Nanos = 512;

#[derive(Clone)]
pub(crate) struct RealClock {
    source: Source,
    /// Nanoseconds in 2^32 counts.
    scale: Cell<u64>,
    /// What turns a scaled count into this clock's time. It wraps.
    offset: Cell<Nanos>,
    /// The latest time given out.
    last: Cell<Nanos>,
    /// The counter is believed before this time. Zero while it is on trial.
    lease_end: Cell<Nanos>,
    /// The count and the time when `offset` was set.
    matched: Cell<(u64, Nanos)>,
    /// Until this time the counter is not even compared.
    trial_end: Cell<Nanos>,
    trial_length: Cell<Nanos>,
    /// The moment whose time is zero.
    pub(super) origin: Instant,
    pub(super) grain: Nanos,
}

impl RealClock {
    pub(super) fn new() -> Self {
        let source = Source::new();
        let grain = measure_grain(&source);
        let origin = source.instant();
        Self {
            scale: Cell::new(0),
            offset: Cell::new(0),
            last: Cell::new(0),
            lease_end: Cell::new(0),
            matched: Cell::new((source.count(), 0)),
            // A coarse `Instant` cannot vouch for a counter.
            trial_end: Cell::new(if Source::HAS_COUNTER && grain == 0 {
                FIRST_TRIAL
            } else {
                NEVER
            }),
            trial_length: Cell::new(FIRST_TRIAL),
            origin,
            grain,
            source,
        }
    }

    #[inline(always)]
    pub(super) fn now(&self) -> Nanos {
        if Source::HAS_COUNTER {
            let time = self.time_at(self.source.count());
            if self.last.get() <= time && time < self.lease_end.get() {
                self.last.set(time);
                return time;
            }
        }
        self.ask_instant()
    }

    pub(super) fn instant(&self) -> Instant {
        self.source.instant()
    }

    /// The time according to the counter.
    #[inline(always)]
    fn time_at(&self, count: u64) -> Nanos {
        let scaled = (u128::from(count) * u128::from(self.scale.get())) >> 32;
        (scaled as Nanos).wrapping_add(self.offset.get())
    }

    /// The time according to `Instant`.
    fn elapsed(&self) -> Nanos {
        nanos(self.instant().saturating_duration_since(self.origin))
    }

    #[cold]
    #[inline(never)]
    fn ask_instant(&self) -> Nanos {
        let on_trial = self.last.get() < self.trial_end.get();
        let time = if on_trial { self.elapsed() } else { self.compare() };
        // If the counter ran ahead, the clock stands still until `Instant` has caught up.
        self.last.set(self.last.get().max(time));
        self.last.get()
    }

    /// Gives the counter a new lease or a new trial. Returns the time according to `Instant`.
    fn compare(&self) -> Nanos {
        self.lease_end.set(0);
        let (before, count, time) = (self.elapsed(), self.source.count(), self.elapsed());
        if time.saturating_sub(before) > LONGEST_COMPARISON {
            return time;
        }
        let (count_then, then) = self.matched.replace((count, time));
        let span = time.saturating_sub(then);
        let error = time.wrapping_sub(self.time_at(count)).cast_signed().unsigned_abs();
        if error <= 2 * LONGEST_COMPARISON + span / DRIFT {
            self.lease_end.set(time + LEASE);
        } else {
            // Outside a trial the rate has proved itself, so the counter has jumped.
            if then < self.trial_end.get() {
                let counts = count.wrapping_sub(count_then).max(1);
                self.scale.set(((u128::from(span) << 32) / u128::from(counts)) as u64);
            }
            self.trial_length.set(self.trial_length.get().saturating_mul(TRIAL_GROWTH));
            self.trial_end.set(time.saturating_add(self.trial_length.get()));
        }
        self.offset.set(self.offset.get().wrapping_add(time.wrapping_sub(self.time_at(count))));
        time
    }
}

/// The size of `Instant`'s steps, or zero if they are too small to matter.
fn measure_grain(source: &Source) -> Nanos {
    /// Several, because an interruption can make one look larger than it is.
    const STEPS: usize = 3;
    /// Some tens of milliseconds, for a clock that is very coarse or stands still.
    const MOST_READS: usize = 1 << 20;
    const FINE: Nanos = 1_000;

    let (mut last, mut smallest) = (source.instant(), NEVER);
    let (mut steps, mut stood_still) = (0, false);
    for _ in 0..MOST_READS {
        let now = source.instant();
        if now == last {
            stood_still = true;
            continue;
        }
        smallest = smallest.min(nanos(now.saturating_duration_since(last)));
        (last, steps) = (now, steps + 1);
        if steps == STEPS {
            break;
        }
    }
    // A clock that never gave one time twice is only slow to read.
    if stood_still && steps > 0 && smallest > FINE { smallest } else { 0 }
}
