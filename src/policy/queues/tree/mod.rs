//! The tree of accounts: making them, and counting the ready tasks below each.
//!
//! The heaps that rank accounts are corrected only when they are read. An account is in each at most
//! once, as its `Listed` says, and is taken out of all when it is closed or moved.

mod charge;
mod walk;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;

use super::queue::Queue;
use super::shares::Offer;
use super::{Account, AccountKey, Lane, LaneSet, Seated};
use crate::base::collections::Arena;
use crate::base::{NEVER, Nanos};
use crate::policy::TickKind;

pub(crate) struct Tree<T> {
    root: Account<T>,
    accounts: Arena<Account<T>>,
    count: usize,
    /// Whether shares count in this tick.
    sharing: bool,
    /// What ticks have offered to maximum shares, and to minimum ones.
    offer: Offer,
    floor_offer: Offer,
    /// The furthest that a turn under a minimum share has got its group in this tick.
    floor_reached: Option<Nanos>,
    /// A group that was owed time has had a step held back in this tick.
    floor_unpaid: bool,
    /// The last tick paid minimum shares, but not in full.
    floors_fell_short: bool,
    /// The accounts that have a minimum share and may have work, the one furthest behind first.
    floors: BinaryHeap<Reverse<(Nanos, AccountKey)>>,
    /// Accounts with work that this tick has passed over.
    to_restore: Vec<AccountKey>,
    awaiting_frame: Vec<AccountKey>,
    frame: u32,
    tick: u32,
}

impl<T> Default for Tree<T> {
    fn default() -> Self {
        let (root, accounts, count, sharing, offer, floor_offer, floor_reached) =
            Default::default();
        let (floor_unpaid, floors, to_restore, awaiting_frame, frame, tick) = Default::default();
        Self {
            root,
            accounts,
            count,
            sharing,
            offer,
            floor_offer,
            floor_reached,
            floor_unpaid,
            floors_fell_short: false,
            floors,
            to_restore,
            awaiting_frame,
            frame,
            tick,
        }
    }
}

/// What groups do.
impl<T: Seated> Tree<T> {
    pub(crate) fn open(&mut self, parent: Option<AccountKey>) -> AccountKey {
        self.count += 1;
        let (key, account) = self.accounts.insert_with(|| Account { parent, ..Account::default() });
        // It joins the rotation at the back, or a stream of new groups would shut the others out.
        Lane::ALL.into_iter().for_each(|lane| account.rivals[lane].own_turn_in = self.frame);
        key.cast()
    }

    /// Closes accounts that have no tasks, and no children but each other.
    pub(crate) fn close(&mut self, keys: impl Iterator<Item = AccountKey>) {
        let mut parents = Vec::from_iter(keys.map(|key| self.accounts.remove(key.cast()).parent));
        if parents.is_empty() {
            return;
        }
        self.count -= parents.len();
        let exists = |key: &AccountKey| self.accounts.get(key.cast()).is_some();
        self.floors.retain(|Reverse((_, key))| exists(key));
        self.to_restore.retain(exists);
        self.awaiting_frame.retain(exists);
        parents.retain(|parent| parent.as_ref().is_none_or(exists));
        parents.sort_unstable();
        parents.dedup();
        parents.into_iter().for_each(|parent| self.forget_former_children(parent));
    }

    fn forget_former_children(&mut self, parent: Option<AccountKey>) {
        for lane in Lane::ALL {
            let mut children = mem::take(&mut self.account(parent).rivals[lane].children);
            children.retain(|Reverse((_, key))| {
                self.accounts.get(key.cast()).is_some_and(|child| child.parent == parent)
            });
            self.account(parent).rivals[lane].children = children;
        }
    }

    /// Moves an account below one that has been opened for a group between it and its parent.
    pub(crate) fn set_parent(&mut self, key: AccountKey, parent: Option<AccountKey>) {
        let account = self.account(Some(key));
        let before = account.parent;
        if before == parent {
            return;
        }
        (account.parent, account.listed.with_parent) = (parent, LaneSet::default());
        for lane in account.occupied().iter() {
            let count = self.account(Some(key)).len(lane);
            self.account(before).rivals[lane].below -= count;
            self.count_out(before, lane, count);
            self.account(Some(key)).rivals[lane].as_child = 0;
            self.count_in(Some(key), lane, count);
        }
        self.forget_former_children(before);
    }

