//! One task's own costs, beside those that it shares with other tasks at the same sites.

use crate::base::{NEVER, Nanos};

use super::{Estimate, Expected, Site, SiteKey, Trial};

/// Steps elsewhere, in a row, after which the remembered site is taken to be behind the task.
const PATIENCE: u8 = 8;

/// Tasks from one line may differ a hundredfold in cost, so each keeps an estimate of its own. To
/// stay small it keeps one only, for about its costliest site. That also bounds the other sites that
/// it has passed. Within that bound, and everywhere else, the site's shared estimate is used.
#[repr(C)] // See `Slot`.
pub(crate) struct History {
    own: Estimate,
    /// A bit for each site whose steps have cost less than twice `own`. A task's sites are mostly
    /// numbered in a row, so they seldom share one.
    bounded: u16,
    site: Option<SiteKey>,
    /// The task's steps at `site` are mostly tiny, and the last that it learned from was there.
    is_tiny: bool,
    misses: u8,
    /// The site's revision when `own` last learned. See [`Site::revised_since`].
    revision: u8,
}

impl History {
    pub(crate) const EMPTY: Self = Self {
        own: Estimate::EMPTY,
        site: None,
        is_tiny: false,
        bounded: 0,
        misses: 0,
        revision: 0,
    };

    /// The time to allow for this task's next step at `key`, where no tick has more than `budget`.
    #[inline(always)]
    pub(crate) fn expected<'a>(
        &self,
        key: SiteKey,
        site: impl FnOnce() -> &'a Site,
        budget: Nanos,
    ) -> Expected {
        if self.is_tiny_at(key) && self.own.is_tiny() {
            return Expected::exactly(self.own.peak());
        }
        let site = site();
        if site.estimate().is_tiny() && self.own.is_empty() {
            return Expected::exactly(site.estimate().peak());
        }
        self.work_out(key, site, budget)
    }

    /// The estimate for the site that `is_tiny_at` is true of.
    pub(crate) fn own(&self) -> &Estimate {
        &self.own
    }

    #[inline]
    fn work_out(&self, key: SiteKey, site: &Site, budget: Nanos) -> Expected {
        let shared = site.estimate();
        if self.site == Some(key) {
            let own = self.own.expected(budget);
            let own = site.revised_since(self.revision).map_or(own, |cost| own.at_most(cost));
            if self.own.is_confirmed() { own } else { own.max(shared.expected(budget)) }
        } else if shared.is_empty() {
            // Nobody has been here yet. The task's other steps are a hint, but no reason to starve.
            self.own.expected(budget).at_most(budget / 2)
        } else if self.bounded & bit(key) != 0 && self.own.is_confirmed() {
            // A cost that the site has seen only once may well have been this task's.
            let own_kind = Some(shared.largest()).filter(|&cost| cost <= self.own.peak());
            let expected = shared
                .expected(budget)
                .max(Expected::exactly(own_kind.unwrap_or(0).min(budget / 2)));
            expected.at_most(self.bound())
        } else {
            shared.expected(budget)
        }
    }

    #[inline]
    fn bound(&self) -> Nanos {
        self.own.expected(NEVER).padded * 2
    }

    #[inline(always)]
    pub(crate) fn is_tiny_at(&self, site: SiteKey) -> bool {
        self.is_tiny && self.site == Some(site)
    }

    /// Whether a tiny step at `key` is no news: the task's own estimate is tiny, and either is for that
    /// site, or bounds it while the shared one is tiny too.
    #[inline(always)]
    pub(crate) fn knows_tiny<'a>(&self, key: SiteKey, site: impl FnOnce() -> &'a Site) -> bool {
        let is_bounded = || self.bounded & bit(key) != 0 && site().estimate().is_tiny();
        self.is_tiny && self.own.is_tiny() && (self.site == Some(key) || is_bounded())
    }

    /// A first step never comes again, but it is a hint of what the task's other steps cost.
    #[inline]
    pub(crate) fn first_step(&mut self, cost: Nanos) {
        self.own.record(cost);
    }

    /// Learns from a step of `cost`, which a run of tiny ones that took `run` led up to.
    #[inline]
    pub(crate) fn record(&mut self, key: SiteKey, site: &mut Site, run: Nanos, cost: Nanos) {
        self.is_tiny = false;
        if self.site != Some(key) {
            self.misses += 1;
            // A mere hint gives way to anything of its own order.
            let to_beat = if self.site.is_some() { self.bound() } else { self.bound() / 4 };
            if self.misses < PATIENCE && cost < to_beat {
                self.bounded |= self.site.map_or(0, |_| bit(key));
                return;
            }
            *self = Self { site: Some(key), revision: site.revision(), ..Self::EMPTY };
        } else if site.revised_since(self.revision).is_some() {
            self.own.revise(cost);
            self.revision = site.test_revision(cost);
        }
        self.misses = 0;
        self.own.record_after_run(run, cost);
        self.is_tiny = self.own.is_mostly_tiny();
    }

    /// For a step of `cost` that was held back; see [`Estimate::doubt`].
    pub(crate) fn doubt(&mut self, key: SiteKey, trial: Trial, cost: Nanos) {
        if self.site == Some(key) && self.own.doubt(trial, cost) {
            self.own.revise(cost);
        }
    }
}

#[inline]
fn bit(site: SiteKey) -> u16 {
    1 << (site.index() % 16)
}

#[cfg(test)]
mod tests;
