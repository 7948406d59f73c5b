//! The ready queues: who is next, and who pays for the turn. Frames have one set, and so has each
//! phase.
//!
//! Every ready task is in one lane of one *account*. The root account is the executor's. A group
//! that has a share has an account of its own, below that of the nearest such group above it.
//!
//! This file moves tasks in and out. `search` chooses among them, `overdue` does so for the step
//! that ignores the deadline, and `tree` keeps the accounts.

mod account;
mod lane;
mod overdue;
mod oversize;
mod precedence;
mod queue;
mod search;
mod seat;
mod shares;
mod shelves;
mod starvation;
mod tree;

use account::Account;
pub(crate) use account::AccountKey;
use lane::LaneSet;
pub(crate) use lane::{Lane, Reason};
pub(crate) use overdue::Came;
use oversize::Oversize;
pub(crate) use search::{Choice, Ground, Search};
pub(crate) use seat::{Position, Queued, Seat, Seated};
pub(crate) use shelves::Sort;
use starvation::Starvation;
pub(crate) use tree::Tree;

use super::{Budget, Slice, TickKind};
use crate::base::collections::{Arena, Gap, Joint, Key};
use crate::base::{Nanos, Priority};

pub(crate) struct Queues<T> {
    tree: Tree<T>,
    starvation: Starvation<T>,
    oversize: Oversize<T>,
    frame: u32,
    /// The first frame that can serve a task that becomes ready now.
    serving: u32,
    /// The lane of the running overdue step, and the most room in which that step was passed over.
    overdue: Option<(Lane, Nanos)>,
}

impl<T> Default for Queues<T> {
    fn default() -> Self {
        let (tree, starvation, oversize) = Default::default();
        Self { tree, starvation, oversize, frame: 0, serving: 1, overdue: None }
    }
}

/// Tasks come and go.
impl<T: Seated> Queues<T> {
    #[inline]
    pub(crate) fn position(&self, task: &T) -> Position {
        let seat = task.seat();
        match seat.position {
            Position::NextFrame(lane) if seat.stamp != self.frame.wrapping_add(1) => {
                Position::Ready(lane)
            }
            position => position,
        }
    }

    /// Puts a task that is out at the back of `lane`, now or when the next frame begins.
    #[inline(always)]
    pub(crate) fn push(
        &mut self,
        task: &mut T,
        key: Key<T>,
        lane: Lane,
        next_frame: bool,
    ) -> Joint<T, Queued> {
        let seat = task.seat_mut();
        debug_assert!(seat.is_out());
        let account = seat.account;
        seat.shelf = None;
        if next_frame {
            (seat.position, seat.stamp) = (Position::NextFrame(lane), self.frame.wrapping_add(1));
            let queue = self.tree.queue(account, lane);
            let (is_first, joint) = (!queue.awaits_frame(), queue.push(task, key, true));
            if is_first {
                self.tree.list_for_next_frame(account, lane);
            }
            joint
        } else {
            (seat.position, seat.stamp) = (Position::Ready(lane), self.serving);
            self.tree.count_in(account, lane, 1);
            self.tree.queue(account, lane).push(task, key, false)
        }
    }

    /// Gives a task its place in `lane` again that was stopped in its turn.
    pub(crate) fn put_back(&mut self, tasks: &mut Arena<T>, key: Key<T>, lane: Lane, sort: Sort) {
        let seat = tasks[key].seat_mut();
        debug_assert!(seat.is_out());
        seat.position = Position::Ready(lane);
        let account = seat.account;
        self.tree.count_in(account, lane, 1);
        self.tree.queue(account, lane).put_back(tasks, key, sort);
    }

    /// Takes a task out of `lane`, in which it is ready.
    #[inline(always)]
    pub(crate) fn take(&mut self, task: &mut T, key: Key<T>, lane: Lane) -> Gap<T, Queued> {
        let seat = task.seat_mut();
        seat.position = Position::Out;
        let account = seat.account;
        let gap = self.tree.queue(account, lane).remove(task, key);
        self.tree.count_out(account, lane, 1);
        gap
    }

    /// Takes a task out of whichever lane it is in, if any.
    pub(crate) fn remove(&mut self, tasks: &mut Arena<T>, key: Key<T>) {
        match self.position(&tasks[key]) {
            Position::Ready(lane) => self.take(&mut tasks[key], key, lane).close(tasks),
            Position::NextFrame(lane) => {
                tasks[key].seat_mut().position = Position::Out;
                self.tree.queue(tasks[key].seat().account, lane).remove_next_frame(tasks, key);
            }
            Position::Out | Position::Cleanup(..) | Position::Parked => {}
        }
    }

    /// The next task to sort onto a shelf before `choice` may go. A queue is sorted while it has work
    /// that an earlier frame left over. The round lane needs no sorting, as its tasks take turns.
    #[inline]
    pub(crate) fn next_to_sort(&mut self, task: &T, lane: Lane) -> Option<Key<T>> {
        let seat = task.seat();
        let is_left_over =
            seat.is_shelved() || self.frame.wrapping_sub(seat.stamp).cast_signed() > 0;
        if is_left_over { self.first_unsorted(seat.account, lane) } else { None }
    }

    #[inline(never)]
    fn first_unsorted(&mut self, account: Option<AccountKey>, lane: Lane) -> Option<Key<T>> {
        self.tree.queue(account, lane).first_unsorted().filter(|_| lane.reason() != Reason::Round)
    }

    /// Moves a ready task to its shelf, from which it is still on offer.
    pub(crate) fn sort(&mut self, tasks: &mut Arena<T>, key: Key<T>, lane: Lane, sort: Sort) {
        self.shelve(tasks, (key, lane), sort, true);
    }

