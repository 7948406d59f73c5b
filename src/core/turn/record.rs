//! The record of the running turn.

use std::panic::Location;
use std::ptr;
use std::task::Waker;

use super::branches::Branches;
use crate::base::{Line, NEVER, Nanos};
use crate::core::priorities::lending::PartyKey;
use crate::core::tasks::slot::TaskKey;
use crate::policy::{Entry, Grant, Ground, Lane, SiteKey, Step, TINY, Track};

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
    Drop(Track),
}

/// The terms of one turn, as the schedule gives them.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub(in crate::core) key: TaskKey,
    /// The lane that it comes from, and that its time is charged to.
    pub(in crate::core) lane: Option<Lane>,
    pub(in crate::core) ground: Ground,
    pub(in crate::core) occasion: Occasion,
    /// What its first step is excused from.
    pub(in crate::core) grant: Grant,
    /// How long it may last, whatever its slice.
    pub(in crate::core) allowance: Nanos,
}

impl Plan {
    /// For a turn that is not from a lane.
    pub(in crate::core) fn apart(key: TaskKey, occasion: Occasion, grant: Grant) -> Self {
        Self { key, lane: None, ground: Ground::Forced, occasion, grant, allowance: NEVER }
    }
}

/// What a pending await needs of the executor. A yield that is polled with the task's own waker
/// stores no waker, and leaves only this.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wish {
    /// Nothing: something of ours will wake it.
    Event = 1,
    Frame = 2,
    Turn = 4,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Wishes(u8);

impl Wishes {
    #[inline]
    pub(crate) fn has(self, wish: Wish) -> bool {
        self.0 & wish as u8 != 0
    }

    #[inline]
    pub(super) fn with(self, wish: Wish) -> Self {
        Self(self.0 | wish as u8)
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether the task gets another turn without a wake.
    #[inline]
    pub(super) fn is_yield(self) -> bool {
        self.0 >= Wish::Frame as u8
    }
}

pub(crate) struct Turn {
    pub(super) is_running: bool,
    /// Counts turns, so that a wait can tell whether it is polled twice in one.
    pub(super) number: u64,
    pub(super) plan: Plan,
    pub(super) start: Nanos,
    /// A waker had woken the task, whatever else the turn is for.
    pub(super) was_woken: bool,

    /// The running step, and the await after which it began or, before any, where the task waited.
    pub(super) step: Step,
    pub(super) step_at: Line,
    pub(super) site: SiteKey,
    pub(super) step_start: Nanos,
    /// A step that is shorter than this has only its length to tell. It is zero if more has happened.
    pub(super) plain_below: Nanos,
    /// When the step first asked for the time left, from which point it has sized itself.
    pub(super) sized_itself: Nanos,
    /// The cost and the site of the longest step that has ended, tiny ones aside.
    pub(super) longest: (Nanos, SiteKey),

    /// The turn was given for the await at `step_at`, which may pass once without being judged again.
    pub(super) is_admitted: bool,
    /// A loop of tiny steps at `step_at` may go on `until` then, without being judged again. The
    /// `limit` is earlier if the running step would by then not be tiny, and zero outside a loop.
    pub(super) until: Nanos,
    pub(super) limit: Nanos,
    /// How many of those have ended since `step_start`, and when the last did.
    pub(super) repeats: (u32, Nanos),

    pub(super) wishes: Wishes,
    /// The await whose wish is the soonest, or with no wish `step_at`.
    pub(super) waits_at: Line,
    pub(super) branches: Branches,
    /// Those that have to be woken before the task is polled. It is kept to spare an allocation.
    pub(super) wakers: Vec<Waker>,
    /// The `Expedite` that is being polled.
    lender: Option<PartyKey>,
}

impl Default for Turn {
    fn default() -> Self {
        Self {
            is_running: false,
            number: 0,
            plan: Plan::apart(TaskKey::FIRST, Occasion::Ordinary, Grant::Nothing),
            start: 0,
            was_woken: false,
            step: Step::new(SiteKey::FIRST, Entry::Start),
            step_at: Location::caller(),
            site: SiteKey::FIRST,
            step_start: 0,
            plain_below: 0,
            sized_itself: NEVER,
            longest: (0, SiteKey::FIRST),
            is_admitted: false,
            until: 0,
            limit: 0,
            repeats: (0, 0),
            wishes: Wishes::default(),
            waits_at: Location::caller(),
            branches: Branches::default(),
            wakers: Vec::new(),
            lender: None,
        }
    }
}

/// What the rest of the core may ask.
impl Turn {
    #[inline]
    pub(crate) fn task(&self) -> Option<TaskKey> {
        self.is_running.then_some(self.plan.key)
    }

