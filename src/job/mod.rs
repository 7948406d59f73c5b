//! Jobs: closures that run on workers, and whose results come back inside a tick.

mod background;
mod handle;
pub(crate) mod pool;
pub(crate) mod work;

pub use handle::Job;
