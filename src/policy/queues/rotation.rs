//! Which of a lane's queues gets its overdue step: the one that has gone longest without a turn.
//!
//! The usual order would not do. It goes by the time that whole subtrees have had, so it may lead to
//! a queue that lives on a minimum share, and never to one that waits beside it.

use std::cmp::Reverse;
use std::mem;

use super::{AccountKey, Queues, Seated};
use crate::base::collections::{Arena, Key};
use crate::policy::Lane;

/// A task that is next in its queue, and the frames for which it has waited.
pub(crate) type Head<T> = (Key<T>, u32);

impl<T: Seated> Queues<T> {
    /// The two `eligible` heads that have waited longest in `lane`, leaving out those that a maximum
    /// share holds back. The `watched` task stands for its queue, and wins a tie.
    pub(crate) fn longest_waiting(
        &mut self,
        tasks: &Arena<T>,
        lane: Lane,
        watched: Option<Head<T>>,
        eligible: impl Fn(&T) -> bool,
    ) -> [Option<Head<T>>; 2] {
        let (frame, fresh) = (self.frame, self.holds_before_tick);
        let mut longest = [watched.filter(|&(task, _)| eligible(&tasks[task])), None];
        let taken = longest[0].map(|(task, _)| tasks[task].seat().account);
        let (mut next, mut to_visit) = (Some(None), Vec::new());
        while let Some(at) = next {
            let account = self.account(at);
            let frames = frame.wrapping_sub(account.rivals[lane].own_turn_in);
            let head = account.queues[lane].candidate(tasks, fresh).filter(|&task| {
                taken != Some(at)
                    && eligible(&tasks[task])
                    && longest[0].is_none_or(|it| it.0 != task)
            });
            let place = longest.iter().position(|it| it.is_none_or(|(_, other)| frames > other));
            if let Some((task, place)) = head.zip(place) {
                longest[1] = longest[0].filter(|_| place == 0);
                longest[place] = Some((task, frames));
            }
            self.list_children(at, lane, &mut to_visit);
            next = to_visit.pop().map(Some);
        }
        longest
    }

    /// Sends the queue of a task that gets the overdue step to the back of the rotation.
    pub(crate) fn rotate(&mut self, task: &T, lane: Lane) {
        self.account(task.seat().account).rivals[lane].own_turn_in = self.frame;
    }

    /// Adds the children of `parent` that may take a step in `lane` to `found`. It forgets those
    /// that have gone or have no work there, as no search may reach an overdue lane to tidy it.
    fn list_children(
        &mut self,
        parent: Option<AccountKey>,
        lane: Lane,
        found: &mut Vec<AccountKey>,
    ) {
        let mut children = mem::take(&mut self.account(parent).rivals[lane].children);
        children.retain(|&Reverse((_, key))| {
            if !self.exists(key) || self.account(Some(key)).parent != parent {
                return false;
            }
            let child = &mut self.accounts[key.cast()];
            if child.len(lane) == 0 {
                child.listed.with_parent.remove(lane);
                return false;
            }
            found.extend((!self.sharing || child.cap.left(self.offer).is_some()).then_some(key));
            true
        });
        self.account(parent).rivals[lane].children = children;
    }
}
