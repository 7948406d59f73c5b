//! Lending a task's priority to what it waits for.

use std::pin::Pin;

use std::task::{Context, Poll, ready};

use futures::future::FusedFuture;
use pin_project_lite::pin_project;

use super::debug_wait;
use crate::core::priorities::Link;
use crate::core::turn::gate::{Cause, Gate};

/// Awaits `future`, and meanwhile lends this task's priority to what that waits for.
///
/// Each [`Task`](crate::Task) and queued [`Job`](crate::Job) that `future` polls is raised to this
/// task's priority, at most `High`, and so is whatever those wait for in turn. The loan follows
/// [`Task::set_priority`](crate::Task::set_priority), works through `Shared`, and ends when the
/// future is ready or is dropped. A wait for a [`Permit`](crate::Permit) passes it on to the tasks
/// that hold them. A plain await lends nothing, and neither do locks and
/// [`Group::join`](crate::Group::join).
///
/// A `FuturesUnordered` does not poll a waiting task again. So wrap the whole loop that drains one,
/// not each `next()`.
///
/// ```
/// use framewise::{Executor, Priority, expedite};
///
/// let mut executor = Executor::new();
/// let prefetch = executor.spawner().with_priority(Priority::Low).spawn(async { "chunk" });
/// // The player has turned round, and needs it now.
/// let urgent = executor.spawner().with_priority(Priority::High).spawn(expedite(prefetch));
/// assert_eq!(executor.block_on(urgent).unwrap().unwrap(), "chunk");
/// ```
///
/// # Cancel safety
///
/// It holds no result of its own, so it is as safe to drop as `future` is. Pass `&mut task` to keep
/// the task.
///
/// # Panics
///
/// If it is polled outside a task.
#[track_caller]
pub fn expedite<F: IntoFuture>(future: F) -> Expedite<F::IntoFuture> {
    Expedite { future: future.into_future(), gate: Gate::new(), lender: None, done: false }
}

pin_project! {
    /// The future of [`expedite`].
    #[must_use = "a wait does nothing unless it is awaited"]
    pub struct Expedite<F> {
        #[pin]
        future: F,
        // Before the future, so that a result is never taken and then held.
        gate: Gate,
        lender: Option<Link>,
        done: bool,
    }
}

impl<F: Future> Future for Expedite<F> {
    type Output = F::Output;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let output = ready!(Gate::in_task("expedite", this.gate.at(), |core| {
            let _lending = Link::lend(this.lender, core);
            ready!(this.gate.pass(core, cx, Cause::Probe));
            let Poll::Ready(output) = this.future.poll(cx) else { return this.gate.wait(core) };
            this.gate.commit(core);
            Poll::Ready(output)
        }));
        (*this.lender, *this.done) = (None, true);
        Poll::Ready(output)
    }
}

impl<F: Future> FusedFuture for Expedite<F> {
    fn is_terminated(&self) -> bool {
        self.done
    }
}

debug_wait!(Expedite<F>, gate);
