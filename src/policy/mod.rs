//! What runs next, and whether it fits.
//!
//! Times here are plain nanoseconds, and tasks are opaque items. Nothing in this folder reads a
//! clock, holds a waker or knows of threads, so its tests drive it directly.

mod admission;
mod budget;
mod cleanup;
mod costs;
mod queues;
mod slice;

pub(crate) use admission::{Case, Grant, Standing, Verdict};
pub(crate) use budget::{Budget, TickKind};
pub(crate) use cleanup::{Cleanup, Track};
pub(crate) use costs::{Counts, Entry, Recent, Site, SiteKey, Sites, Step, TINY};
pub(crate) use queues::{
    AccountKey, Came, Choice, Ground, Lane, Position, Queued, Queues, Reason, Search, Seat, Seated,
    Sort, Tree,
};
pub(crate) use slice::Slice;
