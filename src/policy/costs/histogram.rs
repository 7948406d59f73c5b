//! Costs, counted in buckets of a quarter of an octave.

/// The bucket of a cost. The first eight divide 512 ns evenly.
#[inline]
pub(super) fn bucket_of(cost: u32) -> u32 {
    let shift = width_bits(cost);
    (shift - 6) * 4 + (cost >> shift)
}

/// The logarithm of the width of a cost's bucket.
#[inline]
fn width_bits(cost: u32) -> u32 {
    (cost | 256).ilog2() - 2
}

#[derive(Clone, Copy, Default)]
pub(super) struct Bucket {
    pub(super) count: u32,
    /// So a steady cost is known exactly.
    pub(super) largest: u32,
    total: u64,
}

impl Bucket {
    fn mean(self) -> u32 {
        self.total.checked_div(self.count.into()).map_or(0, |it| it.min(self.largest.into()) as u32)
    }

    /// Its costs as a few that are spread evenly around their mean, largest first, each with its part
    /// of the count. So costs that pile up at a cap are not taken for smaller ones.
    pub(super) fn spread(self) -> impl Iterator<Item = (u32, f64)> {
        const PARTS: u32 = 4;
        let above_floor = self.largest % (1 << width_bits(self.largest));
        let gap = (2 * (self.largest - self.mean())).min(above_floor) / PARTS;
        let count = f64::from(self.count) / f64::from(PARTS);
        (0..PARTS).map(move |part| (self.largest - part * gap, count))
    }

    /// So many of its costs, none of which is above `limit`.
    fn cut_to(self, count: u32, limit: u32) -> Self {
        let total = u64::from(self.mean().min(limit)) * u64::from(count);
        if count == 0 { Self::default() } else { Self { count, largest: limit, total } }
    }
}

#[derive(Clone, Default)]
pub(super) struct Histogram {
    /// From the bucket numbered `first`, and only as many as have been used.
    buckets: Vec<Bucket>,
    first: u32,
}

impl Histogram {
    #[inline]
    pub(super) fn add(&mut self, cost: u32, count: u32) {
        let number = bucket_of(cost);
        let bucket = match self.buckets.get_mut(number.wrapping_sub(self.first) as usize) {
            Some(bucket) => bucket,
            None => self.widen(number),
        };
        bucket.count = bucket.count.saturating_add(count);
        bucket.total = bucket.total.wrapping_add(u64::from(cost) * u64::from(count));
        bucket.largest = bucket.largest.max(cost);
    }

    #[cold]
    fn widen(&mut self, number: u32) -> &mut Bucket {
        if self.buckets.is_empty() {
            self.first = number;
        }
        let missing = self.first.saturating_sub(number);
        self.buckets.splice(..0, (0..missing).map(|_| Bucket::default()));
        self.first -= missing;
        let index = (number - self.first) as usize;
        self.buckets.resize(self.buckets.len().max(index + 1), Bucket::default());
        &mut self.buckets[index]
    }

    /// The buckets that are in use, costliest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = Bucket> + Clone {
        self.buckets.iter().rev().copied().filter(|bucket| bucket.count > 0)
    }

    pub(super) fn count(&self) -> u64 {
        self.buckets.iter().map(|bucket| u64::from(bucket.count)).sum()
    }

    /// The cost that is left on top once so many of the largest are `skipped`, or else the smallest.
    pub(super) fn below_top(&self, mut skipped: u64) -> u32 {
        let mut cost = 0;
        for bucket in self.iter() {
            cost = bucket.largest;
            let Some(rest) = skipped.checked_sub(bucket.count.into()) else { break };
            skipped = rest;
        }
        cost
    }

    pub(super) fn median(&self) -> u32 {
        self.below_top(self.count() / 2)
    }

    pub(super) fn halve(&mut self) {
        for bucket in &mut self.buckets {
            *bucket = bucket.cut_to(bucket.count / 2, bucket.largest);
        }
    }

    /// Forgets the costs that are above `kept`, up to `limit`.
    pub(super) fn forget(&mut self, kept: u32, limit: u32) {
        for bucket in self.buckets.iter_mut().filter(|it| it.largest > kept && it.largest <= limit)
        {
            let is_shared = bucket_of(bucket.largest) == bucket_of(kept);
            *bucket = bucket.cut_to(if is_shared { bucket.count } else { 0 }, kept);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(costs: &[(u32, u32)]) -> Histogram {
        let mut histogram = Histogram::default();
        costs.iter().for_each(|&(cost, count)| histogram.add(cost, count));
        histogram
    }

    fn listed(histogram: &Histogram) -> Vec<(u32, u32)> {
        histogram.iter().map(|bucket| (bucket.largest, bucket.count)).collect()
    }

    #[test]
    fn buckets_rise_with_the_cost_by_a_quarter_at_most() {
        let firsts = (512..2_049).filter(|&cost| bucket_of(cost) == bucket_of(cost - 1) + 1);
        assert!(firsts.eq([512, 640, 768, 896, 1_024, 1_280, 1_536, 1_792, 2_048]));
        assert_eq!([0, u32::MAX].map(bucket_of), [0, 99]);
    }

    #[test]
    fn costs_are_ranked_whatever_order_they_came_in() {
        let histogram = of(&[(5_000, 2), (100, 3), (90_000, 1), (5_100, 1)]);
        assert_eq!(listed(&histogram), [(90_000, 1), (5_100, 3), (100, 3)]);
        let ranked = [0, 1, 3, 4, 99].map(|skipped| histogram.below_top(skipped));
        assert_eq!(ranked, [90_000, 5_100, 5_100, 100, 100]);
    }

    #[test]
    fn a_bucket_that_empties_forgets_its_largest() {
        let mut histogram = of(&[(5_100, 1), (100, 4)]);
        histogram.halve();
        histogram.add(5_000, 1);
        assert_eq!(listed(&histogram), [(5_000, 1), (100, 2)]);
    }

    #[test]
    fn forgetting_leaves_what_is_smaller_and_what_is_far_larger() {
        let mut histogram = of(&[(100, 1), (5_100, 2), (8_000, 3), (90_000, 1)]);
        histogram.forget(4_200, 16_000);
        assert_eq!(listed(&histogram), [(90_000, 1), (4_200, 2), (100, 1)]);
    }
}
