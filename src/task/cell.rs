//! The `async-task` cell that holds a task's future, and the two ways to poll it.
//!
//! The cell provides the task's waker, joins wakes from any thread into one, and carries the result
//! to the handle. A first turn, and a turn after a wake, go through its `Runnable`. But a task that
//! only yielded has not been woken, and is polled in place through a pointer, with no atomic
//! operation.
//!
//! # Why this is sound
//!
//! 1. **A cell ends in one way only.** Its runnable is never dropped: `schedule` leaves it in the
//!    cell's own [`Address`]. Its `async_task::Task` is never dropped: [`Outlet`] detaches it. And
//!    while it has no runnable, it holds one of its own wakers. So `async-task` never closes it, and
//!    it ends when a run finds the future ready.
//! 2. **Only the one [`TaskCell`] runs or polls it**, by value. That type stays on its thread, and
//!    is given back only if the cell has not ended. So while there is a `TaskCell`, the allocation
//!    and the future are alive and nothing else refers to the future. That also keeps the future,
//!    which need not be `Send`, on its thread. If a `TaskCell` is dropped, the cell leaks.
//! 3. **The pointer to the future stays valid.** The future is pinned in the allocation, and is not
//!    `Unpin`, so the references that `async-task` makes to it do not claim to be unique. The
//!    pointer is also renewed in each run.
//! 4. **The pointer to the inbox is valid whenever `schedule` is called.** A caller that holds the
//!    runnable keeps the cell from ending, and until then the future holds the core that owns the
//!    inbox. `schedule` takes what it needs before it lets the runnable go.
//! 5. **Other threads touch only** `inbox`, `key` and the two atomics of the `Address`.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomPinned;
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use super::error::TaskError;
use super::slot::TaskKey;
use super::supervised::Supervised;
use crate::executor::{Core, Message, current};
use crate::policy::Priority;
use crate::sys::inbox::Inbox;
use crate::sys::sync::{AtomicPtr, AtomicU8, Ordering};

type Runnable = async_task::Runnable<Address>;

/// The cell's metadata. Keeping this out of `schedule` makes that zero-sized, which spares
/// `async-task` two atomic operations a wake.
struct Address {
    inbox: NonNull<Arc<Inbox<Message>>>,
    key: TaskKey,
    rank: AtomicU8,
    /// The runnable, from a wake until the next turn. A cell has at most one, so whoever takes it
    /// cannot race with the next store.
    runnable: AtomicPtr<()>,
    /// Set by the first run that leaves the future pending.
    future: Cell<Option<NonNull<dyn InPlace>>>,
}

// SAFETY: wakers take it to other threads, and point 5 of the module's docs says why they may.
unsafe impl Send for Address {}
// SAFETY: likewise.
unsafe impl Sync for Address {}

impl Address {
    #[inline(always)]
    fn belongs_to(&self, core: &Core) -> bool {
        ptr::eq(self.inbox.as_ptr(), core.inbox())
    }
}

/// Once this has returned, the executor's thread may end the cell and free it.
#[inline(always)]
fn leave_in_cell(runnable: Runnable) {
    let place = &raw const runnable.metadata().runnable;
    let raw = runnable.into_raw().as_ptr();
    // SAFETY: the runnable keeps the allocation alive until it is taken, which follows this store.
    let place = unsafe { &*place };
    if cfg!(framewise_loom) {
        // `async-task`'s state orders this after the store that took the last runnable out. Loom
        // cannot see that, and would let the two land in either order; a swap tells it.
        place.swap(raw, Ordering::Release);
    } else {
        place.store(raw, Ordering::Release);
    }
}

#[inline]
fn schedule(runnable: Runnable) {
    current::with(|core| match core.filter(|core| runnable.metadata().belongs_to(core)) {
        Some(core) => {
            let key = runnable.metadata().key;
            leave_in_cell(runnable);
            core.woken(key);
        }
        None => post(runnable),
    });
}

