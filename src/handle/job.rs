//! The handle to a job.

use std::fmt;
use std::panic;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures::future::FusedFuture;

use crate::base::{Line, Priority};
use crate::core::jobs::table::{JobKey, JobSlot};
use crate::core::tasks::options::Options;
use crate::core::turn::gate::{Cause, Gate};
use crate::core::{Core, current};
use crate::pool::work::{Start, Work};

/// Owns a closure or an `async fn` that runs on a worker, and gives its result. **Dropping it cancels the job.**
///
/// The result becomes visible only inside a tick. A cancelled job that has not started never runs,
/// and one that has can ask [`job_cancelled`](crate::job_cancelled). One from
/// [`spawn_job`](crate::spawn_job) ends at its next yield, or at once if it is waiting.
///
/// ```
/// # let mut executor = framewise::Executor::new();
/// let mut checksum = executor.spawn_blocking(|| (1..=100).sum::<u32>());
/// executor.flush();
/// assert_eq!(checksum.try_take(), Some(5_050));
/// ```
///
/// # Panics
///
/// If the job panicked, that is reported to the failure hook and resumes in whoever takes the
/// result. So does a job that an [external pool](crate::Builder::external_pool) dropped. Awaiting a
/// job that was cancelled by dropping its executor panics too.
///
/// # Cancel safety
///
/// Awaiting `&mut job` and giving up loses nothing: the result stays in the job.
#[must_use = "dropping a `Job` cancels it; call `detach` to let it run on"]
pub struct Job<T> {
    core: Rc<Core>,
    /// `None` once the result has been taken.
    key: Option<JobKey>,
    gate: Gate,
    /// The slot holds the result with its type erased; this turns it back.
    unpack: fn(Work<JobKey>) -> T,
}

impl<T> Job<T> {
    pub(crate) fn start(core: &Rc<Core>, options: &Options, at: Line, job: impl Start<T>) -> Self
    where
        T: Send + 'static,
    {
        Self {
            key: Some(core.submit(options, at, job)),
            core: core.clone(),
            gate: at.into(),
            unpack: Work::into_result,
        }
    }

    /// Lets the job run without a handle, to the end even if the executor is dropped.
    pub fn detach(self) {
        drop(self.must_finish());
    }

    /// Makes the job run to the end even if this handle or the executor is dropped. It can still be
    /// awaited. This is for saves, which must survive quitting.
    pub fn must_finish(self) -> Self {
        if let Some(key) = self.key {
            self.core.make_job_finish(key);
        }
        self
    }

    /// Keeps `guard` until the job has really ended or will never start, even if this handle is
    /// dropped first. The guard stays on this thread, and is dropped inside a tick, or with the
    /// executor.
    ///
    /// A [`Permit`](crate::Permit) in a task is given back when the task is cancelled, though its job
    /// may still be running. One that the job holds limits the jobs that really run.
    ///
    /// ```
    /// use framewise::{Executor, Semaphore, spawn_blocking};
    ///
    /// let decoders = Semaphore::new(2);
    /// Executor::new().block_on(async {
    ///     let permit = decoders.acquire().await;
    ///     let pixels = spawn_blocking(|| vec![0_u8; 4_096]).holding(permit).await;
    ///     assert_eq!((pixels.len(), decoders.available()), (4_096, 2));
    /// });
    /// ```
    pub fn holding<G: 'static>(self, guard: G) -> Self {
        if let Some(key) = self.key {
            self.core.hold(key, Box::new(guard));
        }
        self
    }

    /// Returns whether a tick has received the job's result.
    pub fn is_finished(&self) -> bool {
        self.key.is_none_or(|key| self.core.read_job(key, JobSlot::is_done))
    }

    /// Takes the result without waiting. Returns `None` before a tick has received it, and after it
    /// has been taken.
    ///
    /// # Panics
    ///
    /// If the job panicked.
    pub fn try_take(&mut self) -> Option<T> {
        let result = self.core.take_job_result(self.key?)?;
        self.key = None;
        self.gate.leave();
        Some(result.map_or_else(|payload| panic::resume_unwind(payload), self.unpack))
    }

    /// Moves the job in the queue, if it has not started. One from [`spawn_job`](crate::spawn_job)
    /// that has started gives way by its new priority.
    pub fn set_priority(&self, priority: Priority) {
        if let Some(key) = self.key {
            self.core.set_job_priority(key, priority);
        }
    }
}

impl<T> Future for Job<T> {
    type Output = T;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let this = self.get_mut();
        let key = this
            .key
            .expect("a `Job` was awaited after its result had been taken; take it only once");
        let (serial, is_done, abandoned) = this
            .core
            .read_job(key, |job| (job.identity().serial, job.is_done(), job.is_abandoned()));
        if is_done {
            ready!(this.gate.pass_if_in_task(cx, Cause::Result(serial)));
            current::with_task(|core| core.note_result());
            return this.try_take().map_or(Poll::Pending, Poll::Ready);
        }
        assert!(
            !abandoned,
            "the job from {} was cancelled when its executor was dropped; use `Job::must_finish` for a job that has to outlast it",
            this.gate.at()
        );
        this.core.await_job(key, cx.waker());
        this.gate.wait_if_in_task()
    }
}

impl<T> FusedFuture for Job<T> {
    fn is_terminated(&self) -> bool {
        self.key.is_none()
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        if let Some(key) = self.key {
            self.core.release_job(key);
        }
    }
}

impl<T> fmt::Debug for Job<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("spawned_at", &format_args!("{}", self.gate.at()))
            .field("finished", &self.is_finished())
            .finish()
    }
}
