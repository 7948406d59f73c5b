//! The costs of one class of steps, and the room that they call for.
//!
//! If steps start while `room` is left, the chance that a full frame ends late is about the part of
//! their time that lies beyond `room`. A class asks for the least room that keeps this under a third
//! of the miss rate, since several classes may each try the gap at the end of a frame. A percentile
//! would not do, as it weighs a step of 10 ms like one of 100 µs.

use super::histogram::{Bucket, Histogram, bucket_of};
use super::{TINY, Terms, narrow, worst_case};
use crate::base::Nanos;

/// With fewer samples than this, a class cannot be relied on alone.
const MATURE: u32 = 16;
/// Beside so many others, a single large cost is no reason to fear more.
const OUTVOTES_ONE: u32 = 3;

/// Counts are halved after this much work.
const HALF_LIFE: Nanos = 400_000_000;
/// A loop of tiny steps collects every interruption by the OS, so it forgets sooner.
const TINY_HALF_LIFE: Nanos = 16_000_000;

/// The room is worked out again after this many steps at the latest.
const REVIEW_AFTER: u32 = 256;

/// A step is rare if fewer than one in this many are as large.
const RARE: u64 = 5;

/// Room of one part in this many of the budget is nearly free.
const NEARLY_FREE: Nanos = 128;

/// A run of small steps is no luck once it should have held this many large ones.
const MISSING_STEPS: u64 = 6;
/// The shortest run that can show that.
const SHORTEST_RUN: u32 = 8;

#[derive(Clone, Default)]
pub(super) struct Class {
    costs: Histogram,
    samples: u32,
    /// The work since the counts were halved.
    age: Nanos,
    /// The room that its costs call for, and what it is given of that.
    need: u32,
    room: u32,
    /// The scale that those are for, or zero when they are out of date.
    scale: Nanos,
    review_in: u32,
    /// The steps in a row that have not needed the room, and the largest of them.
    run: u32,
    run_largest: u32,
    /// No run that is shorter than this is believed. It grows with each that was.
    patience: u32,
    largest_size: f32,
}

impl Class {
    #[inline]
    pub(super) fn is_mature(&self) -> bool {
        self.samples >= MATURE
    }

    pub(super) fn costs(&self) -> &Histogram {
        &self.costs
    }

    pub(super) fn largest_size(&self) -> f32 {
        self.largest_size
    }

    /// The most that a class with few samples has to fear.
    pub(super) fn worst_case(&self) -> Nanos {
        let hiccups = u64::from(self.samples > OUTVOTES_ONE);
        let [largest, least] =
            [hiccups, u64::MAX].map(|rank| Nanos::from(self.costs.below_top(rank)));
        worst_case(if self.samples == 1 { 0 } else { least }, largest)
    }

    /// Learns from `count` steps that each had this `cost` and `size`.
    #[inline(always)]
    pub(super) fn record(&mut self, cost: u32, count: u32, size: f32) {
        self.costs.add(cost, count);
        self.samples = self.samples.saturating_add(count);
        self.age += Nanos::from(cost) * Nanos::from(count);
        if size > self.largest_size {
            self.largest_size = size;
        }
        self.review_in = self.review_in.saturating_sub(count);
        if self.review_in == 0 || cost > self.need {
            self.scale = 0;
        }
        if cost >= self.need - self.need / 32 {
            (self.run, self.run_largest) = (0, 0);
        } else {
            (self.run, self.run_largest) =
                (self.run.saturating_add(count), self.run_largest.max(cost));
            if self.run % SHORTEST_RUN < count && self.run >= self.patience {
                self.forget_if_cheaper();
            }
        }
    }

    /// A stale estimate keeps tasks from the very steps that would wear it away. So large costs are
    /// dropped at once when a run without them is too long to be luck.
    fn forget_if_cheaper(&mut self) {
        let (count, run) = (self.costs.count(), u64::from(self.run));
        // A bucket cannot tell which of its costs were larger, unless nearly all are in it.
        let is_larger = |bucket: &Bucket| {
            bucket_of(bucket.largest) > bucket_of(self.run_largest)
                || bucket.largest >= self.need && u64::from(bucket.count) * 2 > count
        };
        let larger: u64 =
            self.costs.iter().take_while(is_larger).map(|it| u64::from(it.count)).sum();
        if larger * run >= MISSING_STEPS * count.saturating_sub(run).max(larger) {
            self.costs.forget(self.run_largest, self.need.saturating_mul(2));
            self.patience = self.run.saturating_mul(3);
            (self.run, self.run_largest, self.scale) = (0, 0, 0);
        }
    }

    /// The time to allow for the next step.
    #[inline]
    pub(super) fn room(&mut self, terms: Terms) -> Nanos {
        if self.scale != terms.scale {
            self.review(terms);
        }
        self.room.into()
    }

    #[inline(never)]
    fn review(&mut self, terms: Terms) {
        let count = self.costs.count();
        let half_life = if self.age < count * TINY { TINY_HALF_LIFE } else { HALF_LIFE };
        if self.age >= half_life && self.is_mature() && count >= MATURE.into() {
            self.costs.halve();
            (self.age, self.patience) = (0, self.patience - self.patience / 4);
        }
        let (need, room) = self.work_out(terms);
        (self.need, self.room, self.scale) = (narrow(need), narrow(room), terms.scale);
        let half_lives = (HALF_LIFE / 4 / need.max(1)).min(REVIEW_AFTER.into()) as u32;
        self.review_in = (self.samples / MATURE).min(half_lives);
    }

    /// The room that the costs call for, and what they are given.
    fn work_out(&self, terms: Terms) -> (Nanos, Nanos) {
        let count = self.costs.count();
        let [median, common] =
            [count / 2, (count / RARE).max(1)].map(|rank| Nanos::from(self.costs.below_top(rank)));
        if median > terms.scale {
            return (median, median);
        }
        // Room is wasted while no outlier comes, and on a busy machine the outlier is the OS.
        let (need, half) = (self.need_of_those_that_fit(terms), terms.scale / 2);
        if common > terms.scale {
            (need.max(half), half.max(median))
        } else {
            (need, need.min(common.max(half)))
        }
    }

    /// No room would help the other steps.
    fn need_of_those_that_fit(&self, Terms { scale, miss_rate }: Terms) -> Nanos {
        let mut buckets =
            self.costs.iter().filter(|it| Nanos::from(it.largest) <= scale).peekable();
        let total: u64 =
            buckets.clone().map(|it| u64::from(it.largest) * u64::from(it.count)).sum();
        // A cost that has been seen only once may have been a hiccup, unless the others vary widely.
        let second = buckets.clone().nth(1).map_or(0, |it| it.largest);
        let spread = second.saturating_sub(self.costs.median());
        let is_hiccup = |it: &Bucket| it.count == 1 && it.largest - second > spread / 2;
        let hiccup = buckets.next_if(is_hiccup).map(|it| it.largest);
        let Some(largest) = buckets.peek().map(|it| it.largest) else {
            return hiccup.unwrap_or(0).into();
        };

        let (mut need, mut above, mut excess) = (largest, 0.0, 0.0);
        for (cost, count) in buckets.flat_map(Bucket::spread) {
            excess += f64::from(need - cost) * above;
            if excess > total as f64 * miss_rate / 3.0 {
                break;
            }
            (need, above) = (cost, above + count);
        }
        let is_nearly_free = |cost: &u32| Nanos::from(cost - need) <= scale / NEARLY_FREE;
        hiccup.into_iter().chain([largest]).find(is_nearly_free).unwrap_or(need).into()
    }
}

#[cfg(test)]
mod tests;
