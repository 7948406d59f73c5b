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
use crate::core::tasks::slot::{Life, Options, Slot, TaskKey, TaskRef};
use crate::core::turn::gate::wake;
use crate::core::{Core, Service, State};
use crate::policy::{Lane, Reason, Seated, SiteKey, Standing};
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
            return Err(self.refuse(options, at, dispose(future)));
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
    fn refuse(&self, options: &Options, at: Line, failure: Option<TaskError>) -> TaskError {
        if let Some(failure) = failure {
            self.fail(TaskInfo::without_turns(options.name.clone(), at, options.priority), failure);
        }
        self.cancellation()
    }

    /// Whether a spawn into `group` would start a task.
    pub(crate) fn takes_tasks(&self, group: &Rc<GroupNode>) -> bool {
        self.state.borrow_mut().takes_tasks(group)
    }

    /// Makes a task that has just been spawned wait for all the clean-up that is due now.
    pub(crate) fn start_after_cleanup(&self, task: TaskRef) {
        let state = &mut *self.state.borrow_mut();
        let Some(key) = state.find_live(task) else { return };
        state.unqueue(key);
        state.cleanup.push(&mut state.tasks, key, false);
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
        let mut state = self.state.borrow_mut();
        if state.tasks[key].life() == Life::Live {
            let by_cancelled =
                self.turn.task().is_some_and(|by| state.tasks[by].life() != Life::Live);
            state.cancel(self, key, by_cancelled);
            drop(state);
            self.inbox.ring();
        }
    }

    /// Cancels the task, unless it has ended.
    pub(crate) fn cancel_if_live(&self, task: TaskRef) {
        let key = self.state.borrow().find_live(task);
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
        } else if let Some(party) = slot.party {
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
        self.state.borrow().task_ref(key)
    }

    /// Whether the running task has a handle.
    #[inline]
    pub(crate) fn is_result_wanted(&self) -> bool {
        !self.state.borrow().tasks[self.turn.key()].handle().is_gone()
    }

    /// Takes a task whose cell has just ended off the books.
    #[inline(always)]
    pub(crate) fn finish<'a>(
        self: &'a Rc<Self>,
        mut guard: RefMut<'a, State>,
        key: TaskKey,
    ) -> RefMut<'a, State> {
        if guard.finish_plainly(key, |_| true) { guard } else { self.finish_slowly(guard, key) }
    }

    #[inline(never)]
    fn finish_slowly<'a>(
        self: &'a Rc<Self>,
        mut guard: RefMut<'a, State>,
        key: TaskKey,
    ) -> RefMut<'a, State> {
        let state = &mut *guard;
        state.census.remove_task();
        state.flush.done(&mut state.tasks[key].errand);
        let life = state.tasks[key].finish();
        state.unqueue(key);
        if life == Life::Live {
            state.groups.dismiss(&state.tasks[key], key).close(&mut state.tasks);
        }
        let (slot, mut orphans) = (&mut state.tasks[key], Vec::new());
        let (group, serial, handle) = (slot.group().clone(), slot.serial(), slot.handle());
        let cancelled =
            life == Life::Cancelled || state.groups.standing(slot) == Standing::Cancelled;
        // A wait can outlive its task, inside a future that other tasks share.
        state.refusals.dismiss(slot, false, &mut orphans);
        state.followers.tell(slot, News::Ended, &mut orphans);
        let party = slot.party.take();
        state.end_party(self, party, |state, awaiter| state.notice_end(self, awaiter));
        let watcher = state.watchers.remove(&key);
        if handle.is_gone() {
            state.forget(key);
        }
        group.count_out();
        drop(guard);

        group.tell_joins();
        orphans.into_iter().for_each(wake);
        if cancelled {
            self.resume_jobs_of(serial);
        }
        watcher.into_iter().for_each(|watcher| watcher());
        self.state.borrow_mut()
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
        origin: (SiteKey, Line),
    ) {
        let (serial, spawner) = (self.census.next_serial(), self.errand_in_flush(core));
        let errand = self.flush.spawned(spawner);
        let account =
            self.queues.has_accounts().then(|| self.groups.marks(&options.group).account());
        self.census.add_task();
        let (key, slot) = self
            .tasks
            .insert_with(|| Slot::new(cell, options, serial, origin, core.frame(), errand));
        slot.seat_mut().assign(account.flatten());
        let in_queue = self.queues.link_back(slot, key, Lane::new(options.priority, Reason::Round));
        let in_group = Groups::enrol(&options.group, slot, key);
        self.criticals.note(key, slot);
        in_queue.close(&mut self.tasks);
        in_group.into_iter().for_each(|joint| joint.close(&mut self.tasks));
    }

    /// `finish`, if that runs no user code and `book` then agrees. Says whether it did.
    #[inline(always)]
    pub(crate) fn finish_plainly(
        &mut self,
        key: TaskKey,
        book: impl FnOnce(&mut Slot) -> bool,
    ) -> bool {
        let mut occupant = self.tasks.occupant(key);
        let slot = occupant.get();
        // A task may also return in the very turn in which its group is cancelled.
        let is_news_to_group = !slot.group().is_root()
            && (slot.group().len() == 1 || self.groups.standing(slot) == Standing::Cancelled);
        if is_news_to_group || !slot.is_untied() || !book(slot) {
            return false;
        }
        slot.group().count_out();
        let gap = self.groups.dismiss(slot, key);
        self.flush.done(&mut slot.errand);
        if slot.handle().is_gone() {
            occupant.remove().discard();
        } else {
            slot.finish();
        }
        gap.close(&mut self.tasks);
        self.census.remove_task();
        true
    }

    /// Apart, so that releasing a task that runs on is short.
    #[inline(never)]
    fn forget(&mut self, key: TaskKey) {
        self.tasks.remove(key).discard();
    }

    /// Queues a live task to be dropped, ahead of other clean-up if that has led to it.
    pub(crate) fn cancel(&mut self, core: &Core, key: TaskKey, is_consequence: bool) {
        if core.turn.task() == Some(key) {
            self.disturb_turn(core);
        }
        self.unqueue(key);
        self.groups.dismiss(&self.tasks[key], key).close(&mut self.tasks);
        let slot = &mut self.tasks[key];
        slot.cancel();
        self.flush.done(&mut slot.errand);
        let serial = slot.serial();
        self.cleanup.push(&mut self.tasks, key, is_consequence);
        self.suspend_jobs_of(core, serial);
    }

    pub(crate) fn task_ref(&self, key: TaskKey) -> TaskRef {
        TaskRef { serial: self.tasks[key].serial(), key }
    }

    fn life_of(&self, task: TaskRef) -> Life {
        let slot = self.tasks.get(task.key).filter(|slot| slot.serial() == task.serial);
        slot.map_or(Life::Finished, Slot::life)
    }

    /// The key of the task, unless it has been cancelled or has ended.
    pub(crate) fn find_live(&self, task: TaskRef) -> Option<TaskKey> {
        (self.life_of(task) == Life::Live).then_some(task.key)
    }

    pub(crate) fn has_ended(&self, task: TaskRef) -> bool {
        self.life_of(task) == Life::Finished
    }
}
