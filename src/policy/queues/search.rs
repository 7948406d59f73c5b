//! Choosing the next task: a group that is owed time first, and otherwise by priority.

use std::cmp::Reverse;

use super::account::Served;
use super::{AccountKey, Queues, Seated};
use crate::base::collections::{Arena, Key};
use crate::base::{NEVER, Nanos};
use crate::policy::Lane;

/// How many out-of-date entries one search deals with.
const MAX_TIDYING: usize = 16;

/// Why a task is chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ground {
    /// It is next in the usual order.
    Order,
    /// This account has had less than its minimum share.
    Floor(AccountKey),
    /// It was not chosen here: it is `Critical`, overdue, cancelled or in a phase.
    Forced,
}

pub(crate) struct Choice<T> {
    pub(crate) task: Key<T>,
    pub(crate) lane: Lane,
    pub(crate) ground: Ground,
    /// How long the turn may last, for the sake of shares.
    pub(crate) allowance: Nanos,
}

pub(crate) enum Search<T> {
    Found(Choice<T>),
    /// Something turned out to have nothing to offer in this tick. Search again.
    Again,
    Nothing,
}

impl<T: Seated> Queues<T> {
    /// Finds the task to try next, and leaves it in its place.
    pub(crate) fn search(&mut self, tasks: &Arena<T>) -> Search<T> {
        let floor = if self.sharing { self.next_floor() } else { None };
        let top = floor.map(|(key, _)| key);
        let may_run = self.left_under_caps(top).is_some();
        let Some(first) = self.account(top).open.first().filter(|_| may_run) else {
            let Some(key) = top else { return Search::Nothing };
            self.floors.pop();
            self.account(top).listed.floors = false;
            if !self.account(top).occupied().is_empty() {
                self.list_to_restore(Some(key));
            }
            return Search::Again;
        };
        let Some((task, lane, credit)) = self.first_with_precedence(tasks, top, first) else {
            return Search::Again;
        };
        // An account that a maximum holds back may never get beyond its first lane otherwise.
        let account = tasks[task].seat().account;
        let found = match account {
            _ if account == top || credit != NEVER => Some((task, lane, credit)),
            _ => self.first_with_precedence(tasks, account, lane),
        };
        let Some((task, lane, credit)) = found else { return Search::Again };
        let capped = self.left_under_caps(tasks[task].seat().account).unwrap_or(0);
        let (ground, owed) =
            floor.map_or((Ground::Order, NEVER), |(k, owed)| (Ground::Floor(k), owed));
        Search::Found(Choice { task, lane, ground, allowance: owed.min(credit).min(capped) })
    }

    /// The next task at or below `top`, from `lane` or from one that is owed time ahead of it.
    fn first_with_precedence(
        &mut self,
        tasks: &Arena<T>,
        top: Option<AccountKey>,
        lane: Lane,
    ) -> Option<(Key<T>, Lane, Nanos)> {
        let account = self.account(top);
        let (lane, credit) =
            account.precedence.ahead_of(lane, account.open).unwrap_or((lane, NEVER));
        Some((self.first_below(tasks, top, lane)?, lane, credit))
    }

    /// The next task of `lane` that no maximum share holds back.
    pub(crate) fn first_in(&mut self, tasks: &Arena<T>, lane: Lane) -> Option<Key<T>> {
        loop {
            let first = self.first_below(tasks, None, lane);
            if first.is_some() || !self.root.open.contains(lane) {
                return first;
            }
        }
    }

    /// Walks down to the rival that has been served least, and closes those that have no task. It gives
    /// `None` if that closes `top`, or if it has tidied so much that the clock should be read.
    fn first_below(
        &mut self,
        tasks: &Arena<T>,
        top: Option<AccountKey>,
        lane: Lane,
    ) -> Option<Key<T>> {
        let (mut at, fresh) = (top, self.holds_before_tick);
        let mut tidied = 0;
        while tidied < MAX_TIDYING {
            let child = self.account(at).rivals[lane].children.peek().map(|&Reverse(child)| child);
            if child.is_some_and(|child| self.tidy(at, lane, child)) {
                tidied += 1;
                continue;
            }
            let account = self.account(at);
            let own = account.queues[lane].candidate(tasks, fresh);
            match child {
                Some((served, child)) if own.is_none() || served < account.rivals[lane].own => {
                    at = Some(child);
                }
                _ if own.is_some() => return own,
                _ => {
                    account.open.remove(lane);
                    let parent = account.parent;
                    if account.len(lane) > 0 {
                        account.closed.insert(lane);
                        self.list_to_restore(at);
                    }
                    if at == top {
                        return None;
                    }
                    at = parent;
                }
            }
        }
        None
    }

    /// Moves or removes the first entry among the children of `parent` if it is out of date, or has
    /// no task to offer in `lane`. Says whether it did.
    fn tidy(
        &mut self,
        parent: Option<AccountKey>,
        lane: Lane,
        (listed, key): (Served, AccountKey),
    ) -> bool {
        let mut served = None;
        if self.exists(key) && self.account(Some(key)).parent == parent {
            let (offer, sharing) = (self.offer, self.sharing);
            let child = self.account(Some(key));
            let is_open = child.open.contains(lane);
            if is_open && (!sharing || child.cap.left(offer).is_some()) {
                served = Some(child.rivals[lane].as_child);
            } else {
                child.listed.with_parent.remove(lane);
                if is_open {
                    self.list_to_restore(Some(key));
                }
            }
        }
        if served != Some(listed) {
            let children = &mut self.account(parent).rivals[lane].children;
            children.pop();
            children.extend(served.map(|served| Reverse((served, key))));
        }
        served != Some(listed)
    }

    /// The account that is furthest behind its minimum share, and what it is owed.
    pub(super) fn next_floor(&mut self) -> Option<(AccountKey, Nanos)> {
        loop {
            let &Reverse((listed, key)) = self.floors.peek()?;
            let mut had_until = None;
            if self.exists(key) {
                let account = &mut self.accounts[key.cast()];
                account.listed.floors = account.floor.is_set();
                if account.floor.is_set() {
                    if account.floor.had_until() == listed {
                        return Some((key, account.floor.owed(self.floor_offer)?));
                    }
                    had_until = Some(account.floor.had_until());
                }
            }
            self.floors.pop();
            self.floors.extend(had_until.map(|had_until| Reverse((had_until, key))));
        }
    }

    /// What the maximum shares from `next` up leave of this tick, or `None` if one forbids a step.
    pub(crate) fn left_under_caps(&mut self, mut next: Option<AccountKey>) -> Option<Nanos> {
        let mut left = NEVER;
        while let Some(key) = next.filter(|_| self.sharing) {
            let account = &mut self.accounts[key.cast()];
            left = left.min(account.cap.left(self.offer)?);
            next = account.parent;
        }
        Some(left)
    }
}
