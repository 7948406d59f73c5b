//! Progress from 0 to 1 over a span of game time.

use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, mem};

use futures::stream::{FusedStream, Stream};
use futures::{FutureExt, StreamExt};

use super::{Frames, YieldIfNeeded, frames, yield_if_needed};
use crate::base::Line;
use crate::core::turn::gate::Gate;
use crate::time::clock::nanos;
use crate::time::timers::nearly;

/// Gives the part of `duration` that has passed: 0.0 at once, then one item a frame, and 1.0 last.
///
/// The time is game time, counted from the first item, so it follows the pause and the time scale
/// of the task's [`Group`](crate::Group). A task that misses frames gets fewer items, and still
/// ends on time. Items never fall, and only the last is 1.0. A duration of zero gives 0.0, and 1.0
/// in the next frame.
///
/// ```
/// use futures::StreamExt;
/// use std::time::Duration;
///
/// async fn open_door(angle: &mut f32) {
///     let mut swing = framewise::tween(Duration::from_millis(40));
///     while let Some(t) = swing.next().await {
///         *angle = 90.0 * t * t; // any easing is a function of `t`
///     }
/// }
///
/// let mut angle = 0.0;
/// framewise::Executor::new().block_on(open_door(&mut angle));
/// assert_eq!(angle, 90.0);
/// ```
///
/// # Cancel safety
///
/// Dropping a `next()` loses no item. Dropping the stream leaves the animation where it was, so an
/// end state that must be reached belongs in a destructor.
///
/// # Panics
///
/// If it is polled outside a task.
#[track_caller]
pub fn tween(duration: Duration) -> Tween {
    Tween {
        at: Location::caller(),
        first: yield_if_needed(),
        frames: frames(),
        duration,
        stage: Stage::New,
    }
}

/// The stream of [`tween`].
#[must_use = "a stream does nothing unless it is polled"]
pub struct Tween {
    at: Line,
    first: YieldIfNeeded,
    frames: Frames,
    duration: Duration,
    stage: Stage,
}

enum Stage {
    New,
    Running {
        elapsed: Duration,
        /// The part of the clock's next move that came before the first item.
        passed: Duration,
    },
    Over,
}

impl Stream for Tween {
    type Item = f32;

    #[track_caller]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<f32>> {
        let Self { at, first, frames, duration, stage } = self.get_mut();
        if matches!(stage, Stage::Over) {
            return Poll::Ready(None);
        }
        Gate::in_task("tween", at, |core| {
            let Stage::Running { elapsed, passed } = stage else {
                ready!(first.poll_unpin(cx));
                // Frames count from their first poll, which never gives an item.
                let _ = frames.poll_next_unpin(cx);
                let passed = Duration::from_nanos(core.already_passed(&core.time()));
                *stage = Stage::Running { elapsed: Duration::ZERO, passed };
                return Poll::Ready(Some(0.0));
            };
            let delta = ready!(frames.poll_next_unpin(cx)).map_or(Duration::ZERO, |it| it.delta);
            if !delta.is_zero() {
                *elapsed += delta.saturating_sub(mem::take(passed));
            }
            // An `f32` can tell a millionth from 1.0, so rounding gives no 1.0 before the end.
            if nanos(*elapsed) < nearly(nanos(*duration)) {
                return Poll::Ready(Some(elapsed.div_duration_f64(*duration) as f32));
            }
            *stage = Stage::Over;
            Poll::Ready(Some(1.0))
        })
    }
}

impl FusedStream for Tween {
    fn is_terminated(&self) -> bool {
        matches!(self.stage, Stage::Over)
    }
}

impl fmt::Debug for Tween {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tween").field("at", &format_args!("{}", self.at)).finish_non_exhaustive()
    }
}
