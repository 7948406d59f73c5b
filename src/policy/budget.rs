//! The time of one tick, and how much of it the executor's own work may take.

use std::cmp::Ordering;

use crate::base::{NEVER, Nanos, PerPriority, Priority};

use super::Grant;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum TickKind {
    #[default]
    Frame,
    Resume,
    Flush,
    Phase,
}

#[derive(Debug, Default)]
pub(crate) struct Budget {
    deadline: Nanos,
    length: Nanos,
    /// The length of the latest frame's tick.
    frame_length: Nanos,
    /// See [`Self::scale`].
    scale: Nanos,
    /// Whether a turn has been taken since `renew`.
    touched: bool,
    cleanup_spent: Nanos,
    chores_spent: PerPriority<Nanos>,
    /// What the latest frame's tick left unused.
    unused: Nanos,
}

impl Budget {
    /// Starts a tick.
    pub(crate) fn open(&mut self, kind: TickKind, now: Nanos, deadline: Nanos) {
        self.deadline = deadline;
        self.length = if deadline == NEVER { NEVER } else { deadline.saturating_sub(now) };
        (self.cleanup_spent, self.chores_spent) = Default::default();
        if kind == TickKind::Frame {
            self.frame_length = self.length;
        }
        self.scale = self.length;
        match kind {
            TickKind::Resume => self.scale = self.length.max(self.frame_length),
            TickKind::Frame | TickKind::Flush | TickKind::Phase => self.renew(),
        }
    }

    /// Ends a frame's tick.
    pub(crate) fn close_frame(&mut self, now: Nanos) {
        self.unused = self.deadline.saturating_sub(now);
    }

    /// What the last frame left unused, if that was so much that held steps should be questioned.
    pub(crate) fn wasted(&self) -> Option<Nanos> {
        Some(self.unused).filter(|&unused| unused >= self.frame_length / 4)
    }

    /// Lets the next turn's first step run whatever it costs.
    pub(crate) fn renew(&mut self) {
        self.touched = false;
    }

    #[inline(always)]
    pub(crate) fn touch(&mut self) {
        self.touched = true;
    }

    /// What the first step of the next turn is excused from. `held` says whether it has been held
    /// back in an earlier tick.
    #[inline(always)]
    pub(crate) fn grant(&self, held: bool) -> Grant {
        match (self.touched, held) {
            (false, _) => Grant::Cost,
            (true, true) => Grant::Margin,
            (true, false) => Grant::Slice,
        }
    }

    #[inline(always)]
    pub(crate) fn deadline(&self) -> Nanos {
        self.deadline
    }

    #[inline]
    pub(crate) fn length(&self) -> Nanos {
        self.length
    }

    /// The most room that a step can hope for by waiting. A short extension of a frame is not the
    /// measure of that, as the next frame has more.
    #[inline(always)]
    pub(crate) fn scale(&self) -> Nanos {
        self.scale
    }

    /// Whether clean-up of `expected` may go ahead of other work. The first of a tick always may.
    pub(crate) fn may_clean(&self, expected: Nanos) -> bool {
        self.cleanup_spent == 0
            || self.cleanup_spent.saturating_add(expected.max(1)) <= self.length / 2
    }

    pub(crate) fn cleaned(&mut self, cost: Nanos) {
        self.cleanup_spent = self.cleanup_spent.saturating_add(cost);
    }

    /// How much longer chores of priority `chores` may go ahead of turns of priority `turns`: for
    /// half of the tick at the same priority, and for an eighth at a lower one. `None` means that
    /// they outrank those turns.
    pub(crate) fn chore_allowance(&self, chores: Priority, turns: Priority) -> Option<Nanos> {
        let part = match chores.at_most_high().rank().cmp(&turns.rank()) {
            Ordering::Less => return None,
            Ordering::Equal => self.length / 2,
            Ordering::Greater => self.length / 8,
        };
        Some(part.saturating_sub(self.chores_spent[chores]))
    }

    pub(crate) fn did_chores(&mut self, priority: Priority, cost: Nanos) {
        self.chores_spent[priority] = self.chores_spent[priority].saturating_add(cost);
    }
}

#[cfg(test)]
mod tests {
    use super::Priority::*;
    use super::*;

    fn frame() -> Budget {
        let mut budget = Budget::default();
        budget.open(TickKind::Frame, 1_000, 3_000);
        budget
    }

    #[test]
    fn only_the_first_turn_of_a_frame_a_flush_or_a_run_may_be_too_large() {
        for (kind, grants) in [
            (TickKind::Frame, [Grant::Cost; 2]),
            (TickKind::Flush, [Grant::Cost; 2]),
            (TickKind::Phase, [Grant::Cost; 2]),
            (TickKind::Resume, [Grant::Slice, Grant::Margin]),
        ] {
            let mut budget = frame();
            budget.touch();
            budget.open(kind, 0, 500);
            assert_eq!([false, true].map(|held| budget.grant(held)), grants);
        }
    }

    #[test]
    fn an_extension_is_measured_against_its_frame() {
        let mut budget = frame();
        for (kind, length, scale) in [
            (TickKind::Phase, 300, 300),
            (TickKind::Resume, 500, 2_000),
            (TickKind::Resume, 5_000, 5_000),
        ] {
            budget.open(kind, 100, 100 + length);
            assert_eq!((budget.length(), budget.scale()), (length, scale));
        }
        budget.open(TickKind::Flush, 100, NEVER);
        assert_eq!((budget.length(), budget.deadline()), (NEVER, NEVER));
    }

    #[test]
    fn a_frame_is_wasted_if_a_quarter_of_it_is_unused() {
        for (end, wasted) in [(2_500, Some(500)), (2_501, None), (9_000, None)] {
            let mut budget = frame();
            budget.close_frame(end);
            assert_eq!(budget.wasted(), wasted);
        }
    }

    #[test]
    fn clean_up_goes_first_for_half_the_tick() {
        let mut budget = frame();
        assert!(budget.may_clean(1_500));
        budget.cleaned(900);
        assert!(budget.may_clean(100) && !budget.may_clean(101));
        budget.cleaned(100);
        assert!(!budget.may_clean(0));
        budget.open(TickKind::Frame, 0, 2_000);
        assert!(budget.may_clean(0));
    }

    #[test]
    fn chores_go_ahead_of_turns_for_longer_the_higher_they_rank() {
        let mut budget = frame();
        Priority::ALL.into_iter().for_each(|chores| budget.did_chores(chores, 50));
        let allowances = Priority::ALL.map(|chores| budget.chore_allowance(chores, Normal));
        assert_eq!(allowances, [None, None, Some(950), Some(200)]);
        assert_eq!(budget.chore_allowance(Critical, High), Some(950));
        budget.did_chores(Low, 500);
        assert_eq!(budget.chore_allowance(Low, High), Some(0));
    }
}