    fn shelve(
        &mut self,
        tasks: &mut Arena<T>,
        (key, lane): (Key<T>, Lane),
        sort: Sort,
        fits: bool,
    ) {
        let seat = tasks[key].seat_mut();
        seat.position = Position::Ready(lane);
        let account = seat.account;
        self.tree.queue(account, lane).shelve(tasks, key, sort, fits);
        self.tree.account(account).listed.shelved.insert(lane);
        self.tree.list_to_restore(account);
    }

    /// Passes over the chosen task for this tick, as its step of `expected` does not fit at `now`. It
    /// keeps its place.
    pub(crate) fn hold(
        &mut self,
        tasks: &mut Arena<T>,
        choice: &Choice<T>,
        (sort, expected): (Sort, Nanos),
        (budget, now): (&Budget, Nanos),
    ) {
        let (key, lane) = (choice.task, choice.lane);
        self.shelve(tasks, (key, lane), sort, false);
        self.oversize.note_held(key, lane, expected, budget.used(now));
        if matches!(choice.ground, Ground::Floor(_)) {
            self.tree.note_unpaid_floor();
        }
    }

    /// Passes over a ready task for the rest of this tick. It keeps its place.
    pub(crate) fn set_aside(&mut self, tasks: &mut Arena<T>, key: Key<T>, lane: Lane) {
        let seat = tasks[key].seat_mut();
        seat.position = Position::Ready(lane);
        let account = seat.account;
        self.tree.queue(account, lane).set_aside(tasks, key, self.serving);
        self.tree.list_to_restore(account);
    }

    /// Charges a turn of `task` from `lane` to all that pay for it.
    #[inline(always)]
    pub(crate) fn charge(&mut self, task: &T, lane: Lane, ground: Ground, cost: Nanos) {
        if task.seat().is_shelved() || self.has_accounts() {
            self.charge_shares(task, lane, ground, cost);
        }
        self.tree.charge_root(lane, cost, task.last_frame());
    }

    /// Flows share a lane's time, and so do accounts.
    #[inline(never)]
    fn charge_shares(&mut self, task: &T, lane: Lane, ground: Ground, cost: Nanos) {
        let account = task.seat().account;
        if task.seat().is_shelved() {
            self.tree.queue(account, lane).charge(task, cost.max(Slice::LEAST_CHARGE));
        }
        if self.has_accounts() {
            self.tree.charge_upward(account, Some(lane), ground, (cost, task.last_frame()));
        }
    }

    /// Charges a turn that was from no lane.
    #[inline(always)]
    pub(crate) fn charge_apart(&mut self, task: &T, cost: Nanos) {
        if self.has_accounts() {
            self.tree.charge_apart(task.seat().account, cost);
        }
    }

    /// Whether a step of `expected` may start though it does not fit, as nothing else has run and no
    /// tick would have room for it.
    pub(crate) fn excuses_alone(&self, expected: Nanos, used: Nanos) -> bool {
        self.oversize.excuses_alone(expected, used)
    }
}

/// Ticks begin and end.
impl<T: Seated> Queues<T> {
    /// Starts a tick that is `length` long, and offers again what the last one passed over.
    pub(crate) fn begin_tick(&mut self, tasks: &mut Arena<T>, kind: TickKind, length: Nanos) {
        self.tree.begin_tick(tasks, kind, length);
        if kind != TickKind::Phase {
            self.oversize.begin_tick(kind, length);
        }
    }

    /// Makes the tasks that waited for this frame ready, as whole lists.
    pub(crate) fn begin_frame(&mut self, tasks: &mut Arena<T>) {
        self.frame = self.frame.wrapping_add(1);
        self.serving = self.frame;
        self.tree.begin_frame(tasks, self.frame);
    }

    /// Ends a tick that was `length` long, and took `elapsed`.
    pub(crate) fn end_tick(&mut self, kind: TickKind, length: Nanos, elapsed: Nanos) {
        self.tree.end_tick(kind, length, elapsed);
        if kind != TickKind::Phase {
            self.oversize.end_tick(elapsed);
        }
        self.serving = self.frame.wrapping_add(1);
    }

    /// The most room that a step can hope for by waiting.
    pub(crate) fn scale(&self) -> Nanos {
        self.oversize.scale()
    }

    /// Lets this tick start one step that does not fit, rather than none.
    pub(crate) fn make_eager(&mut self) {
        self.oversize.make_eager();
    }

    pub(crate) fn accounts(&mut self) -> &mut Tree<T> {
        &mut self.tree
    }

    #[inline]
    pub(crate) fn has_accounts(&self) -> bool {
        self.tree.has_accounts()
    }

    /// The highest priority that may have a task to offer in this tick.
    pub(crate) fn best_priority(&self) -> Option<Priority> {
        self.tree.best_lane().map(Lane::priority)
    }

    pub(crate) fn len(&self) -> usize {
        self.tree.len()
    }

    pub(crate) fn awaits_frame(&self) -> bool {
        self.tree.awaits_frame()
    }

    /// Checks that every task in a queue knows that it is there. Returns how many there are.
    pub(crate) fn check(&self, tasks: &Arena<T>) -> usize {
        let (mut ready, mut all) = (0, 0);
        for (name, account) in self.tree.iter() {
            for lane in Lane::ALL {
                assert_eq!(account.occupied().contains(lane), account.len(lane) > 0);
                ready += account.queues[lane].len() as usize;
                all += account.queues[lane].check(tasks, |task, later| {
                    let expected =
                        if later { Position::NextFrame(lane) } else { Position::Ready(lane) };
                    assert_eq!((self.position(task), task.seat().account), (expected, name));
                });
            }
        }
        assert_eq!(ready, self.len(), "the root counts every ready task");
        all
    }
}
