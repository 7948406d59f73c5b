//! Judging an await, and keeping the place of one that is refused.

use std::cell::RefMut;
use std::task::{Poll, Waker};

use super::arrivals::Arrivals;
use super::branches::Terms;
use super::gate::{Cause, Progress, Request, wake};
use super::refusals::{Rank, RefusalKey};
use super::{Occasion, Turn, Wish};
use crate::base::Nanos;
use crate::base::error::dispose;
use crate::core::tasks::slot::{Life, Slot};
use crate::core::{Core, State};
use crate::policy::{Case, Entry, Grant, Standing, Step, TINY, Verdict};

/// An await that has been judged, and may not go on.
struct Refused {
    cause: Cause,
    step: Step,
    rank: Rank,
    case: Case,
    terms: Terms,
}

impl Core {
    /// Ends the running step, and says whether the one after this await may begin.
    #[inline(always)]
    pub(super) fn decide(
        &self,
        request: &mut Request,
        cause: Cause,
        waker: &Waker,
        now: Nanos,
    ) -> Poll<()> {
        let mut guard = self.state();
        let state = &mut *guard;
        let (key, turn) = (state.turn.key(), &mut state.turn);
        let slot = &mut state.tasks[key];
        turn.end_step(slot, (&mut state.sites, &state.tally), now);

        turn.is_admitted = false;
        let site = turn.site_of(request.at, slot, &mut state.sites);
        let step = match cause {
            Cause::Sized(size) => {
                turn.plain_below = 0;
                Step::new(site, Entry::Await).sized(size)
            }
            _ => Step::new(site, Entry::Await),
        };
        let expected = state.sites.expected(step, slot.recent());
        let standing = match slot.life() {
            Life::Live => state.groups.standing(slot),
            Life::Cancelled | Life::Finished => Standing::Cancelled,
        };
        let (refusal, rank) = state.refusals.find(request.refusal, key, slot);
        let terms = turn.branches.terms(&turn.plan, request, cause, (refusal, rank));
        // With no deadline either, an endless slice would hold a flush up for ever.
        let slice = slot.slice().left(turn.plan.occasion == Occasion::Flush);
        let case = Case {
            now,
            deadline: state.schedule.deadline(),
            turn_end: turn.start.saturating_add(slice.min(turn.plan.allowance)),
            expected,
            grant: terms.grant,
            standing,
            in_order: terms.in_order,
        };
        let Verdict::Go { until } = case.judge() else {
            return self.refuse(guard, request, &Refused { cause, step, rank, case, terms }, waker);
        };
        (turn.step, turn.until) = (step, until);
        turn.go_to(request.at, site);
        turn.branches.pass(cause, &terms);
        if cause != Cause::Probe {
            request.progress = Progress::Fresh;
            turn.commit(slot, terms.leaves_grant);
        }
        if let Some(first) = request.refusal.take() {
            self.let_through(guard, first);
        }
        Poll::Ready(())
    }

    /// For a branch that had been refused, and goes on. The next in line is woken.
    #[inline(never)]
    fn let_through(&self, mut state: RefMut<'_, State>, first: RefusalKey) {
        let old = state.end_refusals(first);
        let State { refusals, tasks, turn, .. } = &mut *state;
        let next = refusals.take_head_waker(&tasks[turn.key()]);
        drop(state);
        dispose(old);
        next.into_iter().for_each(wake);
    }

    #[inline(never)]
    fn refuse(
        &self,
        mut guard: RefMut<'_, State>,
        request: &mut Request,
        &Refused { cause, step, rank, case, ref terms }: &Refused,
        waker: &Waker,
    ) -> Poll<()> {
        let state = &mut *guard;
        let (key, turn, verdict) = (state.turn.key(), &mut state.turn, case.judge());
        // Until a branch passes, the task's time is like that after a wake.
        (turn.step, turn.until, turn.plain_below) = (Step::new(turn.site, Entry::Wake), 0, 0);
        if verdict == Verdict::Cancelled {
            // A group's cancel only marks the group, so the task may first hear of it here.
            state.cancel(self, key);
            drop(guard);
            // The branch may be inside a shared future, whose other awaiters this poll has robbed of a wake.
            if !self.is_own(waker) {
                waker.wake_by_ref();
            }
            return Poll::Pending;
        }
        let hidden = turn.branches.head_inside(terms);
        if let Some(head) = hidden.filter(|_| verdict == Verdict::DoesNotFit) {
            // No turn can reach the head before this fits, so picks must judge this instead.
            state.refusals.set_step(head, step);
        }
        turn.branches.refuse(cause, terms);
        turn.wish(Wish::Event, request.at);
        if cause == Cause::Phase {
            // Its phase will try again.
            return Poll::Pending;
        }
        // Past the deadline, all its siblings will be refused too, unless something excuses them.
        let has_excuses = turn.plan.grant == Grant::Deadline
            || matches!(turn.plan.occasion, Occasion::Critical | Occasion::Phase(_));
        let bail = request.refusal.is_none() && case.now >= case.deadline && !has_excuses;
        let refusal = state.enter_refusal(request, step, cause);
        if request.goes_first && rank != Rank::Head {
            state.refusals.move_to_front(&mut state.tasks[key], refusal);
        }
        drop(guard);

        // A head that is hidden inside the branch needs its waker too, to be reached again.
        if let Some(head) = hidden {
            self.keep_waker(head, waker);
        }
        // This wake makes `FuturesUnordered` stop polling the siblings.
        if self.keep_waker(refusal, waker) && bail {
            waker.wake_by_ref();
        }
        Poll::Pending
    }

