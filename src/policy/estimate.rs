//! What one kind of step is expected to cost.
//!
//! The estimate is the second largest recent cost. So one hiccup is ignored, and an outlier that
//! comes back is planned for.
//!
//! "Recent" is measured in work, not in frames. The chance that a deadline falls inside an outlier
//! is the share of the time that outliers take, so an outlier is forgotten once the work since has
//! made that share small.
//!
//! Room that is kept free for an outlier is wasted while none comes, and on a busy machine the
//! outlier may be the OS. So a rare one gets half the budget at most, and none if it could never fit.

use super::Nanos;

/// A window closes after this many times its largest cost.
const WINDOW_PEAKS: u32 = 16;
/// ...or after this much work, so that one huge hiccup is not remembered for minutes.
const WINDOW_WORK: u32 = 16_000_000;
/// ...or after this many steps, so that steps that have become almost free are noticed.
const WINDOW_STEPS: u32 = 1_024;
/// After this many much smaller steps in a row, a large one counts as rare.
const RARE_AFTER: u8 = 8;

/// The two largest of some costs. Zero stands for none, so a recorded cost is at least one.
#[derive(Clone, Copy, Debug, Default)]
struct TopTwo {
    first: u32,
    second: u32,
}

impl TopTwo {
    #[inline]
    fn insert(&mut self, cost: u32) {
        self.second = self.second.max(cost.min(self.first));
        self.first = self.first.max(cost);
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Estimate {
    /// Over the current window and the one before it.
    recent: TopTwo,
    /// Over the current window.
    window: TopTwo,
    /// The work seen in the current window.
    age: u32,
    /// The smallest of the last two costs or, in a run of small steps, of the run.
    low: u32,
    /// The size of the large steps among the last few.
    usual: u32,
    /// The steps since, each less than half of `usual`.
    quiet: u8,
}

impl Estimate {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.recent.first == 0
    }

    /// Whether it rests on more than one step.
    #[inline]
    pub(crate) fn is_confirmed(&self) -> bool {
        self.recent.second != 0
    }

    #[inline]
    pub(crate) fn record(&mut self, cost: Nanos) {
        self.record_run(cost, cost);
    }

    /// Records a run of steps that cost `each` and took `total` together.
    #[inline]
    pub(crate) fn record_run(&mut self, each: Nanos, total: Nanos) {
        let cost = narrow(each).max(1);
        self.low = cost.min(if self.quiet == 0 { self.usual } else { self.low });
        if cost >= self.usual / 2 || self.quiet == RARE_AFTER {
            (self.usual, self.quiet) = (cost, 0);
        } else {
            self.quiet += 1;
        }
        self.recent.insert(cost);
        self.window.insert(cost);

        let span = self.recent.first.saturating_mul(WINDOW_PEAKS).min(WINDOW_WORK);
        self.age = self.age.saturating_add(narrow(total).max(span / WINDOW_STEPS));
        if self.age >= span && self.window.second != 0 {
            self.recent = std::mem::take(&mut self.window);
            self.age = 0;
        }
    }

    /// The largest cost that is believed.
    #[inline]
    pub(crate) fn peak(&self) -> Nanos {
        Nanos::from(if self.is_confirmed() { self.recent.second } else { self.recent.first })
    }

    /// The time to allow for the next step, in a tick that is `budget` long.
    #[inline]
    pub(crate) fn expected(&self, budget: Nanos) -> Nanos {
        let peak = self.peak();
        // Costs that vary may top their peak a little. Costs that never vary need no margin.
        let margin = (peak / 16).min(peak.saturating_sub(self.low.into()));
        let expected = peak + margin;
        let (usual, half) = (Nanos::from(self.usual), budget / 2);
        if expected > budget {
            // No tick has room for the peak, so waiting for room would only starve the small steps.
            usual.min(half).max(self.low.into())
        } else if usual < peak / 2 {
            expected.min(half)
        } else {
            expected
        }
    }
}

#[inline]
fn narrow(nanos: Nanos) -> u32 {
    u32::try_from(nanos).unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::NEVER;

    fn after(costs: impl IntoIterator<Item = Nanos>) -> Estimate {
        let mut estimate = Estimate::default();
        costs.into_iter().for_each(|cost| estimate.record(cost));
        estimate
    }

    /// How many steps of `small` it takes to forget two of `large`.
    fn steps_to_forget(large: Nanos, small: Nanos) -> usize {
        let mut estimate = after([large, large]);
        (1..10_000)
            .find(|_| {
                estimate.record(small);
                estimate.expected(NEVER) < large
            })
            .expect("an outlier is forgotten in the end")
    }

    #[test]
    fn one_step_is_trusted_with_a_margin() {
        assert!(after([]).is_empty());
        assert!(!after([0]).is_empty());
        assert!(!after([1_600]).is_confirmed());
        assert_eq!(after([1_600]).expected(NEVER), 1_700);
    }

    #[test]
    fn steady_costs_are_expected_exactly() {
        for steps in 2..200 {
            assert_eq!(after(vec![500; steps]).expected(NEVER), 500);
        }
    }

    #[test]
    fn the_margin_is_the_spread_up_to_a_sixteenth() {
        assert_eq!(after([1_600, 1_600, 1_590]).expected(NEVER), 1_610);
        assert_eq!(after([1_600, 1_600, 10]).expected(NEVER), 1_700);
    }

    #[test]
    fn one_hiccup_is_ignored_wherever_it_falls() {
        for at in 0..100 {
            let costs = (0..=at.max(1)).map(|n| if n == at { u64::MAX } else { 10_000 });
            assert_eq!(after(costs).expected(NEVER), 10_000, "hiccup at {at}");
        }
    }

    #[test]
    fn an_outlier_that_recurs_stays_expected() {
        let mut estimate = Estimate::default();
        for step in 0..10_000 {
            estimate.record(if step % 400 == 0 { 900_000 } else { 10_000 });
            assert!(step < 400 || estimate.expected(NEVER) >= 900_000, "step {step}");
        }
    }

    #[test]
    fn an_outlier_is_forgotten_after_two_windows() {
        assert_eq!(steps_to_forget(1_000, 500), 28 + 32, "by peaks");
        assert_eq!(steps_to_forget(4_000_000, 1_000_000), 8 + 16, "by work");
        assert_eq!(steps_to_forget(32_000, 1), 896 + 1_024, "by steps");
    }

    #[test]
    fn a_run_of_tiny_steps_ages_by_its_total() {
        let mut estimate = after([1_000, 1_000]);
        (0..3).for_each(|_| estimate.record_run(1, 32_000));
        assert_eq!(estimate.expected(NEVER), 1);
    }

    #[test]
    fn a_peak_beyond_the_budget_counts_only_when_it_is_the_rule() {
        assert_eq!(after([3_000, 3_000]).expected(2_000), 3_000);
        assert_eq!(after([3_000, 10, 3_000]).expected(2_000), 1_000);
        assert_eq!(after([1_600, 10, 1_600]).expected(1_700), 1_700);
    }

    #[test]
    fn a_rare_outlier_gets_half_the_budget_and_none_if_it_cannot_fit() {
        let then_small =
            |large, steps| after([vec![large; 2], vec![100; steps]].concat()).expected(2_000);
        assert_eq!([then_small(1_600, 8), then_small(1_600, 9)], [1_700, 1_000]);
        assert_eq!([then_small(3_000, 8), then_small(3_000, 9)], [1_000, 100]);
        assert_eq!(then_small(800, 9), 850);
        assert_eq!(after([1_600, 1_600, 800]).expected(2_000), 1_700, "half the peak is not small");
        assert_eq!(after([1_600, 1_600, 800, 400]).expected(2_000), 1_000);
    }
}
