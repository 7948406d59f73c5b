//! Jobs: closures that run on workers, and whose results come back inside a tick.

mod background;
pub(crate) mod crew;
mod handle;
mod linger;
pub(crate) mod pool;
mod queue;
pub(crate) mod table;
pub(crate) mod work;

pub use handle::Job;
