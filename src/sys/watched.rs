//! A `RefCell` that can tell whether anybody has changed it.

use std::cell::{Cell, Ref, RefCell, RefMut};

#[derive(Default)]
pub(crate) struct Watched<T> {
    value: RefCell<T>,
    changed: Cell<bool>,
}

impl<T> Watched<T> {
    #[inline(always)]
    #[track_caller]
    pub(crate) fn borrow(&self) -> Ref<'_, T> {
        self.value.borrow()
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn borrow_mut(&self) -> RefMut<'_, T> {
        self.changed.set(true);
        self.value.borrow_mut()
    }

    /// Starts to watch for calls of `borrow_mut`.
    #[inline(always)]
    pub(crate) fn watch(&self) {
        self.changed.set(false);
    }

    /// Whether `borrow_mut` has been called since `watch`.
    #[inline(always)]
    pub(crate) fn has_changed(&self) -> bool {
        self.changed.get()
    }

    /// `borrow_mut` for the watcher itself, which `has_changed` does not count.
    #[inline(always)]
    pub(crate) fn borrow_unwatched(&self) -> RefMut<'_, T> {
        self.value.borrow_mut()
    }
}
