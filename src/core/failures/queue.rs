//! The failures that the hook has yet to hear of.

use std::collections::VecDeque;
use std::io::{self, Write};

use crate::base::error::{Fingerprint, Payload, TaskError};
use crate::base::name::{OneLine, Who};
use crate::report::info::{TaskInfo, TaskState};

pub(crate) type Hook = Box<dyn FnMut(&TaskInfo, &TaskError)>;

#[derive(Default)]
pub(crate) struct Failures {
    queue: VecDeque<(TaskInfo, TaskError)>,
    /// A job's panic that has been reported, and the number of the turn in which it was resumed.
    resumed: Option<(u64, Fingerprint)>,
}

impl Failures {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub(crate) fn push(&mut self, info: TaskInfo, error: TaskError) {
        self.queue.push_back((TaskInfo { state: TaskState::Finished, ..info }, error));
    }

    pub(crate) fn pop(&mut self) -> Option<(TaskInfo, TaskError)> {
        self.queue.pop_front()
    }

    /// Notes that a job's panic, which has been reported, is about to unwind through its awaiter.
    pub(crate) fn resume(&mut self, turn: u64, payload: &Payload) {
        self.resumed = Some((turn, Fingerprint::of(payload)));
    }

    pub(crate) fn was_resumed(&mut self, turn: u64, payload: &Payload) -> bool {
        self.resumed.take() == Some((turn, Fingerprint::of(payload)))
    }
}

/// What happens to a failure when there is no hook.
pub(crate) fn print(info: &TaskInfo, error: &TaskError) {
    let verb = if error.is_panic() { "panicked" } else { "failed" };
    let (who, message) = (Who(&info.name, info.spawned_at), error.to_string());
    // A game with no stderr should play on.
    let _ = writeln!(io::stderr(), "framewise: {who} {verb}: {}", OneLine(&message));
}
