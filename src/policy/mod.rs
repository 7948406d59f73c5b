//! What runs next, and whether it fits.
//!
//! Times here are plain nanoseconds and items are opaque keys. Nothing in this layer reads a clock,
//! holds a waker or knows of threads, so its tests drive it directly.

mod budget;
mod estimate;
mod history;
mod lane;
mod priority;
mod queues;
mod share;

pub(crate) use budget::{Budget, Grant, Verdict};
pub(crate) use estimate::Estimate;
pub(crate) use history::History;
pub(crate) use lane::Lane;
pub use priority::Priority;
pub(crate) use priority::{PerPriority, PrioritySet};
pub(crate) use queues::{Position, Queues};
pub(crate) use share::Share;

/// A point in time or a length of time, in nanoseconds.
pub(crate) type Nanos = u64;

/// No deadline, or no limit.
pub(crate) const NEVER: Nanos = Nanos::MAX;
