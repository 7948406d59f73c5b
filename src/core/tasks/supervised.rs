//! Runs a user's future so that no panic leaves it, not even one from a destructor.
//!
//! `async-task` would abort the process if a destructor panicked. So a cancelled task is not closed
//! through it, but gets one last turn in which its future is dropped here.

use std::marker::PhantomPinned;
use std::mem::{self, ManuallyDrop};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use crate::base::error::{Payload, TaskError, catch, dispose};
use crate::core::Core;

/// What a task leaves for its handle. With the error boxed, that of a task with no output is one
/// word, which `async-task` moves in a register.
pub(crate) type TaskResult<T> = Result<T, Box<TaskError>>;

/// A [`Supervised`] future of any type.
pub(crate) trait AnyFuture {
    /// Polls the future, whose panic passes through. It is ready once the future has been dropped.
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()>;
    /// Drops a future that has had a `panic`, or else has been cancelled.
    fn abort(self: Pin<&mut Self>, panic: Option<Payload>);
}

/// [`AnyFuture::poll`], with a panic caught.
#[inline(always)]
pub(crate) fn poll_caught(
    mut task: Pin<&mut (impl AnyFuture + ?Sized)>,
    cx: &mut Context<'_>,
) -> Poll<()> {
    catch(|| task.as_mut().poll(cx)).unwrap_or_else(|panic| {
        task.abort(Some(panic));
        Poll::Ready(())
    })
}

pin_project! {
    // With the core in each variant, the enum needs no room for a tag. The thread's current executor
    // would not do: this code is compiled with the future, perhaps into a dynamic library.
    #[project = Stage]
    pub(crate) enum Supervised<F: Future> {
        // The cell keeps a pointer to it, so it is never `Unpin`.
        Running { core: Rc<Core>, #[pin] future: F, #[pin] pinned: PhantomPinned },
        // The cell always takes the result.
        Ended { core: Rc<Core>, result: ManuallyDrop<TaskResult<F::Output>> },
    }
}

impl<F: Future> AnyFuture for Supervised<F> {
    /// Never inlined, so that there is one copy of the future's code, and `catch` around it is free.
    #[inline(never)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if let Stage::Running { future, .. } = self.as_mut().project() {
            let output = ready!(future.poll(cx));
            self.end(Ok(output));
        }
        Poll::Ready(())
    }

    #[cold]
    fn abort(mut self: Pin<&mut Self>, panic: Option<Payload>) {
        if let Stage::Running { core, .. } = self.as_mut().project() {
            let error = panic.map_or_else(|| core.cancellation(), |it| core.task_panicked(it));
            self.end(Err(Box::new(error)));
        }
    }
}

impl<F: Future> Supervised<F> {
    #[inline(always)]
    pub(crate) fn new(core: Rc<Core>, future: F) -> Self {
        Self::Running { core, future, pinned: PhantomPinned }
    }

    /// It takes no `&self`, which would end the borrows that a suspended future has of itself.
    #[inline(always)]
    pub(crate) fn core(self: Pin<&mut Self>) -> &Rc<Core> {
        let (Stage::Running { core, .. } | Stage::Ended { core, .. }) = self.project();
        core
    }

    /// Drops the future, and keeps its result.
    #[inline(never)]
    fn end(mut self: Pin<&mut Self>, result: TaskResult<F::Output>) {
        let ended =
            Self::Ended { core: self.as_mut().core().clone(), result: ManuallyDrop::new(result) };
        // The new stage is written even if dropping the old one panics.
        if let Err(payload) = catch(|| self.set(ended)) {
            self.destructor_panicked(payload);
        }
    }

    #[cold]
    fn destructor_panicked(self: Pin<&mut Self>, payload: Payload) {
        let (core, result) = self.result();
        // Only a task's first failure is reported.
        if has_failed(result) {
            dispose(payload);
        } else {
            dispose(mem::replace(&mut **result, Err(Box::new(core.task_panicked(payload)))));
        }
    }

    /// Once the future has been dropped.
    #[inline(always)]
    pub(super) fn result(
        self: Pin<&mut Self>,
    ) -> (&Core, &mut ManuallyDrop<TaskResult<F::Output>>) {
        let Stage::Ended { core, result } = self.project() else {
            unreachable!("the future has ended")
        };
        (core, result)
    }
}

/// A result, for the handle. If there is none, one whose destructor may panic is dropped here, where
/// that can be reported.
#[inline(always)]
pub(super) fn for_handle<T>(core: &Core, result: TaskResult<T>) -> TaskResult<T> {
    match result {
        Ok(output) if !mem::needs_drop::<T>() => Ok(output),
        result => unless_unwanted(core, result),
    }
}

#[inline(never)]
fn unless_unwanted<T>(core: &Core, result: TaskResult<T>) -> TaskResult<T> {
    if result.as_ref().is_err_and(|error| error.is_cancelled()) || core.is_result_wanted() {
        return result;
    }
    let failed = has_failed(&result);
    if let Some(error) = dispose(result).filter(|_| !failed) {
        core.fail_running_task(error);
    }
    Err(Box::new(TaskError::CANCELLED))
}

#[inline]
fn has_failed<T>(result: &TaskResult<T>) -> bool {
    result.as_ref().is_err_and(|error| error.is_panic())
}
