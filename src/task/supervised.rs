//! Runs a user's future so that no panic leaves it, not even one from a destructor.
//!
//! `async-task` would abort the process if a destructor panicked. So a cancelled task is not closed
//! through it, but gets one last turn in which its future is dropped here.

use std::mem;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use super::error::{Payload, TaskError, catch, dispose};
use crate::executor::Core;

type Outcome<F> = Result<<F as Future>::Output, Payload>;

pin_project! {
    // With the core in each variant, the enum needs no room for a tag.
    #[project = Stage]
    pub(super) enum Supervised<F: Future> {
        // The waker is kept from the first `Pending` on, so a task that ends at once never pays for it.
        Running { core: Rc<Core>, waker: Option<Waker>, #[pin] future: F },
        Ended { core: Rc<Core>, result: Option<Result<F::Output, TaskError>> },
    }
}

impl<F: Future> Supervised<F> {
    #[inline(always)]
    pub(super) fn new(core: Rc<Core>, future: F) -> Self {
        Self::Running { core, waker: None, future }
    }

    #[inline(always)]
    pub(super) fn core(self: Pin<&mut Self>) -> &Core {
        let (Stage::Running { core, .. } | Stage::Ended { core, .. }) = self.project();
        core
    }

    /// Polls the future in a run, which has given it the task's `waker`. It is ready once the future
    /// has been dropped.
    #[inline(always)]
    pub(super) fn step(mut self: Pin<&mut Self>, waker: &Waker) -> Poll<()> {
        let Stage::Running { core, waker: kept, future } = self.as_mut().project() else {
            return Poll::Ready(());
        };
        let Poll::Ready(outcome) = poll_caught(core, future, waker) else {
            kept.get_or_insert_with(|| waker.clone());
            return Poll::Pending;
        };
        self.end(Some(outcome));
        Poll::Ready(())
    }

    /// `step` with the waker that it has kept, which it wakes once it is ready.
    #[inline(always)]
    pub(super) fn step_in_place(mut self: Pin<&mut Self>) -> Poll<()> {
        let Stage::Running { core, waker: Some(waker), future } = self.as_mut().project() else {
            return Poll::Ready(());
        };
        poll_caught(core, future, waker).map(|outcome| self.end_in_place(Some(outcome)))
    }

    /// `end` outside a run. It wakes the task, so that a run can end the cell.
    #[inline(never)]
    pub(super) fn end_in_place(self: Pin<&mut Self>, outcome: Option<Outcome<F>>) {
        self.end(outcome).into_iter().for_each(Waker::wake);
    }

    /// Drops the future, keeps its result, and returns its waker. With no `outcome`, it was cancelled.
    #[inline(always)]
    pub(super) fn end(mut self: Pin<&mut Self>, outcome: Option<Outcome<F>>) -> Option<Waker> {
        let Stage::Running { core, waker, .. } = self.as_mut().project() else { return None };
        let (core, waker) = (core.clone(), waker.take());
        let result = match outcome {
            Some(outcome) => outcome.map_err(|payload| core.task_panicked(payload)),
            None => Err(core.cancellation()),
        };
        // The new stage is written even if dropping the old one panics.
        if let Err(payload) = catch(|| self.set(Self::Ended { core, result: Some(result) })) {
            self.destructor_panicked(payload);
        }
        waker
    }

    #[cold]
    fn destructor_panicked(self: Pin<&mut Self>, payload: Payload) {
        let Stage::Ended { core, result: Some(result) } = self.project() else {
            unreachable!("the future has just ended")
        };
        // Only a task's first failure is reported.
        if has_failed(result) {
            dispose(payload);
        } else {
            dispose(mem::replace(result, Err(core.task_panicked(payload))));
        }
    }

    /// The result for the handle, after `step` has been ready. If there is no handle, the result is
    /// dropped here, where a panic can be reported.
    #[inline]
    pub(super) fn result(self: Pin<&mut Self>) -> Result<F::Output, TaskError> {
        let Stage::Ended { core, result } = self.project() else {
            unreachable!("the future has ended")
        };
        let result = result.take().expect("a cell ends once");
        if (result.is_ok() && !mem::needs_drop::<F::Output>()) || core.is_result_wanted() {
            return result;
        }
        let failed = has_failed(&result);
        if let Some(error) = dispose(result).filter(|_| !failed) {
            core.fail_running_task(error);
        }
        Err(TaskError::CANCELLED)
    }
}

#[inline(always)]
fn poll_caught<F: Future>(core: &Core, future: Pin<&mut F>, waker: &Waker) -> Poll<Outcome<F>> {
    core.turn().set_waker(waker);
    catch(|| poll(future, waker)).map_or_else(|panic| Poll::Ready(Err(panic)), |it| it.map(Ok))
}

/// Apart, so that there is one copy of the future's code, and `catch` around it costs nothing.
#[inline(never)]
fn poll<F: Future>(future: Pin<&mut F>, waker: &Waker) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(waker))
}

#[inline]
fn has_failed<T>(result: &Result<T, TaskError>) -> bool {
    result.as_ref().is_err_and(TaskError::is_panic)
}
