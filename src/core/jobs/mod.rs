//! The course of a job: submitted, run, settled, and taken by its handle.

mod control;
mod runner;
pub(crate) mod table;

use std::any::Any;
use std::mem;
use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

use super::{Core, Service, State, current};
use crate::base::error::{Payload, TaskError, dispose};
use crate::base::{Line, NEVER};
use crate::core::jobs::table::{Guards, Identity, JobKey, JobResult, JobSlot};
use crate::core::tasks::options::Options;
use crate::core::turn::gate::wake;
use crate::policy::Slice;
use crate::pool::interest::Interest;
use crate::pool::work::{Outcome, Papers, Start, Work};
use crate::report::info::TaskInfo;
use crate::report::spans;

impl Core {
    /// Starts a job. The caller owns its handle, and must end that with `release_job`.
    pub(crate) fn submit<T: Send + 'static, S: Start<T>>(
        self: &Rc<Self>,
        options: &Options,
        at: Line,
        job: S,
    ) -> JobKey {
        let state = self.state.borrow();
        let owner = state.turn.task().map(|task| &state.tasks[task]);
        let name = match owner {
            Some(owner) if options.name.get().is_none() => owner.name().clone(),
            _ => options.name.clone(),
        };
        let fence = owner.and_then(|owner| Some((owner.group().fence()?, owner.serial())));
        let owner = state.turn.task().map(|task| state.tasks.task_ref(task));
        drop(state);
        let span = spans::job(&name, at);

        let mut state = self.state.borrow_mut();
        let serial = state.census.next_serial();
        // A closure is one step, and those of one priority start strictly in order.
        let slice = if S::IS_ASYNC { options.slice } else { Slice::new(NEVER) };
        let options = Options { name, slice, group: self.root.clone(), ..options.clone() };
        let priority = options.priority;
        let work = |key| Work::new(key, priority, Papers { fence, span }, job);
        let key = state.jobs.add(Identity { serial, options, at, owner }, work);
        state.census.shrinkage.add();
        let service = state.service;
        drop(state);

        match service {
            Service::Open => self.dispatch_job(key),
            // Shutdown decides what becomes of it, once the last task has been dropped.
            Service::Closing => {}
            Service::Closed => self.end_job_here(key),
        }
        key
    }

    /// Sees to it that a job that is kept gets run.
    pub(crate) fn dispatch_job(self: &Rc<Self>, key: JobKey) {
        let Some(pool) = &self.pool else { return self.spawn_runner(key) };
        let Some((priority, serial, work)) = self.state.borrow_mut().jobs.send(key) else { return };
        // An external pool may run it on the spot, and a job is in no task.
        current::enter_job(None, || pool.submit(priority, serial, work));
    }

    /// Makes a job's outcome visible.
    pub(crate) fn settle_job(self: &Rc<Self>, mut work: Work<JobKey>) {
        let (key, (outcome, runs)) = (work.key(), work.take_outcome());
        let (result, failure) = match outcome {
            Outcome::Value => (Some(Ok(work)), None),
            Outcome::Panic(payload) => {
                let failure = TaskError::describe(&payload);
                (Some(Err(payload)), Some(failure))
            }
            Outcome::NotStarted => return self.take_fenced(work),
            Outcome::Unwanted(failure) => (None, failure),
            Outcome::Lost(why) => {
                (Some(Err(Box::new(why) as Payload)), Some(TaskError::error(why.to_owned())))
            }
        };

        let mut guard = self.state.borrow_mut();
        let state = &mut *guard;
        let job = &state.jobs[key];
        let info = job.info(Duration::from_nanos(runs.busy));
        if job.is_away() {
            runs.recent().for_each(|run| state.tally.book_job(&info.name, info.spawned_at, run));
        }
        let guards = state.take_guards(key);
        let settled = state.jobs.settle(key, result);
        state.census.shrinkage.remove();
        // This is what resumes a task that awaits the job directly: it left no waker, only an edge in
        // the lending graph. The edges also find every awaiter of a shared future, not only the last.
        state.end_party(self, settled.party, |state, task| {
            state.owe_turn(self, task, info.spawned_at)
        });
        drop(guard);

        settled.waker.into_iter().for_each(wake);
        if let Some(error) = failure.or(dispose(settled.unwanted)) {
            self.fail(info, error);
        }
        guards.into_iter().for_each(|guards| self.let_go(guards));
    }

    /// Keeps `guard` until the job has ended.
    pub(crate) fn hold(self: &Rc<Self>, key: JobKey, guard: Box<dyn Any>) {
        let mut state = self.state.borrow_mut();
        state.jobs.guards(key).push(guard);
        if !state.jobs[key].is_outstanding() {
            let guards = state.take_guards(key);
            drop(state);
            guards.into_iter().for_each(|guards| self.let_go(guards));
        }
    }

    /// Drops a job's guards in this tick, or leaves them to the next.
    fn let_go(self: &Rc<Self>, Held(guards, terms): Held) {
        if !current::with(|current| current.is_some_and(|core| Rc::ptr_eq(core, self))) {
            // A cancelled task's future is dropped first thing in a tick, whatever its priority.
            let keeper = self.spawn_hidden(terms, async move { drop(guards) });
            return keeper.into_iter().for_each(|keeper| self.cancel(keeper));
        }
        let (Options { name, priority, .. }, at) = terms;
        // One by one, because a second panic inside one drop would abort.
        if let Some(error) = guards.into_iter().filter_map(dispose).reduce(|first, _| first) {
            self.fail(TaskInfo::without_turns(name, at, priority), error);
        }
    }

    pub(crate) fn read_job<R>(&self, key: JobKey, read: impl FnOnce(&JobSlot) -> R) -> R {
        read(&self.state.borrow().jobs[key])
    }

    pub(crate) fn make_job_finish(&self, key: JobKey) {
        self.state.borrow_mut().jobs.make_finish(key);
    }

    /// Takes the result of a job that is done, and ends the handle's claim. The caller is to resume
    /// a panic, which has been reported.
    pub(crate) fn take_job_result(&self, key: JobKey) -> Option<JobResult> {
        let mut state = self.state.borrow_mut();
        let result = state.jobs.take_result(key)?;
        if let Err(payload) = &result {
            let turn = state.turn.number();
            state.failures.resume(turn, payload);
        }
        Some(result)
    }

    /// Has the branch with this `waker` polled again when the job is done. A task's own waker is not
    /// kept, as `settle_job` finds the task by the edge that this adds to the lending graph.
    pub(crate) fn await_job(self: &Rc<Self>, key: JobKey, waker: &Waker) {
        let in_task = current::is_in_task_of(self);
        // A task that awaits a job itself is owed a turn anyway, which needs no wake.
        let is_owed = in_task && self.is_own(waker) && self.state().turn.lender().is_none();
        let waker = (!is_owed).then(|| waker.clone());
        let mut guard = self.state.borrow_mut();
        let state = &mut *guard;
        let replaced = state.jobs.await_result(key, waker);
        if in_task {
            state.await_job_party(self, key);
            let job = &state.jobs[key];
            if job.interest().is_some_and(Interest::is_over) {
                let serial = job.identity().serial;
                state.turn.note_coming_result(serial);
            }
        }
        drop((guard, replaced));
    }
}

/// The guards of a job that has ended, and whose they were.
struct Held(Guards, (Options, Line));

impl State {
    fn take_guards(&mut self, key: JobKey) -> Option<Held> {
        let guards = mem::take(self.jobs.guards(key));
        (!guards.is_empty()).then(|| Held(guards, self.jobs[key].terms()))
    }
}
