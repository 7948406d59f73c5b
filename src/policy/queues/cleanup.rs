//! The cancelled tasks that are still to be dropped.
//!
//! What a destructor cancels is dropped before the tasks that were already waiting. So when a task
//! reaches the front, all that were ahead of it are gone, and so is everything that they owned.
//! `Spawner::replace` relies on that: the new task waits here, behind the old.

use super::{Position, Queued, Seated};
use crate::base::collections::{Arena, Key, List};

pub(crate) struct Cleanup<T> {
    /// Those that other clean-up has led to.
    consequences: List<T, Queued>,
    others: List<T, Queued>,
    len: usize,
}

impl<T> Default for Cleanup<T> {
    fn default() -> Self {
        Self { consequences: List::default(), others: List::default(), len: 0 }
    }
}

impl<T: Seated> Cleanup<T> {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn push(&mut self, tasks: &mut Arena<T>, key: Key<T>, is_consequence: bool) {
        let seat = tasks[key].seat_mut();
        debug_assert!(seat.is_out());
        seat.position = Position::Cleanup;
        let list = if is_consequence { &mut self.consequences } else { &mut self.others };
        list.push_back(tasks, key);
        self.len += 1;
    }

    pub(crate) fn remove(&mut self, tasks: &mut Arena<T>, key: Key<T>) {
        debug_assert_eq!(tasks[key].seat().position, Position::Cleanup);
        tasks[key].seat_mut().position = Position::Out;
        List::remove_from_any([&mut self.consequences, &mut self.others], tasks, key);
        self.len -= 1;
    }

    /// The next to drop. While cancelled groups are `sweeping`, more consequences are to come.
    pub(crate) fn front(&self, sweeping: bool) -> Option<Key<T>> {
        self.consequences.front().or(self.others.front().filter(|_| !sweeping))
    }
}
