//! The executor's own work of finding out who is ready: wakers, timers, groups and mail.

use std::rc::Rc;
use std::task::Waker;

use super::Schedule;
use super::wakeups::{SleeperKey, WakeList};
use crate::base::{Nanos, Priority, PrioritySet};
use crate::core::turn::gate::wake;
use crate::core::{Core, State};
use crate::policy::Reason;
use crate::time::timers::Expiry;

/// The kinds of chore, mail aside.
#[derive(Clone, Copy)]
pub(crate) enum Chore {
    /// Waking a branch that has waited for this reason.
    Wake(Reason),
    GameTimer,
    RealTimer,
    Group,
}

impl Chore {
    pub(crate) const ALL: [Self; 5] = [
        Self::Wake(Reason::Frame),
        Self::Wake(Reason::Woken),
        Self::GameTimer,
        Self::RealTimer,
        Self::Group,
    ];
}

impl Core {
    /// Does one chore, and says whether there was one.
    #[inline]
    pub(crate) fn do_chore(self: &Rc<Self>, chore: Chore, priority: Priority) -> bool {
        let time = match chore {
            Chore::Wake(reason) => {
                let Some(waker) = self.state().schedule.wakeups.pop(priority, reason) else {
                    return false;
                };
                self.state().schedule.waking_for = reason;
                wake(waker);
                self.state().schedule.waking_for = Reason::Woken;
                return true;
            }
            Chore::Group => return self.state().do_group_chore(self, priority),
            Chore::GameTimer => self.root.time(),
            Chore::RealTimer => &self.real_time,
        };
        match time.expire_one(priority) {
            Expiry::Wake(waker) => wake(waker),
            Expiry::Moved => {}
            Expiry::NothingDue => return false,
        }
        true
    }

    /// Wakes `waker` when `list` is released or, with no list, in the next frame. `sleeper` must be
    /// `None`, or have been filed in that list and not released since.
    pub(crate) fn sleep_in(
        &self,
        mut list: Option<&mut WakeList>,
        sleeper: &mut Option<SleeperKey>,
        waker: Waker,
    ) -> Option<Waker> {
        let state = &mut *self.state();
        let priority =
            state.turn.task().map_or(Priority::Normal, |key| state.tasks[key].priority());
        let wakeups = &mut state.schedule.wakeups;
        if sleeper.is_some_and(|key| wakeups.is_filed(key, priority, &waker)) {
            return Some(waker);
        }
        let old = sleeper.and_then(|key| wakeups.remove(list.as_deref_mut(), key));
        *sleeper = Some(wakeups.file(list, priority, waker));
        old
    }

    /// Whether a sleeper is filed as the running task would file it with `waker`.
    #[inline]
    pub(crate) fn would_wake(&self, sleeper: SleeperKey, waker: &Waker) -> bool {
        let state = self.state();
        state.schedule.wakeups.is_filed(sleeper, state.tasks[state.turn.key()].priority(), waker)
    }

    /// Returns the sleeper's waker, to be dropped.
    pub(crate) fn remove_sleeper(
        &self,
        list: Option<&mut WakeList>,
        key: SleeperKey,
    ) -> Option<Waker> {
        self.state().schedule.wakeups.remove(list, key)
    }

    /// Makes all of `list` due, in constant time. Ticks wake them.
    pub(crate) fn release_sleepers(&self, list: &mut WakeList) {
        let Schedule { wakeups, chores, .. } = &mut self.state().schedule;
        wakeups.release(Some(list));
        Priority::ALL
            .into_iter()
            .filter(|&it| wakeups.has_due(it))
            .for_each(|it| chores.set(it, true));
    }
}

impl Schedule {
    /// Leaves wakers for a chore to wake.
    pub(in crate::core) fn wake_later(&mut self, wakers: impl IntoIterator<Item = Waker>) {
        for waker in wakers {
            self.wakeups.defer(waker);
            self.chores.set(Priority::High, true);
        }
    }
}

impl State {
    /// The priorities that have chores, and those that have mail which this tick takes.
    #[inline]
    pub(crate) fn pending_chores(&self, core: &Core) -> (PrioritySet, PrioritySet) {
        let takes_mail = self.schedule.flush.takes_mail(self.jobs.outstanding());
        (
            self.schedule.chores,
            if takes_mail { core.inbox.occupied() } else { PrioritySet::default() },
        )
    }

    /// A quick test that there is nothing to do but pick turns.
    #[inline(always)]
    pub(crate) fn is_quiet(&self, core: &Core) -> bool {
        self.schedule.chores.union(core.inbox.occupied()).is_empty()
            && !self.has_cleanup()
            && self.failures.is_empty()
    }

    /// The priority of the next turn. A flush takes every reply first, whatever its priority.
    pub(crate) fn priority_of_turns(&self) -> Option<Priority> {
        self.schedule.queues.best_priority().filter(|_| !self.schedule.flush.is_running())
    }

    /// How much longer chores of `priority` may go ahead of turns, unless they outrank them.
    pub(crate) fn chore_allowance(&self, priority: Priority) -> Option<Nanos> {
        self.schedule.budget.chore_allowance(priority, self.priority_of_turns()?)
    }

    /// Books chores that took `cost`, among them so much `mail`.
    pub(crate) fn did_chores(&mut self, core: &Core, priority: Priority, mail: usize, cost: Nanos) {
        self.schedule.flush.took_mail(mail);
        self.schedule.budget.did_chores(priority, cost);
        if self.schedule.chores.contains(priority) {
            self.schedule.chores.set(priority, self.chores_left(core, priority) > 0);
        }
    }

    /// A lower bound on the chores that are due at `priority`, mail aside.
    pub(super) fn chores_left(&self, core: &Core, priority: Priority) -> usize {
        usize::from(self.schedule.wakeups.has_due(priority))
            + self.groups.chores(priority)
            + core.times().into_iter().filter(|time| time.has_due(priority)).count()
    }

    pub(in crate::core) fn note_chores(&mut self, core: &Core) {
        for priority in Priority::ALL {
            self.schedule.chores.set(priority, self.chores_left(core, priority) > 0);
        }
    }
}
