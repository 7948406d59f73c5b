//! The running turn, as far as the gate's fast paths need to know it.
//!
//! These are plain cells outside the core's `RefCell`, so that the commonest awaits cost a few
//! instructions. There are two fast paths:
//!
//! - A yield that is polled with the task's own waker stores no waker, and only leaves a [`Wish`].
//!   If nothing wakes the task, the executor's check just before its next turn serves as the gate's.
//! - After a tiny step at the same line, the check is one comparison with a limit.

use std::cell::Cell;
use std::panic::Location;
use std::ptr;
use std::task::Waker;

use crate::base::{Line, Nanos};
use crate::core::priorities::lending::PartyKey;
use crate::core::tasks::slot::TaskKey;
use crate::policy::TINY;

/// When the running task wants its next turn. The soonest wish wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) enum Wish {
    #[default]
    None,
    /// It waits for something of ours that will wake it.
    Event,
    Frame,
    Turn,
}

/// What has become of the await for which the executor began the turn.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Admission {
    /// There is none, or it has to go through the whole gate.
    None,
    Open,
    Used,
}

pub(crate) struct Turn {
    task: Cell<Option<TaskKey>>,
    /// Counts turns, so that a wait can tell whether it is polled twice in one.
    number: Cell<u64>,
    /// The address of the task's cell, at which only its own wakers point.
    waker: Cell<usize>,
    admission: Cell<Admission>,
    wish: Cell<Wish>,
    wish_at: Cell<Line>,
    /// The last await that was passed or, before any, where the task was waiting.
    step_at: Cell<Line>,
    /// When the last tiny step in a run began. It has a meaning only once `allow_repeats` has been called.
    repeat_start: Cell<Nanos>,
    /// Until this, another step at `step_at` would pass the gate.
    stop: Cell<Nanos>,
    /// Until this, the running step has also been tiny, so there is nothing to learn from it. It is
    /// zero outside a turn.
    limit: Cell<Nanos>,
    /// The `Expedite` that is being polled.
    lender: Cell<Option<PartyKey>>,
}

impl Default for Turn {
    fn default() -> Self {
        let at = Location::caller();
        Self {
            task: Cell::new(None),
            number: Cell::new(0),
            waker: Cell::new(usize::MAX),
            admission: Cell::new(Admission::None),
            wish: Cell::default(),
            wish_at: Cell::new(at),
            step_at: Cell::new(at),
            repeat_start: Cell::new(0),
            stop: Cell::new(0),
            limit: Cell::new(0),

            lender: Cell::new(None),
        }
    }
}

impl Turn {
    /// Starts a turn of a task that waits `at` a line. With `admitted`, the await there may pass once.
    #[inline(always)]
    pub(crate) fn begin(&self, task: TaskKey, at: Line, admitted: bool) {
        debug_assert!(self.task.get().is_none() && self.limit.get() == 0);
        self.task.set(Some(task));
        self.number.set(self.number.get() + 1);
        self.step_at.set(at);
        self.admission.set(if admitted { Admission::Open } else { Admission::None });
        self.wish.set(Wish::None);
    }

    #[inline(always)]
    pub(crate) fn end(&self) {
        self.task.set(None);
    }

    /// The task's wish, if it has yielded at the line at which its only step began.
    #[inline(always)]
    pub(crate) fn yields_where_it_began(&self) -> Option<Wish> {
        let is_same = ptr::eq(self.wish_at.get(), self.step_at.get());
        Some(self.wish.get()).filter(|&wish| wish >= Wish::Frame && is_same)
    }

    /// The task's wish, and the line at which it waits.
    #[inline(always)]
    pub(crate) fn outlook(&self) -> (Wish, Line) {
        match self.wish.get() {
            Wish::None => (Wish::None, self.step_at.get()),
            wish => (wish, self.wish_at.get()),
        }
    }

    #[inline(always)]
    pub(crate) fn task(&self) -> Option<TaskKey> {
        self.task.get()
    }

    #[inline(always)]
    pub(crate) fn key(&self) -> TaskKey {
        self.task.get().expect("a task is running")
    }

    #[inline(always)]
    pub(crate) fn number(&self) -> u64 {
        self.number.get()
    }

