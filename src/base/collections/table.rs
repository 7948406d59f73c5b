//! A chunked array, and the typed index into it.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

const CHUNK: usize = 64;

/// Identifies one `K` among its kind. An `Option` of it takes four bytes.
pub(crate) struct Key<K>(NonZeroU32, PhantomData<fn() -> K>);

impl<K> Key<K> {
    pub(crate) const FIRST: Self = Self(NonZeroU32::MIN, PhantomData);

    /// The key of the item at `position` in a vector, which is one less than its `index`.
    #[inline]
    pub(crate) fn at(position: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(position as u32), PhantomData)
    }

    #[inline]
    pub(crate) fn next(self) -> Self {
        let next = self.0.checked_add(1).expect("at most 2^32 entries");
        Self(next, PhantomData)
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.get() as usize
    }

    /// The same key under another type, for those who must not know the real one.
    #[inline(always)]
    pub(crate) fn cast<Other>(self) -> Key<Other> {
        Key(self.0, PhantomData)
    }
}

// Derived impls would demand the same traits of `K`.
impl<K> Clone for Key<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Key<K> {}

impl<K> PartialEq for Key<K> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<K> Eq for Key<K> {}

impl<K> Hash for Key<K> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.get().into());
    }
}

impl<K> PartialOrd for Key<K> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<K> Ord for Key<K> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<K> fmt::Debug for Key<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// One `T` for each `Key<K>`.
pub(crate) struct Table<K, T> {
    chunks: Vec<Box<[T; CHUNK]>>,
    keys: PhantomData<fn() -> K>,
}

impl<K, T> Default for Table<K, T> {
    fn default() -> Self {
        Self { chunks: Vec::new(), keys: PhantomData }
    }
}

impl<K, T: Default> Table<K, T> {
    /// Makes `key` a valid index.
    #[inline]
    pub(crate) fn cover(&mut self, key: Key<K>) {
        while self.chunks.len() <= key.index() / CHUNK {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        // Built on the heap, as a chunk of large items could overflow a small stack.
        let chunk: Box<[T]> = std::iter::repeat_with(T::default).take(CHUNK).collect();
        self.chunks.extend(chunk.try_into().ok());
    }
}

impl<K, T> Index<Key<K>> for Table<K, T> {
    type Output = T;

    #[inline]
    fn index(&self, key: Key<K>) -> &T {
        &self.chunks[key.index() / CHUNK][key.index() % CHUNK]
    }
}

impl<K, T> IndexMut<Key<K>> for Table<K, T> {
    #[inline]
    fn index_mut(&mut self, key: Key<K>) -> &mut T {
        &mut self.chunks[key.index() / CHUNK][key.index() % CHUNK]
    }
}
