//! The ready queues: who is next, and who pays for the turn.
//!
//! Every ready task is in one lane of one *account*. The root account is the executor's. A group
//! that has a share has an account of its own, below that of the nearest such group above it.
//!
//! This file moves tasks in and out. `search` chooses among them, `rotation` does so for the overdue
//! step, and `tree` keeps the accounts.

mod account;
mod cleanup;
mod queue;
mod rotation;
mod search;
mod seat;
mod tree;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use account::Account;
pub(crate) use account::AccountKey;
pub(crate) use cleanup::Cleanup;
use search::Choice;
pub(crate) use search::{Ground, Search};
pub(crate) use seat::{Position, Queued, Seat, Seated};

use super::shares::Offer;
use super::{Lane, LaneSet, SiteKey, TickKind};
use crate::base::collections::{Arena, Joint, Key};
use crate::base::{NEVER, Nanos, Priority};

pub(crate) struct Queues<T> {
    root: Account<T>,
    accounts: Arena<Account<T>>,
    account_count: usize,
    /// Whether shares count in this tick.
    sharing: bool,
    /// What ticks have offered to maximum shares, and to minimum ones.
    offer: Offer,
    floor_offer: Offer,
    /// The furthest that a turn under a minimum share has got its group in this tick.
    floor_reached: Option<Nanos>,
    /// A group that was owed time has had a step held back in this tick.
    floor_unpaid: bool,
    /// The accounts that have a minimum share and may have work, the one furthest behind first.
    floors: BinaryHeap<Reverse<(Nanos, AccountKey)>>,
    /// Accounts with work that this tick has passed over.
    to_restore: Vec<AccountKey>,
    awaiting_frame: Vec<AccountKey>,
    frame: u32,
    tick: u32,
    /// The stamp for the next task that is held, and what that was when this tick began.
    holds: u32,
    holds_before_tick: u32,
}

impl<T> Default for Queues<T> {
    fn default() -> Self {
        Self {
            root: Account::default(),
            accounts: Arena::default(),
            account_count: 0,
            sharing: false,
            offer: Offer::default(),
            floor_offer: Offer::default(),
            floor_reached: None,
            floor_unpaid: false,
            floors: BinaryHeap::new(),
            to_restore: Vec::new(),
            awaiting_frame: Vec::new(),
            frame: 0,
            tick: 0,
            holds: 0,
            holds_before_tick: 0,
        }
    }
}

impl<T: Seated> Queues<T> {
    #[inline]
    pub(crate) fn position(&self, task: &T) -> Position {
        match task.seat().position {
            Position::NextFrame(lane) if task.seat().stamp != self.frame => Position::Ready(lane),
            position => position,
        }
    }

    /// Puts a task that is out at the back of `lane`.
    #[inline(always)]
    pub(crate) fn link_back(&mut self, task: &mut T, key: Key<T>, lane: Lane) -> Joint<T, Queued> {
        let seat = task.seat_mut();
        debug_assert!(seat.is_out());
        (seat.position, seat.is_stamped) = (Position::Ready(lane), false);
        let account = seat.account;
        self.count_in(account, lane, 1);
        self.account(account).queues[lane].link_back(task, key)
    }

    /// Puts a task that is out at the back of `lane` when the next frame begins.
    #[inline(always)]
    pub(crate) fn link_next_frame(
        &mut self,
        task: &mut T,
        key: Key<T>,
        lane: Lane,
    ) -> Joint<T, Queued> {
        let seat = task.seat_mut();
        debug_assert!(seat.is_out());
        (seat.position, seat.stamp) = (Position::NextFrame(lane), self.frame);
        seat.is_stamped = false;
        let account = seat.account;
        if let Some(account) = account {
            self.list_awaiting_frame(account);
        }
        self.account(account).queues[lane].link_next_frame(task, key)
    }

    /// Gives a task its place in `lane` again that was stopped in its turn, before `step`.
    pub(crate) fn put_back(
        &mut self,
        tasks: &mut Arena<T>,
        (key, lane): (Key<T>, Lane),
        step: (SiteKey, Nanos),
    ) {
        let seat = tasks[key].seat_mut();
        debug_assert!(seat.is_out());
        seat.position = Position::Ready(lane);
        let account = seat.account;
        self.count_in(account, lane, 1);
        self.account(account).queues[lane].put_back(tasks, key, step);
    }

    /// Takes a task out of whichever lane it is in, if any.
    pub(crate) fn remove(&mut self, tasks: &mut Arena<T>, key: Key<T>) {
        let account = tasks[key].seat().account;
        match self.position(&tasks[key]) {
            Position::Ready(lane) | Position::Held(lane) => {
                self.account(account).queues[lane].remove(tasks, key);
                self.count_out(account, lane, 1);
            }
            Position::NextFrame(lane) => {
                self.account(account).queues[lane].remove_next_frame(tasks, key);
            }
            Position::Out | Position::Cleanup | Position::Parked => return,
        }
        tasks[key].seat_mut().position = Position::Out;
    }

    /// The lane to serve, if finding the next task needs no [`search`](Self::search).
    #[inline(always)]
    pub(crate) fn plain_lane(&self) -> Option<Lane> {
        let is_simple =
            self.account_count == 0 && self.root.precedence.owes_none_of(self.root.open);
        self.root.open.first().filter(|&lane| is_simple && self.root.queues[lane].has_no_held())
    }

