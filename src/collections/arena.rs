//! Storage that hands out keys and reuses them.

use std::mem;
use std::ops::{Index, IndexMut};

use super::{Key, Table};

/// A slab that never moves its values. It keeps its largest size until it is dropped.
pub(crate) struct Arena<T> {
    entries: Table<T, Option<T>>,
    /// The key that `insert` gives next.
    next: Key<T>,
    /// The keys to give after that, as a stack whose top is at `free_top`. Its first entry is unused.
    free: Table<(), Option<Key<T>>>,
    free_top: Key<()>,
    /// The first key that has never been handed out.
    end: Key<T>,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        let (entries, free) = Default::default();
        Self { entries, next: Key::FIRST, free, free_top: Key::FIRST, end: Key::FIRST }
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
            self.entries.cover(key);
            (self.end, self.next) = (key.next(), key.next());
        } else {
            self.next = self.free[self.free_top].unwrap_or_else(|| stale());
            self.free_top = self.free_top.previous();
        }
        let entry = &mut self.entries[key];
        // A vacant entry has nothing to drop.
        mem::forget(entry.replace(make()));
        (key, entry.as_mut().unwrap_or_else(|| stale()))
    }

    #[inline(always)]
    pub(crate) fn remove(&mut self, key: Key<T>) -> T {
        self.reuse(key);
        self.entries[key].take().unwrap_or_else(|| stale())
    }

    #[inline(always)]
    fn reuse(&mut self, key: Key<T>) {
        self.free_top = self.free_top.next();
        self.free.cover(self.free_top);
        self.free[self.free_top] = Some(mem::replace(&mut self.next, key));
    }

    #[inline]
    pub(crate) fn get(&self, key: Key<T>) -> Option<&T> {
        self.entries[key].as_ref()
    }

    /// Where an entry is, without a look at it.
    #[inline(always)]
    pub(crate) fn place(&self, key: Key<T>) -> *const Option<T> {
        &raw const self.entries[key]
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
        self.entries[key].as_mut().unwrap_or_else(|| stale())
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
