//! Choosing the next task.

use super::{AccountKey, Lane, Queues, Reason, Seated};
use crate::base::collections::{Arena, Key};
use crate::base::{NEVER, Nanos};
use crate::policy::{Budget, Grant};

/// Why a task is chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ground {
    /// It is next in the usual order.
    Order,
    /// This account has had less than its minimum share.
    Floor(AccountKey),
    /// It goes out of order: it is `Critical`, overdue, cancelled or in a phase.
    Forced,
}

pub(crate) struct Choice<T> {
    pub(crate) task: Key<T>,
    pub(crate) lane: Lane,
    pub(crate) ground: Ground,
    /// What its first step is excused from.
    pub(crate) grant: Grant,
    /// How long the turn may last, whatever its slice.
    pub(crate) allowance: Nanos,
}

pub(crate) enum Search<T> {
    Found(Choice<T>),
    /// Something turned out to have nothing to offer in this tick. Search again.
    Again,
    Nothing,
}

impl<T: Seated> Queues<T> {
    /// What `search` would find, where that is simply the first task of the first lane.
    #[inline(always)]
    pub(crate) fn plain_first(&self) -> Option<Choice<T>> {
        if self.oversize.has_task() {
            return None;
        }
        let (task, lane) = self.tree.plain_first()?;
        Some(Choice { task, lane, ground: Ground::Order, grant: Grant::Slice, allowance: NEVER })
    }

    /// Finds the task to try next, and leaves it in its place.
    #[inline(always)]
    pub(crate) fn search(&mut self, tasks: &Arena<T>, budget: &Budget, now: Nanos) -> Search<T> {
        let search = self.tree.search(tasks);
        if self.oversize.has_task() {
            let others = match &search {
                Search::Found(Choice { ground: Ground::Order, lane, .. }) => Some(*lane),
                Search::Found(_) | Search::Again => return search,
                Search::Nothing => None,
            };
            if let Some(choice) = self.oversized(tasks, budget.used(now), others) {
                return Search::Found(choice);
            }
        }
        search
    }

    /// What goes ahead of `choice` if that is part of a backlog: a task that has waited too, but in
    /// another lane, and whose flow has not had a slice. A lane's credit would not do for that, as the
    /// lane's own backlog may spend it. A task that is on no shelf is given only to be sorted.
    pub(crate) fn ahead_of_backlog(
        &mut self,
        tasks: &Arena<T>,
        choice: Choice<T>,
    ) -> Option<Choice<T>> {
        let chosen = &tasks[choice.task];
        let queues = &mut self.tree.account(chosen.seat().account).queues;
        if choice.lane.reason() == Reason::Round || !queues[choice.lane].is_in_backlog(chosen) {
            return None;
        }
        [Reason::Frame, Reason::Woken, Reason::New].into_iter().find_map(|reason| {
            let lane = Lane::new(choice.lane.priority(), reason);
            let queue = &mut queues[lane];
            let task = queue.first_outside_backlog(tasks).or(queue.first_unsorted())?;
            Some(Choice { task, lane, ..choice })
        })
    }

    /// A lane to sort because `choice` goes ahead of it, on credit. What fitted in the last tick may
    /// not fit in the rest of this one, and it is a backlog that should wait, not whatever is last.
    #[inline]
    pub(crate) fn overtaken(&mut self, tasks: &Arena<T>, choice: Choice<T>) -> Option<Lane> {
        let mut earlier = self.tree.open_lanes().intersection(choice.lane.earlier()).iter();
        earlier.find(|&lane| self.next_to_sort(&tasks[choice.task], lane).is_some())
    }

    /// The task whose step runs now though it does not fit, if `others` is the lane that is next.
    fn oversized(
        &mut self,
        tasks: &Arena<T>,
        used: Nanos,
        others: Option<Lane>,
    ) -> Option<Choice<T>> {
        let (task, lane) = self.oversize.take(used, others.map(Lane::priority))?;
        let choice = Choice { task, lane, ground: Ground::Order, grant: Grant::Cost, allowance: 0 };
        (self.lane_if_free(tasks, task) == Some(lane)).then_some(choice)
    }

    /// The lane of a task that is still ready, and that no maximum share holds back.
    pub(super) fn lane_if_free(&mut self, tasks: &Arena<T>, key: Key<T>) -> Option<Lane> {
        let task = tasks.get(key)?;
        self.position(task)
            .lane()
            .filter(|_| self.tree.left_under_caps(task.seat().account).is_some())
    }

    /// The next task of `lane`.
    pub(crate) fn first_in(&mut self, tasks: &Arena<T>, lane: Lane) -> Option<Key<T>> {
        self.tree.first_in(tasks, lane)
    }

    /// A forced turn of the task that was next anyway is charged as one in the usual order.
    pub(super) fn ground_of(&mut self, tasks: &Arena<T>, key: Key<T>, lane: Lane) -> Ground {
        let is_next = self.has_accounts() && self.first_in(tasks, lane) == Some(key);
        if is_next { Ground::Order } else { Ground::Forced }
    }

    /// The same for a `Critical` turn. It comes in every frame, so it must not pass for the turn of new
    /// tasks that share its wait.
    pub(crate) fn ground_of_critical(
        &mut self,
        tasks: &Arena<T>,
        key: Key<T>,
        lane: Lane,
    ) -> Ground {
        let other = lane.sharing_wait();
        let hides_others = other != lane && self.tree.has_tasks_in(other);
        if hides_others { Ground::Forced } else { self.ground_of(tasks, key, lane) }
    }
}

// Derived impls would demand the same traits of `T`.
impl<T> Clone for Choice<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Choice<T> {}
