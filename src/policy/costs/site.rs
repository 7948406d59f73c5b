//! One place at which steps begin, and their classes.

use super::{Recent, TINY};
use crate::base::collections::Key;
use crate::base::label::Label;
use crate::base::{Line, Nanos};

pub(crate) type SiteKey = Key<Site>;

/// The bands of a site's classes. Those of the tasks' means come first, then this, then the sizes.
pub(super) const POOLED: u8 = 24;
pub(super) const SIZED: u8 = POOLED + 1;

/// How a step begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Entry {
    /// It is the task's first.
    Start,
    /// It begins at no framewise await: after a wake, or on the way from or back to a refused one.
    Wake,
    /// It drops a cancelled task.
    Drop,
    Await,
}

/// All that is known of a step before it runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Step {
    /// Four times the index of its site, and its [`Entry`].
    pub(super) place: u32,
    /// One more than the size that it was given, or zero.
    pub(super) size: f32,
}

/// Names a class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ClassId(u64);

impl Step {
    #[inline]
    pub(crate) fn new(site: SiteKey, entry: Entry) -> Self {
        Self { place: site.index() as u32 * 4 + entry as u32, size: 0.0 }
    }

    #[inline]
    pub(crate) fn site(self) -> SiteKey {
        SiteKey::at(self.place as usize / 4 - 1)
    }

    #[inline]
    pub(super) fn is_await(self) -> bool {
        self.place % 4 == Entry::Await as u32
    }

    /// Whether it was no more than the way to or from an await, with cold caches. A short step after a
    /// wake that has not `met_ours` may be the only kind that its task has.
    #[inline]
    pub(crate) fn is_only_a_way(self, cost: Nanos, met_ours: bool) -> bool {
        let is_start = self.place % 4 == Entry::Start as u32;
        !self.is_await() && cost < 8 * TINY && (met_ours || is_start)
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
    pub(super) fn band(self, recent: &Recent) -> u8 {
        let half_octaves = || (self.size.to_bits() - 1.0_f32.to_bits()) >> 22;
        if self.is_sized() { SIZED + half_octaves() as u8 } else { recent.band() }
    }

    pub(crate) fn class(self, recent: &Recent) -> ClassId {
        ClassId(u64::from(self.place) << 8 | u64::from(self.band(recent)))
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
    #[inline]
    pub(crate) fn add(&mut self, other: Self) {
        self.steps += other.steps;
        self.total = self.total.wrapping_add(other.total);
        self.held += other.held;
        self.late += other.late;
    }
}

/// A line and a label, as reached by one type of future from one spawn line. That tells apart systems
/// that await in the same helper function, or that the same helper function spawns.
pub(crate) struct Site {
    pub(super) name: SiteName,
    /// The other site that a task last went to from here.
    pub(super) next: SiteKey,
    at: Line,
    label: Option<Label>,
    spawned_at: Line,
}

/// The index of the origin, the address of the line, and the label's id.
pub(super) type SiteName = (u64, u64, u64);

impl Site {
    pub(super) fn new(name: SiteName, at: Line, label: Option<Label>, spawned_at: Line) -> Self {
        Self { name, next: SiteKey::FIRST, at, label, spawned_at }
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
