//! A snapshot of one task.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use crate::base::label::{Label, Place};
use crate::base::name::{Name, Who};
use crate::base::{Line, Priority};

/// What a task was doing when a [`TaskInfo`] was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TaskState {
    /// It has work to do, and waits for time to do it in.
    Ready,
    /// It waits for a frame, a timer, a job or some other event.
    Waiting,
    /// Its group is paused.
    Paused,
    /// It has been cancelled, and is yet to be dropped.
    Cancelled,
    /// It has ended. Only the failure hook sees this.
    Finished,
}

/// A snapshot of a task, from [`Executor::tasks`](crate::Executor::tasks) or the
/// [failure hook](crate::Builder::on_failure), where it may also describe a job.
///
/// `Display` gives one line.
#[derive(Clone, Debug)]
pub struct TaskInfo {
    pub(crate) name: Name,
    pub(crate) label: Option<Label>,
    pub(crate) spawned_at: Line,
    pub(crate) waiting_at: Line,
    pub(crate) priority: Priority,
    pub(crate) state: TaskState,
    pub(crate) busy: Duration,
    pub(crate) polls: u64,
}

impl TaskInfo {
    /// For a job, or a task that never started.
    pub(crate) fn without_turns(name: Name, at: Line, priority: Priority) -> Self {
        Self {
            name,
            label: None,
            spawned_at: at,
            waiting_at: at,
            priority,
            state: TaskState::Finished,
            busy: Duration::ZERO,
            polls: 0,
        }
    }

    /// Returns the name from [`Spawner::with_name`](crate::Spawner::with_name).
    pub fn name(&self) -> Option<&str> {
        self.name.get()
    }

    /// Returns the line that spawned the task.
    pub fn spawned_at(&self) -> &'static Location<'static> {
        self.spawned_at
    }

    /// Returns the line of the framewise await at which the task waits.
    ///
    /// For a `Task` or a `Job`, that is the line that spawned it. While the task waits for another
    /// crate's future, it is the last framewise await that the task passed, or else its spawn line.
    pub fn waiting_at(&self) -> &'static Location<'static> {
        self.waiting_at
    }

    /// Returns the task's latest [`Label`].
    pub fn label(&self) -> Option<&Label> {
        self.label.as_ref()
    }

    /// Returns the task's priority.
    pub fn priority(&self) -> Priority {
        self.priority
    }

    /// Returns what the task is doing.
    pub fn state(&self) -> TaskState {
        self.state
    }

    /// Returns the time that all its turns have taken together.
    pub fn busy(&self) -> Duration {
        self.busy
    }

    /// Returns how many turns it has had.
    pub fn polls(&self) -> u64 {
        self.polls
    }
}

impl fmt::Display for TaskInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {:?} at {}, {:?} priority, busy {:.2?}, polls {}",
            Who(&self.name, self.spawned_at),
            self.state,
            Place(self.waiting_at, self.label()),
            self.priority,
            self.busy,
            self.polls,
        )
    }
}
