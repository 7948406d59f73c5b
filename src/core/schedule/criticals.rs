//! The `Critical` tasks that have been queued.
//!
//! They wait in the `High` lanes, so this is how the start of a frame finds them without a search.

use std::cmp::Reverse;

use crate::core::tasks::slot::{Slot, TaskKey, TaskRef};

#[derive(Default)]
pub(crate) struct Criticals {
    queued: Vec<TaskRef>,
    /// Those that are due a turn in this frame, the earliest spawned last.
    due: Vec<TaskRef>,
}

impl Criticals {
    /// Called for every task that is queued.
    #[inline(always)]
    pub(crate) fn note(&mut self, key: TaskKey, slot: &mut Slot) {
        if slot.list_if_critical() {
            self.queued.push(TaskRef { serial: slot.serial(), key });
        }
    }

    /// Fixes which tasks get a `Critical` turn in this frame.
    pub(crate) fn line_up(&mut self) {
        self.due.append(&mut self.queued);
        self.due.sort_unstable_by_key(|task| Reverse(task.serial));
    }

    /// The next of those. It may have ended, or no longer be `Critical` or ready.
    pub(crate) fn pop(&mut self) -> Option<TaskRef> {
        self.due.pop()
    }
}
