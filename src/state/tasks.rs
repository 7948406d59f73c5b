//! The life of a task: registered, perhaps cancelled, finished, released.

use std::cell::RefMut;
use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

use super::slot::{Handle, Life, Slot};
use super::{Core, Options, Phase, Runnable, Scope, State, TaskKey, TaskRef, wake};
use crate::collections::{Links, List};
use crate::policy::{History, Lane, Position, Priority};
use crate::report::Line;
use crate::report::info::{TaskInfo, TaskState};
use crate::report::name::Name;
use crate::task::error::TaskError;

impl State {
    /// The key that `register` will give a task in `scope`, or why there can be none.
    #[inline]
    pub(crate) fn vacancy(&self, scope: &Scope) -> Result<TaskKey, TaskError> {
        if self.phase != Phase::Open || scope.standing(self.epoch).is_dropped() {
            return Err(self.cancellation());
        }
        Ok(self.tasks.next_key())
    }

    pub(super) fn cancellation(&self) -> TaskError {
        if self.phase == Phase::Open { TaskError::CANCELLED } else { TaskError::EXECUTOR_DROPPED }
    }

    pub(super) fn register(&mut self, runnable: Runnable, options: &Options, at: Line) {
        let owed = !self.flushing;
        let (serial, origin, chain) = (self.next_serial(), self.sites.origin(at), self.next_link());
        let key = self.tasks.insert_with(|| Slot {
            runnable: Some(runnable),
            waker: None,
            serial,
            scope: options.scope.clone(),
            members: Links::default(),
            line: List::default(),
            priority: options.priority,
            share: options.share,
            last_frame: 0,
            origin,
            next: None,
            history: History::default(),
            life: Life::Live,
            handle: Handle::Held,
            parked: false,
            listed: false,
            owed,
            chain,
            hidden: false,
            name: options.name.clone(),
            waiting_at: at,
            busy: 0,
            polls: 0,
        });
        self.live += 1;
        self.shrinkage.add();
        self.owed += usize::from(owed);
        options.scope.join(&mut self.tasks, key);
        self.queues.register(key);
        self.enqueue(key, |slot| Position::Ready(Lane::round(slot.priority)));
    }

    /// Ends the handle's claim on the slot.
    #[inline]
    pub(crate) fn release(&mut self, key: TaskKey) {
        let slot = &mut self.tasks[key];
        slot.handle = Handle::Gone;
        if slot.life == Life::Finished {
            self.tasks.discard(key);
        }
    }

    /// Calls `watcher`, which owns the task's handle, when the task has ended.
    pub(crate) fn watch(&mut self, key: TaskKey, watcher: Box<dyn FnOnce()>) {
        self.tasks[key].handle = Handle::Watched;
        self.watchers.insert(key, watcher);
    }

    pub(crate) fn task_ref(&self, key: TaskKey) -> TaskRef {
        TaskRef { serial: self.tasks[key].serial, key }
    }

    /// The key of the task, unless it has been cancelled or has ended.
    pub(crate) fn find_live(&self, task: TaskRef) -> Option<TaskKey> {
        self.tasks
            .get(task.key)
            .filter(|slot| slot.serial == task.serial && slot.life == Life::Live)
            .map(|_| task.key)
    }

    pub(super) fn has_ended(&self, task: TaskRef) -> bool {
        self.tasks
            .get(task.key)
            .is_none_or(|slot| slot.serial != task.serial || slot.life == Life::Finished)
    }

    pub(crate) fn priority_if_cancelled(&self, key: TaskKey) -> Option<Priority> {
        let slot = &self.tasks[key];
        (slot.life == Life::Cancelled).then_some(slot.priority)
    }

    pub(crate) fn live_tasks(&self) -> usize {
        self.live
    }

    /// In the order they were spawned.
    pub(crate) fn unfinished(&self) -> Vec<TaskKey> {
        let mut keys: Vec<_> = self
            .tasks
            .iter()
            .filter(|(_, slot)| slot.life != Life::Finished)
            .map(|(key, slot)| (slot.serial, key))
            .collect();
        keys.sort_unstable();
        keys.into_iter().map(|(_, key)| key).collect()
    }

    pub(crate) fn snapshot(&self) -> Vec<TaskInfo> {
        self.unfinished()
            .into_iter()
            .filter(|&key| !self.tasks[key].hidden)
            .map(|key| self.info(key))
            .collect()
    }

