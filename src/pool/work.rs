//! One job's closure, on whichever thread runs it.

use std::any::Any;
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::base::Nanos;
use crate::base::error::{Payload, TaskError, catch, dispose};
use crate::base::scoped::{Scoped, scoped_thread_local};
use crate::base::sync::{AtomicU8, Ordering};
use crate::pool::fence::Fence;
use crate::report::recorder::Worker;
use crate::report::spans::JobSpans;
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
pub(crate) struct Interest(AtomicU8);

impl Interest {
    const DETACHED: u8 = 1;
    const CANCELLED: u8 = 2;
    const OVER: u8 = 4;
    const KEEP: u8 = 8;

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
    pub(crate) worker: Worker,
}

/// What goes with a job.
pub(crate) struct Label {
    /// The group and the serial number of the task that submitted it.
    pub(crate) fence: Option<(Arc<Fence>, u64)>,
    pub(crate) span: JobSpans,
}

struct Contents<B: ?Sized> {
    label: Label,
    outcome: Outcome,
    run: Option<Run>,
    body: B,
}

/// One allocation, which the executor's thread both makes and frees: memory freed across threads is
/// what makes allocators pause. `K` says whose it is.
struct Parcel<K, B: ?Sized> {
    key: K,
    interest: Interest,
    /// Only the one `Work` locks it, so nobody ever waits, and the loom models need not see it.
    contents: Mutex<Contents<B>>,
}

/// A job, on its way out or back.
pub(crate) struct Work<K>(Arc<Parcel<K, dyn Body>>);

/// The executor's hold on the [`Interest`] of a job that is out. It must go before the [`Work`] does,
/// since the last of the two drops the user's values.
pub(crate) struct Receipt<K>(Arc<Parcel<K, dyn Body>>);

impl<K> Receipt<K> {
    pub(crate) fn interest(&self) -> &Interest {
        &self.0.interest
    }
}

impl<K: Copy> Work<K> {
    pub(crate) fn new<T: Send + 'static>(
        key: K,
        label: Label,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Self {
        let contents =
            Contents { label, outcome: Outcome::NotStarted, run: None, body: (Some(job), None) };
        let interest = Interest(AtomicU8::new(0));
        Self(Arc::new(Parcel { key, interest, contents: Mutex::new(contents) }))
    }

    pub(crate) fn key(&self) -> K {
        self.0.key
    }

    pub(crate) fn receipt(&self) -> Receipt<K> {
        Receipt(self.0.clone())
    }

    fn open(&self) -> MutexGuard<'_, Contents<dyn Body>> {
        self.0.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs the job, unless it has been cancelled. It never unwinds.
    pub(crate) fn run(self, clock: &impl JobClock, worker: Worker) -> Self {
        self.open().run(&self.0.interest, clock, worker);
        self
    }

    /// Fails the job without running it.
    pub(crate) fn lose(self) -> Self {
        self.open().body.clear();
        self.open().outcome = Outcome::Lost;
        self
    }

    pub(crate) fn take_outcome(&mut self) -> (Outcome, Option<Run>) {
        let mut contents = self.open();
        (mem::take(&mut contents.outcome), contents.run.take())
    }

    /// For a job whose outcome was `Value`, and whose closure returns a `T`.
    pub(crate) fn into_result<T: 'static>(mut self) -> T {
        let parcel = Arc::get_mut(&mut self.0).expect("a job that is settled has no receipt");
        let contents = parcel.contents.get_mut().unwrap_or_else(PoisonError::into_inner);
        let result = contents.body.result().downcast_mut::<Option<T>>();
        result.and_then(Option::take).expect("the job has a result of its type")
    }
}

impl Contents<dyn Body> {
    fn run(&mut self, interest: &Interest, clock: &impl JobClock, worker: Worker) {
        let Self { label: Label { fence, span }, outcome, run, body } = self;
        if interest.has(Interest::CANCELLED) {
            *outcome = Outcome::Unwanted(body.clear());
            return;
        }
        // It is taken, so that a job that is queued again gets through.
        if fence.take().is_some_and(|(fence, task)| fence.stops(task))
            && !interest.has(Interest::KEEP)
        {
            return;
        }

        let start = clock.now();
        // A tracing subscriber is the user's code too.
        let result = catch(|| {
            let span = span.next();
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
        *run = Some(Run { start, end: clock.now(), worker });
    }
}
