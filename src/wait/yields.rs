//! Yields that may go on in the same frame.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::future::FusedFuture;

use super::debug_wait;
use crate::core::current;
use crate::core::turn::Wish;
use crate::core::turn::gate::{Cause, Gate};

/// Goes on at once while there is time, and waits when the task's slice or the frame is spent.
///
/// This is how long work is split up. It costs about one read of the clock, so it can follow every
/// small piece. The executor learns what the code after this line costs, and waits for a later
/// frame if that would not fit.
///
/// ```
/// # fn relax(_: usize) {}
/// async fn settle_water(cells: usize) {
///     for cell in 0..cells {
///         relax(cell);
///         framewise::yield_if_needed().await;
///     }
/// }
/// # framewise::Executor::new().block_on(settle_water(100));
/// ```
///
/// # Panics
///
/// If it is polled outside a task or a job from [`spawn_job`](crate::spawn_job).
#[inline]
#[track_caller]
pub fn yield_if_needed() -> YieldIfNeeded {
    YieldIfNeeded { gate: Gate::new(), done: false }
}

/// The future of [`yield_if_needed`].
#[must_use = "a wait does nothing unless it is awaited"]
pub struct YieldIfNeeded {
    gate: Gate,
    done: bool,
}

impl Future for YieldIfNeeded {
    type Output = ();

    #[inline(always)]
    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.gate.check("yield_if_needed", cx, Cause::Plain));
        self.done = true;
        Poll::Ready(())
    }
}

impl FusedFuture for YieldIfNeeded {
    fn is_terminated(&self) -> bool {
        self.done
    }
}

debug_wait!(YieldIfNeeded, gate);

/// [`yield_if_needed`], told how large the next step is.
///
/// Where steps differ much in cost and the game knows why, this keeps room for each step's own cost,
/// instead of for the largest. `size` is in any unit, such as bytes, vertices or distance. What a size
/// costs is learned at this line, and need not be linear. A size beyond any that has been seen is
/// expected to cost in proportion.
///
/// ```
/// # fn upload(_: &[u8]) {}
/// async fn upload_all(meshes: &[Vec<u8>]) {
///     for mesh in meshes {
///         framewise::yield_sized(mesh.len()).await;
///         upload(mesh);
///     }
/// }
/// # framewise::Executor::new().block_on(upload_all(&[vec![0; 64]]));
/// ```
///
/// # Panics
///
/// If it is polled outside a task or a job from [`spawn_job`](crate::spawn_job).
#[inline]
#[track_caller]
pub fn yield_sized(size: usize) -> YieldSized {
    YieldSized { gate: Gate::new(), size, done: false }
}

/// The future of [`yield_sized`].
#[must_use = "a wait does nothing unless it is awaited"]
pub struct YieldSized {
    gate: Gate,
    size: usize,
    done: bool,
}

impl Future for YieldSized {
    type Output = ();

    #[inline]
    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let cause = Cause::Sized(self.size);
        ready!(self.gate.check("yield_sized", cx, cause));
        self.done = true;
        Poll::Ready(())
    }
}

impl FusedFuture for YieldSized {
    fn is_terminated(&self) -> bool {
        self.done
    }
}

debug_wait!(YieldSized, gate);

/// Goes behind the other ready tasks of the same priority, and on in this frame if time allows.
///
/// It gives up the rest of the task's slice, however long that is, so for long work it gets less
/// time than [`yield_if_needed`] does. A task that waits for something in a `yield_now` loop uses
/// up the whole budget. Await that thing, or use [`wait_until`](crate::wait_until).
///
/// # Panics
///
/// If it is polled outside a task or a job from [`spawn_job`](crate::spawn_job).
#[inline]
#[track_caller]
pub fn yield_now() -> YieldNow {
    YieldNow { gate: Gate::new(), turn: 0, done: false }
}

/// The future of [`yield_now`].
#[must_use = "a wait does nothing unless it is awaited"]
pub struct YieldNow {
    gate: Gate,
    /// The number of the turn in which it was first polled. They start at 1.
    turn: u64,
    done: bool,
}

impl Future for YieldNow {
    type Output = ();

    /// Only the two polls of a plain loop are inlined, which keeps the task's own code small.
    #[inline(always)]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        let fast = current::with_task(
            #[inline(always)]
            |core| {
                if this.turn == 0 {
                    core.is_own(cx.waker()).then(|| {
                        this.turn = core.turn_number();
                        this.gate.first_wish(core, Wish::Turn)
                    })
                } else {
                    (this.turn != core.turn_number() && this.gate.pass_admitted(core))
                        .then_some(Poll::Ready(()))
                }
            },
        );
        ready!(match fast.flatten() {
            Some(polled) => polled,
            None => this.poll_slowly(cx),
        });
        this.done = true;
        Poll::Ready(())
    }
}

impl YieldNow {
    #[inline(never)]
    #[track_caller]
    fn poll_slowly(&mut self, cx: &Context<'_>) -> Poll<()> {
        let polled = current::with_task_or_host(|core| {
            if self.turn != 0 && self.turn != core.turn_number() {
                return self.gate.pass(core, cx, Cause::Plain);
            }
            self.turn = core.turn_number();
            self.gate.yield_turn(core, cx)
        });
        match polled {
            Some(polled) => polled,
            None => self.gate.give_way("yield_now", cx, true),
        }
    }
}

impl FusedFuture for YieldNow {
    fn is_terminated(&self) -> bool {
        self.done
    }
}

debug_wait!(YieldNow, gate);
