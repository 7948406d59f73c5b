//! The `async-task` cell that holds a task's future, and the two ways to poll it.
//!
//! The cell provides the task's waker, joins wakes from any thread into one, and carries the result
//! to the handle. A first turn, and a turn after a wake, go through its `Runnable`. But a task that
//! only yielded has not been woken, and is polled in place through a pointer, with no atomic
//! operation.
//!
//! # Why this is sound
//!
//! 1. **A cell ends in one way only.** Its runnable is never dropped: `schedule` turns it into a
//!    pointer, and notes that in the cell's own [`Address`]. Its `async_task::Task` is never dropped:
//!    [`Outlet`] detaches it. And while it has no runnable, it holds one of its own wakers. So
//!    `async-task` never closes it, and it ends when a run finds the future ready.
//! 2. **Only the one [`TaskCell`] runs or polls it**, by value. That type stays on its thread, and
//!    is given back only if the cell has not ended. So while there is a `TaskCell`, the allocation
//!    and the future are alive and nothing else refers to the future. That also keeps the future,
//!    which need not be `Send`, on its thread. If a `TaskCell` is dropped, the cell leaks.
//! 3. **The pointer to the future stays valid.** The future is pinned in the allocation, and is not
//!    `Unpin`, so the references that `async-task` makes to it do not claim to be unique. No
//!    shared reference to it is ever made. The pointer is also renewed in each run.
//! 4. **The pointer to the inbox is valid whenever `schedule` is called.** A caller that holds the
//!    runnable keeps the cell from ending, and until then the future holds the core that owns the
//!    inbox. `schedule` takes what it needs before it lets the runnable go.
//! 5. **Other threads touch only** `inbox`, `key` and the two atomics of the `Address`. One of them
//!    may drop it, but by then the kept waker has gone, and there is nothing to drop.
//! 6. **The address lives as long as the allocation.** `async-task` keeps a task's metadata with it,
//!    and hands out only shared references to that. All that changes there is in an atomic or a cell.

#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use super::supervised::Supervised;
use crate::base::Priority;
use crate::base::error::TaskError;
use crate::base::inbox::Inbox;
use crate::base::sync::{AtomicPtr, AtomicU8, Ordering};
use crate::core::tasks::slot::TaskKey;
use crate::core::tasks::supervised::{AnyFuture, TaskResult, for_handle, poll_caught};
use crate::core::{Core, Message, current};

type Runnable = async_task::Runnable<Address>;

/// The cell's metadata. Keeping this out of `schedule` makes that zero-sized, which spares
/// `async-task` two atomic operations a wake.
struct Address {
    inbox: NonNull<Arc<Inbox<Message>>>,
    key: TaskKey,
    rank: AtomicU8,
    /// The runnable, from a wake until the next turn, and otherwise null. A cell has at most one, so
    /// whoever takes it cannot race with the next store.
    runnable: AtomicPtr<()>,
    /// Set by the first run that leaves the future pending, so a task that ends at once never pays
    /// for it. Only the `TaskCell` looks at it.
    kept: UnsafeCell<Option<Kept>>,
}

/// What it takes to poll a future in place.
struct Kept {
    future: NonNull<dyn AnyFuture>,
    waker: Waker,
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

/// Once this has returned, the executor's thread may end the cell and free it. The pointer is for a
/// [`TaskCell`].
#[inline(always)]
fn leave_in_cell(runnable: Runnable) -> NonNull<Address> {
    let address = NonNull::from(runnable.metadata());
    let raw = runnable.into_raw().as_ptr();
    // SAFETY: the runnable keeps the allocation alive until it is taken, which follows this store.
    let place = unsafe { &(*address.as_ptr()).runnable };
    if cfg!(framewise_loom) {
        // `async-task`'s state orders this after the store that took the last runnable out. Loom
        // cannot see that, and would let the two land in either order; a swap tells it.
        place.swap(raw, Ordering::Release);
    } else {
        place.store(raw, Ordering::Release);
    }
    address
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

/// What a run is for.
#[derive(Clone, Copy, Default, PartialEq)]
enum Order {
    /// To poll a future whose cell has not kept a waker.
    #[default]
    Start,
    Resume,
    /// To end the cell. Only a run can drop a future that has never been polled.
    Drop,
}

/// What passes between a [`TaskCell`] and the inside of one run.
#[derive(Default)]
pub(crate) struct RunNotes {
    order: Cell<Order>,
    /// Where the future is after the run or, with `None`, that the cell has ended and may be freed.
    future: Cell<Option<NonNull<dyn AnyFuture>>>,
    /// For the cell to keep, after a `Start` that has left the future pending.
    waker: Cell<Option<Waker>>,
    /// The addresses of the data and the vtable of the waker that the task is being polled with.
    own: Cell<[usize; 2]>,
}

#[inline]
fn identity(waker: &Waker) -> [usize; 2] {
    [waker.data().addr(), ptr::from_ref(waker.vtable()).addr()]
}

impl RunNotes {
    #[inline]
    fn set_own(&self, waker: &Waker) {
        self.own.set(identity(waker));
    }

    /// Whether `waker` is the running task's own. If it says no by mistake, that only costs a wake.
    #[inline]
    pub(crate) fn is_own(&self, waker: &Waker) -> bool {
        self.own.get() == identity(waker)
    }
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
            kept: UnsafeCell::new(None),
        };
        let core = core.clone();
        let build = |_: &Address| InCell { task: Supervised::new(core, future) };
        // SAFETY: the future and its output are `'static`, and stay on this thread by points 1 and 2
        // of the module's docs. `schedule` is a plain function. For the address, see point 5.
        let (runnable, task) = unsafe {
            async_task::Builder::new().metadata(address).spawn_unchecked(build, schedule)
        };
        (Self(leave_in_cell(runnable)), Outlet(Some(task)))
    }

