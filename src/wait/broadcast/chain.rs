//! The values that subscriptions have yet to take, as a chain that each walks at its own pace.

use std::cell::OnceCell;
use std::mem;
use std::rc::Rc;

/// A place in the chain. It keeps all that follows it alive, and nothing that went before.
pub(super) struct Cursor<T>(Rc<Link<T>>);

struct Link<T>(OnceCell<(T, Cursor<T>)>);

impl<T> Cursor<T> {
    pub(super) fn is_shared(&self) -> bool {
        Rc::strong_count(&self.0) > 1
    }

    pub(super) fn has_value(&self) -> bool {
        self.0.0.get().is_some()
    }

    /// Adds a value at the end, where this must be, and moves past it. Returns the old place.
    pub(super) fn append(&mut self, value: T) -> Self {
        let before = mem::take(self);
        before.0.0.get_or_init(|| (value, self.clone()));
        before
    }

    /// The last to pass a value takes it without a clone. A clone that panics skips the value.
    pub(super) fn advance(&mut self) -> Option<T>
    where
        T: Clone,
    {
        let next = self.0.0.get()?.1.clone();
        match Rc::try_unwrap(mem::replace(self, next).0) {
            Ok(mut link) => link.0.take().map(|(value, _)| value),
            Err(shared) => shared.0.get().map(|(value, _)| value.clone()),
        }
    }
}

impl<T> Clone for Cursor<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Cursor<T> {
    fn default() -> Self {
        Self(Rc::new(Link(OnceCell::new())))
    }
}

/// Without this, a long chain would be dropped by recursion.
impl<T> Drop for Link<T> {
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some((_value, Cursor(link))) = next {
            next = Rc::into_inner(link).and_then(|mut link| link.0.take());
        }
    }
}
