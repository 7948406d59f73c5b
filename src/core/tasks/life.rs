//! The life of a task: spawned, perhaps cancelled, finished, released.

use std::any::TypeId;
use std::cell::RefMut;
use std::rc::Rc;

use crate::base::Line;
use crate::base::error::{TaskError, dispose};
use crate::core::groups::node::GroupNode;
use crate::core::groups::tree::Groups;
use crate::core::tasks::cell::{Outlet, TaskCell};
use crate::core::tasks::followers::News;
use crate::core::tasks::options::Options;
use crate::core::tasks::slot::{Life, Slot, TaskKey, TaskRef};
use crate::core::turn::gate::wake;
use crate::core::{Core, Service, State};
use crate::policy::Seated;
use crate::policy::{SiteKey, Standing};
use crate::report::info::TaskInfo;

impl Core {
    /// Starts a task. The caller owns its handle, and must end that with `release`.
    #[inline(always)]
    pub(crate) fn spawn<F: Future + 'static>(
        self: &Rc<Self>,
        options: &Options,
        at: Line,
        future: F,
    ) -> Result<(TaskKey, Outlet<F::Output>), TaskError> {
        let mut state = self.state.borrow_mut();
        if !state.takes_tasks(&options.group) {
            drop(state);
            return Err(self.reject_spawn(options, at, dispose(future)));
        }
        let (key, origin) = (state.tasks.next_key(), state.sites.origin(at, TypeId::of::<F>()));
        let (cell, outlet) = TaskCell::new(self, key, options.priority, future);
        state.register(self, cell, options, (origin, at));
        drop(state);
        self.inbox.ring();
        Ok((key, outlet))
    }

    /// For a future that has been dropped instead of spawned, which may have led to a `failure`.
    #[cold]
    fn reject_spawn(&self, options: &Options, at: Line, failure: Option<TaskError>) -> TaskError {
        if let Some(failure) = failure {
            self.fail(TaskInfo::without_turns(options.name.clone(), at, options.priority), failure);
        }
        self.cancellation()
    }

    /// Whether a spawn into `group` would start a task.
    pub(crate) fn takes_tasks(&self, group: &Rc<GroupNode>) -> bool {
        self.state.borrow_mut().takes_tasks(group)
    }

    /// The error for a task that is cancelled now.
    #[cold]
    pub(crate) fn cancellation(&self) -> TaskError {
        match self.state.borrow().service {
            Service::Open => TaskError::CANCELLED,
            Service::Closing | Service::Closed => TaskError::EXECUTOR_DROPPED,
        }
    }

    pub(crate) fn cancel(&self, key: TaskKey) {
        let mut state = self.state();
        if state.tasks[key].life() == Life::Live {
            state.cancel(self, key);
            drop(state);
            self.inbox.ring();
        }
    }

    /// Cancels the task, unless it has ended.
    pub(crate) fn cancel_if_live(&self, task: TaskRef) {
        let key = self.state.borrow().tasks.find_live(task);
        key.into_iter().for_each(|key| self.cancel(key));
    }

    /// Ends the handle's claim on the slot.
    #[inline(never)]
    pub(crate) fn release(&self, key: TaskKey) {
        let state = &mut *self.state.borrow_mut();
        let slot = &mut state.tasks[key];
        slot.release();
        if slot.life() == Life::Finished {
            state.forget(key);
        } else if let Some(party) = slot.party() {
            state.disown_party(self, party);
        }
    }

    /// Calls `watcher`, which owns the task's handle, when the task has ended.
    pub(crate) fn watch(&self, key: TaskKey, watcher: Box<dyn FnOnce()>) {
        let mut state = self.state.borrow_mut();
        state.tasks[key].watch();
        state.watchers.insert(key, watcher);
    }

    pub(crate) fn task_ref(&self, key: TaskKey) -> TaskRef {
        self.state.borrow().tasks.task_ref(key)
    }

    /// Whether the running task has a handle.
    #[inline]
    pub(crate) fn is_result_wanted(&self) -> bool {
        self.running(|slot| !slot.handle().is_gone())
    }

    /// Takes a task whose cell has just ended off the books.
    #[inline(always)]
    pub(in crate::core) fn finish<'a>(
        self: &'a Rc<Self>,
        mut guard: RefMut<'a, State>,
        key: TaskKey,
    ) -> RefMut<'a, State> {
        let state = &mut *guard;
        state.census.remove_task();
        let mut slot = &mut state.tasks[key];
        if !slot.seat().is_out() {
            state.dequeue(key);
            slot = &mut state.tasks[key];
        }
        state.schedule.retire(slot);
        let was_live = slot.finish() == Life::Live;
        // A task may also return in the very turn in which its group is cancelled.
        let is_cancelled = !was_live || state.groups.standing(slot) == Standing::Cancelled;
        let (is_last, is_unheld) = (slot.group().count_out(), slot.handle().is_gone());
        let has_news = is_cancelled || is_last || slot.has_ties();
        if was_live {
            state.groups.remove_member(slot, key).close(&mut state.tasks);
        }
        if has_news {
            return self.announce_end(guard, key, is_cancelled);
        }
        if is_unheld {
            state.tasks.delete(key);
        }
        guard
    }

    /// Tells all that have to hear of a task's end, which runs user code.
    #[inline(never)]
    fn announce_end<'a>(
        self: &'a Rc<Self>,
        mut guard: RefMut<'a, State>,
        key: TaskKey,
        is_cancelled: bool,
    ) -> RefMut<'a, State> {
        let state = &mut *guard;
        let (slot, mut orphans) = (&mut state.tasks[key], Vec::new());
        let (group, serial, handle) = (slot.group().clone(), slot.serial(), slot.handle());
        // A wait can outlive its task, inside a future that other tasks share.
        state.refusals.dismiss(slot, false, &mut orphans);
        state.followers.tell(slot, News::Ended, &mut orphans);
        let party = slot.party_mut().take();
        state.end_party(self, party, |state, awaiter| state.notice_end(self, awaiter));
        let watcher = state.watchers.remove(&key);
        if handle.is_gone() {
            state.forget(key);
        }
        drop(guard);

        group.tell_joins();
        orphans.into_iter().for_each(wake);
        if is_cancelled {
            self.resume_jobs_of(serial);
        }
        watcher.into_iter().for_each(|watcher| watcher());
        self.state()
    }
}

