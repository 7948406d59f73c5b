//! The running turn, and the gate's fast paths through it.

use std::num::NonZeroU64;
use std::panic::Location;
use std::ptr;
use std::task::Waker;

use super::sites::Site;
use super::{Admission, Core, Runnable, State, TaskKey, WaiterKey};
use crate::policy::{Grant, Lane, Nanos};
use crate::report::Line;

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
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) enum Wish {
    #[default]
    None,
    /// It waits for something of ours that will wake it.
    Event,
    Frame,
    Turn,
}

pub(super) struct Step {
    /// The last await that was passed or, before any, where the task was waiting.
    pub(super) at: Line,
    pub(super) site: Site,
    pub(super) start: Nanos,
    /// Where the run of tiny steps that led up to this one began.
    pub(super) run_start: Nanos,
}

/// What has happened in a turn so far.
#[derive(Default)]
pub(crate) struct Marks {
    pub(super) wish: Wish,
    /// `step.site` is that of the await at `step.at`.
    pub(super) at_await: bool,
    /// No branch is known to be working: the gate has refused the last that came.
    pub(super) idle: bool,
    pub(super) passed: bool,
    pub(super) refused: bool,
    pub(super) head_seen: bool,
    pub(super) ended: bool,
    /// The lowest serial number among tasks and jobs that are over, but whose awaiters did not get
    /// the result.
    pub(crate) result_held: Option<NonZeroU64>,
    pub(super) result_passed: bool,
    /// One more than how long ago the earliest timer that the gate has refused was due, or zero.
    pub(crate) timer_held: Nanos,
}

impl Marks {
    pub(crate) fn hold_result(&mut self, serial: u64) {
        let serial = NonZeroU64::new(serial).unwrap_or(NonZeroU64::MIN);
        self.result_held = Some(self.result_held.map_or(serial, |held| held.min(serial)));
    }
}

pub(crate) struct Turn {
    pub(crate) task: Option<TaskKey>,
    /// Counts turns, so that a wait can tell whether it is polled twice in one.
    pub(crate) serial: u64,
    /// The addresses that make up the task's own waker.
    waker: (usize, usize),
    /// The slot does not hold that waker yet.
    pub(super) needs_waker: bool,
    pub(super) lane: Lane,
    /// Its wait at the head of that lane was being counted.
    pub(super) was_waiting: bool,
    pub(super) occasion: Occasion,
    pub(super) start: Nanos,
    pub(super) slice_end: Nanos,
    pub(super) grant: Grant,
    /// The head of the task's line when the turn began, while it is still there.
    pub(super) head: Option<WaiterKey>,
    /// An overdue step's site and expected cost.
    pub(super) doubted: Option<(Site, Nanos)>,

    pub(super) step: Step,
    /// The executor has just checked `step` against the clock, and nothing else woke the task.
    admitted: bool,
    /// Until `stop`, another step at the same line would pass the gate.
    pub(super) stop: Nanos,
    /// Until `limit` it also means that `step` was tiny, so nothing else needs doing.
    pub(super) limit: Nanos,

    pub(crate) marks: Marks,
    /// The await of `marks.wish`.
    pub(super) wish_at: Line,
    /// The cost and the line of the longest step that has ended.
    pub(super) longest: (Nanos, Line),
}

impl Default for Turn {
    fn default() -> Self {
        let at = Location::caller();
        Self {
            task: None,
            serial: 0,
            waker: (0, 0),
            needs_waker: false,
            lane: Lane::Cleanup,
            was_waiting: false,
            occasion: Occasion::Ordinary,
            start: 0,
            slice_end: 0,
            grant: Grant::Nothing,
            head: None,
            doubted: None,
            step: Step { at, site: Site::FIRST, start: 0, run_start: 0 },
            admitted: false,
            stop: 0,
            limit: 0,
            marks: Marks::default(),
            wish_at: at,
            longest: (0, at),
        }
    }
}

impl Turn {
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
        if wish >= self.marks.wish {
            (self.marks.wish, self.wish_at) = (wish, at);
        }
    }

    /// Passes the await for which the executor began this turn.
    #[inline]
    pub(crate) fn pass_admitted(&mut self, at: Line) -> bool {
        let pass = self.admitted && ptr::eq(self.step.at, at);
        if pass {
            (self.admitted, self.marks.passed, self.grant) = (false, true, Grant::Nothing);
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

    /// The site of the running step, if it began at the await at `at`, as a loop's does.
    #[inline]
    pub(super) fn site_if_at(&self, at: Line) -> Option<Site> {
        (self.marks.at_await && ptr::eq(self.step.at, at)).then_some(self.step.site)
    }
}

#[inline]
fn addresses(waker: &Waker) -> (usize, usize) {
    (waker.data().addr(), ptr::from_ref(waker.vtable()).addr())
}

impl Core {
    /// Starts a turn. `None` means that another thread has the task's runnable.
    #[inline(always)]
    pub(crate) fn begin_turn(
        &self,
        state: &mut State,
        admission: Admission,
        now: Nanos,
    ) -> Option<Runnable> {
        let Admission { key, lane, occasion, grant, forecast } = admission;
        state.turn.was_waiting = state.queues.take(key, lane);
        let (slot, turn) = (&mut state.tasks[key], &mut state.turn);
        slot.next = None;
        slot.last_frame = state.frame as u32;

        // Field by field: building a whole `Turn` and copying it costs a tenth of a task switch.
        turn.serial += 1;
        (turn.lane, turn.occasion, turn.grant, turn.start) = (lane, occasion, grant, now);
        // With no deadline either, an endless slice would hold a flush up for ever.
        turn.slice_end = slot.share.slice_end(now, state.flushing);
        turn.doubted = None;
        if occasion == Occasion::Overdue {
            // An overdue turn is one step.
            turn.slice_end = now;
            turn.doubted = Some((forecast.site, forecast.expected));
        }
        turn.needs_waker = slot.waker.is_none();
        turn.head = slot.line.front();
        turn.step = Step { at: slot.waiting_at, site: forecast.first, start: now, run_start: now };
        turn.admitted = forecast.admits_await;
        turn.marks = Marks::default();
        turn.marks.at_await = forecast.admits_await;
        turn.longest = (0, slot.waiting_at);

        let runnable = match slot.runnable.take() {
            Some(runnable) => runnable,
            None => self.fetch(slot.waker.as_ref()?)?,
        };
        turn.task = Some(key);
        Some(runnable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_admitted_await_passes_once_and_uses_up_the_grant() {
        let mut turn = Turn { admitted: true, grant: Grant::Deadline, ..Turn::default() };
        let at = turn.step.at;
        assert!(!turn.pass_admitted(Location::caller()));
        assert!(turn.pass_admitted(at));
        assert!(!turn.pass_admitted(at));
        assert_eq!(turn.grant, Grant::Nothing);
    }

    #[test]
    fn tiny_steps_at_one_line_pass_until_the_stop() {
        let mut turn = Turn { stop: 2 * TINY + 500, limit: TINY, ..Turn::default() };
        let at = turn.step.at;
        assert!(!turn.pass_again(Location::caller(), 1));
        assert!(!turn.pass_again(at, TINY), "not tiny");
        assert!(turn.pass_again(at, TINY - 1));
        assert!(!turn.pass_again(at, 2 * TINY - 1), "not tiny");
        assert!(turn.pass_again(at, 2 * TINY - 2));
        assert!(!turn.pass_again(at, turn.stop));

        turn.close_fast_paths();
        assert!(!turn.pass_again(at, 2 * TINY));
    }
}
