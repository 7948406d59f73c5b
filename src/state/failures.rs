//! Getting each failure to the hook, once, at a moment when user code may run.

use std::io::{self, Write};
use std::time::Duration;

use super::{Core, Phase, State};
use crate::report::info::{TaskInfo, TaskState};
use crate::report::name::{OneLine, Who};
use crate::task::error::{Fingerprint, Payload, TaskError};

pub(crate) type Hook = Box<dyn FnMut(&TaskInfo, &TaskError)>;

impl State {
    /// Notes that a job's panic, which has been reported, is about to unwind through its awaiter.
    pub(crate) fn resume_panic(&mut self, payload: &Payload) {
        self.resumed_panic = Some((self.turn.serial, Fingerprint::of(payload)));
    }

    pub(super) fn is_resumed_panic(&mut self, payload: &Payload) -> bool {
        self.resumed_panic.take() == Some((self.turn.serial, Fingerprint::of(payload)))
    }

    #[inline]
    pub(crate) fn has_failures(&self) -> bool {
        !self.failures.is_empty()
    }
}

impl Core {
    /// Queues a failure for this or the next tick. With no tick to come, it goes to stderr.
    #[cold]
    pub(crate) fn fail(&self, info: TaskInfo, error: TaskError) {
        let mut state = self.state.borrow_mut();
        if state.phase == Phase::Closed && self.hook.try_borrow().is_ok_and(|hook| hook.is_none()) {
            return print(&info, &error);
        }
        state.failures.push_back((TaskInfo { state: TaskState::Finished, ..info }, error));
        drop(state);
        self.inbox.ring();
    }

    #[cold]
    pub(super) fn fail_running_task(&self, error: TaskError) {
        let state = self.state.borrow();
        let mut info = state.info(state.turn.key());
        let (at, cost) = (state.turn.step.at, self.clock.now().saturating_sub(state.turn.start));
        drop(state);
        info.waiting_at = at;
        info.busy += Duration::from_nanos(cost);
        info.polls += 1;
        self.fail(info, error);
    }

    /// Calls the hook for each queued failure. If the hook panics, the rest stay queued.
    #[cold]
    pub(crate) fn report_failures(&self) {
        loop {
            let mut state = self.state.borrow_mut();
            let Some((info, error)) = state.failures.pop_front() else { return };
            state.tally.failures += 1;
            drop(state);
            match &mut *self.hook.borrow_mut() {
                Some(hook) => hook(&info, &error),
                None => print(&info, &error),
            }
        }
    }

    /// The hook may own handles to this core, which would keep both alive for ever.
    pub(crate) fn take_hook(&self) -> Option<Hook> {
        self.hook.take()
    }
}

fn print(info: &TaskInfo, error: &TaskError) {
    let verb = if error.is_panic() { "panicked" } else { "failed" };
    let (who, message) = (Who(&info.name, info.spawned_at), error.to_string());
    // A game with no stderr should play on.
    let _ = writeln!(io::stderr(), "framewise: {who} {verb}: {}", OneLine(&message));
}