impl State {
    #[inline(always)]
    fn takes_tasks(&mut self, group: &Rc<GroupNode>) -> bool {
        self.service == Service::Open && !self.groups.marks(group).is_dropped()
    }

    fn register(
        &mut self,
        core: &Core,
        cell: TaskCell,
        options: &Options,
        (origin, at): (SiteKey, Line),
    ) {
        let serial = self.census.next_serial();
        let site = options
            .label
            .as_ref()
            .map_or(origin, |it| self.sites.find(origin, at, Some(it), origin));
        self.census.add_task();
        let (frame, by) = (core.frame(), self.errand_in_flush());
        let (key, slot) =
            self.tasks.insert_with(|| Slot::new(cell, options, serial, [origin, site], at, frame));
        let in_group = Groups::enrol(&options.group, slot, key);
        self.schedule.queue_new(&mut self.groups, (key, slot), by).close(&mut self.tasks);
        in_group.into_iter().for_each(|joint| joint.close(&mut self.tasks));
    }

    /// Apart, so that releasing a task that runs on is short.
    #[inline(never)]
    fn forget(&mut self, key: TaskKey) {
        self.tasks.delete(key);
    }

    /// Queues a task to be dropped, unless it has been cancelled already.
    pub(in crate::core) fn cancel(&mut self, core: &Core, key: TaskKey) {
        if self.tasks[key].life() != Life::Live {
            return;
        }
        self.turn.reconsider();
        self.dequeue(key);
        self.schedule.retire(&mut self.tasks[key]);
        self.groups.remove_member(&self.tasks[key], key).close(&mut self.tasks);
        self.tasks[key].cancel();
        self.queue_to_drop(key);
        self.suspend_jobs_of(core, self.tasks[key].serial());
    }
}