    #[inline(always)]
    fn kept(&mut self) -> &mut Option<Kept> {
        // SAFETY: points 2 and 5 of the module's docs.
        unsafe { &mut *self.address().kept.get() }
    }

    /// The future and its waker, once it has been left pending.
    #[inline(always)]
    fn in_place(&mut self) -> Option<(Pin<&mut dyn AnyFuture>, &Waker)> {
        let Kept { future, waker } = self.kept().as_mut()?;
        // SAFETY: points 2 and 3 of the module's docs.
        Some((unsafe { Pin::new_unchecked(future.as_mut()) }, waker))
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
        self.poll_in_place(core).map_or_else(|cell| cell.end_cell(core), Turned::Pending)
    }

    /// Drops the future of a cancelled task.
    pub(crate) fn last_turn(mut self, core: &Core) -> Turned {
        if let Some((future, waker)) = self.in_place() {
            core.run_notes().set_own(waker);
            future.abort(None);
        }
        self.end_cell(core)
    }

    /// The first half of a `turn` of a task that has not been woken. An error gives the cell back
    /// because the future is not pending, and `finish` has to follow.
    #[inline(always)]
    fn poll_in_place(mut self, core: &Core) -> Result<Self, Self> {
        let Some((future, waker)) = self.in_place() else { return Err(self) };
        core.run_notes().set_own(waker);
        if poll_caught(future, &mut Context::from_waker(waker)).is_pending() {
            Ok(self)
        } else {
            Err(self)
        }
    }

    /// The second half, for a future that has been dropped in place.
    #[inline(never)]
    fn end_cell(mut self, core: &Core) -> Turned {
        // Only a run can end the cell, and only a wake leads to one.
        self.kept().take().into_iter().for_each(|kept| kept.waker.wake());
        self.run_to(core, Order::Drop)
    }

    /// The turn of a task that has been woken.
    #[inline(always)]
    fn run(mut self, core: &Core) -> Turned {
        let order = if self.kept().is_some() { Order::Resume } else { Order::Start };
        self.run_to(core, order)
    }

    #[inline(always)]
    fn run_to(mut self, core: &Core, order: Order) -> Turned {
        let (address, notes) = (self.address(), core.run_notes());
        assert!(address.belongs_to(core), "only its own core hears how a run went");
        let Some(runnable) = NonNull::new(address.runnable.load(Ordering::Acquire)) else {
            return Turned::Ending(self);
        };
        address.runnable.store(ptr::null_mut(), Ordering::Relaxed);
        notes.order.set(order);
        // A run that unwound must not leave its future to be taken for this one's.
        notes.future.set(None);
        // SAFETY: `leave_in_cell` had the pointer from `into_raw`, and it has just been taken out.
        unsafe { Runnable::from_raw(runnable) }.run();

        let Some(future) = notes.future.take() else {
            // Only a kept waker has held the allocation until now.
            return if order == Order::Resume { self.drop_waker() } else { Turned::Ended };
        };
        match self.kept() {
            Some(kept) => kept.future = future,
            None => self.keep(future, notes),
        }
        Turned::Pending(self)
    }

    #[inline(never)]
    fn keep(&mut self, future: NonNull<dyn AnyFuture>, notes: &RunNotes) {
        let waker = notes.waker.take().expect("a first run leaves its waker");
        *self.kept() = Some(Kept { future, waker });
    }

    #[inline(never)]
    fn drop_waker(mut self) -> Turned {
        let kept = self.kept().take();
        drop(kept);
        Turned::Ended
    }
}

pin_project! {
    struct InCell<F: Future> {
        #[pin]
        task: Supervised<F>,
    }
}

impl<F: Future + 'static> Future for InCell<F> {
    type Output = TaskResult<F::Output>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut task = self.project().task;
        let core = task.as_mut().core();
        core.run_notes().set_own(cx.waker());
        let order = core.run_notes().order.get();
        if order == Order::Drop {
            task.as_mut().abort(None);
        }
        // The future could put another waker in a context that it is given.
        if poll_caught(task.as_mut(), &mut Context::from_waker(cx.waker())).is_ready() {
            let (core, result) = task.result();
            // SAFETY: only this takes it, and `async-task` never polls a future again that was ready.
            return Poll::Ready(for_handle(core, unsafe { ManuallyDrop::take(result) }));
        }
        // SAFETY: nothing is moved out of it.
        let future = NonNull::from(unsafe { task.as_mut().get_unchecked_mut() });
        let notes = task.core().run_notes();
        notes.future.set(Some(future));
        if order == Order::Start {
            notes.waker.set(Some(cx.waker().clone()));
        }
        Poll::Pending
    }
}

/// The handle's end of a cell, where the result comes out.
pub(crate) struct Outlet<T>(Option<async_task::Task<TaskResult<T>, Address>>);

impl<T> Outlet<T> {
    /// Whether the cell has ended, or this has been detached.
    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.0.as_ref().is_none_or(async_task::Task::is_finished)
    }

    /// Takes the result, or else leaves `waker` to be woken when there is one.
    #[inline]
    pub(crate) fn take(&mut self, waker: &Waker) -> Option<Result<T, TaskError>> {
        let Poll::Ready(result) = Pin::new(self.0.as_mut()?).poll(&mut Context::from_waker(waker))
        else {
            return None;
        };
        self.detach();
        Some(result.map_err(|error| *error))
    }

    /// Gives up the result, which must not have come yet.
    #[inline(always)]
    fn detach(&mut self) {
        self.0.take().into_iter().for_each(async_task::Task::detach);
    }
}

impl<T> Drop for Outlet<T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.detach();
    }
}
