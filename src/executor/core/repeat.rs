//! The shortest way through a turn, for a task that goes once round a loop.
//!
//! A *repeat* begins at a yield, ends at the same yield, and changes nothing in the executor. A task
//! whose last turn was one is likely to make another, so it is polled without even leaving the front
//! of its lane. Whatever was true before a repeat is still true after it, so a run of them has little
//! to look at but the clock and the inbox. A turn that proves to be no repeat ends as any other.

use std::rc::Rc;

use super::measure::{is_sampled, learn};
use super::pick::{case, case_of};
use super::turn::Running;
use super::{Core, State};
use crate::gate::{Step, Wish};
use crate::policy::{Budget, Grant, Lane, Nanos, Position, Reason, SiteKey, Sites, Verdict};
use crate::report::tally::Tally;
use crate::task::cell::{TaskCell, Turned};
use crate::task::slot::{Habit, Slot, TaskKey};

impl State {
    /// Begins a repeat, if its step may start.
    #[inline(always)]
    fn begin_repeat(
        &mut self,
        core: &Core,
        key: TaskKey,
        (now, free_until): (Nanos, Nanos),
    ) -> Option<TaskCell> {
        let slot = &mut self.tasks[key];
        if slot.habit() == Habit::Tiny && slot.history.own().ends_before(now, free_until) {
            return begin(&mut self.running, core, (key, slot), now);
        }
        let site = slot.next().filter(|_| slot.habit().is_repeat())?;
        let is_far_from_late = slot.history.at_most(site).is_some_and(|most| {
            case_of(&self.budget, most, now, Grant::Slice).judge() == Verdict::Go
        });
        let fits = is_far_from_late || fits((&self.budget, &self.sites), slot, site, now);
        if !fits || !self.groups.is_free_once_swept(slot) {
            return None;
        }
        begin(&mut self.running, core, (key, slot), now)
    }

    /// Ends a repeat, unless it has run over its slice.
    #[inline(always)]
    fn end_repeat<const FRAMES: bool>(
        &mut self,
        core: &Core,
        (key, lane): (TaskKey, Lane),
        cell: TaskCell,
        (start, now): (Nanos, Nanos),
    ) -> Result<(), TaskCell> {
        let (slot, cost) = (&mut self.tasks[key], now - start);
        let is_dull =
            self.tally.is_dull(cost) && slot.habit() == Habit::Tiny && !is_sampled(slot, false);
        if !is_dull
            && !skim((&mut self.sites, &self.tally), slot, cost)
            && !study((&mut self.sites, &mut self.tally), slot, &self.running, now)
        {
            return Err(cell);
        }
        core.turn.end();
        slot.end_turn(Some(cell), cost);
        slot.stepped_in(core.frame());
        self.queues.pass_front(lane, (key, slot), FRAMES);
        Ok(())
    }
}

#[inline(never)]
fn fits(books: (&Budget, &Sites), slot: &Slot, site: SiteKey, now: Nanos) -> bool {
    case(books, slot, site, now, Grant::Slice).judge() == Verdict::Go
}

#[inline(always)]
fn begin(
    running: &mut Running,
    core: &Core,
    (key, slot): (TaskKey, &mut Slot),
    now: Nanos,
) -> Option<TaskCell> {
    let cell = slot.begin_repeat()?;
    running.start = now;
    core.turn.begin(key, slot.waiting_at(), true);
    Some(cell)
}

/// Books a repeat of `cost` that is small, and like the task's others. Says whether it was.
#[inline(always)]
fn skim((sites, tally): (&mut Sites, &Tally), slot: &mut Slot, cost: Nanos) -> bool {
    let Some(site) = slot.next() else { return false };
    tally.is_unremarkable(cost)
        && slot.slice.is_as_long_as(cost)
        && slot.history.skim(site, &mut sites[site], tally.believable(cost))
}

/// Learns from a repeat that is worth a closer look. Says whether the task's slice covered it.
#[inline(never)]
fn study(
    (sites, tally): (&mut Sites, &mut Tally),
    slot: &mut Slot,
    running: &Running,
    now: Nanos,
) -> bool {
    let cost = now - running.start;
    if !slot.slice.is_as_long_as(cost) {
        return false;
    }
    learn((sites, tally), slot, Step::whole_turn(running.site(slot).0, cost), now, false);
    slot.size_up_repeat();
    tally.look_at(slot, sites, slot.waiting_at(), running.start, now);
    true
}

impl Core {
    /// Gives turns from the lane that `plain_lane` gave, for as long as they are repeats and start
    /// before `end`. Returns the time.
    #[inline(always)]
    pub(in crate::executor) fn give_repeats(
        self: &Rc<Self>,
        lane: Lane,
        now: Nanos,
        end: Nanos,
    ) -> Nanos {
        match lane.reason() {
            Reason::Frame => self.repeat::<true>(lane, now, end),
            Reason::Woken | Reason::Round => self.repeat::<false>(lane, now, end),
        }
    }

    /// The tasks of a lane for `FRAMES` repeat `yield_frame`, and the others `yield_now`.
    #[inline(never)]
    fn repeat<const FRAMES: bool>(self: &Rc<Self>, lane: Lane, start: Nanos, end: Nanos) -> Nanos {
        let (core, inbox): (&Self, _) = (self, &*self.inbox);
        let wish = if FRAMES { Wish::Frame } else { Wish::Turn };
        let mut state = core.state.borrow_mut();
        if state.overdue.watched(lane).is_some() {
            return start;
        }
        let free_until = state.free_until(end);
        let State { queues, tasks, running, .. } = &mut *state;
        queues.begin_run(tasks, lane, FRAMES);
        running.elsewhere = None;
        let (mut now, first_turn) = (start, core.turn.number());
        core.state.watch();
        let last = loop {
            let Some(key) = state.queues.plain_front(lane).filter(|_| inbox.occupied().is_empty())
            else {
                break None;
            };
            let Some(cell) = state.begin_repeat(core, key, (now, free_until)) else { break None };
            drop(state);

            let polled = core.in_span(key, || cell.poll_in_place(core));
            let cell = match polled {
                Ok(cell) => cell,
                Err(cell) => {
                    let turned = cell.finish(core);
                    (now, state) = (core.now(), core.state.borrow_mut());
                    break Some((key, turned));
                }
            };
            let before = std::mem::replace(&mut now, core.now());
            state = core.state.borrow_unwatched();
            if core.state.has_changed()
                || core.turn.yields_where_it_began() != Some(wish)
                || cell.is_woken()
            {
                break Some((key, Turned::Pending(cell)));
            }
            if let Err(cell) = state.end_repeat::<FRAMES>(core, (key, lane), cell, (before, now)) {
                break Some((key, Turned::Pending(cell)));
            }
        };

        state.end_run(core, (lane, first_turn), last.is_some(), (start, now));
        if let Some((key, turned)) = last {
            if matches!(state.queues.position(&state.tasks[key]), Position::Ready(_)) {
                state.unqueue(key);
            }
            drop(state);
            self.end_turn(key, turned, now);
        }
        now
    }
}
