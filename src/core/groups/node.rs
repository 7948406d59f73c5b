//! A node in the tree of groups.
//!
//! Cancelling or pausing a group only marks its node. A task finds out by looking up the tree, and
//! the answer is cached until any group changes. Nothing here recurses, so a nest may be any depth.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::iter;
use std::ops::Bound;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use event_listener::{Event, EventListener};

use crate::base::collections::{Arena, List};
use crate::base::error::{catch, dispose};
use crate::base::{Nanos, Priority};
use crate::core::tasks::slot::{Slot, TaskKey};
use crate::policy::{AccountKey, Standing};
use crate::pool::fence::Fence;
use crate::time::game_time::GameTime;

/// The role of the links that put a task in its group's list.
pub(crate) struct Member;

/// What one group, or a group and those above it, mean for a task in it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Marks {
    /// Tasks with a serial number up to this are cancelled.
    pub(super) cancelled_through: u64,
    pub(super) paused: bool,
    /// That of the nearest group with a share.
    pub(super) account: Option<AccountKey>,
}

impl Marks {
    /// A dropped group cancels every task there will ever be.
    pub(crate) const DROPPED: u64 = u64::MAX;

    #[inline(always)]
    pub(crate) fn standing(self, serial: u64) -> Standing {
        match self {
            _ if serial <= self.cancelled_through => Standing::Cancelled,
            Self { paused: true, .. } => Standing::Paused,
            Self { paused: false, .. } => Standing::Free,
        }
    }

    #[inline]
    pub(crate) fn is_dropped(self) -> bool {
        self.cancelled_through == Self::DROPPED
    }

    #[inline]
    pub(crate) fn account(self) -> Option<AccountKey> {
        self.account
    }

    pub(crate) fn below(self, above: Self) -> Self {
        Self {
            cancelled_through: self.cancelled_through.max(above.cancelled_through),
            paused: self.paused || above.paused,
            account: self.account.or(above.account),
        }
    }
}

/// What most groups never need, and so is made on first use.
#[derive(Default)]
struct Extras {
    /// By their serial numbers. The root keeps none.
    children: RefCell<BTreeMap<u64, Weak<GroupNode>>>,
    /// Ready tasks that this group's pause holds, by their priority's rank and serial number.
    parked: RefCell<BTreeMap<(u8, u64), TaskKey>>,
    /// Set when the group gets an account.
    closed: OnceCell<ClosedAccounts>,
    /// Made when the first job is submitted from here or below.
    fence: OnceCell<Arc<Fence>>,
    emptied: Event,
}

/// Where a node leaves its account when it is dropped, for the next tick to close.
pub(crate) type ClosedAccounts = Rc<RefCell<Vec<AccountKey>>>;

pub(crate) struct GroupNode {
    /// The marks with those above counted in, and the epoch at which that was done.
    pub(super) inherited: Cell<Marks>,
    pub(super) epoch: Cell<u64>,
    /// What has been used by tasks that are no longer its members, and by children that are gone.
    busy: Cell<Nanos>,
    pub(super) parent: Option<Rc<GroupNode>>,
    pub(super) serial: u64,
    pub(super) own: Cell<Marks>,
    time: Rc<GameTime>,
    scale: Cell<f64>,
    /// Tasks that have not been dropped, here and below.
    len: Cell<u32>,
    /// By track, whether it is in the queue of groups to sweep.
    pub(super) sweeping: [Cell<bool>; 2],
    /// The tasks that are not known to be cancelled, oldest first. The root keeps no list.
    members: Cell<List<Slot, Member>>,
    extras: OnceCell<Box<Extras>>,
}

impl GroupNode {
    fn new(
        parent: Option<&Rc<Self>>,
        serial: u64,
        time: Rc<GameTime>,
        (epoch, inherited): (u64, Marks),
    ) -> Rc<Self> {
        let node = Rc::new(Self {
            inherited: Cell::new(inherited),
            epoch: Cell::new(epoch),
            busy: Cell::new(0),
            parent: parent.cloned(),
            serial,
            own: Cell::default(),
            time,
            scale: Cell::new(1.0),
            len: Cell::new(0),
            sweeping: Default::default(),
            members: Cell::default(),
            extras: OnceCell::new(),
        });
        if let Some(parent) = parent.filter(|parent| !parent.is_root()) {
            parent.extras().children.borrow_mut().insert(serial, Rc::downgrade(&node));
        }
        node
    }

    /// The node of tasks that are in no group.
    pub(crate) fn root(time: Rc<GameTime>) -> Rc<Self> {
        Self::new(None, 0, time, Default::default())
    }

    /// A group whose time is a copy of `time`.
    pub(crate) fn child(parent: &Rc<Self>, serial: u64, time: &Rc<GameTime>) -> Rc<Self> {
        // With no marks of its own, what its parent has cached is as good for it.
        Self::new(
            Some(parent),
            serial,
            GameTime::new(Some(time.clone())),
            (parent.epoch.get(), parent.inherited.get()),
        )
    }

    #[inline(always)]
    pub(crate) fn is_root(&self) -> bool {
        self.parent.is_none()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len.get() as usize
    }

    #[inline]
    pub(crate) fn time(&self) -> &Rc<GameTime> {
        &self.time
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.own.get().paused
    }

