//! Progress from 0 to 1 over a span of game time.

use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, mem};

use futures::stream::{FusedStream, Stream};
use futures::{FutureExt, StreamExt};

use super::{Frames, Sleep, frames, sleep_until};
use crate::base::Line;
use crate::core::turn::gate::Gate;
use crate::time::clock::nanos;
use crate::time::timers::nearly;

/// Gives the part of `duration` that has passed: 0.0 at once, then one item a frame, and 1.0 last.
///
/// The time is game time, counted from the first item, so it follows the pause and the time scale
/// of the task's [`Group`](crate::Group). A task that misses frames gets fewer items, and still
/// ends on time. Items never fall, and only the last is 1.0. A duration of zero gives 0.0, and 1.0
/// in the next frame. For tweens in a row, see [`Tween::starting_at`].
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
        first: sleep_until(Duration::ZERO),
        frames: frames(),
        duration,
        stage: Stage::New(None),
    }
}

/// The stream of [`tween`].
#[must_use = "a stream does nothing unless it is polled"]
pub struct Tween {
    at: Line,
    first: Sleep,
    frames: Frames,
    duration: Duration,
    stage: Stage,
}

enum Stage {
    /// It starts at this time, or else with its first item.
    New(Option<Duration>),
    Running {
        elapsed: Duration,
        /// The part of the clock's next move that came before the first item.
        passed: Duration,
    },
    Over,
}

impl Tween {
    /// Counts from `time`, on the scale of [`Frame::time`](crate::Frame::time), instead of from the
    /// first item.
    ///
    /// Each tween is rounded up to a frame, so a row of them drifts. Give each the time at which the
    /// one before it should have ended, and the row keeps to its timeline.
    ///
    /// The first item comes when `time` has, and is the part that has passed by then. So it may be
    /// above 0.0, and it is 1.0 if the whole duration has passed. A tween that has given items
    /// starts afresh.
    ///
    /// ```
    /// use framewise::{Executor, ManualClock, current_frame, tween};
    /// use futures::StreamExt;
    /// use std::time::Duration;
    ///
    /// async fn walk(position: &mut f32) -> Duration {
    ///     let (start, stride) = (current_frame().time, Duration::from_millis(110));
    ///     for tile in 0..100 {
    ///         let mut step = tween(stride).starting_at(start + stride * tile);
    ///         while let Some(t) = step.next().await {
    ///             *position = tile as f32 + t;
    ///         }
    ///     }
    ///     current_frame().time - start
    /// }
    ///
    /// let mut executor = Executor::builder().manual_clock(ManualClock::new()).build();
    /// assert!((11_000..11_017).contains(&executor.block_on(walk(&mut 0.0)).as_millis()));
    /// ```
    #[track_caller]
    pub fn starting_at(self, time: Duration) -> Self {
        Self { first: sleep_until(time), frames: frames(), stage: Stage::New(Some(time)), ..self }
    }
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
            let elapsed = match stage {
                Stage::New(start) => {
                    ready!(first.poll_unpin(cx));
                    // Frames count from their first poll, which never gives an item.
                    let _ = frames.poll_next_unpin(cx);
                    let Some(start) = *start else {
                        let passed = Duration::from_nanos(core.already_passed(&core.time()));
                        *stage = Stage::Running { elapsed: Duration::ZERO, passed };
                        return Poll::Ready(Some(0.0));
                    };
                    let elapsed = Duration::from_nanos(core.time().now()).saturating_sub(start);
                    *stage = Stage::Running { elapsed, passed: Duration::ZERO };
                    elapsed
                }
                Stage::Running { elapsed, passed } => {
                    let frame = ready!(frames.poll_next_unpin(cx));
                    if let Some(frame) = frame.filter(|frame| !frame.delta.is_zero()) {
                        *elapsed += frame.delta.saturating_sub(mem::take(passed));
                    }
                    *elapsed
                }
                Stage::Over => return Poll::Ready(None),
            };
            // An `f32` can tell a millionth from 1.0, so rounding gives no 1.0 before the end.
            if nanos(elapsed) < nearly(nanos(*duration)) {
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
