//! Charging a turn to its account, and to all above it.

use std::mem;

use super::Tree;
use crate::base::Nanos;
use crate::policy::{AccountKey, Ground, Lane, Seated};

impl<T: Seated> Tree<T> {
    /// `since` is the frame in which the task took its last step, or was made.
    #[inline(always)]
    pub(in crate::policy) fn charge_root(&mut self, lane: Lane, cost: Nanos, since: u32) {
        self.root.precedence.charge(lane, cost, since);
    }

    #[inline(never)]
    pub(in crate::policy) fn charge_apart(&mut self, account: Option<AccountKey>, cost: Nanos) {
        self.charge_upward(account, None, Ground::Forced, (cost, 0));
    }

    #[inline(always)]
    pub(in crate::policy) fn charge_upward(
        &mut self,
        mut next: Option<AccountKey>,
        lane: Option<Lane>,
        ground: Ground,
        (cost, since): (Nanos, u32),
    ) {
        // Below the account whose minimum brought the turn about, it was chosen in the usual order.
        let mut in_order = ground != Ground::Forced;
        let (frame, offer) = (self.frame, self.offer);
        let account = self.account(next);
        let cost = account.hiccups.discount(cost, offer);
        if let Some(lane) = lane {
            let (tasks, rivals) = (account.queues[lane].len() + 1, &mut account.rivals[lane]);
            rivals.own = rivals.charge(rivals.own, cost, tasks, in_order);
            if in_order {
                account.rivals[lane.waits_as()].own_turn_in = frame;
            }
        }
        while let Some(key) = next {
            let account = &mut self.accounts[key.cast()];
            let is_floor = ground == Ground::Floor(key);
            in_order &= !is_floor;
            if self.sharing {
                account.cap.charge(cost, offer);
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
                    account.settle(offer.length(), frame);
                }
                account.precedence.charge(lane, cost, since);
            }
            let (served, tasks) = (account.rivals[lane].as_child, account.len(lane) + 1);
            let served = self.account(next).rivals[lane].charge(served, cost, tasks, in_order);
            self.accounts[key.cast()].rivals[lane].as_child = served;
        }
    }
}
