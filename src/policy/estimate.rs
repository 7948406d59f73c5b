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

use crate::base::Nanos;

use super::TINY;

/// A window closes after this many times its largest cost.
const WINDOW_PEAKS: u32 = 16;
/// ...or after this much work, so that one huge hiccup is not remembered for minutes.
const WINDOW_WORK: u32 = 16_000_000;
/// ...or after this many steps, so that steps that have become almost free are noticed.
const WINDOW_STEPS: u32 = 1_024;
/// Steps below this, that are not tiny, would cost a good part of their own time to learn from. Their
/// window lasts for at least [`SMALL_STEPS`] of them, so that most cannot change its two largest.
const SMALL: u32 = 8_000;
const SMALL_STEPS: u32 = 128;
/// After this many much smaller steps in a row, a large one counts as rare.
const RARE_AFTER: u8 = 8;

/// Two steps that needed an excuse to run, or eight that only had to wait.
const MAX_DOUBTS: u8 = 8;

/// A step that was held back, and that shows whether that was right.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trial {
    /// The time in which it was not allowed to start.
    pub(crate) room: Nanos,
    /// It runs only because it is overdue or the first of its frame, so it has waited for long.
    pub(crate) excused: bool,
}

/// The two largest of some costs. Zero stands for none, so a recorded cost is at least one.
#[derive(Clone, Copy, Debug, Default)]
#[repr(Rust, packed(2))]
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

/// The time to allow for a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Expected {
    /// With a margin for costs that vary.
    pub(crate) padded: Nanos,
    pub(crate) bare: Nanos,
}

impl Expected {
    #[inline(always)]
    pub(crate) fn exactly(cost: Nanos) -> Self {
        Self { padded: cost, bare: cost }
    }

    #[inline]
    pub(crate) fn at_most(self, limit: Nanos) -> Self {
        Self { padded: self.padded.min(limit), bare: self.bare.min(limit) }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(Rust, packed(2))] // Every task has one, and fills the two bytes that padding would take.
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
    /// The evidence that it holds steps back needlessly, since the last that reached the peak.
    doubts: u8,
}

