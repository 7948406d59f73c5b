//! Timers on a tree of game clocks.
//!
//! Each clock keeps its timers in order of its own time, and posts only the earliest to its parent,
//! in the parent's time. So the root knows at a glance whether anything is due, and a change of
//! rate moves one entry at each level above. Each priority has its own order, so a flood of
//! low-priority timers never stands before an urgent one.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::btree_map::{BTreeMap, Entry};
use std::num::NonZeroU32;
use std::rc::Rc;
use std::task::Waker;

use crate::base::{Nanos, Priority};
use crate::time::game_time::GameTime;

/// The least time that counts as `length`, which is a millionth less.
///
/// A frame delta such as `1 s / 60` is rounded to whole nanoseconds, so 60 of them fall just short
/// of a second. A timer of one second must not wait a whole frame for the rest.
pub(crate) fn nearly(length: Nanos) -> Nanos {
    if length == Nanos::MAX { length } else { length - length / 1_000_000 }
}

/// The serial number keeps equal times in the order they were set, in all the clocks of a tree. A
/// child's entry has the number of its own first one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed(4))] // Padding would be an eighth of every entry.
struct Due {
    time: Nanos,
    serial: NonZeroU32,
}

/// The serial numbers of one tree of clocks.
pub(super) struct Serials(Cell<NonZeroU32>);

impl Serials {
    fn take(&self) -> NonZeroU32 {
        self.0.replace(after(self.0.get()))
    }
}

impl Default for Serials {
    fn default() -> Self {
        Self(Cell::new(NonZeroU32::MIN))
    }
}

fn after(serial: NonZeroU32) -> NonZeroU32 {
    serial.checked_add(1).unwrap_or(NonZeroU32::MIN)
}

enum Target {
    Wake(Waker),
    Child(Rc<GameTime>),
}

/// What one clock has to do at one priority.
#[derive(Default)]
struct Agenda {
    /// A B-tree, because it neither grows nor rebalances in one long operation.
    entries: BTreeMap<Due, Target>,
    /// Its entry in the parent's agenda.
    posted: Option<Due>,
}

impl Agenda {
    fn insert(&mut self, mut due: Due, target: Target) -> Due {
        // Serial numbers wrap, so this one may still be taken.
        loop {
            if let Entry::Vacant(entry) = self.entries.entry(due) {
                entry.insert(target);
                return due;
            }
            due.serial = after(due.serial);
        }
    }

    fn first(&self) -> Option<Due> {
        self.entries.first_key_value().map(|(&due, _)| due)
    }
}

/// Most groups only ever have timers at the default priority, so the others take room on demand.
#[derive(Default)]
struct Agendas {
    normal: Agenda,
    others: Option<Box<[Agenda; 3]>>,
}

/// A waker is the user's code, so none is cloned, woken or dropped while this is borrowed.
#[derive(Default)]
pub(super) struct Timers(RefCell<Agendas>);

impl Timers {
    fn index_in_others(priority: Priority) -> Option<usize> {
        match priority {
            Priority::Normal => None,
            Priority::Critical => Some(0),
            Priority::High => Some(1),
            Priority::Low => Some(2),
        }
    }

    /// `None` if the priority has never had an entry.
    fn get(&self, priority: Priority) -> Option<RefMut<'_, Agenda>> {
        let agenda =
            RefMut::filter_map(self.0.borrow_mut(), |agendas| {
                match Self::index_in_others(priority) {
                    None => Some(&mut agendas.normal),
                    Some(index) => agendas.others.as_mut().map(|others| &mut others[index]),
                }
            });
        agenda.ok()
    }

    fn get_or_make(&self, priority: Priority) -> RefMut<'_, Agenda> {
        RefMut::map(self.0.borrow_mut(), |agendas| match Self::index_in_others(priority) {
            None => &mut agendas.normal,
            Some(index) => &mut agendas.others.get_or_insert_default()[index],
        })
    }

    /// The target is returned so that it is dropped after the borrow has ended.
    fn remove(&self, priority: Priority, due: Due) -> Option<Target> {
        self.get(priority)?.entries.remove(&due)
    }

    /// Takes the first entry if it is a waker that is due. A child's entry is only copied.
    fn take_due(&self, priority: Priority, now: Nanos) -> Option<Target> {
        let mut agenda = self.get(priority)?;
        let first = agenda.entries.first_entry().filter(|first| first.key().time <= now)?;
        Some(match first.get() {
            Target::Child(child) => Target::Child(child.clone()),
            Target::Wake(_) => first.remove(),
        })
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
        self.timers.get(priority)?.first().map(|due| due.time)
    }

    pub(crate) fn has_due(&self, priority: Priority) -> bool {
        self.next_due(priority).is_some_and(|time| time <= self.now())
    }

    /// Takes the earliest due timer of `priority`, in this clock or below it.
    pub(crate) fn expire_one(self: &Rc<Self>, priority: Priority) -> Expiry {
        let mut clock = self.clone();
        let expiry = loop {
            match clock.timers.take_due(priority, clock.now()) {
                Some(Target::Child(child)) => clock = child,
                Some(Target::Wake(waker)) => break Expiry::Wake(waker),
                None if Rc::ptr_eq(&clock, self) => return Expiry::NothingDue,
                None => break Expiry::Moved,
            }
        };
        clock.repost(priority);
        expiry
    }

    pub(super) fn repost_all(self: &Rc<Self>) {
        Priority::ALL.into_iter().for_each(|priority| self.repost(priority));
    }

    /// Brings this clock's entry in its parent up to date, and so on up to the root.
    fn repost(self: &Rc<Self>, priority: Priority) {
        let mut clock = self;
        while let Some(parent) = &clock.parent
            && let Some(mut agenda) = clock.timers.get(priority)
        {
            let wanted = agenda.first().and_then(|first| {
                Some(Due { time: clock.time_to_post(first.time, parent)?, ..first })
            });
            if wanted == agenda.posted {
                return;
            }
            let mut above = parent.timers.get_or_make(priority);
            if let Some(old) = agenda.posted {
                above.entries.remove(&old);
            }
            agenda.posted = wanted.map(|due| above.insert(due, Target::Child(clock.clone())));
            clock = parent;
        }
    }

    /// When the parent should look at this clock, for an entry at `time`.
    fn time_to_post(&self, time: Nanos, parent: &Self) -> Option<Nanos> {
        let estimate = self.parent_time_for(time)?;
        // The estimate may be early. What is not due yet must wait for the parent to move.
        Some(if time <= self.now() {
            estimate.min(parent.now())
        } else {
            estimate.max(parent.now().checked_add(1)?)
        })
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
        let target = Target::Wake(waker.clone());
        let due = Due { time: self.time, serial: self.clock.serials().take() };
        self.serial = Some(self.clock.timers.get_or_make(priority).insert(due, target).serial);
        self.clock.repost(priority);
    }

    fn wakes(&self, waker: &Waker) -> bool {
        self.serial.is_some_and(|serial| {
            let Some(agenda) = self.clock.timers.get(self.priority) else { return false };
            let target = agenda.entries.get(&Due { time: self.time, serial });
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
