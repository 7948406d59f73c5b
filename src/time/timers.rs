//! Timers on a tree of game clocks.
//!
//! Each clock keeps its timers in order of its own time, and posts only the earliest to its parent,
//! in the parent's time. So the root knows at a glance whether anything is due, and a change of
//! rate moves one entry at each level above. Each priority has its own order, so a flood of
//! low-priority timers never stands before an urgent one.

use std::cell::{Cell, RefCell};
use std::collections::btree_map::{BTreeMap, Entry};
use std::num::NonZeroU32;
use std::rc::Rc;
use std::task::Waker;

use crate::policy::{Nanos, PerPriority, Priority};
use crate::time::game_time::GameTime;

/// The serial number makes it unique, and keeps equal times in the order they were set.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Due {
    time: Nanos,
    serial: NonZeroU32,
}

enum Target {
    Wake(Waker),
    Child(Rc<GameTime>),
}

#[derive(Default)]
pub(super) struct Timers {
    /// B-trees, because they neither grow nor rebalance in one long operation.
    entries: RefCell<PerPriority<BTreeMap<Due, Target>>>,
    /// This clock's entries in its parent.
    posted: PerPriority<Cell<Option<Due>>>,
    serial: Cell<u32>,
}

impl Timers {
    fn insert(&self, priority: Priority, time: Nanos, target: Target) -> Due {
        let entries = &mut self.entries.borrow_mut()[priority];
        // The serial number wraps, so one may still be taken.
        loop {
            self.serial.set(self.serial.get().wrapping_add(1));
            let Some(serial) = NonZeroU32::new(self.serial.get()) else { continue };
            if let Entry::Vacant(entry) = entries.entry(Due { time, serial }) {
                entry.insert(target);
                return Due { time, serial };
            }
        }
    }

    /// The target is returned so that it is dropped after the borrow has ended.
    fn remove(&self, priority: Priority, due: Due) -> Option<Target> {
        self.entries.borrow_mut()[priority].remove(&due)
    }
}

/// What [`GameTime::expire_one`] found.
pub(crate) enum Expiry {
    Wake(Waker),
    /// An entry that was posted early. It has been moved, and there may be more to do.
    Moved,
    NothingDue,
}

impl GameTime {
    /// No timer of `priority` is due before this time.
    pub(crate) fn next_due(&self, priority: Priority) -> Option<Nanos> {
        self.timers.entries.borrow()[priority].first_key_value().map(|(due, _)| due.time)
    }

    pub(crate) fn has_due(&self, priority: Priority) -> bool {
        self.next_due(priority).is_some_and(|time| time <= self.now())
    }

    /// Takes the earliest due timer of `priority`, in this clock or below it.
    pub(crate) fn expire_one(self: &Rc<Self>, priority: Priority) -> Expiry {
        let mut entries = self.timers.entries.borrow_mut();
        let Some(first) =
            entries[priority].first_entry().filter(|first| first.key().time <= self.now())
        else {
            return Expiry::NothingDue;
        };
        if let Target::Child(child) = first.get() {
            let child = child.clone();
            drop(entries);
            return match child.expire_one(priority) {
                Expiry::NothingDue => {
                    child.repost(priority);
                    Expiry::Moved
                }
                found => found,
            };
        }
        let Target::Wake(waker) = first.remove() else { unreachable!("a child was handled above") };
        drop(entries);
        self.repost(priority);
        Expiry::Wake(waker)
    }

    pub(super) fn repost_all(self: &Rc<Self>) {
        Priority::ALL.into_iter().for_each(|priority| self.repost(priority));
    }

    /// Brings this clock's entry in its parent up to date, and so on up to the root.
    fn repost(self: &Rc<Self>, priority: Priority) {
        let Some(parent) = &self.parent else { return };
        let wanted = self.next_due(priority).and_then(|time| {
            let estimate = self.parent_time_for(time)?;
            // The estimate may be early. What is not due yet must wait for the parent to move.
            Some(if time <= self.now() {
                estimate.min(parent.now())
            } else {
                estimate.max(parent.now().checked_add(1)?)
            })
        });
        let posted = &self.timers.posted[priority];
        if wanted == posted.get().map(|posted| posted.time) {
            return;
        }
        if let Some(old) = posted.take() {
            parent.timers.remove(priority, old);
        }
        posted.set(
            wanted.map(|time| parent.timers.insert(priority, time, Target::Child(self.clone()))),
        );
        parent.repost(priority);
    }
}

/// A time on one game clock, and the wake-up for it while one is wanted.
pub(crate) struct Timer {
    clock: Rc<GameTime>,
    time: Nanos,
    serial: Option<NonZeroU32>,
    priority: Priority,
    /// The time lies beyond the end of the clock.
    never: bool,
}

impl Timer {
    /// A timer for `delay` after the current frame began.
    pub(crate) fn new(clock: Rc<GameTime>, delay: Nanos) -> Self {
        let mut timer = Self {
            time: clock.now(),
            clock,
            serial: None,
            priority: Priority::Normal,
            never: false,
        };
        timer.postpone(delay);
        timer
    }

    pub(crate) fn postpone(&mut self, by: Nanos) {
        self.disarm();
        self.never |= by == Nanos::MAX || self.time.checked_add(by).is_none();
        self.time = self.time.saturating_add(by);
    }

    /// How long ago its time came, or `None` if it has not.
    pub(crate) fn overdue_by(&self) -> Option<Nanos> {
        if self.never { None } else { self.clock.now().checked_sub(self.time) }
    }

    /// Wakes `waker` when the time comes, in place of any earlier waker.
    pub(crate) fn arm(&mut self, priority: Priority, waker: &Waker) {
        if self.never || (priority == self.priority && self.wakes(waker)) {
            return;
        }
        self.disarm();
        self.priority = priority;
        self.serial =
            Some(self.clock.timers.insert(priority, self.time, Target::Wake(waker.clone())).serial);
        self.clock.repost(priority);
    }

    fn wakes(&self, waker: &Waker) -> bool {
        self.serial.is_some_and(|serial| {
            let entries = self.clock.timers.entries.borrow();
            let target = entries[self.priority].get(&Due { time: self.time, serial });
            matches!(target, Some(Target::Wake(stored)) if stored.will_wake(waker))
        })
    }

    pub(crate) fn disarm(&mut self) {
        if let Some(serial) = self.serial.take()
            && let Some(_waker) =
                self.clock.timers.remove(self.priority, Due { time: self.time, serial })
        {
            self.clock.repost(self.priority);
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.disarm();
    }
}
