//! Waits that a later frame ends.

use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker, ready};

use futures::future::FusedFuture;
use futures::stream::{FusedStream, Stream};

use super::debug_wait;
use crate::base::Nanos;
use crate::core::schedule::wakeups::SleeperKey;
use crate::core::turn::Wish;
use crate::core::turn::gate::{Cause, Gate};
use crate::core::{Core, current};
use crate::time::game_time::{Frame, GameTime, Reading};

/// Waits for a frame after a given one, and then for the gate. It can be used again and again.
struct NextFrame {
    gate: Gate,
    /// The executor whose frames count. It goes in `unbind`, so dropping a wait that is over is one test.
    bound: ManuallyDrop<Option<Rc<Core>>>,
    after: u64,
    sleeper: Option<SleeperKey>,
}

impl NextFrame {
    #[inline]
    #[track_caller]
    fn new() -> Self {
        Self { gate: Gate::new(), bound: ManuallyDrop::new(None), after: 0, sleeper: None }
    }

    /// Counts from the current frame.
    #[inline(always)]
    fn restart(&mut self, core: &Rc<Core>) {
        self.after = self.bound.get_or_insert_with(|| core.clone()).frame();
    }

    #[inline]
    fn poll(&mut self, core: &Rc<Core>, cx: &Context<'_>) -> Poll<()> {
        if self.bound.is_none() {
            self.restart(core);
        }
        let bound = self.bound.as_ref().unwrap_or(core);
        if bound.frame() > self.after {
            self.stop_sleeping();
            self.gate.pass(core, cx, Cause::Frame)
        } else if core.is_own(cx.waker()) && Rc::ptr_eq(bound, core) {
            self.stop_sleeping();
            self.gate.wish(core, Wish::Frame)
        } else {
            self.sleep(cx.waker());
            self.gate.wait(core)
        }
    }

    #[inline(never)]
    fn sleep(&mut self, waker: &Waker) {
        if let Some(bound) = &*self.bound {
            let _old = bound.sleep_in(None, &mut self.sleeper, waker.clone());
        }
    }

    #[inline(always)]
    fn stop_sleeping(&mut self) {
        if self.sleeper.is_some() {
            self.remove_sleeper();
        }
    }

    #[inline(never)]
    fn unbind(&mut self) {
        self.stop_sleeping();
        *self.bound = None;
    }

    #[inline(never)]
    fn remove_sleeper(&mut self) {
        if let Some((sleeper, bound)) = self.sleeper.take().zip(self.bound.as_ref()) {
            let _old = bound.remove_sleeper(None, sleeper);
        }
    }
}

impl Drop for NextFrame {
    #[inline(always)]
    fn drop(&mut self) {
        if self.bound.is_some() {
            self.unbind();
        }
    }
}

/// Waits for a later frame: the next, unless its budget runs out first.
///
/// It compares frame numbers, so no wake-up can make it finish in the frame in which it was first
/// polled. Use [`frames`] where the time between frames matters.
///
/// ```
/// # fn set_opacity(_: f32) {}
/// async fn fade_in() {
///     for step in 1..=3 {
///         set_opacity(step as f32 / 3.0);
///         framewise::yield_frame().await;
///     }
/// }
/// # framewise::Executor::new().block_on(fade_in());
/// ```
///
/// # Panics
///
/// If it is polled outside a task.
#[inline]
#[track_caller]
pub fn yield_frame() -> YieldFrame {
    YieldFrame { next: NextFrame::new(), done: false }
}

/// The future of [`yield_frame`].
#[must_use = "a wait does nothing unless it is awaited"]
pub struct YieldFrame {
    next: NextFrame,
    done: bool,
}

impl Future for YieldFrame {
    type Output = ();

    #[inline(always)]
    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let fast = current::with_task(
            #[inline(always)]
            |core| self.poll_plainly(core, cx),
        );
        ready!(match fast.flatten() {
            Some(polled) => polled,
            None => self.poll_slowly(cx),
        });
        self.done = true;
        Poll::Ready(())
    }
}

