//! One task's own costs, beside those that it shares with its source lines.

use super::{Estimate, NEVER, Nanos};

/// Steps elsewhere, in a row, after which the remembered site is taken to be behind the task.
const PATIENCE: u8 = 8;

/// Tasks from one line may differ a hundredfold in cost, so each keeps an estimate of its own. To
/// stay small it keeps one only, for about its costliest site. That also bounds the other sites that
/// it has passed. Within that bound, and everywhere else, the shared estimate is used.
pub(crate) struct History<S> {
    own: Estimate,
    site: Option<S>,
    /// A bit for each site whose steps have cost less than twice `own`. A task's sites are mostly
    /// numbered in a row, so they seldom share one.
    bounded: u16,
    misses: u8,
}

impl<S> Default for History<S> {
    fn default() -> Self {
        Self { own: Estimate::default(), site: None, bounded: 0, misses: 0 }
    }
}

impl<S: Copy + PartialEq + Into<usize>> History<S> {
    /// The time to allow for this task's next step at `site`.
    #[inline]
    pub(crate) fn expected<'a>(
        &self,
        site: S,
        shared: impl Fn() -> &'a Estimate,
        budget: Nanos,
    ) -> Nanos {
        if self.site == Some(site) {
            let own = self.own.expected(budget);
            if self.own.is_confirmed() { own } else { own.max(shared().expected(budget)) }
        } else if shared().is_empty() {
            // Nobody has been here yet. The task's other steps are a hint, but no reason to starve.
            self.own.expected(budget).min(budget / 2)
        } else if self.bounded & bit(site) != 0 && self.own.is_confirmed() {
            shared().expected(budget).min(self.bound())
        } else {
            shared().expected(budget)
        }
    }

    #[inline]
    fn bound(&self) -> Nanos {
        self.own.expected(NEVER) * 2
    }

    /// Whether this task's steps at `site` are known to cost less than `bound`.
    #[inline]
    pub(crate) fn is_below(&self, site: S, bound: Nanos) -> bool {
        self.site == Some(site)
            && self.misses == 0
            && self.own.is_confirmed()
            && self.own.peak() < bound
    }

    /// A first step never comes again, but it is a hint of what the task's other steps cost.
    #[inline]
    pub(crate) fn first_step(&mut self, cost: Nanos) {
        self.own.record(cost);
    }

    /// The estimate that a step of `cost` at `site` should be recorded in, if the task keeps one.
    #[inline]
    pub(crate) fn estimate_for(&mut self, site: S, cost: Nanos) -> Option<&mut Estimate> {
        if self.site != Some(site) {
            self.misses += 1;
            // A mere hint gives way to anything of its own order.
            let to_beat = if self.site.is_some() { self.bound() } else { self.bound() / 4 };
            if self.misses < PATIENCE && cost < to_beat {
                self.bounded |= self.site.map_or(0, |_| bit(site));
                return None;
            }
            *self = Self { site: Some(site), ..Self::default() };
        }
        self.misses = 0;
        Some(&mut self.own)
    }
}

#[inline]
fn bit(site: impl Into<usize>) -> u16 {
    1 << (site.into() % 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUDGET: Nanos = 2_000;

    fn steady(cost: Nanos) -> Estimate {
        let mut estimate = Estimate::default();
        (0..2).for_each(|_| estimate.record(cost));
        estimate
    }

    fn record(history: &mut History<u8>, site: u8, cost: Nanos, times: u8) {
        for _ in 0..times {
            if let Some(own) = history.estimate_for(site, cost) {
                own.record(cost);
            }
        }
    }

    #[test]
    fn a_task_borrows_its_lines_history_until_it_has_its_own() {
        let (mut history, shared) = (History::default(), steady(500));
        assert_eq!(history.expected(b'a', || &shared, BUDGET), 500);
        record(&mut history, b'a', 5, 1);
        assert_eq!(history.expected(b'a', || &shared, BUDGET), 500);
        record(&mut history, b'a', 5, 1);
        assert_eq!(history.expected(b'a', || &shared, BUDGET), 5);
        assert_eq!(history.expected(b'b', || &shared, BUDGET), 500);
    }

    #[test]
    fn an_unknown_line_is_guessed_from_the_task_up_to_half_the_budget() {
        for (cost, guess) in [(300, 300), (1_500, 1_000)] {
            let (mut history, empty) = (History::default(), Estimate::default());
            record(&mut history, b'a', cost, 2);
            assert_eq!(history.expected(b'b', || &empty, BUDGET), guess);
        }
    }

    #[test]
    fn a_first_step_is_a_hint_until_a_similar_step_replaces_it() {
        let (mut history, empty) = (History::default(), Estimate::default());
        history.first_step(640);
        record(&mut history, b'a', 339, 1);
        assert_eq!(history.expected(b'b', || &empty, BUDGET), 680);
        record(&mut history, b'b', 340, 2);
        let shared = steady(900);
        assert_eq!(history.expected(b'b', || &shared, BUDGET), 340);
    }

    #[test]
    fn steps_are_known_to_be_small_only_at_the_confirmed_current_site() {
        let mut history = History::default();
        record(&mut history, b'a', 50, 1);
        assert!(!history.is_below(b'a', 100));
        record(&mut history, b'a', 50, 1);
        assert!(
            history.is_below(b'a', 51)
                && !history.is_below(b'a', 50)
                && !history.is_below(b'b', 51)
        );
        record(&mut history, b'b', 1, 1);
        assert!(!history.is_below(b'a', 51), "a step here has to be counted, to clear the miss");
    }

    #[test]
    fn the_costliest_site_is_kept_while_the_task_returns_to_it() {
        let (mut history, shared) = (History::default(), steady(50));
        for _ in 0..5 {
            record(&mut history, b'a', 900, 1);
            record(&mut history, b'b', 10, PATIENCE - 1);
        }
        assert_eq!(history.expected(b'a', || &shared, BUDGET), 900);
        record(&mut history, b'b', 10, 2);
        assert_eq!(history.expected(b'b', || &shared, BUDGET), 10);
        record(&mut history, b'c', 20, 2);
        assert_eq!(history.expected(b'c', || &shared, BUDGET), 20, "twice the cost takes over");
        assert!(history.is_below(b'c', 21));
    }

    #[test]
    fn the_kept_site_bounds_the_others_that_the_task_has_passed() {
        let (mut history, shared) = (History::default(), steady(500));
        history.first_step(100);
        record(&mut history, b'c', 1, 1);
        record(&mut history, b'a', 80, 1);
        record(&mut history, b'b', 100, 2);
        assert_eq!(history.expected(b'b', || &shared, BUDGET), 500, "one step is no bound");
        record(&mut history, b'a', 80, 1);
        let expected = [b'a', b'b', b'c'].map(|site| history.expected(site, || &shared, BUDGET));
        assert_eq!(expected, [80, 160, 500]);
    }
}
