//! The tasks of one lane in one account, in order.
//!
//! A task whose step does not fit moves to a *shelf*, with others of the same site and about the
//! same cost. It stays there from tick to tick, ahead of those that were behind it. A tick looks
//! only at the first few on each shelf, so any number of large steps cost it almost nothing.
//!
//! Tasks are stamped when they are first held, and each shelf is in that order. A task keeps its stamp
//! when its cost changes, and when it is stopped in its turn. So it stays ahead of those held after it.

use super::{Queued, Seated};
use crate::base::Nanos;
use crate::base::collections::{Arena, Joint, Key, List};
use crate::policy::SiteKey;

/// How many tasks of one shelf a tick looks at, when their cost is too near the room to tell.
const LOOK_AHEAD: u8 = 8;
/// How many later tasks one that changes shelves gets past, unless it is ahead of them all.
const LOOK_BACK: usize = 64;

/// Costs of one class differ by a quarter at most.
fn class(cost: Nanos) -> u8 {
    let shift = (cost | 4).ilog2() - 2;
    (shift as u8 * 4) + (cost >> shift) as u8
}

struct Shelf<T> {
    tasks: List<T, Queued>,
    site: SiteKey,
    class: u8,
    /// How many from the front have not fitted in this tick.
    passed: u8,
}

impl<T: Seated> Shelf<T> {
    /// Adds a task in the order of the stamps. Says whether that makes it the first.
    fn insert(&mut self, tasks: &mut Arena<T>, key: Key<T>) -> bool {
        let stamp = |key: Key<T>| tasks[key].seat().stamp;
        let is_later = |other: Key<T>| stamp(other).wrapping_sub(stamp(key)).cast_signed() > 0;
        let is_first = self.tasks.front().is_none_or(is_later);
        let next = if is_first {
            self.tasks.front()
        } else {
            self.tasks.iter_back(tasks).take(LOOK_BACK).take_while(|&it| is_later(it)).last()
        };
        self.tasks.insert_before(tasks, next, key);
        is_first
    }

    fn takes(&self, site: SiteKey, cost: Nanos) -> bool {
        self.site == site && self.class == class(cost)
    }
}

pub(super) struct Queue<T> {
    ready: List<T, Queued>,
    next_frame: List<T, Queued>,
    /// Those that the running flush leaves alone.
    aside: List<T, Queued>,
    shelves: Vec<Shelf<T>>,
    /// No shelf has anything more to offer in this tick.
    shelves_done: bool,
    /// All that are ready, held or aside.
    len: u32,
    next_frame_len: u32,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        let (ready, next_frame, aside, shelves) = Default::default();
        let (len, next_frame_len) = (0, 0);
        Self { ready, next_frame, aside, shelves, shelves_done: true, len, next_frame_len }
    }
}

impl<T: Seated> Queue<T> {
    #[inline(always)]
    pub(super) fn len(&self) -> u32 {
        self.len
    }

    #[inline(always)]
    pub(super) fn link_back(&mut self, task: &mut T, key: Key<T>) -> Joint<T, Queued> {
        self.len += 1;
        self.ready.link_back(task, key)
    }

    #[inline(always)]
    pub(super) fn link_next_frame(&mut self, task: &mut T, key: Key<T>) -> Joint<T, Queued> {
        self.next_frame_len += 1;
        self.next_frame.link_back(task, key)
    }

    /// Gives a task its place again that was stopped in its turn, before `step`.
    pub(super) fn put_back(&mut self, tasks: &mut Arena<T>, key: Key<T>, step: (SiteKey, Nanos)) {
        self.len += 1;
        if !tasks[key].seat().is_stamped {
            return self.ready.push_front(tasks, key);
        }
        self.shelves_done = false;
        let shelf = self.shelf_for(step);
        if shelf.insert(tasks, key) {
            shelf.passed = 0;
        }
    }

    /// The shelf for a step of `cost` at `site`. If it is new, the caller must fill it.
    fn shelf_for(&mut self, (site, cost): (SiteKey, Nanos)) -> &mut Shelf<T> {
        let index = self.shelves.iter().position(|shelf| shelf.takes(site, cost));
        let index = index.unwrap_or_else(|| {
            let (tasks, class) = (List::default(), class(cost));
            self.shelves.push(Shelf { tasks, site, class, passed: LOOK_AHEAD });
            self.shelves.len() - 1
        });
        &mut self.shelves[index]
    }

    /// Whether the shelves have nothing more to offer in this tick, so that `front` is next.
    #[inline(always)]
    pub(super) fn has_no_held(&self) -> bool {
        self.shelves_done
    }

    #[inline(always)]
    pub(super) fn front(&self) -> Option<Key<T>> {
        self.ready.front()
    }

