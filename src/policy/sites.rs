//! The places in the user's code at which steps begin, and what those steps cost.

use std::any::TypeId;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::{Index, IndexMut};
use std::ptr;

use super::{Estimate, GOLDEN, Trial};
use crate::base::collections::{Arena, Key};
use crate::base::{Line, Nanos};

pub(crate) type SiteKey = Key<Site>;

/// Which of a task's steps begin at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SiteKind {
    /// The first. Such a site is the task's *origin*.
    Start,
    /// What the task does when a waker wakes it, before it reaches a framewise await.
    Wake,
    /// Dropping the task after it has been cancelled.
    Drop,
    Await,
}

/// An origin has the sites for waking and dropping right behind it.
impl SiteKey {
    #[inline(always)]
    pub(crate) fn on_wake(self) -> Self {
        self.next()
    }

    pub(crate) fn on_drop(self) -> Self {
        self.next().next()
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

/// A line, as reached by one type of future from one spawn line. That tells apart systems that await
/// in the same helper function, or that the same helper function spawns.
pub(crate) struct Site {
    estimate: Estimate,
    /// Counts the times that the estimate has proved stale.
    revision: u8,
    /// The costliest step since then of a task whose own estimate was older.
    revised_to: Nanos,
    counts: Counts,
    kind: SiteKind,
    at: Line,
    spawned_at: Line,
}

impl Site {
    #[inline]
    pub(crate) fn at(&self) -> Line {
        self.at
    }

    pub(crate) fn spawned_at(&self) -> Line {
        self.spawned_at
    }

    pub(crate) fn kind(&self) -> SiteKind {
        self.kind
    }

    pub(crate) fn counts(&self) -> Counts {
        self.counts
    }

    /// What is expected of every task that passes here.
    #[inline]
    pub(crate) fn estimate(&self) -> &Estimate {
        &self.estimate
    }

    /// Learns from a step of `cost`, which a run of tiny ones that took `run` led up to.
    #[inline]
    pub(crate) fn record(&mut self, run: Nanos, cost: Nanos) {
        self.estimate.record_after_run(run, cost);
    }

    #[inline]
    pub(crate) fn count_step(&mut self, time: Nanos) {
        self.counts.steps += 1;
        self.counts.total = self.counts.total.saturating_add(time);
    }

    pub(crate) fn count_held(&mut self) {
        self.counts.held += 1;
    }

    pub(crate) fn count_late(&mut self) {
        self.counts.late += 1;
    }

    /// For a step of `cost` that was held back; see [`Estimate::doubt`].
    pub(crate) fn doubt(&mut self, trial: Trial, cost: Nanos) {
        if self.estimate.doubt(trial, cost) {
            self.estimate.revise(cost);
            (self.revision, self.revised_to) = (self.revision.wrapping_add(1), cost);
        }
    }

    pub(super) fn revision(&self) -> u8 {
        self.revision
    }

    /// A stale estimate keeps a task from the very steps that would correct it, and tasks at one
    /// site tend to change together. So an estimate from before a revision is believed only up to
    /// the cost that this gives.
    #[inline]
    pub(super) fn revised_since(&self, revision: u8) -> Option<Nanos> {
        (self.revision != revision).then_some(self.revised_to)
    }

    /// Notes the step of a task whose estimate was from before the revision. If it is as large as
    /// ever, the remaining such tasks are believed again. Returns the revision.
    pub(super) fn test_revision(&mut self, cost: Nanos) -> u8 {
        self.revised_to = self.revised_to.max(cost);
        self.revision
    }
}

type Map<K> = HashMap<K, SiteKey, BuildHasherDefault<Multiply>>;

/// Sites are never removed: a program has only so many lines.
#[derive(Default)]
pub(crate) struct Sites {
    sites: Arena<Site>,
    /// By the address of the line and the type of the future.
    origins: Map<(usize, TypeId)>,
    /// By the index of the origin and the address of the line.
    awaits: Map<(usize, usize)>,
    last_origin: Option<((usize, TypeId), SiteKey)>,
}

impl Sites {
    #[inline]
    pub(crate) fn origin(&mut self, at: Line, future: TypeId) -> SiteKey {
        let name = (ptr::from_ref(at).addr(), future);
        match self.last_origin {
            Some((last, site)) if last == name => site,
            _ => self.look_up_origin(at, future),
        }
    }

    fn look_up_origin(&mut self, at: Line, future: TypeId) -> SiteKey {
        let name = (ptr::from_ref(at).addr(), future);
        let kinds = [SiteKind::Start, SiteKind::Wake, SiteKind::Drop];
        let add_all = || kinds.map(|kind| add(&mut self.sites, kind, at, at))[0];
        let site = *self.origins.entry(name).or_insert_with(add_all);
        self.last_origin = Some((name, site));
        site
    }

    /// The site of the await at `at`.
    pub(crate) fn awaited(&mut self, origin: SiteKey, at: Line) -> SiteKey {
        *self.awaits.entry((origin.index(), ptr::from_ref(at).addr())).or_insert_with(|| {
            let spawned_at = self.sites[origin].at;
            add(&mut self.sites, SiteKind::Await, at, spawned_at)
        })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Site> {
        self.sites.iter().map(|(_, site)| site)
    }
}

fn add(sites: &mut Arena<Site>, kind: SiteKind, at: Line, spawned_at: Line) -> SiteKey {
    let (estimate, revision, revised_to, counts) = Default::default();
    sites.insert(Site { estimate, revision, revised_to, counts, kind, at, spawned_at })
}

impl Index<SiteKey> for Sites {
    type Output = Site;

    #[inline]
    fn index(&self, site: SiteKey) -> &Site {
        &self.sites[site]
    }
}

impl IndexMut<SiteKey> for Sites {
    #[inline]
    fn index_mut(&mut self, site: SiteKey) -> &mut Site {
        &mut self.sites[site]
    }
}

/// The keys are addresses and types of the program, so a multiplication is hash enough.
#[derive(Default)]
struct Multiply(u64);

impl Hasher for Multiply {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 = (self.0 ^ word).wrapping_mul(GOLDEN).rotate_left(26);
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