    pub(crate) fn info(&self, key: TaskKey) -> TaskInfo {
        let slot = &self.tasks[key];
        let standing = slot.scope.standing(self.epoch);
        let state = match (slot.life, self.queues.position(key)) {
            (Life::Finished, _) => TaskState::Finished,
            (Life::Cancelled, _) => TaskState::Cancelled,
            _ if standing.cancels(slot.serial) => TaskState::Cancelled,
            _ if standing.paused => TaskState::Paused,
            (_, Position::Ready(_) | Position::Held(_)) => TaskState::Ready,
            _ if slot.parked => TaskState::Ready,
            _ => TaskState::Waiting,
        };
        TaskInfo {
            name: slot.name.clone(),
            spawned_at: self.sites[slot.origin].at,
            waiting_at: slot.waiting_at,
            priority: slot.priority,
            state,
            busy: Duration::from_nanos(slot.busy),
            polls: slot.polls,
        }
    }

    /// The running task's name and spawn line.
    pub(crate) fn who(&self) -> (Name, Line) {
        let slot = &self.tasks[self.turn.key()];
        (slot.name.clone(), self.sites[slot.origin].at)
    }

    /// What the running task passes on to those that it spawns.
    pub(crate) fn inherited(&self) -> Options {
        let slot = &self.tasks[self.turn.key()];
        let mut share = slot.share;
        share.reset();
        Options {
            name: Name::default(),
            priority: slot.priority.at_most_high(),
            share,
            scope: slot.scope.clone(),
        }
    }

    /// The running task's group and priority.
    #[inline]
    pub(crate) fn running(&self) -> (&Scope, Priority) {
        let slot = &self.tasks[self.turn.key()];
        (&slot.scope, slot.priority)
    }

    pub(crate) fn own_waker(&self) -> Option<Waker> {
        self.tasks[self.turn.key()].waker.clone()
    }
}

impl Core {
    /// `cancel`, for a caller that may be between ticks.
    pub(crate) fn cancel_now(&self, key: TaskKey) {
        self.cancel(&mut self.state.borrow_mut(), key);
        self.inbox.ring();
    }

    /// Queues a task to be dropped. It runs no user code, so `state` may stay borrowed.
    pub(crate) fn cancel(&self, state: &mut State, key: TaskKey) {
        let slot = &mut state.tasks[key];
        if slot.life != Life::Live {
            return;
        }
        slot.life = Life::Cancelled;
        let (scope, serial) = (slot.scope.clone(), slot.serial);
        scope.leave(&mut state.tasks, key);
        state.set_owed(key, false);
        state.unpark(key);
        if state.turn.task == Some(key) {
            state.turn.close_fast_paths();
        } else {
            state.queues.remove(key);
            state.queues.push(key, Position::Ready(Lane::Cleanup));
        }
        self.suspend_jobs_of(state, serial);
    }

    /// Takes a task whose future has just been dropped off the books.
    #[inline]
    pub(super) fn finish(self: &Rc<Self>, mut state: RefMut<'_, State>, key: TaskKey) {
        state.live -= 1;
        state.shrinkage.remove();
        state.set_owed(key, false);
        let slot = &mut state.tasks[key];
        let life = std::mem::replace(&mut slot.life, Life::Finished);
        if life == Life::Live
            && slot.line.is_empty()
            && slot.handle != Handle::Watched
            && slot.scope.is_root()
        {
            if slot.handle == Handle::Gone {
                state.tasks.discard(key);
            }
        } else {
            self.finish_slowly(state, key, life);
        }
    }

    fn finish_slowly(self: &Rc<Self>, mut state: RefMut<'_, State>, key: TaskKey, life: Life) {
        let slot = &state.tasks[key];
        let (scope, serial, handle) = (slot.scope.clone(), slot.serial, slot.handle);
        // A task may also return in the very turn in which its group is cancelled.
        let cancelled = life == Life::Cancelled || scope.standing(state.epoch).cancels(serial);
        if life == Life::Live {
            scope.leave(&mut state.tasks, key);
        }
        // A refused wait can outlive its task, inside a future that other tasks share.
        let orphans = state.dismiss(key, |_| true);
        let watcher = if handle == Handle::Watched { state.watchers.remove(&key) } else { None };
        if handle == Handle::Gone {
            state.tasks.discard(key);
        }
        drop(state);

        scope.count_out();
        orphans.into_iter().for_each(|waker| wake(Some(waker)));
        if cancelled {
            self.resume_jobs_of(serial);
        }
        if let Some(watcher) = watcher {
            watcher();
        }
    }

    pub(crate) fn set_task_priority(&self, key: TaskKey, priority: Priority) {
        let mut state = self.state.borrow_mut();
        state.reprioritise(key, priority);
        let serial = state.tasks[key].serial;
        self.reprioritise_jobs_of(&mut state, serial, priority);
        drop(state);
        self.inbox.ring();
    }
}
