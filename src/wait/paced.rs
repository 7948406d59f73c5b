//! A budget check before each item of any stream.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::stream::{FusedStream, Stream};
use pin_project_lite::pin_project;

use super::debug_wait;
use crate::core::current;
use crate::core::turn::gate::{Cause, Gate};

/// Checks the budget before each item of `stream`.
///
/// Other crates' streams know nothing of the deadline, so a loop over a full channel would drain it
/// in one frame. With `paced` it takes as many items as fit.
///
/// ```
/// use futures::{StreamExt, channel::mpsc};
///
/// async fn apply_packets(packets: mpsc::UnboundedReceiver<Vec<u8>>) {
///     let mut packets = framewise::paced(packets);
///     while let Some(packet) = packets.next().await {
///         println!("{} bytes", packet.len());
///     }
/// }
/// # let (_, packets) = mpsc::unbounded();
/// # framewise::Executor::new().block_on(apply_packets(packets));
/// ```
///
/// # Cancel safety
///
/// It never holds an item, so dropping it loses none.
///
/// # Panics
///
/// If it is polled outside a task or a job from [`spawn_job`](crate::spawn_job).
#[track_caller]
pub fn paced<S: Stream>(stream: S) -> Paced<S> {
    Paced { stream, gate: Gate::new(), done: false }
}

pin_project! {
    /// The stream of [`paced`].
    #[must_use = "a stream does nothing unless it is polled"]
    pub struct Paced<S> {
        #[pin]
        stream: S,
        gate: Gate,
        done: bool,
    }
}

impl<S: Stream> Stream for Paced<S> {
    type Item = S::Item;

    #[track_caller]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<S::Item>> {
        let this = self.project();
        if *this.done {
            return Poll::Ready(None);
        }
        ready!(this.gate.check("paced", cx, Cause::Probe));
        let item = this.stream.poll_next(cx);
        current::with_task_or_host(|core| match item {
            Poll::Ready(_) => this.gate.commit(core),
            Poll::Pending => _ = this.gate.wait::<()>(core),
        });
        *this.done = matches!(item, Poll::Ready(None));
        item
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if self.done { (0, Some(0)) } else { self.stream.size_hint() }
    }
}

impl<S: Stream> FusedStream for Paced<S> {
    fn is_terminated(&self) -> bool {
        self.done
    }
}

debug_wait!(Paced<S>, gate);
