//! Putting tasks in the lanes (`enqueue`, `put_back`), and taking them out (`take_for_turn`, `dequeue`).

use super::Schedule;
use super::errands::Errand;
use crate::base::Line;
use crate::base::collections::{Gap, Joint};
use crate::core::groups::tree::Groups;
use crate::core::tasks::followers::News;
use crate::core::tasks::slot::{Life, Slot, TaskKey};
use crate::core::turn::{Beyond, Occasion, Plan, Wish, Wishes};
use crate::core::{Core, State};
use crate::policy::{Lane, Position, Queued, Reason, Seated, Tree};

/// The ways into a queue.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    /// Its wait has ended. It goes ahead of those that grind, until it has used a slice in this
    /// frame. So tasks that keep waking each other cannot shut the rest out.
    Woken(Reason),
    /// It has not started.
    First,
    /// Behind all others of its priority, with a new slice.
    Last,
    NextFrame,
}

impl Core {
    /// Hears that a waker on this thread has woken a task.
    #[inline]
    pub(crate) fn woken(&self, key: TaskKey) {
        self.state().make_ready(self, key);
    }
}

impl Schedule {
    /// Queues a task that is in no queue.
    #[inline(always)]
    fn enqueue(
        &mut self,
        groups: &mut Groups,
        (key, slot): (TaskKey, &mut Slot),
        way: Way,
        frame: u64,
    ) -> Joint<Slot, Queued> {
        self.criticals.note(key, slot);
        let has_waited = slot.last_frame() != frame as u32;
        let slice = slot.slice_mut();
        let reason = match way {
            Way::First => Reason::New,
            Way::NextFrame => {
                slice.reset();
                Reason::Frame
            }
            Way::Woken(reason) if has_waited => {
                slice.reset();
                reason
            }
            Way::Woken(reason) if !slice.is_spent() => reason,
            Way::Woken(_) | Way::Last => {
                slice.top_up();
                Reason::Round
            }
        };
        // With an endless slice, tasks are served strictly in the order in which they became ready.
        let reason = if slice.is_endless() { Reason::New } else { reason };
        if self.queues.has_accounts() {
            groups.assign_account(slot);
        }
        self.queues.push(slot, key, Lane::new(slot.priority(), reason), way == Way::NextFrame)
    }

    /// For a task that has just been made, by a task with the errand `by` if that is in a flush.
    #[inline(always)]
    pub(in crate::core) fn queue_new(
        &mut self,
        groups: &mut Groups,
        (key, slot): (TaskKey, &mut Slot),
        by: Option<Errand>,
    ) -> Joint<Slot, Queued> {
        self.flush.spawned(slot.errand_mut(), by);
        self.enqueue(groups, (key, slot), Way::First, 0)
    }

    /// Takes a task out of its lane for a turn.
    #[inline(always)]
    pub(in crate::core) fn take_for_turn(
        &mut self,
        slot: &mut Slot,
        plan: &Plan,
    ) -> Gap<Slot, Queued> {
        if plan.occasion == Occasion::Flush {
            self.flush.spend(slot.errand());
        }
        let Some(lane) = plan.lane else { return Gap::NONE };
        self.queues.take(slot, plan.key, lane)
    }

    /// For a task that has done all that it could in its turn, and has these `wishes`.
    #[inline(always)]
    pub(in crate::core) fn queue_after_turn(
        &mut self,
        groups: &mut Groups,
        (key, slot): (TaskKey, &mut Slot),
        wishes: Wishes,
        frame: u64,
    ) -> Joint<Slot, Queued> {
        let (errand, is_woken) = (slot.errand(), slot.is_woken());
        self.flush.done(slot.errand_mut());
        // A task that wakes itself without waiting for anything of ours is yielding.
        if wishes.has(Wish::Turn) || is_woken && wishes.is_empty() {
            self.enqueue(groups, (key, slot), Way::Last, frame)
        } else if is_woken {
            let reason = if wishes.has(Wish::Frame) { Reason::Frame } else { Reason::Woken };
            self.queue_woken(
                groups,
                (key, slot),
                (reason, self.flush.is_running().then_some(errand)),
                frame,
            )
        } else if wishes.has(Wish::Frame) {
            self.enqueue(groups, (key, slot), Way::NextFrame, frame)
        } else {
            Joint::none(key)
        }
    }