    /// The first task of the lane that `plain_lane` gave.
    #[inline(always)]
    pub(crate) fn plain_front(&self, lane: Lane) -> Option<Key<T>> {
        self.root.queues[lane].front()
    }

    /// Takes out the task that `plain_front` gave.
    #[inline(always)]
    pub(crate) fn take_front(&mut self, lane: Lane, task: &mut T) {
        task.seat_mut().position = Position::Out;
        let queue = &mut self.root.queues[lane];
        queue.take_front(task);
        if queue.len() == 0 {
            self.root.open.remove(lane);
        }
    }

    /// Passes over the chosen task, whose `step` does not fit in `room`. It keeps its place.
    pub(crate) fn hold(
        &mut self,
        tasks: &mut Arena<T>,
        choice: &Choice<T>,
        step: (SiteKey, Nanos),
        room: Nanos,
    ) {
        let (key, lane) = (choice.task, choice.lane);
        let seat = tasks[key].seat_mut();
        seat.position = Position::Held(lane);
        if !std::mem::replace(&mut seat.is_stamped, true) {
            seat.stamp = self.holds;
            self.holds = self.holds.wrapping_add(1);
        }
        let account = seat.account;
        self.account(account).queues[lane].hold(tasks, key, step, room);
        self.floor_unpaid |= matches!(choice.ground, Ground::Floor(_));
        self.list_to_restore(account);
    }

    /// Passes over the chosen task for the rest of a flush. It keeps its place.
    pub(crate) fn set_aside(&mut self, tasks: &mut Arena<T>, choice: &Choice<T>) {
        let seat = tasks[choice.task].seat_mut();
        (seat.position, seat.is_stamped) = (Position::Ready(choice.lane), false);
        let account = seat.account;
        self.account(account).queues[choice.lane].set_aside(tasks, choice.task);
        self.list_to_restore(account);
    }

    /// Starts a tick that is `length` long, and offers again what the last one passed over.
    pub(crate) fn begin_tick(&mut self, tasks: &mut Arena<T>, kind: TickKind, length: Nanos) {
        self.sharing = kind != TickKind::Flush && length != NEVER;
        // A phase is charged, but offers only the time that it turns out to use.
        if kind == TickKind::Phase {
            return;
        }
        if self.sharing {
            self.make_offer(length);
        }
        (self.tick, self.holds_before_tick) = (self.tick.wrapping_add(1), self.holds);
        self.restore_all(tasks);
    }

    /// Ends a tick that was `length` long, and took `elapsed`.
    pub(crate) fn end_tick(&mut self, kind: TickKind, length: Nanos, elapsed: Nanos) {
        if kind != TickKind::Phase {
            self.root.settle(if self.sharing { length } else { 0 });
        } else if self.sharing {
            self.make_offer(elapsed);
        }
    }

    /// Makes the tasks that waited for this frame ready, as whole lists.
    pub(crate) fn begin_frame(&mut self, tasks: &mut Arena<T>) {
        self.frame = self.frame.wrapping_add(1);
        for index in 0..self.awaiting_frame.len() {
            let key = self.awaiting_frame[index];
            if self.exists(key) {
                self.begin_frame_in(tasks, Some(key));
            }
        }
        self.awaiting_frame.clear();
        self.begin_frame_in(tasks, None);
    }

    #[inline]
    fn begin_frame_in(&mut self, tasks: &mut Arena<T>, key: Option<AccountKey>) {
        let account = self.account(key);
        account.listed.awaiting_frame = false;
        for lane in account.awaiting_frame().iter() {
            let count = self.account(key).queues[lane].begin_frame(tasks);
            self.count_in(key, lane, count);
        }
    }

    /// The highest priority that may have a task to offer in this tick.
    pub(crate) fn best_priority(&self) -> Option<Priority> {
        self.root.open.first().map(Lane::priority)
    }

    /// The lanes that have tasks which are ready or held.
    #[inline]
    pub(crate) fn occupied(&self) -> LaneSet {
        self.root.occupied()
    }

    /// Whether `lane` has tasks that are neither in `account` nor below it.
    pub(crate) fn has_tasks_outside(&self, account: AccountKey, lane: Lane) -> bool {
        self.root.len(lane) > self.accounts[account.cast()].len(lane)
    }

    pub(crate) fn len(&self) -> usize {
        self.occupied().iter().map(|lane| self.root.len(lane) as usize).sum()
    }

    pub(crate) fn awaits_frame(&self) -> bool {
        let accounts = self.awaiting_frame.iter().filter_map(|key| self.accounts.get(key.cast()));
        accounts.chain([&self.root]).any(|account| !account.awaiting_frame().is_empty())
    }

    /// Checks that every task in a queue knows that it is there. Returns how many there are.
    pub(crate) fn check(&self, tasks: &Arena<T>) -> usize {
        let accounts = self.accounts.iter().map(|(key, account)| (Some(key.cast()), account));
        let (mut ready, mut all) = (0, 0);
        for (name, account) in accounts.chain([(None, &self.root)]) {
            for lane in Lane::ALL {
                assert_eq!(account.occupied().contains(lane), account.len(lane) > 0);
                ready += account.queues[lane].len() as usize;
                all += account.queues[lane].check(tasks, |task, later| {
                    let position = self.position(task);
                    assert!(if later {
                        position == Position::NextFrame(lane)
                    } else {
                        position.lane() == Some(lane)
                    });
                    assert_eq!(task.seat().account, name);
                });
            }
        }
        assert_eq!(ready, self.len(), "the root counts every ready task");
        all
    }
}
