//! What threads share, swapped for loom's versions when the models are built.

use std::sync::PoisonError;
use std::time::Duration;

use event_listener::EventListener;
#[cfg(framewise_loom)]
pub(crate) use loom::{
    sync::atomic::{AtomicU8, Ordering},
    sync::{Condvar, Mutex, MutexGuard},
    thread,
};
#[cfg(not(framewise_loom))]
pub(crate) use std::{
    sync::atomic::{AtomicU8, Ordering},
    sync::{Condvar, Mutex, MutexGuard},
    thread,
};

/// Whether this target can start threads and block them.
pub(crate) const HAS_THREADS: bool = cfg!(not(target_family = "wasm"));

/// No user code runs under this crate's locks, so poison carries no meaning.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Blocks until `listener` is notified, or for at most `timeout`.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn block(listener: EventListener, timeout: Option<Duration>) {
    use event_listener::Listener;
    match timeout {
        Some(timeout) => drop(listener.wait_timeout(timeout)),
        None => listener.wait(),
    }
}

/// Callers check [`HAS_THREADS`] first, or wait only for what is already on its way.
#[cfg(target_family = "wasm")]
pub(crate) fn block(_: EventListener, _: Option<Duration>) {}
