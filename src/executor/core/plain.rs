//! The short way in and out of the commonest turns.
//!
//! A *plain* turn is the next in the root's queues, of a task with no refused branch, in which no
//! await leaves the gate's fast paths. It opens no passage.

use std::cell::RefMut;
use std::rc::Rc;

use super::measure::learn;
use super::ready::{Entry, link};
use super::turn::entry_after;
use super::{Begun, Core, State};
use crate::gate::{Step, Wish};
use crate::policy::{Grant, Ground, Lane, Nanos, Reason, Seated, Verdict};
use crate::task::cell::{TaskCell, Turned};
use crate::task::slot::TaskKey;

pub(in crate::executor) enum NotPlain {
    /// The next turn is likely to be a repeat, which has a shorter way still.
    Repeat,
    Special,
}

impl State {
    /// The lane to serve, if there is nothing to do but give it plain turns.
    #[inline(always)]
    pub(in crate::executor) fn plain_lane(&mut self) -> Option<Lane> {
        let is_quiet = self.chores.is_empty() && !self.has_cleanup() && self.failures.len() == 0;
        let lane = self.queues.plain_lane().filter(|_| is_quiet && !self.flush.is_running())?;
        (self.running.lane, self.running.grant) = (Some(lane), self.budget.grant(false));
        Some(lane)
    }

    /// Begins the next turn of the lane that `plain_lane` gave, if it is a plain one that may start.
    /// Otherwise it changes nothing. It leaves alone the `guest` of a `block_on`, and with
    /// `spares` a task that is likely to have a shorter way.
    #[inline(always)]
    pub(in crate::executor) fn begin_plain_turn(
        &mut self,
        core: &Core,
        (lane, guest): (Lane, Option<TaskKey>),
        spares: bool,
        now: Nanos,
    ) -> Result<Begun, NotPlain> {
        let key = self
            .queues
            .plain_front(lane)
            .filter(|&key| Some(key) != guest)
            .ok_or(NotPlain::Special)?;
        let slot = &mut self.tasks[key];
        // The first turn of a tick has a grant of its own, which a run would give to all its turns.
        let is_repeat = slot.habit().is_repeat() && lane.reason() != Reason::Woken;
        if spares && self.running.grant == Grant::Slice && is_repeat {
            return Err(NotPlain::Repeat);
        }
        if !slot.refused.is_empty()
            || slot.slice.is_spent()
            || !self.groups.is_free_once_swept(slot)
        {
            return Err(NotPlain::Special);
        }
        let site = slot.resumes_at();
        if super::pick::case((&self.budget, &self.sites), slot, site.0, now, Grant::Slice).judge()
            != Verdict::Go
        {
            return Err(NotPlain::Special);
        }
        (self.running.start, self.running.elsewhere) = (now, (!site.1).then_some(site.0));
        core.turn.begin(key, slot.waiting_at(), site.1);
        self.queues.take_front(lane, slot);
        Ok(Begun { key, cell: slot.begin_turn() })
    }

    /// A step of any task may start if it is sure to end before this, in a tick that ends at `end`.
    /// While a group is paused, each has to be judged.
    #[inline(always)]
    pub(super) fn free_until(&self, end: Nanos) -> Nanos {
        if self.groups.has_paused() { 0 } else { end }
    }

    /// Charges a run of repeats, which began after the turn numbered `before`. A last
    /// turn that `is_unfinished` is left out.
    #[inline(always)]
    pub(super) fn end_run(
        &mut self,
        core: &Core,
        (lane, before): (Lane, u64),
        is_unfinished: bool,
        (start, now): (Nanos, Nanos),
    ) {
        let turns = (core.turn.number() - before) as usize - usize::from(is_unfinished);
        if turns > 0 {
            let until = if is_unfinished { self.running.start } else { now };
            self.tally.count_turns(turns);
            self.queues.end_run(lane, until - start);
            self.overdue.reset(lane);
        }
    }
}

impl Core {
    /// `end_plain_turn`, for callers that need no copy of it.
    #[inline(never)]
    pub(in crate::executor) fn end_turn<'a>(
        self: &'a Rc<Self>,
        key: TaskKey,
        turned: Turned,
        now: Nanos,
    ) -> RefMut<'a, State> {
        self.end_plain_turn(key, turned, now)
    }

    /// Ends a turn, the short way if it was plain.
    #[inline(always)]
    pub(in crate::executor) fn end_plain_turn<'a>(
        self: &'a Rc<Self>,
        key: TaskKey,
        turned: Turned,
        now: Nanos,
    ) -> RefMut<'a, State> {
        let mut guard = self.state.borrow_mut();
        let state = &mut *guard;
        let Some(lane) = state.running.lane.filter(|_| state.passage.is_none()) else {
            return self.end_any_turn(guard, key, turned, now);
        };
        let cell = match turned {
            Turned::Pending(cell) => cell,
            Turned::Ending(_) => return self.end_any_turn(guard, key, turned, now),
            Turned::Ended => {
                state.book_plain(self, (key, lane), None, now);
                return self.finish(guard, key);
            }
        };
        let (is_woken, (wish, at)) = (cell.is_woken(), self.turn.outlook());
        let is_repeat =
            state.running.elsewhere.is_none() && self.turn.yields_where_it_began().is_some();
        state.book_plain(self, (key, lane), Some(cell), now);
        let slot = &mut state.tasks[key];
        let same_site = slot.next().filter(|_| is_repeat);
        slot.slice.charge(now - state.running.start, state.budget.length());
        slot.stepped_in(self.frame());
        state.flush.done(&mut slot.errand);
        let next = || same_site.unwrap_or_else(|| state.sites.awaited(slot.origin(), at));
        let next = (wish >= Wish::Frame).then(next);
        slot.wait_at(at, next);
        if let Some(entry) = entry_after(wish, is_woken) {
            if matches!(entry, Entry::Woken(_)) {
                state.flush.woken(&mut slot.errand, None);
            }
            state.criticals.note(key, slot);
            link((&mut state.queues, &mut state.groups), (key, slot), entry, self.frame())
                .close(&mut state.tasks);
            if is_repeat && !is_woken {
                state.tasks[key].expect_repeat();
            }
        }
        guard
    }
}

impl State {
    /// Charges a plain turn to everything that pays for it. With no `cell`, the task has ended.
    #[inline(always)]
    fn book_plain(
        &mut self,
        core: &Core,
        (key, lane): (TaskKey, Lane),
        cell: Option<TaskCell>,
        now: Nanos,
    ) {
        let (slot, start) = (&mut self.tasks[key], self.running.start);
        let (step, cost) = (Step::whole_turn(self.running.site(slot).0, now - start), now - start);
        core.turn.end();
        learn((&mut self.sites, &self.tally), slot, step, now, cell.is_none());
        slot.end_turn(cell, cost);
        self.tally.book(slot, &self.sites, slot.waiting_at(), start, now);
        self.budget.touch();
        self.queues.charge(slot.seat().account(), Some(lane), Ground::Order, cost);
        self.overdue.served(lane, key);
    }
}