fn post(runnable: Runnable) {
    let address = runnable.metadata();
    let priority = Priority::ALL[usize::from(address.rank.load(Ordering::Relaxed))];
    // SAFETY: point 4 of the module's docs. The `Arc` itself is never written to.
    let (inbox, key) = (unsafe { address.inbox.as_ref() }.clone(), address.key);
    leave_in_cell(runnable);
    inbox.push(priority, Message::Wake(key));
}

/// Asks the processor for the cache lines of a `T`, and does not wait for them.
#[inline(always)]
pub(crate) fn prefetch<T>(place: *const T) {
    const LINE: usize = 64;
    for line in (0..size_of::<T>() + LINE - 1).step_by(LINE) {
        let _address = place.cast::<i8>().wrapping_add(line.min(size_of::<T>() - 1));
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has the instruction. It is a hint, valid for any address.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
        }
    }
}

/// What passes between a [`TaskCell`] and the inside of one run.
#[derive(Default)]
pub(crate) struct RunNotes {
    must_drop: Cell<bool>,
    /// Where the future is after the run or, with `None`, that the cell has ended and may be freed.
    future: Cell<Option<NonNull<dyn InPlace>>>,
}

/// The right to poll one task's future.
pub(crate) struct TaskCell(NonNull<Address>);

pub(crate) enum Turned {
    Pending(TaskCell),
    /// The future is gone, and the handle has the result.
    Ended,
    /// The future is gone, but another thread is just waking the task. The cell needs one more turn
    /// when that wake has arrived.
    Ending(TaskCell),
}

impl TaskCell {
    /// It runs no user code.
    #[inline(always)]
    pub(crate) fn new<F: Future + 'static>(
        core: &Rc<Core>,
        key: TaskKey,
        priority: Priority,
        future: F,
    ) -> (Self, Outlet<F::Output>) {
        let address = Address {
            inbox: NonNull::from(core.inbox()),
            key,
            rank: AtomicU8::new(priority.rank()),
            runnable: AtomicPtr::new(ptr::null_mut()),
            future: Cell::new(None),
        };
        let task = Supervised::new(core.clone(), future);
        let build = |_: &Address| InCell { task, pinned: PhantomPinned };
        // SAFETY: the future and its output are `'static`, and stay on this thread by points 1 and 2
        // of the module's docs. `schedule` is a plain function. The address has nothing to drop.
        let (runnable, task) = unsafe {
            async_task::Builder::new().metadata(address).spawn_unchecked(build, schedule)
        };
        let cell = Self(NonNull::from(runnable.metadata()));
        leave_in_cell(runnable);
        (cell, Outlet(Some(task)))
    }

    #[inline(always)]
    fn address(&self) -> &Address {
        // SAFETY: point 2 of the module's docs.
        unsafe { self.0.as_ref() }
    }

    /// Whether it is new, or has been woken since its last turn began.
    #[inline(always)]
    pub(crate) fn is_woken(&self) -> bool {
        !self.address().runnable.load(Ordering::Relaxed).is_null()
    }

    /// Starts to bring the cell, and the beginning of its future, into the cache.
    #[inline(always)]
    pub(crate) fn prefetch(&self) {
        prefetch(self.0.as_ptr().cast::<[u8; 256]>());
    }

    /// Chooses the queue of the inbox for wakes from outside a tick.
    pub(crate) fn set_priority(&self, priority: Priority) {
        self.address().rank.store(priority.rank(), Ordering::Relaxed);
    }

    /// Polls the future.
    #[inline(always)]
    pub(crate) fn turn(self, core: &Core) -> Turned {
        if self.is_woken() {
            return self.run(core);
        }
        self.poll_in_place().map_or_else(|cell| cell.run(core), Turned::Pending)
    }

    /// Drops the future of a cancelled task.
    pub(crate) fn last_turn(self, core: &Core) -> Turned {
        match self.address().future.get() {
            // SAFETY: points 2 and 3 of the module's docs.
            Some(mut future) => unsafe { Pin::new_unchecked(future.as_mut()) }.drop_in_place(),
            // Only a run can reach a future that has never been polled.
            None => core.run_notes().must_drop.set(true),
        }
        self.run(core)
    }

    /// The first half of a `turn` of a task that has not been woken. An error gives the cell back
    /// because the future is not pending, and `run` has to follow.
    #[inline(always)]
    pub(crate) fn poll_in_place(self) -> Result<Self, Self> {
        let Some(mut future) = self.address().future.get() else { return Err(self) };
        // SAFETY: points 2 and 3 of the module's docs.
        match unsafe { Pin::new_unchecked(future.as_mut()) }.poll_in_place() {
            Poll::Pending => Ok(self),
            Poll::Ready(()) => Err(self),
        }
    }

    pub(crate) fn run(self, core: &Core) -> Turned {
        let address = self.address();
        assert!(address.belongs_to(core), "only its own core hears how a run went");
        let Some(raw) = NonNull::new(address.runnable.load(Ordering::Acquire)) else {
            return Turned::Ending(self);
        };
        address.runnable.store(ptr::null_mut(), Ordering::Relaxed);
        // SAFETY: `leave_in_cell` stored it from `into_raw`, and it has just been taken out.
        unsafe { Runnable::from_raw(raw) }.run();
        let Some(future) = core.run_notes().future.take() else { return Turned::Ended };
        self.address().future.set(Some(future));
        Turned::Pending(self)
    }
}

