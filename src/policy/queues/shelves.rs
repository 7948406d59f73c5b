//! The tasks of one queue that have been sorted by the class of their next step.
//!
//! When the first task of a shelf does not fit, neither will the others. So a tick passes over any
//! number of large steps at once, and they keep their places ahead of those that came later.
//!
//! Shelves also keep a backlog from freezing everything behind it. The tasks that wait at one site
//! are a *flow*, and a flow that has had a slice makes way for those that have had less. It
//! also makes way for those in its priority's other lanes that have not had one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::{Queued, Seated};
use crate::base::Nanos;
use crate::base::collections::{Arena, Gap, Key, List, Map};
use crate::policy::costs::ClassId;
use crate::policy::{SiteKey, Slice};

/// How many later tasks one that changes shelves gets past, unless it is ahead of them all.
const LOOK_BACK: usize = 64;
/// How much small flows may take while the eldest task's has no turn. If it went first after every such
/// tick, a small steady task would lose every other frame where the two do not fit together.
const PATIENCE: Nanos = 4 * Slice::DEFAULT;

pub(super) type ShelfKey = Key<Shelf<()>>;

/// What a task is sorted by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Sort {
    pub(crate) class: ClassId,
    /// All that have none are one flow, and so keep their order.
    pub(crate) flow: Option<SiteKey>,
}

/// The slices that a shelf's flow has had, and its first task's stamp, counted back from the latest.
type Rank = (u32, i32);

pub(super) struct Shelf<T> {
    tasks: List<T, Queued>,
    sort: Sort,
    flow: Key<Flow>,
    /// Its first task has not fitted in this tick.
    is_passed: bool,
    /// What its entry in `Shelves::open` says. Any other entry for it is out of date.
    listed: Option<Rank>,
}

#[derive(Default)]
struct Flow {
    shelves: u32,
    used: Nanos,
    /// It has had a turn in this tick.
    is_served: bool,
}

pub(super) struct Shelves<T> {
    shelves: Arena<Shelf<T>>,
    sorts: Map<Sort, ShelfKey>,
    flows: Arena<Flow>,
    sites: Map<Option<SiteKey>, Key<Flow>>,
    /// Those that may have a task to offer in this tick. A rank is corrected when it comes up.
    open: BinaryHeap<Reverse<(Rank, ShelfKey)>>,
    /// The stamp for the next task, and what that was when this tick began.
    stamps: u32,
    epoch: u32,
    /// What flows have had in their first slices, since a tick last served the eldest task's flow.
    overtaken_by: Nanos,
}

impl<T> Default for Shelves<T> {
    fn default() -> Self {
        let (shelves, sorts, flows, sites, open, stamps, epoch, overtaken_by) = Default::default();
        Self { shelves, sorts, flows, sites, open, stamps, epoch, overtaken_by }
    }
}

impl<T: Seated> Shelf<T> {
    fn rank(&self, tasks: &Arena<T>, flows: &Arena<Flow>, epoch: u32) -> Option<Rank> {
        let first = self.tasks.front().filter(|_| !self.is_passed)?;
        let slices = (flows[self.flow].used / Slice::DEFAULT) as u32;
        Some((slices, tasks[first].seat().stamp.wrapping_sub(epoch).cast_signed()))
    }
}

impl<T: Seated> Shelves<T> {
    /// The task that is next, of those whose shelf has not been passed over.
    #[inline]
    pub(super) fn first(&mut self, tasks: &Arena<T>) -> Option<Key<T>> {
        if self.are_done() { None } else { self.find_first(tasks) }
    }

    #[inline]
    pub(super) fn are_done(&self) -> bool {
        self.open.is_empty()
    }

    #[inline(never)]
    fn find_first(&mut self, tasks: &Arena<T>) -> Option<Key<T>> {
        loop {
            let mut top = self.open.peek_mut()?;
            let Reverse((listed, key)) = *top;
            let shelf = &mut self.shelves[key.cast()];
            if shelf.listed != Some(listed) {
                PeekMut::pop(top);
                continue;
            }
            shelf.listed = shelf.rank(tasks, &self.flows, self.epoch);
            match shelf.listed {
                Some(rank) if rank == listed => return shelf.tasks.front(),
                Some(rank) => *top = Reverse((rank, key)),
                None => drop(PeekMut::pop(top)),
            }
        }
    }

    fn list(&mut self, tasks: &Arena<T>, key: ShelfKey) {
        let shelf = &mut self.shelves[key.cast()];
        if let Some(rank) = shelf.rank(tasks, &self.flows, self.epoch)
            && shelf.listed.is_none_or(|listed| rank < listed)
        {
            shelf.listed = Some(rank);
            self.open.push(Reverse((rank, key)));
        }
    }

