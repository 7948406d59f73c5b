//! Hears the next emission of a signal.
//!
//! The connection is made in GDScript, because a signal can be emitted on any thread, and this
//! library may be called only on the main one.

use std::cell::RefCell;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::FutureExt;
use futures::channel::oneshot;
use godot::classes::GDScript;
use godot::prelude::*;

use super::Fault;
use crate::engine::compile;
use crate::script::Runtime;

/// A signal's emission, or a task's end.
pub(crate) struct Heard {
    /// From [`Runtime::next_event`].
    pub(crate) order: u64,
    pub(crate) value: Variant,
}

#[derive(Default)]
pub(crate) struct Listeners(RefCell<Option<Gd<GDScript>>>);

impl Listeners {
    pub(super) fn listen(&self, signal: &Signal) -> Result<Listener, Fault> {
        let name = signal.name();
        let Some(object) = signal.object() else {
            return Err(format!(
                "The signal \"{name}\" cannot come, because its object has been freed."
            ));
        };
        if !object.has_signal(&name) {
            return Err(format!("{object} has no signal \"{name}\"."));
        }
        let (sender, heard) = oneshot::channel();
        let mut sender = Some(sender);
        let tell = Callable::from_fn("tell_task", move |value| {
            let heard = Heard { order: Runtime::get().next_event(), value: value[0].clone() };
            sender.take().map(|sender| sender.send(heard));
        });
        let mut script =
            self.0.borrow_mut().get_or_insert_with(|| compile(include_str!("listener.gd"))).clone();
        let connection = script.instantiate(vslice![*signal, tell]).object_id();
        Ok(Listener { heard, connection, name })
    }

    pub(crate) fn close(&self) {
        self.0.take();
    }
}

/// Gives a fault if the signal's object is freed first. Dropping it disconnects.
pub(super) struct Listener {
    heard: oneshot::Receiver<Heard>,
    connection: Option<InstanceId>,
    name: StringName,
}

impl Listener {
    pub(super) fn of_task(heard: oneshot::Receiver<Heard>) -> Self {
        Self { heard, connection: None, name: StringName::default() }
    }
}

impl Future for Listener {
    type Output = Result<Heard, Fault>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.heard.poll_unpin(cx).map_err(|_| {
            format!(
                "The signal \"{}\" cannot come, because its object was freed during the wait. If that is expected, wait for any() of it and the node's tree_exited.",
                self.name
            )
        })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Some(Ok(mut connection)) =
            self.connection.map(Gd::<RefCounted>::try_from_instance_id)
        {
            connection.call("stop", &[]);
        }
    }
}
