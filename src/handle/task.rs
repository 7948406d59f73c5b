//! The handle to a task.

use std::error::Error;
use std::fmt;
use std::mem::{self, ManuallyDrop};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker, ready};

use futures::future::FusedFuture;

use crate::base::error::{TaskError, catch, dispose};
use crate::base::{Line, Priority};
use crate::core::schedule::Predecessor;
use crate::core::tasks::cell::Outlet;
use crate::core::tasks::options::Options;
use crate::core::tasks::slot::{TaskKey, TaskRef};
use crate::core::turn::gate::{Cause, Gate};
use crate::core::{Core, current};

/// Owns a task, and gives its result. **Dropping it cancels the task.**
///
/// A cancelled task passes no further framewise await. Its future is dropped in this or a later
/// tick, inside the budget. Use [`detach`](Self::detach) to let it run on, or keep the handle in the
/// thing that the task works for, so that they end together.
///
/// ```
/// # let mut executor = framewise::Executor::new();
/// let route = executor.spawn(async { vec![1, 2, 3] });
/// let length = executor.block_on(async { route.await.map(|route| route.len()) });
/// assert_eq!(length.unwrap(), 3);
/// ```
///
/// # Cancel safety
///
/// Awaiting `&mut task` and giving up loses nothing: the result stays in the task.
#[must_use = "dropping a `Task` cancels it; call `detach` to let it run on"]
pub struct Task<T> {
    stage: Stage<T>,
    gate: Gate,
    /// `detach_then`, from where `T` was known to be `'static`, so that its callers need not know.
    detach_with: fn(Self, Inspect<T>),
}

type Inspect<T> = fn(Result<T, TaskError>) -> Option<TaskError>;

enum Stage<T> {
    Spawned(Claim<T>),
    /// It never started, because its group or its executor was gone.
    Rejected(TaskError),
    /// `true` if the task had returned.
    Taken(bool),
}

/// The handle's hold on a task's cell and slot.
struct Claim<T> {
    outlet: Outlet<T>,
    hold: Hold,
}

struct Hold {
    core: Rc<Core>,
    key: TaskKey,
}

impl<T> Claim<T> {
    #[inline]
    fn try_take(&mut self) -> Option<Result<T, TaskError>> {
        if self.outlet.is_finished() { self.outlet.take(Waker::noop()) } else { None }
    }

    /// Gives up the result, and `cancels` the task or not.
    #[inline(always)]
    fn let_go(self, cancels: bool) {
        if self.outlet.is_finished() {
            return self.drop_result();
        }
        let Self { outlet, hold } = self;
        drop(outlet);
        if cancels {
            hold.core.cancel(hold.key);
        }
    }

    #[inline(never)]
    fn drop_result(mut self) {
        if let Some(result) = self.try_take() {
            let reported = result.is_err();
            self.report(dispose(result).filter(|_| !reported));
        }
    }

    fn report(&self, failure: Option<TaskError>) {
        failure.into_iter().for_each(|error| self.hold.core.fail_task(self.hold.key, error));
    }
}

impl Drop for Hold {
    #[inline(always)]
    fn drop(&mut self) {
        self.core.release(self.key);
    }
}

impl<T> Drop for Task<T> {
    #[inline]
    fn drop(&mut self) {
        if let Stage::Spawned(claim) = mem::replace(&mut self.stage, Stage::Taken(false)) {
            claim.let_go(true);
        }
    }
}

impl<T> Task<T> {
    #[inline]
    pub(crate) fn start<F>(core: &Rc<Core>, options: &Options, at: Line, future: F) -> Self
    where
        F: Future<Output = T> + 'static,
        T: 'static,
    {
        let stage = match core.spawn(options, at, future) {
            Ok((key, outlet)) => {
                Stage::Spawned(Claim { outlet, hold: Hold { core: core.clone(), key } })
            }
            Err(error) => Stage::Rejected(error),
        };
        Self { stage, gate: at.into(), detach_with: |task, inspect| task.detach_then(inspect) }
    }

    /// Lets the task run on without a handle. It still ends with its group or its executor.
    ///
    /// A panic reaches the failure hook, but a result is dropped unseen. For a task that returns a
    /// `Result`, see [`detach_and_report`](Self::detach_and_report).
    #[inline(always)]
    pub fn detach(self) {
        if let Stage::Spawned(claim) = self.into_stage() {
            claim.let_go(false);
        }
    }

    /// With no call of a destructor, a task that is spawned and detached never has to be in memory.
    #[inline(always)]
    fn into_stage(self) -> Stage<T> {
        let mut task = ManuallyDrop::new(self);
        task.gate.leave();
        mem::replace(&mut task.stage, Stage::Taken(false))
    }

    /// Returns whether the task has ended and its future has been dropped.
    pub fn is_finished(&self) -> bool {
        match &self.stage {
            Stage::Spawned(claim) => claim.outlet.is_finished(),
            Stage::Rejected(_) | Stage::Taken(_) => true,
        }
    }

