//! The classes of the steps that begin at one site in one way.

use std::ops::Range;

use super::batch::Batch;
use super::class::Class;
use super::histogram::Histogram;
use super::site::{POOLED, SIZED};
use super::{Counts, Recent, Step, Terms};
use crate::base::{NEVER, Nanos};

/// The steps that begin at one site in one way.
#[derive(Clone, Default)]
pub(super) struct Classes {
    pub(super) counts: Counts,

    /// By band. The `POOLED` one learns from all whose class is young, and stands in for those.
    classes: Vec<Option<Box<Class>>>,
}

impl Classes {
    #[inline]
    fn get(&mut self, band: u8) -> Option<&mut Class> {
        self.classes.get_mut(usize::from(band))?.as_deref_mut()
    }

    #[inline]
    pub(super) fn expected(&mut self, step: Step, recent: &Recent, terms: Terms) -> Nanos {
        match self.get(step.band(recent)) {
            Some(class) if class.is_mature() && step.size <= class.largest_size() => {
                // A class may forget a steady task that is rare in it. The limit lets the class
                // correct a task whose own costs are stale.
                let room = class.room(terms);
                let own = if step.is_sized() { 0 } else { recent.steady_at(step.site()) };
                room.max(own.min(2 * room))
            }
            _ => self.guess(step, recent, terms),
        }
    }

    /// For a step whose class has seen few like it.
    #[inline(never)]
    fn guess(&mut self, step: Step, recent: &Recent, terms: Terms) -> Nanos {
        let band = step.band(recent);
        // With no limit, large tasks would keep a small one from the steps that show it to be small.
        let most = recent.worst_case_at(step.site()).filter(|_| !step.is_sized()).unwrap_or(NEVER);
        let pooled = self.get(POOLED).map(|pooled| pooled.room(terms).min(most));
        let in_proportion = |class: &mut Class| {
            let growth = if step.is_sized() { step.size / class.largest_size() } else { 1.0 };
            // Like any cost, it is a few seconds at most, so that it fits a tick with no deadline.
            Nanos::from((class.room(terms) as f64 * f64::from(growth.max(1.0))) as u32)
        };
        if let Some(class) = self.get(band) {
            let feared = if class.is_mature() { 0 } else { class.worst_case() };
            // A rare outlier elsewhere is no reason to wait for more than it would.
            return in_proportion(class).max(pooled.unwrap_or(0).min(feared).min(terms.scale / 2));
        }
        if step.is_sized() {
            let end = self.classes.len() as u8;
            let mut used =
                |bands: Range<u8>| Vec::from_iter(bands.filter(|&it| self.get(it).is_some()));
            let nearest = [used(SIZED..band).last().copied(), used(band..end).first().copied()];
            let guesses =
                nearest.into_iter().flatten().filter_map(|it| self.get(it).map(in_proportion));
            if let Some(guess) = guesses.min() {
                return guess;
            }
        }
        // Where nobody has been, the task's last step is a hint, but no reason to starve.
        let hint = if step.is_await() { recent.last() } else { 0 };
        pooled.unwrap_or(hint.min(terms.scale / 2))
    }

    /// Learns from so many steps of one cost. Returns their class, if that is mature.
    #[inline(always)]
    pub(super) fn record(
        &mut self,
        band: u8,
        (cost, count): (u32, u32),
        size: f32,
    ) -> Option<&mut Class> {
        if !self.get(band).is_some_and(|class| class.is_mature()) {
            self.record_young(band, cost, count, size);
            return None;
        }
        let class = self.get(band)?;
        class.record(cost, count, size);
        Some(class)
    }

    #[inline(never)]
    pub(super) fn record_batch(&mut self, &Batch { band, count, total, largest, .. }: &Batch) {
        self.counts.add(Counts { steps: count.into(), total: total.into(), ..Counts::default() });
        self.record(band, (largest, count), 0.0);
    }

    #[inline(never)]
    fn record_young(&mut self, band: u8, cost: u32, count: u32, size: f32) {
        self.classes.resize(self.classes.len().max(usize::from(band.max(POOLED)) + 1), None);
        for band in [band, POOLED] {
            self.classes[usize::from(band)].get_or_insert_default().record(cost, count, size);
        }
    }

    /// The median cost, and the most that is allowed for any class.
    pub(super) fn summary(&mut self, terms: Terms) -> (Nanos, Nanos) {
        let (mut all, mut allowed) = (Histogram::default(), 0);
        for band in (0..self.classes.len() as u8).filter(|&band| band != POOLED) {
            let Some(class) = self.get(band) else { continue };
            class.costs().iter().for_each(|bucket| all.add(bucket.largest, bucket.count));
            allowed = allowed.max(class.room(terms));
        }
        (all.median().into(), allowed)
    }
}
