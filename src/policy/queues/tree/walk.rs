//! Finding the next task in the tree: in a group that is owed time first, and otherwise by priority.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::mem;

use super::Tree;
use crate::base::collections::{Arena, Key};
use crate::base::{NEVER, Nanos};
use crate::policy::{AccountKey, Choice, Grant, Ground, Lane, Search, Seated};

/// How many out-of-date entries one search deals with.
const MAX_TIDYING: usize = 16;

impl<T: Seated> Tree<T> {
    /// The next task and its lane, if finding it needs no `search`.
    #[inline(always)]
    pub(in crate::policy) fn plain_first(&self) -> Option<(Key<T>, Lane)> {
        let lane =
            self.root.open.first().filter(|_| self.root.precedence.owes_none_of(self.root.open))?;
        Some((self.root.queues[lane].plain_first().filter(|_| !self.has_accounts())?, lane))
    }

    #[inline]
    pub(in crate::policy) fn search(&mut self, tasks: &Arena<T>) -> Search<T> {
        let floor = if self.sharing { self.next_floor() } else { None };
        let top = floor.map(|(key, _)| key);
        let capped = self.left_under_caps(top);
        let account = self.account(top);
        let Some((first, mut capped)) = account.open.first().zip(capped) else {
            let Some(key) = top else { return Search::Nothing };
            account.listed.floors = false;
            if !account.occupied().is_empty() {
                self.list_to_restore(Some(key));
            }
            self.floors.pop();
            return Search::Again;
        };
        let (mut lane, mut credit) = account.lane_to_serve(first);
        let Some((mut task, mut at)) = self.first_below(tasks, top, lane) else {
            return Search::Again;
        };
        // An account that a maximum holds back may never get beyond its first lane otherwise.
        if at != top && credit == NEVER {
            (lane, credit) = self.account(at).lane_to_serve(lane);
            if credit != NEVER {
                let Some(found) = self.first_below(tasks, at, lane) else { return Search::Again };
                (task, at) = found;
            }
        }
        if at != top {
            capped = self.left_under_caps(at).unwrap_or(0);
        }
        let (ground, owed) =
            floor.map_or((Ground::Order, NEVER), |(key, owed)| (Ground::Floor(key), owed));
        let allowance = owed.min(credit).min(capped);
        Search::Found(Choice { task, lane, ground, grant: Grant::Slice, allowance })
    }

    /// The next task of `lane` that no maximum share holds back.
    pub(in crate::policy) fn first_in(&mut self, tasks: &Arena<T>, lane: Lane) -> Option<Key<T>> {
        loop {
            let first = self.first_below(tasks, None, lane);
            if first.is_some() || !self.root.open.contains(lane) {
                return first.map(|(task, _)| task);
            }
        }
    }

    /// Walks down to the rival that has been served least, and closes those that have no task. It gives
    /// `None` if that closes `top`, or if it has tidied so much that the clock should be read.
    #[inline(always)]
    fn first_below(
        &mut self,
        tasks: &Arena<T>,
        top: Option<AccountKey>,
        lane: Lane,
    ) -> Option<(Key<T>, Option<AccountKey>)> {
        let (mut at, mut tidied) = (top, 0);
        while tidied < MAX_TIDYING {
            let account = self.account(at);
            let own = account.queues[lane].first(tasks);
            let rivals = &account.rivals[lane];
            // A listed figure is never too high, so a child that loses by it needs no look.
            match (rivals.children.peek().copied(), own) {
                (Some(Reverse((served, child))), _) if own.is_none() || served < rivals.own => {
                    let is_first = self.correct_first_child(at, lane, child, own.is_none());
                    if is_first { at = Some(child) } else { tidied += 1 }
                }
                (_, Some(task)) => return Some((task, at)),
                (_, None) => {
                    let parent = account.parent;
                    self.close_lane(at, lane);
                    if at == top {
                        return None;
                    }
                    at = parent;
                }
            }
        }
        None
    }

    /// Corrects the entry of `key`, which is the first among the children of `parent`. Says whether
    /// it still goes first, and has a task to offer in `lane`.
    #[inline(never)]
    fn correct_first_child(
        &mut self,
        parent: Option<AccountKey>,
        lane: Lane,
        key: AccountKey,
        has_no_own: bool,
    ) -> bool {
        let child = &mut self.accounts[key.cast()];
        let (is_open, served) = (child.open.contains(lane), child.rivals[lane].as_child);
        if !is_open || self.sharing && child.cap.left(self.offer).is_none() {
            child.listed.with_parent.remove(lane);
            self.account(parent).rivals[lane].children.pop();
            if is_open {
                self.list_to_restore(Some(key));
            }
            return false;
        }
        let rivals = &mut self.account(parent).rivals[lane];
        if let Some(mut first) = rivals.children.peek_mut() {
            *first = Reverse((served, key));
        }
        rivals.children.peek() == Some(&Reverse((served, key)))
            && (has_no_own || served < rivals.own)
    }

    /// For a lane that has nothing more to offer in this tick.
    fn close_lane(&mut self, key: Option<AccountKey>, lane: Lane) {
        let account = self.account(key);
        account.open.remove(lane);
        if account.len(lane) > 0 {
            account.closed.insert(lane);
            self.list_to_restore(key);
        }
    }

    /// The account that is furthest behind its minimum share, and what it is owed.
    #[inline]
    pub(super) fn next_floor(&mut self) -> Option<(AccountKey, Nanos)> {
        loop {
            let mut first = self.floors.peek_mut()?;
            let Reverse((listed, key)) = *first;
            let account = &mut self.accounts[key.cast()];
            if !account.floor.is_set() {
                account.listed.floors = false;
                PeekMut::pop(first);
            } else if account.floor.had_until() == listed {
                return Some((key, account.floor.owed(self.floor_offer)?));
            } else {
                *first = Reverse((account.floor.had_until(), key));
            }
        }
    }

    /// What the maximum shares from `next` up leave of this tick, or `None` if one forbids a step.
    #[inline]
    pub(in crate::policy) fn left_under_caps(
        &mut self,
        mut next: Option<AccountKey>,
    ) -> Option<Nanos> {
        let mut left = NEVER;
        while let Some(key) = next.filter(|_| self.sharing) {
            let account = &mut self.accounts[key.cast()];
            left = left.min(account.cap.left(self.offer)?);
            next = account.parent;
        }
        Some(left)
    }

    /// Adds the children of `parent` that may take a step for the wait of `lane` to `found`. It forgets
    /// those that have no work there, as no search may reach an overdue lane to tidy it.
    pub(in crate::policy) fn list_children(
        &mut self,
        parent: Option<AccountKey>,
        lane: Lane,
        found: &mut Vec<AccountKey>,
    ) {
        let mut before = None;
        for lane in lane.with_same_wait().iter() {
            let mut children = mem::take(&mut self.account(parent).rivals[lane].children);
            children.retain(|&Reverse((_, key))| {
                let child = &mut self.accounts[key.cast()];
                if child.len(lane) == 0 {
                    child.listed.with_parent.remove(lane);
                    return false;
                }
                let is_found = before.is_some_and(|lane| child.listed.with_parent.contains(lane));
                if !is_found && (!self.sharing || child.cap.left(self.offer).is_some()) {
                    found.push(key);
                }
                true
            });
            self.account(parent).rivals[lane].children = children;
            before = Some(lane);
        }
    }
}
