//! One tick: its budget, the fixed order at the start of a frame, and the loop that fills the rest.

use std::cell::RefMut;
use std::mem;
use std::rc::Rc;
use std::time::Duration;

use super::chores::BATCH;
use crate::base::{Instant, NEVER, Nanos, Priority};
use crate::core::schedule::{Pick, Urgency};
use crate::core::tasks::slot::TaskKey;
use crate::core::turn::Begun;
use crate::core::{Core, State, current};
use crate::policy::TickKind;
use crate::report::frame::FrameReport;
use crate::report::spans;
use crate::time::clock::nanos;

/// On a real clock, work stops this long before the deadline, to leave time for returning. In a game
/// that code runs once a frame, with cold caches, and takes several times as long as in a loop.
const MARGIN: Nanos = 10_000;
/// How long each kind of chore may take at the start of a frame, whatever the deadline.
const GRACE: Nanos = 5_000;

/// When a tick began, and when it should end.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub(super) instant: Instant,
    start: Nanos,
    /// [`NEVER`] for no deadline.
    pub(super) length: Nanos,
    /// How long before the start the deadline had passed.
    late: Duration,
}

impl Limit {
    pub(super) fn lasting(core: &Core, budget: Duration) -> Self {
        // In this order, a delay between the two reads makes a deadline early, not late.
        let start = core.now();
        Self { instant: core.clock().instant(), start, length: nanos(budget), late: Duration::ZERO }
    }

    pub(super) fn until(core: &Core, deadline: Instant) -> Self {
        let limit = Self::lasting(core, Duration::ZERO);
        match deadline.checked_duration_since(limit.instant) {
            Some(length) => Self { length: nanos(length), ..limit },
            None => Self { late: limit.instant.saturating_duration_since(deadline), ..limit },
        }
    }

    pub(super) fn deadline(&self) -> Nanos {
        self.start.saturating_add(self.length)
    }
}

/// The future of a `block_on`, which is polled in the turns of a task that stands in for it.
pub(super) struct Guest<'a> {
    pub(super) key: TaskKey,
    /// Says whether it is done.
    pub(super) poll: &'a mut dyn FnMut() -> bool,
}

pub(super) struct Tick<'a, 'g> {
    pub(super) core: &'a Rc<Core>,
    /// The latest reading of the clock.
    pub(super) now: Nanos,
    /// Ordinary turns start only before this.
    pub(super) end: Nanos,
    pub(super) limit: Limit,
    /// `None` for turns that are not part of any tick.
    kind: Option<TickKind>,
    guest: Option<&'a mut Guest<'g>>,
    guest_done: bool,
    /// Ready work that the core does not know of.
    pub(super) left_over: usize,
}

impl<'a, 'g> Tick<'a, 'g> {
    /// Runs `body` as one tick.
    pub(super) fn run<R>(
        core: &'a Rc<Core>,
        kind: TickKind,
        limit: Limit,
        guest: Option<&'a mut Guest<'g>>,
        body: impl FnOnce(&mut Self) -> R,
    ) -> (R, FrameReport) {
        let span = spans::tick(core.frame() + u64::from(kind == TickKind::Frame));
        let _entered = span.enter();
        current::enter(Some(core), || {
            let mut tick = Self::new(core, Some(kind), limit, guest);
            tick.begin(kind);
            let result = body(&mut tick);
            (result, tick.report(kind))
        })
    }

    /// Runs `body` with the executor current, for turns that are not part of any tick. They may
    /// be in a destructor, so their failures stay queued.
    pub(super) fn unseen<R>(core: &'a Rc<Core>, body: impl FnOnce(&mut Self) -> R) -> R {
        let mut tick = Self::new(core, None, Limit::lasting(core, Duration::MAX), None);
        current::enter(Some(core), || body(&mut tick))
    }

    fn new(
        core: &'a Rc<Core>,
        kind: Option<TickKind>,
        limit: Limit,
        guest: Option<&'a mut Guest<'g>>,
    ) -> Self {
        let (now, deadline) = (limit.start, limit.deadline());
        let is_exact = core.clock().manual().is_some() || deadline == NEVER;
        let end = if is_exact { deadline } else { deadline - MARGIN.min(limit.length / 16) };
        Self { core, now, end, limit, kind, guest, guest_done: false, left_over: 0 }
    }

    fn begin(&mut self, kind: TickKind) {
        self.core.inbox().begin_tick();
        self.core.state().open_tick(self.core, kind, [self.now, self.end, self.limit.deadline()]);
    }

    /// Moves time on, and does what does not depend on the deadline.
    pub(super) fn begin_frame(&mut self, deltas: [Duration; 2], overdue_after: u32) {
        let core = self.core;
        core.begin_frame(deltas.map(nanos));
        // A little of everything is done in every frame, so that nothing stands still while the
        // deadline has always passed.
        for priority in self.pending_chores().iter() {
            match priority {
                Priority::Critical => self.chores(priority, usize::MAX, NEVER),
                _ => self.chores(priority, BATCH, self.now.saturating_add(GRACE)),
            }
        }

        core.state().line_up_criticals();
        while !self.guest_done && self.act(|state, now| state.pick_critical(core, now)) {}
        self.serve_overdue(overdue_after);
        self.until_one_turn(BATCH, |tick| tick.clean(Urgency::Forced));
    }

