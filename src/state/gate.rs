//! The budget gate's decision: may this branch of the running task start its next step?
//!
//! A refused branch joins its task's *line*, and while there is a line only its head may pass. So
//! the branch refused longest goes first, whatever order a combinator polls in. Only the head is
//! woken, so ten thousand refused branches cost a turn nothing.

use std::task::Waker;

use super::sites::Site;
use super::slot::Life;
use super::turn::{Occasion, TINY};
use super::waiters::Place;
use super::{State, WaiterKey, Wish};
use crate::policy::{Grant, Nanos, Verdict};
use crate::report::Line;

/// What lies behind the gate.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Plain,
    /// A wait that the start of a frame has ended. In a `Critical` turn these all go on.
    Framed,
    /// The result of a task or a job. A flush delivers these whatever the slice.
    Result,
    /// A future or stream that may turn out not to be ready. Passing uses up nothing until `commit`.
    Probe,
}

/// One await's side of the gate.
pub(crate) struct Request {
    pub(crate) at: Line,
    /// Its place in the line, once it has been refused.
    pub(crate) ticket: Option<WaiterKey>,
    /// It has returned `Pending` since it last passed.
    pub(crate) waited: bool,
    /// It has had nothing to go on with since it last passed, whatever the gate has said since.
    pub(crate) idle: bool,
}

/// What the caller has to do once the state is no longer borrowed.
#[must_use]
pub(crate) enum Decision {
    /// Go on, after dropping the branch's old waker and waking the next in line.
    Go { old: Option<Waker>, next: Option<Waker> },
    /// Stay pending. If the branch has a waker of its own, leave it with the ticket. With `bail`,
    /// wake it too, which makes `FuturesUnordered` stop polling its siblings.
    Wait { bail: bool },
    /// Stay pending for good: the task is cancelled.
    Stop,
}

impl State {
    pub(crate) fn decide(&mut self, request: &mut Request, kind: Kind, now: Nanos) -> Decision {
        let task = self.turn.key();
        let same_site = self.turn.site_if_at(request.at);
        self.pause_at_gate(now);
        let slot = &self.tasks[task];
        let standing = slot.scope.standing(self.epoch);
        if slot.life != Life::Live || standing.cancels(slot.serial) {
            return Decision::Stop;
        }

        let site = same_site.unwrap_or_else(|| self.sites.awaited(slot.origin, request.at));
        let expected =
            slot.history.expected(site, || &self.sites[site].estimate, self.budget.length());
        let loose = request.ticket.is_some_and(|key| self.waiters.all[key].place == Place::Loose);
        let leads = request.ticket.is_some() && request.ticket == self.turn.head;
        // It has no step to run unless its future is ready, so it must not hold others up.
        let idle_probe = kind == Kind::Probe && request.idle;
        let exempt = match self.turn.occasion {
            Occasion::Critical if kind == Kind::Framed || idle_probe => Grant::Deadline,
            _ if self.flushing && (kind == Kind::Result || idle_probe) => Grant::Slice,
            _ => Grant::Nothing,
        };
        // The turn's grant is for a step that was waiting. A wait first polled in this turn comes
        // after a step that has had it.
        let entitled = request.waited && (request.ticket.is_none() || loose || leads);
        let grant = if entitled { exempt.max(self.turn.grant) } else { exempt };
        let in_order = slot.line.front().is_none_or(|head| Some(head) == request.ticket)
            || loose
            || (idle_probe && request.ticket.is_none())
            || exempt != Grant::Nothing;
        let verdict = self.budget.judge(now, expected, self.turn.slice_end, grant);
        self.turn.marks.head_seen |= leads;

        if verdict == Verdict::Go && in_order && !standing.paused {
            (self.turn.step.at, self.turn.step.site) = (request.at, site);
            (self.turn.marks.idle, self.turn.marks.at_await) = (false, true);
            self.turn.stop = self.turn.slice_end.min(self.budget.cutoff(expected));
            let reserved = exempt != Grant::Nothing && self.turn.head.is_some() && !leads;
            let ticket = request.ticket.take();
            let decision = Decision::Go {
                old: ticket.and_then(|key| self.remove_waiter(key)),
                next: ticket.and_then(|_| self.call_head(task)),
            };
            self.turn.marks.result_passed |= kind == Kind::Result;
            if kind != Kind::Probe {
                self.commit(request, reserved);
            }
            return decision;
        }

        self.turn.marks.refused = true;
        let bail = request.ticket.is_none()
            && self.budget.has_passed(now)
            && self.turn.grant != Grant::Deadline
            && self.turn.occasion != Occasion::Critical;
        self.join_line(request, site, kind);
        Decision::Wait { bail }
    }

    /// Counts a step that has passed as begun. The turn's grant goes with it, unless it is `reserved`
    /// for the head of the line.
    #[inline]
    pub(crate) fn commit(&mut self, request: &mut Request, reserved: bool) {
        (request.waited, request.idle) = (false, false);
        self.turn.marks.passed = true;
        if !reserved {
            self.turn.grant = Grant::Nothing;
        }
        if self.tasks[self.turn.key()].line.is_empty() {
            self.turn.limit = self.turn.stop.min(self.turn.step.start.saturating_add(TINY));
        }
    }

    /// Puts a branch in the running task's line.
    fn join_line(&mut self, request: &mut Request, site: Site, kind: Kind) {
        let task = self.turn.key();
        let had_ticket = request.ticket.is_some();
        let key = *request.ticket.get_or_insert_with(|| self.waiters.insert());
        if !matches!(self.waiters.all[key].place, Place::Line(owner, _) if owner == task) {
            self.unlink(key);
            self.waiters.all[key].place = Place::Line(task, site);
            let line = &mut self.tasks[task].line;
            // One that was let out of the line has waited longer than any that is still in it.
            if had_ticket {
                line.push_front(&mut self.waiters.all, key)
            } else {
                line.push_back(&mut self.waiters.all, key)
            }
        }
        request.waited = true;
        self.turn.wish(Wish::Event, request.at);
        self.waiters.all[key].has_result = kind == Kind::Result;
    }

    /// `yield_now` for a branch with a waker of its own: it waits in the line for a later turn.
    pub(crate) fn yield_in_line(&mut self, request: &mut Request) {
        self.turn.close_fast_paths();
        self.turn.wish(Wish::Turn, request.at);
        let site = self.sites.awaited(self.tasks[self.turn.key()].origin, request.at);
        self.join_line(request, site, Kind::Plain);
    }
}
