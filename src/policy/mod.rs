//! What runs next, and whether it fits.
//!
//! Times here are plain nanoseconds, and tasks are opaque items. Nothing in this folder reads a
//! clock, holds a waker or knows of threads, so its tests drive it directly.

mod admission;
mod budget;
mod estimate;
mod history;
mod lane;
mod overdue;
mod precedence;
mod queues;
mod shares;
mod sites;
mod slice;

pub(crate) use admission::{Case, Grant, Standing, Verdict};
pub(crate) use budget::{Budget, TickKind};
pub(crate) use estimate::{Estimate, Expected, Trial};
pub(crate) use history::History;
pub(crate) use lane::{Lane, LaneSet, Reason};
pub(crate) use overdue::Overdue;
pub(crate) use queues::{
    AccountKey, Cleanup, Ground, Position, Queued, Queues, Search, Seat, Seated,
};
pub(crate) use sites::{Counts, Site, SiteKey, SiteKind, Sites};
pub(crate) use slice::Slice;

use crate::base::Nanos;

/// Steps shorter than this are checked against the deadline, but not learned from one by one.
pub(crate) const TINY: Nanos = 1_000;

/// 2^64 over the golden ratio. Multiplying by it spreads any evenly spaced numbers over the range.
pub(crate) const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
