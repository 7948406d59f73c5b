//! Getting each failure to the hook, once, at a moment when user code may run.

pub(crate) mod queue;

use std::time::Duration;

use super::{Core, Service};
use crate::base::error::{Payload, TaskError};
use crate::core::failures::queue::{Hook, print};
use crate::core::tasks::slot::TaskKey;
use crate::report::info::TaskInfo;

impl Core {
    /// Queues a failure for this or the next tick. With no tick to come, it goes to stderr.
    #[cold]
    pub(crate) fn fail(&self, info: TaskInfo, error: TaskError) {
        let mut state = self.state.borrow_mut();
        let has_no_hook = self.hook.try_borrow().is_ok_and(|hook| hook.is_none());
        if state.service == Service::Closed && has_no_hook {
            return print(&info, &error);
        }
        state.failures.push(info, error);
        drop(state);
        self.inbox.ring();
    }

    /// For a task that has ended.
    #[cold]
    pub(crate) fn fail_task(&self, key: TaskKey, error: TaskError) {
        let info = self.state.borrow_mut().info(key);
        self.fail(info, error);
    }

    #[cold]
    pub(crate) fn fail_running_task(&self, error: TaskError) {
        let mut state = self.state.borrow_mut();
        let (key, (start, at)) = (state.turn.key(), state.turn.so_far());
        let mut info = state.info(key);
        info.waiting_at = at;
        info.busy += Duration::from_nanos(self.now() - start);
        info.polls += 1;
        drop(state);
        self.fail(info, error);
    }

    /// Reports a panic of the running task, unless it is a job's, which has been reported.
    #[cold]
    pub(crate) fn task_panicked(&self, payload: Payload) -> TaskError {
        let turn = self.turn_number();
        if !self.state().failures.was_resumed(turn, &payload) {
            self.fail_running_task(TaskError::describe(&payload));
        }
        TaskError::panic(payload)
    }

    /// Calls the hook for each queued failure. If the hook panics, the rest stay queued.
    #[cold]
    pub(crate) fn report_failures(&self) {
        loop {
            let mut state = self.state.borrow_mut();
            let Some((info, error)) = state.failures.pop() else { return };
            state.tally.count_failure();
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
