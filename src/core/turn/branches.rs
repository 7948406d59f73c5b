//! What has happened to a task's branches at the gate in one turn, and what that entitles each to.

use super::arrivals::Arrivals;
use super::gate::{Cause, Progress, Request};
use super::refusals::{Rank, RefusalKey};
use super::{Occasion, Plan};
use crate::policy::Grant;

/// How one await is to be judged.
pub(super) struct Terms {
    pub(super) grant: Grant,
    pub(super) in_order: bool,
    /// It is excused for its own sake, and leaves the turn's grant to the head.
    pub(super) leaves_grant: bool,
    /// It had been refused for longest when the turn began.
    is_eldest: bool,
    /// It is a wrapper whose future has been waiting. It has no step to run unless that is ready
    /// now, and the head may be inside it.
    is_idle_wrapper: bool,
}

/// What lies beyond the awaits at which a task was stopped, as far as its turn has shown.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) enum Beyond {
    /// Its own work, for which it has only yielded.
    #[default]
    Work,
    /// The future inside a wrapper, which has not been polled yet.
    NewFuture,
    /// The same, for a future that has been waiting, and so may be what woke the task.
    WaitingFuture,
}

#[derive(Default)]
pub(super) struct Branches {
    turn: ThisTurn,
    /// It has a meaning only inside `watch`.
    arrivals: Arrivals,
}

#[derive(Default)]
struct ThisTurn {
    /// The head of the task's refusals when the turn began, while it is still there.
    head: Option<RefusalKey>,
    has_seen_head: bool,
    /// In a phase, other branches wait until a wait for that phase has been judged.
    awaits_phase: bool,
    /// The last await that was judged did not pass.
    is_at_gate: bool,
    has_judged: bool,
    has_stepped: bool,
    has_refused: bool,
    /// Whether the eldest branch has passed, if it has been polled.
    eldest_passed: Option<bool>,
    /// That branch was a wrapper, which is progress unless an elder one inside it is refused.
    eldest_probed: bool,
    beyond: Beyond,
    /// A task's or a job's result has reached the gate, so there may be more.
    met_result: bool,
}

/// What a kind of turn excuses a kind of wait from.
#[inline(always)]
fn excuse(occasion: Occasion, cause: Cause, is_idle_wrapper: bool) -> Grant {
    let (grant, is_for_it) = match occasion {
        Occasion::Critical => (Grant::Deadline, matches!(cause, Cause::Frame | Cause::Timer(_))),
        Occasion::Flush => (Grant::Slice, matches!(cause, Cause::Result(_))),
        Occasion::Phase(grant) => (grant, cause == Cause::Phase),
        Occasion::Ordinary | Occasion::Overdue | Occasion::Drop(_) => (Grant::Nothing, false),
    };
    if is_for_it || is_idle_wrapper { grant } else { Grant::Nothing }
}

impl Branches {
    #[inline]
    pub(super) fn begin(&mut self) {
        self.turn = ThisTurn::default();
    }

    /// Notes which branches the turn is for.
    #[inline]
    pub(super) fn expect(&mut self, head: Option<RefusalKey>, occasion: Occasion) {
        (self.turn.head, self.turn.awaits_phase) = (head, matches!(occasion, Occasion::Phase(_)));
    }

    #[inline(always)]
    pub(super) fn terms(
        &mut self,
        plan: &Plan,
        request: &Request,
        cause: Cause,
        (refusal, rank): (Option<RefusalKey>, Rank),
    ) -> Terms {
        let turn = &mut self.turn;
        let leads = refusal.is_some() && refusal == turn.head;
        (turn.has_seen_head, turn.has_judged) = (turn.has_seen_head | leads, true);
        if matches!(rank, Rank::Head | Rank::Loose) {
            self.arrivals.note_head();
        }
        let is_idle_wrapper = cause == Cause::Probe && request.progress == Progress::Idle;
        let excuse = excuse(plan.occasion, cause, is_idle_wrapper);
        let jumps = is_idle_wrapper || excuse != Grant::Nothing;
        let is_first = matches!(rank, Rank::Alone | Rank::Head | Rank::Loose) || request.goes_first;
        // The turn's grant is for a step that was waiting. A wait first polled in this turn comes
        // after a step that has had it.
        let is_eldest = leads || rank == Rank::Loose;
        let was_waiting = is_eldest || request.goes_first || refusal.is_none() || is_idle_wrapper;
        let is_entitled = request.progress != Progress::Fresh && was_waiting;
        Terms {
            grant: if is_entitled { excuse.max(plan.grant) } else { excuse },
            in_order: jumps || (is_first && !turn.awaits_phase),
            leaves_grant: excuse != Grant::Nothing
                && cause != Cause::Phase
                && turn.head.is_some()
                && !leads,
            is_eldest,
            is_idle_wrapper,
        }
    }

