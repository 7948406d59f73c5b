//! Those who wait for one phase on one executor.
//!
//! They wait in queues like the executor's, for which each run of the phase is a frame. What is
//! particular here is that one task may have several waits, and gets one turn for them all.

use std::cell::RefCell;
use std::mem::{replace, take};
use std::task::Waker;

use super::Pick;
use crate::base::collections::{Arena, Key, Links, List, linked};
use crate::base::{Line, NEVER, Nanos, Priority};
use crate::core::tasks::followers::{Follow, FollowerKey, News};
use crate::core::tasks::slot::TaskRef;
use crate::policy::{
    Budget, Came, Choice, Grant, Ground, Lane, Position, Queued, Queues, Reason, Search, Seat,
    Seated, SiteKey, Sort, TickKind,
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

/// Ends a run when it is dropped, even by a panic of the failure hook.
pub(crate) struct Run<'a>(&'a Roster);

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.0.0.borrow_mut().is_running = false;
    }
}

impl Run<'_> {
    /// Queues a waiter whose pause may have ended. Says whether it is `Critical`, as the first are.
    pub(crate) fn unpark(&self) -> Option<bool> {
        let waiters = &mut *self.0.0.borrow_mut();
        let key = waiters.parked[1].front()?;
        waiters.unqueue(key);
        waiters.queue(key, false);
        Some(waiters.all[key].lane == CRITICAL)
    }

    pub(crate) fn count_waits(&self) {
        let Waiters { all, queues, .. } = &mut *self.0.0.borrow_mut();
        queues.count_waits(all);
    }

    pub(crate) fn next_overdue(&self, runs: u32) -> Option<Lane> {
        self.0.0.borrow_mut().queues.next_overdue(runs)
    }

    /// Returns how many waiters the run owed a turn, and did not serve.
    pub(crate) fn end(self, length: Nanos, elapsed: Nanos) -> usize {
        let waiters = &mut *self.0.0.borrow_mut();
        waiters.queues.end_tick(TickKind::Frame, length, elapsed);
        waiters.queues.len() + waiters.put_off + usize::from(!waiters.parked[1].is_empty())
    }
}

/// The schedule's side.
impl Roster {
    /// `resumes` counts the pauses that have ended.
    pub(super) fn begin_run(&self, resumes: u64, length: Nanos) -> Run<'_> {
        let waiters = &mut *self.0.borrow_mut();
        waiters.queues.begin_tick(&mut waiters.all, TickKind::Frame, length);
        waiters.queues.begin_frame(&mut waiters.all);
        if replace(&mut waiters.resumes, resumes) != resumes {
            let [paused, resumed] = &mut waiters.parked;
            resumed.prepend(&mut waiters.all, paused);
        }
        (waiters.runs, waiters.is_running, waiters.put_off) = (waiters.runs + 1, true, 0);
        Run(self)
    }

    pub(super) fn scale(&self) -> Nanos {
        self.0.borrow().queues.scale()
    }

    /// The next waiter, with its task and its line.
    #[inline(always)]
    pub(super) fn search(
        &self,
        among: Among,
        budget: &Budget,
        now: Nanos,
    ) -> Result<(Choice<Waiter>, TaskRef, At), Pick> {
        let waiters = &mut *self.0.borrow_mut();
        let is_plain = |it: &Choice<_>| matches!(among, Among::All) && it.lane != CRITICAL;
        let choice = match waiters.queues.plain_first().filter(is_plain) {
            Some(choice) => choice,
            None => match waiters.search(among, budget, now) {
                Search::Found(choice) => choice,
                Search::Again => return Err(Pick::Again),
                Search::Nothing => return Err(Pick::Nothing),
            },
        };
        let waiter = &waiters.all[choice.task];
        Ok((choice, waiter.task, waiter.at))
    }

    /// For a waiter whose task is paused or cancelled. Returns its waker, to be woken.
    pub(super) fn park(&self, key: WaiterKey) -> Option<Waker> {
        self.0.borrow_mut().park(key)
    }

    /// For a waiter whose step does not fit.
    pub(super) fn hold(
        &self,
        choice: &Choice<Waiter>,
        step: (Sort, Nanos),
        (budget, now): (&Budget, Nanos),
    ) {
        let Waiters { all, queues, .. } = &mut *self.0.borrow_mut();
        let room = budget.deadline().saturating_sub(now);
        queues.passed_over(all, choice.task, choice.lane, room);
        queues.hold(all, choice, step, (budget, now));
    }

    /// For a waiter whose task is about to have a turn. Says whether it is alone: it `is_sole`, and has
    /// the task's own waker. If not, it has to hear of the turn with its siblings, in their order.
    #[inline(always)]
    pub(super) fn serve(&self, choice: &Choice<Waiter>, is_sole: bool) -> bool {
        let Waiters { all, queues, call, .. } = &mut *self.0.borrow_mut();
        let (key, is_forced) = (choice.task, choice.grant == Grant::Deadline);
        if is_forced && choice.lane != CRITICAL {
            // It ends the lane's wait even if the task no longer polls it.
            queues.grant_overdue(all, choice);
            queues.progressed(key, choice.lane, Ground::Order, Came::InTurn);
        }
        let waiter = &mut all[key];
        let leads = take(&mut waiter.refused) | (is_forced && take(&mut waiter.hidden));
        let is_alone = is_sole && waiter.waker.is_none();
        *call = Some(Call { waiter: key, is_forced, is_alone, leads });
        if is_alone {
            let gap = queues.take(waiter, key, choice.lane);
            let joint = queues.push(waiter, key, choice.lane, true);
            gap.close(all);
            joint.close(all);
        }
        is_alone
    }

    /// If the turn has ended with a branch refused and its waiter is still there, that may lie inside
    /// a wrapper which checks the budget. So it counts as refused, and leads. One that has just led
    /// without being polled does not lead again at once, or its siblings would starve.
    ///
    /// Returns the follower of a place that nobody has taken over, to be removed.
    #[inline(always)]
    pub(super) fn end_turn(
        &self,
        cost: Nanos,
        has_refusals: impl FnOnce(TaskRef) -> bool,
    ) -> Option<FollowerKey> {
        let waiters = &mut *self.0.borrow_mut();
        waiters.queues.end_overdue(cost);
        if let Some(Ticket { waiter, follower }) = waiters.spent.take() {
            waiters.remove(waiter);
            return Some(follower);
        }
        let Call { waiter: key, is_forced, leads, .. } = waiters.call.take()?;
        let waiter = &mut waiters.all[key];
        if waiter.lane != CRITICAL && has_refusals(waiter.task) {
            (waiter.refused, waiter.hidden) = (waiter.refused || !leads, true);
            if matches!(waiters.queues.position(waiter), Position::NextFrame(_)) {
                waiters.leave_over(key, is_forced);
            }
        }
        None
    }
}

