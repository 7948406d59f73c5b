//! A turn: one poll of a task. It is begun and ended here, and passes the gate in between.

pub(crate) mod arrivals;
mod branches;
mod decide;
pub(crate) mod gate;
mod record;
pub(crate) mod refusals;

use std::cell::RefMut;
use std::rc::Rc;

pub(crate) use branches::Beyond;
use gate::wake;
pub(crate) use record::{Leave, Occasion, Turn, Wish, Wishes};

use super::schedule::Way;
use super::tasks::cell::{TaskCell, Turned};
use super::tasks::followers::News;
use super::tasks::slot::{Life, Slot, TaskKey};
use super::{Core, State};
use crate::base::{NEVER, Nanos};
use crate::policy::{Entry, Grant, Reason, Seated, Sites, Step, TINY};
use crate::report::spans;

use super::tally::Tally;

impl Core {
    /// Gives the turn that has been picked at `now`, and calls `then` at the end of its poll. Returns
    /// the time after it.
    #[inline(always)]
    pub(crate) fn give_turn<'a>(
        self: &'a Rc<Self>,
        mut state: RefMut<'a, State>,
        (leave, now): (Leave, Nanos),
        then: impl FnOnce(TaskKey),
    ) -> (RefMut<'a, State>, Nanos) {
        let (cell, has_wakers) = state.begin_turn(leave, now);
        drop(state);
        if has_wakers {
            self.wake_branches();
        }
        let turned = {
            let span = spans::turn(|| self.state.borrow().who(leave.key));
            let _entered = span.enter();
            let drops = matches!(leave.occasion, Occasion::Drop(_));
            let turned = if drops { cell.last_turn(self) } else { cell.turn(self) };
            then(leave.key);
            turned
        };
        let now = self.now();
        (self.end_turn(turned, now), now)
    }

    /// Tells combinators which of the running task's branches they have to poll.
    #[inline(never)]
    fn wake_branches(&self) {
        let mut wakers = std::mem::take(&mut self.state().turn.wakers);
        wakers.drain(..).for_each(wake);
        self.state().turn.wakers = wakers;
    }

    #[inline(always)]
    fn end_turn(self: &Rc<Self>, turned: Turned, now: Nanos) -> RefMut<'_, State> {
        let mut guard = self.state();
        let state = &mut *guard;
        let (key, is_pending) = (state.turn.key(), matches!(turned, Turned::Pending(_)));
        let (slot, turn) = (&mut state.tasks[key], &mut state.turn);
        turn.end_step(slot, (&mut state.sites, &state.tally), now);
        turn.is_running = false;

        let cost = now - turn.start;
        slot.end_turn(turned, cost);
        state.tally.book(slot, &state.sites, turn.longest.1, turn.start, now);
        state.schedule.charge(slot, &turn.leave, cost);

        if !is_pending || slot.life() != Life::Live {
            state.schedule.note_progress(&turn.leave);
            return self.after_last_step(guard, key);
        }
        let at = if turn.wishes.is_empty() { turn.step_at } else { turn.wish_at };
        let site = state.sites.find(slot.origin(), at, slot.label(), turn.step.site);
        let wishes = turn.wishes_after(slot, self.frame() as u32);
        // A refused branch goes first, so the next turn cannot begin with a yield.
        slot.wait_at(
            (at, site),
            turn.wishes.is_yield() && !slot.has_refusals(),
            wishes,
            self.frame(),
        );
        if turn.branches.has_refused() || slot.has_refusals() || !slot.seat().is_out() {
            return self.after_refusal(guard, key, wishes);
        }
        slot.stepped_in(self.frame());
        state.schedule.note_progress(&turn.leave);
        let way = way_after(wishes, slot.is_woken());
        state.queue_after_turn(self, key, way);
        guard
    }

    /// For a task whose future has gone, or that has been cancelled in its turn.
    #[inline(always)]
    fn after_last_step<'a>(
        self: &'a Rc<Self>,
        mut state: RefMut<'a, State>,
        key: TaskKey,
    ) -> RefMut<'a, State> {
        let slot = &state.tasks[key];
        if slot.life() != Life::Live {
            // Its group took over its time when it ceased to be a member.
            slot.group().add_busy(state.turn.step_start - state.turn.start);
        }
        if slot.has_ended() {
            return self.finish(state, key);
        }
        if slot.is_ending() {
            // Another thread is waking it, and that wake will queue it to be dropped.
            state.cancel(self, key);
            state.dequeue(key);
        }
        state
    }

    /// Decides where a task goes that the gate has stopped, or that has kept its place through a phase.
    #[inline(never)]
    fn after_refusal<'a>(
        &'a self,
        mut guard: RefMut<'a, State>,
        key: TaskKey,
        wishes: Wishes,
    ) -> RefMut<'a, State> {
        let state = &mut *guard;
        let (slot, Turn { leave, branches, .. }) = (&mut state.tasks[key], &state.turn);
        // A head that a whole turn did not poll may never be polled again. It keeps its right to go
        // first, but no longer blocks the others.
        if let Some(head) = branches.unseen_head() {
            state.refusals.loosen(slot, head);
        }
        let is_stopped = branches.has_refused() || slot.has_refusals();
        let has_progressed = !is_stopped || branches.made_progress(slot.polls() == 1);
        if has_progressed {
            state.schedule.note_progress(leave);
        }
        if slot.seat().is_out() {
            if has_progressed {
                slot.stepped_in(self.frame());
            }
            if is_stopped {
                let (leave, beyond) = (*leave, branches.beyond());
                state.queue_stopped(self, &leave, beyond, has_progressed, wishes.has(Wish::Turn));
            } else {
                let way = way_after(wishes, slot.is_woken());
                state.queue_after_turn(self, key, way);
            }
        }
        // Whoever polls a shared future next then finds the head, even if this task never does.
        let Some(head) = state.refusals.call_head(&state.tasks[key]) else { return guard };
        drop(guard);
        wake(head);
        self.state()
    }
}

