//! Putting tasks in the queues, and taking them out.

use crate::base::collections::Joint;
use crate::core::groups::tree::Groups;
use crate::core::schedule::errands::Errand;
use crate::core::tasks::followers::News;
use crate::core::tasks::slot::{Life, Slot, TaskKey};
use crate::core::{Core, State};
use crate::policy::{Lane, Position, Queued, Queues, Reason, Seated};

/// The ways into a queue.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Entry {
    /// Its wait has ended. It goes ahead of those that grind, until it has used a slice in this
    /// frame. So tasks that keep waking each other cannot shut the rest out.
    Woken(Reason),
    /// Behind all others of its priority, with a new slice.
    Last,
    NextFrame,
}

/// Settles the task's slice and account, and puts it in the queue that `entry` leads to.
#[inline(always)]
pub(crate) fn link(
    (queues, groups): (&mut Queues<Slot>, &mut Groups),
    (key, slot): (TaskKey, &mut Slot),
    entry: Entry,
    frame: u64,
) -> Joint<Slot, Queued> {
    if queues.has_accounts() {
        let account = groups.marks(slot.group()).account();
        slot.seat_mut().assign(account);
    }
    // With an endless slice, tasks are served strictly in the order in which they became ready.
    let lane = |slot: &Slot, reason| {
        Lane::new(slot.priority(), if slot.slice.is_endless() { Reason::Round } else { reason })
    };
    match entry {
        Entry::NextFrame => {
            slot.slice.reset();
            return queues.link_next_frame(slot, key, lane(slot, Reason::Frame));
        }
        Entry::Woken(reason) => {
            if slot.last_frame() != frame as u32 {
                slot.slice.reset();
            }
            if !slot.slice.is_spent() {
                return queues.link_back(slot, key, lane(slot, reason));
            }
        }
        Entry::Last => {}
    }
    slot.slice.top_up();
    queues.link_back(slot, key, Lane::new(slot.priority(), Reason::Round))
}

impl Core {
    /// Hears that a waker on this thread has woken a task.
    #[inline]
    pub(crate) fn woken(&self, key: TaskKey) {
        self.state.borrow_mut().make_ready(self, key);
    }
}

impl State {
    /// Sees to it that a task gets a turn.
    #[inline]
    pub(crate) fn make_ready(&mut self, core: &Core, key: TaskKey) {
        let slot = &self.tasks[key];
        if core.turn.task() == Some(key) {
            // The end of its turn decides.
        } else if slot.seat().is_out() && slot.life() == Life::Live {
            self.enqueue_woken(core, key, core.waking_for.get());
        } else {
            self.wake_busy(core, key);
        }
    }

    /// `make_ready` for a task that is not simply waiting.
    #[inline(never)]
    fn wake_busy(&mut self, core: &Core, key: TaskKey) {
        match self.queues.position(&self.tasks[key]) {
            // It is cancelled, and its cell was waiting for this wake.
            Position::Out => self.cleanup.push(&mut self.tasks, key, true),
            // It still waits for the frame too, and must not get behind a flood of other wakes.
            Position::NextFrame(_) => {
                self.queues.remove(&mut self.tasks, key);
                self.enqueue_woken(core, key, Reason::Frame);
            }
            Position::Ready(_) | Position::Held(_) => self.wake_queued(core, key),
            Position::Cleanup | Position::Parked => {}
        }
    }

    #[inline(always)]
    fn enqueue_woken(&mut self, core: &Core, key: TaskKey, reason: Reason) {
        let waker = self.errand_in_flush(core);
        let slot = &mut self.tasks[key];
        self.flush.woken(&mut slot.errand, waker);
        self.criticals.note(key, slot);
        link((&mut self.queues, &mut self.groups), (key, slot), Entry::Woken(reason), core.frame())
            .close(&mut self.tasks);
    }

    /// A task that had only yielded becomes a flush's business when another task wakes it.
    fn wake_queued(&mut self, core: &Core, key: TaskKey) {
        if self.tasks[key].errand != Errand::None || core.turn.task().is_none() {
            return;
        }
        let waker = self.errand_in_flush(core);
        self.flush.woken(&mut self.tasks[key].errand, waker);
        self.recall(core, key);
    }

    /// Makes a task that waits for one that has ended a flush's business. The wake does not reach it
    /// if it is ready with an earlier wake still pending.
    pub(crate) fn notice_end(&mut self, core: &Core, key: TaskKey) {
        let slot = &self.tasks[key];
        if slot.errand == Errand::None && self.queues.position(slot).lane().is_some() {
            self.flush.woken_by_latest(&mut self.tasks[key].errand);

            self.recall(core, key);
        }
    }

    /// Offers a queued task again to the running flush, which may have set it aside.
    fn recall(&mut self, core: &Core, key: TaskKey) {
        if self.flush.is_running() {
            let position = self.unqueue(key);
            self.requeue(core, key, position);
        }
    }

    /// Queues a task that is in no queue.
    #[inline]
    pub(crate) fn enqueue(&mut self, core: &Core, key: TaskKey, entry: Entry) {
        let slot = &mut self.tasks[key];
        self.criticals.note(key, slot);
        link((&mut self.queues, &mut self.groups), (key, slot), entry, core.frame())
            .close(&mut self.tasks);
    }

    /// Queues a task that has something to do: behind the others if it has not started.
    pub(crate) fn enqueue_ready(&mut self, core: &Core, key: TaskKey) {
        let is_new = self.tasks[key].polls() == 0;
        self.enqueue(core, key, if is_new { Entry::Last } else { Entry::Woken(Reason::Woken) });
    }

    /// Takes a task out of wherever it is, and says where that was.
    pub(crate) fn unqueue(&mut self, key: TaskKey) -> Position {
        let position = self.queues.position(&self.tasks[key]);
        match position {
            Position::Out => {}
            Position::Cleanup => self.cleanup.remove(&mut self.tasks, key),
            Position::Parked => Groups::unpark(&mut self.tasks[key]),
            _ => self.queues.remove(&mut self.tasks, key),
        }
        position
    }

    /// Queues a task again that was taken out of `position`, after its priority or account changed.
    pub(crate) fn requeue(&mut self, core: &Core, key: TaskKey, position: Position) {
        match position.lane().map(Lane::reason) {
            Some(Reason::Frame) => self.enqueue(core, key, Entry::Woken(Reason::Frame)),
            _ if matches!(position, Position::NextFrame(_)) => {
                self.enqueue(core, key, Entry::NextFrame)
            }
            _ => self.enqueue_ready(core, key),
        }
    }

    /// Moves a queued task to its group's account, if it is in another. Says whether it was.
    pub(crate) fn move_to_own_account(&mut self, core: &Core, key: TaskKey) -> bool {
        let slot = &self.tasks[key];
        let position = self.queues.position(slot);
        let is_astray = self.groups.marks(slot.group()).account() != slot.seat().account()
            && (position.lane().is_some() || matches!(position, Position::NextFrame(_)));
        if is_astray {
            self.unqueue(key);
            self.requeue(core, key, position);
        }
        is_astray
    }

    /// Moves a ready task of a paused group out of the way.
    pub(crate) fn park(&mut self, key: TaskKey) {
        self.unqueue(key);
        let (slot, mut wakers) = (&mut self.tasks[key], Vec::new());
        self.flush.excuse(&mut slot.errand);
        Groups::park(slot, key);
        // Its refused branches may be inside a shared future, which other tasks can go on with.
        self.refusals.call_all(slot, &mut wakers);
        self.followers.tell(slot, News::Parked, &mut wakers);
        self.wake_later(wakers);
    }
}
