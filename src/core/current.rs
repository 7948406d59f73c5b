//! The executor that is ticking on this thread. When executors nest, it is the innermost.

use std::rc::Rc;

use super::Core;
use crate::base::Line;
use crate::base::scoped::{Scoped, scoped_thread_local};

scoped_thread_local!(CURRENT: Rc<Core>);

/// Makes `core` current while `during` runs.
#[inline]
pub(crate) fn enter<R>(core: Option<&Rc<Core>>, during: impl FnOnce() -> R) -> R {
    Scoped::set(&CURRENT, core, during)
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
    panic!(
        "`{name}` from {at} was polled outside a framewise task; await it in a future given to \
         `Executor::spawn` or `Executor::block_on`. {SECOND_COPY}"
    )
}

#[cold]
#[track_caller]
pub(crate) fn called_outside_task(name: &str, fix: &str) -> ! {
    panic!("`{name}` was called outside a framewise task; {fix}. {SECOND_COPY}")
}
