//! What a task can ask about the frame that it runs in.

use std::time::Duration;

use crate::base::NEVER;
use crate::core::current;
use crate::time::game_time::Frame;

/// Returns the current frame, in the game time of the task's group.
///
/// # Panics
///
/// Outside a task.
#[track_caller]
pub fn current_frame() -> Frame {
    match current::with_task(|core| core.time().read()) {
        Some(reading) => reading.into(),
        None => current::called_outside_task(
            "current_frame",
            "call it in a task, or read the `FrameReport` of the tick",
        ),
    }
}

/// Returns the time until the deadline of the current tick: zero once it has passed, and
/// `Duration::MAX` if there is none.
///
/// It suits work that can pick its own size. Work in fixed chunks should await
/// [`yield_if_needed`](crate::yield_if_needed), which also shares the time with other tasks.
///
/// # Panics
///
/// Outside a task.
#[track_caller]
pub fn time_left() -> Duration {
    match current::with_task(|core| (core.deadline(), core.now())) {
        Some((NEVER, _)) => Duration::MAX,
        Some((deadline, now)) => Duration::from_nanos(deadline.saturating_sub(now)),
        None => current::called_outside_task(
            "time_left",
            "call it in a future given to `Executor::spawn`",
        ),
    }
}
