//! Putting tasks in the ready queues.

use std::cmp::Reverse;

use super::slot::Life;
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
                self.enqueue_woken(key);
            }
        }
    }

    /// A task that was waiting goes ahead of those that grind, until it has used a slice in this
    /// frame. So tasks that keep waking each other cannot shut the rest out.
    pub(super) fn enqueue_woken(&mut self, key: TaskKey) {
        let slot = &mut self.tasks[key];
        if slot.last_frame != self.frame as u32 {
            slot.share.reset();
        }
        if slot.share.is_spent() || slot.share.is_endless() {
            self.enqueue_last(key);
        } else {
            let lane = Lane::woken(slot.priority);
            self.enqueue(key, Position::Ready(lane));
        }
    }

    /// Sends a task behind all others of its priority, with a new slice.
    #[inline]
    pub(super) fn enqueue_last(&mut self, key: TaskKey) {
        let slot = &mut self.tasks[key];
        slot.share.top_up();
        let lane = Lane::round(slot.priority);
        self.enqueue(key, Position::Ready(lane));
    }

    #[inline]
    pub(super) fn enqueue_next_frame(&mut self, key: TaskKey) {
        let slot = &mut self.tasks[key];
        slot.share.reset();
        let lane = if slot.share.is_endless() {
            Lane::round(slot.priority)
        } else {
            Lane::woken(slot.priority)
        };
        self.enqueue(key, Position::NextFrame(lane));
    }

    #[inline(always)]
    pub(super) fn enqueue(&mut self, key: TaskKey, position: Position) {
        self.list_if_critical(key);
        self.queues.push(key, position);
    }

    #[inline(always)]
    pub(super) fn list_if_critical(&mut self, key: TaskKey) {
        let slot = &mut self.tasks[key];
        if slot.priority == Priority::Critical && !slot.listed {
            slot.listed = true;
            self.criticals.queued.push(TaskRef { serial: slot.serial, key });
        }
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
            Position::NextFrame(_) => self.enqueue_next_frame(key),
            Position::Ready(_) | Position::Held(_) if self.tasks[key].polls == 0 => {
                self.enqueue_last(key)
            }
            Position::Ready(_) | Position::Held(_) => self.enqueue_woken(key),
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