impl Estimate {
    pub(crate) const EMPTY: Self = {
        let none = TopTwo { first: 0, second: 0 };
        Self { recent: none, window: none, age: 0, low: 0, usual: 0, quiet: 0, doubts: 0 }
    };

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.recent.first == 0
    }

    /// Whether it rests on more than one step.
    #[inline]
    pub(crate) fn is_confirmed(&self) -> bool {
        self.recent.second != 0
    }

    /// Whether steps are known to be too small to learn from one by one.
    #[inline]
    pub(crate) fn is_tiny(&self) -> bool {
        self.is_confirmed() && self.peak() < TINY
    }

    /// Whether they are as a rule, whatever outliers it remembers. On a busy machine, the OS gives
    /// almost every task a few of those.
    #[inline]
    pub(crate) fn is_mostly_tiny(&self) -> bool {
        self.is_confirmed() && self.peak().min(self.usual.into()) < TINY
    }

    /// How much older a step of `cost` makes it.
    #[inline]
    pub(crate) fn ageing(&self, cost: Nanos) -> Nanos {
        cost.max((self.span() / WINDOW_STEPS).into())
    }

    #[inline]
    fn span(&self) -> u32 {
        self.recent.first.saturating_mul(WINDOW_PEAKS).min(WINDOW_WORK)
    }

    #[inline]
    pub(crate) fn record(&mut self, cost: Nanos) {
        self.record_run(cost, cost);
    }

    /// Counts `work` toward forgetting, and learns nothing else from it.
    #[inline(always)]
    pub(crate) fn age_by(&mut self, work: Nanos) {
        self.age = self.age.saturating_add(narrow(work));
    }

    /// Records a step of `cost`, which a run of tiny ones that took `run` led up to.
    #[inline]
    pub(crate) fn record_after_run(&mut self, run: Nanos, cost: Nanos) {
        if run > 0 {
            self.record_run(0, run);
        }
        self.record(cost);
    }

    /// Records a run of steps that cost `each` and took `total` together.
    #[inline]
    fn record_run(&mut self, each: Nanos, total: Nanos) {
        let cost = narrow(each).max(1);
        self.low = cost.min(if self.quiet == 0 { self.usual } else { self.low });
        if cost >= self.usual / 2 || self.quiet == RARE_AFTER {
            (self.usual, self.quiet) = (cost, 0);
        } else {
            self.quiet += 1;
        }
        if cost >= self.recent.second {
            self.doubts = 0;
        }
        self.recent.insert(cost);
        self.window.insert(cost);

        self.age_by(self.ageing(total));
        let least = if (TINY as u32..SMALL).contains(&cost) { cost * SMALL_STEPS } else { 0 };
        if self.age >= self.span().max(least) && self.window.second != 0 {
            self.recent = std::mem::take(&mut self.window);
            self.age = 0;
        }
    }

    /// Learns from a step of `cost` that it had held back. Says whether enough of those in a row
    /// have been needless that it is time to [`revise`](Self::revise).
    pub(crate) fn doubt(&mut self, trial: Trial, cost: Nanos) -> bool {
        let needless = cost <= trial.room && cost < self.peak();
        let doubts = if needless { self.doubts + if trial.excused { 4 } else { 1 } } else { 0 };
        self.doubts = if doubts < MAX_DOUBTS { doubts } else { 0 };
        doubts >= MAX_DOUBTS
    }

    /// Believes `cost` instead of a larger peak. The old peak counts as having been seen once, so
    /// one more such step restores it.
    pub(crate) fn revise(&mut self, cost: Nanos) {
        let cost = narrow(cost).max(1);
        if self.peak() > cost.into() {
            (self.recent.second, self.window, self.age) = (cost, TopTwo::default(), 0);
            (self.low, self.usual, self.quiet) = (cost, cost, 0);
        }
    }

    /// The largest recent cost, even if that was a hiccup.
    #[inline]
    pub(crate) fn largest(&self) -> Nanos {
        self.recent.first.into()
    }

    /// The largest cost that is believed.
    #[inline]
    pub(crate) fn peak(&self) -> Nanos {
        Nanos::from(if self.is_confirmed() { self.recent.second } else { self.recent.first })
    }

    /// The time to allow for the next step, in a tick that is `budget` long.
    #[inline]
    pub(crate) fn expected(&self, budget: Nanos) -> Expected {
        let peak = self.peak();
        // Costs that vary may top their peak a little. Costs that never vary need no margin.
        let margin = (peak / 16).min(peak.saturating_sub(self.low.into()));
        let expected = Expected { padded: peak + margin, bare: peak };
        let (usual, half) = (Nanos::from(self.usual), budget / 2);
        if expected.padded > budget {
            // No tick has room for the peak, so waiting for room would only starve the small steps.
            Expected::exactly(usual.min(half).max(self.low.into()))
        } else if usual < peak / 2 {
            expected.at_most(half)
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
    use crate::base::NEVER;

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
                estimate.expected(NEVER).padded < large
            })
            .expect("an outlier is forgotten in the end")
    }

    #[test]
    fn one_step_is_trusted_with_a_margin() {
        assert!(after([]).is_empty());
        assert!(!after([0]).is_empty());
        assert!(!after([1_600]).is_confirmed());
        assert_eq!(after([1_600]).expected(NEVER).padded, 1_700);
    }

    #[test]
    fn steady_costs_are_expected_exactly() {
        for steps in 2..200 {
            assert_eq!(after(vec![500; steps]).expected(NEVER).padded, 500);
        }
    }

    #[test]
    fn the_margin_is_the_spread_up_to_a_sixteenth() {
        assert_eq!(after([1_600, 1_600, 1_590]).expected(NEVER).padded, 1_610);
        assert_eq!(after([1_600, 1_600, 10]).expected(NEVER).padded, 1_700);
    }

    #[test]
    fn one_hiccup_is_ignored_wherever_it_falls() {
        for at in 0..100 {
            let costs = (0..=at.max(1)).map(|n| if n == at { u64::MAX } else { 10_000 });
            assert_eq!(after(costs).expected(NEVER).padded, 10_000, "hiccup at {at}");
        }
    }

    #[test]
    fn an_outlier_that_recurs_stays_expected() {
        let mut estimate = Estimate::default();
        for step in 0..10_000 {
            estimate.record(if step % 400 == 0 { 900_000 } else { 10_000 });
            assert!(step < 400 || estimate.expected(NEVER).padded >= 900_000, "step {step}");
        }
    }

    #[test]
    fn an_outlier_is_forgotten_after_two_windows() {
        assert_eq!(steps_to_forget(1_000, 500), 28 + 32, "by peaks");
        assert_eq!(steps_to_forget(4_000_000, 1_000_000), 8 + 16, "by work");
        assert_eq!(steps_to_forget(32_000, 1), 896 + 1_024, "by steps");
    }

    #[test]
    fn it_takes_several_needless_waits_in_a_row_to_doubt_it() {
        let mut estimate = after([1_600, 1_600]);
        let excused = Trial { room: 1_000, excused: true };
        let doubts = [10, 1_001, 10, 1_000, 10].map(|cost| estimate.doubt(excused, cost));
        assert_eq!(doubts, [false, false, false, true, false]);
        estimate.record(1_600);
        let waited = Trial { room: 2_000, excused: false };
        assert_eq!((1..20).find(|_| estimate.doubt(waited, 1_599)), Some(8));
        assert_eq!((1..20).find(|_| estimate.doubt(waited, 1_600)), None);
    }

    #[test]
    fn one_large_step_undoes_a_revision() {
        let mut estimate = after([1_600, 1_600]);
        estimate.revise(1_700);
        assert_eq!(estimate.expected(NEVER), Expected::exactly(1_600));
        estimate.revise(100);
        assert_eq!(estimate.expected(NEVER), Expected::exactly(100));
        estimate.record(1_600);
        assert_eq!(estimate.expected(NEVER), Expected { padded: 1_700, bare: 1_600 });
    }

    #[test]
    fn a_run_of_tiny_steps_ages_by_its_total() {
        let mut estimate = after([1_000, 1_000]);
        (0..3).for_each(|_| estimate.record_run(1, 32_000));
        assert_eq!(estimate.expected(NEVER).padded, 1);
    }

    #[test]
    fn tiny_steps_are_the_rule_again_soon_after_outliers() {
        let then_tiny = |steps| after([vec![50_000; 2], vec![100; steps]].concat());
        assert_eq!([8, 9].map(|steps| then_tiny(steps).is_mostly_tiny()), [false, true]);
        let estimate = then_tiny(9);
        assert!(!estimate.is_tiny());
    }

    #[test]
    fn a_peak_beyond_the_budget_counts_only_when_it_is_the_rule() {
        assert_eq!(after([3_000, 3_000]).expected(2_000).padded, 3_000);
        assert_eq!(after([3_000, 10, 3_000]).expected(2_000).padded, 1_000);
        assert_eq!(after([1_600, 10, 1_600]).expected(1_700).padded, 1_700);
    }

    #[test]
    fn a_rare_outlier_gets_half_the_budget_and_none_if_it_cannot_fit() {
        let then_small = |large, steps| {
            after([vec![large; 2], vec![100; steps]].concat()).expected(2_000).padded
        };
        assert_eq!([then_small(1_600, 8), then_small(1_600, 9)], [1_700, 1_000]);
        assert_eq!([then_small(3_000, 8), then_small(3_000, 9)], [1_000, 100]);
        assert_eq!(then_small(800, 9), 850);
        assert_eq!(
            after([1_600, 1_600, 800]).expected(2_000).padded,
            1_700,
            "half the peak is not small"
        );
        assert_eq!(after([1_600, 1_600, 800, 400]).expected(2_000).padded, 1_000);
    }
}
