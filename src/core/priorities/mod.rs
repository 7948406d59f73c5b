//! Changing the priority of tasks and jobs, by hand or by lending.

pub(crate) mod lending;
mod link;

pub(crate) use link::Link;

use super::{Core, State};
use crate::base::Priority;
use crate::core::jobs::table::JobKey;
use crate::core::priorities::lending::{PartyKey, Role};
use crate::core::tasks::followers::News;
use crate::core::tasks::slot::{Life, TaskKey};
use crate::policy::Position;

impl Core {
    pub(crate) fn set_task_priority(&self, key: TaskKey, priority: Priority) {
        let mut state = self.state.borrow_mut();
        let slot = &mut state.tasks[key];
        slot.set_own_priority(priority);
        let (party, serial) = (slot.party(), slot.serial());
        state.update_task_priority(self, key);
        for job in state.jobs.of(serial) {
            state.set_job_priority(self, job, priority.at_most_high());
        }
        if let Some(party) = party {
            state.lending.set_own_priority(party, priority);
            state.apply_loans(self);
        }
        drop(state);
        self.inbox.ring();
    }

    pub(crate) fn set_job_priority(&self, key: JobKey, priority: Priority) {
        self.state.borrow_mut().set_job_priority(self, key, priority);
    }

    /// Notes that the running task, if there is one, waits for another.
    pub(crate) fn await_task(&self, key: TaskKey) {
        let state = &mut *self.state.borrow_mut();
        let party = state.party_of(key);
        state.await_party(self, party);
    }
}

impl State {
    fn party_of(&mut self, key: TaskKey) -> PartyKey {
        let slot = &mut self.tasks[key];
        let role = Role::Task(key, slot.own_priority());
        *slot.party_mut().get_or_insert_with(|| self.lending.add(role))
    }

    /// Notes that the innermost `Expedite`, or else the running task, waits for `party`.
    pub(crate) fn await_party(&mut self, core: &Core, party: PartyKey) {
        let Some(task) = self.turn.task() else { return };
        let from = self.turn.lender().unwrap_or_else(|| self.party_of(task));
        self.lending.link(from, party);
        self.apply_loans(core);
    }

    /// `await_party` for a job.
    pub(crate) fn await_job_party(&mut self, core: &Core, job: JobKey) {
        let party = self.jobs.party(job, || self.lending.add(Role::Job(job)));
        self.await_party(core, party);
    }

    /// Removes the party of a task or job that has ended, and then visits each task that awaited it.
    pub(crate) fn end_party(
        &mut self,
        core: &Core,
        party: Option<PartyKey>,
        mut visit: impl FnMut(&mut Self, TaskKey),
    ) {
        let Some(party) = party else { return };
        let mut awaiters = self.lending.awaiters(party);
        self.lending.remove(party);
        self.apply_loans(core);
        awaiters.drain(..).for_each(|task| visit(self, task));
        self.lending.reuse(awaiters);
    }

    #[inline(never)]
    pub(crate) fn disown_party(&mut self, core: &Core, party: PartyKey) {
        self.lending.disown(party);
        self.apply_loans(core);
    }

    fn apply_loans(&mut self, core: &Core) {
        while let Some(role) = self.lending.pop_changed() {
            match role {
                Role::Task(key, _) => self.update_task_priority(core, key),
                Role::Job(key) => self.update_job_priority(core, key),
                Role::Expedite | Role::Relay => {}
            }
        }
    }

    /// Makes a task run at the higher of its own priority and what is lent to it.
    fn update_task_priority(&mut self, core: &Core, key: TaskKey) {
        let slot = &self.tasks[key];
        let (before, priority) =
            (slot.priority(), self.lending.priority_of(slot.party(), slot.own_priority()));
        if slot.life() != Life::Live || before == priority {
            return;
        }
        if self.turn.task() == Some(key) {
            self.turn.reconsider();
        }
        let position = match self.position(key) {
            position @ Position::Cleanup(..) => position,
            _ => self.dequeue(key),
        };
        let (slot, mut wakers) = (&mut self.tasks[key], Vec::new());
        slot.set_priority(priority);
        self.followers.tell(slot, News::Priority(priority), &mut wakers);
        self.schedule.wake_later(wakers);
        match position {
            // Its timers are filed under the old priority. A turn makes them file again.
            Position::Out if priority.outranks(before) => self.make_ready(core, key),
            Position::Out | Position::Cleanup(..) => {}
            _ => self.requeue(core, key, position),
        }
    }

    fn set_job_priority(&mut self, core: &Core, key: JobKey, priority: Priority) {
        self.jobs.set_own_priority(key, priority);
        self.update_job_priority(core, key);
    }

    fn update_job_priority(&mut self, core: &Core, key: JobKey) {
        let (party, own) = self.jobs.claims(key);
        let priority = self.lending.priority_of(party, own);
        let (before, serial) = self.jobs.set_priority(key, priority);
        if let Some(pool) = core.pool.as_ref().filter(|_| before != priority) {
            pool.reprioritise(serial, before, priority);
        }
        if let Some(runner) = self.jobs.runner(key) {
            self.tasks[runner].set_own_priority(priority);
            self.update_task_priority(core, runner);
        }
    }
}
