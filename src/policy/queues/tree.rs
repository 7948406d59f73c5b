//! The tree of accounts: making them, counting the tasks below each, and charging them for turns.
//!
//! The heaps and lists that name accounts are tidied only when they are read, so whoever reads one
//! checks that the account still exists and still belongs there.

use std::cmp::Reverse;
use std::mem;

use super::{Account, AccountKey, Ground, Queues, Seated};
use crate::base::Nanos;
use crate::base::collections::Arena;
use crate::policy::{Lane, LaneSet};

impl<T: Seated> Queues<T> {
    #[inline(always)]
    pub(super) fn account(&mut self, key: Option<AccountKey>) -> &mut Account<T> {
        match key {
            None => &mut self.root,
            Some(key) => &mut self.accounts[key.cast()],
        }
    }

    pub(super) fn exists(&self, key: AccountKey) -> bool {
        self.accounts.get(key.cast()).is_some()
    }

    #[inline(always)]
    pub(crate) fn has_accounts(&self) -> bool {
        self.account_count > 0
    }

    pub(crate) fn open_account(&mut self, parent: Option<AccountKey>) -> AccountKey {
        self.account_count += 1;
        let (key, account) = self.accounts.insert_with(|| Account { parent, ..Account::default() });
        // It joins the rotation at the back, or a stream of new groups would shut the others out.
        Lane::ALL.into_iter().for_each(|lane| account.rivals[lane].own_turn_in = self.frame);
        key.cast()
    }

    /// For an account with no tasks and no children.
    pub(crate) fn close_account(&mut self, key: AccountKey) {
        debug_assert!(self.account(Some(key)).occupied().is_empty());
        self.account_count -= 1;
        self.accounts.remove(key.cast());
    }

    /// Moves an account below one that has been opened for a group between it and its parent.
    pub(crate) fn set_parent(&mut self, key: AccountKey, parent: Option<AccountKey>) {
        let account = self.account(Some(key));
        let before = account.parent;
        if before == parent {
            return;
        }
        (account.parent, account.listed.with_parent) = (parent, Default::default());
        for lane in account.occupied().iter() {
            let count = self.account(Some(key)).len(lane);
            self.account(before).rivals[lane].below -= count;
            self.count_out(before, lane, count);
            self.account(Some(key)).rivals[lane].as_child = 0;
            self.count_in(Some(key), lane, count);
        }
    }

    pub(crate) fn set_min_share(&mut self, key: AccountKey, share: f64) {
        let offer = self.floor_offer;
        self.account(Some(key)).floor.set(share, offer);
        self.list_floor(key, true);
    }

    pub(crate) fn set_max_share(&mut self, key: AccountKey, share: f64) {
        let offer = self.offer;
        self.account(Some(key)).cap.set(share, offer);
    }

    /// Tells the accounts from `key` up that `count` tasks have become ready in it.
    #[inline(always)]
    pub(super) fn count_in(&mut self, key: Option<AccountKey>, lane: Lane, count: u32) {
        self.root.open.insert(lane);
        if key.is_some() {
            self.offer_upward(key, lane, count, true);
        }
    }

    /// `was_idle` says that the accounts have not been waiting for their turn.
    #[inline(never)]
    fn offer_upward(
        &mut self,
        mut next: Option<AccountKey>,
        lane: Lane,
        count: u32,
        was_idle: bool,
    ) {
        while let Some(key) = next {
            self.list_floor(key, was_idle);
            let account = self.account(next);
            account.open.insert(lane);
            let is_listed = account.listed.with_parent.contains(lane);
            account.listed.with_parent.insert(lane);
            let served = account.rivals[lane].as_child;
            next = account.parent;
            let rivals = &mut self.account(next).rivals[lane];
            rivals.below += count;
            if !is_listed {
                rivals.children.push(Reverse((served, key)));
            }
        }
    }

    /// Tells the accounts from `next` up that `count` ready tasks have left it.
    pub(super) fn count_out(&mut self, mut next: Option<AccountKey>, lane: Lane, count: u32) {
        loop {
            let account = self.account(next);
            if account.len(lane) == 0 {
                account.open.remove(lane);
            }
            if next.is_none() {
                return;
            }
            next = account.parent;
            self.account(next).rivals[lane].below -= count;
        }
    }

