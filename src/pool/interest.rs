//! What the executor can still tell a job that is out.

use std::sync::atomic;
use std::task::Waker;

use crate::base::Priority;
use crate::base::scoped::{Scoped, scoped_thread_local};
use crate::base::sync::{AtomicU8, Mutex, Ordering, lock};

scoped_thread_local!(RUNNING: Interest);

/// Returns whether the job that is running on this thread has been cancelled.
///
/// A long job can check this and return early: nobody will see its result. It is `false` outside a
/// job, and in a job that is detached or [must finish](crate::Job::must_finish).
///
/// ```
/// # let mut executor = framewise::Executor::new();
/// let job = executor.spawn_blocking(|| {
///     (0..1_000).take_while(|_| !framewise::job_cancelled()).count()
/// });
/// assert_eq!(executor.block_on(job), 1_000);
/// ```
pub fn job_cancelled() -> bool {
    Scoped::with(&RUNNING, |interest| interest.is_some_and(|i| i.has(Interest::CANCELLED)))
}

/// Whether anybody still wants a job, and whether it is over. It guards no other data, so relaxed
/// ordering is enough.
pub(crate) struct Interest {
    flags: AtomicU8,
    rank: atomic::AtomicU8,
    /// Only for an `async` job: the waker of the desk that has begun it, which is no user code. Its
    /// lock orders a change before the desk's first look, or else before a wake.
    desk: Option<Mutex<Option<Waker>>>,
}

impl Interest {
    pub(super) const DETACHED: u8 = 1;
    pub(super) const CANCELLED: u8 = 2;
    pub(super) const OVER: u8 = 4;
    pub(super) const KEEP: u8 = 8;

    pub(super) fn new(is_async: bool, priority: Priority) -> Self {
        let desk = is_async.then(Mutex::default);
        Self { flags: AtomicU8::new(0), rank: priority.rank().into(), desk }
    }

    /// Makes this what [`job_cancelled`] reads.
    pub(super) fn enter<R>(&self, during: impl FnOnce() -> R) -> R {
        Scoped::set(&RUNNING, Some(self), during)
    }

    pub(crate) fn is_async(&self) -> bool {
        self.desk.is_some()
    }

    pub(crate) fn keep(&self) {
        self.mark(Self::KEEP);
    }

    pub(crate) fn detach(&self) {
        self.mark(Self::DETACHED);
    }

    pub(crate) fn cancel(&self) {
        self.mark(Self::CANCELLED);
        self.alert();
    }

    pub(super) fn priority(&self) -> Priority {
        Priority::ALL[usize::from(self.rank.load(Ordering::Relaxed))]
    }

    pub(crate) fn set_priority(&self, priority: Priority) {
        if self.rank.swap(priority.rank(), Ordering::Relaxed) != priority.rank() {
            self.alert();
        }
    }

    fn alert(&self) {
        if let Some(desk) = &self.desk {
            lock(desk).iter().for_each(Waker::wake_by_ref);
        }
    }

    /// Has `waker` woken when an `async` job is cancelled, or its priority changes.
    pub(super) fn tell(&self, waker: Option<Waker>) {
        if let Some(desk) = &self.desk {
            *lock(desk) = waker;
        }
    }

    /// Whether the job has run, so that its reply is on its way.
    pub(crate) fn is_over(&self) -> bool {
        self.has(Self::OVER)
    }

    pub(super) fn mark(&self, flag: u8) {
        self.flags.fetch_or(flag, Ordering::Relaxed);
    }

    pub(super) fn has(&self, flags: u8) -> bool {
        self.flags.load(Ordering::Relaxed) & flags != 0
    }
}
