//! A tick that waits for jobs.

use std::rc::Rc;
use std::time::Duration;

use super::tick::{Limit, Tick};
use crate::Instant;
use crate::policy::NEVER;
use crate::report::recorder::TickKind;
use crate::state::Core;
use crate::sys::sync::HAS_THREADS;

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
        self.mail = Some(core.inbox.len());
        loop {
            self.work();
            let state = core.state.borrow();
            let (settled, away, passed) =
                (state.is_settled(), state.jobs.away > 0, state.budget.has_passed(self.now));
            drop(state);
            if settled || !HAS_THREADS {
                return settled;
            }
            if deadline == NEVER {
                core.inbox.wait(None);
            } else {
                let left = patience
                    .map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
                // With no job away, what is left does not fit.
                if passed || !away || left.is_zero() {
                    return false;
                }
                core.inbox.wait(Some(if core.clock.manual().is_some() {
                    left.min(MANUAL_POLL)
                } else {
                    left
                }));
            }
            self.read_clock();
        }
    }
}
