//! The short way through a batch of tasks that return at once.
//!
//! A *brief* turn is a task's first and its last, is tiny, and changes nothing in the executor. As
//! with repeats, whatever was true before one is still true after it. So the next new task from the
//! same origin needs no judging while a tiny step fits. A turn that proves not to be brief ends as any
//! other.

use std::rc::Rc;

use super::measure::is_sampled;
use super::{Core, State};
use crate::policy::{Lane, Nanos, SiteKey};
use crate::task::cell::{TaskCell, Turned};
use crate::task::slot::TaskKey;

impl State {
    /// Begins the turn of the task at the front of `lane`, if it is a new one from `origin`.
    #[inline(always)]
    fn begin_brief(
        &mut self,
        core: &Core,
        (lane, origin): (Lane, SiteKey),
        now: Nanos,
    ) -> Option<(TaskKey, TaskCell)> {
        let key = self.queues.plain_front(lane)?;
        let slot = &mut self.tasks[key];
        if slot.polls() != 0 || slot.origin() != origin {
            return None;
        }
        self.running.start = now;
        core.turn.begin(key, slot.waiting_at(), false);
        self.queues.take_front(lane, slot);
        Some((key, slot.begin_turn()))
    }
}

impl Core {
    /// Gives first turns from the lane that `plain_lane` gave, to tasks from an `origin` whose first
    /// steps are tiny, for as long as they are brief. Returns the time.
    #[inline(never)]
    pub(in crate::executor) fn give_brief_turns(
        self: &Rc<Self>,
        (lane, origin): (Lane, SiteKey),
        start: Nanos,
        end: Nanos,
    ) -> Nanos {
        let (core, inbox): (&Self, _) = (self, &*self.inbox);
        let mut state = core.state.borrow_mut();
        if state.overdue.watched(lane).is_some() {
            return start;
        }
        let tiny_end = state.tiny_steps_fit_until(end);
        state.running.elsewhere = Some(origin);
        let (mut now, first_turn) = (start, core.turn.number());
        core.state.watch();
        let last = loop {
            if now >= tiny_end || !inbox.occupied().is_empty() {
                break None;
            }
            let Some((key, cell)) = state.begin_brief(core, (lane, origin), now) else {
                break None;
            };
            drop(state);

            let turned = core.in_span(key, || cell.run(core));
            let cost = core.now() - now;
            now += cost;
            let Some(unchanged) = core.state.borrow_if_unchanged() else {
                state = core.state.borrow_mut();
                break Some((key, turned));
            };
            state = unchanged;
            let is_dull = state.tally.is_dull(cost);
            let slot = &mut state.tasks[key];
            if !matches!(turned, Turned::Ended) || !is_dull || is_sampled(slot.serial()) {
                break Some((key, turned));
            }
            core.turn.end();
            slot.end_turn(None, cost);
            state = self.finish(state, key);
            if core.state.has_changed() {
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