    /// Takes out the task that `front` gave.
    #[inline(always)]
    pub(super) fn take_front(&mut self, task: &T) {
        self.len -= 1;
        self.ready.behead(task);
    }

    /// The task to try next. Those held with a stamp from `fresh` on have been tried in this tick.
    pub(super) fn candidate(&mut self, tasks: &Arena<T>, fresh: u32) -> Option<Key<T>> {
        let age = |key: Key<T>| fresh.wrapping_sub(tasks[key].seat().stamp).cast_signed();
        while !self.shelves_done {
            let open = self.shelves.iter_mut().filter(|shelf| shelf.passed < LOOK_AHEAD);
            let Some(shelf) = open.max_by_key(|shelf| shelf.tasks.front().map(age)) else { break };
            match shelf.tasks.iter(tasks).nth(shelf.passed.into()) {
                Some(key) if age(key) > 0 => return Some(key),
                _ => shelf.passed = LOOK_AHEAD,
            }
        }
        self.shelves_done = true;
        self.ready.front()
    }

    /// Passes over a candidate whose step of `cost` at `site` does not fit in `room`. It must have
    /// its stamp.
    pub(super) fn hold(
        &mut self,
        tasks: &mut Arena<T>,
        key: Key<T>,
        (site, cost): (SiteKey, Nanos),
        room: Nanos,
    ) {
        if let Some(shelf) = self.shelves.iter_mut().find(|shelf| shelf.takes(site, cost))
            && self.ready.front() != Some(key)
            && shelf.tasks.iter(tasks).nth(shelf.passed.into()) == Some(key)
        {
            shelf.passed = if class(room) == shelf.class { shelf.passed + 1 } else { LOOK_AHEAD };
            return;
        }
        self.unlink(tasks, key);
        self.shelf_for((site, cost)).insert(tasks, key);
    }

    /// Passes over a candidate until `restore`.
    pub(super) fn set_aside(&mut self, tasks: &mut Arena<T>, key: Key<T>) {
        self.unlink(tasks, key);
        self.aside.push_back(tasks, key);
    }

    /// Offers everything again that the last tick passed over.
    pub(super) fn restore(&mut self, tasks: &mut Arena<T>) {
        self.ready.prepend(tasks, &mut self.aside);
        self.shelves.iter_mut().for_each(|shelf| shelf.passed = 0);
        self.shelves_done = self.shelves.is_empty();
    }

    /// Takes out a task that is ready, held or aside.
    pub(super) fn remove(&mut self, tasks: &mut Arena<T>, key: Key<T>) {
        self.len -= 1;
        self.unlink(tasks, key);
    }

    fn unlink(&mut self, tasks: &mut Arena<T>, key: Key<T>) {
        let shelves = self.shelves.iter_mut().map(|shelf| &mut shelf.tasks);
        let lists = [&mut self.ready, &mut self.aside].into_iter().chain(shelves);
        List::remove_from_any(lists, tasks, key);
        if self.shelves.iter().any(|shelf| shelf.tasks.is_empty()) {
            self.shelves.retain(|shelf| !shelf.tasks.is_empty());
        }
    }

    pub(super) fn remove_next_frame(&mut self, tasks: &mut Arena<T>, key: Key<T>) {
        self.next_frame_len -= 1;
        self.next_frame.remove(tasks, key);
    }

    /// Makes those that waited for the frame ready. Returns how many they are.
    pub(super) fn begin_frame(&mut self, tasks: &mut Arena<T>) -> u32 {
        self.ready.append(tasks, &mut self.next_frame);
        self.len += self.next_frame_len;
        std::mem::take(&mut self.next_frame_len)
    }

    pub(super) fn awaits_frame(&self) -> bool {
        self.next_frame_len > 0
    }

    /// Calls `check` for each task, with whether it waits for the next frame, and checks the counts.
    pub(super) fn check(&self, tasks: &Arena<T>, check: impl Fn(&T, bool)) -> usize {
        let count = |list: &List<T, Queued>, later| {
            list.iter(tasks).inspect(|&key| check(&tasks[key], later)).count()
        };
        let lists = self.shelves.iter().map(|shelf| &shelf.tasks).chain([&self.aside, &self.ready]);
        assert_eq!(lists.map(|list| count(list, false)).sum::<usize>(), self.len as usize);
        assert_eq!(count(&self.next_frame, true), self.next_frame_len as usize);
        (self.len + self.next_frame_len) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_rise_with_the_cost_in_steps_of_a_quarter_at_most() {
        let firsts: Vec<_> = (1..=40).filter(|&cost| class(cost) == class(cost - 1) + 1).collect();
        assert_eq!(firsts, [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40]);
        assert_eq!(class(Nanos::MAX), 251);
    }
}
