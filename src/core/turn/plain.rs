//! The short way in and out of the commonest turns.
//!
//! A *plain* turn is the next in the root's queues, of a task with no refused branch, in which no
//! await leaves the gate's fast paths. It opens no passage.

use std::cell::RefMut;
use std::rc::Rc;

use super::{Begun, entry_after};
use crate::base::Nanos;
use crate::core::schedule::ready::Entry;
use crate::core::schedule::ready::link;
use crate::core::tasks::cell::{TaskCell, Turned};
use crate::core::tasks::slot::TaskKey;
use crate::core::turn::measure::learn;
use crate::core::turn::passage::Step;
use crate::core::turn::record::Wish;
use crate::core::{Core, State};
use crate::policy::{Grant, Ground, Lane, Seated, Verdict};

impl State {
    /// The lane to serve, if there is nothing to do but give it plain turns.
    #[inline(always)]
    pub(crate) fn plain_lane(&mut self) -> Option<Lane> {
        let is_quiet = self.chores.is_empty() && !self.has_cleanup() && self.failures.len() == 0;
        let lane = self.queues.plain_lane().filter(|_| is_quiet && !self.flush.is_running())?;
        (self.running.lane, self.running.grant) = (Some(lane), self.budget.grant(false));
        Some(lane)
    }

    /// Begins the next turn of the lane that `plain_lane` gave, if it is a plain one that may start.
    /// Otherwise it changes nothing. It leaves alone the `guest` of a `block_on`.
    #[inline(always)]
    pub(crate) fn begin_plain_turn(
        &mut self,
        core: &Core,
        (lane, guest): (Lane, Option<TaskKey>),

        now: Nanos,
    ) -> Option<Begun> {
        let key = self.queues.plain_front(lane).filter(|&key| Some(key) != guest)?;
        let slot = &mut self.tasks[key];
        if !slot.refused.is_empty()
            || slot.slice.is_spent()
            || !self.groups.is_free_once_swept(slot)
        {
            return None;
        }
        let site = slot.resumes_at();
        if crate::core::schedule::pick::case(
            (&self.budget, &self.sites),
            slot,
            site.0,
            now,
            Grant::Slice,
        )
        .judge()
            != Verdict::Go
        {
            return None;
        }
        (self.running.start, self.running.elsewhere) = (now, (!site.1).then_some(site.0));
        core.turn.begin(key, slot.waiting_at(), site.1);
        self.queues.take_front(lane, slot);
        Some(Begun { key, cell: slot.begin_turn() })
    }
}

impl Core {
    /// `end_plain_turn`, for callers that need no copy of it.
    #[inline(never)]
    pub(crate) fn end_turn<'a>(
        self: &'a Rc<Self>,
        key: TaskKey,
        turned: Turned,
        now: Nanos,
    ) -> RefMut<'a, State> {
        self.end_plain_turn(key, turned, now)
    }

    /// Ends a turn, the short way if it was plain.
    #[inline(always)]
    pub(crate) fn end_plain_turn<'a>(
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
