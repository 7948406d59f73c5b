//! The tasks of one lane in one account, in order.

use super::shelves::{Shelves, Sort};
use super::{Queued, Seated};
use crate::base::Nanos;
use crate::base::collections::{Arena, Gap, Joint, Key, List};

pub(super) struct Queue<T> {
    /// First in, first out. They came after all that are on the shelves.
    ready: List<T, Queued>,
    shelves: Option<Box<Shelves<T>>>,
    /// Those that the running flush leaves alone.
    aside: List<T, Queued>,
    /// How many are in those three.
    len: u32,
    next_frame: List<T, Queued>,
    next_frame_len: u32,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        let (ready, shelves, aside, len, next_frame, next_frame_len) = Default::default();
        Self { ready, shelves, aside, len, next_frame, next_frame_len }
    }
}

impl<T: Seated> Queue<T> {
    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.len
    }

    #[inline(always)]
    pub(super) fn push(
        &mut self,
        task: &mut T,
        key: Key<T>,
        for_next_frame: bool,
    ) -> Joint<T, Queued> {
        if for_next_frame {
            self.next_frame_len += 1;
            self.next_frame.link_back(task, key)
        } else {
            self.len += 1;
            self.ready.link_back(task, key)
        }
    }

    /// Gives a task its place again that was stopped in its turn.
    pub(super) fn put_back(&mut self, tasks: &mut Arena<T>, key: Key<T>, sort: Sort) {
        self.len += 1;
        match self.shelves.as_mut().filter(|_| tasks[key].seat().is_shelved()) {
            Some(shelves) => shelves.insert(tasks, key, sort, true),
            None => {
                // It may have come from a shelf of another priority.
                tasks[key].seat_mut().shelf = None;
                self.ready.push_front(tasks, key);
            }
        }
    }

    /// The task to try next.
    #[inline(always)]
    pub(super) fn first(&mut self, tasks: &Arena<T>) -> Option<Key<T>> {
        self.shelves.as_mut().and_then(|shelves| shelves.first(tasks)).or(self.ready.front())
    }

    /// The same, if no shelf has anything more to offer in this tick.
    #[inline(always)]
    pub(super) fn plain_first(&self) -> Option<Key<T>> {
        self.ready
            .front()
            .filter(|_| self.shelves.as_ref().is_none_or(|shelves| shelves.are_done()))
    }

    /// Whether a task of this queue is on a shelf whose flow has had a slice.
    pub(super) fn is_in_backlog(&self, task: &T) -> bool {
        self.shelves.as_ref().zip(task.seat().shelf).is_some_and(|(it, on)| it.has_had_a_slice(on))
    }

    /// The next of the shelved tasks, unless it is in a backlog.
    pub(super) fn first_outside_backlog(&mut self, tasks: &Arena<T>) -> Option<Key<T>> {
        self.shelves.as_mut()?.first(tasks).filter(|&task| !self.is_in_backlog(&tasks[task]))
    }

    pub(super) fn first_unsorted(&self) -> Option<Key<T>> {
        self.ready.front()
    }

    /// Moves a task to its shelf. Unless it `fits`, that passes it over for this tick.
    pub(super) fn shelve(&mut self, tasks: &mut Arena<T>, key: Key<T>, sort: Sort, fits: bool) {
        let on = tasks[key].seat().shelf;
        if !on.is_some_and(|shelf| self.shelves.get_or_insert_default().pass(shelf, sort)) {
            self.cut(&tasks[key], key).close(tasks);
            self.shelves.get_or_insert_default().insert(tasks, key, sort, fits);
        }
    }

    /// Passes over a task until `restore`.
    pub(super) fn set_aside(&mut self, tasks: &mut Arena<T>, key: Key<T>, frame: u32) {
        self.cut(&tasks[key], key).close(tasks);
        let seat = tasks[key].seat_mut();
        (seat.shelf, seat.stamp) = (None, frame);
        self.aside.push_back(tasks, key);
    }

    /// Offers everything again that the last tick passed over.
    pub(super) fn restore(&mut self, tasks: &mut Arena<T>) {
        self.ready.prepend(tasks, &mut self.aside);
        self.shelves.iter_mut().for_each(|shelves| shelves.restore(tasks));
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, task: &T, key: Key<T>) -> Gap<T, Queued> {
        self.len -= 1;
        self.cut(task, key)
    }

    #[inline(always)]
    fn cut(&mut self, task: &T, key: Key<T>) -> Gap<T, Queued> {
        if self.ready.front() == Some(key) {
            self.ready.behead(task);
            return Gap::NONE;
        }
        self.cut_elsewhere(task, key)
    }

    #[inline(never)]
    fn cut_elsewhere(&mut self, task: &T, key: Key<T>) -> Gap<T, Queued> {
        match self.shelves.as_mut().zip(task.seat().shelf) {
            Some((shelves, shelf)) => shelves.cut(task, key, shelf),
            None => List::cut_from_any([&mut self.ready, &mut self.aside], task, key),
        }
    }

    pub(super) fn remove_next_frame(&mut self, tasks: &mut Arena<T>, key: Key<T>) {
        self.next_frame_len -= 1;
        self.next_frame.remove(tasks, key);
    }

    /// Charges a turn to the flow of the shelf that its task came from.
    pub(super) fn charge(&mut self, task: &T, cost: Nanos) {
        if let Some((shelves, shelf)) = self.shelves.as_mut().zip(task.seat().shelf) {
            shelves.charge(shelf, cost);
        }
    }

    /// Makes those that waited for the frame ready. Returns how many they are.
    pub(super) fn begin_frame(&mut self, tasks: &mut Arena<T>) -> u32 {
        self.ready.append(tasks, &mut self.next_frame);
        self.len += self.next_frame_len;
        std::mem::take(&mut self.next_frame_len)
    }

    #[inline]
    pub(super) fn awaits_frame(&self) -> bool {
        self.next_frame_len > 0
    }

    /// Calls `check` for each task, with whether it waits for the next frame, and checks the counts.
    pub(super) fn check(&self, tasks: &Arena<T>, check: impl Fn(&T, bool)) -> usize {
        let count = |list: &List<T, Queued>, later| {
            list.iter(tasks).inspect(|&key| check(&tasks[key], later)).count()
        };
        let shelves = self.shelves.iter().flat_map(|shelves| shelves.lists());
        let lists = shelves.chain([&self.aside, &self.ready]);
        assert_eq!(lists.map(|list| count(list, false)).sum::<usize>(), self.len as usize);
        assert_eq!(count(&self.next_frame, true), self.next_frame_len as usize);
        (self.len + self.next_frame_len) as usize
    }
}
