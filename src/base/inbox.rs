//! The one way in from other threads, and from this one between ticks.

use std::time::Duration;

use event_listener::Event;

use super::sync;
use super::{PerPriority, Priority, PrioritySet};
use crate::base::collections::Fifo;
use crate::base::error::{catch, dispose};
use crate::base::sync::{AtomicU8, Mutex, Ordering, lock};

/// Tells a sleeping game loop that a tick is needed.
pub(crate) type Bell = Box<dyn Fn() + Send + Sync>;

struct Mail<M> {
    /// The priorities that have messages.
    occupied: PrioritySet,
    /// The executor's thread is blocked in `wait`.
    blocked: bool,
    /// The executor is between ticks, and the bell has not rung since the last.
    bell_armed: bool,
    closed: bool,
    queues: PerPriority<Fifo<M>>,
}

impl<M> Mail<M> {
    fn push(&mut self, priority: Priority, message: M) {
        self.queues[priority].push(message);
        self.occupied.set(priority, true);
    }

    fn pop(&mut self, priority: Priority) -> Option<M> {
        let message = self.queues[priority].pop();
        self.occupied.set(priority, !self.queues[priority].is_empty());
        message
    }
}

pub(crate) struct Inbox<M> {
    /// A copy of `Mail::occupied` that a tick can check between turns without the lock. A stale
    /// value only delays: every decision to sleep is made under the lock.
    occupied: AtomicU8,
    mail: Mutex<Mail<M>>,
    arrived: Event,
    bell: Option<Bell>,
}

impl<M> Inbox<M> {
    pub(crate) fn new(bell: Option<Bell>) -> Self {
        let mail = Mail {
            occupied: PrioritySet::default(),
            blocked: false,
            bell_armed: true,
            closed: false,
            queues: PerPriority::default(),
        };
        Self { mail: Mutex::new(mail), occupied: AtomicU8::new(0), arrived: Event::new(), bell }
    }

    /// Adds a message that the executor is sure to take, even while it shuts down.
    pub(crate) fn push(&self, priority: Priority, message: M) {
        self.deliver(lock(&self.mail), priority, message);
    }

    /// Adds a message, or gives it back if the executor is shutting down or gone.
    pub(crate) fn offer(&self, priority: Priority, message: M) -> Result<(), M> {
        let mail = lock(&self.mail);
        if mail.closed {
            return Err(message);
        }
        self.deliver(mail, priority, message);
        Ok(())
    }

    fn deliver(&self, mut mail: sync::MutexGuard<'_, Mail<M>>, priority: Priority, message: M) {
        mail.push(priority, message);
        self.occupied.store(mail.occupied.0, Ordering::Relaxed);
        let blocked = std::mem::take(&mut mail.blocked);
        let ring = std::mem::take(&mut mail.bell_armed);
        drop(mail);
        if blocked {
            self.arrived.notify(1);
        }
        if ring {
            self.sound_bell();
        }
    }

    #[inline]
    pub(crate) fn occupied(&self) -> PrioritySet {
        PrioritySet(self.occupied.load(Ordering::Relaxed))
    }

    /// The oldest message of `priority`, and how many are behind it.
    pub(crate) fn pop(&self, priority: Priority) -> Option<(M, usize)> {
        if !self.occupied().contains(priority) {
            return None;
        }
        let mut mail = lock(&self.mail);
        let message = mail.pop(priority)?;
        self.occupied.store(mail.occupied.0, Ordering::Relaxed);
        Some((message, mail.queues[priority].len()))
    }

    pub(crate) fn len(&self) -> usize {
        self.occupied().iter().map(|priority| lock(&self.mail).queues[priority].len()).sum()
    }

    /// Blocks until there is a message, or for at most `timeout`. It may return early.
    pub(crate) fn wait(&self, timeout: Option<Duration>) {
        let listener = self.arrived.listen();
        let mut mail = lock(&self.mail);
        if mail.occupied.is_empty() {
            mail.blocked = true;
            drop(mail);
            sync::block(listener, timeout);
        }
    }

    /// Refuses further offers, and silences the bell.
    pub(crate) fn close(&self) {
        let mut mail = lock(&self.mail);
        (mail.closed, mail.bell_armed) = (true, false);
    }

    pub(crate) fn begin_tick(&self) {
        if self.bell.is_some() {
            lock(&self.mail).bell_armed = false;
        }
    }

    /// Arms the bell, or rings it for messages that came too late for the tick.
    pub(crate) fn end_tick(&self) {
        if self.bell.is_some() {
            let mut mail = lock(&self.mail);
            let missed = !mail.occupied.is_empty();
            mail.bell_armed = !missed && !mail.closed;
            if missed && !mail.closed {
                drop(mail);
                self.sound_bell();
            }
        }
    }

    /// Rings the bell, if it is armed, for work that did not come through the inbox.
    #[inline]
    pub(crate) fn ring(&self) {
        if self.bell.is_some() && std::mem::take(&mut lock(&self.mail).bell_armed) {
            self.sound_bell();
        }
    }

    /// The caller may be a worker or a waker, which a panic must not take down. The panic hook has
    /// already shown the message.
    fn sound_bell(&self) {
        if let Some(bell) = &self.bell {
            dispose(catch(bell));
        }
    }
}
