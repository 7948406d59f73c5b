//! Those who wait for one phase on one executor.
//!
//! They wait in queues like the executor's, for which each run of the phase is a frame. What is
//! particular here is that one task may have several waits, and gets one turn for them all.

mod run;
mod tickets;

use std::cell::RefCell;
use std::task::Waker;

pub(crate) use run::Run;

use crate::base::collections::{Arena, Key, Links, List, linked};
use crate::base::{Line, NEVER, Nanos, Priority};
use crate::core::tasks::followers::{Follow, FollowerKey, News};
use crate::core::tasks::slot::TaskRef;
use crate::policy::{
    Budget, Choice, Grant, Ground, Lane, Position, Queued, Queues, Reason, Search, Seat, Seated,
    SiteKey,
};

type WaiterKey = Key<Waiter>;
/// A wait's line, and the site of the step after it.
type At = (Line, SiteKey);

/// `Critical` waiters have a lane to themselves.
const CRITICAL: Lane = Lane::HighFrame;

pub(crate) struct Waiter {
    links: Links<Waiter>,
    seat: Seat,
    task: TaskRef,
    lane: Lane,
    at: At,
    /// The runs that had begun when it was first polled.
    since: u64,
    /// Its task has had a turn in which it did not fit, and none since that was given for its sake.
    refused: bool,
    /// It may lie inside a wrapper that was refused, and has had no overdue turn since.
    hidden: bool,
    /// `None` where the task's own waker would do, or once it has been woken.
    waker: Option<Waker>,
}

linked!(Waiter, Queued, links);

impl Seated for Waiter {
    fn seat(&self) -> &Seat {
        &self.seat
    }

    fn seat_mut(&mut self) -> &mut Seat {
        &mut self.seat
    }

    fn last_frame(&self) -> u32 {
        self.since as u32
    }
}

fn lane_of(priority: Priority) -> Lane {
    if priority == Priority::Critical { CRITICAL } else { Lane::new(priority, Reason::Round) }
}

/// Which waiters a search is for.
#[derive(Clone, Copy)]
pub(crate) enum Among {
    Critical,
    Overdue(Lane),
    All,
}

/// A wait's place on a roster, and its tie to the task that polled it last.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    pub(super) waiter: WaiterKey,
    pub(super) follower: FollowerKey,
}

/// The turn that a run has given last.
#[derive(Clone, Copy)]
struct Call {
    waiter: WaiterKey,
    is_forced: bool,
    /// Its task has no other wait. Otherwise a new wait has to go behind those.
    is_alone: bool,
    /// It is for a waiter that was refused, and has not polled it yet. Its siblings stand back
    /// meanwhile, or those that a combinator polls first would take the time in every run.
    leads: bool,
}

#[derive(Default)]
struct Waiters {
    all: Arena<Waiter>,
    queues: Queues<Waiter>,
    /// Their tasks are paused or gone. They stay in the first list until some pause has ended.
    parked: [List<Waiter, Queued>; 2],
    resumes: u64,
    runs: u64,
    is_running: bool,
    call: Option<Call>,
    /// The wait that this turn was for, once it has passed. Its task is likely to wait again at once,
    /// and then takes over its place.
    spent: Option<Ticket>,
    /// How many this run has refused that wait behind the rest for the next.
    put_off: usize,
}

impl Waiters {
    #[inline(never)]
    fn search(&mut self, among: Among, budget: &Budget, now: Nanos) -> Search<Waiter> {
        let Self { all, queues, .. } = self;
        let critical = queues.first_in(all, CRITICAL).map(|task| Choice {
            task,
            lane: CRITICAL,
            ground: Ground::Forced,
            grant: Grant::Deadline,
            allowance: NEVER,
        });
        match among {
            Among::All if critical.is_none() => queues.search(all, budget, now),
            Among::All | Among::Critical => critical.map_or(Search::Nothing, Search::Found),
            Among::Overdue(lane) => {
                queues.search_overdue(all, lane, |_| true).map_or(Search::Nothing, Search::Found)
            }
        }
    }

    fn remove(&mut self, key: WaiterKey) {
        self.unqueue(key);
        self.all.delete(key);
    }

    fn unqueue(&mut self, key: WaiterKey) -> Position {
        let position = self.queues.position(&self.all[key]);
        if position == Position::Parked {
            self.all[key].seat.come_back();
            List::remove_from_any(&mut self.parked, &mut self.all, key);
        } else {
            self.queues.remove(&mut self.all, key);
        }
        position
    }

    fn queue(&mut self, key: WaiterKey, for_next_run: bool) {
        let waiter = &mut self.all[key];
        self.queues.push(waiter, key, waiter.lane, for_next_run).close(&mut self.all);
    }

    fn park(&mut self, key: WaiterKey) -> Option<Waker> {
        self.unqueue(key);
        self.all[key].seat.leave_for(Position::Parked);
        let first = self.parked[0].front().filter(|_| self.all[key].lane == CRITICAL);
        self.parked[0].insert_before(&mut self.all, first, key);
        self.all[key].waker.take()
    }

    fn set_priority(&mut self, key: WaiterKey, priority: Priority) {
        let position = self.unqueue(key);
        self.all[key].lane = lane_of(priority);
        self.queue(key, position.lane().is_none());
    }

    /// For a waiter that has not gone on in its task's turn. It keeps the front, or else `yields` to
    /// those that the run has not come to, for the overdue step too. Otherwise a task with two waits
    /// could take every turn.
    fn leave_over(&mut self, key: WaiterKey, yields: bool) {
        if yields {
            self.put_off += 1;
        } else {
            let lane = self.all[key].lane;
            self.queues.passed_over(&self.all, key, lane, 0);
            self.unqueue(key);
            self.queue(key, false);
            self.queues.set_aside(&mut self.all, key, lane);
        }
    }
}

#[derive(Default)]
pub(crate) struct Roster(RefCell<Waiters>);

impl Follow for Roster {
    fn hear(&self, entry: Key<()>, news: News, wakers: &mut Vec<Waker>) {
        let (waiters, key) = (&mut *self.0.borrow_mut(), entry.cast());
        let position = waiters.queues.position(&waiters.all[key]);
        match news {
            News::Priority(priority) => waiters.set_priority(key, priority),
            // A task has one turn in a run, which is for all its waits.
            News::PhaseTurn
                if waiters.is_running && !matches!(position, Position::NextFrame(_)) =>
            {
                waiters.unqueue(key);
                waiters.queue(key, true);
                wakers.extend(waiters.all[key].waker.take());
            }
            News::Ended => wakers.extend(waiters.park(key)),
            News::PhaseTurn | News::Parked => {}
        }
    }
}
