//! What a step is expected to cost.
//!
//! A task's own last few costs would mislead: among hundreds of tasks, the one that claims to fit a
//! gap is the one whose samples happened to be small. So steps are sorted into *classes*, by where
//! they begin and by their task's recent costs or their size. A class records what really followed,
//! and any member's step corrects it for all.

mod batch;
mod class;
mod classes;
mod histogram;
mod recent;
mod site;
mod sites;

pub(crate) use recent::Recent;
pub(crate) use site::{ClassId, Counts, Entry, Site, SiteKey, Step};
pub(crate) use sites::Sites;

use crate::base::Nanos;

/// A loop of steps shorter than this is checked at each step, and learned from as a whole.
pub(crate) const TINY: Nanos = 1_000;

/// What an estimate depends on, besides the costs that have been seen.
#[derive(Clone, Copy)]
struct Terms {
    /// The longest recent tick: the most room that a step can hope for.
    scale: Nanos,
    miss_rate: f64,
}

/// What a few costs give reason to fear. Those that are alike are believed soon.
fn worst_case(least: Nanos, largest: Nanos) -> Nanos {
    largest + 4 * (largest - least)
}

/// Costs are kept in 32 bits, which is over four seconds.
#[inline]
fn narrow(cost: Nanos) -> u32 {
    u32::try_from(cost).unwrap_or(u32::MAX)
}