trait InPlace {
    /// Once it is ready, it has woken the cell, so that a run can end it.
    fn poll_in_place(self: Pin<&mut Self>) -> Poll<()>;
    /// Drops the user's future, and wakes the cell likewise.
    fn drop_in_place(self: Pin<&mut Self>);
}

pin_project! {
    struct InCell<F: Future> {
        #[pin]
        task: Supervised<F>,
        #[pin]
        pinned: PhantomPinned,
    }
}

impl<F: Future> InPlace for InCell<F> {
    fn poll_in_place(self: Pin<&mut Self>) -> Poll<()> {
        self.project().task.step_in_place()
    }

    fn drop_in_place(self: Pin<&mut Self>) {
        self.project().task.end_in_place(None);
    }
}

impl<F: Future + 'static> Future for InCell<F> {
    type Output = Result<F::Output, TaskError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        // SAFETY: nothing is moved out of it.
        let future = NonNull::from(unsafe { self.as_mut().get_unchecked_mut() });
        let mut this = self.project();
        if this.task.as_mut().core().run_notes().must_drop.take() {
            this.task.as_mut().end(None);
        }
        if this.task.as_mut().step(cx.waker()).is_ready() {
            return Poll::Ready(this.task.result());
        }
        this.task.core().run_notes().future.set(Some(future));
        Poll::Pending
    }
}

/// The handle's end of a cell, where the result comes out.
pub(crate) struct Outlet<T>(Option<async_task::Task<Result<T, TaskError>, Address>>);

impl<T> Outlet<T> {
    /// Whether the cell has ended, or this has been detached.
    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.0.as_ref().is_none_or(async_task::Task::is_finished)
    }

    #[inline]
    pub(crate) fn is_attached(&self) -> bool {
        self.0.is_some()
    }

    /// Takes the result, or else leaves `waker` to be woken when there is one.
    #[inline]
    pub(crate) fn take(&mut self, waker: &Waker) -> Option<Result<T, TaskError>> {
        let Poll::Ready(result) = Pin::new(self.0.as_mut()?).poll(&mut Context::from_waker(waker))
        else {
            return None;
        };
        self.detach();
        Some(result)
    }

    /// Gives up the result, which must not have come yet. Says whether there was one to give up.
    #[inline]
    pub(crate) fn detach(&mut self) -> bool {
        self.0.take().map(async_task::Task::detach).is_some()
    }
}

impl<T> Drop for Outlet<T> {
    #[inline]
    fn drop(&mut self) {
        self.detach();
    }
}
