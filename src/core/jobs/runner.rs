//! Jobs on the executor's own thread. With no pool, each is run by a hidden task, which is scheduled
//! like any other.

use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};

use crate::base::Line;
use crate::core::jobs::table::{JobKey, JobSlot};
use crate::core::tasks::options::Options;
use crate::core::tasks::slot::TaskKey;
use crate::core::{Core, current};
use crate::pool::desk::finish_here;
use crate::pool::work::{Rest, Work};
use crate::report::recorder::Worker;

impl Core {
    /// Starts a task that belongs to no group and no handle, and that a flush owes a turn.
    pub(super) fn spawn_hidden(
        self: &Rc<Self>,
        (options, at): (Options, Line),
        future: impl Future<Output = ()> + 'static,
    ) -> Option<TaskKey> {
        let (key, _) = self.spawn(&options, at, future).ok()?;
        let state = &mut *self.state.borrow_mut();
        state.tasks[key].hide();
        state.owe(key);
        Some(key)
    }

    pub(super) fn spawn_runner(self: &Rc<Self>, key: JobKey) {
        let Some(terms) = self.read_job(key, |job| job.needs_runner().then(|| job.terms())) else {
            return;
        };
        let core = self.clone();
        let runner = self.spawn_hidden(terms, poll_fn(move |cx| core.poll_job(key, cx.waker())));
        self.state.borrow_mut().jobs.set_runner(key, runner);
    }

    /// A turn of the job's runner.
    fn poll_job(self: &Rc<Self>, key: JobKey, waker: &Waker) -> Poll<()> {
        let Some((work, mut rest)) = self.state.borrow_mut().jobs.bring(key) else {
            return Poll::Ready(());
        };
        let host = work.interest().is_async().then_some(self);
        let run = || work.run(&mut rest, waker, &self.clock, &Worker::this_thread());
        if current::enter_job(host, run) {
            self.state.borrow_mut().jobs.set_runner(key, None);
            self.settle_job(work);
            return Poll::Ready(());
        }
        self.state.borrow_mut().jobs.keep(work, rest);
        // Its own code may have dropped its handle.
        if self.read_job(key, JobSlot::is_unwanted) {
            self.end_job_here(key);
        }
        Poll::Pending
    }

    /// Runs a job that is kept to its end, or drops it if it has been cancelled.
    pub(crate) fn end_job_here(self: &Rc<Self>, key: JobKey) {
        let Some((work, mut rest)) = self.state.borrow_mut().jobs.bring(key) else { return };
        if work.interest().is_async() {
            return self.finish_jobs_here(vec![(work, rest)]);
        }
        let run = || work.run(&mut rest, Waker::noop(), &self.clock, &Worker::this_thread());
        current::enter_job(None, run);
        self.settle_job(work);
    }

    /// Runs jobs that have been brought to their ends. They may wait for each other.
    pub(super) fn finish_jobs_here(self: &Rc<Self>, jobs: Vec<(Work<JobKey>, Rest)>) {
        let mut over = Vec::new();
        current::enter_job(None, || finish_here(jobs, &self.clock, |work| over.push(work)));
        over.into_iter().for_each(|work| self.settle_job(work));
    }
}
