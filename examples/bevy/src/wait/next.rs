//! The future of one message, event or state.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use framewise::{Broadcast, BroadcastWait};
use futures::FutureExt;
use futures::future::FusedFuture;

use crate::missing::{Missing, What};

/// The future of the [`WorldWaits`](crate::WorldWaits) that end once.
///
/// Like every framewise await, it checks the budget before its task goes on. It does so even for an
/// error or a state that holds already, so a loop around it cannot hold a frame up.
///
/// # Cancel safety
///
/// Dropping it takes nothing from other listeners. Its own value is lost, so in a `select!` loop keep
/// it outside the loop, or use a stream.
#[must_use = "a wait does nothing unless it is awaited"]
pub struct NextValue<T: Clone + 'static> {
    wait: BroadcastWait<T>,
    if_ended: Missing,
}

impl<T: Clone + 'static> NextValue<T> {
    /// Waits for the next value of `source`. If that ends first, `ended` is what went missing.
    #[track_caller]
    pub(super) fn of(source: Result<Broadcast<T>, Missing>, ended: What) -> Self {
        match source {
            Ok(source) => Self { wait: source.wait(), if_ended: Missing::new(ended) },
            Err(missing) => Self { wait: Broadcast::new().wait(), if_ended: missing },
        }
    }

    #[track_caller]
    pub(super) fn ready(value: T) -> Self {
        let source = Broadcast::new();
        let next = Self::of(Ok(source.clone()), What::World);
        source.emit(value);
        next
    }
}

impl<T: Clone + 'static> Future for NextValue<T> {
    type Output = Result<T, Missing>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.wait.poll_unpin(cx).map(|value| value.ok_or(self.if_ended))
    }
}

impl<T: Clone + 'static> FusedFuture for NextValue<T> {
    fn is_terminated(&self) -> bool {
        self.wait.is_terminated()
    }
}

impl<T: Clone + 'static> fmt::Debug for NextValue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NextValue").field("done", &self.is_terminated()).finish_non_exhaustive()
    }
}
