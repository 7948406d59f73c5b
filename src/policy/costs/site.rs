//! One place at which steps begin, and their classes.

use std::ops::Range;

use super::class::Class;
use super::histogram::Histogram;
use super::{Recent, Terms, narrow};
use crate::base::collections::Key;
use crate::base::label::Label;
use crate::base::{Line, Nanos};

pub(crate) type SiteKey = Key<Site>;

/// The bands of a site's classes. Those of the tasks' means come first, then this, then the sizes.
const POOLED: u8 = 24;
const SIZED: u8 = POOLED + 1;

/// How a step begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Entry {
    /// It is the task's first.
    Start,
    /// A waker has woken the task, which may do anything before it reaches a framewise await.
    Wake,
    /// It drops a cancelled task.
    Drop,
    Await,
}

/// All that is known of a step before it runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Step {
    pub(crate) site: SiteKey,
    pub(crate) entry: Entry,
    /// One more than the size that it was given, or zero.
    size: f32,
}

/// Names a class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ClassId(u64);

impl Step {
    #[inline]
    pub(crate) fn new(site: SiteKey, entry: Entry) -> Self {
        Self { site, entry, size: 0.0 }
    }

    #[inline]
    pub(crate) fn sized(self, size: usize) -> Self {
        Self { size: size as f32 + 1.0, ..self }
    }

    #[inline]
    pub(crate) fn is_sized(self) -> bool {
        self.size.to_bits() != 0
    }

    /// The exponent of a size and the first bit of its fraction make a band of half an octave.
    #[inline]
    fn band(self, recent: &Recent) -> u8 {
        let half_octaves = || (self.size.to_bits() - 1.0_f32.to_bits()) >> 22;
        if self.is_sized() { SIZED + half_octaves() as u8 } else { recent.band() }
    }

    pub(crate) fn class(self, recent: &Recent) -> ClassId {
        let (site, band) = (self.site.index() as u64, u64::from(self.band(recent)));
        ClassId(site << 16 | (self.entry as u64) << 8 | band)
    }
}

/// What has happened at a site, for the cost table.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub(crate) steps: u64,
    pub(crate) total: Nanos,
    pub(crate) held: u64,
    pub(crate) late: u64,
}

impl Counts {
    pub(crate) fn add(&mut self, other: Self) {
        self.steps += other.steps;
        self.total = self.total.saturating_add(other.total);
        self.held += other.held;
        self.late += other.late;
    }
}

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

    #[inline(always)]
    pub(super) fn expected(&mut self, step: Step, recent: &Recent, terms: Terms) -> Nanos {
        match self.get(step.band(recent)) {
            Some(class) if class.is_mature() && step.size <= class.largest_size() => {
                // A class may forget a steady task that is rare in it. The limit lets the class
                // correct a task whose own costs are stale.
                let room = class.room(terms);
                let own = if step.is_sized() { 0 } else { recent.steady_at(step.site) };
                room.max(own.min(2 * room))
            }
            _ => self.guess(step, recent, terms),
        }
    }

    /// For a step whose class has seen few like it.
    #[inline(never)]
    fn guess(&mut self, step: Step, recent: &Recent, terms: Terms) -> Nanos {
        let band = step.band(recent);
        let pooled = self.get(POOLED).map(|pooled| pooled.room(terms));
        let in_proportion = |class: &mut Class| {
            let growth = if step.is_sized() { step.size / class.largest_size() } else { 1.0 };
            (class.room(terms) as f64 * f64::from(growth.max(1.0))) as Nanos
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
        let hint = if step.entry == Entry::Await { recent.last() } else { 0 };
        pooled.unwrap_or(hint.min(terms.scale / 2))
    }

    #[inline(always)]
    pub(super) fn record(&mut self, step: Step, recent: &mut Recent, cost: Nanos, count: u32) {
        let (band, cost) = (step.band(recent), narrow(cost));
        match self.get(band) {
            Some(class) if class.is_mature() => class.record(cost, count, step.size),
            _ => self.record_young(band, cost, count, step.size),
        }
        recent.record(step, cost);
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

/// A line and a label, as reached by one type of future from one spawn line. That tells apart systems
/// that await in the same helper function, or that the same helper function spawns.
pub(crate) struct Site {
    pub(super) name: SiteName,
    at: Line,
    label: Option<Label>,
    spawned_at: Line,
    /// By [`Entry`].
    pub(super) classes: [Classes; 4],
}

/// The index of the origin, the address of the line, and the label's id.
pub(super) type SiteName = [u64; 3];

impl Site {
    pub(super) fn new(name: SiteName, at: Line, label: Option<Label>, spawned_at: Line) -> Self {
        Self { name, at, label, spawned_at, classes: Default::default() }
    }

    #[inline]
    pub(crate) fn at(&self) -> Line {
        self.at
    }

    pub(crate) fn label(&self) -> Option<&Label> {
        self.label.as_ref()
    }

    pub(crate) fn spawned_at(&self) -> Line {
        self.spawned_at
    }
}