    /// Takes the result without waiting. Returns `None` before the task has ended, and after the
    /// result has been taken.
    pub fn try_take(&mut self) -> Option<Result<T, TaskError>> {
        if !self.is_finished() {
            return None;
        }
        self.gate.leave();
        let result = match mem::replace(&mut self.stage, Stage::Taken(false)) {
            Stage::Spawned(mut claim) => claim.try_take()?,
            Stage::Rejected(error) => Err(error),
            taken @ Stage::Taken(_) => {
                self.stage = taken;
                return None;
            }
        };
        self.stage = Stage::Taken(result.is_ok());
        Some(result)
    }

    /// Changes the task's priority, and that of the jobs that it has queued (to at most `High`).
    ///
    /// Tasks that it has spawned keep theirs. A branch that waits for a frame or a timer inside a
    /// `FuturesUnordered` is woken once more at the old priority.
    pub fn set_priority(&self, priority: Priority) {
        if let Stage::Spawned(claim) = &self.stage {
            claim.hold.core.set_task_priority(claim.hold.key, priority);
        }
    }

    /// Cancels the task as dropping the handle would, but keeps the handle.
    ///
    /// The handle is ready once the task's future has been dropped, with a cancelled [`TaskError`].
    /// If the task has ended already, this does nothing, and its result stays.
    ///
    /// ```
    /// # let mut executor = framewise::Executor::new();
    /// let cutscene = executor.spawn(std::future::pending::<()>());
    /// cutscene.cancel();
    /// assert!(executor.block_on(cutscene).unwrap_err().is_cancelled()); // it has cleaned up
    /// ```
    pub fn cancel(&self) {
        if let Stage::Spawned(claim) = &self.stage {
            claim.hold.core.cancel(claim.hold.key);
        }
    }

    pub(super) fn task_ref(&self) -> Option<TaskRef> {
        let Stage::Spawned(claim) = &self.stage else { return None };
        Some(claim.hold.core.task_ref(claim.hold.key))
    }

    /// What a task of `core` that replaces this one has to wait for.
    pub(super) fn as_predecessor(&self, core: &Rc<Core>) -> Predecessor {
        match &self.stage {
            Stage::Spawned(Claim { hold, .. }) if Rc::ptr_eq(&hold.core, core) => {
                Predecessor::Task(hold.key)
            }
            stage => Predecessor::Gone { has_returned: matches!(stage, Stage::Taken(true)) },
        }
    }

    /// Detaches the task, and passes its result to `then`. Any failure that `then` returns, or a
    /// panic in it, is reported as the task's.
    pub(crate) fn detach_then(
        self,
        then: impl FnOnce(Result<T, TaskError>) -> Option<TaskError> + 'static,
    ) where
        T: 'static,
    {
        let mut claim = match self.into_stage() {
            Stage::Spawned(claim) => claim,
            Stage::Rejected(error) => return drop(then(Err(error))),
            Stage::Taken(_) => return,
        };
        let (core, key, finished) =
            (claim.hold.core.clone(), claim.hold.key, claim.outlet.is_finished());
        let watcher = move || {
            let Some(result) = claim.try_take() else { return };
            claim.report(
                catch(|| then(result)).unwrap_or_else(|payload| Some(TaskError::consume(payload))),
            );
        };
        if finished { watcher() } else { core.watch(key, Box::new(watcher)) }
    }
}

impl<E: Into<Box<dyn Error>>> Task<Result<(), E>> {
    /// Detaches the task, and passes an `Err` that it returns to the
    /// [failure hook](crate::Builder::on_failure). So a system can use `?` and still be heard.
    ///
    /// ```
    /// # let mut executor = framewise::Executor::new();
    /// async fn load_level() -> Result<(), std::num::ParseIntError> {
    ///     let _width: u32 = "wide".parse()?;
    ///     Ok(())
    /// }
    /// executor.spawn(load_level()).detach_and_report();
    /// assert_eq!(executor.run_for(std::time::Duration::MAX).failures, 1);
    /// ```
    pub fn detach_and_report(self) {
        (self.detach_with)(self, |result| {
            Some(TaskError::error(result.ok()?.err()?.into().to_string()))
        });
    }
}

impl<T> Future for Task<T> {
    type Output = Result<T, TaskError>;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        if let Stage::Spawned(Claim { outlet, hold }) = &mut this.stage
            && !outlet.is_finished()
        {
            // Only this thread can finish the task, so this just leaves the waker.
            outlet.take(cx.waker());
            if current::is_in_task_of(&hold.core) {
                hold.core.await_task(hold.key);
            }
            return this.gate.wait_if_in_task();
        }
        let cause = this.task_ref().map_or(Cause::Plain, |task| Cause::Result(task.serial));
        ready!(this.gate.pass_if_in_task(cx, cause));
        Poll::Ready(
            this.try_take()
                .expect("a `Task` was awaited after its result had been taken; take it only once"),
        )
    }
}

impl<T> FusedFuture for Task<T> {
    fn is_terminated(&self) -> bool {
        matches!(self.stage, Stage::Taken(_))
    }
}

impl<T> fmt::Debug for Task<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("spawned_at", &format_args!("{}", self.gate.at()))
            .field("finished", &self.is_finished())
            .finish()
    }
}
