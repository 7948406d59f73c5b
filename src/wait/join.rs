//! Waiting for a group to be empty.

use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use event_listener::EventListener;
use futures::future::FusedFuture;

use super::debug_wait;
use crate::core::current;
use crate::core::groups::node::GroupNode;
use crate::core::turn::gate::{Cause, Gate};

/// The future of [`Group::join`](crate::Group::join). It may outlive the group.
#[must_use = "a wait does nothing unless it is awaited"]
pub struct Join {
    /// `None` once it has finished.
    group: Option<Rc<GroupNode>>,
    listener: Option<EventListener>,
    /// Taken when it first had tasks to wait for.
    stamp: Option<u64>,
    gate: Gate,
}

impl Join {
    #[track_caller]
    pub(crate) fn new(group: Rc<GroupNode>) -> Self {
        Self { group: Some(group), listener: None, stamp: None, gate: Gate::new() }
    }
}

impl Future for Join {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { group, listener, stamp, gate } = self.get_mut();
        while let Some(group) = group.as_ref().filter(|group| group.len() > 0) {
            *stamp = stamp.or_else(|| current::with_task(|core| core.stamp()));
            let listening = listener.get_or_insert_with(|| group.listen_for_empty());
            if Pin::new(listening).poll(cx).is_pending() {
                return gate.wait_if_in_task();
            }
            *listener = None;
        }
        *listener = None;
        // A loop that joins an empty group has no result to deliver, and must not hold a flush up.
        ready!(gate.pass_if_in_task(cx, stamp.map_or(Cause::Plain, Cause::Result)));
        *group = None;
        Poll::Ready(())
    }
}

impl FusedFuture for Join {
    fn is_terminated(&self) -> bool {
        self.group.is_none()
    }
}

debug_wait!(Join, gate);
