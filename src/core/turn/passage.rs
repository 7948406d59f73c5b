//! What has happened at the gate in one turn, and what that entitles each branch to.
//!
//! The commonest turn has one step and never reaches the whole gate. So a passage is opened only
//! when a turn is special, or when an await leaves the fast paths.

use std::ptr;

use crate::base::{Line, Nanos};
use crate::core::turn::arrivals::Held;
use crate::core::turn::gate::{Cause, Progress, Request};
use crate::core::turn::record::Turn;
use crate::core::turn::refusals::{Rank, RefusalKey};
use crate::policy::{Grant, SiteKey, Trial};

/// Why a task is getting a turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Occasion {
    Ordinary,
    /// An ordinary turn in a flush, where results go on whatever the slice.
    Flush,
    Critical,
    Overdue,
    /// A turn in a phase, in which the waits for that phase are excused from this much.
    Phase(Grant),
    /// It is cancelled, and this turn drops its future.
    Drop,
}

/// What the gate has to know of a turn when it opens a passage.
pub(crate) struct Opening {
    pub(crate) occasion: Occasion,
    pub(crate) grant: Grant,
    pub(crate) start: Nanos,
    pub(crate) end: Nanos,
    /// Where the turn begins, and whether that is an await.
    pub(crate) site: (SiteKey, bool),
    pub(crate) head: Option<RefusalKey>,
    pub(crate) trial: Option<(SiteKey, Trial)>,
}

/// A step that has ended.
pub(crate) struct Step {
    pub(crate) site: SiteKey,
    /// How long the run of tiny steps took that led up to it.
    pub(crate) run: Nanos,
    pub(crate) cost: Nanos,
    /// It followed a refusal, so it may be only a combinator's own work.
    pub(crate) after_refusal: bool,
    pub(crate) trial: Option<Trial>,
    pub(crate) is_whole_turn: bool,
}

impl Step {
    /// The only step of a turn that opened no passage.
    #[inline(always)]
    pub(crate) fn whole_turn(site: SiteKey, cost: Nanos) -> Self {
        Self { site, run: 0, cost, after_refusal: false, trial: None, is_whole_turn: true }
    }
}

/// How one await is to be judged.
pub(crate) struct Terms {
    pub(crate) grant: Grant,
    pub(crate) in_order: bool,
    /// It was the longest refused when the turn began.
    is_eldest: bool,
    is_idle_probe: bool,
    /// It is excused for its own sake, and leaves the turn's grant to the head.
    leaves_grant: bool,
}

/// What lies beyond the awaits at which a task was stopped, as far as its turn has shown.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Beyond {
    /// Its own work, for which it has only yielded.
    Work,
    /// A future behind a probe, which has not been polled.
    Unknown,
    /// It was taking the results of tasks or jobs, so there may be more.
    Results,
}

#[derive(Clone, Copy, PartialEq)]
enum Activity {
    /// The turn's first step, which did not begin at an await.
    Starting,
    /// A step that began at the turn's `step_at`.
    AfterAwait,
    /// The gate has been reached, and nothing has passed since.
    AtGate,
}

pub(crate) struct Passage {
    occasion: Occasion,
    /// What is left of the excuse that the turn was given. The first step to pass uses it up.
    grant: Grant,
    end: Nanos,
    /// The head of the task's refusals when the turn began, until it is polled or dropped.
    unseen_head: Option<RefusalKey>,
    /// That head, while it is still there.
    head: Option<RefusalKey>,
    trial: Option<(SiteKey, Trial)>,
    /// A step that was on trial would have fitted.
    acquitted: bool,

    activity: Activity,
    site: SiteKey,
    step_start: Nanos,
    /// The cost and the line of the longest step that has ended.
    longest: Option<(Nanos, Line)>,

    passed: bool,
    refused: bool,
    /// Whether the branch that was refused longest has passed, if it has been polled.
    eldest_passed: Option<bool>,
    /// That branch was a probe, which is progress unless an elder one behind it is refused.
    eldest_probed: bool,
    refused_probe: bool,
    /// A probe that had been waiting was refused, so what lies behind it has not been polled.
    has_blind_spot: bool,
    /// In a phase, other branches wait until a wait for that phase has been judged.
    awaits_phase: bool,
    /// A task's or a job's result has reached the gate.
    met_result: bool,
    held: Held,
}

