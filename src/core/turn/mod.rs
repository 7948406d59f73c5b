//! A turn: one poll of a task. It is begun and ended here, and passes the gate in between.
//!
//! Nobody wakes a refused await. `end_turn` queues its task again, the pick judges the refused step,
//! and the next turn polls the future in place. Only a combinator's waker has to be woken first.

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
pub(crate) use record::{Occasion, Plan, Turn, Wish, Wishes};

use super::tasks::cell::{TaskCell, Turned};
use super::tasks::followers::News;
use super::tasks::slot::{Life, Slot, TaskKey};
use super::{Core, State};
use crate::base::name::Name;
use crate::base::{Line, NEVER, Nanos};
use crate::policy::{Entry, Grant, Seated, SiteKey, Sites, Step, TINY};
use crate::report::spans;

use super::tally::Tally;

/// A turn that has begun, and whose task is to be polled once the state is no longer borrowed.
pub(crate) struct Begun {
    cell: TaskCell,
    /// It drops the task, or has branches to call.
    is_special: bool,
}

impl Core {
    /// Polls the task, calls `then`, and ends the turn. Returns the time after it.
    #[inline(always)]
    pub(crate) fn give_turn(
        self: &Rc<Self>,
        Begun { cell, is_special }: Begun,
        then: impl FnOnce(),
    ) -> (RefMut<'_, State>, Nanos) {
        let drops = is_special && self.call_branches();
        let turned = {
            let span = spans::turn(|| self.running_who());
            let _entered = span.enter();
            let turned = if drops { cell.last_turn(self) } else { cell.turn(self) };
            then();
            turned
        };
        let now = self.now();
        (self.end_turn(turned, now), now)
    }

    fn running_who(&self) -> (Name, Line) {
        let state = self.state();
        state.who(state.turn.key())
    }

    /// Tells combinators which of the task's branches they have to poll. Says whether the turn is for
    /// none, but drops the task.
    #[inline(never)]
    fn call_branches(&self) -> bool {
        let mut guard = self.state();
        let state = &mut *guard;
        let Plan { key, occasion, .. } = state.turn.plan;
        let (slot, wakers) = (&mut state.tasks[key], &mut state.turn.wakers);
        match occasion {
            Occasion::Drop(_) => return true,
            Occasion::Phase(_) => state.followers.tell(slot, News::PhaseTurn, wakers),
            // Results do not wait for their place in a flush.
            Occasion::Flush => state.refusals.dismiss(slot, true, wakers),
            Occasion::Ordinary | Occasion::Critical | Occasion::Overdue => {}
        }
        wakers.extend(state.refusals.take_head_waker(slot));
        state.turn.branches.expect(slot.refused().front(), occasion);
        if !wakers.is_empty() {
            let mut wakers = std::mem::take(wakers);
            drop(guard);
            wakers.drain(..).for_each(wake);
            self.state().turn.wakers = wakers;
        }
        false
    }

    #[inline(always)]
    fn end_turn(self: &Rc<Self>, turned: Turned, now: Nanos) -> RefMut<'_, State> {
        let mut guard = self.state();
        let state = &mut *guard;
        let (key, is_pending) = (state.turn.key(), matches!(turned, Turned::Pending(_)));
        let (slot, turn) = (&mut state.tasks[key], &mut state.turn);
        slot.end_turn(turned);
        turn.is_running = false; // First, as that tells how the step has ended.
        turn.end_step(slot, (&mut state.sites, &state.tally), now);

        let cost = now - turn.start;

        if state.tally.is_notable(cost) {
            let longest = if turn.longest.0 > 0 { turn.longest.1 } else { turn.site };
            state.tally.look_at(slot.name(), &state.sites[longest], turn.start, now);
        }
        slot.add_busy(cost);
        state.schedule.charge(slot, &turn.plan, cost);

        if !is_pending || slot.life() != Life::Live {
            state.schedule.note_progress(&turn.plan);
            return self.after_last_step(guard, key);
        }
        let at = turn.waits_at;
        let site = turn.site_of(at, slot, &mut state.sites);
        let frame = self.frame();
        let wishes = turn.wishes_after(slot, frame as u32);
        slot.wait_at((at, site), turn.wishes.is_yield(), wishes, frame);
        if turn.branches.has_refused() || slot.has_refusals() || !slot.seat().is_out() {
            return self.after_refusal(guard, key, wishes);
        }
        slot.stepped_in(frame);
        state.schedule.note_progress(&turn.plan);
        state
            .schedule
            .queue_after_turn(&mut state.groups, (key, slot), wishes, frame)
            .close(&mut state.tasks);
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
        // Otherwise its cancel has queued it for clean-up already.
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
        let (slot, Turn { plan, branches, .. }) = (&mut state.tasks[key], &state.turn);
        if slot.has_refusals() {
            // A refused branch goes first, so the next turn cannot begin with a yield.
            slot.forget_yield();
        }
        // A head that a whole turn did not poll may never be polled again. It keeps its right to go
        // first, but no longer blocks the others.
        if let Some(head) = branches.unseen_head() {
            state.refusals.loosen(slot, head);
        }
        let is_stopped = branches.has_refused() || slot.has_refusals();
        let has_progressed = !is_stopped || branches.made_progress(slot.polls() == 1);
        if has_progressed {
            state.schedule.note_progress(plan);
        }
        if slot.seat().is_out() {
            if has_progressed {
                slot.stepped_in(self.frame());
            }
            if is_stopped {
                let (plan, beyond) = (*plan, branches.beyond());
                state.queue_stopped(self, &plan, beyond, has_progressed, wishes.has(Wish::Turn));
            } else {
                state
                    .schedule
                    .queue_after_turn(&mut state.groups, (key, slot), wishes, self.frame())
                    .close(&mut state.tasks);
            }
        }
        // Whoever polls a shared future next then finds the head, even if this task never does.
        let Some(head) = state.refusals.take_head_waker(&state.tasks[key]) else { return guard };
        drop(guard);
        wake(head);
        self.state()
    }
}

