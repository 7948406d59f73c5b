//! The time of one tick, and how much of it the executor's own work may take.

use std::cmp::Ordering;

use super::Slice;
use crate::base::{NEVER, Nanos, PerPriority, Priority};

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
    start: Nanos,
    deadline: Nanos,
    length: Nanos,
    cleanup_spent: Nanos,
    sorting_spent: Nanos,
    chores_spent: PerPriority<Nanos>,
    /// The size of a coarse clock's steps, and what may still be spent in doubt of the first.
    grain: Nanos,
    benefit: Nanos,
}

impl Budget {
    pub(crate) fn new(start: Nanos, deadline: Nanos) -> Self {
        let length = if deadline == NEVER { NEVER } else { deadline.saturating_sub(start) };
        Self { start, deadline, length, ..Self::default() }
    }

    /// A coarse clock's first step may come at once, so it does not show that any time has passed, only
    /// that no more than a `grain` has. Half a tick of small steps may go on in spite of it.
    pub(crate) fn doubting(self, grain: Nanos) -> Self {
        Self { grain, benefit: if grain == 0 { 0 } else { self.length / 2 }, ..self }
    }

    /// Whether the tick may have more time than the clock says.
    #[inline]
    pub(crate) fn is_in_doubt(&self, now: Nanos) -> bool {
        // Readings are rounded, so one step of the clock need not be exactly a grain.
        self.benefit > 0 && self.used(now) < self.grain + self.grain / 2
    }

    /// Whether a step that seems not to fit gets the benefit of the doubt. What is `expected` of one
    /// that the clock cannot time is mostly noise, so it pays the `mean` of its kind.
    pub(crate) fn excuses(&mut self, now: Nanos, expected: Nanos, mean: Nanos) -> bool {
        let cost = mean.max(Slice::LEAST_CHARGE);
        let is_excused = self.is_in_doubt(now) && expected < self.grain && cost <= self.benefit;
        if is_excused {
            self.benefit -= cost;
        } else if now >= self.deadline {
            self.benefit = 0;
        }
        is_excused
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Nanos {
        self.deadline
    }

    #[inline]
    pub(crate) fn length(&self) -> Nanos {
        self.length
    }

    pub(crate) fn used(&self, now: Nanos) -> Nanos {
        now.saturating_sub(self.start)
    }

    /// Whether a backlog may still be sorted, which may take an eighth of the tick.
    #[inline]
    pub(crate) fn may_sort(&self) -> bool {
        self.sorting_spent < self.length / 8
    }

    pub(crate) fn sorted(&mut self, cost: Nanos) {
        self.sorting_spent += cost;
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
        Budget::new(1_000, 3_000)
    }

    #[test]
    fn clean_up_goes_first_for_half_the_tick() {
        let mut budget = frame();
        assert!(budget.may_clean(1_500));
        budget.cleaned(900);
        assert!(budget.may_clean(100) && !budget.may_clean(101));
        budget.cleaned(100);
        assert!(!budget.may_clean(0));
        assert!(frame().may_clean(0));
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
