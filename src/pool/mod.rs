//! The threads that run jobs. Nothing here knows of tasks or ticks.

mod background;
pub(crate) mod crew;
pub(crate) mod desk;
pub(crate) mod fence;
pub(crate) mod interest;
mod linger;
pub(crate) mod queue;
pub(crate) mod threads;
pub(crate) mod work;
