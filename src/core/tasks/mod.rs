//! Tasks: where they are kept, how they are polled, and how they begin and end.

pub(crate) mod cell;
pub(crate) mod followers;
mod life;
mod listing;
pub(crate) mod options;
pub(crate) mod slot;
pub(crate) mod supervised;
