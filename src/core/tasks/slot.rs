//! What the executor knows about one task.

use std::rc::Rc;

use super::cell::{TaskCell, Turned};
use super::followers::FollowingKey;
use super::options::Options;
use crate::base::collections::{Arena, Key, Links, List, linked};
use crate::base::label::Label;
use crate::base::name::Name;
use crate::base::{Line, Nanos, Priority};
use crate::core::groups::node::{GroupNode, Member};
use crate::core::priorities::lending::PartyKey;
use crate::core::schedule::errands::Errand;
use crate::core::turn::Wishes;
use crate::core::turn::refusals::Refusal;
use crate::policy::{Entry, Queued, Recent, Seat, Seated, SiteKey, Slice};

pub(crate) type TaskKey = Key<Slot>;

/// Names a task that may have ended, and whose key may have been reused.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct TaskRef {
    pub(crate) serial: u64,
    pub(crate) key: TaskKey,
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
    #[inline]
    pub(crate) fn is_gone(self) -> bool {
        matches!(self, Self::Gone | Self::Hidden)
    }
}

/// Each mechanism keeps its part of a task here, so that a turn finds them all in one place.
pub(crate) struct Slot {
    // What it is. Only `tasks` changes these.
    serial: u64,
    origin: SiteKey,
    group: Rc<GroupNode>,
    name: Name,
    label: Option<Label>,
    life: Life,
    handle: Handle,

    // Where it has got to. Only `turn` changes these.
    /// `None` during a turn, and once the future and the cell are gone.
    cell: Option<TaskCell>,
    /// The future is gone, and the cell waits for another thread's wake.
    is_ending: bool,
    waiting_at: Line,
    site: SiteKey,
    /// Unless something wakes it, its next turn begins at the await at `site`.
    resumes_at_await: bool,
    /// What its last turn left it owed, and the low bits of the frame of that turn.
    wishes: Wishes,
    wished_in: u32,
    /// The low bits of the frame of its last step, or else of its spawn.
    last_frame: u32,
    recent: Recent,
    busy: Nanos,
    polls: u64,
    /// Its branches that the gate has refused, longest first.
    refused: List<Refusal>,

    // Where it waits. Only `schedule` changes these.
    queue_links: Links<Slot>,
    seat: Seat,
    slice: Slice,
    errand: Errand,
    /// It is on the list for the next frame's `Critical` turns.
    listed: bool,
    /// Its drop, or that of a task that it replaces, has left clean-up on the ordinary track.
    has_aftermath: bool,

    // Only `priorities` changes these.
    /// What it runs at: its own priority, or a higher one that is lent to it.
    priority: Priority,
    own_priority: Priority,
    party: Option<PartyKey>,

    member_links: Links<Slot>,
    /// The groups' epoch when it was last found free and in its account. An epoch that is too large
    /// for this matches none, which only costs a longer look.
    in_place_at: i32,
    followers: Option<FollowingKey>,
}

linked!(Slot, Queued, queue_links);
linked!(Slot, Member, member_links);

impl Seated for Slot {
    #[inline]
    fn seat(&self) -> &Seat {
        &self.seat
    }

    #[inline]
    fn seat_mut(&mut self) -> &mut Seat {
        &mut self.seat
    }

    #[inline]
    fn last_frame(&self) -> u32 {
        self.last_frame
    }
}

/// Defines methods that return a copy of the field of their name.
macro_rules! getters {
    ($($field:ident: $type:ty),+) => {$(
        #[inline]
        pub(crate) fn $field(&self) -> $type {
            self.$field
        }
    )+};
}

/// Defines methods that lend a field to the one mechanism that may change it.
macro_rules! parts {
($($method:ident: $field:ident: $type:ty),+) => {$(
        #[inline]
        pub(in crate::core) fn $method(&mut self) -> &mut $type {
            &mut self.$field
        }
    )+};
}

impl Slot {
    #[inline(always)]
    pub(super) fn new(
        cell: TaskCell,
        options: &Options,
        serial: u64,
        [origin, site]: [SiteKey; 2],
        at: Line,
        frame: u64,
    ) -> Self {
        Self {
            serial,
            origin,
            group: options.group.clone(),
            name: options.name.clone(),
            label: options.label.clone(),
            life: Life::Live,
            handle: Handle::Held,
            cell: Some(cell),
            is_ending: false,
            waiting_at: at,
            site,
            resumes_at_await: false,
            wishes: Wishes::default(),
            wished_in: 0,
            last_frame: frame as u32,
            recent: Recent::default(),
            busy: 0,
            polls: 0,
            refused: List::default(),
            queue_links: Links::default(),
            seat: Seat::default(),
            slice: options.slice,
            errand: Errand::None,
            listed: false,
            has_aftermath: false,
            priority: options.priority,
            own_priority: options.priority,
            party: None,
            member_links: Links::default(),
            in_place_at: -1,
            followers: None,
        }
    }

