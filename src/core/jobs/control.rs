//! Changing the course of jobs: cancelling, suspending and shutting down.

use std::rc::Rc;
use std::time::Duration;

use crate::base::error::dispose;
use crate::core::jobs::table::JobKey;
use crate::core::tasks::slot::Life;
use crate::core::{Core, Service, State, current};
use crate::pool::work::Work;

impl State {
    /// Takes a job back from its runner, or from the pool unless it has started there.
    fn take_back(&mut self, core: &Core, key: JobKey) {
        if let Some(runner) = self.jobs.set_runner(key, None) {
            self.cancel(core, runner);
        }
        let job = &self.jobs[key];
        if let Some(pool) = core.pool.as_ref().filter(|_| job.is_away())
            && let Some(work) = pool.withdraw(job.priority(), job.identity().serial)
        {
            self.jobs.keep(work, None);
        }
    }

    /// Keeps a cancelled task's queued jobs from starting until its future has been dropped. Only
    /// that shows which of their handles it still held.
    pub(crate) fn suspend_jobs_of(&mut self, core: &Core, owner: u64) {
        for key in self.jobs.of(owner) {
            if !self.jobs[key].must_finish() {
                self.take_back(core, key);
            }
        }
    }
}

impl Core {
    /// Ends the handle's claim. Unless the job must finish, that cancels it.
    pub(crate) fn release_job(self: &Rc<Self>, key: JobKey) {
        let mut state = self.state.borrow_mut();
        if !state.jobs[key].is_outstanding() {
            let job = state.jobs.remove(key);
            drop(state);
            let (info, reported) = (job.info(Duration::ZERO), job.has_panicked());
            if let Some(error) = dispose(job).filter(|_| !reported) {
                self.fail(info, error);
            }
            return;
        }
        let waker = state.jobs.release(key);
        let is_cancelled = state.jobs[key].is_unwanted();
        if is_cancelled {
            state.take_back(self, key);
        } else if let (Some(party), _) = state.jobs.claims(key) {
            state.disown_party(self, party);
        }
        drop(state);
        if is_cancelled {
            self.end_job_here(key);
        }
        drop(waker);
    }

    /// Deals with a job that did not start because its task's group was cancelled.
    pub(crate) fn take_fenced(self: &Rc<Self>, work: Work<JobKey>) {
        let (key, mut state) = (work.key(), self.state.borrow_mut());
        state.jobs.keep(work, None);
        let (job, service) = (&state.jobs[key], state.service);
        let owner_remains =
            job.identity().owner.is_some_and(|owner| state.tasks.life_of(owner) != Life::Finished);
        let is_unwanted = job.is_unwanted();
        drop(state);
        match service {
            _ if is_unwanted => self.end_job_here(key),
            Service::Closed => self.end_job_here(key),
            Service::Open if !owner_remains => self.dispatch_job(key),
            // It stays suspended until its task has been dropped.
            Service::Open | Service::Closing => {}
        }
    }

    /// Queues those of a cancelled task's jobs again that have outlived it.
    pub(crate) fn resume_jobs_of(self: &Rc<Self>, owner: u64) {
        let state = self.state.borrow();
        let keys = if state.service == Service::Open { state.jobs.of(owner) } else { Vec::new() };
        keys.iter().for_each(|&key| state.jobs[key].unfence());
        drop(state);
        for key in keys {
            // An external pool is user code, and may have cancelled the next job.
            if self.state.borrow().jobs.get(key).is_some() {
                self.dispatch_job(key);
            }
        }
    }

    /// The first step of shutdown: only jobs that must finish may still start.
    pub(crate) fn suspend_all_jobs(&self) {
        let jobs = &mut self.state.borrow_mut().jobs;
        if let Some(pool) = &self.pool {
            pool.withdraw_all(|key| !jobs[key].must_finish())
                .into_iter()
                .for_each(|work| jobs.keep(work, None));
        }
        // Every task is about to be cancelled, the runners too.
        let keys: Vec<_> = jobs.iter().map(|(key, _)| key).collect();
        for key in keys {
            jobs.set_runner(key, None);
        }
    }

    /// The last step of shutdown: runs the jobs that must finish, drops the rest, and stops the pool.
    pub(crate) fn finish_all_jobs(self: &Rc<Self>) {
        let mut state = self.state.borrow_mut();
        let outstanding = state.jobs.iter().filter(|(_, job)| job.is_outstanding());
        let mut jobs: Vec<_> = outstanding
            .map(|(key, job)| (job.priority().rank(), job.identity().serial, key))
            .collect();
        jobs.sort_unstable();
        let (mut last, mut here) = (Vec::new(), Vec::new());
        for &(_, _, key) in &jobs {
            if !state.jobs[key].must_finish() {
                state.jobs[key].interest().inspect(|interest| interest.cancel());
            } else if self.pool.is_some() {
                last.extend(state.jobs.send(key));
            } else {
                here.extend(state.jobs.bring(key));
            }
        }
        drop(state);

        for (_, serial, key) in jobs {
            // Dropping one job's captures may have cancelled another.
            if self.state.borrow().jobs.get(key).is_some_and(|job| job.identity().serial == serial)
            {
                self.end_job_here(key);
            }
        }
        match &self.pool {
            Some(pool) => current::enter_job(None, || pool.shut_down(last)),
            None => self.finish_jobs_here(here),
        }
    }
}
