//! One job's closure, on whichever thread runs it.

use std::any::Any;
use std::mem;
use std::sync::Arc;
use std::thread::{self, Thread};

use crate::group::fence::Fence;
use crate::policy::Nanos;
use crate::report::spans::Span;
use crate::sys::scoped::{Scoped, scoped_thread_local};
use crate::sys::sync::{AtomicU8, Ordering};
use crate::task::error::{Payload, TaskError, catch, dispose};
use crate::time::clock::JobClock;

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

/// A job's closure and then its result, with their types erased.
///
/// Panics are caught, and the thread-local is set, behind the erasure. That code is compiled with
/// the closure, so it also works for a dynamic library that has its own copy of this crate.
trait Body: Send {
    fn call(&mut self, interest: &Interest) -> Result<(), Payload>;
    /// Drops whichever of the two it holds, and returns the failure if that panics.
    fn clear(&mut self) -> Option<TaskError>;
    /// The `Option` that holds the result.
    fn result(&mut self) -> &mut dyn Any;
}

impl<F: FnOnce() -> T + Send, T: Send + 'static> Body for (Option<F>, Option<T>) {
    fn call(&mut self, interest: &Interest) -> Result<(), Payload> {
        catch(|| Scoped::set(&RUNNING, Some(interest), || self.1 = self.0.take().map(|job| job())))
    }

    fn clear(&mut self) -> Option<TaskError> {
        dispose((self.0.take(), self.1.take()))
    }

    fn result(&mut self) -> &mut dyn Any {
        &mut self.1
    }
}

#[derive(Default)]
pub(crate) enum Outcome {
    /// If it comes back like this, a fence stopped it. Its handle may yet outlive its task.
    #[default]
    NotStarted,
    /// The result is there to take.
    Value,
    Panic(Payload),
    /// Nobody wanted the result, so it is gone. Dropping it may have failed.
    Unwanted(Option<TaskError>),
    /// An external pool dropped the job without running it.
    Lost,
}

/// Where and when a job ran.
pub(crate) struct Run {
    pub(crate) start: Nanos,
    pub(crate) end: Nanos,
    pub(crate) thread: Thread,
}

/// What goes with a job. `K` says whose it is.
pub(crate) struct Label<K> {
    pub(crate) key: K,
    pub(crate) interest: Interest,
    /// The group and the serial number of the task that submitted it.
    pub(crate) fence: Option<(Arc<Fence>, u64)>,
    pub(crate) span: Span,
}

struct Parcel<K, B: ?Sized> {
    label: Label<K>,
    outcome: Outcome,
    run: Option<Run>,
    body: B,
}

/// A job, on its way out or back. It is one allocation, which the executor's thread both makes and
/// frees: memory freed across threads is what makes allocators pause.
pub(crate) struct Work<K>(Box<Parcel<K, dyn Body>>);

impl<K: Copy> Work<K> {
    pub(crate) fn new<T: Send + 'static>(
        label: Label<K>,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Self {
        Self(Box::new(Parcel {
            label,
            outcome: Outcome::NotStarted,
            run: None,
            body: (Some(job), None),
        }))
    }

    pub(crate) fn key(&self) -> K {
        self.0.label.key
    }

    /// Runs the job, unless it has been cancelled. It never unwinds.
    pub(crate) fn run(mut self, clock: &impl JobClock) -> Self {
        let Parcel { label: Label { interest, fence, span, .. }, outcome, run, body } =
            &mut *self.0;
        if interest.has(Interest::CANCELLED) {
            *outcome = Outcome::Unwanted(body.clear());
            return self;
        }
        // It is taken, so that a job that is queued again gets through.
        if fence.take().is_some_and(|(fence, task)| fence.stops(task))
            && !interest.has(Interest::KEEP)
        {
            return self;
        }

        let start = clock.now();
        // A tracing subscriber is the user's code too.
        let result = catch(|| {
            let span = mem::replace(span, Span::none());
            let _entered = span.enter();
            body.call(interest)
        });
        interest.mark(Interest::OVER);
        *outcome = match result.and_then(|called| called) {
            // Dropping the result here keeps its cost out of the frame.
            Ok(()) if interest.has(Interest::DETACHED | Interest::CANCELLED) => {
                Outcome::Unwanted(body.clear())
            }
            Ok(()) => Outcome::Value,
            Err(payload) => Outcome::Panic(payload),
        };
        *run = Some(Run { start, end: clock.now(), thread: thread::current() });
        self
    }

    /// Fails the job without running it.
    pub(crate) fn lose(mut self) -> Self {
        self.0.body.clear();
        self.0.outcome = Outcome::Lost;
        self
    }

    pub(crate) fn take_outcome(&mut self) -> (Outcome, Option<Run>) {
        (mem::take(&mut self.0.outcome), self.0.run.take())
    }

    /// For a job whose outcome was `Value`, and whose closure returns a `T`.
    pub(crate) fn into_result<T: 'static>(mut self) -> T {
        let result = self.0.body.result().downcast_mut::<Option<T>>();
        result.and_then(Option::take).expect("the job has a result of its type")
    }
}
