//! The running turn: timing its steps, and deciding where its task goes afterwards.

use std::cell::RefMut;
use std::panic::Location;
use std::ptr;
use std::task::Waker;
use std::time::Duration;

use super::sites::Site;
use super::slot::Life;
use super::{Admission, Core, Runnable, State, TaskKey, WaiterKey};
use crate::parts::Line;
use crate::parts::error::Payload;
use crate::parts::recorder::What;
use crate::parts::report::SlowPoll;
use crate::policy::{Estimate, Grant, History, Lane, Nanos, Position};

/// Steps shorter than this are checked against the deadline, but not learned from one by one.
pub(super) const TINY: Nanos = 1_000;

/// Why a task is getting a turn.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    Ordinary,
    Critical,
    Overdue,
}

/// When the running task wants its next turn. A yield that is polled with the task's own waker says
/// so here, and needs no waker at all. The soonest wish wins.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Wish {
    None,
    Frame,
    Turn,
}

pub(super) struct Step {
    pub(super) at: Line,
    pub(super) site: Site,
    pub(super) start: Nanos,
    /// Where the run of tiny steps that led up to this one began.
    run_start: Nanos,
    /// No branch is known to be working: the gate has refused the last that came.
    idle: bool,
}

pub(crate) struct Turn {
    pub(crate) task: Option<TaskKey>,
    /// Counts turns, so that a wait can tell whether it is polled twice in one.
    pub(crate) serial: u64,
    /// The addresses that make up the task's own waker.
    waker: (usize, usize),
    lane: Lane,
    pub(super) occasion: Occasion,
    start: Nanos,
    pub(super) slice_end: Nanos,
    pub(super) grant: Grant,

    pub(super) step: Step,
    /// The site of the last step that began, which a loop's next await shares.
    pub(super) last_site: Site,
    /// The executor has just checked `step` against the clock, and nothing else woke the task.
    admitted: bool,
    /// Until `stop`, another step at the same line would pass the gate.
    pub(super) stop: Nanos,
    /// Until `limit` it also means that `step` was tiny, so nothing else needs doing.
    pub(super) limit: Nanos,
    longest: (Nanos, Line),
    /// An overdue step's site and expected cost.
    doubted: Option<(Site, Nanos)>,

    pub(crate) waiting_at: Option<Line>,
    wish: (Wish, Line),
    /// The head of the task's line when the turn began, while it is still there.
    pub(super) head: Option<WaiterKey>,
    pub(super) head_seen: bool,
    pub(super) passed: bool,
    pub(super) refused: bool,
    /// The branch whose turn it was did not fit.
    pub(super) held: bool,
    pub(crate) results_refused: u32,
    pub(super) ended: bool,
    /// The address of a job's panic that has been reported, and is unwinding through this task.
    resumed_panic: usize,
}

impl Default for Turn {
    fn default() -> Self {
        let at = Location::caller();
        Self::new(None, 0, Step { at, site: Site::FIRST, start: 0, run_start: 0, idle: true })
    }
}

impl Turn {
    #[inline(always)]
    fn new(task: Option<TaskKey>, serial: u64, step: Step) -> Self {
        Self {
            task,
            serial,
            waker: (0, 0),
            lane: Lane::Cleanup,
            occasion: Occasion::Ordinary,
            start: step.start,
            slice_end: 0,
            grant: Grant::Nothing,
            last_site: step.site,
            admitted: false,
            stop: 0,
            limit: 0,
            longest: (0, step.at),
            doubted: None,
            waiting_at: None,
            wish: (Wish::None, step.at),
            head: None,
            head_seen: false,
            passed: false,
            refused: false,
            held: false,
            results_refused: 0,
            ended: false,
            resumed_panic: 0,
            step,
        }
    }

    #[inline]
    pub(super) fn key(&self) -> TaskKey {
        self.task.expect("a task is running")
    }

    #[inline]
    pub(super) fn set_waker(&mut self, waker: &Waker) {
        self.waker = addresses(waker);
    }

    #[inline]
    pub(crate) fn is_own(&self, waker: &Waker) -> bool {
        self.waker == addresses(waker)
    }

    #[inline]
    pub(crate) fn wish(&mut self, wish: Wish, at: Line) {
        self.waiting_at = Some(at);
        if wish > self.wish.0 {
            self.wish = (wish, at);
        }
    }

    /// Passes the await for which the executor began this turn.
    #[inline]
    pub(crate) fn pass_admitted(&mut self, at: Line) -> bool {
        let pass = self.admitted && ptr::eq(self.step.at, at);
        if pass {
            (self.admitted, self.passed, self.grant) = (false, true, Grant::Nothing);
        }
        pass
    }

