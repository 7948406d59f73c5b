//! A semaphore's free permits, and the queue for them.
//!
//! The best waiters, as many as there are free permits, are *called*: they are woken, and each takes
//! a permit when the gate lets it. Until then, a better waiter can take its place.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::Waker;

use crate::base::Priority;
use crate::base::collections::{Arena, Key};
use crate::core::Core;
use crate::core::groups::node::GroupNode;
use crate::core::priorities::Link;
use crate::core::tasks::followers::{Follow, News};
use crate::core::turn::gate::wake;

/// How many paused waiters one call passes over. Beyond that it calls one all the same, and a tick
/// finds it paused.
const MAX_SKIPS: usize = 16;

pub(super) type WaiterKey = Key<Waiter>;
/// The rank of a waiter's priority, and its number in the order of arrival.
type Order = (u8, u64);

pub(super) struct Waiter {
    order: Order,
    /// `None` until it has been polled.
    group: Option<Rc<GroupNode>>,
    /// `None` once it has been woken.
    waker: Option<Waker>,
}

/// A waiter that is in neither map is paused or has lost its task, and queues again when polled.
#[derive(Default)]
struct Queue {
    free: usize,
    waiters: Arena<Waiter>,
    called: BTreeMap<Order, WaiterKey>,
    waiting: BTreeMap<Order, WaiterKey>,
    arrivals: u64,
}

impl Queue {
    /// Says whether it was queued.
    fn unqueue(&mut self, key: WaiterKey) -> bool {
        let order = self.waiters[key].order;
        self.called.remove(&order).or_else(|| self.waiting.remove(&order)).is_some()
    }

    fn requeue(&mut self, key: WaiterKey, priority: Priority) {
        self.waiters[key].order.0 = priority.rank();
        self.waiting.insert(self.waiters[key].order, key);
    }

    /// Makes the called waiters the best ones again, after one change.
    fn call_best(&mut self, wakers: &mut Vec<Waker>) {
        let mut skips = 0;
        while let Some((&order, &key)) = self.waiting.first_key_value() {
            let is_full = self.called.len() >= self.free;
            if is_full && self.called.last_key_value().is_none_or(|(&worst, _)| worst < order) {
                return;
            }
            self.waiting.pop_first();
            let waiter = &mut self.waiters[key];
            wakers.extend(waiter.waker.take());
            if skips < MAX_SKIPS && waiter.group.as_ref().is_some_and(|group| group.is_stopped()) {
                skips += 1;
                continue;
            }
            if is_full {
                self.waiting.extend(self.called.pop_last());
            }
            self.called.insert(order, key);
        }
    }
}

pub(super) struct Permits {
    queue: RefCell<Queue>,
    /// What waiters lend passes through this to the holders, on the executor that used it last.
    link: RefCell<Option<Link>>,
}

impl Permits {
    pub(super) fn new(free: usize) -> Self {
        Self { queue: RefCell::new(Queue { free, ..Queue::default() }), link: RefCell::default() }
    }

    pub(super) fn with_link<R>(&self, core: &Rc<Core>, then: impl FnOnce(&Link) -> R) -> R {
        then(Link::relay(&mut self.link.borrow_mut(), core))
    }

    pub(super) fn available(&self) -> usize {
        let queue = self.queue.borrow();
        queue.free - queue.called.len()
    }

    fn change<R>(&self, change: impl FnOnce(&mut Queue) -> R) -> R {
        let (mut queue, mut wakers) = (self.queue.borrow_mut(), Vec::new());
        let result = change(&mut queue);
        queue.call_best(&mut wakers);
        drop(queue);
        wakers.into_iter().for_each(wake);
        result
    }

    /// For a permit that is available, or for a called waiter that is about to be removed.
    pub(super) fn take(&self) {
        self.queue.borrow_mut().free -= 1;
    }

    pub(super) fn give_back(&self) {
        self.change(|queue| queue.free += 1);
    }

    /// Numbers a waiter, which is not queued yet.
    pub(super) fn add(&self) -> WaiterKey {
        let mut queue = self.queue.borrow_mut();
        queue.arrivals += 1;
        let order = (0, queue.arrivals);
        queue.waiters.insert(Waiter { order, group: None, waker: None })
    }

    /// Queues a waiter, unless it is queued at that priority. Says whether it is called.
    pub(super) fn queue(
        &self,
        key: WaiterKey,
        priority: Priority,
        group: Rc<GroupNode>,
        waker: Waker,
    ) -> bool {
        let _old = self.change(|queue| {
            queue.unqueue(key);
            queue.requeue(key, priority);
            let waiter = &mut queue.waiters[key];
            // It is being polled, so it needs no wake if it is called now.
            (waiter.group.replace(group), waiter.waker.take())
        });
        let mut queue = self.queue.borrow_mut();
        let order = queue.waiters[key].order;
        let is_called = queue.called.contains_key(&order);
        if is_called || queue.waiting.contains_key(&order) {
            queue.waiters[key].waker = Some(waker);
        } else {
            // Its task has paused itself, so it was passed over. Only a poll queues it again.
            drop(queue);
            wake(waker);
        }
        is_called
    }

    pub(super) fn remove(&self, key: WaiterKey) {
        let _waiter = self.change(|queue| {
            queue.unqueue(key);
            queue.waiters.remove(key)
        });
    }
}

impl Follow for Permits {
    fn hear(&self, entry: Key<()>, news: News, wakers: &mut Vec<Waker>) {
        let (mut queue, key) = (self.queue.borrow_mut(), entry.cast());
        match news {
            News::PhaseTurn => return,
            News::Priority(priority) => {
                if queue.unqueue(key) {
                    queue.requeue(key, priority);
                }
            }
            News::Parked | News::Ended => {
                queue.unqueue(key);
                wakers.extend(queue.waiters[key].waker.take());
            }
        }
        queue.call_best(wakers);
    }
}