impl State {
    /// Returns the task's cell, and whether there are branches to wake before it is polled.
    #[inline(always)]
    fn begin_turn(&mut self, leave: Leave, now: Nanos) -> (TaskCell, bool) {
        self.take_for_turn(&leave);
        let (slot, turn) = (&mut self.tasks[leave.key], &mut self.turn);
        let entry = match leave.occasion {
            Occasion::Drop(_) => Entry::Drop,
            Occasion::Phase(_) => Entry::Wake,
            _ => slot.entry(),
        };
        // A task's first step has had the grant, even if it goes on to a wait that others began.
        let grant = if entry == Entry::Start { Grant::Nothing } else { leave.grant };
        (turn.is_running, turn.number, turn.leave) =
            (true, turn.number + 1, Leave { grant, ..leave });
        (turn.start, turn.step_start, turn.longest) = (now, now, (0, slot.site()));
        (turn.step, turn.step_at) = (Step::new(slot.site(), entry), slot.waiting_at());
        (turn.is_admitted, turn.was_woken) = (entry == Entry::Await, slot.is_woken());
        turn.wishes = Wishes::default();
        turn.branches.begin();
        let is_phase = matches!(leave.occasion, Occasion::Phase(_));
        let (cell, has_branches) = (slot.begin_turn(), is_phase || slot.has_refusals());
        (cell, has_branches && self.call_branches())
    }

    /// Collects the wakers of the branches that the turn is for. Says whether there are any.
    #[inline(never)]
    fn call_branches(&mut self) -> bool {
        let Leave { key, occasion, .. } = self.turn.leave;
        let (slot, wakers) = (&mut self.tasks[key], &mut self.turn.wakers);
        match occasion {
            Occasion::Drop(_) => return false,
            Occasion::Phase(_) => self.followers.tell(slot, News::PhaseTurn, wakers),
            // Results do not wait for their place in a flush.
            Occasion::Flush => self.refusals.dismiss(slot, true, wakers),
            Occasion::Ordinary | Occasion::Critical | Occasion::Overdue => {}
        }
        wakers.extend(self.refusals.call_head(slot));
        self.turn.branches.expect(slot.refused().front(), occasion);
        !wakers.is_empty()
    }
}

impl Turn {
    /// Ends the running step, and learns from it.
    #[inline(always)]
    fn end_step(&mut self, slot: &mut Slot, (sites, tally): (&mut Sites, &Tally), now: Nanos) {
        (self.is_admitted, self.limit) = (false, 0);
        if self.repeats.0 > 0 {
            self.end_repeats(slot, sites);
        }
        let start = std::mem::replace(&mut self.step_start, now);
        let cost = now - start;
        if cost >= self.longest.0 {
            self.longest = (cost, self.step.site);
        }
        if tally.crosses_deadline(start, now) {
            sites.count_late(self.step);
        }
        let telling =
            std::mem::replace(&mut self.sized_itself, NEVER).min(now).saturating_sub(start);
        // What follows a refusal may be only a combinator's own work.
        if !self.branches.is_at_gate() || cost >= TINY {
            let telling = slot.recent().believable(self.step.site, telling, tally.grain());
            sites.record(self.step, slot.recent(), telling, (1, cost));
        }
    }

    /// Learns from the tiny steps that have led up to the running one.
    #[inline(never)]
    fn end_repeats(&mut self, slot: &mut Slot, sites: &mut Sites) {
        let (count, end) = std::mem::take(&mut self.repeats);
        let total = end - std::mem::replace(&mut self.step_start, end);
        let each = total.div_ceil(count.into());
        sites.record(self.step, slot.recent(), each, (count, total));
    }

    /// What the task is owed after this turn. A wish stands for a waker, so a turn that does not poll
    /// the wait again must not lose it.
    #[inline(always)]
    fn wishes_after(&self, slot: &Slot, frame: u32) -> Wishes {
        let before = slot.wishes();
        let is_pending = before.has(Wish::Frame) && slot.wished_in() == frame;
        let mut wishes = if is_pending { self.wishes.with(Wish::Frame) } else { self.wishes };
        // The turn went to whatever woke the task, so the one that was due is still to come.
        if self.was_woken && self.wishes.is_empty() && !self.branches.has_met_gate() {
            let was_due = before.has(Wish::Turn) || before.has(Wish::Frame) && !is_pending;
            if was_due || slot.has_refusals() {
                wishes = wishes.with(Wish::Turn);
            }
        }
        wishes
    }
}

/// Where a task goes that the gate has not stopped.
#[inline(always)]
fn way_after(wishes: Wishes, is_woken: bool) -> Option<Way> {
    // A task that wakes itself without waiting for anything of ours is yielding.
    if wishes.has(Wish::Turn) || is_woken && wishes.is_empty() {
        Some(Way::Last)
    } else if wishes.has(Wish::Frame) {
        Some(if is_woken { Way::Woken(Reason::Frame) } else { Way::NextFrame })
    } else {
        is_woken.then_some(Way::Woken(Reason::Woken))
    }
}
