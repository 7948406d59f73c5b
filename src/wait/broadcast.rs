//! An event that any number of tasks can wait for.

mod chain;
mod listener;

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::mem;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use chain::Cursor;
use futures::future::FusedFuture;
use futures::stream::{FusedStream, Stream};
use listener::{Audience, Listener};

use super::debug_wait;

/// An event with a value, which any number of tasks can wait for. Clones are the same event.
///
/// No listener misses a value by running late, so this suits a door that opens or a blow that lands,
/// where a flag that is true for one frame would reach only the tasks that ran in that frame.
///
/// ```
/// use framewise::{Broadcast, Executor};
///
/// let mut executor = Executor::new();
/// let opened = Broadcast::new();
/// let guard = executor.spawn(opened.wait());
/// opened.emit("north gate");
/// assert_eq!(executor.block_on(guard).unwrap(), Some("north gate"));
/// ```
///
/// Once every clone has been dropped, waits give `None` and subscriptions end, after what has been
/// emitted.
pub struct Broadcast<T>(Rc<Source<T>>);

struct Source<T> {
    /// Where the next value goes for subscriptions.
    end: RefCell<Cursor<T>>,
    /// Where it goes for waits. They need only that one, and must not keep later values alive.
    next: RefCell<Rc<OnceCell<T>>>,
    audience: Rc<Audience>,
}

impl<T> Drop for Source<T> {
    fn drop(&mut self) {
        self.audience.close();
    }
}

impl<T: Clone + 'static> Broadcast<T> {
    /// Creates an event that nobody listens to yet.
    pub fn new() -> Self {
        let (end, next, audience) = Default::default();
        Self(Rc::new(Source { end, next, audience }))
    }

    /// Gives `value` to every wait and subscription that exists now.
    ///
    /// It returns at once however many listen: ticks wake them, inside the budget. It may be called
    /// outside a task. A value is freed when its last listener has passed it.
    pub fn emit(&self, value: T) {
        let Source { end, next, audience } = &*self.0;
        let (has_waits, has_subscriptions) =
            (Rc::strong_count(&next.borrow()) > 1, end.borrow().is_shared());
        let (for_waits, for_subscriptions) = match (has_waits, has_subscriptions) {
            (false, false) => return,
            (true, false) => (Some(value), None),
            (false, true) => (None, Some(value)),
            (true, true) => (Some(value.clone()), Some(value)),
        };
        let _passed = for_subscriptions.map(|value| end.borrow_mut().append(value));
        let _filled = for_waits.map(|value| {
            let cell = mem::take(&mut *next.borrow_mut());
            cell.get_or_init(|| value);
            cell
        });
        audience.wake_all();
    }

    /// Waits for the first value that is emitted after this call, even if that is before the wait is
    /// first polled. It gives `None` if there will be none.
    ///
    /// A loop of these misses what is emitted between them. [`subscribe`](Self::subscribe) does not.
    ///
    /// # Cancel safety
    ///
    /// Awaiting `&mut wait` and giving up loses nothing. Dropping it loses the value for this
    /// listener only.
    ///
    /// # Panics
    ///
    /// If the wait is polled outside a task.
    #[track_caller]
    pub fn wait(&self) -> BroadcastWait<T> {
        let listener = Listener::new(self.0.audience.clone());
        BroadcastWait { value: Some(self.0.next.borrow().clone()), listener }
    }

    /// Gives every value that is emitted after this call, in order.
    ///
    /// Values are kept until it has taken them, so one that is not read, as in a paused task, holds
    /// all that are emitted meanwhile. If a value's `Clone` panics in a read, the next read goes on
    /// after that value.
    ///
    /// # Cancel safety
    ///
    /// Giving up on `next()` loses no value.
    ///
    /// # Panics
    ///
    /// If the stream is polled outside a task.
    #[track_caller]
    pub fn subscribe(&self) -> Subscription<T> {
        let listener = Listener::new(self.0.audience.clone());
        Subscription { cursor: Some(self.0.end.borrow().clone()), listener }
    }
}

impl<T> Clone for Broadcast<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Clone + 'static> Default for Broadcast<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Broadcast<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Broadcast").finish_non_exhaustive()
    }
}

/// The future of [`Broadcast::wait`].
#[must_use = "a wait does nothing unless it is awaited"]
pub struct BroadcastWait<T> {
    /// `None` once it has finished.
    value: Option<Rc<OnceCell<T>>>,
    listener: Listener,
}

impl<T: Clone> Future for BroadcastWait<T> {
    type Output = Option<T>;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let Self { value, listener } = self.get_mut();
        let has_come = value.as_ref().is_none_or(|cell| cell.get().is_some());
        ready!(listener.poll("Broadcast::wait", cx, has_come));
        Poll::Ready(value.take().and_then(|cell| Rc::unwrap_or_clone(cell).into_inner()))
    }
}

impl<T: Clone> FusedFuture for BroadcastWait<T> {
    fn is_terminated(&self) -> bool {
        self.value.is_none()
    }
}

debug_wait!(BroadcastWait<T>, listener.gate());

/// The stream of [`Broadcast::subscribe`].
#[must_use = "a stream does nothing unless it is polled"]
pub struct Subscription<T> {
    /// `None` once it has ended.
    cursor: Option<Cursor<T>>,
    listener: Listener,
}

impl<T: Clone> Subscription<T> {
    /// Takes the next value if it has been emitted. It never waits, and may be called outside a task.
    ///
    /// It does not check the budget, so a system can handle all of a frame's values in one step.
    /// `next().now_or_never()` cannot do that: it also gives nothing when the task's time is up.
    ///
    /// ```
    /// let hits = framewise::Broadcast::new();
    /// let mut heard = hits.subscribe();
    /// hits.emit(3);
    /// hits.emit(4);
    ///
    /// let mut health = 10;
    /// while let Some(damage) = heard.try_recv() {
    ///     health -= damage;
    /// }
    /// assert_eq!(health, 3);
    /// ```
    ///
    /// # Panics
    ///
    /// If the value's `Clone` panics. The next read goes on after that value.
    pub fn try_recv(&mut self) -> Option<T> {
        let cursor = self.cursor.as_mut().filter(|cursor| cursor.has_value())?;
        self.listener.give_up();
        cursor.advance()
    }
}

impl<T: Clone> Stream for Subscription<T> {
    type Item = T;

    #[track_caller]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let this = self.get_mut();
        let Some(cursor) = &mut this.cursor else { return Poll::Ready(None) };
        ready!(this.listener.poll("Broadcast::subscribe", cx, cursor.has_value()));
        let value = cursor.advance();
        this.cursor.take_if(|_| value.is_none());
        Poll::Ready(value)
    }
}

impl<T: Clone> FusedStream for Subscription<T> {
    fn is_terminated(&self) -> bool {
        self.cursor.is_none()
    }
}

debug_wait!(Subscription<T>, listener.gate());