impl YieldFrame {
    /// The two polls of a plain loop, which are all that is inlined into the task's own code.
    #[inline(always)]
    fn poll_plainly(&mut self, core: &Rc<Core>, cx: &Context<'_>) -> Option<Poll<()>> {
        let next = &mut self.next;
        let Some(bound) = &*next.bound else {
            return (!self.done && core.is_own(cx.waker())).then(|| {
                next.restart(core);
                next.gate.first_wish(core, Wish::Frame)
            });
        };
        let is_due = bound.frame() > next.after && next.sleeper.is_none();
        (is_due && next.gate.pass_admitted(core)).then(|| {
            *next.bound = None;
            Poll::Ready(())
        })
    }

    #[inline(never)]
    #[track_caller]
    fn poll_slowly(&mut self, cx: &Context<'_>) -> Poll<()> {
        Gate::in_task("yield_frame", self.next.gate.at(), |core| {
            if self.done { Poll::Ready(()) } else { self.next.poll(core, cx) }
        })
    }
}

impl FusedFuture for YieldFrame {
    fn is_terminated(&self) -> bool {
        self.done
    }
}

debug_wait!(YieldFrame, next.gate);

/// Gives one [`Frame`] in each frame after the one in which it is first polled.
///
/// An item's `delta` is the game time since the previous item, so it covers any frames that the
/// task missed. The stream never ends.
///
/// ```
/// use futures::StreamExt;
///
/// async fn slide(position: &mut f32, to: f32) {
///     let mut frames = framewise::frames();
///     while *position < to && let Some(frame) = frames.next().await {
///         *position += 100.0 * frame.delta.as_secs_f32();
///     }
/// }
/// # framewise::Executor::new().block_on(slide(&mut 0.0, 1.0));
/// ```
///
/// # Panics
///
/// If it is polled outside a task.
#[track_caller]
pub fn frames() -> Frames {
    Frames { next: NextFrame::new(), last: None }
}

/// The stream of [`frames`].
#[must_use = "a stream does nothing unless it is polled"]
pub struct Frames {
    next: NextFrame,
    /// The clock of the task that first polled it, and its time at the previous item.
    last: Option<(Rc<GameTime>, Nanos)>,
}

impl Stream for Frames {
    type Item = Frame;

    #[track_caller]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Frame>> {
        let Self { next, last } = self.get_mut();
        Gate::in_task("frames", next.gate.at(), |core| {
            let (clock, time) = last.get_or_insert_with(|| {
                let clock = core.time();
                let time = clock.now();
                (clock, time)
            });
            ready!(next.poll(core, cx));
            next.restart(core);
            let reading = clock.read();
            let delta = reading.time - std::mem::replace(time, reading.time);
            Poll::Ready(Some(Reading { delta, ..reading }.into()))
        })
    }
}

impl FusedStream for Frames {
    fn is_terminated(&self) -> bool {
        false
    }
}

debug_wait!(Frames, next.gate);

/// Waits until `condition` is true. It is checked at once, and then once a frame.
///
/// The branch goes on in the same step as the check, so the condition still holds.
///
/// ```
/// use std::cell::Cell;
///
/// async fn open_door(lever_pulled: &Cell<bool>) {
///     framewise::wait_until(|| lever_pulled.get()).await;
/// }
/// # framewise::Executor::new().block_on(open_door(&Cell::new(true)));
/// ```
///
/// # Panics
///
/// If it is polled outside a task.
#[track_caller]
pub fn wait_until<F: FnMut() -> bool>(condition: F) -> WaitUntil<F> {
    WaitUntil { condition, next: NextFrame::new(), done: false }
}

/// The future of [`wait_until`].
#[must_use = "a wait does nothing unless it is awaited"]
pub struct WaitUntil<F> {
    condition: F,
    next: NextFrame,
    done: bool,
}

// The condition is never pinned.
impl<F> Unpin for WaitUntil<F> {}

impl<F: FnMut() -> bool> Future for WaitUntil<F> {
    type Output = ();

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { condition, next, done } = self.get_mut();
        Gate::in_task("wait_until", next.gate.at(), |core| {
            loop {
                ready!(if next.bound.is_some() {
                    next.poll(core, cx)
                } else {
                    next.gate.pass(core, cx, Cause::Plain)
                });
                if condition() {
                    *done = true;
                    return Poll::Ready(());
                }
                next.restart(core);
            }
        })
    }
}

impl<F: FnMut() -> bool> FusedFuture for WaitUntil<F> {
    fn is_terminated(&self) -> bool {
        self.done
    }
}

debug_wait!(WaitUntil<F>, next.gate);
