//! Self-contained pieces that know nothing of tasks or of the executor.

pub(crate) mod background;
pub(crate) mod clock;
pub(crate) mod error;
pub(crate) mod fence;
pub(crate) mod game_time;
pub(crate) mod heap;
pub(crate) mod inbox;
pub(crate) mod info;
pub(crate) mod loan;
pub(crate) mod name;
pub(crate) mod pool;
pub(crate) mod recorder;
pub(crate) mod report;
pub(crate) mod scoped;
pub(crate) mod spans;
pub(crate) mod sync;
pub(crate) mod timers;
pub(crate) mod trace;
pub(crate) mod work;

/// A line of the user's code.
pub(crate) type Line = &'static std::panic::Location<'static>;
