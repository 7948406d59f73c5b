//! What a task can await. Every one of these passes the budget gate before its branch goes on.

mod broadcast;
mod context;
mod expedite;
mod for_each;
mod frame;
mod join;
mod paced;
mod phase;
mod semaphore;
mod time;
mod timeout;
mod tween;
mod yields;

pub use broadcast::{Broadcast, BroadcastWait, Subscription};
pub use context::{current_frame, set_label, time_left};
pub use expedite::{Expedite, expedite};
pub use for_each::{ForEachPaced, for_each_paced};
pub use frame::{Frames, WaitUntil, YieldFrame, frames, wait_until, yield_frame};
pub use join::Join;
pub use paced::{Paced, paced};

pub use phase::{Phase, PhaseWait};
pub use semaphore::{Acquire, Permit, Semaphore};
pub use time::{Interval, Sleep, interval, sleep, sleep_until};
pub use timeout::{TimedOut, Timeout, timeout};
pub use tween::{Tween, tween};
pub use yields::{YieldIfNeeded, YieldNow, YieldSized, yield_if_needed, yield_now, yield_sized};

/// Implements `Debug` for a wait, given the way from it to its gate.
macro_rules! debug_wait {
    ($name:ident $(<$($param:ident),+>)?, $($gate:tt)+) => {
        impl $(<$($param),+>)? std::fmt::Debug for $name $(<$($param),+>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.$($gate)+.describe(stringify!($name), f)
            }
        }
    };
}

pub(crate) use debug_wait;
