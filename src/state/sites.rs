//! The places in the user's code at which steps begin, and what those steps cost.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::{Index, IndexMut};
use std::ptr;

use crate::collections::{Arena, Key};
use crate::policy::Estimate;
use crate::report::Line;

/// A spawn line, or an await line as reached from one spawn line. The pair tells apart systems that
/// await in the same helper function.
pub(crate) type Site = Key<SiteData>;

pub(crate) struct SiteData {
    pub(super) at: Line,
    /// Shared by every task that passes here.
    pub(super) estimate: Estimate,
}

/// A spawn line has three sites in a row. The first, its *origin*, is for tasks' first steps.
impl Site {
    /// For what a task does when a waker wakes it, before it reaches a framewise await.
    #[inline]
    pub(super) fn on_wake(self) -> Self {
        self.next()
    }

    /// For dropping a cancelled task.
    pub(super) fn on_drop(self) -> Self {
        self.next().next()
    }
}

/// Sites are never removed: a program has only so many lines.
#[derive(Default)]
pub(super) struct Sites {
    sites: Arena<SiteData>,
    /// By the index of the origin, or zero for an origin itself, and the address of the line.
    index: HashMap<(usize, usize), Site, BuildHasherDefault<Multiply>>,
    last_origin: Option<Site>,
}

impl Sites {
    #[inline]
    pub(super) fn origin(&mut self, at: Line) -> Site {
        match self.last_origin {
            Some(site) if ptr::eq(self[site].at, at) => site,
            _ => {
                let site = self.find(0, at, 3);
                *self.last_origin.insert(site)
            }
        }
    }

    /// The site of the await at `at`.
    pub(super) fn awaited(&mut self, origin: Site, at: Line) -> Site {
        self.find(origin.index(), at, 1)
    }

    fn find(&mut self, origin: usize, at: Line, count: usize) -> Site {
        *self.index.entry((origin, ptr::from_ref(at).addr())).or_insert_with(|| {
            let first = self.sites.next_key();
            for _ in 0..count {
                self.sites.insert(SiteData { at, estimate: Estimate::default() });
            }
            first
        })
    }
}

impl Index<Site> for Sites {
    type Output = SiteData;

    #[inline]
    fn index(&self, site: Site) -> &SiteData {
        &self.sites[site]
    }
}

impl IndexMut<Site> for Sites {
    #[inline]
    fn index_mut(&mut self, site: Site) -> &mut SiteData {
        &mut self.sites[site]
    }
}

/// The keys are addresses in the program, so a multiplication is hash enough.
#[derive(Default)]
struct Multiply(u64);

impl Hasher for Multiply {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_usize(byte.into()));
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.0 = (self.0 ^ word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