/// A wait's side.
impl Roster {
    /// Gives a new wait the place of the one that its task has just passed, if there is one.
    #[inline(always)]
    pub(super) fn take_over(&self, at: At) -> Option<Ticket> {
        let waiters = &mut *self.0.borrow_mut();
        let ticket = waiters.spent.take()?;
        let waiter = &mut waiters.all[ticket.waiter];
        (waiter.at, waiter.since, waiter.refused, waiter.hidden) = (at, waiters.runs, false, false);
        Some(ticket)
    }

    pub(super) fn add(&self, task: TaskRef, priority: Priority, at: At) -> WaiterKey {
        let waiters = &mut *self.0.borrow_mut();
        let (links, seat, refused, hidden, waker) = Default::default();
        let (lane, since) = (lane_of(priority), waiters.runs);
        let waiter = Waiter { links, seat, task, lane, at, since, refused, hidden, waker };
        let key = waiters.all.insert(waiter);
        waiters.queue(key, true);
        key
    }

    /// Gives a waiter to another task.
    pub(super) fn transfer(
        &self,
        key: WaiterKey,
        task: TaskRef,
        priority: Priority,
        site: SiteKey,
    ) {
        let waiters = &mut *self.0.borrow_mut();
        (waiters.all[key].task, waiters.all[key].at.1) = (task, site);
        let waiter = &waiters.all[key];
        if waiter.lane != lane_of(priority) || waiters.queues.position(waiter) == Position::Parked {
            waiters.set_priority(key, priority);
        }
    }

    /// For a waiter that is being polled: the runs since it was added, if one of them is running now
    /// and it need not leave that to a sibling.
    #[inline]
    pub(crate) fn runs_for(&self, Ticket { waiter: key, .. }: Ticket) -> Option<u64> {
        let waiters = &mut *self.0.borrow_mut();
        let runs = Some(waiters.runs - waiters.all[key].since)
            .filter(|&it| it > 0 && waiters.is_running)?;
        let Some(call) = &mut waiters.call else { return Some(runs) };
        call.leads &= call.waiter != key;
        (!call.leads).then_some(runs)
    }

    /// For a waiter that the gate has turned away.
    pub(crate) fn refuse(&self, Ticket { waiter: key, .. }: Ticket) {
        let waiters = &mut *self.0.borrow_mut();
        waiters.leave_over(key, waiters.call.is_none_or(|call| call.waiter != key));
        waiters.all[key].refused = true;
    }

    /// Returns the waker that it replaces, to be dropped.
    pub(crate) fn set_waker(
        &self,
        Ticket { waiter: key, .. }: Ticket,
        waker: Option<Waker>,
    ) -> Option<Waker> {
        replace(&mut self.0.borrow_mut().all[key].waker, waker)
    }

    /// Whether the running turn was given for this wait, and so is one of its own task.
    #[inline]
    pub(crate) fn has_called(&self, ticket: Ticket) -> bool {
        self.0.borrow().call.is_some_and(|call| call.waiter == ticket.waiter)
    }

    /// For a wait that has passed. Says whether the roster keeps its place until the turn ends.
    #[inline(always)]
    pub(crate) fn note_passed(&self, ticket: Ticket) -> bool {
        let (waiters, key) = (&mut *self.0.borrow_mut(), ticket.waiter);
        let waiter = &waiters.all[key];
        waiters.queues.progressed(key, waiter.lane, Ground::Order, Came::InTurn);
        let is_kept = waiters.call.take_if(|call| call.waiter == key).is_some_and(|it| it.is_alone)
            && matches!(waiters.queues.position(waiter), Position::NextFrame(_));
        if is_kept {
            waiters.spent = Some(ticket);
        }
        is_kept
    }

    /// Returns its waker, to be dropped.
    pub(super) fn remove(&self, key: WaiterKey) -> Option<Waker> {
        let waiters = &mut *self.0.borrow_mut();
        waiters.call.take_if(|call| call.waiter == key);
        waiters.queues.progressed(key, waiters.all[key].lane, Ground::Order, Came::OutOfTurn);
        let waker = waiters.all[key].waker.take();
        waiters.remove(key);
        waker
    }
}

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
