//! A tick that goes on with a frame while a condition holds, and waits for jobs.

use super::tick::Tick;
use crate::core::schedule::Urgency;

impl Tick<'_, '_> {
    pub(super) fn resume_while(&mut self, mut condition: impl FnMut() -> bool) {
        let patience = self.patience();
        while self.now < self.end && condition() {
            // The condition is the user's code, and takes time.
            self.read_clock();
            if !(self.do_next() || self.expects_mail() && self.wait_for_mail(patience)) {
                break;
            }
        }
        self.report_failures();
    }

    /// One round of [`work`](Self::work). Says whether there was anything to do.
    fn do_next(&mut self) -> bool {
        let (core, mut has_chores) = (self.core, false);
        self.attend(&mut has_chores)
            || self.act(|state, now| state.pick(core, now))
            || self.clean(Urgency::Idle)
            || has_chores
    }
}
