//! The short way through a run of brief turns.
//!
//! A *brief* turn is tiny, reaches no framewise await, and leaves its task in no queue. There are two
//! kinds: a new task returns at once, or a task that another crate has woken waits again. Neither needs
//! judging while the deadline is far. A turn that proves not to be brief ends as any other.

use std::rc::Rc;

use super::measure::is_sampled;
use super::{Core, State};
use crate::gate::Wish;
use crate::policy::{Lane, Nanos, SiteKey};
use crate::task::cell::{TaskCell, Turned};
use crate::task::slot::{Habit, Slot, TaskKey};

/// The tasks of a run.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// New ones from an origin whose first steps are tiny, and end their tasks.
    First(SiteKey),
    /// Those whose habit is `Brief`.
    Woken,
}

impl State {
    /// Begins the turn of the task at the front of `lane`, if it is of the `kind` and is sure to be
    /// over before `end`.
    #[inline(always)]
    fn begin_brief(
        &mut self,
        core: &Core,
        (lane, kind): (Lane, Kind),
        (now, end): (Nanos, Nanos),
    ) -> Option<(TaskKey, TaskCell)> {
        let key = self.queues.plain_front(lane)?;
        let slot = &mut self.tasks[key];
        let site = match kind {
            Kind::First(origin) if slot.polls() == 0 && slot.origin() == origin && now < end => {
                origin
            }
            Kind::Woken
                if slot.habit() == Habit::Brief
                    && slot.history.own().ends_before(now, end)
                    && slot.is_woken()
                    && !slot.slice.is_spent() =>
            {
                slot.origin().on_wake()
            }
            _ => return None,
        };
        (self.running.start, self.running.elsewhere) = (now, Some(site));
        core.turn.begin(key, slot.waiting_at(), false);
        self.queues.take_front(lane, slot);
        Some((key, slot.begin_turn()))
    }

    /// Ends a turn of `cost`, unless it has not been brief or is one to learn from.
    #[inline(always)]
    fn end_brief(
        &mut self,
        core: &Core,
        (key, kind): (TaskKey, Kind),
        turned: Turned,
        cost: Nanos,
    ) -> Result<(), Turned> {
        let is_changed =
            core.state.has_changed() && (self.passage.is_some() || self.queues.has_accounts());
        if is_changed || !self.tally.is_dull(cost) {
            return Err(turned);
        }
        match (kind, turned) {
            (Kind::First(_), Turned::Ended) => {
                let book = |slot: &mut Slot| {
                    (!is_sampled(slot, true)).then(|| slot.end_turn(None, cost)).is_some()
                };
                if !self.finish_plainly(key, book) {
                    return Err(Turned::Ended);
                }
            }
            (Kind::Woken, Turned::Pending(cell)) => {
                let slot = &mut self.tasks[key];
                if core.turn.outlook().0 != Wish::None || cell.is_woken() || is_sampled(slot, false)
                {
                    return Err(Turned::Pending(cell));
                }
                slot.end_turn(Some(cell), cost);
                slot.slice.charge(cost, self.budget.length());
                slot.stepped_in(core.frame());
                self.flush.done(&mut slot.errand);
            }
            (_, turned) => return Err(turned),
        }
        core.turn.end();
        Ok(())
    }
}

impl Core {
    /// Gives first turns from the lane that `plain_lane` gave, to tasks from `origin`, for as long as
    /// they are brief and fit in the `span`. Returns the time.
    #[inline(never)]
    pub(in crate::executor) fn give_first_turns(
        self: &Rc<Self>,
        lane: Lane,
        origin: SiteKey,
        span: (Nanos, Nanos),
    ) -> Nanos {
        self.give_brief_turns((lane, Kind::First(origin)), span)
    }

    /// The same, for tasks that have been woken.
    #[inline(never)]
    pub(in crate::executor) fn give_woken_turns(
        self: &Rc<Self>,
        lane: Lane,
        span: (Nanos, Nanos),
    ) -> Nanos {
        self.give_brief_turns((lane, Kind::Woken), span)
    }

    #[inline(always)]
    fn give_brief_turns(
        self: &Rc<Self>,
        (lane, kind): (Lane, Kind),
        (start, end): (Nanos, Nanos),
    ) -> Nanos {
        let (core, inbox): (&Self, _) = (self, &*self.inbox);
        let mut state = core.state.borrow_mut();
        if state.overdue.watched(lane).is_some() {
            return start;
        }
        let mut end = state.free_until(end);
        if let Kind::First(origin) = kind {
            // New tasks share one estimate, and a run learns nothing.
            end = end.saturating_sub(state.sites[origin].estimate().at_most().padded);
        }
        let (mut now, first_turn) = (start, core.turn.number());
        let last = loop {
            if !inbox.occupied().is_empty() {
                break None;
            }
            let Some((key, cell)) = state.begin_brief(core, (lane, kind), (now, end)) else {
                break None;
            };
            drop(state);

            core.state.watch();
            let turned = core.in_span(
                key,
                #[inline(always)]
                || cell.run(core),
            );
            let before = std::mem::replace(&mut now, core.now());
            state = core.state.borrow_unwatched();
            if let Err(turned) = state.end_brief(core, (key, kind), turned, now - before) {
                break Some((key, turned));
            }
            if core.state.has_changed()
                && (state.plain_lane() != Some(lane) || state.groups.has_paused())
            {
                break None;
            }
        };
        state.end_run(core, (lane, first_turn), last.is_some(), (start, now));
        drop(state);
        if let Some((key, turned)) = last {
            self.end_turn(key, turned, now);
        }
        now
    }
}
