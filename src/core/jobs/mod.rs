//! The course of a job: submitted, run, settled, and taken by its handle.

mod control;
pub(crate) mod table;

use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

use super::{Core, Service, current};
use crate::base::error::{Payload, TaskError, dispose};
use crate::base::{Line, NEVER};
use crate::core::jobs::table::{Identity, JobKey, JobResult, JobSlot};
use crate::core::tasks::slot::Options;
use crate::core::turn::gate::wake;
use crate::policy::Slice;
use crate::pool::work::{Interest, Label, Outcome, Work};
use crate::report::recorder::Worker;
use crate::report::spans;

const LOST: &str = "the external pool dropped this job without running it";

impl Core {
    /// Starts a job. The caller owns its handle, and must end that with `release_job`.
    pub(crate) fn submit<T: Send + 'static>(
        self: &Rc<Self>,
        options: &Options,
        at: Line,
        job: impl FnOnce() -> T + Send + 'static,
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
        let identity = Identity { serial, name, at, owner };
        let work = |key| Work::new(key, Label { fence, span }, job);
        let key = state.jobs.add(identity, options.priority, work);
        state.census.shrinkage.add();
        let service = state.service;
        drop(state);

        match service {
            Service::Open => self.dispatch_job(key),
            // Shutdown decides what becomes of it, once the last task has been dropped.
            Service::Closing => {}
            Service::Closed => self.run_job_here(key),
        }
        key
    }

    /// Sees to it that a job that is kept gets run.
    pub(crate) fn dispatch_job(self: &Rc<Self>, key: JobKey) {
        let Some(pool) = &self.pool else { return self.spawn_runner(key) };
        let Some((priority, serial, work)) = self.state.borrow_mut().jobs.send(key) else { return };
        // An external pool may run it on the spot, and a job is in no task.
        current::enter(None, || pool.submit(priority, serial, work));
    }

    /// With no pool, a job is the one step of a hidden task, and is scheduled like any other.
    fn spawn_runner(self: &Rc<Self>, key: JobKey) {
        let Some((name, priority, at)) = self.read_job(key, |job| {
            let Identity { name, at, .. } = job.identity();
            job.needs_runner().then(|| (name.clone(), job.priority(), *at))
        }) else {
            return;
        };
        let options = Options {
            name,
            label: None,
            priority,
            slice: Slice::new(NEVER),
            group: self.root.clone(),
        };
        let core = self.clone();
        let Ok((runner, _)) = self.spawn(&options, at, async move { core.run_job_here(key) })
        else {
            return;
        };
        let state = &mut *self.state.borrow_mut();
        state.tasks[runner].hide();
        state.owe(runner);
        state.jobs.set_runner(key, Some(runner));
    }

    /// Runs a job that is kept, or drops its closure if it has been cancelled.
    pub(crate) fn run_job_here(self: &Rc<Self>, key: JobKey) {
        let Some(work) = self.state.borrow_mut().jobs.bring(key) else { return };
        // A job is in no task, just as on a worker.
        let reply = current::enter(None, || work.run(&self.clock, Worker::this_thread()));
        self.settle_job(reply);
    }

    /// Makes a job's outcome visible.
    pub(crate) fn settle_job(self: &Rc<Self>, mut work: Work<JobKey>) {
        let (key, (outcome, run)) = (work.key(), work.take_outcome());
        let (result, failure) = match outcome {
            Outcome::Value => (Some(Ok(work)), None),
            Outcome::Panic(payload) => {
                let failure = TaskError::describe(&payload);
                (Some(Err(payload)), Some(failure))
            }
            Outcome::NotStarted => return self.take_fenced(work),
            Outcome::Unwanted(failure) => (None, failure),
            Outcome::Lost => {
                (Some(Err(Box::new(LOST) as Payload)), Some(TaskError::error(LOST.to_owned())))
            }
        };

        let mut guard = self.state.borrow_mut();
        let state = &mut *guard;
        let job = &state.jobs[key];
        let busy = run.as_ref().map_or(0, |run| run.end.saturating_sub(run.start));
        let info = job.info(Duration::from_nanos(busy));
        if let Some(run) = run.filter(|_| job.is_away()) {
            state.tally.book_job(&info.name, info.spawned_at, run);
        }
        let settled = state.jobs.settle(key, result);
        state.census.shrinkage.remove();
        // Inside a shared future it has other awaiters than the one that polled it last.
        state.end_party(self, settled.party, |state, task| {
            state.owe_turn(self, task, info.spawned_at)
        });
        drop(guard);

        settled.waker.into_iter().for_each(wake);
        if let Some(error) = failure.or(dispose(settled.unwanted)) {
            self.fail(info, error);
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

    /// Has the branch with this `waker` polled again when the job is done.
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
                state.turn.expect_result(serial);
            }
        }
        drop((guard, replaced));
    }
}
