//! What threads share, swapped for loom's versions when the models are built.

use std::hint;
use std::sync::{PoisonError, TryLockError};
use std::time::Duration;

use event_listener::EventListener;
#[cfg(framewise_loom)]
pub(crate) use loom::{
    sync::atomic::{AtomicPtr, AtomicU8, Ordering},
    sync::{Condvar, Mutex, MutexGuard},
    thread,
};
#[cfg(not(framewise_loom))]
pub(crate) use std::{
    sync::atomic::{AtomicPtr, AtomicU8, Ordering},
    sync::{Condvar, Mutex, MutexGuard},
    thread,
};

/// Whether this target can start threads and block them.
pub(crate) const HAS_THREADS: bool = cfg!(not(target_family = "wasm"));

/// No user code runs under this crate's locks, so poison carries no meaning.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    if HAS_THREADS {
        return mutex.lock().unwrap_or_else(PoisonError::into_inner);
    }
    // With shared memory a lock can be contended, and a browser's main thread traps if it sleeps.
    loop {
        if let Some(guard) = lock_soon(mutex) {
            return guard;
        }
    }
}

/// Takes the lock, unless it stays held for longer than a thread that is running would need.
pub(crate) fn lock_soon<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    const TRIES: u32 = if cfg!(framewise_loom) { 1 } else { 100 };

    (0..TRIES).find_map(|_| match mutex.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poison)) => Some(poison.into_inner()),
        Err(TryLockError::WouldBlock) => {
            hint::spin_loop();
            None
        }
    })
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

/// Callers check [`HAS_THREADS`] first.
#[cfg(target_family = "wasm")]
pub(crate) fn block(_: EventListener, _: Option<Duration>) {}
