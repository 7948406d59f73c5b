//! What waits may ask of the core, besides passing the gate.

use std::rc::Rc;
use std::task::Waker;

use super::{Core, State};
use crate::base::collections::Key;
use crate::base::name::Name;
use crate::base::{Nanos, Priority};
use crate::core::groups::node::GroupNode;
use crate::core::schedule::errands::Errand;
use crate::core::schedule::wakeups::{SleeperKey, WakeList};
use crate::core::tasks::followers::{Follow, FollowerKey};
use crate::core::tasks::slot::{Options, Slot, TaskRef};
use crate::time::clock::nanos;
use crate::time::game_time::GameTime;

/// These need a running task.
impl Core {
    #[inline]
    fn running<R>(&self, read: impl FnOnce(&Slot) -> R) -> R {
        read(&self.state.borrow().tasks[self.turn.key()])
    }

    pub(crate) fn running_task(&self) -> TaskRef {
        self.task_ref(self.turn.key())
    }

    #[inline]
    pub(crate) fn priority(&self) -> Priority {
        self.running(Slot::priority)
    }

    pub(crate) fn group(&self) -> Rc<GroupNode> {
        self.running(|slot| slot.group().clone())
    }

    /// The time of the task's group.
    #[inline]
    pub(crate) fn time(&self) -> Rc<GameTime> {
        self.running(|slot| slot.group().time().clone())
    }

    /// How much of the next frame's delta on `time` has already passed, if a timer that begins now
    /// must leave that out. Otherwise zero.
    pub(crate) fn already_passed(&self, time: &GameTime) -> Nanos {
        let passed = self.pace.borrow().already_passed(self.clock.instant());
        passed.map_or(0, |[game, real]| {
            time.scaled(nanos(if time.follows(&self.real_time) { real } else { game }))
        })
    }

    /// What the task passes on to those that it spawns. A priority that is only lent is not part of it.
    pub(crate) fn inherited(&self) -> Options {
        self.running(|slot| {
            let (mut slice, priority) = (slot.slice, slot.own_priority().at_most_high());
            slice.reset();
            Options { name: Name::default(), priority, slice, group: slot.group().clone() }
        })
    }

    /// Makes `queue` hear what becomes of the task, for the sake of its `entry`.
    pub(crate) fn follow(&self, queue: Rc<dyn Follow>, entry: Key<()>) -> FollowerKey {
        let state = &mut *self.state.borrow_mut();
        let task = self.turn.key();
        state.followers.add((task, &mut state.tasks[task]), queue, entry)
    }

    pub(crate) fn follows_running_task(&self, follower: FollowerKey) -> bool {
        self.state.borrow().followers.task_of(follower) == self.turn.task()
    }
}

impl Core {
    pub(crate) fn unfollow(&self, follower: FollowerKey) {
        self.state.borrow_mut().followers.remove(follower);
    }

    pub(crate) fn deadline(&self) -> Nanos {
        self.state.borrow().budget.deadline()
    }

    /// A serial number above that of every task, job and earlier stamp.
    pub(crate) fn stamp(&self) -> u64 {
        self.state.borrow_mut().census.next_serial()
    }

    /// Wakes `waker` when `list` is released or, with no list, in the next frame. `sleeper` must be
    /// `None`, or have been filed in that list and not released since.
    pub(crate) fn sleep_in(
        &self,
        mut list: Option<&mut WakeList>,
        sleeper: &mut Option<SleeperKey>,
        waker: Waker,
    ) -> Option<Waker> {
        let state = &mut *self.state.borrow_mut();
        let priority = self.turn.task().map_or(Priority::Normal, |key| state.tasks[key].priority());
        if sleeper.is_some_and(|key| state.wakeups.is_filed(key, priority, &waker)) {
            return Some(waker);
        }
        let old = sleeper.and_then(|key| state.wakeups.remove(list.as_deref_mut(), key));
        *sleeper = Some(state.wakeups.file(list, priority, waker));
        old
    }

    /// Returns the sleeper's waker, to be dropped.
    pub(crate) fn remove_sleeper(
        &self,
        list: Option<&mut WakeList>,
        key: SleeperKey,
    ) -> Option<Waker> {
        self.state.borrow_mut().wakeups.remove(list, key)
    }

    /// Makes all of `list` due, in constant time. Ticks wake them.
    pub(crate) fn release_sleepers(&self, list: &mut WakeList) {
        let state = &mut *self.state.borrow_mut();
        state.wakeups.release(Some(list));
        for priority in
            Priority::ALL.into_iter().filter(|&priority| state.wakeups.has_due(priority))
        {
            state.chores.set(priority, true);
        }
    }
}

impl State {
    /// In a flush, the errand of the running task, which those that it spawns or wakes carry on.
    #[inline(always)]
    pub(crate) fn errand_in_flush(&self, core: &Core) -> Option<Errand> {
        let task = core.turn.task().filter(|_| self.flush.is_running())?;
        Some(self.tasks[task].errand)
    }
}