    /// Adds a task that is in no list. One that comes from a shelf keeps its place in their order.
    /// If it `fits`, for all that is known, it is still on offer in this tick.
    pub(super) fn insert(&mut self, tasks: &mut Arena<T>, task: Key<T>, sort: Sort, fits: bool) {
        let key = *self.sorts.entry(sort).or_insert_with(|| {
            let flow =
                *self.sites.entry(sort.flow).or_insert_with(|| self.flows.insert(Flow::default()));
            self.flows[flow].shelves += 1;
            let shelf =
                Shelf { tasks: List::default(), sort, flow, is_passed: false, listed: None };
            self.shelves.insert(shelf).cast()
        });
        let (shelf, seat) = (&mut self.shelves[key.cast()], tasks[task].seat_mut());
        let mut next = None;
        if seat.shelf.replace(key).is_none() {
            seat.stamp = self.stamps;
            self.stamps = self.stamps.wrapping_add(1);
        } else {
            let stamp = seat.stamp;
            let is_later =
                |&it: &Key<T>| tasks[it].seat().stamp.wrapping_sub(stamp).cast_signed() > 0;
            let later = || shelf.tasks.iter_back(tasks).take(LOOK_BACK).take_while(is_later).last();
            next = shelf.tasks.front().filter(is_later).or_else(later);
        }
        shelf.tasks.insert_before(tasks, next, task);
        if shelf.tasks.front() == Some(task) {
            shelf.is_passed = !fits;
            self.list(tasks, key);
        }
    }

    /// Passes over a task on a shelf, and all behind it. Says no if it belongs on another.
    pub(super) fn pass(&mut self, key: ShelfKey, sort: Sort) -> bool {
        let shelf = &mut self.shelves[key.cast()];
        shelf.is_passed |= shelf.sort == sort;
        shelf.sort == sort
    }

    pub(super) fn cut(&mut self, task: &T, key: Key<T>, shelf: ShelfKey) -> Gap<T, Queued> {
        self.shelves[shelf.cast()].tasks.cut(task, key)
    }

    /// Charges a turn of a task that came from a shelf in this tick.
    pub(super) fn charge(&mut self, key: ShelfKey, cost: Nanos) {
        let flow = &mut self.flows[self.shelves[key.cast()].flow];
        if flow.used < Slice::DEFAULT {
            self.overtaken_by = self.overtaken_by.saturating_add(cost);
        }
        (flow.used, flow.is_served) = (flow.used.saturating_add(cost), true);
    }

    /// Whether the flow of a shelf has had a slice, and so makes way for others.
    pub(super) fn has_had_a_slice(&self, key: ShelfKey) -> bool {
        self.flows[self.shelves[key.cast()].flow].used >= Slice::DEFAULT
    }

    /// Begins a tick, with every shelf on offer again.
    pub(super) fn restore(&mut self, tasks: &Arena<T>) {
        if self.sorts.is_empty() {
            return;
        }
        self.epoch = self.stamps;
        let mut eldest: Option<(i32, Key<Flow>)> = None;
        self.sorts.retain(|sort, key| {
            let shelf = &mut self.shelves[key.cast()];
            shelf.is_passed = false;
            let flow = shelf.flow;
            if let Some((_, stamp)) = shelf.rank(tasks, &self.flows, self.epoch) {
                eldest = eldest.into_iter().chain([(stamp, flow)]).min();
                return true;
            }
            self.shelves.remove(key.cast());
            self.flows[flow].shelves -= 1;
            if self.flows[flow].shelves == 0 {
                self.flows.remove(flow);
                self.sites.remove(&sort.flow);
            }
            false
        });
        // A backlog starts behind the flows that are new, until they have kept it waiting too long.
        let unserved = eldest.map(|(_, flow)| flow).filter(|&flow| !self.flows[flow].is_served);
        if unserved.is_none() {
            self.overtaken_by = 0;
        }
        let starved = unserved.filter(|_| self.overtaken_by >= PATIENCE);
        for &key in self.sites.values() {
            let flow = &mut self.flows[key];
            flow.used = if starved == Some(key) { 0 } else { flow.used.min(Slice::DEFAULT) };
            flow.is_served = false;
        }
        self.open.clear();
        self.open.extend(self.sorts.values().filter_map(|&key| {
            let shelf = &mut self.shelves[key.cast()];
            shelf.listed = shelf.rank(tasks, &self.flows, self.epoch);
            Some(Reverse((shelf.listed?, key)))
        }));
    }

    pub(super) fn lists(&self) -> impl Iterator<Item = &List<T, Queued>> {
        self.shelves.iter().map(|(_, shelf)| &shelf.tasks)
    }
}
