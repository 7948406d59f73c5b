//! A limit in game time on any future.

use std::error::Error;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::future::FusedFuture;
use pin_project_lite::pin_project;

use super::debug_wait;
use super::time::Alarm;
use crate::base::Nanos;
use crate::core::turn::gate::{Cause, Gate};

/// Gives `future` at most `duration` of game time, counted from the first poll.
///
/// A result that is ready wins over the timer, even one that the budget is holding back. The
/// future is dropped with the `Timeout`, which cancels it if it is a [`Task`](crate::Task) or a
/// [`Job`](crate::Job); pass `&mut` to keep it.
///
/// ```
/// use framewise::timeout;
/// use std::time::Duration;
///
/// let mut executor = framewise::Executor::new();
/// let reply = std::future::pending::<String>();
/// assert!(executor.block_on(timeout(Duration::from_millis(20), reply)).is_err());
/// ```
///
/// # Panics
///
/// If it is polled outside a task.
#[track_caller]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    Timeout {
        future: future.into_future(),
        probe: Gate::new(),
        expiry: Gate::new(),
        alarm: Alarm::new(duration),
        retry: Alarm::Over,
        newest: None,
        up_since: None,
    }
}

pin_project! {
    /// The future of [`timeout`].
    #[must_use = "a wait does nothing unless it is awaited"]
    pub struct Timeout<F> {
        #[pin]
        future: F,
        // Before the future, so that a result is never taken and then arrivals.
        probe: Gate,
        expiry: Gate,
        alarm: Alarm,
        retry: Alarm,
        // A stamp from when the time was found to be up. Later results do not count.
        newest: Option<u64>,
        // The game time of that, for a limit of zero, which has no timer to tell it.
        up_since: Option<Nanos>,
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, TimedOut>;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let result = ready!(Gate::in_task("timeout", this.probe.at(), |core| {
            this.alarm.set(core);
            ready!(this.probe.pass(core, cx, Cause::Probe));
            let (polled, arrivals) = core.watch_gate(|| this.future.poll(cx));
            if let Poll::Ready(output) = polled {
                this.probe.commit(core);
                return Poll::Ready(Ok(output));
            }
            let _: Poll<()> = this.probe.wait(core);
            // Once its time is up, it goes ahead of the branches inside it.
            this.expiry.go_first(arrivals.has_head());
            let late = match this.alarm.set(core) {
                Some(timer) => timer.overdue_by(),
                None => {
                    let now = core.time().now();
                    Some(now.saturating_sub(*this.up_since.get_or_insert(now)))
                }
            };
            let mut newest = || *this.newest.get_or_insert_with(|| core.stamp());
            if late.is_some_and(|late| arrivals.came_in_time(late, newest())) {
                // What is being held back came in time. It wakes this when it goes on, unless it has
                // been dropped since, so look again in the next frame too.
                *this.retry = Alarm::new(Duration::from_nanos(1));
                return this.retry.poll(this.expiry, core, cx).map(|_| Err(TimedOut(())));
            }
            this.alarm.poll(this.expiry, core, cx).map(|_| Err(TimedOut(())))
        }));
        this.expiry.leave();
        (*this.alarm, *this.retry) = (Alarm::Over, Alarm::Over);
        Poll::Ready(result)
    }
}

impl<F: Future> FusedFuture for Timeout<F> {
    fn is_terminated(&self) -> bool {
        matches!(self.alarm, Alarm::Over)
    }
}

debug_wait!(Timeout<F>, probe);

/// The error of a [`timeout`] whose time ran out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimedOut(());

impl fmt::Display for TimedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("timed out")
    }
}

impl Error for TimedOut {}
