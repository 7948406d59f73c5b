//! A doubly linked list whose links live in its items, so that it never allocates.

use std::marker::PhantomData;
use std::{iter, mem};

use super::{Arena, Key};

/// An item's neighbours in a list.
pub(crate) struct Links<T> {
    /// It means nothing in the first item, so that taking the front need not visit the second.
    prev: Option<Key<T>>,
    next: Option<Key<T>>,
}

impl<T> Default for Links<T> {
    fn default() -> Self {
        Self { prev: None, next: None }
    }
}

/// An item that can be in one list for each `Role` that it implements this for.
pub(crate) trait Linked<Role = ()>: Sized {
    fn links(&self) -> &Links<Self>;
    fn links_mut(&mut self) -> &mut Links<Self>;
}

/// Implements [`Linked`] with a field.
macro_rules! linked {
    ($item:ty, $role:ty, $field:ident) => {
        impl $crate::base::collections::Linked<$role> for $item {
            #[inline(always)]
            fn links(&self) -> &$crate::base::collections::Links<Self> {
                &self.$field
            }

            #[inline(always)]
            fn links_mut(&mut self) -> &mut $crate::base::collections::Links<Self> {
                &mut self.$field
            }
        }
    };
}

pub(crate) use linked;

pub(crate) struct List<T, Role = ()> {
    head: Option<Key<T>>,
    tail: Option<Key<T>>,
    role: PhantomData<Role>,
}

impl<T, Role> Default for List<T, Role> {
    fn default() -> Self {
        Self { head: None, tail: None, role: PhantomData }
    }
}

impl<T: Linked<Role>, Role> List<T, Role> {
    #[inline]
    pub(crate) fn front(&self) -> Option<Key<T>> {
        self.head
    }

    #[inline(always)]
    pub(crate) fn is_single(&self) -> bool {
        self.head == self.tail
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.head.is_none()
    }

    pub(crate) fn after(items: &Arena<T>, key: Key<T>) -> Option<Key<T>> {
        items[key].links().next
    }

    pub(crate) fn iter<'a>(
        &self,
        items: &'a Arena<T>,
    ) -> impl Iterator<Item = Key<T>> + use<'a, T, Role> {
        iter::successors(self.head, |&key| Self::after(items, key))
    }

    /// From the back to the front.
    pub(crate) fn iter_back(&self, items: &Arena<T>) -> impl Iterator<Item = Key<T>> {
        iter::successors(self.tail, |&key| {
            items[key].links().prev.filter(|_| Some(key) != self.head)
        })
    }

    #[inline(always)]
    pub(crate) fn push_back(&mut self, items: &mut Arena<T>, key: Key<T>) {
        let joint = self.link_back(&mut items[key], key);
        joint.close(items);
    }

    /// The half of `push_back` that changes `item`, for a caller that has it at hand.
    #[inline(always)]
    pub(crate) fn link_back(&mut self, item: &mut T, key: Key<T>) -> Joint<T, Role> {
        let prev = self.tail.replace(key);
        *item.links_mut() = Links { prev, next: None };
        if prev.is_none() {
            self.head = Some(key);
        }
        Joint { prev, key, role: PhantomData }
    }

    pub(crate) fn push_front(&mut self, items: &mut Arena<T>, key: Key<T>) {
        self.insert_before(items, self.head, key);
    }

    /// Puts `key` ahead of `next`, which must be in this list, or else at the back.
    pub(crate) fn insert_before(
        &mut self,
        items: &mut Arena<T>,
        next: Option<Key<T>>,
        key: Key<T>,
    ) {
        let Some(after) = next else { return self.push_back(items, key) };
        let prev = items[after].links_mut().prev.replace(key).filter(|_| next != self.head);
        *items[key].links_mut() = Links { prev, next };
        match prev {
            Some(prev) => items[prev].links_mut().next = Some(key),
            None => self.head = Some(key),
        }
    }

    #[inline]
    pub(crate) fn pop_front(&mut self, items: &mut Arena<T>) -> Option<Key<T>> {
        let key = self.head?;
        self.behead(&items[key]);
        Some(key)
    }

    /// Takes out `item`, which must be the first.
    #[inline(always)]
    pub(crate) fn behead(&mut self, item: &T) {
        self.head = item.links().next;
        if self.head.is_none() {
            self.tail = None;
        }
    }

    /// Takes out `key`, which must be in this list.
    #[inline]
    pub(crate) fn remove(&mut self, items: &mut Arena<T>, key: Key<T>) {
        self.cut(&items[key], key).close(items);
    }

    /// The half of `remove` that needs `item`, for a caller that has it at hand.
    #[inline(always)]
    pub(crate) fn cut(&mut self, item: &T, key: Key<T>) -> Gap<T, Role> {
        if self.head == Some(key) {
            self.behead(item);
            return Gap::NONE;
        }
        let Links { prev, next } = *item.links();

        if next.is_none() {
            self.tail = prev;
        }
        Gap { sides: Links { prev, next }, role: PhantomData }
    }

    /// Takes out `key`, which must be in one of `lists`. Whole lists move without a visit to their
    /// items, so an item cannot know which.
    #[inline]
    pub(crate) fn remove_from_any<'a>(
        lists: impl IntoIterator<Item = &'a mut Self>,
        items: &mut Arena<T>,
        key: Key<T>,
    ) where
        Self: 'a,
    {
        Self::cut_from_any(lists, &items[key], key).close(items);
    }

    /// The half of `remove_from_any` that needs `item`.
    #[inline]
    pub(crate) fn cut_from_any<'a>(
        lists: impl IntoIterator<Item = &'a mut Self>,
        item: &T,
        key: Key<T>,
    ) -> Gap<T, Role>
    where
        Self: 'a,
    {
        let ends_with_key = |list: &&mut Self| list.head == Some(key) || list.tail == Some(key);
        match lists.into_iter().find(ends_with_key) {
            Some(list) => list.cut(item, key),
            None => {
                let Links { prev, next } = *item.links();
                assert!(prev.is_some() && next.is_some(), "the item is in a list");
                // Taking an item from the middle changes only its neighbours.
                Self::default().cut(item, key)
            }
        }
    }

    /// Moves all of `other` to the back of this list, in constant time.
    #[inline]
    pub(crate) fn append(&mut self, items: &mut Arena<T>, other: &mut Self) {
        let Some(first) = other.head else { return };
        items[first].links_mut().prev = self.tail;
        match self.tail {
            Some(tail) => items[tail].links_mut().next = Some(first),
            None => self.head = Some(first),
        }
        self.tail = mem::take(other).tail;
    }

    /// Moves all of `other` to the front of this list, in constant time.
    pub(crate) fn prepend(&mut self, items: &mut Arena<T>, other: &mut Self) {
        other.append(items, self);
        mem::swap(self, other);
    }
}