    #[inline(never)]
    fn queue_woken(
        &mut self,
        groups: &mut Groups,
        (key, slot): (TaskKey, &mut Slot),
        (reason, by): (Reason, Option<Errand>),
        frame: u64,
    ) -> Joint<Slot, Queued> {
        self.flush.woken(slot.errand_mut(), by);
        self.enqueue(groups, (key, slot), Way::Woken(reason), frame)
    }

    /// For a task that will take no more steps.
    #[inline]
    pub(in crate::core) fn retire(&mut self, slot: &mut Slot) {
        self.flush.done(slot.errand_mut());
    }
}

impl State {
    #[inline(never)]
    pub(super) fn queue(&mut self, core: &Core, key: TaskKey, way: Way) {
        self.schedule
            .enqueue(&mut self.groups, (key, &mut self.tasks[key]), way, core.frame())
            .close(&mut self.tasks);
    }

    /// Gives a task its place again that was stopped in its turn.
    fn put_back(&mut self, key: TaskKey, reason: Reason) {
        self.schedule.criticals.note(key, &mut self.tasks[key]);
        let (lane, sort) =
            (Lane::new(self.tasks[key].priority(), reason), self.sort_of(key, reason));
        self.schedule.queues.put_back(&mut self.tasks, key, lane, sort);
    }

    /// Takes a task out of wherever it is, and says where that was.
    pub(in crate::core) fn dequeue(&mut self, key: TaskKey) -> Position {
        let position = self.schedule.queues.position(&self.tasks[key]);
        match position {
            Position::Out => {}
            Position::Cleanup(..) => self.schedule.cleanup.remove(&mut self.tasks, key),
            Position::Parked => Groups::unpark(&mut self.tasks[key]),
            Position::Ready(_) | Position::NextFrame(_) => {
                self.schedule.queues.remove(&mut self.tasks, key)
            }
        }
        position
    }

    pub(in crate::core) fn position(&self, key: TaskKey) -> Position {
        self.schedule.queues.position(&self.tasks[key])
    }
}

/// A task's life.
impl State {
    /// Takes a task out of wherever it is, for a turn that is not from a lane.
    pub(super) fn take_apart(&mut self, key: TaskKey) {
        self.dequeue(key);
        let slot = &mut self.tasks[key];
        self.groups.assign_account(slot);
        slot.slice_mut().reset();
    }

    /// For a task that the gate has stopped, and that may also have `yielded`.
    pub(in crate::core) fn queue_stopped(
        &mut self,
        core: &Core,
        plan: &Plan,
        beyond: (Beyond, bool),
        has_progressed: bool,
        has_yielded: bool,
    ) {
        let (key, reason) = (plan.key, plan.lane.map(Lane::reason));
        let slot = &mut self.tasks[key];
        let was_new = slot.polls() == 1;
        self.schedule.flush.stopped(slot.errand_mut(), beyond, was_new);
        let slice = slot.slice_mut();
        let has_waited = !matches!(reason, Some(Reason::New | Reason::Round));
        let way = match plan.occasion {
            // If a forced turn kept its task at the front, those behind would never be served.
            Occasion::Critical => Some(Way::Last),
            Occasion::Overdue if has_progressed && !slice.is_endless() => Some(Way::Last),
            _ if has_progressed && has_yielded => Some(Way::Last),
            _ if has_progressed && slice.is_spent() => Some(if has_waited && slice.extend() {
                Way::Woken(Reason::Woken)
            } else {
                Way::Last
            }),
            _ => None,
        };
        match (way, reason) {
            // If its next step does not fit, the next pick holds it.
            (None, Some(reason)) => self.put_back(key, reason),
            (way, _) => self.queue(core, key, way.unwrap_or(Way::Woken(Reason::Woken))),
        }
        if let Some(lane) = self.position(key).lane().filter(|_| !has_progressed) {
            self.schedule.queues.passed_over(&self.tasks, key, lane, 0);
        }
    }
}

/// Wakes.
impl State {
    /// Sees to it that a task gets a turn.
    pub(in crate::core) fn make_ready(&mut self, core: &Core, key: TaskKey) {
        let slot = &self.tasks[key];
        let reason = match self.schedule.queues.position(slot) {
            // The end of its turn decides.
            _ if self.turn.task() == Some(key) => return,
            Position::Out if slot.life() == Life::Live => self.schedule.waking_for,
            // It is cancelled, and its cell was waiting for this wake.
            Position::Out => return self.queue_to_drop(key),
            // It still waits for the frame too, and must not get behind a flood of other wakes.
            Position::NextFrame(_) => {
                self.dequeue(key);
                Reason::Frame
            }
            // A task that had only yielded becomes a flush's business when another task wakes it.
            Position::Ready(_) if slot.errand() == Errand::None && self.turn.task().is_some() => {
                return self.recall(core, key, self.errand_in_flush());
            }
            Position::Ready(_) | Position::Cleanup(..) | Position::Parked => return,
        };
        let (why, slot) = ((reason, self.errand_in_flush()), &mut self.tasks[key]);
        self.schedule
            .queue_woken(&mut self.groups, (key, slot), why, core.frame())
            .close(&mut self.tasks);
    }

