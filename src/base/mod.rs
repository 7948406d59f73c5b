//! What every other folder may use: plain types, containers, and threads' plumbing.

pub(crate) mod collections;
pub(crate) mod error;
pub(crate) mod heap;
pub(crate) mod inbox;
pub(crate) mod label;
pub(crate) mod loan;
pub(crate) mod name;
mod priority;
pub(crate) mod scoped;
pub(crate) mod sync;

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
pub use std::time::Instant;

pub use priority::Priority;
pub(crate) use priority::{PerPriority, PrioritySet};
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
pub use web_time::Instant;

/// A point in time or a length of time, in nanoseconds.
pub(crate) type Nanos = u64;

/// No deadline, or no limit.
pub(crate) const NEVER: Nanos = Nanos::MAX;

/// A line of the user's code.
pub(crate) type Line = &'static std::panic::Location<'static>;
