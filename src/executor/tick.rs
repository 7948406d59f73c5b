//! One tick: its budget, the fixed order at the start of a frame, and the loop that fills the rest.

use std::cell::RefMut;
use std::mem;
use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

use super::chores::BATCH;
use crate::Instant;
use crate::policy::{Lane, NEVER, Nanos, Priority};
use crate::report::frame::FrameReport;
use crate::report::recorder::{TickKind, What};
use crate::report::spans;
use crate::state::{Core, Pick, State, TaskKey, current};
use crate::time::clock::nanos;

/// On a real clock, work stops this long before the deadline, to leave time for returning.
const MARGIN: Nanos = 4_000;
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
        let start = core.clock.now();
        Self { instant: core.clock.instant(), start, length: nanos(budget), late: Duration::ZERO }
    }

    pub(super) fn until(core: &Core, deadline: Instant) -> Self {
        let limit = Self::lasting(core, Duration::ZERO);
        Self {
            length: nanos(deadline.saturating_duration_since(limit.instant)),
            late: limit.instant.saturating_duration_since(deadline),
            ..limit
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
    pub(super) poll: &'a mut dyn FnMut(&Waker) -> bool,
}

pub(super) struct Tick<'a, 'g> {
    pub(super) core: &'a Rc<Core>,
    /// The latest reading of the clock.
    pub(super) now: Nanos,
    pub(super) limit: Limit,
    /// In a flush: how many more messages are taken when it has nothing else to wait for.
    pub(super) mail: Option<usize>,
    guest: Option<&'a mut Guest<'g>>,
    guest_done: bool,
    /// Whether the failure hook may be called.
    reports: bool,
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
        let frame = core.state.borrow().frame + u64::from(kind == TickKind::Frame);
        let span = spans::tick(frame);
        let _entered = span.enter();
        current::enter(Some(core), || {
            let mut tick = Self::begin(core, kind, limit, guest);
            let result = body(&mut tick);
            (result, tick.report(kind))
        })
    }

    /// Runs `body` with the executor current, for turns that are not part of any tick. They may
    /// be in a destructor, so their failures stay queued.
    pub(super) fn unseen<R>(core: &'a Rc<Core>, body: impl FnOnce(&mut Self) -> R) -> R {
        core.state.borrow_mut().queues.begin_tick();
        let limit = Limit::lasting(core, Duration::MAX);
        let mut tick = Self {
            core,
            now: limit.start,
            limit,
            mail: None,
            guest: None,
            guest_done: false,
            reports: false,
        };
        current::enter(Some(core), || body(&mut tick))
    }

    fn begin(
        core: &'a Rc<Core>,
        kind: TickKind,
        limit: Limit,
        guest: Option<&'a mut Guest<'g>>,
    ) -> Self {
        core.inbox.begin_tick();
        let margin = if core.clock.manual().is_some() || limit.deadline() == NEVER {
            0
        } else {
            MARGIN.min(limit.length / 16)
        };
        let mut state = core.state.borrow_mut();
        state.budget.open(limit.start, limit.deadline() - margin);
        state.queues.begin_tick();
        state.tally = Default::default();
        state.flushing = kind == TickKind::Flush;
        if kind != TickKind::Resume {
            state.budget.renew();
        }
        Self { core, now: limit.start, limit, mail: None, guest, guest_done: false, reports: true }
    }

    /// Moves time on, and gives the turns that do not depend on the deadline.
    pub(super) fn begin_frame(&mut self, delta: Duration, overdue_after: u32) {
        let core = self.core;
        let mut state = core.state.borrow_mut();
        state.frame += 1;
        core.root.time.advance(nanos(delta));
        state.queues.begin_frame(self.limit.length);
        state.waiters.begin_frame();
        for priority in Priority::ALL {
            let left = state.chores_left(&core.root, priority);
            state.chores.set(priority, left > 0);
        }
        let pending = state.chores.union(core.inbox.occupied());
        // A little of everything is done in every frame, so that nothing stands still while the
        // deadline has always passed, or while higher priorities take all the time.
        let swept = (0..BATCH).take_while(|_| core.sweep_one(&mut state)).count();
        drop(state);
        if swept > 0 {
            self.read_clock();
        }
        for priority in Priority::ALL.into_iter().filter(|&priority| pending.contains(priority)) {
            match priority {
                Priority::Critical => self.chores(priority, usize::MAX, NEVER),
                _ => self.chores(priority, BATCH, self.now.saturating_add(GRACE)),
            }
        }

        core.state.borrow_mut().line_up_criticals();
        while !self.guest_done && self.act(|state| core.pick_critical(state)) {}
        self.serve_overdue(overdue_after);
    }

    fn serve_overdue(&mut self, after: u32) {
        let core = self.core;
        let Some(lane) = core.state.borrow_mut().queues.overdue(after) else { return };
        // The head may turn out to be paused or cancelled, and so may a million behind it.
        let give_up = self.now.saturating_add(GRACE.max(self.limit.length / 4));
        let polls = || core.state.borrow().tally.polls;
        let before = polls();
        while !self.guest_done
            && self.act(|state| core.pick_head(state, lane))
            && polls() == before
            && self.now < give_up
        {}
    }

    /// Gives turns and does chores, by priority, until time is up or nothing more fits.
    pub(super) fn work(&mut self) {
        let core = self.core;
        self.report_failures();
        loop {
            let mut state = core.state.borrow_mut();
            if state.budget.has_passed(self.now) || self.guest_done {
                return;
            }
            let chores = self.pending_chores(&state);
            if let Some(priority) = chores
                && (state.flushing
                    || !state.queues.best_lane().is_some_and(|lane| lane.outranks(priority)))
            {
                // One batch, then one turn, so that neither a flood of wake-ups nor a long queue
                // shuts the other out. A flush takes every reply, whatever its priority.
                let deadline = state.budget.deadline();
                drop(state);
                self.chores(priority, BATCH, deadline);
                state = core.state.borrow_mut();
                if state.budget.has_passed(self.now)
                    || state.queues.best_lane().is_some_and(|lane| lane.yields_to(priority))
                {
                    continue;
                }
            }
            let pick = core.pick(&mut state, self.now, chores.is_some());
            if !self.follow(state, pick) && chores.is_none() {
                return;
            }
        }
    }

    /// Does what `choose` picks. Says whether that was anything.
    #[inline(never)]
    pub(super) fn act(&mut self, choose: impl FnOnce(&mut State) -> Pick) -> bool {
        let core = self.core;
        let mut state = core.state.borrow_mut();
        let pick = choose(&mut state);
        self.follow_cold(state, pick)
    }

    #[inline(never)]
    fn follow_cold(&mut self, state: RefMut<'a, State>, pick: Pick) -> bool {
        self.follow(state, pick)
    }

    #[inline(always)]
    fn follow(&mut self, mut state: RefMut<'a, State>, pick: Pick) -> bool {
        let core = self.core;
        let admission = match pick {
            Pick::Turn(admission) => admission,
            Pick::Nothing => return false,
            Pick::Skipped | Pick::Swept => {
                let before = self.now;
                self.read_clock();
                if matches!(pick, Pick::Swept) {
                    state.budget.cleaned(self.now.saturating_sub(before));
                }
                return true;
            }
        };
        let key = admission.key;
        let Some(runnable) = core.begin_turn(&mut state, admission, self.now) else {
            self.await_runnable(state, key);
            return true;
        };
        Core::call_line(state);

        let span = spans::turn(|| core.state.borrow().who());
        let entered = span.enter();
        runnable.run();
        if self.guest.is_some() {
            self.poll_guest(key);
        }
        let _ = { entered };

        self.read_clock();
        core.end_turn(core.state.borrow_mut(), self.now);
        self.report_failures();
        true
    }

    /// A task's runnable is in the inbox or on its way there, and will queue it again. Clean-up goes
    /// first, so for a cancelled task the mail that is ahead of it is taken now.
    #[cold]
    fn await_runnable(&mut self, state: RefMut<'a, State>, key: TaskKey) {
        let (core, before) = (self.core, self.now);
        let priority = state.priority_if_cancelled(key);
        drop(state);
        if let Some(message) = priority.and_then(|priority| core.inbox.pop(priority)) {
            core.state.borrow_mut().queues.push_front(key, Lane::Cleanup);
            core.receive(message);
            self.read_clock();
            core.state.borrow_mut().budget.cleaned(self.now.saturating_sub(before));
        }
        self.read_clock();
    }

    fn poll_guest(&mut self, key: TaskKey) {
        if let Some(guest) = self.guest.as_mut().filter(|guest| guest.key == key) {
            let waker = self.core.state.borrow().own_waker();
            self.guest_done = waker.is_some_and(|waker| (guest.poll)(&waker));
        }
    }

    #[inline(always)]
    pub(super) fn read_clock(&mut self) {
        self.now = self.core.clock.now();
    }

    #[inline(always)]
    pub(super) fn report_failures(&mut self) {
        if self.core.state.borrow().has_failures() && self.reports {
            self.core.report_failures();
            self.read_clock();
        }
    }

    fn report(&mut self, kind: TickKind) -> FrameReport {
        let deferred = self.core.backlog();
        self.read_clock();
        let Limit { start, length, late, .. } = self.limit;
        let elapsed = self.now.saturating_sub(start);
        let mut state = self.core.state.borrow_mut();
        let (frame, tally) = (state.frame, mem::take(&mut state.tally));
        state.recorder.record(start, self.now, || What::Tick {
            kind,
            frame,
            deadline: self.limit.deadline().saturating_sub(nanos(late)),
            deferred: deferred.try_into().unwrap_or(u32::MAX),
        });
        FrameReport {
            frame,
            elapsed: Duration::from_nanos(elapsed),
            overrun: late.saturating_add(Duration::from_nanos(elapsed.saturating_sub(length))),
            polls: tally.polls,
            deferred,
            failures: tally.failures,
            slowest: tally.slowest,
        }
    }
}

/// Also runs when the failure hook panics.
impl Drop for Tick<'_, '_> {
    fn drop(&mut self) {
        self.core.state.borrow_mut().flushing = false;
        self.core.inbox.end_tick();
    }
}
