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

    /// Polls the future with the task's own waker, or else with the one that it has kept. Once the
    /// future has been dropped, it is ready with any such waker.
    #[inline(always)]
    pub(super) fn step(mut self: Pin<&mut Self>, given: Option<&Waker>) -> Poll<Option<Waker>> {
        let Stage::Running { core, waker: kept, future } = self.as_mut().project() else {
            return Poll::Ready(None);
        };
        let waker = given.or(kept.as_ref()).expect("the first turn was given a waker");
        core.turn().set_waker(waker);
        match catch(|| poll(future, waker)) {
            Ok(Poll::Pending) => {
                if let Some(given) = given {
                    kept.get_or_insert_with(|| given.clone());
                }
                Poll::Pending
            }
            Ok(Poll::Ready(output)) => Poll::Ready(self.end(Some(Ok(output)))),
            Err(payload) => Poll::Ready(self.end(Some(Err(payload)))),
        }
    }

    /// Drops the future, keeps its result, and returns its waker. With no `outcome`, it was cancelled.
    #[inline(always)]
    pub(super) fn end(
        mut self: Pin<&mut Self>,
        outcome: Option<Result<F::Output, Payload>>,
    ) -> Option<Waker> {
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

/// Apart, so that there is one copy of the future's code, and `catch` around it costs nothing.
#[inline(never)]
fn poll<F: Future>(future: Pin<&mut F>, waker: &Waker) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(waker))
}

#[inline]
fn has_failed<T>(result: &Result<T, TaskError>) -> bool {
    result.as_ref().is_err_and(TaskError::is_panic)
}
