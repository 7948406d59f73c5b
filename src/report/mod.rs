//! What the executor tells the game about its ticks and tasks.

pub(crate) mod costs;
pub(crate) mod frame;
pub(crate) mod info;
pub(crate) mod recorder;
pub(crate) mod spans;
pub(crate) mod trace;