    fn serve_overdue(&mut self, after: u32) {
        let (core, start) = (self.core, self.now);
        core.state().count_waits();
        let next = || core.state().next_overdue(after);
        // A lane that turns out to have nothing is no longer overdue, and the next gets the step.
        while let Some(lane) = next() {
            if self.until_one_turn(usize::MAX, |tick| {
                tick.act(|state, now| state.pick_overdue(core, lane, now))
            }) {
                return core.state().end_overdue(self.now - start);
            }
        }
    }

    /// Calls `attempt` until it has given a turn, whatever the time. What it looks at may turn out
    /// to be paused or cancelled, and so may a million behind that, so it gives up after `tries` or
    /// after a quarter of the tick. It says `false` only if `attempt` ran out of things to do.
    pub(super) fn until_one_turn(
        &mut self,
        tries: usize,
        mut attempt: impl FnMut(&mut Self) -> bool,
    ) -> bool {
        let give_up = self.now.saturating_add(GRACE.max(self.limit.length / 4));
        let turns = self.core.turn_number();
        for _ in 0..tries {
            if self.guest_done || self.core.turn_number() != turns || self.now >= give_up {
                break;
            }
            if !attempt(self) {
                return false;
            }
        }
        true
    }

    /// Gives turns and does chores until time is up or nothing more fits.
    #[inline(never)]
    pub(super) fn work(&mut self) {
        let core = self.core;
        let mut state = core.state();
        let mut has_chores = false;
        while self.now < self.end {
            if !state.is_quiet(core) {
                drop(state);
                let goes_on = self.attend(&mut has_chores);
                state = core.state();
                if goes_on {
                    continue;
                }
            }
            match state.pick(core, self.now) {
                Pick::Turn(begun) => {
                    drop(state);
                    state = self.turn(begun);
                }
                Pick::Again => self.read_clock(),
                Pick::Nothing => {
                    drop(state);
                    let is_done = !self.clean(Urgency::Idle) && !mem::take(&mut has_chores);
                    state = core.state();
                    if is_done {
                        break;
                    }
                }
            }
        }
        drop(state);
        while !self.guest_done
            && self.is_in_doubt()
            && self.act(|state, now| state.search(core, now))
        {}
        self.report_failures();
    }

    /// Whether small steps may still start, though a coarse clock says that time is up.
    #[inline]
    pub(super) fn is_in_doubt(&self) -> bool {
        self.core.state().is_in_doubt(self.now)
    }

    /// Does what goes ahead of the next turn. Says whether more may, and notes if it `has_chores`.
    #[inline(never)]
    pub(super) fn attend(&mut self, has_chores: &mut bool) -> bool {
        self.report_failures();
        let chores_lead;
        (*has_chores, chores_lead) = self.keep_up_with_chores();
        self.now >= self.end || self.clean(Urgency::Polite) || chores_lead
    }

    /// Does one piece of clean-up, if there is one that may start.
    pub(super) fn clean(&mut self, urgency: Urgency) -> bool {
        let core = self.core;
        let has_cleanup = core.state().has_cleanup();
        has_cleanup && self.act(|state, now| state.pick_cleanup(core, now, urgency))
    }

    /// Does what `choose` picks. Says whether that was anything.
    pub(super) fn act(&mut self, choose: impl FnOnce(&mut State, Nanos) -> Pick) -> bool {
        let pick = choose(&mut self.core.state(), self.now);
        self.follow(pick)
    }

    #[inline(never)]
    pub(super) fn follow(&mut self, pick: Pick) -> bool {
        match pick {
            Pick::Nothing => return false,
            Pick::Again => self.read_clock(),
            Pick::Turn(begun) => {
                drop(self.turn(begun));
                self.report_failures();
            }
        }
        true
    }

    #[inline(always)]
    pub(super) fn turn(&mut self, begun: Begun) -> RefMut<'a, State> {
        let (state, now) = self.core.give_turn(begun, || {
            if self.guest.is_some() {
                self.poll_guest();
            }
        });
        self.now = now;
        state
    }

    #[inline(never)]
    fn poll_guest(&mut self) {
        let key = self.core.running_task().key;
        if self.guest.as_mut().is_some_and(|guest| guest.key == key && (guest.poll)()) {
            (self.guest_done, self.end) = (true, 0);
        }
    }

    #[inline(always)]
    pub(super) fn read_clock(&mut self) {
        self.now = self.core.now();
    }

    pub(super) fn report_failures(&mut self) {
        if self.core.state().has_failures() && self.kind.is_some() {
            self.core.report_failures();
            self.read_clock();
        }
    }

    fn report(&mut self, kind: TickKind) -> FrameReport {
        let core = self.core;
        let deferred = if kind == TickKind::Phase { self.left_over } else { core.backlog() };
        if cfg!(all(feature = "_invariants", debug_assertions)) {
            core.check_invariants();
        }
        self.read_clock();
        let Limit { start, length, late, .. } = self.limit;
        let elapsed = self.now - start;
        let report = FrameReport {
            frame: core.frame(),
            elapsed: Duration::from_nanos(elapsed),
            overrun: late.saturating_add(Duration::from_nanos(elapsed.saturating_sub(length))),
            deferred,
            ..FrameReport::default()
        };
        core.state().close_tick(
            kind,
            (start, self.now),
            self.limit.deadline().saturating_sub(nanos(late)),
            report,
        )
    }
}

/// Also runs when the failure hook panics.
impl Drop for Tick<'_, '_> {
    fn drop(&mut self) {
        self.core.state().flush().end();
        self.core.inbox().end_tick();
    }
}
