//! A tick that waits for jobs.

use std::rc::Rc;

use super::tick::{Limit, Tick};
use crate::base::NEVER;
use crate::core::Core;
use crate::policy::TickKind;

/// Says whether nothing is left.
#[track_caller]
pub(super) fn flush(core: &Rc<Core>, limit: Limit) -> bool {
    let (settled, _) = Tick::run(core, TickKind::Flush, limit, None, Tick::flush);
    assert!(
        settled || limit.deadline() != NEVER,
        "`flush` cannot wait for an external pool on WebAssembly, nor for a job that awaits the browser; call `flush_until` in each frame until it returns true"
    );
    settled
}

impl Tick<'_, '_> {
    fn flush(&mut self) -> bool {
        let (core, patience) = (self.core, self.patience());
        core.state().flush().begin(core.inbox().len());
        loop {
            self.work();
            let jobs = core.state().jobs().outstanding();
            if core.state().flush().settle(jobs) {
                return true;
            }
            if !((patience.is_none() || self.expects_mail()) && self.wait_for_mail(patience)) {
                return false;
            }
        }
    }
}