    /// Makes a task that waits for one that has ended a flush's business. The wake does not reach it
    /// if it is ready with an earlier wake still pending.
    pub(in crate::core) fn notice_end(&mut self, core: &Core, key: TaskKey) {
        if self.tasks[key].errand() == Errand::None && self.position(key).lane().is_some() {
            self.recall(core, key, self.schedule.flush.latest());
        }
    }

    /// Offers a queued task again to the running flush, which may have set it aside.
    fn recall(&mut self, core: &Core, key: TaskKey, by: Option<Errand>) {
        self.schedule.flush.woken(self.tasks[key].errand_mut(), by);
        if self.schedule.flush.is_running() {
            let position = self.dequeue(key);
            self.requeue(core, key, position);
        }
    }

    /// Makes sure that a task gets a turn, even in a flush, for the result of a job from line `at`.
    pub(in crate::core) fn owe_turn(&mut self, core: &Core, key: TaskKey, at: Line) {
        if self.tasks[key].life() != Life::Live || self.turn.task() == Some(key) {
            return;
        }
        self.tasks[key].resume_at(at);
        match self.position(key) {
            Position::Parked => {
                return self.schedule.flush.woken(self.tasks[key].errand_mut(), None);
            }
            // The flush may have set it aside.
            Position::Ready(_) if self.schedule.flush.is_running() => drop(self.dequeue(key)),
            _ => {}
        }

        self.make_ready(core, key);
        self.owe(key);
    }

    /// Makes a flush wait for the next turn of a task that is queued.
    pub(in crate::core) fn owe(&mut self, key: TaskKey) {
        self.schedule.flush.owe(self.tasks[key].errand_mut());
    }

    /// In a flush, the errand of the running task, which those that it spawns or wakes carry on.
    #[inline]
    pub(in crate::core) fn errand_in_flush(&self) -> Option<Errand> {
        let task = self.turn.task().filter(|_| self.schedule.flush.is_running())?;
        Some(self.tasks[task].errand())
    }
}

/// Moves between queues.
impl State {
    /// Queues a task again that was taken out of `position`, as after a change of its priority.
    pub(in crate::core) fn requeue(&mut self, core: &Core, key: TaskKey, position: Position) {
        let way = match position {
            Position::NextFrame(_) => Way::NextFrame,
            Position::Ready(lane) if lane.reason() == Reason::Frame => Way::Woken(Reason::Frame),
            _ if self.tasks[key].polls() == 0 => Way::First,
            _ => Way::Woken(Reason::Woken),
        };
        self.queue(core, key, way);
    }

    /// Moves a queued task to its group's account, if it is in another.
    pub(in crate::core) fn move_to_own_account(&mut self, core: &Core, key: TaskKey) {
        let (slot, position) = (&self.tasks[key], self.position(key));
        if self.groups.marks(slot.group()).account() != slot.seat().account()
            && matches!(position, Position::Ready(_) | Position::NextFrame(_))
        {
            self.dequeue(key);
            match position.lane().map(Lane::reason) {
                // In another lane, it would lose its place in the line for the overdue step.
                Some(Reason::Round) => self.queue(core, key, Way::Last),
                _ => self.requeue(core, key, position),
            }
        }
    }

    /// Moves a ready task of a paused group out of the way.
    pub(super) fn park(&mut self, key: TaskKey) {
        self.dequeue(key);
        let (slot, mut wakers) = (&mut self.tasks[key], Vec::new());
        self.schedule.flush.excuse(slot.errand_mut());
        Groups::park(slot, key);
        // Its refused branches may be inside a shared future, which other tasks can go on with.
        self.refusals.take_wakers(slot, &mut wakers);
        self.followers.tell(slot, News::Parked, &mut wakers);
        self.schedule.wake_later(wakers);
    }
}

impl Schedule {
    pub(in crate::core) fn accounts(&mut self) -> &mut Tree<Slot> {
        self.queues.accounts()
    }
}
