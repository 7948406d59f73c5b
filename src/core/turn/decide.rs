//! The gate's decision for an await that has left the fast paths.

use std::task::{Poll, Waker};

use crate::base::Nanos;
use crate::base::error::dispose;
use crate::core::tasks::slot::Life;
use crate::core::turn::arrivals::Held;
use crate::core::turn::gate::{Cause, Progress, Request, wake};
use crate::core::turn::passage::Passage;
use crate::core::turn::record::Wish;
use crate::core::turn::refusals::{Rank, RefusalKey};
use crate::core::{Core, State};
use crate::policy::{Case, SiteKey, Standing, Verdict};

/// What is left to do once the state is no longer borrowed.
enum Decision {
    /// Go on, after dropping the branch's old waker and waking the next head.
    Go { old: Option<Waker>, next: Option<Waker> },
    /// Leave the branch's waker with its refusal. With `bail`, wake it too, which makes
    /// `FuturesUnordered` stop polling its siblings.
    /// A head that is `hidden` behind the branch needs that waker too, to be reached again.
    Wait { refusal: RefusalKey, hidden: Option<RefusalKey>, bail: bool },
    /// Stay pending with nothing to do, as its phase will try again.
    Stop,
    /// The task is cancelled. The branch may be inside a shared future, whose other awaiters this
    /// poll has robbed of a wake.
    Abandon,
}

impl Core {
    pub(crate) fn decide(
        &self,
        request: &mut Request,
        cause: Cause,
        waker: &Waker,
        now: Nanos,
    ) -> Poll<()> {
        let decision = self.state.borrow_mut().decide(self, request, cause, now);
        match decision {
            Decision::Go { old, next } => {
                dispose(old);
                next.into_iter().for_each(wake);
                return Poll::Ready(());
            }
            Decision::Wait { refusal, hidden, bail } => {
                if let Some(head) = hidden {
                    self.keep_waker(head, waker);
                }
                if self.keep_waker(refusal, waker) && bail {
                    waker.wake_by_ref();
                }
            }
            Decision::Abandon if !self.turn.is_own(waker) => waker.wake_by_ref(),
            Decision::Abandon | Decision::Stop => {}
        }
        Poll::Pending
    }

    /// Says whether the branch has a waker of its own. The task's needs no keeping, as it is queued.
    fn keep_waker(&self, refusal: RefusalKey, waker: &Waker) -> bool {
        let kept = (!self.turn.is_own(waker)).then(|| waker.clone());
        let is_kept = kept.is_some();
        let old = self.state.borrow_mut().refusals.set_waker(refusal, kept);
        drop(old);
        is_kept
    }

    /// `yield_now` for a branch with a waker of its own, which waits like a refused one.
    pub(crate) fn refuse_until_next_turn(&self, request: &mut Request, waker: &Waker) {
        let mut state = self.state.borrow_mut();
        state.disturb_turn(self);
        self.turn.wish(Wish::Turn, request.at);
        let origin = state.tasks[self.turn.key()].origin();
        let site = state.sites.awaited(origin, request.at);
        let refusal = state.refuse(self, request, site, Cause::Plain);
        drop(state);
        self.keep_waker(refusal, waker);
    }

    pub(crate) fn withdraw_refusal(&self, first: RefusalKey) {
        let old = self.state.borrow_mut().end_refusals(self, first);
        drop(old);
    }

    /// For a result whose await has passed, perhaps without the whole gate.
    pub(crate) fn note_result(&self) {
        self.state.borrow_mut().passage.iter_mut().for_each(Passage::note_result);
    }

    pub(crate) fn commit_probe(&self) {
        let mut state = self.state.borrow_mut();
        let may_repeat = state.tasks[self.turn.key()].refused.is_empty();
        state.passage(self).commit(&self.turn, false, may_repeat);
    }

    /// Returns what the gate holds back during `poll`.
    pub(crate) fn watch_gate<R>(&self, poll: impl FnOnce() -> R) -> (R, Held) {
        let before = self.state.borrow_mut().passage(self).begin_watch();
        let polled = poll();
        (polled, self.state.borrow_mut().passage(self).end_watch(before))
    }
}

