//! What the executor knows about one task.

use std::rc::Rc;
use std::task::Waker;

use super::sites::Site;
use super::waiters::Waiter;
use super::{Runnable, Scope};
use crate::collections::{Arena, Key, LinkStore, Links, List};
use crate::policy::{History, Nanos, Priority, Share};
use crate::report::Line;
use crate::report::name::Name;

pub(crate) type TaskKey = Key<Slot>;

/// Names a task that may have ended, and whose key may have been reused.
#[derive(Clone, Copy)]
pub(crate) struct TaskRef {
    pub(crate) serial: u64,
    pub(super) key: TaskKey,
}

/// How to spawn a task or a job.
#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) name: Name,
    pub(crate) priority: Priority,
    pub(crate) share: Share,
    pub(crate) scope: Rc<Scope>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Life {
    /// In its group's list of members.
    Live,
    /// Its next turn drops its future.
    Cancelled,
    /// Its future is gone. The slot stays until the handle has gone too.
    Finished,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Handle {
    Held,
    /// Held by an entry in `State::watchers`.
    Watched,
    Gone,
}

/// The longest chain of spawns and wakes that a flush follows. Tasks that spawn or wake each other
/// for ever are left alone after this many links.
pub(super) const MAX_CHAIN: u8 = 16;

pub(crate) struct Slot {
    /// Present once the task has been woken. A task that only yielded is queued without one.
    pub(super) runnable: Option<Runnable>,
    /// Present from the first `Pending` on.
    pub(super) waker: Option<Waker>,
    pub(super) serial: u64,
    pub(super) scope: Rc<Scope>,
    pub(super) members: Links<Slot>,
    /// Its branches that the gate has refused, longest first.
    pub(super) line: List<Waiter>,

    pub(super) priority: Priority,
    pub(super) share: Share,
    /// The low bits of the frame of its last turn.
    pub(super) last_frame: u32,
    pub(super) origin: Site,
    /// The await at which its next turn goes on, if nothing else wakes it first.
    pub(super) next: Option<Site>,
    pub(super) history: History<Site>,

    pub(super) life: Life,
    pub(super) handle: Handle,
    /// In the `parked` set of a paused group.
    pub(super) parked: bool,
    /// In `State::criticals`.
    pub(super) listed: bool,
    /// A flush has to give it a turn: it is new, or a result waits for it.
    pub(super) owed: bool,
    /// How many spawns and wakes within a flush led to it being ready. `u8::MAX` if it is ready
    /// only because it yielded.
    pub(super) chain: u8,
    /// It stands in for a job, so users do not know it as a task.
    pub(super) hidden: bool,

    pub(super) name: Name,
    pub(super) waiting_at: Line,
    pub(super) busy: Nanos,
    pub(super) polls: u64,
}

impl LinkStore<Slot> for Arena<Slot> {
    #[inline]
    fn links(&mut self, key: TaskKey) -> &mut Links<Slot> {
        &mut self[key].members
    }
}
