//! What a task can await. Every one of these passes the budget [`Gate`] before its branch goes on.

mod context;
mod for_each;
mod frame;
mod gate;
mod paced;
mod time;
mod timeout;
mod tween;
mod yields;

pub use context::{current_frame, time_left};
pub use for_each::{ForEachPaced, for_each_paced};
pub use frame::{Frames, WaitUntil, YieldFrame, frames, wait_until, yield_frame};
pub(crate) use gate::Gate;
pub use paced::{Paced, paced};
pub use time::{Interval, Sleep, interval, sleep, sleep_until};
pub use timeout::{TimedOut, Timeout, timeout};
pub use tween::{Tween, tween};
pub use yields::{YieldIfNeeded, YieldNow, yield_if_needed, yield_now};

/// Implements `Debug` for a wait, as its name and the line that made it.
macro_rules! debug_wait {
    ($name:ident $(<$param:ident>)?, $($gate:ident).+) => {
        impl $(<$param>)? std::fmt::Debug for $name $(<$param>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).field("at", &format_args!("{}", self.$($gate).+.at())).finish_non_exhaustive()
            }
        }
    };
}

pub(crate) use debug_wait;
