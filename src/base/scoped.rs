//! A thread-local reference that is set for the length of a call.
//!
//! It holds a bare pointer, so the thread-local has no destructor. One with a destructor would stop
//! a game's dynamic library from being unloaded.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;

use crate::base::sync::thread::LocalKey;

pub(crate) struct Scoped<T>(Cell<Option<NonNull<T>>>);

impl<T: 'static> Scoped<T> {
    pub(crate) const fn new() -> Self {
        Self(Cell::new(None))
    }

    /// Makes `value` what `with` sees, until `during` returns or unwinds.
    #[inline]
    pub(crate) fn set<R>(
        key: &'static LocalKey<Self>,
        value: Option<&T>,
        during: impl FnOnce() -> R,
    ) -> R {
        struct Restore<T: 'static>(&'static LocalKey<Scoped<T>>, Option<NonNull<T>>);

        impl<T> Drop for Restore<T> {
            fn drop(&mut self) {
                self.0.with(|scoped| scoped.0.set(self.1));
            }
        }

        let _restore = Restore(key, key.with(|scoped| scoped.0.replace(value.map(NonNull::from))));
        during()
    }

    #[inline(always)]
    pub(crate) fn with<R>(key: &'static LocalKey<Self>, f: impl FnOnce(Option<&T>) -> R) -> R {
        // `f` runs outside the key's own `with`, which keeps that small enough to be inlined.
        let pointer = key.with(|scoped| scoped.0.get());
        // SAFETY: the pointer is there only while the `set` call that borrows its target is on this
        // thread's stack, below this call. The reference cannot leave `f`, which returns first.
        f(pointer.map(|pointer| unsafe { pointer.as_ref() }))
    }
}

/// Declares a thread-local [`Scoped`].
macro_rules! scoped_thread_local {
    ($name:ident: $type:ty) => {
        #[cfg(not(framewise_loom))]
        std::thread_local!(static $name: $crate::base::scoped::Scoped<$type> = const { $crate::base::scoped::Scoped::new() });
        #[cfg(framewise_loom)]
        loom::thread_local!(static $name: $crate::base::scoped::Scoped<$type> = $crate::base::scoped::Scoped::new());
    };
}

pub(crate) use scoped_thread_local;
