//! A limit on how many tasks may do something at once.

mod permits;

use std::fmt;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures::future::FusedFuture;
use permits::{Permits, WaiterKey};

use super::debug_wait;
use crate::core::priorities::Link;
use crate::core::tasks::followers::FollowerKey;
use crate::core::turn::gate::{Cause, Gate};
use crate::core::{Core, current};

/// Limits how many tasks may do something at once, such as hold a mesh that waits for upload. Clones
/// share the same permits.
///
/// Waiters are admitted by their tasks' priorities at that moment, and then in the order they came.
/// One that is paused is passed over, and keeps its place for when it is resumed.
///
/// ```
/// use framewise::{Semaphore, spawn_blocking};
///
/// async fn stream_chunk(meshes: Semaphore) {
///     let _permit = meshes.acquire().await; // held until the mesh has been uploaded
///     let mesh = spawn_blocking(|| vec![0_u8; 1_024]).await;
///     println!("upload {} bytes", mesh.len());
/// }
/// # framewise::Executor::new().block_on(stream_chunk(Semaphore::new(24)));
/// ```
///
/// A cancelled task gives its permit back though its job may still be running. To prevent that, see
/// [`Job::holding`](crate::Job::holding).
///
/// A waiter inside [`expedite`](crate::expedite) lends its priority to the tasks that took the permits.
#[derive(Clone)]
pub struct Semaphore(Rc<Permits>);

impl Semaphore {
    /// Creates a semaphore with so many `permits`.
    pub fn new(permits: usize) -> Self {
        Self(Rc::new(Permits::new(permits)))
    }

    /// Waits for a permit. It takes its place in the queue when it is first polled.
    ///
    /// # Cancel safety
    ///
    /// Dropping the wait gives up its place, and loses no permit. Do drop one that you no longer
    /// poll, as after it has lost a `select_biased!`: when its turn comes, a permit is kept for it.
    ///
    /// # Panics
    ///
    /// If the wait is polled outside a task.
    #[track_caller]
    pub fn acquire(&self) -> Acquire {
        Acquire {
            gate: Gate::new(),
            permits: self.0.clone(),
            place: None,
            stamp: None,
            done: false,
        }
    }

    /// Takes a permit if one is [available](Self::available). It never overtakes a waiter.
    pub fn try_acquire(&self) -> Option<Permit> {
        (self.available() > 0).then(|| Permit::take(&self.0))
    }

    /// Returns how many permits are neither held nor set aside for a waiter.
    pub fn available(&self) -> usize {
        self.0.available()
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore").field("available", &self.available()).finish_non_exhaustive()
    }
}

/// One of a [`Semaphore`]'s permits. Dropping it gives it back.
#[must_use = "dropping a `Permit` gives it back"]
pub struct Permit {
    permits: Rc<Permits>,
    /// From the semaphore to the task that took it.
    _link: Option<Link>,
}

impl Permit {
    fn take(permits: &Rc<Permits>) -> Self {
        permits.take();
        let link = current::with_task(|core| permits.with_link(core, Link::to_running_task));
        Self { permits: permits.clone(), _link: link }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.permits.give_back();
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit").finish_non_exhaustive()
    }
}

/// The future of [`Semaphore::acquire`].
#[must_use = "a wait does nothing unless it is awaited"]
pub struct Acquire {
    gate: Gate,
    permits: Rc<Permits>,
    place: Option<Place>,
    stamp: Option<u64>,
    done: bool,
}

/// A place in the queue, and its tie to the task that polled it last.
struct Place {
    waiter: WaiterKey,
    core: Rc<Core>,
    follower: FollowerKey,
    /// From the task to the semaphore, once it has had to wait.
    link: Option<Link>,
}

impl Acquire {
    /// Takes or keeps a place in the queue, for the running task. Says whether a permit waits for it.
    fn queue(&mut self, core: &Rc<Core>, cx: &Context<'_>) -> bool {
        let waiter = self.place.as_ref().map_or_else(|| self.permits.add(), |place| place.waiter);
        let is_tied = |place: &Place| {
            Rc::ptr_eq(&place.core, core) && core.follows_running_task(place.follower)
        };
        if !self.place.as_ref().is_some_and(is_tied) {
            let follower = core.follow(self.permits.clone(), waiter.cast());
            if let Some(old) =
                self.place.replace(Place { waiter, core: core.clone(), follower, link: None })
            {
                old.core.unfollow(old.follower);
            }
        }
        let is_called =
            self.permits.queue(waiter, core.priority(), core.group(), cx.waker().clone());
        if let Some(place) = self.place.as_mut().filter(|_| !is_called) {
            self.permits.with_link(core, |semaphore| semaphore.awaited_through(&mut place.link));
        }
        is_called
    }

    fn leave(&mut self) {
        if let Some(Place { waiter, core, follower, .. }) = self.place.take() {
            core.unfollow(follower);
            self.permits.remove(waiter);
        }
    }
}

impl Future for Acquire {
    type Output = Permit;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Permit> {
        let this = self.get_mut();
        assert!(
            !this.done,
            "an `Acquire` was awaited after it had given its permit; call `acquire` again"
        );
        Gate::in_task("Semaphore::acquire", this.gate.at(), |core| {
            let cause = Cause::Event(*this.stamp.get_or_insert_with(|| core.stamp()));
            if this.place.is_none() && this.permits.available() > 0 {
                if this.gate.pass(core, cx, cause).is_pending() {
                    this.queue(core, cx);
                    return Poll::Pending;
                }
            } else if this.queue(core, cx) {
                ready!(this.gate.pass(core, cx, cause));
            } else {
                return this.gate.wait(core);
            }
            // In this order, so that leaving does not call another waiter to the same permit.
            let permit = Permit::take(&this.permits);
            this.leave();
            this.done = true;
            Poll::Ready(permit)
        })
    }
}

impl FusedFuture for Acquire {
    fn is_terminated(&self) -> bool {
        self.done
    }
}

impl Drop for Acquire {
    fn drop(&mut self) {
        self.leave();
    }
}

debug_wait!(Acquire, gate);
