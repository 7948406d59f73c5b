//! Waiting inside a tick for what other threads will send.

use std::hint;
use std::time::Duration;

use super::tick::Tick;
use crate::base::sync::HAS_THREADS;
use crate::base::{Instant, NEVER};

/// How long a timed sleep may overrun. So much of the end of a wait is spent awake.
const OVERSLEEP: Duration = Duration::from_micros(if cfg!(windows) { 16_000 } else { 250 });
/// How often a wait looks at a manual clock, which another thread may advance without a signal.
const MANUAL_POLL: Duration = Duration::from_millis(1);

impl Tick<'_, '_> {
    /// When to give up waiting. A manual clock may never move, so this is in real time.
    pub(super) fn patience(&self) -> Option<Instant> {
        let length = Duration::from_nanos(self.end.saturating_sub(self.now));
        Instant::now().checked_add(length).filter(|_| self.limit.deadline() != NEVER)
    }

    /// Whether a job may yet send word, once nothing more can start. Without workers, a job may be
    /// waiting for another thread, but if work is left over, it is taken not to have fitted.
    pub(super) fn expects_mail(&self) -> bool {
        let (core, state) = (self.core, self.core.state());
        let (away, outstanding) = (state.jobs().away(), state.jobs().outstanding());
        drop(state);
        away > 0 || outstanding > 0 && (core.backlog() == 0 || !core.inbox().occupied().is_empty())
    }

    /// Waits for mail, and may return early. Says `false` if there is no time or no way to wait.
    pub(super) fn wait_for_mail(&mut self, patience: Option<Instant>) -> bool {
        let left = patience.map(|end| end.saturating_duration_since(Instant::now()));
        if !HAS_THREADS || self.now >= self.end || left == Some(Duration::ZERO) {
            return false;
        }
        let (inbox, is_manual) = (self.core.inbox(), self.core.clock().manual().is_some());
        match left {
            None => inbox.wait(None),
            Some(left) if is_manual => inbox.wait(Some(left.min(MANUAL_POLL))),
            Some(left) if left > OVERSLEEP => inbox.wait(Some(left - OVERSLEEP)),
            Some(_) => hint::spin_loop(),
        }
        self.read_clock();
        true
    }
}
