//! A wait's side of a roster: joining it, passing and leaving.

use std::mem::replace;
use std::task::Waker;

use super::{At, Roster, Ticket, Waiter, WaiterKey, lane_of};
use crate::base::Priority;
use crate::core::tasks::slot::TaskRef;
use crate::policy::{Came, Ground, Position, SiteKey};

impl Roster {
    /// Gives a new wait the place of the one that its task has just passed, if there is one.
    #[inline(always)]
    pub(in crate::core::schedule) fn take_over(&self, at: At) -> Option<Ticket> {
        let waiters = &mut *self.0.borrow_mut();
        let ticket = waiters.spent.take()?;
        let waiter = &mut waiters.all[ticket.waiter];
        (waiter.at, waiter.since, waiter.refused, waiter.hidden) = (at, waiters.runs, false, false);
        Some(ticket)
    }

    pub(in crate::core::schedule) fn add(
        &self,
        task: TaskRef,
        priority: Priority,
        at: At,
    ) -> WaiterKey {
        let waiters = &mut *self.0.borrow_mut();
        let (links, seat, refused, hidden, waker) = Default::default();
        let (lane, since) = (lane_of(priority), waiters.runs);
        let waiter = Waiter { links, seat, task, lane, at, since, refused, hidden, waker };
        let key = waiters.all.insert(waiter);
        waiters.queue(key, true);
        key
    }

    /// Gives a waiter to another task.
    pub(in crate::core::schedule) fn transfer(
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
    pub(in crate::core::schedule) fn remove(&self, key: WaiterKey) -> Option<Waker> {
        let waiters = &mut *self.0.borrow_mut();
        waiters.call.take_if(|call| call.waiter == key);
        waiters.queues.progressed(key, waiters.all[key].lane, Ground::Order, Came::OutOfTurn);
        let waker = waiters.all[key].waker.take();
        waiters.remove(key);
        waker
    }
}