    pub(crate) fn set_min_share(&mut self, key: AccountKey, share: f64) {
        self.accounts[key.cast()].floor.set(share, self.floor_offer);
        self.offer_floor(key);
    }

    pub(crate) fn set_max_share(&mut self, key: AccountKey, share: f64) {
        self.accounts[key.cast()].cap.set(share, self.offer);
    }
}

/// What the queues do.
impl<T: Seated> Tree<T> {
    #[inline(always)]
    pub(super) fn account(&mut self, key: Option<AccountKey>) -> &mut Account<T> {
        match key {
            None => &mut self.root,
            Some(key) => &mut self.accounts[key.cast()],
        }
    }

    #[inline(always)]
    pub(super) fn queue(&mut self, key: Option<AccountKey>, lane: Lane) -> &mut Queue<T> {
        &mut self.account(key).queues[lane]
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Option<AccountKey>, &Account<T>)> {
        let accounts = self.accounts.iter().map(|(key, account)| (Some(key.cast()), account));
        accounts.chain([(None, &self.root)])
    }

    #[inline]
    pub(super) fn has_accounts(&self) -> bool {
        self.count > 0
    }

    #[inline]
    pub(super) fn open_lanes(&self) -> LaneSet {
        self.root.open
    }

    pub(super) fn best_lane(&self) -> Option<Lane> {
        self.root.open.first()
    }

    /// The lanes that have ready tasks, whether or not this tick has passed them over.
    pub(super) fn occupied(&self) -> LaneSet {
        self.root.occupied()
    }

    pub(super) fn len(&self) -> usize {
        self.occupied().iter().map(|lane| self.root.len(lane) as usize).sum()
    }

    pub(super) fn has_tasks_in(&self, lane: Lane) -> bool {
        self.root.len(lane) > 0
    }

    /// Whether tasks that share the wait of `lane` are neither in `account` nor below it.
    pub(super) fn has_tasks_outside(&self, account: AccountKey, lane: Lane) -> bool {
        let account = &self.accounts[account.cast()];
        [lane, lane.sharing_wait()].into_iter().any(|lane| self.root.len(lane) > account.len(lane))
    }

    pub(super) fn awaits_frame(&self) -> bool {
        let accounts = self.awaiting_frame.iter().map(|key| &self.accounts[key.cast()]);
        accounts.chain([&self.root]).any(Account::awaits_frame)
    }

    /// Tells the accounts from `key` up that `count` tasks have become ready in it.
    #[inline(always)]
    pub(super) fn count_in(&mut self, key: Option<AccountKey>, lane: Lane, count: u32) {
        self.root.open.insert(lane);
        if let Some(key) = key {
            self.offer_upward(key, lane, count);
        }
    }

    #[inline(never)]
    pub(super) fn list_for_next_frame(&mut self, key: Option<AccountKey>, lane: Lane) {
        let awaiting = &mut self.account(key).listed.awaiting_frame;
        let was_listed = !awaiting.is_empty();
        awaiting.insert(lane);
        if let Some(key) = key.filter(|_| !was_listed) {
            self.awaiting_frame.push(key);
        }
    }

    /// A `count` of zero is for tasks that have been waiting for their turn.
    #[inline(never)]
    fn offer_upward(&mut self, mut key: AccountKey, lane: Lane, count: u32) {
        loop {
            let account = &mut self.accounts[key.cast()];
            account.open.insert(lane);
            let is_listed = account.listed.with_parent.contains(lane);
            account.listed.with_parent.insert(lane);
            let (served, parent) = (account.rivals[lane].as_child, account.parent);
            if account.floor.is_set() && !account.listed.floors {
                if count > 0 { self.offer_floor(key) } else { self.list_floor(key) }
            }
            let rivals = &mut self.account(parent).rivals[lane];
            rivals.below += count;
            if !is_listed {
                rivals.children.push(Reverse((served, key)));
            }
            let Some(parent) = parent else { return self.root.open.insert(lane) };
            key = parent;
        }
    }

