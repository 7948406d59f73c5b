//! Storage that hands out keys and reuses them.

use std::mem;
use std::ops::{Index, IndexMut};

use super::{Key, Table};

enum Entry<T> {
    Vacant { next: Option<Key<T>> },
    Occupied(T),
}

impl<T> Default for Entry<T> {
    fn default() -> Self {
        Self::Vacant { next: None }
    }
}

/// A slab that never moves its values. It keeps its largest size until it is dropped.
pub(crate) struct Arena<T> {
    entries: Table<T, Entry<T>>,
    free: Option<Key<T>>,
    /// The first key that has never been handed out.
    end: Key<T>,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { entries: Table::default(), free: None, end: Key::FIRST }
    }
}

impl<T> Arena<T> {
    /// The key that the next `insert` returns.
    #[inline]
    pub(crate) fn next_key(&self) -> Key<T> {
        self.free.unwrap_or(self.end)
    }

    #[inline]
    pub(crate) fn insert(&mut self, value: T) -> Key<T> {
        self.insert_with(|| value).0
    }

    /// Like `insert`, but a large value is built in its place rather than copied there.
    #[inline(always)]
    pub(crate) fn insert_with(&mut self, make: impl FnOnce() -> T) -> (Key<T>, &mut T) {
        let key = self.next_key();
        if self.free.is_none() {
            self.entries.cover(key);
            self.end = key.next();
        }
        let entry = &mut self.entries[key];
        let Entry::Vacant { next } = *entry else {
            unreachable!("the free list holds only vacant entries")
        };
        self.free = next;
        // A vacant entry has nothing to drop.
        mem::forget(mem::replace(entry, Entry::Occupied(make())));
        let Entry::Occupied(value) = entry else { unreachable!("it has just been filled") };
        (key, value)
    }

    /// Like `remove`, but drops the value in its place.
    #[inline]
    pub(crate) fn discard(&mut self, key: Key<T>) {
        debug_assert!(self.get(key).is_some());
        self.entries[key] = Entry::Vacant { next: self.free.replace(key) };
    }

    #[inline]
    pub(crate) fn remove(&mut self, key: Key<T>) -> T {
        let next = self.free.replace(key);
        match mem::replace(&mut self.entries[key], Entry::Vacant { next }) {
            Entry::Occupied(value) => value,
            Entry::Vacant { .. } => stale(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, key: Key<T>) -> Option<&T> {
        match &self.entries[key] {
            Entry::Occupied(value) => Some(value),
            Entry::Vacant { .. } => None,
        }
    }

    /// The most that it has ever held.
    pub(crate) fn capacity(&self) -> usize {
        self.end.index() - 1
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Key<T>, &T)> {
        std::iter::successors(Some(Key::FIRST), |key| Some(key.next()))
            .take_while(|key| *key < self.end)
            .filter_map(|key| Some((key, self.get(key)?)))
    }
}

impl<T> Index<Key<T>> for Arena<T> {
    type Output = T;

    #[inline]
    fn index(&self, key: Key<T>) -> &T {
        self.get(key).unwrap_or_else(|| stale())
    }
}

impl<T> IndexMut<Key<T>> for Arena<T> {
    #[inline]
    fn index_mut(&mut self, key: Key<T>) -> &mut T {
        match &mut self.entries[key] {
            Entry::Occupied(value) => value,
            Entry::Vacant { .. } => stale(),
        }
    }
}

#[cold]
fn stale() -> ! {
    unreachable!("a key outlived its entry")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_stay_valid_across_growth_and_are_reused() {
        let mut arena = Arena::default();
        let keys: Vec<_> = (0..500).map(|n| arena.insert(n)).collect();
        assert!(keys.iter().zip(0..).all(|(&key, n)| arena[key] == n));

        assert_eq!(arena.remove(keys[70]), 70);
        assert_eq!(arena.get(keys[70]), None);
        assert_eq!(arena.iter().count(), 499);
        assert_eq!(arena.insert(-1), keys[70]);
        assert!(!keys.contains(&arena.insert(-2)));
    }
}
