//! A doubly linked list whose links live in its items, so that it never allocates.

use std::mem;

use super::Key;

/// An item's neighbours in the one list that it is in.
pub(crate) struct Links<K> {
    prev: Option<Key<K>>,
    next: Option<Key<K>>,
}

impl<K> Default for Links<K> {
    fn default() -> Self {
        Self { prev: None, next: None }
    }
}

/// Where the items of a [`List`] keep their links.
pub(crate) trait LinkStore<K> {
    fn links(&mut self, key: Key<K>) -> &mut Links<K>;
}

pub(crate) struct List<K> {
    head: Option<Key<K>>,
    tail: Option<Key<K>>,
    len: u32,
}

impl<K> Default for List<K> {
    fn default() -> Self {
        Self { head: None, tail: None, len: 0 }
    }
}

impl<K> List<K> {
    #[inline]
    pub(crate) fn front(&self) -> Option<Key<K>> {
        self.head
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.head.is_none()
    }

    pub(crate) fn len(&self) -> usize {
        self.len as usize
    }

    pub(crate) fn after(store: &mut impl LinkStore<K>, key: Key<K>) -> Option<Key<K>> {
        store.links(key).next
    }

    #[inline]
    pub(crate) fn push_back(&mut self, store: &mut impl LinkStore<K>, key: Key<K>) {
        let prev = self.tail.replace(key);
        *store.links(key) = Links { prev, next: None };
        match prev {
            Some(prev) => store.links(prev).next = Some(key),
            None => self.head = Some(key),
        }
        self.len += 1;
    }

    pub(crate) fn push_front(&mut self, store: &mut impl LinkStore<K>, key: Key<K>) {
        let mut rest = mem::take(self);
        self.push_back(store, key);
        self.append(store, &mut rest);
    }

    /// Unlinks `key`, which must be in this list.
    #[inline]
    pub(crate) fn remove(&mut self, store: &mut impl LinkStore<K>, key: Key<K>) {
        let Links { prev, next } = *store.links(key);
        debug_assert!(prev.is_some() || self.head == Some(key));
        debug_assert!(next.is_some() || self.tail == Some(key));
        match prev {
            Some(prev) => store.links(prev).next = next,
            None => self.head = next,
        }
        match next {
            Some(next) => store.links(next).prev = prev,
            None => self.tail = prev,
        }
        self.len -= 1;
    }

    /// Moves all of `other` to the back of this list, in constant time.
    #[inline]
    pub(crate) fn append(&mut self, store: &mut impl LinkStore<K>, other: &mut Self) {
        let Some(first) = other.head else { return };
        store.links(first).prev = self.tail;
        match self.tail {
            Some(tail) => store.links(tail).next = Some(first),
            None => self.head = Some(first),
        }
        let other = mem::take(other);
        self.tail = other.tail;
        self.len += other.len;
    }
}