    /// Tells the accounts from `next` up that `count` ready tasks have left it.
    #[inline(always)]
    pub(super) fn count_out(&mut self, mut next: Option<AccountKey>, lane: Lane, count: u32) {
        while let Some(key) = next {
            let account = &mut self.accounts[key.cast()];
            account.close_if_empty(lane);
            next = account.parent;
            self.account(next).rivals[lane].below -= count;
        }
        self.root.close_if_empty(lane);
    }

    /// For an account that may have had no work, and so has saved nothing up.
    fn offer_floor(&mut self, key: AccountKey) {
        let account = &mut self.accounts[key.cast()];
        if account.floor.is_set() && !account.listed.floors {
            account.floor.wake(self.floor_offer);
            self.list_floor(key);
        }
    }

    fn list_floor(&mut self, key: AccountKey) {
        let account = &mut self.accounts[key.cast()];
        account.listed.floors = true;
        self.floors.push(Reverse((account.floor.had_until(), key)));
    }

    pub(super) fn note_unpaid_floor(&mut self) {
        self.floor_unpaid = true;
    }

    pub(super) fn have_floors_fallen_short(&self) -> bool {
        self.floors_fell_short
    }

    pub(super) fn list_to_restore(&mut self, key: Option<AccountKey>) {
        // The root is restored in every tick.
        if !mem::replace(&mut self.account(key).listed.to_restore, true) {
            self.to_restore.extend(key);
        }
    }
}

/// What ticks do.
impl<T: Seated> Tree<T> {
    pub(super) fn begin_tick(&mut self, tasks: &mut Arena<T>, kind: TickKind, length: Nanos) {
        self.sharing = kind != TickKind::Flush && length != NEVER;
        // A phase is charged, but offers only the time that it turns out to use.
        if kind == TickKind::Phase {
            return;
        }
        if self.sharing {
            self.make_offer(length);
        }
        self.tick = self.tick.wrapping_add(1);
        let mut keys = mem::take(&mut self.to_restore);
        keys.retain(|&key| !self.restore(tasks, key));
        self.to_restore = keys;
        (self.root.open, self.root.closed) = (self.root.occupied(), LaneSet::default());
        self.root.restore(tasks, self.root.open);
    }

    /// Offers an account's tasks again, unless it is in debt. Says whether it did.
    fn restore(&mut self, tasks: &mut Arena<T>, key: AccountKey) -> bool {
        let account = &mut self.accounts[key.cast()];
        let lanes = account.occupied();
        if self.sharing && !lanes.is_empty() && account.cap.left(self.offer).is_none() {
            return false;
        }
        account.listed.to_restore = false;
        account.restore(tasks, lanes);
        lanes.iter().for_each(|lane| self.offer_upward(key, lane, 0));
        true
    }

    pub(super) fn begin_frame(&mut self, tasks: &mut Arena<T>, frame: u32) {
        self.frame = frame;
        let mut keys = mem::take(&mut self.awaiting_frame);
        for key in keys.drain(..).map(Some).chain([None]) {
            for lane in mem::take(&mut self.account(key).listed.awaiting_frame).iter() {
                match self.queue(key, lane).begin_frame(tasks) {
                    0 => {}
                    count => self.count_in(key, lane, count),
                }
            }
        }
        self.awaiting_frame = keys;
    }

    pub(super) fn end_tick(&mut self, kind: TickKind, length: Nanos, elapsed: Nanos) {
        if kind != TickKind::Phase {
            self.root.settle(if self.sharing { length } else { 0 }, self.frame);
        } else if self.sharing {
            self.make_offer(elapsed);
        }
    }

    /// If groups were still owed time when the last tick ended, minimum shares are offered only as
    /// much as was paid. That keeps their proportions when they add up to more than there is.
    fn make_offer(&mut self, length: Nanos) {
        let unpaid = mem::take(&mut self.floor_unpaid) || self.next_floor().is_some();
        self.offer = self.offer.then(length);
        let reached = self.floor_reached.take().filter(|_| unpaid);
        self.floors_fell_short = reached.is_some();
        self.floor_offer = match reached {
            Some(reached) => self.floor_offer.then_from(reached, length),
            None => self.floor_offer.then(length),
        };
    }
}