    /// Passes a loop's await after a tiny step, while there is time for another.
    #[inline(always)]
    pub(crate) fn pass_again(&mut self, at: Line, now: Nanos) -> bool {
        let pass = now < self.limit && ptr::eq(self.step.at, at);
        if pass {
            self.step.start = now;
            self.limit = self.stop.min(now + TINY);
        }
        pass
    }

    /// Sends the next await through the whole gate.
    #[inline]
    pub(super) fn close_fast_paths(&mut self) {
        (self.admitted, self.stop, self.limit) = (false, 0, 0);
    }

    #[inline]
    pub(super) fn begin_step(&mut self, at: Line, site: Site) {
        (self.step.at, self.step.site, self.step.idle) = (at, site, false);
        self.last_site = site;
    }

    pub(crate) fn resume_panic(&mut self, payload: &Payload) {
        self.resumed_panic = ptr::from_ref(&**payload).addr();
    }

    pub(super) fn is_resumed_panic(&self, payload: &Payload) -> bool {
        self.resumed_panic == ptr::from_ref(&**payload).addr()
    }

    /// The last framewise await that the task passed, and how long the turn has taken.
    pub(super) fn progress(&self, now: Nanos) -> (Line, Nanos) {
        (self.step.at, now.saturating_sub(self.start))
    }
}

#[inline]
fn addresses(waker: &Waker) -> (usize, usize) {
    (waker.data().addr(), ptr::from_ref(waker.vtable()).addr())
}

/// What the turns of one tick add up to.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) polls: usize,
    pub(crate) failures: usize,
    pub(crate) slowest: Option<SlowPoll>,
    /// A turn at least this long is the new slowest.
    record: Nanos,
}

impl Core {
    /// Starts a turn. Returns the runnable, and the waker of the branch that is to go first.
    #[inline(always)]
    pub(crate) fn begin_turn(
        &self,
        state: &mut State,
        admission: Admission,
        now: Nanos,
    ) -> Option<(Runnable, Option<Waker>)> {
        let Admission { key, lane, occasion, grant, forecast } = admission;
        state.queues.take(key, lane);
        let slot = &mut state.tasks[key];
        let runnable = match slot.runnable.take() {
            Some(runnable) => runnable,
            None => self.fetch(slot.waker.as_ref()?)?,
        };
        slot.next = None;
        slot.last_frame = state.frame as u32;

        let at =
            if forecast.admits_await { state.sites[forecast.first].at } else { slot.waiting_at };
        let step = Step { at, site: forecast.first, start: now, run_start: now, idle: false };
        let overdue = occasion == Occasion::Overdue;
        state.turn = Turn {
            lane,
            occasion,
            grant,
            // An overdue turn is one step.
            slice_end: if overdue { now } else { slot.share.slice_end(now) },
            doubted: overdue.then_some((forecast.site, forecast.expected)),
            admitted: forecast.admits_await,
            head: slot.line.front(),
            ..Turn::new(Some(key), state.turn.serial + 1, step)
        };
        let head = if state.turn.head.is_some() { state.call_head(key) } else { None };
        Some((runnable, head))
    }

    /// Ends the turn. Says whether there are failures to report.
    #[inline(always)]
    pub(crate) fn end_turn(&self, mut state: RefMut<'_, State>, now: Nanos) -> bool {
        let key = state.turn.key();
        state.end_step(now);
        let cost = state.account(key, now);
        (state.turn.task, state.turn.waker) = (None, (0, 0));
        if state.turn.ended {
            let lane = state.turn.lane;
            state.queues.served(key, lane, cost);
            self.finish(state, key);
            return !self.state.borrow().failures.is_empty();
        }
        state.requeue(key, cost);
        !state.failures.is_empty()
    }
}