    /// Says whether the branch has a waker of its own. The task's needs no keeping, as it is queued.
    fn keep_waker(&self, refusal: RefusalKey, waker: &Waker) -> bool {
        let kept = (!self.is_own(waker)).then(|| waker.clone());
        let is_kept = kept.is_some();
        let _old = self.state().refusals.set_waker(refusal, kept);
        is_kept
    }

    /// `yield_now` for a branch with a waker of its own, which waits like a refused one.
    pub(super) fn refuse_until_next_turn(&self, request: &mut Request, waker: &Waker) {
        let mut guard = self.state();
        let state = &mut *guard;
        state.turn.reconsider();
        state.turn.wish(Wish::Turn, request.at);
        let slot = &state.tasks[state.turn.key()];
        let site = state.turn.site_of(request.at, slot, &mut state.sites);
        let refusal = state.enter_refusal(request, Step::new(site, Entry::Await), Cause::Plain);
        drop(guard);
        self.keep_waker(refusal, waker);
    }

    pub(super) fn withdraw_refusal(&self, first: RefusalKey) {
        let _old = self.state().end_refusals(first);
    }

    /// Counts the step of a wrapper whose future has proved ready.
    pub(super) fn commit_probe(&self) {
        let state = &mut *self.state();
        let key = state.turn.key();
        state.turn.commit(&mut state.tasks[key], false);
    }

    /// Returns what the gate keeps back during `poll`.
    pub(crate) fn watch_gate<R>(&self, poll: impl FnOnce() -> R) -> (R, Arrivals) {
        let before = std::mem::take(self.state().turn.branches.arrivals());
        let polled = poll();
        let mut state = self.state();
        let inside = *state.turn.branches.arrivals();
        state.turn.branches.arrivals().merge(before);
        (polled, inside)
    }
}

impl Turn {
    /// Counts the step that has passed as begun.
    #[inline(always)]
    fn commit(&mut self, slot: &mut Slot, leaves_grant: bool) {
        self.branches.note_step();
        if !leaves_grant {
            self.plan.grant = Grant::Nothing;
        }
        // Steps of one class may go on under one verdict, unless another branch is waiting.
        if slot.recent().is_tiny() && !self.step.is_sized() && !slot.has_refusals() {
            self.limit = self.until.min(self.step_start.max(self.repeats.1) + TINY);
        }
    }
}

impl State {
    fn enter_refusal(&mut self, request: &mut Request, step: Step, cause: Cause) -> RefusalKey {
        if request.progress == Progress::Fresh {
            request.progress = Progress::Refused;
        }
        // A wrapper that has been waiting may have one inside it.
        let hides_result = cause == Cause::Probe && request.progress == Progress::Idle;
        let (key, has_result) =
            (self.turn.key(), hides_result || matches!(cause, Cause::Result(_)));
        self.refusals.enter(&mut request.refusal, (key, &mut self.tasks[key]), step, has_result)
    }

    /// Ends all of one branch's refusals. Returns a waker to be dropped.
    fn end_refusals(&mut self, first: RefusalKey) -> Option<Waker> {
        let (mut next, mut old) = (Some(first), None);
        while let Some(key) = next {
            let (twin, task, waker) = self.refusals.remove(&mut self.tasks, key);
            self.turn.branches.forget(key);
            // The running task calls its next head itself.
            let other = task.filter(|&task| Some(task) != self.turn.task());
            let head = other.and_then(|task| self.refusals.take_head_waker(&self.tasks[task]));
            let spare = waker.and_then(|waker| old.replace(waker));
            self.schedule.wake_later(head.into_iter().chain(spare));
            next = twin;
        }
        old
    }
}
