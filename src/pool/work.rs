//! One job's closure or future, on whichever thread runs it.

use std::any::Any;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use crate::base::error::{Payload, TaskError, catch, dispose};
use crate::base::{Nanos, Priority};
use crate::pool::desk::Shift;
use crate::pool::fence::Fence;
use crate::pool::interest::Interest;
use crate::report::recorder::Worker;
use crate::report::spans::JobSpans;
use crate::time::clock::JobClock;

/// How many of the runs of one job are kept for the trace.
const MOST_RUNS: usize = 256;

/// The future of an `async` job that has begun and is not over. It stays on its thread.
pub(crate) type Rest = Option<Pin<Box<dyn Future<Output = Box<dyn Any>>>>>;

/// What a job does: a call that gives its result, or else sets a future that will.
pub(crate) trait Start<T>: Send + 'static {
    const IS_ASYNC: bool;

    fn start(self, rest: &mut Rest) -> Option<T>;
}

pub(crate) struct Blocking<F>(pub(crate) F);

impl<T, F: FnOnce() -> T + Send + 'static> Start<T> for Blocking<F> {
    const IS_ASYNC: bool = false;

    fn start(self, _: &mut Rest) -> Option<T> {
        Some(self.0())
    }
}

pub(crate) struct Async<F>(pub(crate) F);

impl<T: 'static, F: AsyncFnOnce() -> T + Send + 'static> Start<T> for Async<F> {
    const IS_ASYNC: bool = true;

    fn start(self, rest: &mut Rest) -> Option<T> {
        *rest = Some(Box::pin(async move {
            let mut future = pin!(self.0());
            let poll = |cx: &mut Context<'_>| loop {
                let polled = future.as_mut().poll(cx);
                if !Shift::goes_again() || polled.is_ready() {
                    return polled;
                }
            };
            Box::new(poll_fn(poll).await) as Box<dyn Any>
        }));
        None
    }
}

/// A job's start and then its result, with their types erased.
///
/// Panics are caught, and the thread-local is set, behind the erasure. That code is compiled with
/// the closure, so it also works for a dynamic library that has its own copy of this crate.
trait Body: Send {
    /// Leaves no `rest` once the job is over.
    fn advance(&mut self, rest: &mut Rest, waker: &Waker, of: &Interest) -> Result<(), Payload>;
    /// Drops whatever there is of the job, and returns the failure if that panics.
    fn clear(&mut self, rest: Rest) -> Option<TaskError>;
    /// The `Option` that holds the result.
    fn result(&mut self) -> &mut dyn Any;
}