    #[inline(always)]
    pub(super) fn pass(&mut self, cause: Cause, terms: &Terms) {
        let turn = &mut self.turn;
        turn.is_at_gate = false;
        turn.met_result |= matches!(cause, Cause::Result(_));
        turn.awaits_phase &= cause != Cause::Phase;
        if terms.is_eldest && cause == Cause::Probe {
            turn.eldest_probed = true;
        } else if terms.is_eldest {
            turn.eldest_passed = Some(true);
        }
    }

    /// For the wait that a turn in a phase was given for.
    #[inline]
    pub(super) fn note_phase_passed(&mut self) {
        self.turn.awaits_phase = false;
    }

    /// Counts a step as begun. A wrapper's is only once its future has proved ready.
    #[inline]
    pub(super) fn note_step(&mut self) {
        self.turn.has_stepped = true;
    }

    pub(super) fn refuse(&mut self, cause: Cause, terms: &Terms) {
        let turn = &mut self.turn;
        turn.is_at_gate = true;
        // A phase keeps its own waiters, and the task has nothing to do until the next run.
        turn.has_refused |= cause != Cause::Phase;
        turn.met_result |= matches!(cause, Cause::Result(_));
        if terms.is_eldest {
            turn.eldest_passed.get_or_insert(false);
        }
        match cause {
            Cause::Result(serial) | Cause::Event(serial) => self.arrivals.note_arrival(serial),
            Cause::Timer(late) => self.arrivals.note_timer(late),
            Cause::Probe if terms.is_idle_wrapper => turn.beyond = Beyond::WaitingFuture,
            Cause::Probe if turn.beyond == Beyond::Work => turn.beyond = Beyond::NewFuture,
            Cause::Plain | Cause::Sized(_) | Cause::Frame | Cause::Probe | Cause::Phase => {}
        }
    }

    /// Notes that a refusal is gone.
    pub(super) fn forget(&mut self, refusal: RefusalKey) {
        self.turn.head.take_if(|head| *head == refusal);
    }

    pub(super) fn note_coming_result(&mut self, serial: u64) {
        self.arrivals.note_arrival(serial);
        self.note_result();
    }

    pub(super) fn note_result(&mut self) {
        self.turn.met_result = true;
    }

    /// What the gate has kept back since this was last taken or replaced.
    pub(super) fn arrivals(&mut self) -> &mut Arrivals {
        &mut self.arrivals
    }

    fn head_if_unseen(&self) -> Option<RefusalKey> {
        self.turn.head.filter(|_| !self.turn.has_seen_head)
    }

    /// The head that a whole turn has not polled, and that may never be polled again.
    pub(super) fn unseen_head(&self) -> Option<RefusalKey> {
        self.head_if_unseen().filter(|_| self.turn.beyond != Beyond::WaitingFuture)
    }

    /// The head, if it has not been polled and may lie inside the wrapper that has these `terms`.
    pub(super) fn head_inside(&self, terms: &Terms) -> Option<RefusalKey> {
        self.head_if_unseen().filter(|_| terms.is_idle_wrapper)
    }

    #[inline]
    pub(super) fn is_at_gate(&self) -> bool {
        self.turn.is_at_gate
    }

    pub(super) fn has_met_gate(&self) -> bool {
        self.turn.has_judged || self.turn.has_stepped
    }

    #[inline]
    pub(super) fn has_refused(&self) -> bool {
        self.turn.has_refused
    }

    /// Whether the turn was of use to the branch that had waited longest. A sibling's step is not,
    /// or that sibling could hide for ever that the task is stuck.
    pub(super) fn made_progress(&self, is_first_turn: bool) -> bool {
        let ThisTurn { has_stepped, has_refused, eldest_passed, eldest_probed, .. } = self.turn;
        eldest_passed.unwrap_or(has_stepped || eldest_probed || is_first_turn || !has_refused)
    }

    /// What lies beyond, and whether the task was taking results.
    pub(super) fn beyond(&self) -> (Beyond, bool) {
        (self.turn.beyond, self.turn.met_result)
    }
}