impl Passage {
    pub(crate) fn open(opening: Opening) -> Self {
        let Opening { occasion, grant, start, end, site: (site, at_await), head, trial } = opening;
        Self {
            occasion,
            grant,
            end,
            unseen_head: head,
            head,
            trial,
            acquitted: false,
            activity: if at_await { Activity::AfterAwait } else { Activity::Starting },
            site,
            step_start: start,
            longest: None,
            passed: false,
            refused: false,
            eldest_passed: None,
            eldest_probed: false,
            refused_probe: false,
            has_blind_spot: false,
            awaits_phase: matches!(occasion, Occasion::Phase(_)),
            met_result: false,
            held: Held::default(),
        }
    }

    pub(crate) fn occasion(&self) -> Occasion {
        self.occasion
    }

    /// When the task has used its slice, or what shares allow the turn.
    pub(crate) fn end(&self) -> Nanos {
        self.end
    }

    /// The site of the running step, if it began at the await at `at`, as a loop's does.
    #[inline]
    pub(crate) fn site_if_at(&self, turn: &Turn, at: Line) -> Option<SiteKey> {
        (self.activity == Activity::AfterAwait && ptr::eq(turn.step_at(), at)).then_some(self.site)
    }

    /// Ends the running step. Until a branch passes, time goes to the site `meanwhile`.
    #[inline]
    pub(crate) fn end_step(&mut self, turn: &Turn, now: Nanos, meanwhile: SiteKey) -> Step {
        let (admitted, last_repeat) = turn.review();
        if admitted {
            (self.passed, self.grant) = (true, Grant::Nothing);
        }
        let start = self.step_start.max(last_repeat);
        let (site, run, cost) = (self.site, start - self.step_start, now.saturating_sub(start));
        if self.longest.is_none_or(|(longest, _)| cost >= longest) {
            self.longest = Some((cost, turn.step_at()));
        }
        let after_refusal = self.activity == Activity::AtGate;
        let trial = self.trial.take_if(|(tried, _)| *tried == site && !after_refusal);
        let trial = trial.map(|(_, trial)| trial);
        self.acquitted |= trial.is_some_and(|trial| trial.excused && cost <= trial.room);
        (self.activity, self.site, self.step_start) = (Activity::AtGate, meanwhile, now);
        Step { site, run, cost, after_refusal, trial, is_whole_turn: false }
    }

    #[inline]
    pub(crate) fn terms(
        &mut self,
        request: &Request,
        cause: Cause,
        (refusal, rank): (Option<RefusalKey>, Rank),
    ) -> Terms {
        let leads = refusal.is_some() && refusal == self.head;
        if leads {
            self.unseen_head = None;
        }
        if matches!(rank, Rank::Head | Rank::Loose) {
            self.held.note_head();
        }
        // It has no step to run unless its future is ready, and the head may be inside that future.
        let idle_probe = cause == Cause::Probe && request.progress == Progress::Idle;
        let excuse = match (self.occasion, cause) {
            (Occasion::Critical, Cause::Frame | Cause::Timer(_)) => Grant::Deadline,
            (Occasion::Critical, _) if idle_probe => Grant::Deadline,
            (Occasion::Flush, Cause::Result(_)) => Grant::Slice,
            (Occasion::Flush, _) if idle_probe => Grant::Slice,
            (Occasion::Phase(grant), Cause::Phase) => grant,
            (Occasion::Phase(grant), _) if idle_probe => grant,
            _ => Grant::Nothing,
        };
        let jumps = idle_probe || excuse != Grant::Nothing;
        let is_first = matches!(rank, Rank::Alone | Rank::Head | Rank::Loose) || request.goes_first;
        // The turn's grant is for a step that was waiting. A wait first polled in this turn comes
        // after a step that has had it.
        let is_eldest = leads || rank == Rank::Loose;
        let was_waiting = is_eldest || request.goes_first || refusal.is_none() || idle_probe;
        let entitled = request.progress != Progress::Fresh && was_waiting;
        Terms {
            grant: if entitled { excuse.max(self.grant) } else { excuse },
            in_order: jumps || (is_first && !self.awaits_phase),
            is_eldest,
            is_idle_probe: idle_probe,
            leaves_grant: excuse != Grant::Nothing
                && cause != Cause::Phase
                && self.head.is_some()
                && !leads,
        }
    }