impl State {
    /// Learns from the step that ends now.
    #[inline(always)]
    pub(super) fn end_step(&mut self, now: Nanos) {
        let turn = &mut self.turn;
        let Step { at, site, start, run_start, idle } = turn.step;
        let (cost, run) = (now.saturating_sub(start), start.saturating_sub(run_start));
        turn.close_fast_paths();
        if cost >= turn.longest.0 {
            turn.longest = (cost, at);
        }
        let slot = &mut self.tasks[turn.key()];
        turn.step =
            Step { at, site: slot.origin.on_wake(), start: now, run_start: now, idle: true };
        if idle && cost < TINY {
            return;
        }

        let shared = &mut self.sites[site].estimate;
        // A stale estimate keeps a task from the very steps that would correct it.
        if turn
            .doubted
            .take_if(|(doubted, _)| *doubted == site)
            .is_some_and(|(_, expected)| cost < expected / 4)
        {
            (*shared, slot.history) = (Estimate::default(), History::default());
        }
        let learn = |estimate: &mut Estimate| {
            if run > 0 {
                estimate.record_run(0, run);
            }
            estimate.record(cost);
        };
        learn(shared);
        if turn.ended {
            return;
        }
        if site == slot.origin {
            slot.history.first_step(cost);
        } else if let Some(own) = slot.history.estimate_for(site, cost) {
            learn(own);
        }
    }

    /// Books the turn that ends now, and returns its cost.
    #[inline(always)]
    fn account(&mut self, key: TaskKey, now: Nanos) -> Nanos {
        let (turn, slot) = (&self.turn, &mut self.tasks[key]);
        let cost = now.saturating_sub(turn.start);
        slot.busy = slot.busy.saturating_add(cost);
        slot.polls += 1;
        slot.waiting_at = turn.waiting_at.unwrap_or(turn.step.at);
        self.budget.touch();
        if turn.lane == Lane::Cleanup {
            self.budget.cleaned(cost);
        }

        let (sites, resumed_at) = (&self.sites, turn.longest.1);
        self.tally.polls += 1;
        if cost >= self.tally.record {
            self.tally.record = cost.saturating_add(1);
            let (name, spawned_at) = (slot.name.clone(), sites[slot.origin].at);
            self.tally.slowest = Some(SlowPoll {
                name,
                spawned_at,
                resumed_at,
                duration: Duration::from_nanos(cost),
            });
        }
        self.recorder.record(turn.start, now, || What::Turn {
            name: slot.name.clone(),
            spawned_at: sites[slot.origin].at,
            resumed_at,
        });
        cost
    }

    /// Puts a task that is not done where its turn says it should be.
    #[inline(always)]
    fn requeue(&mut self, key: TaskKey, cost: Nanos) {
        let (turn, slot) = (&self.turn, &mut self.tasks[key]);
        slot.share.charge(cost);
        if turn.refused || !slot.line.is_empty() || slot.life != Life::Live {
            return self.requeue_refused(key, cost);
        }
        self.queues.served(key, turn.lane, cost);
        let (woken, (wish, at)) = (slot.runnable.is_some(), turn.wish);
        if wish != Wish::None {
            slot.next = Some(self.sites.awaited(slot.origin, at, turn.last_site));
        }
        // A task that woke itself without waiting for anything of ours is yielding.
        let continues = woken && wish != Wish::Turn && turn.waiting_at.is_some();
        slot.chain = if continues && self.flushing {
            slot.chain.saturating_add(1)
        } else if continues {
            0
        } else {
            u8::MAX
        };
        self.set_owed(key, false);
        if continues {
            self.enqueue_woken(key);
        } else if woken || wish == Wish::Turn {
            self.enqueue_last(key);
        } else if wish == Wish::Frame {
            self.enqueue_next_frame(key);
        }
    }

    /// `requeue` for a task that the gate has stopped.
    fn requeue_refused(&mut self, key: TaskKey, cost: Nanos) {
        if self.tasks[key].life != Life::Live {
            return self.queues.push(key, Position::Ready(Lane::Cleanup));
        }
        // A head that a whole turn did not poll may never be polled again. It keeps its right to
        // go first, but no longer blocks the others.
        if let Some(head) = self.turn.head.take().filter(|_| !self.turn.head_seen) {
            self.unlink(head);
        }

        let (turn, slot) = (&self.turn, &mut self.tasks[key]);
        let progressed = turn.passed || !turn.refused || slot.polls == 1 || cost >= TINY;
        if progressed {
            self.queues.served(key, turn.lane, cost);
        }
        let owed = turn.results_refused > 0 || (slot.owed && slot.polls > 1 && !self.flushing);
        let used_overdue_step =
            turn.occasion == Occasion::Overdue && progressed && !slot.share.is_endless();
        let lane = turn.lane.at(slot.priority);
        slot.chain = u8::MAX;
        if slot.share.is_spent() || used_overdue_step || (turn.wish.0 == Wish::Turn && !turn.held) {
            self.enqueue_last(key);
        } else if turn.held {
            self.enqueue(key, Position::Held(lane));
        } else {
            self.list_if_critical(key);
            self.queues.push_front(key, lane);
        }
        self.set_owed(key, owed);
    }
}