    fn list_floor(&mut self, key: AccountKey, was_idle: bool) {
        let account = &mut self.accounts[key.cast()];
        if account.floor.is_set() && !mem::replace(&mut account.listed.floors, true) {
            if was_idle {
                account.floor.wake(self.floor_offer);
            }
            self.floors.push(Reverse((account.floor.had_until(), key)));
        }
    }

    pub(super) fn list_to_restore(&mut self, key: Option<AccountKey>) {
        // The root is restored in every tick.
        if !mem::replace(&mut self.account(key).listed.to_restore, true) {
            self.to_restore.extend(key);
        }
    }

    pub(super) fn list_awaiting_frame(&mut self, key: AccountKey) {
        if !mem::replace(&mut self.account(Some(key)).listed.awaiting_frame, true) {
            self.awaiting_frame.push(key);
        }
    }

    /// If groups were still owed time when the last tick ended, minimum shares are offered only as
    /// much as was paid. That keeps their proportions when they add up to more than there is.
    pub(super) fn make_offer(&mut self, length: Nanos) {
        let unpaid = mem::take(&mut self.floor_unpaid) || self.next_floor().is_some();
        self.offer = self.offer.then(length);
        self.floor_offer = match self.floor_reached.take().filter(|_| unpaid) {
            Some(reached) => self.floor_offer.then_from(reached, length),
            None => self.floor_offer.then(length),
        };
    }

    pub(super) fn restore_all(&mut self, tasks: &mut Arena<T>) {
        if !self.to_restore.is_empty() {
            self.restore_accounts(tasks);
        }
        (self.root.open, self.root.closed) = (self.root.occupied(), LaneSet::default());
        self.root.open.iter().for_each(|lane| self.root.queues[lane].restore(tasks));
    }

    #[inline(never)]
    fn restore_accounts(&mut self, tasks: &mut Arena<T>) {
        let mut keys = mem::take(&mut self.to_restore);
        keys.retain(|&key| {
            if !self.exists(key) {
                return false;
            }
            let (offer, sharing) = (self.offer, self.sharing);
            let account = self.account(Some(key));
            let lanes = account.occupied();
            if sharing && !lanes.is_empty() && account.cap.left(offer).is_none() {
                return true;
            }
            account.listed.to_restore = false;
            for lane in lanes.iter() {
                self.account(Some(key)).queues[lane].restore(tasks);
                self.offer_upward(Some(key), lane, 0, false);
            }
            false
        });
        self.to_restore = keys;
    }

    /// Charges a turn from `lane`, or from no lane, to `account` and all above it.
    #[inline(always)]
    pub(crate) fn charge(
        &mut self,
        account: Option<AccountKey>,
        lane: Option<Lane>,
        ground: Ground,
        cost: Nanos,
    ) {
        if let Some(lane) = lane {
            self.root.precedence.charge(lane, cost);
        }
        if self.has_accounts() {
            self.charge_upward(account, lane, ground, cost);
        }
    }

    #[inline(never)]
    fn charge_upward(
        &mut self,
        mut next: Option<AccountKey>,
        lane: Option<Lane>,
        ground: Ground,
        cost: Nanos,
    ) {
        // Below the account whose minimum brought the turn about, it was chosen in the usual order.
        let mut in_order = ground != Ground::Forced;
        if let Some(lane) = lane {
            let frame = self.frame;
            let account = self.account(next);
            let (tasks, rivals) = (account.queues[lane].len() + 1, &mut account.rivals[lane]);
            rivals.own = rivals.charge(rivals.own, cost, tasks, in_order);
            if in_order {
                rivals.own_turn_in = frame;
            }
        }
        while let Some(key) = next {
            let account = &mut self.accounts[key.cast()];
            let is_floor = ground == Ground::Floor(key);
            in_order &= !is_floor;
            if self.sharing {
                account.cap.charge(cost, self.offer);
                account.floor.charge(cost, in_order, self.floor_offer);
                if is_floor {
                    self.floor_reached = self.floor_reached.max(Some(account.floor.had_until()));
                }
            }
            next = account.parent;
            let Some(lane) = lane else { continue };
            if self.sharing {
                // Settling when a tick ends would come after its deadline, for every account.
                if mem::replace(&mut account.charged_in, self.tick) != self.tick {
                    account.settle(self.offer.length());
                }
                account.precedence.charge(lane, cost);
            }
            let (served, tasks) = (account.rivals[lane].as_child, account.len(lane) + 1);
            let served = self.account(next).rivals[lane].charge(served, cost, tasks, in_order);
            self.accounts[key.cast()].rivals[lane].as_child = served;
        }
    }
}