impl State {
    fn decide(&mut self, core: &Core, request: &mut Request, cause: Cause, now: Nanos) -> Decision {
        let (key, turn) = (core.turn.key(), &core.turn);
        let same_site = self.passage(core).site_if_at(turn, request.at);
        self.end_step(core, key, now, false);
        let (slot, passage) = (&self.tasks[key], self.passage.as_mut().expect("it is open"));
        let site = same_site.unwrap_or_else(|| self.sites.awaited(slot.origin(), request.at));
        let found = self.refusals.find(request.refusal, key, slot);
        let terms = passage.terms(request, cause, found);
        let (turn_end, in_order) = (passage.end(), terms.in_order);
        let hidden_head = passage.head_behind(&terms);
        let standing = match slot.life() {
            Life::Live => self.groups.standing(slot),
            Life::Cancelled | Life::Finished => Standing::Cancelled,
        };
        let case = Case { turn_end, standing, in_order, ..self.case(slot, site, now, terms.grant) };

        match case.judge() {
            Verdict::Cancelled => {
                if slot.life() == Life::Live {
                    self.cancel(core, key, true);
                }
                Decision::Abandon
            }
            Verdict::Go => {
                let old = request.refusal.take().map(|first| self.end_refusals(core, first));
                let slot = &self.tasks[key];
                let next = old.as_ref().and_then(|_| self.refusals.call_head(slot));
                let may_repeat = slot.refused.is_empty();
                let passage = self.passage(core);
                let leaves_grant =
                    passage.pass(turn, (request.at, site), cause, &terms, case.good_until());
                if cause != Cause::Probe {
                    request.progress = Progress::Fresh;
                    passage.commit(turn, leaves_grant, may_repeat);
                }
                Decision::Go { old: old.flatten(), next }
            }
            verdict @ (Verdict::Paused
            | Verdict::Behind
            | Verdict::DoesNotFit
            | Verdict::TurnOver) => {
                if let Some(head) = hidden_head.filter(|_| verdict == Verdict::DoesNotFit) {
                    // No turn can reach the head before this fits, so picks must judge this instead.
                    self.refusals.set_site(head, site);
                }
                let passage = self.passage(core);
                passage.refuse(cause, &terms);
                turn.wish(Wish::Event, request.at);
                if cause == Cause::Phase {
                    return Decision::Stop;
                }
                let bail = request.refusal.is_none() && passage.is_over(now >= case.deadline);
                let refusal = self.refuse(core, request, site, cause);
                if request.goes_first && found.1 != Rank::Head {
                    self.refusals.move_to_front(&mut self.tasks[key], refusal);
                }
                Decision::Wait { refusal, hidden: hidden_head, bail }
            }
        }
    }

    fn refuse(
        &mut self,
        core: &Core,
        request: &mut Request,
        site: SiteKey,
        cause: Cause,
    ) -> RefusalKey {
        if request.progress == Progress::Fresh {
            request.progress = Progress::Refused;
        }
        // A probe that has been waiting may have one behind it.
        let hides_result = cause == Cause::Probe && request.progress == Progress::Idle;
        let (key, has_result) =
            (core.turn.key(), hides_result || matches!(cause, Cause::Result(_)));
        self.refusals.enter(&mut request.refusal, (key, &mut self.tasks[key]), site, has_result)
    }

    /// Ends all of one branch's refusals. Returns a waker to be dropped.
    fn end_refusals(&mut self, core: &Core, first: RefusalKey) -> Option<Waker> {
        let (mut next, mut old) = (Some(first), None);
        while let Some(key) = next {
            let (twin, task, waker) = self.refusals.remove(&mut self.tasks, key);
            self.passage.iter_mut().for_each(|passage| passage.forget(key));
            // The running task calls its next head itself.
            let other = task.filter(|&task| Some(task) != core.turn.task());
            let head = other.and_then(|task| self.refusals.call_head(&self.tasks[task]));
            let spare = waker.and_then(|waker| old.replace(waker));
            self.wake_later(head.into_iter().chain(spare));
            next = twin;
        }
        old
    }
}
