//! GDScript's coroutines as framewise tasks.
//!
//! `await` goes straight on when it is given anything but a `Signal`. So each of `FrameTask`'s waits
//! returns its value if it can go on now, and otherwise the task's own signal. The task's future emits
//! that signal when the wait is over, which runs the script inside the turn, where it is timed.

mod budget;
mod coroutine;
mod frame_task;
mod last_call;
mod place;
mod queue;
mod runtime;
mod singleton;
mod task;
mod wait;

pub(crate) use runtime::Runtime;
