//! The one step of each frame that ignores the deadline.
//!
//! `waits` says which lane is owed it. There it goes to the queue that has gone longest without a
//! turn. The usual order would not do: it goes by the time that whole subtrees have had, so it may
//! lead to a queue that lives on a minimum share, and never to one that waits beside it.

use std::cmp::Reverse;

use super::{Choice, Ground, Lane, Queues, Reason, Seated};
use crate::base::Nanos;
use crate::base::collections::{Arena, Key};
use crate::policy::Grant;

/// How a turn came about, which decides what it shows of its lane's wait.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Came {
    InTurn,
    Overdue,
    /// It comes however long the rest of the lane has waited, so it shows nothing of that.
    OutOfTurn,
}

impl<T: Seated> Queues<T> {
    /// Counts this frame for each lane that has work.
    pub(crate) fn count_waits(&mut self, tasks: &Arena<T>) {
        for lane in self.starvation.count_frame(self.tree.occupied()).iter() {
            if let Some((task, _)) = self.starvation.watched(lane)
                && self.lane_if_free(tasks, task).map(Lane::waits_as) != Some(lane)
            {
                self.starvation.unwatch(lane, task);
            }
        }
    }

    /// The next lane in line, of those that have waited for so many `frames`.
    pub(crate) fn next_overdue(&mut self, frames: u32) -> Option<Lane> {
        self.starvation.next(frames)
    }

    /// The `eligible` task that has waited longest in an overdue `lane`. If there is none, the lane is
    /// no longer overdue.
    pub(crate) fn search_overdue(
        &mut self,
        tasks: &Arena<T>,
        lane: Lane,
        eligible: impl Fn(&T) -> bool,
    ) -> Option<Choice<T>> {
        // The watched task stands for its account, and wins a tie.
        let watched = self.starvation.watched(lane).filter(|&(task, _)| {
            self.lane_if_free(tasks, task).is_some() && eligible(&tasks[task])
        });
        let mut heads = [watched.map(|(task, since)| (self.frame.wrapping_sub(since), task)), None];
        let taken = heads[0].map(|(_, task)| tasks[task].seat().account);
        let (mut next, mut to_visit, frame) = (Some(None), Vec::new(), self.frame);
        while let Some(at) = next {
            let account = self.tree.account(at);
            let firsts =
                lane.with_same_wait().iter().filter_map(|lane| account.queues[lane].first(tasks));
            // A new task goes first on a tie, as the other has just had a step.
            let task = firsts
                .filter(|&task| taken != Some(at) && eligible(&tasks[task]))
                .min_by_key(|&task| Reverse(frame.wrapping_sub(tasks[task].last_frame())));
            let frames = frame.wrapping_sub(account.rivals[lane].own_turn_in);
            let place = heads.iter().position(|it| it.is_none_or(|(other, _)| frames > other));
            if let Some((task, place)) = task.zip(place) {
                heads[1] = heads[0].filter(|_| place == 0);
                heads[place] = Some((frames, task));
            }
            self.tree.list_children(at, lane, &mut to_visit);
            next = to_visit.pop().map(Some);
        }
        let Some((_, task)) = heads[0] else {
            // If its last task has just been moved aside, the priority's wait goes on in another lane.
            self.end_idle_waits();
            self.starvation.reset(lane);
            return None;
        };
        self.starvation.carry(lane, heads[1].map_or(0, |(frames, _)| frames));
        let lane = self.position(&tasks[task]).lane()?;
        let ground = self.ground_of(tasks, task, lane);
        Some(Choice { task, lane, ground, grant: Grant::Deadline, allowance: 0 })
    }

    /// Sends the queue of a task that gets the overdue step to the back of the rotation.
    pub(crate) fn grant_overdue(&mut self, tasks: &Arena<T>, choice: &Choice<T>) {
        let account = self.tree.account(tasks[choice.task].seat().account);
        account.rivals[choice.lane.waits_as()].own_turn_in = self.frame;
        self.overdue =
            self.starvation.room_of(choice.lane, choice.task).map(|room| (choice.lane, room));
    }

    /// If the overdue step would have fitted after all, it need not have waited, and neither need the next.
    /// But that one goes first in its frame, which must not be at the cost of minimum shares.
    pub(crate) fn end_overdue(&mut self, cost: Nanos) {
        if let Some((lane, _)) = self.overdue.take().filter(|&(_, room)| cost <= room && room > 0)
            && !self.tree.have_floors_fallen_short()
        {
            self.starvation.renew(lane);
        }
    }

    /// Notes that `task` has not had its step, with `room` left in the tick.
    pub(crate) fn passed_over(&mut self, tasks: &Arena<T>, task: Key<T>, lane: Lane, room: Nanos) {
        self.starvation.passed_over(lane, task, tasks[task].last_frame(), room);
    }

    /// Ends the waits of lanes that have no work.
    pub(crate) fn end_idle_waits(&mut self) {
        self.starvation.end_idle(self.tree.occupied());
    }

    /// Whether the queue of `task` in `lane` has one that is being passed over.
    pub(crate) fn is_passing_over(&self, tasks: &Arena<T>, task: &T, lane: Lane) -> bool {
        let watched = self.starvation.watched(lane).and_then(|(key, _)| tasks.get(key));
        watched.is_some_and(|watched| watched.seat().account == task.seat().account)
    }

    /// Notes that a turn from `lane` has got `task` somewhere.
    #[inline(always)]
    pub(crate) fn progressed(&mut self, task: Key<T>, lane: Lane, ground: Ground, came: Came) {
        if !self.starvation.is_settled(lane) {
            self.end_wait(task, lane, ground, came);
        }
        self.oversize.note_step();
    }

    #[inline(never)]
    fn end_wait(&mut self, task: Key<T>, lane: Lane, ground: Ground, came: Came) {
        // A stream of new tasks must not hide that those in the round lane get nothing.
        let has_jumped = lane.reason() == Reason::New && self.tree.has_tasks_in(lane.waits_as());
        let out_of_turn = match ground {
            Ground::Floor(account) => self.tree.has_tasks_outside(account, lane),
            Ground::Order | Ground::Forced => came == Came::OutOfTurn,
        };
        if out_of_turn || has_jumped && came != Came::Overdue {
            self.starvation.unwatch(lane, task);
        } else {
            self.starvation.served(lane, task);
        }
    }
}
