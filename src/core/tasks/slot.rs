//! What the executor knows about one task.

use std::rc::Rc;

use crate::base::collections::{Key, Links, List, linked};
use crate::base::name::Name;
use crate::base::{Line, Nanos, Priority};
use crate::core::groups::node::{GroupNode, Member};
use crate::core::priorities::lending::PartyKey;
use crate::core::schedule::errands::Errand;
use crate::core::tasks::cell::TaskCell;
use crate::core::tasks::followers::FollowingKey;
use crate::core::turn::refusals::Refusal;
use crate::policy::{History, Queued, Seat, Seated, SiteKey, Slice};

pub(crate) type TaskKey = Key<Slot>;

/// Names a task that may have ended, and whose key may have been reused.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct TaskRef {
    pub(crate) serial: u64,
    pub(crate) key: TaskKey,
}

/// How to spawn a task or a job.
#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) name: Name,
    pub(crate) priority: Priority,
    pub(crate) slice: Slice,
    pub(crate) group: Rc<GroupNode>,
}

impl Options {
    pub(crate) fn defaults(root: &Rc<GroupNode>) -> Self {
        let slice = Slice::new(Slice::DEFAULT);
        Self { name: Name::default(), priority: Priority::Normal, slice, group: root.clone() }
    }
}