    getters!(serial: u64, origin: SiteKey, life: Life, handle: Handle, is_ending: bool);
    getters!(waiting_at: Line, site: SiteKey, wishes: Wishes, wished_in: u32);
    getters!(busy: Nanos, polls: u64, slice: Slice, errand: Errand, has_aftermath: bool);
    getters!(priority: Priority, own_priority: Priority, party: Option<PartyKey>);
    parts!(recent: recent: Recent, slice_mut: slice: Slice, errand_mut: errand: Errand);
    parts!(refused_mut: refused: List<Refusal>, party_mut: party: Option<PartyKey>);
    parts!(followers_mut: followers: Option<FollowingKey>);

    #[inline]
    pub(crate) fn group(&self) -> &Rc<GroupNode> {
        &self.group
    }

    pub(crate) fn name(&self) -> &Name {
        &self.name
    }

    #[inline]
    pub(crate) fn label(&self) -> Option<&Label> {
        self.label.as_ref()
    }

    pub(crate) fn set_label(&mut self, label: &Label) {
        self.label = Some(label.clone());
    }

    #[inline]
    pub(crate) fn refused(&self) -> &List<Refusal> {
        &self.refused
    }

    #[inline]
    pub(crate) fn has_refusals(&self) -> bool {
        !self.refused.is_empty()
    }

    /// Whether a waker has woken it since its last turn began. A new task counts as woken.
    #[inline]
    pub(crate) fn is_woken(&self) -> bool {
        self.cell.as_ref().is_some_and(TaskCell::is_woken)
    }

    /// Between turns, whether its future and its cell are gone.
    #[inline]
    pub(crate) fn has_ended(&self) -> bool {
        self.cell.is_none()
    }

    /// How its next turn begins.
    #[inline]
    pub(crate) fn entry(&self) -> Entry {
        match self.polls {
            _ if self.resumes_at_await && !self.is_woken() => Entry::Await,
            0 => Entry::Start,
            _ => Entry::Wake,
        }
    }

    /// For a task that is idle, and whose wait `at` a line is over. If that is where it waits, its next
    /// turn can be judged as the step there.
    pub(crate) fn resume_at(&mut self, at: Line) {
        self.resumes_at_await = self.seat.is_out() && std::ptr::eq(self.waiting_at, at);
    }

    #[inline]
    pub(crate) fn begin_turn(&mut self) -> TaskCell {
        self.cell.take().expect("a task has one turn at a time, and none once it has finished")
    }

    /// Books a turn of `cost`.
    #[inline]
    pub(crate) fn end_turn(&mut self, turned: Turned) {
        match turned {
            Turned::Pending(cell) => {
                // A change of priority during the turn could not reach the cell.
                cell.set_priority(self.priority);
                self.cell = Some(cell);
            }
            Turned::Ending(cell) => (self.cell, self.is_ending) = (Some(cell), true),
            Turned::Ended => {}
        }
        self.polls += 1;
    }

    #[inline(always)]
    pub(crate) fn add_busy(&mut self, cost: Nanos) {
        self.busy = self.busy.wrapping_add(cost);
    }

    /// Notes where it waits after a turn in `frame`, and what for.
    #[inline]
    pub(crate) fn wait_at(
        &mut self,
        (at, site): (Line, SiteKey),
        resumes_at_await: bool,
        wishes: Wishes,
        frame: u64,
    ) {
        (self.waiting_at, self.site, self.resumes_at_await) = (at, site, resumes_at_await);
        (self.wishes, self.wished_in) = (wishes, frame as u32);
    }

    #[inline]
    pub(crate) fn stepped_in(&mut self, frame: u64) {
        self.last_frame = frame as u32;
    }

    #[inline(always)]
    pub(crate) fn was_in_place_at(&self, epoch: u64) -> bool {
        i64::from(self.in_place_at) == epoch.cast_signed()
    }

    #[inline(always)]
    pub(crate) fn note_in_place(&mut self, epoch: u64) {
        self.in_place_at = epoch as i32;
    }

    #[inline]
    pub(crate) fn is_live_as(&self, task: TaskRef) -> bool {
        self.serial == task.serial && self.life == Life::Live
    }

    pub(crate) fn forget_yield(&mut self) {
        self.resumes_at_await = false;
    }

    pub(crate) fn set_aftermath(&mut self, has_aftermath: bool) {
        self.has_aftermath = has_aftermath;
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
    #[inline]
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

    /// Whether anything but its handle and its group has to hear of its end.
    #[inline]
    pub(crate) fn has_ties(&self) -> bool {
        self.has_refusals()
            | self.followers.is_some()
            | self.party.is_some()
            | (self.handle == Handle::Watched)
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

impl Arena<Slot> {
    pub(crate) fn task_ref(&self, key: TaskKey) -> TaskRef {
        TaskRef { serial: self[key].serial, key }
    }

    pub(crate) fn life_of(&self, task: TaskRef) -> Life {
        self.get(task.key)
            .filter(|slot| slot.serial == task.serial)
            .map_or(Life::Finished, Slot::life)
    }

    /// The key of the task, unless it has been cancelled or has ended.
    pub(crate) fn find_live(&self, task: TaskRef) -> Option<TaskKey> {
        (self.life_of(task) == Life::Live).then_some(task.key)
    }
}