impl<T> Links<T> {
    #[inline(always)]
    pub(crate) fn next(&self) -> Option<Key<T>> {
        self.next
    }
}

/// The half of a push that is left to do after [`List::link_back`].
#[must_use]
pub(crate) struct Joint<T, Role> {
    prev: Option<Key<T>>,
    key: Key<T>,
    role: PhantomData<Role>,
}

impl<T: Linked<Role>, Role> Joint<T, Role> {
    /// For an item that has joined no list.
    #[inline]
    pub(crate) fn none(key: Key<T>) -> Self {
        Self { prev: None, key, role: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn close(self, items: &mut Arena<T>) {
        if let Some(prev) = self.prev {
            items[prev].links_mut().next = Some(self.key);
        }
    }
}

/// The half of a removal that is left to do after [`List::cut`].
#[must_use]
pub(crate) struct Gap<T, Role> {
    sides: Links<T>,
    role: PhantomData<Role>,
}

impl<T: Linked<Role>, Role> Gap<T, Role> {
    pub(crate) const NONE: Self =
        Self { sides: Links { prev: None, next: None }, role: PhantomData };

    #[inline(always)]
    pub(crate) fn close(self, items: &mut Arena<T>) {
        let Links { prev: Some(prev), next } = self.sides else { return };
        items[prev].links_mut().next = next;
        if let Some(next) = next {
            items[next].links_mut().prev = Some(prev);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Item {
        links: Links<Item>,
    }

    linked!(Item, (), links);

    /// Plays random changes on two lists, and on two vectors that stand for them.
    #[test]
    fn lists_behave_as_vectors_do() {
        let (mut rng, mut items) = (fastrand::Rng::with_seed(1), Arena::<Item>::default());
        let (mut lists, mut models) = <([List<Item>; 2], [Vec<Key<Item>>; 2])>::default();
        for _ in 0..5_000 {
            let ([list, other], [model, others]) = (&mut lists, &mut models);
            let count = rng.usize(..=model.len());
            match rng.u8(..4) {
                0 => {
                    let key = items.insert(Item::default());
                    list.insert_before(&mut items, model.get(count).copied(), key);
                    model.insert(count, key);
                }
                1 if count < model.len() => {
                    list.remove(&mut items, model[count]);
                    items.remove(model.remove(count));
                }
                2 => {
                    list.append(&mut items, other);
                    model.append(others);
                }
                _ => {
                    mem::swap(list, other);
                    mem::swap(model, others);
                }
            }
            assert_eq!(lists.each_ref().map(|list| Vec::from_iter(list.iter(&items))), models);
            assert!(lists[0].iter_back(&items).eq(models[0].iter().copied().rev()));
        }
    }
}
