//! Putting tasks in the ready queues.

use std::cmp::Reverse;

use super::slot::{Life, Slot};
use super::{Runnable, State, TaskKey, TaskRef};
use crate::policy::{Lane, Position, Priority};

/// The `Critical` tasks that have been queued. They wait in the `High` lanes, so this is how the
/// start of a frame finds them without a search.
#[derive(Default)]
pub(super) struct Criticals {
    queued: Vec<TaskRef>,
    /// Those that are due a turn in this frame, the earliest spawned last.
    due: Vec<TaskRef>,
}

impl Criticals {
    /// Called for every task that is queued.
    #[inline(always)]
    pub(super) fn note(&mut self, key: TaskKey, slot: &mut Slot) {
        if slot.priority == Priority::Critical && !slot.listed {
            slot.listed = true;
            self.queued.push(TaskRef { serial: slot.serial, key });
        }
    }
}

/// The ways into a queue. Each settles the task's slice, and says where the task belongs.
impl Slot {
    /// A task that was waiting goes ahead of those that grind, until it has used a slice in this
    /// frame. So tasks that keep waking each other cannot shut the rest out.
    #[inline]
    pub(super) fn go_as_woken(&mut self, frame: u64) -> Position {
        if self.last_frame != frame as u32 {
            self.share.reset();
        }
        if self.share.is_spent() || self.share.is_endless() {
            self.go_last()
        } else {
            Position::Ready(Lane::woken(self.priority))
        }
    }

    /// Behind all others of its priority, with a new slice.
    #[inline]
    pub(super) fn go_last(&mut self) -> Position {
        self.share.top_up();
        Position::Ready(Lane::round(self.priority))
    }

    #[inline]
    pub(super) fn go_next_frame(&mut self) -> Position {
        self.share.reset();
        let lane = if self.share.is_endless() { Lane::round } else { Lane::woken };
        Position::NextFrame(lane(self.priority))
    }
}

impl State {
    /// Takes the runnable of a task that a waker has woken.
    #[inline]
    pub(super) fn woken(&mut self, runnable: Runnable) {
        let key = runnable.metadata().key;
        self.tasks[key].runnable = Some(runnable);
        self.make_ready(key);
    }

    /// Sees to it that a task gets a turn.
    pub(super) fn make_ready(&mut self, key: TaskKey) {
        let slot = &self.tasks[key];
        if self.turn.task == Some(key) || slot.parked {
            return;
        }
        match self.queues.position(key) {
            Position::Ready(_) | Position::Held(_) => {}
            _ if slot.life == Life::Cancelled => {
                self.queues.push(key, Position::Ready(Lane::Cleanup))
            }
            _ => {
                self.queues.remove(key);
                self.tasks[key].chain = self.next_link();
                self.enqueue_ready(key);
            }
        }
    }

    /// Queues a task that is in no queue, where `place` says.
    pub(super) fn enqueue(&mut self, key: TaskKey, place: impl FnOnce(&mut Slot) -> Position) {
        let slot = &mut self.tasks[key];
        self.criticals.note(key, slot);
        self.queues.push(key, place(slot));
    }

    /// Queues a task that has something to do: behind the others if it has not started.
    pub(super) fn enqueue_ready(&mut self, key: TaskKey) {
        let frame = self.frame;
        self.enqueue(
            key,
            |slot| if slot.polls == 0 { slot.go_last() } else { slot.go_as_woken(frame) },
        );
    }

    /// Fixes which tasks get a `Critical` turn in this frame.
    pub(crate) fn line_up_criticals(&mut self) {
        let Criticals { queued, due } = &mut self.criticals;
        due.append(queued);
        due.sort_unstable_by_key(|task| Reverse(task.serial));
    }

    pub(super) fn next_critical(&mut self) -> Option<(TaskKey, Lane)> {
        loop {
            let task = self.criticals.due.pop()?;
            let Some(key) = self.find_live(task) else { continue };
            self.tasks[key].listed = false;
            match self.queues.position(key) {
                Position::Ready(lane) if self.tasks[key].priority == Priority::Critical => {
                    return Some((key, lane));
                }
                _ => {}
            }
        }
    }

    pub(super) fn reprioritise(&mut self, key: TaskKey, priority: Priority) {
        let slot = &self.tasks[key];
        if slot.life != Life::Live || slot.priority == priority {
            return;
        }
        let raised = priority.rank() < slot.priority.rank();
        let parked = self.unpark(key);
        self.tasks[key].priority = priority;
        match self.queues.remove(key) {
            Position::NextFrame(_) => self.enqueue(key, Slot::go_next_frame),
            Position::Ready(_) | Position::Held(_) => self.enqueue_ready(key),
            // Its timers are filed under the old priority. A turn makes them file again.
            Position::Out if raised || parked => self.make_ready(key),
            Position::Out => {}
        }
    }

    /// The place in a flush's chain of whatever is spawned or woken now.
    #[inline]
    pub(super) fn next_link(&self) -> u8 {
        match self.turn.task {
            Some(key) if self.flushing => self.tasks[key].chain.saturating_add(1),
            _ => 0,
        }
    }

    #[inline]
    pub(super) fn set_owed(&mut self, key: TaskKey, owed: bool) {
        let slot = &mut self.tasks[key];
        if slot.owed != owed {
            slot.owed = owed;
            self.owed = if owed { self.owed + 1 } else { self.owed - 1 };
        }
    }

    /// Makes sure that a task for which a job's result has come gets a turn, even in a flush.
    pub(super) fn owe_turn(&mut self, task: TaskRef) {
        let Some(key) = self.find_live(task).filter(|&key| !self.tasks[key].parked) else { return };
        if self.flushing && matches!(self.queues.position(key), Position::Held(_)) {
            self.queues.remove(key);
        }
        self.make_ready(key);
        self.tasks[key].chain = 0;
        self.set_owed(key, true);
    }

    /// Whether a flush has nothing left to wait for.
    pub(crate) fn is_settled(&self) -> bool {
        self.owed == 0 && self.jobs.outstanding == 0
    }
}
