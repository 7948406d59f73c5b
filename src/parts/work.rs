//! One job's closure, on whichever thread runs it.

use std::any::Any;
use std::sync::Arc;
use std::thread::{self, Thread};

use super::clock::Clock;
use super::error::{Payload, TaskError, catch, dispose};
use super::fence::Fence;
use super::scoped::{Scoped, scoped_thread_local};
use super::spans::Span;
use super::sync::{AtomicU8, Ordering};
use crate::policy::Nanos;

scoped_thread_local!(RUNNING: Interest);

/// A job's result, with its type erased.
pub(crate) type Value = Box<dyn Any + Send>;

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
#[derive(Clone)]
pub(crate) struct Interest(Arc<AtomicU8>);

impl Interest {
    const DETACHED: u8 = 1;
    const CANCELLED: u8 = 2;
    const OVER: u8 = 4;
    const KEEP: u8 = 8;

    pub(crate) fn new() -> Self {
        Self(Arc::new(AtomicU8::new(0)))
    }

    pub(crate) fn keep(&self) {
        self.mark(Self::KEEP);
    }

    pub(crate) fn detach(&self) {
        self.mark(Self::DETACHED);
    }

    pub(crate) fn cancel(&self) {
        self.mark(Self::CANCELLED);
    }

    /// Whether the job has run, so that its reply is on its way.
    pub(crate) fn is_over(&self) -> bool {
        self.has(Self::OVER)
    }

    fn mark(&self, flag: u8) {
        self.0.fetch_or(flag, Ordering::Relaxed);
    }

    fn has(&self, flags: u8) -> bool {
        self.0.load(Ordering::Relaxed) & flags != 0
    }
}

/// A job that has not started. `K` says whose it is.
pub(crate) struct Work<K> {
    pub(crate) key: K,
    pub(crate) closure: Box<dyn FnOnce() -> Value + Send>,
    pub(crate) interest: Interest,
    /// The group and the serial number of the task that submitted it.
    pub(crate) fence: Option<(Arc<Fence>, u64)>,
    pub(crate) span: Span,
}

pub(crate) enum Outcome<K> {
    Value(Value),
    Panic(Payload),
    /// Nobody wanted the result, so it is gone. Dropping it may have failed.
    Unwanted(Option<TaskError>),
    /// An external pool dropped the job without running it.
    Lost,
    /// Its task has been cancelled, so it did not start. Its handle may yet outlive that task.
    Fenced(Work<K>),
}

/// Where and when a job ran.
pub(crate) struct Run {
    pub(crate) start: Nanos,
    pub(crate) end: Nanos,
    pub(crate) thread: Thread,
}

pub(crate) struct Reply<K> {
    pub(crate) key: K,
    pub(crate) outcome: Outcome<K>,
    pub(crate) run: Option<Run>,
}

impl<K: Copy> Work<K> {
    /// Runs the job. It never unwinds.
    pub(crate) fn run(self, clock: &Clock) -> Reply<K> {
        if !self.interest.has(Interest::KEEP | Interest::CANCELLED)
            && self.fence.as_ref().is_some_and(|(fence, task)| fence.stops(*task))
        {
            return Reply {
                key: self.key,
                outcome: Outcome::Fenced(Self { fence: None, ..self }),
                run: None,
            };
        }
        let Self { key, closure, interest, span, .. } = self;
        if interest.has(Interest::CANCELLED) {
            return Reply { key, outcome: Outcome::Unwanted(dispose(closure)), run: None };
        }
        let start = clock.now();
        let result = catch(|| {
            let _entered = span.enter();
            Scoped::set(&RUNNING, Some(&interest), closure)
        });
        interest.mark(Interest::OVER);
        let outcome = match result {
            Ok(value) if !interest.has(Interest::DETACHED | Interest::CANCELLED) => {
                Outcome::Value(value)
            }
            // Dropping it here keeps its cost out of the frame.
            Ok(value) => Outcome::Unwanted(dispose(value)),
            Err(payload) => Outcome::Panic(payload),
        };
        Reply {
            key,
            outcome,
            run: Some(Run { start, end: clock.now(), thread: thread::current() }),
        }
    }

    /// Fails the job without running it.
    pub(crate) fn lose(self) -> Reply<K> {
        dispose(self.closure);
        Reply { key: self.key, outcome: Outcome::Lost, run: None }
    }
}
