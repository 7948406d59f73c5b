//! The `async-task` cell that holds a task's future, and how its waker finds the executor.
//!
//! A cell is never closed through `async-task`, which would abort the process if a destructor
//! panicked. Instead every task runs to completion: a cancelled one completes at its next turn, by
//! dropping the user's future under `catch`.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use super::slot::Handle;
use super::{Core, Message, Options, TaskKey, current};
use crate::policy::{Lane, Priority};
use crate::report::Line;
use crate::report::info::TaskInfo;
use crate::sys::inbox::Inbox;
use crate::task::error::{Payload, TaskError, catch, dispose};

pub(crate) type Runnable = async_task::Runnable<Address>;
pub(crate) type TaskCell<T> = async_task::Task<Result<T, TaskError>, Address>;

/// All that a waker on any thread needs. Keeping it out of the schedule function makes that
/// zero-sized, which spares `async-task` two atomic operations a wake.
pub(crate) struct Address {
    inbox: Arc<Inbox<Message>>,
    pub(super) key: TaskKey,
    rank: AtomicU8,
}

impl Address {
    pub(crate) fn set_priority(&self, priority: Priority) {
        self.rank.store(priority.rank(), Ordering::Relaxed);
    }
}

#[inline]
fn schedule(runnable: Runnable) {
    current::with(|core| {
        if let Some(core) = core.filter(|core| Arc::ptr_eq(&core.inbox, &runnable.metadata().inbox))
        {
            if core.fetching.get() {
                return core.fetched.set(Some(runnable));
            }
            if let Ok(mut state) = core.state.try_borrow_mut() {
                return state.woken(runnable);
            }
        }
        post(runnable);
    });
}

/// Always pushes, even during shutdown: dropping the runnable here would drop the future on the
/// wrong thread.
fn post(runnable: Runnable) {
    let address = runnable.metadata();
    let priority = Priority::ALL[usize::from(address.rank.load(Ordering::Relaxed))];
    address.inbox.clone().push(priority, Message::Wake(runnable));
}

impl Core {
    /// Starts a task. The caller owns its handle, and must end that with `State::release`.
    #[inline]
    pub(crate) fn spawn<F: Future + 'static>(
        &self,
        options: &Options,
        at: Line,
        future: F,
    ) -> Result<(TaskKey, TaskCell<F::Output>), TaskError> {
        let mut state = self.state.borrow_mut();
        let key = match state.vacancy(&options.scope) {
            Ok(key) => key,
            Err(error) => {
                drop(state);
                if let Some(failure) = dispose(future) {
                    self.fail(
                        TaskInfo::without_turns(options.name.clone(), at, options.priority),
                        failure,
                    );
                }
                return Err(error);
            }
        };
        let address = Address {
            inbox: self.inbox.clone(),
            key,
            rank: AtomicU8::new(options.priority.rank()),
        };
        let (runnable, cell) = async_task::Builder::new()
            .metadata(address)
            .spawn_local(move |_| Supervised { future: Some(future) }, schedule);
        state.register(runnable, options, at);
        drop(state);
        self.inbox.ring();
        Ok((key, cell))
    }

    /// Gets the runnable of a task that was queued without being woken. `None` means that another
    /// thread has just woken it, so the runnable will come through the inbox.
    #[inline]
    pub(super) fn fetch(&self, waker: &Waker) -> Option<Runnable> {
        self.fetching.set(true);
        waker.wake_by_ref();
        self.fetching.set(false);
        self.fetched.take()
    }

    /// Says whether the task is cancelled, and whether its slot still lacks its waker.
    #[inline]
    fn begin_poll(&self, waker: &Waker) -> (bool, bool) {
        let mut state = self.state.borrow_mut();
        state.turn.set_waker(waker);
        (state.turn.lane == Lane::Cleanup, state.turn.needs_waker)
    }

    fn keep_waker(&self, waker: &Waker) {
        let mut state = self.state.borrow_mut();
        let key = state.turn.key();
        state.tasks[key].waker = Some(waker.clone());
    }

    /// Says whether anybody wants the result.
    #[inline]
    fn end_poll(&self) -> bool {
        let mut state = self.state.borrow_mut();
        state.turn.marks.ended = true;
        state.tasks[state.turn.key()].handle != Handle::Gone
    }

    #[cold]
    fn task_panicked(&self, payload: Payload) -> TaskError {
        let reported = self.state.borrow_mut().is_resumed_panic(&payload);
        if !reported {
            self.fail_running_task(TaskError::describe(&payload));
        }
        TaskError::panic(payload)
    }

    #[cold]
    fn cancellation(&self) -> TaskError {
        self.state.borrow().cancellation()
    }
}

pin_project! {
    /// Runs a user's future so that no panic leaves it, not even one from a destructor.
    struct Supervised<F> {
        #[pin]
        future: Option<F>,
    }
}

impl<F: Future> Future for Supervised<F> {
    type Output = Result<F::Output, TaskError>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut future = self.project().future;
        current::with(|core| {
            let core = core.expect("only a tick runs a task");
            let (cancelled, needs_waker) = core.begin_poll(cx.waker());
            let mut result = match future.as_mut().as_pin_mut().filter(|_| !cancelled) {
                None => Err(core.cancellation()),
                Some(inner) => match catch(|| inner.poll(cx)) {
                    Ok(Poll::Pending) => {
                        if needs_waker {
                            core.keep_waker(cx.waker());
                        }
                        return Poll::Pending;
                    }
                    Ok(Poll::Ready(output)) => Ok(output),
                    Err(payload) => Err(core.task_panicked(payload)),
                },
            };

            // Only a task's first failure is reported.
            let failed = |result: &Self::Output| result.as_ref().is_err_and(TaskError::is_panic);
            match catch(|| future.set(None)) {
                Ok(()) => {}
                Err(payload) if failed(&result) => drop(dispose(payload)),
                Err(payload) => {
                    drop(dispose(std::mem::replace(&mut result, Err(core.task_panicked(payload)))))
                }
            }
            if core.end_poll() {
                return Poll::Ready(result);
            }
            let failed = failed(&result);
            if let Some(error) = dispose(result).filter(|_| !failed) {
                core.fail_running_task(error);
            }
            Poll::Ready(Err(TaskError::CANCELLED))
        })
    }
}