    #[inline(always)]
    pub(crate) fn step_at(&self) -> Line {
        self.step_at.get()
    }

    #[inline(always)]
    pub(crate) fn set_waker(&self, waker: &Waker) {
        self.waker.set(waker.data().addr());
    }

    #[inline(always)]
    pub(crate) fn is_own(&self, waker: &Waker) -> bool {
        self.waker.get() == waker.data().addr()
    }

    #[inline(always)]
    pub(crate) fn wish(&self, wish: Wish, at: Line) {
        if wish >= self.wish.get() {
            self.wish.set(wish);
            self.wish_at.set(at);
        }
    }

    pub(crate) fn lender(&self) -> Option<PartyKey> {
        self.lender.get()
    }

    /// Returns the one before.
    pub(crate) fn set_lender(&self, lender: Option<PartyKey>) -> Option<PartyKey> {
        self.lender.replace(lender)
    }

    /// Passes the await for which the executor began this turn.
    #[inline(always)]
    pub(crate) fn pass_admitted(&self, at: Line) -> bool {
        let pass = self.admission.get() == Admission::Open && ptr::eq(self.step_at.get(), at);
        if pass {
            self.admission.set(Admission::Used);
        }
        pass
    }

    /// Passes a loop's await after a tiny step, while there is time for another.
    #[inline]
    pub(crate) fn pass_again(&self, at: Line, now: Nanos) -> bool {
        let pass = now < self.limit.get() && ptr::eq(self.step_at.get(), at);
        if pass {
            self.note_repeat(now);
        }
        pass
    }

    #[inline]
    fn note_repeat(&self, start: Nanos) {
        self.repeat_start.set(start);
        self.limit.set(self.stop.get().min(start + TINY));
    }

    /// Notes a step that the whole gate has let start `at` a line, and that may repeat until `stop`.
    pub(crate) fn begin_step(&self, at: Line, stop: Nanos) {
        self.step_at.set(at);
        self.stop.set(stop);
    }

    /// Opens `pass_again`, for a step that began at `start`.
    pub(crate) fn allow_repeats(&self, start: Nanos) {
        let start = start.max(self.repeat_start.get());
        self.limit.set(self.stop.get().min(start.saturating_add(TINY)));
    }

    /// Sends the next await through the whole gate.
    #[inline]
    pub(crate) fn close_fast_paths(&self) {
        if self.admission.get() == Admission::Open {
            self.admission.set(Admission::None);
        }

        self.stop.set(0);
        self.limit.set(0);
    }

    /// Closes the fast paths, and says what they have let through since the last call: whether the
    /// admitted await, and when the last repeated step began, or zero.
    #[inline]
    pub(crate) fn review(&self) -> (bool, Nanos) {
        self.close_fast_paths();
        (self.admission.replace(Admission::None) == Admission::Used, self.repeat_start.take())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_admitted_await_passes_once() {
        let (turn, at) = (Turn::default(), Location::caller());
        turn.begin(TaskKey::FIRST, at, true);
        assert!(!turn.pass_admitted(Location::caller()));
        assert!(turn.pass_admitted(at));
        assert!(!turn.pass_admitted(at));
        turn.close_fast_paths();
        assert_eq!([turn.review(), turn.review()], [(true, 0), (false, 0)]);

        turn.end();
        turn.begin(TaskKey::FIRST, at, true);
        turn.close_fast_paths();
        assert!(!turn.pass_admitted(at));
    }

    #[test]
    fn tiny_steps_at_one_line_pass_until_the_stop() {
        let (turn, at, stop) = (Turn::default(), Location::caller(), 2 * TINY + 500);
        turn.begin_step(at, stop);
        turn.allow_repeats(0);
        assert!(!turn.pass_again(Location::caller(), 1));
        assert!(!turn.pass_again(at, TINY), "not tiny");
        assert!(turn.pass_again(at, TINY - 1));
        assert!(!turn.pass_again(at, 2 * TINY - 1), "not tiny");
        assert!(turn.pass_again(at, 2 * TINY - 2));
        assert!(!turn.pass_again(at, stop));

        assert_eq!(turn.review(), (false, 2 * TINY - 2));
        assert!(!turn.pass_again(at, 2 * TINY));
    }
}
