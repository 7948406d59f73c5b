//! Groups: the tree of owners that tasks belong to.

pub(crate) mod fence;
mod handle;
mod join;
pub(crate) mod node;
pub(crate) mod tree;

pub use handle::Group;
pub use join::Join;
