//! One tick: its budget, the fixed order at the start of a frame, and the loop that fills the rest.

use std::rc::Rc;
use std::time::Duration;

use super::chores::BATCH;
use crate::base::{Instant, NEVER, Nanos, Priority};
use crate::core::schedule::pick::Pick;
use crate::core::tasks::slot::TaskKey;
use crate::core::turn::Begun;
use crate::core::turn::gate::wake;
use crate::core::{Core, State, current};
use crate::policy::{Grant, TickKind};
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
        Self { instant: core.clock.instant(), start, length: nanos(budget), late: Duration::ZERO }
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
        let is_exact = core.clock.manual().is_some() || deadline == NEVER;
        let end = if is_exact { deadline } else { deadline - MARGIN.min(limit.length / 16) };
        Self { core, now, end, limit, kind, guest, guest_done: false, left_over: 0 }
    }

    fn begin(&mut self, kind: TickKind) {
        self.core.inbox().begin_tick();
        let state = &mut *self.core.state.borrow_mut();
        state.budget.open(kind, self.now, self.end);
        state.groups.close_accounts(|account| state.queues.close_account(account));
        state.queues.begin_tick(&mut state.tasks, kind, state.budget.length());
        state.tally.open(self.limit.deadline(), self.core.clock.grain());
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

        core.state.borrow_mut().criticals.line_up();
        while !self.guest_done && self.act(|state, _| state.pick_critical(core)) {}
        if core.state.borrow_mut().count_waits() {
            self.serve_overdue(overdue_after);
        }
        self.until_one_turn(BATCH, |tick| tick.clean(Grant::Deadline, false));
    }

    fn serve_overdue(&mut self, after: u32) {
        let core = self.core;
        loop {
            let Some(lane) = core.state.borrow_mut().overdue.next(after) else { return };
            // A lane that turns out to have nothing is no longer overdue, and the next gets the step.
            if self.until_one_turn(usize::MAX, |tick| {
                tick.act(|state, _| state.pick_overdue(core, lane))
            }) {
                return;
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
        let turns = self.core.turn().number();
        for _ in 0..tries {
            if self.guest_done || self.core.turn().number() != turns || self.now >= give_up {
                break;
            }
            if !attempt(self) {
                return false;
            }
        }
        true
    }

    /// Gives turns and does chores until time is up or nothing more fits.
    pub(super) fn work(&mut self) {
        while self.now < self.end && (self.give_plain_turns() || self.attend()) {}
        self.report_failures();
    }

    /// Gives plain turns for as long as there is nothing else to do. Says whether time is up.
    #[inline(never)]
    fn give_plain_turns(&mut self) -> bool {
        let (core, guest) = (self.core, self.guest.as_ref().map(|guest| guest.key));
        let mut state = core.state.borrow_mut();
        while self.now < self.end
            && core.inbox().occupied().is_empty()
            && let Some(lane) = state.plain_lane()
            && let Some(Begun { key, cell }) = state.begin_plain_turn(core, (lane, guest), self.now)
        {
            drop(state);
            let turned = core.in_span(key, || cell.turn(core));
            self.read_clock();
            state = core.end_plain_turn(key, turned, self.now);
        }
        self.now >= self.end
    }

    /// Does whatever is next, and says whether there was anything.
    #[inline(never)]
    fn attend(&mut self) -> bool {
        let core = self.core;
        self.report_failures();
        let (has_chores, chores_lead) = self.keep_up_with_chores();
        if self.now >= self.end {
            return true;
        }
        if !has_chores && core.state.borrow().has_nothing_to_pick() {
            return false;
        }
        let grant = core.state.borrow().budget.grant(false);
        if self.clean(grant, true) || chores_lead || (has_chores && self.give_one_plain_turn()) {
            return true;
        }
        self.act(|state, now| state.pick(core, now)) || self.clean(grant, false) || has_chores
    }

    /// Gives the turn between two batches of mail, if it is a plain one. Says whether it was.
    fn give_one_plain_turn(&mut self) -> bool {
        let (core, guest) = (self.core, self.guest.as_ref().map(|guest| guest.key));
        let mut state = core.state.borrow_mut();
        let Some(lane) = state.plain_lane() else { return false };
        let Some(begun) = state.begin_plain_turn(core, (lane, guest), self.now) else {
            return false;
        };
        drop(state);
        self.turn(begun, false);
        true
    }

    /// Does one piece of clean-up, if it may; see `State::pick_cleanup`.
    pub(super) fn clean(&mut self, grant: Grant, politely: bool) -> bool {
        let (core, before, turns) = (self.core, self.now, self.core.turn().number());
        let cleaned = core.state.borrow().has_cleanup()
            && self.act(|state, now| state.pick_cleanup(core, now, grant, politely));
        if cleaned && core.turn().number() == turns {
            core.state.borrow_mut().budget.cleaned(self.now - before);
        }
        cleaned
    }

    /// Does what `choose` picks. Says whether that was anything.
    pub(super) fn act(&mut self, choose: impl FnOnce(&mut State, Nanos) -> Pick) -> bool {
        let pick = choose(&mut self.core.state.borrow_mut(), self.now);
        self.follow(pick)
    }

    #[inline(never)]
    pub(super) fn follow(&mut self, pick: Pick) -> bool {
        match pick {
            Pick::Nothing => return false,
            Pick::Again => self.read_clock(),
            Pick::Turn(leave) => {
                let (mut wakers, drops) = (self.core.heralds.take(), leave.is_for_dropping());
                let begun = self.core.state.borrow_mut().begin_turn(
                    self.core,
                    leave,
                    self.now,
                    &mut wakers,
                );
                wakers.drain(..).for_each(wake);
                self.core.heralds.set(wakers);
                self.turn(begun, drops);
                self.report_failures();
            }
        }
        true
    }

    fn turn(&mut self, Begun { key, cell }: Begun, drops: bool) {
        let core = self.core;
        let turned = core.in_span(key, || {
            let turned = if drops { cell.last_turn(core) } else { cell.turn(core) };
            if self.guest.as_mut().is_some_and(|guest| guest.key == key && (guest.poll)()) {
                (self.guest_done, self.end) = (true, 0);
            }
            turned
        });
        self.read_clock();
        core.end_turn(key, turned, self.now);
    }

    #[inline(always)]
    pub(super) fn read_clock(&mut self) {
        self.now = self.core.now();
    }

    pub(super) fn report_failures(&mut self) {
        if self.core.state.borrow().failures.len() > 0 && self.kind.is_some() {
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
        let state = &mut *core.state.borrow_mut();
        state.queues.end_tick(kind, state.budget.length(), elapsed);
        // A tick may also empty a lane by moving its tasks aside.
        state.overdue.end_idle_waits(state.queues.occupied());
        if kind == TickKind::Frame {
            state.budget.close_frame(self.now);
        }
        let report = FrameReport {
            frame: core.frame(),
            elapsed: Duration::from_nanos(elapsed),
            overrun: late.saturating_add(Duration::from_nanos(elapsed.saturating_sub(length))),
            deferred,
            ..FrameReport::default()
        };
        state.tally.close(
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
        self.core.state.borrow_mut().flush.end();
        self.core.inbox().end_tick();
    }
}