    #[inline]
    pub(crate) fn key(&self) -> TaskKey {
        debug_assert!(self.is_running, "a task is running");
        self.plan.key
    }

    #[inline]
    pub(crate) fn number(&self) -> u64 {
        self.number
    }

    pub(crate) fn occasion(&self) -> Option<Occasion> {
        self.is_running.then_some(self.plan.occasion)
    }

    /// When the turn began, and the last await that it has passed.
    pub(crate) fn so_far(&self) -> (Nanos, Line) {
        (self.start, self.step_at)
    }

    pub(crate) fn lender(&self) -> Option<PartyKey> {
        self.lender
    }

    /// Returns the one before.
    pub(crate) fn set_lender(&mut self, lender: Option<PartyKey>) -> Option<PartyKey> {
        std::mem::replace(&mut self.lender, lender)
    }

    /// For a change that may concern the running task: its next await has to be judged afresh.
    #[inline]
    pub(crate) fn reconsider(&mut self) {
        (self.is_admitted, self.until, self.limit) = (false, 0, 0);
    }

    /// Notes that the step has asked for the time left.
    pub(crate) fn size_itself(&mut self, now: Nanos) {
        (self.sized_itself, self.plain_below) = (self.sized_itself.min(now), 0);
    }

    /// Notes a result that has come, though no tick has taken it yet.
    pub(crate) fn note_coming_result(&mut self, serial: u64) {
        self.branches.note_coming_result(serial);
    }

    /// For a result whose await has passed, perhaps without being judged.
    pub(crate) fn note_result(&mut self) {
        self.branches.note_result();
    }
}

/// The awaits that need no judging.
impl Turn {
    #[inline]
    pub(super) fn wish(&mut self, wish: Wish, at: Line) {
        if wish as u8 * 2 > self.wishes.0 {
            self.waits_at = at;
        }
        self.wishes = self.wishes.with(wish);
    }

    /// Notes the await that the task has passed, or is about to.
    #[inline(always)]
    pub(super) fn go_to(&mut self, at: Line, site: SiteKey) {
        (self.step_at, self.site) = (at, site);
        if self.wishes.is_empty() {
            self.waits_at = at;
        }
    }

    /// Passes the await for which the turn was given.
    #[inline]
    pub(super) fn pass_admitted(&mut self, at: Line) -> bool {
        let pass = self.is_admitted && ptr::eq(self.step_at, at);
        if pass {
            (self.is_admitted, self.plan.grant) = (false, Grant::Nothing);
            self.branches.note_step();
        }
        pass
    }

    /// The same in a phase, where the turn began like one after a wake, as its wait may be gone.
    #[inline]
    pub(super) fn pass_called(&mut self, at: Line) -> bool {
        let pass = matches!(self.plan.occasion, Occasion::Phase(_)) && self.pass_admitted(at);
        if pass {
            self.step = Step::new(self.site, Entry::Await);
            self.branches.note_phase_passed();
        }
        pass
    }

    /// Passes a loop's await after a tiny step, while there is time for another.
    #[inline]
    pub(super) fn pass_again(&mut self, at: Line, now: Nanos) -> bool {
        let pass = now < self.limit && ptr::eq(self.step_at, at);
        if pass {
            self.repeats = (self.repeats.0.saturating_add(1), now);
            (self.limit, self.plain_below) = (self.until.min(now + TINY), 0);
        }
        pass
    }
}
