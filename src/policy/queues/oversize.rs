//! When a step may start though it does not fit.
//!
//! Waiting must buy something. While recent ticks have had room for a step, it waits for another
//! such. One that is larger than them all is late whenever it runs, so it runs where it harms least:
//! last in a frame that has little else to do.

use super::Lane;
use crate::base::collections::Key;
use crate::base::{NEVER, Nanos, Priority};
use crate::policy::TickKind;

/// A tick is recent for at least this many more, and for less than twice as many.
const RECENT: u8 = 8;

/// The most that frames can owe, in budgets, so that a breakpoint is soon forgiven.
const MAX_DEBT: Nanos = 16;

pub(super) struct Oversize<T> {
    /// The longest tick of this run of `RECENT`, and of the run before.
    longest: [Nanos; 2],
    ticks: u8,
    /// The lengths of the latest frame's tick and of this one.
    frame_length: Nanos,
    length: Nanos,
    kind: TickKind,
    /// What frames have run over, less what later ones have left.
    debt: Nanos,
    /// No step has run in this frame, or in this flush.
    is_idle: [bool; 2],
    /// No picture waits for this tick, so any step is better than none.
    is_eager: bool,
    /// The first task that this tick has held for such a step, and whether it is larger than all.
    task: Option<(Key<T>, Lane, bool)>,
    has_run: bool,
}

impl<T> Default for Oversize<T> {
    fn default() -> Self {
        let (longest, ticks, frame_length, length, kind, debt, is_eager, task, has_run) =
            Default::default();
        let is_idle = [true; 2];
        Self { longest, ticks, frame_length, length, kind, debt, is_idle, is_eager, task, has_run }
    }
}

impl<T> Oversize<T> {
    pub(super) fn begin_tick(&mut self, kind: TickKind, length: Nanos) {
        self.ticks = (self.ticks + 1) % RECENT;
        if self.ticks == 0 {
            self.longest = [0, self.longest[0]];
        }
        // A game does not flush, or play with no deadline, in every frame.
        let counted = if kind == TickKind::Flush || length == NEVER { 0 } else { length };
        self.longest[0] = self.longest[0].max(counted);
        if kind == TickKind::Frame {
            (self.frame_length, self.is_idle[0]) = (counted, true);
        }
        (self.kind, self.length, self.is_idle[1]) = (kind, length, true);
        (self.task, self.has_run, self.is_eager) = (None, false, false);
    }

    pub(super) fn end_tick(&mut self, elapsed: Nanos) {
        if self.kind == TickKind::Frame {
            let debt = self.debt.saturating_add(elapsed).saturating_sub(self.length);
            self.debt = debt.min(self.length.saturating_mul(MAX_DEBT));
        }
    }

    /// The most room that a step can hope for by waiting.
    pub(super) fn scale(&self) -> Nanos {
        let frame = if self.kind == TickKind::Resume { self.frame_length } else { 0 };
        self.longest[0].max(self.longest[1]).max(self.length).max(frame)
    }

    pub(super) fn make_eager(&mut self) {
        self.is_eager = true;
    }

    #[inline]
    pub(super) fn note_step(&mut self) {
        self.is_idle = [false; 2];
    }

    fn is_idle(&self) -> bool {
        self.is_idle[usize::from(self.kind == TickKind::Flush || self.is_eager)]
    }

    pub(super) fn excuses_alone(&self, expected: Nanos, used: Nanos) -> bool {
        // Even an idle tick has spent some time on getting here.
        self.is_idle() && (self.is_eager || expected.saturating_add(used) > self.scale())
    }

    /// Notes a task whose step of `expected` has not fitted, after so much of the tick was `used`.
    pub(super) fn note_held(&mut self, task: Key<T>, lane: Lane, expected: Nanos, used: Nanos) {
        let is_larger = expected > self.scale();
        let is_better = self.task.is_none_or(|(_, first, was_larger)| {
            (is_larger, first.priority().rank()) > (was_larger, lane.priority().rank())
        });
        if (is_larger || self.excuses_alone(expected, used)) && is_better && !self.has_run {
            self.task = Some((task, lane, is_larger));
        }
    }

    #[inline]
    pub(super) fn has_task(&self) -> bool {
        self.task.is_some()
    }

    /// The task that goes now, when so much of the tick is `used` and the best other work that fits
    /// has this `priority`.
    pub(super) fn take(
        &mut self,
        used: Nanos,
        priority: Option<Priority>,
    ) -> Option<(Key<T>, Lane)> {
        let (task, lane, is_larger) = self.task?;
        let is_alone = priority.is_none() && self.is_idle();
        let is_last = lane.priority().outranks(priority.unwrap_or(Priority::Low));
        let is_affordable =
            self.kind == TickKind::Frame && used < self.length / 2 && self.debt < self.length;
        (is_alone || is_larger && is_last && is_affordable).then(|| {
            (self.task, self.has_run) = (None, true);
            (task, lane)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Lane::*;
    use super::*;

    const A: Key<()> = Key::FIRST;

    fn frame() -> Oversize<()> {
        let mut oversize = Oversize::default();
        oversize.begin_tick(TickKind::Frame, 2_000);
        oversize
    }

    #[test]
    fn a_flush_or_a_frame_with_no_deadline_is_no_room_to_wait_for() {
        for (kind, length) in [(TickKind::Flush, 50_000), (TickKind::Frame, NEVER)] {
            let mut oversize = frame();
            oversize.begin_tick(kind, length);
            oversize.begin_tick(TickKind::Frame, 2_000);
            assert_eq!(oversize.scale(), 2_000, "{kind:?}");
        }
    }

    #[test]
    fn a_step_that_a_tick_could_hold_is_excused_only_if_that_is_eager_and_idle() {
        let mut oversize = frame();
        assert!(!oversize.excuses_alone(1_500, 0) && oversize.excuses_alone(2_500, 0));
        oversize.make_eager();
        assert!(oversize.excuses_alone(1_500, 0));
        oversize.note_step();
        assert!(!oversize.excuses_alone(1_500, 0) && !oversize.excuses_alone(2_500, 0));
    }

    #[test]
    fn a_tick_runs_one_such_step_and_that_is_the_first_of_the_best_priority() {
        let (mut oversize, b, c) = (frame(), A.next(), A.next().next());
        for (task, lane) in [(A, LowNew), (b, NormalNew), (c, NormalNew), (A, LowNew)] {
            oversize.note_held(task, lane, 2_500, 0);
        }
        assert_eq!(oversize.take(0, None), Some((b, NormalNew)));
        oversize.note_held(c, NormalNew, 2_500, 0);
        assert_eq!(oversize.take(0, None), None);
    }

    #[test]
    fn a_step_that_would_fit_an_empty_frame_does_not_follow_other_work() {
        let mut oversize = frame();
        oversize.note_held(A, NormalNew, 1_990, 20);
        assert!(oversize.has_task());
        oversize.note_step();
        assert_eq!(oversize.take(100, None), None);
    }
}
