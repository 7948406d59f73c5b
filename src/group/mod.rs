//! Groups: the tree of owners that tasks belong to.

pub(crate) mod fence;
mod handle;

pub use handle::{Group, Join};