impl<S: Start<T>, T: Send + 'static> Body for (Option<S>, Option<T>) {
    fn advance(&mut self, rest: &mut Rest, waker: &Waker, of: &Interest) -> Result<(), Payload> {
        let advance = || {
            if let Some(job) = self.0.take() {
                self.1 = job.start(rest);
            }
            if S::IS_ASYNC
                && let Some(mut future) = rest.take()
            {
                match future.as_mut().poll(&mut Context::from_waker(waker)) {
                    Poll::Ready(result) => self.1 = result.downcast().ok().map(|result| *result),
                    Poll::Pending => *rest = Some(future),
                }
            }
        };
        catch(|| of.enter(advance))
    }

    fn clear(&mut self, rest: Rest) -> Option<TaskError> {
        dispose((self.0.take(), self.1.take(), rest))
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
    /// Nobody can run it to its end, for this reason.
    Lost(&'static str),
}

/// Where and when a job ran.
pub(crate) struct Run {
    pub(crate) start: Nanos,
    pub(crate) end: Nanos,
    pub(crate) worker: Worker,
}

/// All the runs of a job. A closure has one, which needs no allocation.
#[derive(Default)]
pub(crate) struct Runs {
    pub(crate) busy: Nanos,
    earlier: VecDeque<Run>,
    last: Option<Run>,
}

impl Runs {
    fn add(&mut self, run: Run) {
        self.busy += run.end.saturating_sub(run.start);
        if self.earlier.len() + 1 == MOST_RUNS {
            self.earlier.pop_front();
        }
        self.earlier.extend(self.last.replace(run));
    }

    /// The most recent ones, oldest first.
    pub(crate) fn recent(self) -> impl Iterator<Item = Run> {
        self.earlier.into_iter().chain(self.last)
    }
}

/// What goes with a job.
pub(crate) struct Papers {
    /// The group and the serial number of the task that submitted it.
    pub(crate) fence: Option<(Arc<Fence>, u64)>,
    pub(crate) span: JobSpans,
}

struct Contents<B: ?Sized> {
    papers: Papers,
    outcome: Outcome,
    runs: Runs,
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
    pub(crate) fn new<T: Send + 'static, S: Start<T>>(
        key: K,
        priority: Priority,
        papers: Papers,
        job: S,
    ) -> Self {
        let interest = Interest::new(S::IS_ASYNC, priority);
        let (outcome, runs, body) = (Outcome::NotStarted, Runs::default(), (Some(job), None));
        let contents = Mutex::new(Contents { papers, outcome, runs, body });
        Self(Arc::new(Parcel { key, interest, contents }))
    }

    pub(crate) fn interest(&self) -> &Interest {
        &self.0.interest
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

    /// Runs the job until it is over or pending, unless it has been cancelled. Says whether it is
    /// over. It never unwinds.
    pub(crate) fn run(
        &self,
        rest: &mut Rest,
        waker: &Waker,
        clock: &impl JobClock,
        worker: &Worker,
    ) -> bool {
        let (interest, mut contents) = (self.interest(), self.open());
        let Contents { papers: Papers { fence, span }, outcome, runs, body } = &mut *contents;
        if interest.has(Interest::CANCELLED) {
            *outcome = Outcome::Unwanted(body.clear(rest.take()));
            return true;
        }
        // It is taken, so that a job that has begun or is queued again gets through.
        if fence.take().is_some_and(|(fence, task)| fence.stops(task))
            && !interest.has(Interest::KEEP)
        {
            return true;
        }

        let start = clock.now();
        // A tracing subscriber is the user's code too.
        let result = catch(|| {
            let span = span.next();
            let _entered = span.enter();
            body.advance(rest, waker, interest)
        });
        let result = result.and_then(|advanced| advanced);
        let is_over = result.is_err() || rest.is_none();
        if is_over {
            interest.mark(Interest::OVER);
            *outcome = match result {
                // Dropping the result here keeps its cost out of the frame.
                Ok(()) if interest.has(Interest::DETACHED | Interest::CANCELLED) => {
                    Outcome::Unwanted(body.clear(None))
                }
                Ok(()) => Outcome::Value,
                Err(payload) => {
                    body.clear(rest.take());
                    Outcome::Panic(payload)
                }
            };
        }
        runs.add(Run { start, end: clock.now(), worker: worker.clone() });
        is_over
    }

    /// Lets a job start that has outlived its task.
    pub(crate) fn unfence(&self) {
        self.open().papers.fence = None;
    }

    /// Fails the job without running it any further.
    pub(crate) fn lose(self, why: &'static str) -> Self {
        self.open().body.clear(None);
        self.open().outcome = Outcome::Lost(why);
        self
    }

    pub(crate) fn take_outcome(&mut self) -> (Outcome, Runs) {
        let mut contents = self.open();
        (mem::take(&mut contents.outcome), mem::take(&mut contents.runs))
    }

    /// For a job whose outcome was `Value`, and whose closure returns a `T`.
    pub(crate) fn into_result<T: 'static>(mut self) -> T {
        let parcel = Arc::get_mut(&mut self.0).expect("a job that is settled has no receipt");
        let contents = parcel.contents.get_mut().unwrap_or_else(PoisonError::into_inner);
        let result = contents.body.result().downcast_mut::<Option<T>>();
        result.and_then(Option::take).expect("the job has a result of its type")
    }
}