    /// Lets a branch start a step at `site`, which may repeat until `stop`. A probe uses nothing up
    /// until it is committed. Says whether the turn's grant stays.
    #[inline]
    pub(crate) fn pass(
        &mut self,
        turn: &Turn,
        (at, site): (Line, SiteKey),
        cause: Cause,
        terms: &Terms,
        stop: Nanos,
    ) -> bool {
        (self.activity, self.site) = (Activity::AfterAwait, site);
        turn.begin_step(at, stop);
        self.met_result |= matches!(cause, Cause::Result(_));
        self.awaits_phase &= cause != Cause::Phase;
        if terms.is_eldest && cause == Cause::Probe {
            self.eldest_probed = true;
        } else if terms.is_eldest {
            self.eldest_passed = Some(true);
        }
        terms.leaves_grant
    }

    /// Counts a step that has passed as begun. With no branch refused, it `may_repeat`.
    #[inline]
    pub(crate) fn commit(&mut self, turn: &Turn, leaves_grant: bool, may_repeat: bool) {
        self.passed = true;
        if !leaves_grant {
            self.grant = Grant::Nothing;
        }
        if may_repeat {
            turn.allow_repeats(self.step_start);
        }
    }

    pub(crate) fn refuse(&mut self, cause: Cause, terms: &Terms) {
        // A phase keeps its own waiters, and the task has nothing to do until the next run.
        self.refused |= cause != Cause::Phase;
        self.refused_probe |= cause == Cause::Probe;
        self.has_blind_spot |= terms.is_idle_probe;
        if terms.is_eldest {
            self.eldest_passed.get_or_insert(false);
        }
        match cause {
            Cause::Result(serial) | Cause::Event(serial) => self.held.note_arrival(serial),
            Cause::Timer(late) => self.held.note_timer(late),
            Cause::Plain | Cause::Frame | Cause::Probe | Cause::Phase => {}
        }
        self.met_result |= matches!(cause, Cause::Result(_));
    }

    /// Whether a branch that is refused now means that all its siblings will be too.
    pub(crate) fn is_over(&self, past_deadline: bool) -> bool {
        let excuses = matches!(self.occasion, Occasion::Critical | Occasion::Phase(_));
        past_deadline && self.grant != Grant::Deadline && !excuses
    }

    /// Notes that a refusal is gone.
    pub(crate) fn forget(&mut self, refusal: RefusalKey) {
        if self.head == Some(refusal) {
            (self.head, self.unseen_head) = (None, None);
        }
    }

    /// Notes a result that has come, though no tick has taken it yet.
    pub(crate) fn expect_result(&mut self, serial: u64) {
        self.held.note_arrival(serial);
        self.note_result();
    }

    pub(crate) fn note_result(&mut self) {
        self.met_result = true;
    }

    /// Starts to collect what is held inside a wait. The result goes to `end_watch`.
    pub(crate) fn begin_watch(&mut self) -> Held {
        std::mem::take(&mut self.held)
    }

    /// Returns what has been held since `begin_watch`.
    pub(crate) fn end_watch(&mut self, before: Held) -> Held {
        let inside = self.held;
        self.held.merge(before);
        inside
    }

    /// The head that a whole turn has not polled, and that may never be polled again.
    pub(crate) fn unseen_head(&self) -> Option<RefusalKey> {
        self.unseen_head.filter(|_| !self.has_blind_spot)
    }

    /// The head, if it has not been polled and may lie behind the await that has these `terms`.
    #[inline]
    pub(crate) fn head_behind(&self, terms: &Terms) -> Option<RefusalKey> {
        self.unseen_head.filter(|_| terms.is_idle_probe)
    }

    pub(crate) fn has_refused(&self) -> bool {
        self.refused
    }

    /// Whether the turn was of use to the branch that had waited longest. A sibling's step is not,
    /// or that sibling could hide for ever that the task is stuck.
    pub(crate) fn made_progress(&self, is_first_turn: bool) -> bool {
        let moved = self.passed || self.eldest_probed || is_first_turn;
        self.eldest_passed.unwrap_or(moved || !self.refused)
    }

    /// For a task that `was_woken`, a result may lie behind a probe that had been waiting.
    pub(crate) fn beyond(&self, was_woken: bool) -> Beyond {
        if self.met_result || (self.has_blind_spot && was_woken) {
            Beyond::Results
        } else if self.refused_probe {
            Beyond::Unknown
        } else {
            Beyond::Work
        }
    }

    pub(crate) fn was_acquitted(&self) -> bool {
        self.acquitted
    }

    /// The await before the turn's longest step.
    pub(crate) fn slowest_line(&self) -> Option<Line> {
        self.longest.map(|(_, at)| at)
    }
}
