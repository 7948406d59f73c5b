//! Storage that hands out keys and reuses them.

use std::mem;
use std::ops::{Index, IndexMut};

use super::{Key, Table};

/// A slab that never moves its values. It keeps its largest size until it is dropped.
pub(crate) struct Arena<T> {
    entries: Table<T, Entry<T>>,
    /// The key that `insert` gives next.
    next: Key<T>,
    /// The first key that has never been handed out.
    end: Key<T>,
}

enum Entry<T> {
    /// With the key to give after this one.
    Vacant(Key<T>),
    Taken(T),
}

impl<T> Default for Entry<T> {
    fn default() -> Self {
        Self::Vacant(Key::FIRST)
    }
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { entries: Table::default(), next: Key::FIRST, end: Key::FIRST }
    }
}

impl<T> Arena<T> {
    /// The key that the next `insert` returns.
    #[inline]
    pub(crate) fn next_key(&self) -> Key<T> {
        self.next
    }

    #[inline]
    pub(crate) fn insert(&mut self, value: T) -> Key<T> {
        self.insert_with(|| value).0
    }

    /// Like `insert`, but a large value is built in its place rather than copied there.
    #[inline(always)]
    pub(crate) fn insert_with(&mut self, make: impl FnOnce() -> T) -> (Key<T>, &mut T) {
        let key = self.next;
        if key == self.end {
            self.extend();
        }
        let entry = &mut self.entries[key];
        let Entry::Vacant(next) = *entry else { stale() };
        self.next = next;
        // A vacant entry has nothing to drop.
        mem::forget(mem::replace(entry, Entry::Taken(make())));
        let Entry::Taken(value) = entry else { stale() };
        (key, value)
    }

    /// Adds one vacant entry.
    #[inline(never)]
    fn extend(&mut self) {
        let key = self.end;
        self.end = key.next();
        self.entries.cover(key);
        self.entries[key] = Entry::Vacant(self.end);
    }

    #[inline(always)]
    pub(crate) fn remove(&mut self, key: Key<T>) -> T {
        let vacant = Entry::Vacant(mem::replace(&mut self.next, key));
        match mem::replace(&mut self.entries[key], vacant) {
            Entry::Taken(value) => value,
            // A panic that had an entry to drop would make every call copy the value to the stack.
            vacant => {
                mem::forget(vacant);
                stale()
            }
        }
    }

    /// `remove`, for a large value that is of no more use, and is dropped where it lies.
    #[inline(always)]
    pub(crate) fn delete(&mut self, key: Key<T>) {
        let entry = &mut self.entries[key];
        let Entry::Taken(_) = entry else { stale() };
        *entry = Entry::Vacant(mem::replace(&mut self.next, key));
    }

    #[inline]
    pub(crate) fn get(&self, key: Key<T>) -> Option<&T> {
        let Entry::Taken(value) = &self.entries[key] else { return None };
        Some(value)
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, key: Key<T>) -> Option<&mut T> {
        let Entry::Taken(value) = &mut self.entries[key] else { return None };
        Some(value)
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
        let Entry::Taken(value) = &mut self.entries[key] else { stale() };
        value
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
