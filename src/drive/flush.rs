//! A tick that waits for jobs.

use std::rc::Rc;
use std::time::Duration;

use super::tick::{Limit, Tick};
use crate::base::sync::HAS_THREADS;
use crate::base::{Instant, NEVER};
use crate::core::Core;
use crate::policy::TickKind;

/// How often a wait looks at a manual clock, which another thread may advance without a signal.
const MANUAL_POLL: Duration = Duration::from_millis(1);

/// Says whether nothing is left.
#[track_caller]
pub(super) fn flush(core: &Rc<Core>, limit: Limit) -> bool {
    let (settled, _) = Tick::run(core, TickKind::Flush, limit, None, Tick::flush);
    assert!(
        settled || limit.deadline() != NEVER,
        "`flush` cannot wait for an external pool on WebAssembly; call `flush_until` in each frame until it returns true"
    );
    settled
}

impl Tick<'_, '_> {
    fn flush(&mut self) -> bool {
        let core = self.core;
        let deadline = self.limit.deadline();
        // A manual clock may never move, so waiting is also limited in real time.
        let patience = Instant::now().checked_add(Duration::from_nanos(self.limit.length));
        core.state().flush().begin(core.inbox().len());
        loop {
            self.work();
            let mut state = core.state();
            let (jobs, away) = (state.jobs().outstanding(), state.jobs().away() > 0);
            let settled = state.flush().settle(jobs);
            drop(state);
            if settled || !HAS_THREADS {
                return settled;
            }
            if deadline == NEVER {
                core.inbox().wait(None);
            } else {
                let left = patience
                    .map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
                // With no job away, what is left does not fit.
                if self.now >= self.end || !away || left.is_zero() {
                    return false;
                }
                core.inbox().wait(Some(if core.clock().manual().is_some() {
                    left.min(MANUAL_POLL)
                } else {
                    left
                }));
            }
            self.read_clock();
        }
    }
}