/// ```text
///            cancel               its last turn
///   Live ───────────► Cancelled ───────────────► Finished
///     └───────────────────────────────────────────┘
///                 its future returns or panics
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Life {
    /// In its group's list of members.
    Live,
    /// Its next turn drops its future.
    Cancelled,
    /// Its future is gone. The slot stays until the handle has gone too.
    Finished,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Handle {
    Held,
    /// Held by a closure that the executor calls when the task ends.
    Watched,
    Gone,
    /// It stands in for a job, so users do not know it as a task.
    Hidden,
}

impl Handle {
    #[inline(always)]
    pub(crate) fn is_gone(self) -> bool {
        matches!(self, Self::Gone | Self::Hidden)
    }
}

/// Each mechanism keeps its part of a task here, so that a turn finds them all in one place. The
/// public fields are those parts, which only their own mechanisms can look into.
pub(crate) struct Slot {
    /// `None` during a turn, and once the task has finished.
    cell: Option<TaskCell>,
    busy: Nanos,
    waiting_at: Line,
    polls: u64,
    queue_links: Links<Slot>,
    seat: Seat,
    /// The low bits of the frame of its last step, or else of its spawn.
    last_frame: u32,

    life: Life,
    handle: Handle,
    /// What it runs at: its own priority, or a higher one that is lent to it.
    priority: Priority,
    own_priority: Priority,
    /// It is on the list for the next frame's `Critical` turns.
    listed: bool,
    pub(crate) errand: Errand,
    pub(crate) history: History,

    origin: SiteKey,
    /// The await at which its next turn goes on, if nothing wakes it first.
    next: Option<SiteKey>,
    pub(crate) slice: Slice,
    /// Its branches that the gate has refused, longest first.
    pub(crate) refused: List<Refusal>,
    pub(crate) followers: Option<FollowingKey>,
    pub(crate) party: Option<PartyKey>,
    member_links: Links<Slot>,
    serial: u64,
    group: Rc<GroupNode>,
    name: Name,
}

linked!(Slot, Queued, queue_links);
linked!(Slot, Member, member_links);

impl Seated for Slot {
    #[inline(always)]
    fn seat(&self) -> &Seat {
        &self.seat
    }

    #[inline(always)]
    fn seat_mut(&mut self) -> &mut Seat {
        &mut self.seat
    }
}

/// Defines methods that return a copy of the field of their name.
macro_rules! getters {
    ($($field:ident: $type:ty),+) => {$(
        #[inline(always)]
        pub(crate) fn $field(&self) -> $type {
            self.$field
        }
    )+};
}

impl Slot {
    #[inline(always)]
    pub(crate) fn new(
        cell: TaskCell,
        options: &Options,
        serial: u64,
        (origin, at): (SiteKey, Line),
        frame: u64,
        errand: Errand,
    ) -> Self {
        Self {
            cell: Some(cell),
            group: options.group.clone(),
            serial,
            queue_links: Links::default(),
            member_links: Links::default(),
            seat: Seat::default(),
            slice: options.slice,
            history: History::EMPTY,
            errand,
            refused: List::default(),
            followers: None,
            party: None,
            life: Life::Live,
            handle: Handle::Held,
            priority: options.priority,
            own_priority: options.priority,
            listed: false,

            last_frame: frame as u32,
            origin,
            next: None,
            waiting_at: at,
            name: options.name.clone(),
            busy: 0,
            polls: 0,
        }
    }

    getters!(serial: u64, life: Life, handle: Handle, priority: Priority, own_priority: Priority);
    getters!(last_frame: u32, origin: SiteKey, waiting_at: Line);
    getters!(next: Option<SiteKey>,  busy: Nanos, polls: u64);

    #[inline(always)]
    pub(crate) fn group(&self) -> &Rc<GroupNode> {
        &self.group
    }

    #[inline(always)]
    pub(crate) fn name(&self) -> &Name {
        &self.name
    }

    /// Whether a waker has woken it since its last turn began. A new task counts as woken.
    #[inline(always)]
    pub(crate) fn is_woken(&self) -> bool {
        self.cell.as_ref().is_some_and(TaskCell::is_woken)
    }

    /// The site at which its next turn begins, and whether that is an await that it is sure to
    /// reach before it does anything else.
    #[inline(always)]
    pub(crate) fn resumes_at(&self) -> (SiteKey, bool) {
        match self.next {
            Some(site) if !self.is_woken() => (site, true),
            _ if self.polls == 0 => (self.origin, false),
            _ => (self.origin.on_wake(), false),
        }
    }

    #[inline(always)]
    pub(crate) fn begin_turn(&mut self) -> TaskCell {
        self.cell.take().expect("a task has one turn at a time, and none once it has finished")
    }

    /// Books a turn of `cost`. The cell comes back unless it has ended.
    #[inline(always)]
    pub(crate) fn end_turn(&mut self, cell: Option<TaskCell>, cost: Nanos) {
        self.cell = cell;
        self.busy = self.busy.wrapping_add(cost);
        self.polls += 1;
    }

    /// Notes where it waits after a turn, and `next` if it will be queued without a wake.
    #[inline(always)]
    pub(crate) fn wait_at(&mut self, at: Line, next: Option<SiteKey>) {
        (self.waiting_at, self.next) = (at, next);
    }

    #[inline(always)]
    pub(crate) fn stepped_in(&mut self, frame: u64) {
        self.last_frame = frame as u32;
    }

    pub(crate) fn set_own_priority(&mut self, priority: Priority) {
        self.own_priority = priority;
    }

    /// The caller moves it among the queues.
    pub(crate) fn set_priority(&mut self, priority: Priority) {
        self.priority = priority;
        self.cell.iter().for_each(|cell| cell.set_priority(priority));
    }

    /// Puts it on the list for `Critical` turns. Says whether it belongs there, and was not yet.
    #[inline(always)]
    pub(crate) fn list_if_critical(&mut self) -> bool {
        self.priority == Priority::Critical && !std::mem::replace(&mut self.listed, true)
    }

    pub(crate) fn unlist(&mut self) {
        self.listed = false;
    }

    pub(crate) fn hide(&mut self) {
        debug_assert_eq!(self.handle, Handle::Held);
        self.handle = Handle::Hidden;
    }

    pub(crate) fn cancel(&mut self) {
        debug_assert_eq!(self.life, Life::Live);
        self.life = Life::Cancelled;
    }

    /// Whether it is live, in no queue, and nothing but its handle and its group has to hear of its end.
    #[inline(always)]
    pub(crate) fn is_untied(&self) -> bool {
        let has_ties = !self.refused.is_empty() | self.followers.is_some() | self.party.is_some();
        self.life == Life::Live && self.handle != Handle::Watched && self.seat.is_out() && !has_ties
    }

    /// Drops it. Taken apart, it need not be copied to the stack for a destructor.
    #[inline(always)]
    pub(crate) fn discard(self) {
        let Self { group: _group, name: _name, .. } = self;
    }

    /// Returns what it was before.
    #[inline]
    pub(crate) fn finish(&mut self) -> Life {
        debug_assert!(self.life != Life::Finished && self.cell.is_none());
        std::mem::replace(&mut self.life, Life::Finished)
    }

    pub(crate) fn watch(&mut self) {
        debug_assert_eq!(self.handle, Handle::Held);
        self.handle = Handle::Watched;
    }

    #[inline]
    pub(crate) fn release(&mut self) {
        debug_assert!(!self.handle.is_gone());
        self.handle = Handle::Gone;
    }
}
