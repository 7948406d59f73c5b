//! Putting tasks in the queues, and taking them out. `enqueue` and `dequeue` are the only doors.

use super::errands::Errand;
use crate::base::Line;
use crate::core::groups::tree::Groups;
use crate::core::tasks::followers::News;
use crate::core::tasks::slot::{Life, Slot, TaskKey};
use crate::core::turn::{Beyond, Leave, Occasion};
use crate::core::{Core, State};
use crate::policy::{Lane, Position, Reason, Seated, Tree};

/// The ways into a queue.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::core) enum Way {
    /// Its wait has ended. It goes ahead of those that grind, until it has used a slice in this
    /// frame. So tasks that keep waking each other cannot shut the rest out.
    Woken(Reason),
    /// Behind all others of its priority, with a new slice.
    Last,
    NextFrame,
    /// Back to its place in a lane, as it was stopped in its turn.
    Back(Reason),
}

impl Core {
    /// Hears that a waker on this thread has woken a task.
    #[inline]
    pub(crate) fn woken(&self, key: TaskKey) {
        self.state().make_ready(self, key);
    }
}

/// The doors.
impl State {
    /// Queues a task that is in no queue.
    #[inline(always)]
    fn enqueue(&mut self, core: &Core, key: TaskKey, way: Way) {
        let (slot, schedule) = (&mut self.tasks[key], &mut self.schedule);
        schedule.criticals.note(key, slot);
        let (is_new, has_waited) = (slot.polls() == 0, slot.last_frame() != core.frame() as u32);
        let slice = slot.slice_mut();
        let reason = match way {
            Way::Back(reason) => return self.put_back(key, reason),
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
                if is_new { Reason::New } else { Reason::Round }
            }
        };
        // With an endless slice, tasks are served strictly in the order in which they became ready.
        let reason = if slice.is_endless() { Reason::New } else { reason };
        if schedule.queues.has_accounts() {
            let account = self.groups.marks(slot.group()).account();
            slot.seat_mut().assign(account);
        }
        let lane = Lane::new(slot.priority(), reason);
        schedule.queues.push(&mut self.tasks, key, lane, way == Way::NextFrame);
    }

    fn put_back(&mut self, key: TaskKey, reason: Reason) {
        let (lane, sort) =
            (Lane::new(self.tasks[key].priority(), reason), self.sort_of(key, reason));
        self.schedule.queues.put_back(&mut self.tasks, key, lane, sort);
    }

    /// `enqueue`, for callers that are in no hurry.
    #[inline(never)]
    pub(super) fn queue(&mut self, core: &Core, key: TaskKey, way: Way) {
        self.enqueue(core, key, way);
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
    #[inline(always)]
    pub(in crate::core) fn queue_new(&mut self, core: &Core, key: TaskKey) {
        let by = self.errand_in_flush();
        self.schedule.flush.spawned(self.tasks[key].errand_mut(), by);
        self.enqueue(core, key, Way::Last);
    }

    /// For a task that will take no more steps.
    #[inline(always)]
    pub(in crate::core) fn retire(&mut self, key: TaskKey) {
        let slot = &mut self.tasks[key];
        self.schedule.flush.done(slot.errand_mut());
        if !slot.seat().is_out() {
            self.dequeue(key);
        }
    }

    #[inline(always)]
    pub(in crate::core) fn take_for_turn(&mut self, leave: &Leave) {
        let key = leave.key;
        match leave.lane {
            Some(lane) => self.schedule.queues.take(&mut self.tasks, key, lane),
            None => self.take_for_turn_apart(leave),
        }
        if leave.occasion == Occasion::Flush {
            self.schedule.flush.spend(self.tasks[key].errand());
        }
    }

    fn take_for_turn_apart(&mut self, &Leave { key, occasion, .. }: &Leave) {
        // Other work that is ready keeps its place through a turn in a phase.
        let in_phase = matches!(occasion, Occasion::Phase(_));
        if !in_phase || self.position(key).lane().is_none() {
            self.dequeue(key);
            let slot = &mut self.tasks[key];
            let account = self.groups.marks(slot.group()).account();
            slot.seat_mut().assign(account);
            slot.slice_mut().reset();
        }
    }

    /// For a task that has done all that it could in its turn.
    #[inline(always)]
    pub(in crate::core) fn queue_after_turn(
        &mut self,
        core: &Core,
        key: TaskKey,
        way: Option<Way>,
    ) {
        let (errand, flush) = (self.tasks[key].errand_mut(), &mut self.schedule.flush);
        if matches!(way, Some(Way::Woken(_))) {
            flush.woken(errand, flush.is_running().then_some(*errand));
        } else {
            flush.done(errand);
        }
        if let Some(way) = way {
            self.enqueue(core, key, way);
        }
    }

    /// For a task that the gate has stopped, and that may also have `yielded`.
    pub(in crate::core) fn queue_stopped(
        &mut self,
        core: &Core,
        leave: &Leave,
        beyond: (Beyond, bool),
        has_progressed: bool,
        has_yielded: bool,
    ) {
        let (key, reason) = (leave.key, leave.lane.map(Lane::reason));
        let slot = &mut self.tasks[key];
        let was_new = slot.polls() == 1;
        self.schedule.flush.stopped(slot.errand_mut(), beyond, was_new);
        let slice = slot.slice_mut();
        let has_waited = !matches!(reason, Some(Reason::New | Reason::Round));
        let way = match leave.occasion {
            // If a forced turn kept its task at the front, those behind would never be served.
            Occasion::Critical => Way::Last,
            Occasion::Overdue if has_progressed && !slice.is_endless() => Way::Last,
            _ if has_progressed && has_yielded => Way::Last,
            _ if has_progressed && slice.is_spent() => {
                if has_waited && slice.extend() {
                    Way::Woken(Reason::Woken)
                } else {
                    Way::Last
                }
            }
            // If its next step does not fit, the next pick holds it.
            _ => reason.map_or(Way::Woken(Reason::Woken), Way::Back),
        };
        self.queue(core, key, way);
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
        let by = self.errand_in_flush();
        self.schedule.flush.woken(self.tasks[key].errand_mut(), by);
        self.enqueue(core, key, Way::Woken(reason));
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
        self.tasks[key].expect_result(at);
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
    fn errand_in_flush(&self) -> Option<Errand> {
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
            _ if self.tasks[key].polls() == 0 => Way::Last,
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
            self.requeue(core, key, position);
        }
    }

    /// Moves a ready task of a paused group out of the way.
    pub(super) fn park(&mut self, key: TaskKey) {
        self.dequeue(key);
        let (slot, mut wakers) = (&mut self.tasks[key], Vec::new());
        self.schedule.flush.excuse(slot.errand_mut());
        Groups::park(slot, key);
        // Its refused branches may be inside a shared future, which other tasks can go on with.
        self.refusals.call_all(slot, &mut wakers);
        self.followers.tell(slot, News::Parked, &mut wakers);
        self.schedule.wake_later(wakers);
    }
}

impl super::Schedule {
    pub(in crate::core) fn accounts(&mut self) -> &mut Tree<Slot> {
        self.queues.accounts()
    }
}
