//! The executor that is ticking on this thread. When executors nest, it is the innermost.

use std::rc::Rc;

use super::Core;
use crate::base::Line;
use crate::base::scoped::{Scoped, scoped_thread_local};
use crate::pool::desk::Shift;

scoped_thread_local!(CURRENT: Rc<Core>);
// The executor whose running task is polling an `async` job, for want of workers.
scoped_thread_local!(HOST: Rc<Core>);

/// Makes `core` current while `during` runs.
#[inline]
pub(crate) fn enter<R>(core: Option<&Rc<Core>>, during: impl FnOnce() -> R) -> R {
    Scoped::set(&CURRENT, core, during)
}

/// Runs a job's code. It is in no task, wherever it runs, but its yields can find its `host`.
pub(crate) fn enter_job<R>(host: Option<&Rc<Core>>, during: impl FnOnce() -> R) -> R {
    Scoped::set(&HOST, host, || enter(None, during))
}

/// Calls `f` inside the task that is polling an `async` job on this thread, if there is one.
#[inline]
pub(crate) fn with_host<R>(f: impl FnOnce(&Rc<Core>) -> R) -> Option<R> {
    Scoped::with(&HOST, |host| host.map(|core| enter(Some(core), || f(core))))
}

/// Calls `f` with the executor whose budget the running code has to keep, as a task or as a job.
#[inline(always)]
pub(crate) fn with_task_or_host<R>(mut f: impl FnMut(&Rc<Core>) -> R) -> Option<R> {
    with_task(&mut f).or_else(|| with_host(f))
}

/// Whether the running code is that of an `async` job.
pub(crate) fn is_in_job() -> bool {
    with_host(|_| ()).or_else(|| Shift::with(|_| ())).is_some()
}

#[inline(always)]
pub(crate) fn with<R>(f: impl FnOnce(Option<&Rc<Core>>) -> R) -> R {
    Scoped::with(&CURRENT, f)
}

/// Calls `f` with the current executor, if one of its tasks is running.
#[inline(always)]
pub(crate) fn with_task<R>(f: impl FnOnce(&Rc<Core>) -> R) -> Option<R> {
    with(
        #[inline(always)]
        |core| match core {
            Some(core) if core.is_in_turn() => Some(f(core)),
            _ => None,
        },
    )
}

/// Whether one of `core`'s tasks is running, and not some nested executor's.
pub(crate) fn is_in_task_of(core: &Rc<Core>) -> bool {
    with_task(|current| Rc::ptr_eq(current, core)) == Some(true)
}

/// The other way to be outside a task. The second copy's thread-local is never set, so from there the
/// two cannot be told apart.
const SECOND_COPY: &str = "If this is in a task, a dynamic library may have its own copy of \
    framewise, as with hot reloading; create and run an executor in that library";

/// For a wait that was made at `at`, which need not be where it is polled.
#[cold]
#[track_caller]
pub(crate) fn polled_outside_task(name: &str, at: Line) -> ! {
    assert!(
        !is_in_job(),
        "`{name}` from {at} was polled in a job, which has no frames or game time; await it in the \
         task that awaits the job. A job can yield, and await other crates' futures"
    );
    panic!(
        "`{name}` from {at} was polled outside a framewise task; await it in a future given to \
         `Executor::spawn` or `Executor::block_on`. {SECOND_COPY}"
    )
}

#[cold]
#[track_caller]
pub(crate) fn called_outside_task(name: &str, fix: &str) -> ! {
    assert!(
        !is_in_job(),
        "`{name}` was called in a job, which is no task; call it in the task that awaits the job"
    );
    panic!("`{name}` was called outside a framewise task; {fix}. {SECOND_COPY}")
}