impl Turn {
    /// Begins a turn of the task in `slot`, whose first step has this `entry`.
    #[inline(always)]
    pub(super) fn begin(&mut self, slot: &mut Slot, plan: Plan, entry: Entry, now: Nanos) -> Begun {
        // A task's first step has had the grant, even if it goes on to a wait that others began.
        let grant = if entry == Entry::Start { Grant::Nothing } else { plan.grant };
        (self.is_running, self.number, self.plan) = (true, self.number + 1, Plan { grant, ..plan });
        (self.start, self.step_start, self.longest.0) = (now, now, 0);
        (self.step, self.step_at, self.site) =
            (Step::new(slot.site(), entry), slot.waiting_at(), slot.site());
        self.is_admitted = entry == Entry::Await;
        self.was_woken = entry != Entry::Await && slot.is_woken();
        (self.wishes, self.waits_at) = (Wishes::default(), slot.waiting_at());
        self.branches.begin();
        let drops = matches!(plan.occasion, Occasion::Drop(_));
        Begun { is_special: drops || slot.has_refusals(), cell: slot.begin_turn() }
    }

    /// Begins a turn in a phase for the wait `at` a `site`, whose step has been found to fit. If that
    /// wait `is_alone`, there are no others to tell, and it has the task's own waker.
    #[inline(always)]
    pub(super) fn begin_in_phase(
        &mut self,
        slot: &mut Slot,
        plan: Plan,
        (at, site): (Line, SiteKey),
        is_alone: bool,
        now: Nanos,
    ) -> Begun {
        let Begun { cell, is_special } = self.begin(slot, plan, Entry::Wake, now);
        self.branches.expect(None, plan.occasion);
        // Other work may come first in the turn, and then the wait has to be judged afresh.
        if is_alone && !is_special && !self.was_woken && slot.seat().is_out() {
            self.is_admitted = true;
            self.go_to(at, site);
        }
        Begun { cell, is_special: is_special || !is_alone }
    }

    /// The site of the running task's await `at` a line.
    #[inline(always)]
    pub(super) fn site_of(&self, at: Line, slot: &Slot, sites: &mut Sites) -> SiteKey {
        if std::ptr::eq(at, self.step_at) && slot.label().is_none() {
            return self.site;
        }
        sites.find(slot.origin(), at, slot.label(), self.site)
    }

    /// Ends the running step, and learns from it.
    #[inline(always)]
    fn end_step(&mut self, slot: &mut Slot, (sites, tally): (&mut Sites, &Tally), now: Nanos) {
        let cost = now - self.step_start;
        if cost < self.plain_below && now <= tally.deadline() {
            sites.record_tiny(self.step, slot.recent(), cost);
        } else {
            self.study_step(slot, (sites, tally), now);
        }
        (self.step_start, self.limit) = (now, 0);
    }

    /// For a step that is not tiny, or that has more to it than its length.
    #[inline(never)]
    fn study_step(&mut self, slot: &mut Slot, (sites, tally): (&mut Sites, &Tally), now: Nanos) {
        let (step, mut start) = (self.step, self.step_start);
        if self.repeats.0 > 0 {
            let (count, end) = std::mem::take(&mut self.repeats);
            let total = end - std::mem::replace(&mut start, end);
            sites.record_apart(step, slot.recent(), total.div_ceil(count.into()), (count, total));
        }
        let (cost, sized_itself) = (now - start, std::mem::replace(&mut self.sized_itself, NEVER));
        self.plain_below = if tally.grain() == 0 { TINY } else { 0 };
        if cost >= self.longest.0 {
            self.longest = (cost, self.site);
        }
        if now > tally.deadline() && start <= tally.deadline() {
            sites.count_late(step);
        }
        // What follows a refusal may be only a combinator's own work.
        if cost >= TINY || !self.branches.is_at_gate() {
            let telling = sized_itself.min(now).saturating_sub(start);
            let telling = slot.recent().believable(self.site, telling, tally.grain());
            // The way to or from an await says nothing of the task's own steps.
            if step.is_only_a_way(telling, self.is_running || !self.wishes.is_empty()) {
                return sites.record_apart(step, &mut { *slot.recent() }, telling, (1, cost));
            }
            sites.record(step, slot.recent(), telling, (1, cost));
        }
    }

    /// What the task is owed after this turn. A wish stands for a waker, so a turn that does not poll
    /// the wait again must not lose it.
    #[inline(always)]
    fn wishes_after(&self, slot: &Slot, frame: u32) -> Wishes {
        let is_whole = self.wishes.has(Wish::Frame) || !slot.wishes().has(Wish::Frame);
        if is_whole && !self.was_woken { self.wishes } else { self.carry_wishes(slot, frame) }
    }

    #[inline(never)]
    fn carry_wishes(&self, slot: &Slot, frame: u32) -> Wishes {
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
