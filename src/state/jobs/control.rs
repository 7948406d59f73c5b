//! Changing the course of jobs: cancelling, suspending, reordering and shutting down.

use std::rc::Rc;
use std::time::Duration;

use super::{JobKey, JobSlot, Stage};
use crate::job::work::Work;
use crate::policy::Priority;
use crate::state::{Core, Phase, State};
use crate::task::error::dispose;

impl State {
    fn jobs_of(&self, owner: u64) -> Vec<JobKey> {
        self.jobs.by_owner.range((owner, 0)..=(owner, u64::MAX)).map(|(_, &key)| key).collect()
    }
}

impl Core {
    /// Ends the handle's claim. Unless the job must finish, that cancels it.
    pub(crate) fn release_job(self: &Rc<Self>, key: JobKey) {
        let mut state = self.state.borrow_mut();
        let job = &mut state.jobs.all[key];
        if !job.is_outstanding() {
            let job = state.jobs.all.remove(key);
            drop(state);
            let (info, reported) =
                (job.info(Duration::ZERO), matches!(job.stage, Stage::Done(Err(_))));
            if let Some(error) = dispose(job).filter(|_| !reported) {
                self.fail(info, error);
            }
            return;
        }

        job.has_handle = false;
        let waker = job.waker.take();
        if job.must_finish {
            job.interest.detach();
            drop(state);
        } else {
            job.interest.cancel();
            self.take_back(&mut state, key);
            drop(state);
            self.run_job_here(key);
        }
        drop(waker);
    }

    /// Takes a job back from its runner or from the pool, unless it has started.
    fn take_back(&self, state: &mut State, key: JobKey) {
        if let Some(runner) = state.jobs.all[key].runner.take() {
            self.cancel(state, runner);
        }
        let job = &state.jobs.all[key];
        if let (Stage::Away, Some(pool)) = (&job.stage, &self.pool)
            && let Some(work) = pool.withdraw(job.priority, job.serial)
        {
            state.jobs.advance(key, Stage::Kept(work));
        }
    }

    /// Keeps a cancelled task's queued jobs from starting until its future has been dropped. Only
    /// that shows which of their handles it still held.
    pub(in crate::state) fn suspend_jobs_of(&self, state: &mut State, owner: u64) {
        for key in state.jobs_of(owner) {
            if !state.jobs.all[key].must_finish {
                self.take_back(state, key);
            }
        }
    }

    /// Deals with a job that did not start because its task's group was cancelled.
    pub(super) fn take_fenced(self: &Rc<Self>, work: Work<JobKey>) {
        let (key, mut state) = (work.key(), self.state.borrow_mut());
        state.jobs.advance(key, Stage::Kept(work));
        let JobSlot { owner, has_handle, must_finish, .. } = state.jobs.all[key];
        let (phase, owner_remains) =
            (state.phase, owner.is_some_and(|owner| !state.has_ended(owner)));
        drop(state);
        match phase {
            _ if !has_handle && !must_finish => self.run_job_here(key),
            Phase::Closed => self.run_job_here(key),
            Phase::Open if !owner_remains => self.dispatch_job(key),
            // It stays suspended until its task has been dropped.
            Phase::Open | Phase::Closing => {}
        }
    }

    /// Queues those of a cancelled task's jobs again that have outlived it.
    pub(in crate::state) fn resume_jobs_of(self: &Rc<Self>, owner: u64) {
        let state = self.state.borrow();
        let keys = if state.phase == Phase::Open { state.jobs_of(owner) } else { Vec::new() };
        drop(state);
        for key in keys {
            // An external pool is user code, and may have cancelled the next job.
            if self.state.borrow().jobs.all.get(key).is_some() {
                self.dispatch_job(key);
            }
        }
    }

    pub(crate) fn reprioritise_job(&self, state: &mut State, key: JobKey, priority: Priority) {
        let job = &mut state.jobs.all[key];
        let before = std::mem::replace(&mut job.priority, priority);
        match (&self.pool, job.runner) {
            (Some(pool), _) => pool.reprioritise(job.serial, before, priority),
            (None, Some(runner)) => state.reprioritise(runner, priority),
            (None, None) => {}
        }
    }

    pub(in crate::state) fn reprioritise_jobs_of(
        &self,
        state: &mut State,
        owner: u64,
        priority: Priority,
    ) {
        for key in state.jobs_of(owner) {
            self.reprioritise_job(state, key, priority.at_most_high());
        }
    }

    /// The first step of shutdown: only jobs that must finish may still start.
    pub(crate) fn suspend_all_jobs(&self) {
        let jobs = &mut self.state.borrow_mut().jobs;
        if let Some(pool) = &self.pool {
            for work in pool.withdraw_all(|key| !jobs.all[key].must_finish) {
                jobs.advance(work.key(), Stage::Kept(work));
            }
        }
        // Every task is about to be cancelled, the runners too.
        let keys: Vec<_> = jobs.all.iter().map(|(key, _)| key).collect();
        keys.into_iter().for_each(|key| jobs.all[key].runner = None);
    }

    /// The last step of shutdown: runs the jobs that must finish, drops the rest, and stops the pool.
    pub(crate) fn finish_all_jobs(self: &Rc<Self>) {
        let mut state = self.state.borrow_mut();
        let mut jobs: Vec<_> = state
            .jobs
            .all
            .iter()
            .filter(|(_, job)| job.is_outstanding())
            .map(|(key, job)| (job.priority.rank(), job.serial, key))
            .collect();
        jobs.sort_unstable();
        let mut last = Vec::new();
        for &(_, _, key) in &jobs {
            let JobSlot { must_finish, priority, serial, .. } = state.jobs.all[key];
            if !must_finish {
                state.jobs.all[key].interest.cancel();
            } else if self.pool.is_some() {
                last.extend(
                    state.jobs.take_kept(key, Stage::Away).map(|work| (priority, serial, work)),
                );
            }
        }
        drop(state);

        for (_, serial, key) in jobs {
            // Dropping one job's captures may have cancelled another.
            if self.state.borrow().jobs.all.get(key).is_some_and(|job| job.serial == serial) {
                self.run_job_here(key);
            }
        }
        if let Some(pool) = &self.pool {
            crate::state::current::enter(None, || pool.shut_down(last));
        }
    }
}
