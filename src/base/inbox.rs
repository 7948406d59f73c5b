//! The one way in from other threads, and from this one between ticks.
//!
//! A sender may lose its core while it holds the lock, so the executor only ever tries the lock. If
//! that fails, it acts as if there were no mail, and the sender announces all of it afterwards.

use std::time::Duration;

use event_listener::Event;

use super::{PerPriority, Priority, PrioritySet};
use crate::base::collections::Fifo;
use crate::base::error::{catch, dispose};
use crate::base::sync::{self, AtomicU8, HAS_THREADS, Mutex, MutexGuard, Ordering, lock};

/// Tells a sleeping game loop that a tick is needed.
pub(crate) type Bell = Box<dyn Fn() + Send + Sync>;

/// The flags that are a [`PrioritySet`] of the announced mail. One that is set in vain is cleared by
/// the next look at the mail.
const OCCUPIED: u8 = 0b1111;
/// A tick is running, or the bell has rung since the last.
const QUIET: u8 = 1 << 4;
/// The executor's thread is not blocked in `wait`.
const AWAKE: u8 = 1 << 5;
/// It is set under the lock.
const CLOSED: u8 = 1 << 6;

#[derive(Default)]
struct Mail<Q> {
    /// The priorities that have messages.
    occupied: PrioritySet,
    queues: PerPriority<Q>,
}

type Locked<'a, M> = MutexGuard<'a, Mail<Fifo<M>>>;

pub(crate) struct Inbox<M> {
    /// In one word, so that a sender and an executor that is going to sleep cannot miss each other.
    flags: AtomicU8,
    mail: Mutex<Mail<Fifo<M>>>,
    arrived: Event,
    bell: Option<Bell>,
}

impl<M> Inbox<M> {
    pub(crate) fn new(bell: Option<Bell>) -> Self {
        let mail = Mutex::new(Mail::default());
        Self { flags: AtomicU8::new(AWAKE), mail, arrived: Event::new(), bell }
    }

    /// Adds a message that the executor is sure to take, even while it shuts down.
    pub(crate) fn push(&self, priority: Priority, message: M) {
        self.deliver(lock(&self.mail), priority, message);
    }

    /// Adds a message, or gives it back if the executor is shutting down or gone.
    pub(crate) fn offer(&self, priority: Priority, message: M) -> Result<(), M> {
        let mail = lock(&self.mail);
        if self.is_closed() {
            return Err(message);
        }
        self.deliver(mail, priority, message);
        Ok(())
    }

    fn deliver(&self, mut mail: Locked<'_, M>, priority: Priority, message: M) {
        mail.queues[priority].push(message);
        mail.occupied.set(priority, true);
        let occupied = mail.occupied.0;
        drop(mail);
        let before = self.set(occupied | QUIET | AWAKE);
        if before & AWAKE == 0 {
            self.arrived.notify(1);
        }
        self.sound_bell(before);
    }

    #[inline]
    pub(crate) fn occupied(&self) -> PrioritySet {
        PrioritySet(self.flags.load(Ordering::Relaxed) & OCCUPIED)
    }

    /// The oldest message of `priority`, and how many are behind it.
    pub(crate) fn pop(&self, priority: Priority) -> Option<(M, usize)> {
        if !self.occupied().contains(priority) {
            return None;
        }
        self.look(|mail| {
            let (message, behind) = (mail.queues[priority].pop(), mail.queues[priority].len());
            mail.occupied.set(priority, behind > 0);
            Some((message?, behind))
        })?
    }

    pub(crate) fn len(&self) -> usize {
        if self.occupied().is_empty() {
            return 0;
        }
        self.look(|mail| mail.queues.iter().map(Fifo::len).sum()).unwrap_or(0)
    }

    /// Calls `read`, unless a sender keeps the lock. A shutdown has no deadline, and waits for it.
    fn look<R>(&self, read: impl FnOnce(&mut Mail<Fifo<M>>) -> R) -> Option<R> {
        let mut mail = match sync::lock_soon(&self.mail) {
            Some(mail) => mail,
            None if self.is_closed() => lock(&self.mail),
            None => {
                // Whoever has the lock after this has yet to announce the mail.
                self.clear(OCCUPIED);
                sync::lock_soon(&self.mail)?
            }
        };
        let result = read(&mut mail);
        let (shown, occupied) = (self.occupied().0, mail.occupied.0);
        if shown & !occupied != 0 {
            self.clear(shown & !occupied);
        }
        if occupied & !shown != 0 {
            self.set(occupied);
        }
        Some(result)
    }

    /// Blocks until there is a message, or for at most `timeout`. It may return early.
    pub(crate) fn wait(&self, timeout: Option<Duration>) {
        if HAS_THREADS {
            let listener = self.arrived.listen();
            if self.clear(AWAKE) & OCCUPIED == 0 {
                sync::block(listener, timeout);
            }
            self.set(AWAKE);
        }
    }

    /// Refuses further offers, and silences the bell.
    pub(crate) fn close(&self) {
        let mail = lock(&self.mail);
        self.set(CLOSED | mail.occupied.0);
    }

    pub(crate) fn begin_tick(&self) {
        if self.bell.is_some() {
            self.set(QUIET);
        }
    }

    /// Arms the bell, or rings it for messages that came too late for the tick.
    pub(crate) fn end_tick(&self) {
        if self.bell.is_some() && self.clear(QUIET) & OCCUPIED != 0 {
            self.ring();
        }
    }

    /// Rings the bell, if it is armed, for work that did not come through the inbox.
    #[inline]
    pub(crate) fn ring(&self) {
        if self.bell.is_some() {
            self.sound_bell(self.set(QUIET));
        }
    }

    /// For the one who has just set `QUIET`, with the flags from `before` that.
    fn sound_bell(&self, before: u8) {
        if let Some(bell) = self.bell.as_ref().filter(|_| before & (QUIET | CLOSED) == 0) {
            // The caller may be a worker or a waker, which a panic must not take down. The panic
            // hook has already shown the message.
            dispose(catch(bell));
        }
    }

    fn is_closed(&self) -> bool {
        self.flags.load(Ordering::Relaxed) & CLOSED != 0
    }

    /// Returns the flags from before.
    fn set(&self, flags: u8) -> u8 {
        self.flags.fetch_or(flags, Ordering::AcqRel)
    }

    /// Returns the flags from before.
    fn clear(&self, flags: u8) -> u8 {
        self.flags.fetch_and(!flags, Ordering::AcqRel)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_sender_that_stalls_with_the_lock_holds_up_no_tick_and_then_announces_all_the_mail() {
        let (bell, rung) = mpsc::channel();
        let inbox = Inbox::new(Some(Box::new(move || bell.send(()).unwrap())));
        inbox.begin_tick();
        inbox.push(Priority::High, "earlier");

        let stalled = lock(&inbox.mail);
        assert_eq!(inbox.pop(Priority::High), None);
        assert!(inbox.occupied().is_empty(), "the tick does not keep trying");
        inbox.wait(Some(Duration::ZERO));
        inbox.end_tick();
        assert_eq!((inbox.len(), rung.try_iter().count()), (0, 0));

        inbox.deliver(stalled, Priority::Low, "stalled");
        assert_eq!((inbox.len(), rung.try_iter().count()), (2, 1));
        let mail = [Priority::High, Priority::Low].map(|priority| inbox.pop(priority));
        assert_eq!(mail, [Some(("earlier", 0)), Some(("stalled", 0))]);
    }
}
