//! A node in the tree of groups.
//!
//! Cancelling or pausing a group only marks its node. A task finds out by looking up the tree, and
//! the answer is cached until any group changes.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::iter;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use event_listener::Event;

use super::TaskKey;
use super::slot::Slot;
use crate::collections::{Arena, List};
use crate::group::fence::Fence;
use crate::task::error::{catch, dispose};
use crate::time::game_time::GameTime;

/// What a group and its ancestors mean for a task in it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Standing {
    /// Tasks with a serial number up to this are cancelled.
    pub(super) cancelled_through: u64,
    pub(crate) paused: bool,
}

impl Standing {
    /// A dropped group cancels every task there will ever be.
    pub(super) const DROPPED: u64 = u64::MAX;

    #[inline]
    pub(super) fn cancels(self, serial: u64) -> bool {
        serial <= self.cancelled_through
    }

    #[inline]
    pub(super) fn is_dropped(self) -> bool {
        self.cancelled_through == Self::DROPPED
    }
}

#[derive(Default)]
pub(super) struct Contents {
    /// The tasks that are not known to be cancelled, oldest first. The root keeps no list.
    pub(super) members: List<Slot>,
    pub(super) children: BTreeMap<u64, Weak<Scope>>,
    /// Ready tasks that this group's pause holds, by their priority's rank and serial number.
    pub(super) parked: BTreeMap<(u8, u64), TaskKey>,
    /// While a sweep is queued: the serial number of the last child that it has visited.
    pub(super) sweep: Option<u64>,
}

pub(crate) struct Scope {
    parent: Option<Rc<Scope>>,
    serial: u64,
    pub(crate) own: Cell<Standing>,
    /// With the ancestors' counted in, and the epoch at which that was done.
    inherited: Cell<(u64, Standing)>,
    /// Made when the first job is submitted from here or below.
    pub(super) fence: OnceCell<Arc<Fence>>,
    pub(crate) time: Rc<GameTime>,
    pub(super) scale: Cell<f64>,
    /// Tasks that have not been dropped, here and below.
    len: Cell<usize>,
    pub(crate) emptied: Event,
    pub(super) contents: RefCell<Contents>,
}

impl Scope {
    pub(super) fn new(parent: Option<&Rc<Self>>, serial: u64) -> Rc<Self> {
        let scope = Rc::new(Self {
            parent: parent.cloned(),
            serial,
            own: Cell::default(),
            // At epoch zero no group has been marked, so the default is right.
            inherited: Cell::default(),
            fence: OnceCell::new(),
            time: GameTime::new(parent.map(|parent| parent.time.clone())),
            scale: Cell::new(1.0),
            len: Cell::new(0),
            emptied: Event::new(),
            contents: RefCell::default(),
        });
        if let Some(parent) = parent.filter(|parent| !parent.is_root()) {
            parent.contents.borrow_mut().children.insert(serial, Rc::downgrade(&scope));
        }
        scope
    }

    #[inline]
    pub(super) fn is_root(&self) -> bool {
        self.parent.is_none()
    }

    pub(crate) fn len(&self) -> usize {
        self.len.get()
    }

    /// This group and those above it, without the root.
    #[inline]
    pub(super) fn lineage(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |scope| scope.parent.as_deref())
            .take_while(|scope| !scope.is_root())
    }

    #[inline]
    pub(super) fn standing(&self, epoch: u64) -> Standing {
        match self.inherited.get() {
            (at, standing) if at == epoch => standing,
            _ => self.work_out_standing(epoch),
        }
    }

    #[cold]
    fn work_out_standing(&self, epoch: u64) -> Standing {
        let standing =
            self.lineage().map(|scope| scope.own.get()).fold(Standing::default(), |a, b| {
                Standing {
                    cancelled_through: a.cancelled_through.max(b.cancelled_through),
                    paused: a.paused || b.paused,
                }
            });
        self.inherited.set((epoch, standing));
        standing
    }

    /// `None` for the root, which cannot be cancelled.
    pub(super) fn fence(&self) -> Option<Arc<Fence>> {
        let parent = self.parent.as_ref()?;
        Some(
            self.fence
                .get_or_init(|| Fence::new(self.own.get().cancelled_through, parent.fence()))
                .clone(),
        )
    }

    /// Makes a new task a member, and counts it.
    #[inline]
    pub(super) fn join(&self, tasks: &mut Arena<Slot>, key: TaskKey) {
        if !self.is_root() {
            self.contents.borrow_mut().members.push_back(tasks, key);
            self.lineage().for_each(|scope| scope.len.set(scope.len() + 1));
        }
    }

    /// Ends a task's membership. It still counts until `count_out`.
    #[inline]
    pub(super) fn leave(&self, tasks: &mut Arena<Slot>, key: TaskKey) {
        if !self.is_root() {
            self.contents.borrow_mut().members.remove(tasks, key);
        }
    }

    /// Notes that a task has been dropped. This may wake a `Join`.
    #[inline]
    pub(super) fn count_out(&self) {
        for scope in self.lineage() {
            scope.len.set(scope.len() - 1);
            if scope.len() == 0 {
                dispose(catch(|| scope.emptied.notify_additional_relaxed(usize::MAX)));
            }
        }
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        if let Some(parent) = &self.parent {
            parent.contents.borrow_mut().children.remove(&self.serial);
        }
    }
}
