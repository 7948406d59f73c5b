//! What a task can ask about the frame that it runs in.

use std::time::Duration;

use crate::base::NEVER;
use crate::base::label::Label;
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
/// [`yield_if_needed`](crate::yield_if_needed), which also shares the time with other tasks. A step
/// that calls this sizes itself, so only the part before the call is expected of the next.
///
/// # Panics
///
/// Outside a task.
#[track_caller]
pub fn time_left() -> Duration {
    match current::with_task(|core| core.size_step()) {
        Some((NEVER, _)) => Duration::MAX,
        Some((deadline, now)) => Duration::from_nanos(deadline.saturating_sub(now)),
        None => current::called_outside_task(
            "time_left",
            "call it in a future given to `Executor::spawn`",
        ),
    }
}

/// Labels the running task's following awaits, for a script whose place Rust cannot see.
///
/// Steps after awaits with different labels have their own estimates, and reports show the label.
///
/// ```
/// use framewise::{Label, set_label, yield_if_needed};
/// # struct Script;
/// # impl Script { fn place(&self) -> Option<&Label> { None } fn resume(&mut self) {} }
///
/// async fn run(mut script: Script) {
///     while let Some(place) = script.place() {
///         set_label(place);
///         yield_if_needed().await;
///         script.resume();
///     }
/// }
/// # framewise::Executor::new().block_on(run(Script));
/// ```
///
/// # Panics
///
/// Outside a task or a job from [`spawn_job`](crate::spawn_job). Where a worker runs such a job, it
/// does nothing.
#[track_caller]
pub fn set_label(label: &Label) {
    if current::with_task_or_host(|core| core.set_label(label)).is_none() && !current::is_in_job() {
        current::called_outside_task("set_label", "use `Spawner::with_label` there");
    }
}