    /// Whether this group or one above it is paused. It needs no access to the executor.
    pub(crate) fn is_stopped(&self) -> bool {
        self.lineage().any(Self::is_paused)
    }

    pub(crate) fn set_scale(&self, scale: f64) {
        self.scale.set(scale);
        self.update_rate();
    }

    pub(crate) fn update_rate(&self) {
        self.time.set_rate(if self.is_paused() { 0.0 } else { self.scale.get() });
    }

    /// This group and those above it, without the root.
    #[inline]
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |node| node.parent.as_deref())
            .take_while(|node| !node.is_root())
    }

    /// The oldest child that was made after the one with serial number `after`.
    pub(crate) fn next_child(&self, after: u64) -> Option<Rc<Self>> {
        let children = self.extras.get()?.children.borrow();
        children
            .range((Bound::Excluded(after), Bound::Unbounded))
            .find_map(|(_, child)| child.upgrade())
    }

    pub(crate) fn first_parked(&self, priority: Priority) -> Option<TaskKey> {
        let rank = priority.rank();
        self.extras
            .get()?
            .parked
            .borrow()
            .range((rank, 0)..(rank + 1, 0))
            .next()
            .map(|(_, &key)| key)
    }

    pub(crate) fn park(&self, slot: &Slot, key: TaskKey) {
        self.extras().parked.borrow_mut().insert((slot.priority().rank(), slot.serial()), key);
    }

    /// Says whether the task was parked here.
    pub(crate) fn unpark(&self, slot: &Slot) -> bool {
        let name = (slot.priority().rank(), slot.serial());
        self.extras.get().is_some_and(|extras| extras.parked.borrow_mut().remove(&name).is_some())
    }

    #[inline]
    pub(crate) fn with_members<R>(&self, change: impl FnOnce(&mut List<Slot, Member>) -> R) -> R {
        let mut members = self.members.take();
        let result = change(&mut members);
        self.members.set(members);
        result
    }

    fn extras(&self) -> &Extras {
        self.extras.get_or_init(Box::default)
    }

    /// Has the node leave its account in `closed` when it is dropped.
    pub(crate) fn close_account_into(&self, closed: &ClosedAccounts) {
        self.extras().closed.get_or_init(|| closed.clone());
    }

    pub(crate) fn existing_fence(&self) -> Option<&Arc<Fence>> {
        self.extras.get()?.fence.get()
    }

    /// `None` for the root, which cannot be cancelled.
    pub(crate) fn fence(&self) -> Option<Arc<Fence>> {
        let missing: Vec<_> =
            self.lineage().take_while(|node| node.existing_fence().is_none()).collect();
        for node in missing.into_iter().rev() {
            let above = node.parent.as_ref().and_then(|parent| parent.existing_fence().cloned());
            node.extras().fence.get_or_init(|| Fence::new(node.own.get().cancelled_through, above));
        }
        self.existing_fence().cloned()
    }

    #[inline(always)]
    pub(crate) fn add_busy(&self, cost: Nanos) {
        self.busy.set(self.busy.get().wrapping_add(cost));
    }

    /// It is summed here, so that a turn need not touch its task's group.
    pub(crate) fn busy(self: &Rc<Self>, tasks: &Arena<Slot>) -> Nanos {
        let (mut total, mut to_visit) = (0, vec![self.clone()]);
        while let Some(node) = to_visit.pop() {
            let members = node.with_members(|members| members.iter(tasks));
            let times = members.map(|key| tasks[key].busy()).chain([node.busy.get()]);
            total = times.fold(total, Nanos::saturating_add);
            if let Some(extras) = node.extras.get() {
                to_visit.extend(extras.children.borrow().values().filter_map(Weak::upgrade));
            }
        }
        total
    }

    #[inline]
    pub(crate) fn count_in(&self) {
        self.lineage().for_each(|node| node.len.set(node.len.get() + 1));
    }

    /// Notes that a task has been dropped. If that leaves this group empty it says so, and `tell_joins`
    /// must follow.
    #[inline]
    pub(crate) fn count_out(&self) -> bool {
        self.lineage().for_each(|node| node.len.set(node.len.get() - 1));
        !self.is_root() && self.len() == 0
    }

    /// This wakes each `Join` of a group that is empty, so it runs user code.
    pub(crate) fn tell_joins(&self) {
        let empty = self.lineage().take_while(|node| node.len() == 0);
        for extras in empty.filter_map(|node| node.extras.get()) {
            dispose(catch(|| extras.emptied.notify_additional_relaxed(usize::MAX)));
        }
    }

    pub(crate) fn listen_for_empty(&self) -> EventListener {
        self.extras().emptied.listen()
    }

    /// Hands over what outlives this node, and returns its parent.
    fn detach(&mut self) -> Option<Rc<Self>> {
        let parent = self.parent.take()?;
        parent
            .extras
            .get()
            .inspect(|extras| drop(extras.children.borrow_mut().remove(&self.serial)));
        parent.add_busy(self.busy.get());
        if let Some(closed) = self.extras.get().and_then(|extras| extras.closed.get()) {
            closed.borrow_mut().extend(self.own.get().account);
        }
        Some(parent)
    }
}

impl Drop for GroupNode {
    fn drop(&mut self) {
        let mut next = self.detach();
        while let Some(mut node) = next.and_then(Rc::into_inner) {
            next = node.detach();
        }
    }
}
