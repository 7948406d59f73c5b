//! The queues of the executor as a whole, or of one group that has a share.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Seated;
use super::lane::{LaneSet, PerLane};
use super::precedence::Precedence;
use super::queue::Queue;
use super::shares::{Cap, Floor, Hiccups};
use crate::base::collections::{Arena, Key};
use crate::base::{NEVER, Nanos};
use crate::policy::{Lane, Slice};

/// Names an account whatever its type of task.
pub(crate) type AccountKey = Key<Account<()>>;

/// The time that each task of a lane has had, on average, in 256ths of a nanosecond.
pub(super) type Served = u64;

/// How far turns out of order can put a rival ahead: a slice for each of its tasks.
const MAX_LEAD: Served = Slice::DEFAULT << 8;

/// How one lane's time is divided between an account's own tasks and its children. The one whose
/// tasks have been served least goes next, so each gets time in proportion to its number of tasks.
#[derive(Default)]
pub(super) struct Rivals {
    /// The children that have something to offer, with what `as_child` was when they were put here.
    pub(super) children: BinaryHeap<Reverse<(Served, AccountKey)>>,
    /// The ready tasks of all accounts below.
    pub(super) below: u32,
    /// That of the last to have an ordinary turn. A rival that had no work starts from here.
    pub(super) level: Served,
    pub(super) own: Served,
    /// The last frame in which the head of the account's own queue had a turn.
    pub(super) own_turn_in: u32,
    /// This account's, among its parent's rivals.
    pub(super) as_child: Served,
}

impl Rivals {
    /// Returns `served` after a turn of `cost` for one of `tasks`.
    #[inline]
    pub(super) fn charge(
        &mut self,
        served: Served,
        cost: Nanos,
        tasks: u32,
        in_order: bool,
    ) -> Served {
        let before = served.max(self.level);
        let after = before.saturating_add(
            ((cost.min(u32::MAX.into()) << 8) + Served::from(tasks - 1)) / Served::from(tasks),
        );
        if in_order {
            self.level = before;
            return after;
        }
        after.min(self.level.saturating_add(MAX_LEAD)).max(before)
    }
}

/// Which of the `Queues`' lists an account is on.
#[derive(Default)]
pub(super) struct Listed {
    /// In its parent's `Rivals::children`.
    pub(super) with_parent: LaneSet,
    pub(super) floors: bool,
    pub(super) to_restore: bool,
    /// The lanes in which tasks of its own may wait for the next frame.
    pub(super) awaiting_frame: LaneSet,
    /// The lanes that may have shelves.
    pub(super) shelved: LaneSet,
}

pub(crate) struct Account<T> {
    /// The lanes in which this account or one below it may have a task to offer in this tick.
    pub(super) open: LaneSet,
    /// Those that have been taken out of `open` while they had tasks.
    pub(super) closed: LaneSet,
    pub(super) queues: PerLane<Queue<T>>,
    pub(super) precedence: Precedence,
    /// The number of the tick that `precedence` counts. The root's is settled in every tick.
    pub(super) charged_in: u32,
    pub(super) rivals: PerLane<Rivals>,
    /// `None` for the root and for its children.
    pub(super) parent: Option<AccountKey>,
    pub(super) floor: Floor,
    pub(super) cap: Cap,
    pub(super) hiccups: Hiccups,
    pub(super) listed: Listed,
}

impl<T> Default for Account<T> {
    fn default() -> Self {
        let (open, closed, queues, precedence, rivals, parent, floor, cap, hiccups, listed) =
            Default::default();
        Self {
            open,
            closed,
            queues,
            precedence,
            charged_in: 0,
            rivals,
            parent,
            floor,
            cap,
            hiccups,
            listed,
        }
    }
}

impl<T: Seated> Account<T> {
    /// The ready tasks in `lane`, here and below.
    #[inline]
    pub(super) fn len(&self, lane: Lane) -> u32 {
        self.queues[lane].len() + self.rivals[lane].below
    }

    /// The lanes that have ready tasks, here or below.
    #[inline]
    pub(super) fn occupied(&self) -> LaneSet {
        let closed = self.closed.iter().filter(|&lane| self.len(lane) > 0);
        self.open.union(closed.collect())
    }

    pub(super) fn awaits_frame(&self) -> bool {
        self.listed.awaiting_frame.iter().any(|lane| self.queues[lane].awaits_frame())
    }

    #[inline]
    pub(super) fn close_if_empty(&mut self, lane: Lane) {
        if self.queues[lane].len() == 0 && self.rivals[lane].below == 0 {
            self.open.remove(lane);
        }
    }

    /// The lane that is owed time ahead of `first`, or else that one, and for how long it may go on.
    #[inline]
    pub(super) fn lane_to_serve(&mut self, first: Lane) -> (Lane, Nanos) {
        if self.precedence.owes_none_of(self.open) {
            return (first, NEVER);
        }
        self.precedence.ahead_of(first, self.open).unwrap_or((first, NEVER))
    }

    /// Begins a tick for the `occupied` lanes, and for those whose shelves have emptied. Otherwise a
    /// small flow's turns would add up over the ticks, until it counted as a backlog.
    #[inline]
    pub(super) fn restore(&mut self, tasks: &mut Arena<T>, occupied: LaneSet) {
        let shelved = self.listed.shelved;
        occupied.union(shelved).iter().for_each(|lane| self.queues[lane].restore(tasks));
        self.listed.shelved = shelved.intersection(occupied);
    }

    /// Ends a tick that was `length` long.
    pub(super) fn settle(&mut self, length: Nanos, frame: u32) {
        self.precedence.settle(length, self.occupied(), frame);
    }
}
