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
        Running { core: Rc<Core>, #[pin] future: F },
        Ended { core: Rc<Core>, result: Option<Result<F::Output, TaskError>> },
    }
}

impl<F: Future> Supervised<F> {
    #[inline(always)]
    pub(super) fn new(core: Rc<Core>, future: F) -> Self {
        Self::Running { core, future }
    }

    #[inline(always)]
    pub(super) fn core(self: Pin<&mut Self>) -> &Core {
        let (Stage::Running { core, .. } | Stage::Ended { core, .. }) = self.project();
        core
    }

    /// Gives the future a turn. It is ready once the future has been dropped.
    #[inline(always)]
    pub(super) fn step(mut self: Pin<&mut Self>, waker: &Waker) -> Poll<()> {
        let Stage::Running { core, future } = self.as_mut().project() else {
            return Poll::Ready(());
        };
        core.turn().set_waker(waker);
        let outcome = if core.turn().is_for_dropping() {
            None
        } else {
            match catch(|| future.poll(&mut Context::from_waker(waker))) {
                Ok(Poll::Pending) => return Poll::Pending,
                Ok(Poll::Ready(output)) => Some(Ok(output)),
                Err(payload) => Some(Err(payload)),
            }
        };
        let core = core.clone();
        self.end(&core, outcome);
        Poll::Ready(())
    }

    /// Drops the future, and keeps its result. With no `outcome`, it was cancelled.
    #[inline]
    fn end(mut self: Pin<&mut Self>, core: &Rc<Core>, outcome: Option<Result<F::Output, Payload>>) {
        let mut result = match outcome {
            Some(outcome) => outcome.map_err(|payload| core.task_panicked(payload)),
            None => Err(core.cancellation()),
        };
        match catch(|| self.set(Self::Ended { core: core.clone(), result: None })) {
            Ok(()) => {}
            // Only a task's first failure is reported.
            Err(payload) if has_failed(&result) => drop(dispose(payload)),
            Err(payload) => {
                drop(dispose(mem::replace(&mut result, Err(core.task_panicked(payload)))))
            }
        }
        if let Stage::Ended { result: place, .. } = self.project() {
            *place = Some(result);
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
        if core.is_result_wanted() {
            return result;
        }
        let failed = has_failed(&result);
        if let Some(error) = dispose(result).filter(|_| !failed) {
            core.fail_running_task(error);
        }
        Err(TaskError::CANCELLED)
    }
}

#[inline]
fn has_failed<T>(result: &Result<T, TaskError>) -> bool {
    result.as_ref().is_err_and(TaskError::is_panic)
}
