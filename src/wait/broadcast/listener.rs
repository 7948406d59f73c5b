//! The waiting side of a `Broadcast`, which knows nothing of its values.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::{Context, Poll, Waker, ready};

use crate::core::Core;
use crate::core::schedule::wakeups::{SleeperKey, WakeList};
use crate::core::turn::gate::{Cause, Gate};

/// All who wait, in one list for each executor.
#[derive(Default)]
pub(super) struct Audience {
    lists: RefCell<Vec<(Rc<Core>, WakeList)>>,
    closed: Cell<bool>,
}

impl Audience {
    pub(super) fn wake_all(&self) {
        // Ringing an executor's bell is user code, so the lists must not be borrowed then.
        let pop = || self.lists.borrow_mut().pop();
        while let Some((core, mut list)) = pop() {
            core.release_sleepers(&mut list);
            core.inbox().ring();
        }
    }

    pub(super) fn close(&self) {
        self.closed.set(true);
        self.wake_all();
    }

    fn with_list<R>(&self, core: &Rc<Core>, change: impl FnOnce(&mut WakeList) -> R) -> R {
        let mut lists = self.lists.borrow_mut();
        let index =
            lists.iter().position(|(other, _)| Rc::ptr_eq(other, core)).unwrap_or_else(|| {
                lists.push((core.clone(), WakeList::default()));
                lists.len() - 1
            });
        let result = change(&mut lists[index].1);
        if lists[index].1.is_empty() {
            lists.swap_remove(index);
        }
        result
    }
}

pub(super) struct Listener {
    gate: Gate,
    audience: Rc<Audience>,
    sleeper: Option<(Rc<Core>, SleeperKey)>,
    /// Taken when the wait for the current value began.
    stamp: Option<u64>,
}

impl Listener {
    #[track_caller]
    pub(super) fn new(audience: Rc<Audience>) -> Self {
        Self { gate: Gate::new(), audience, sleeper: None, stamp: None }
    }

    pub(super) fn gate(&self) -> &Gate {
        &self.gate
    }

    /// Waits until a value `has_come` or none ever will, and then for the gate.
    #[track_caller]
    pub(super) fn poll(&mut self, name: &str, cx: &Context<'_>, has_come: bool) -> Poll<()> {
        Gate::in_task(name, self.gate.at(), |core| {
            let stamp = *self.stamp.get_or_insert_with(|| core.stamp());
            if !has_come && !self.audience.closed.get() {
                let is_filed = |(bound, key): &(Rc<Core>, _)| {
                    Rc::ptr_eq(bound, core) && core.would_wake(*key, cx.waker())
                };
                if !self.sleeper.as_ref().is_some_and(is_filed) {
                    self.sleep(core, cx.waker().clone());
                }
                return self.gate.wait(core);
            }
            self.pass(core, cx, stamp)
        })
    }

    #[inline(never)]
    fn pass(&mut self, core: &Rc<Core>, cx: &Context<'_>, stamp: u64) -> Poll<()> {
        self.stop_sleeping();
        ready!(self.gate.pass(core, cx, Cause::Event(stamp)));
        self.stamp = None;
        Poll::Ready(())
    }

    /// Ends any wait that `poll` has begun, as its value has been taken in another way.
    pub(super) fn give_up(&mut self) {
        self.stop_sleeping();
        self.gate.leave();
        self.stamp = None;
    }

    #[inline(never)]
    fn sleep(&mut self, core: &Rc<Core>, waker: Waker) {
        if self.sleeper.as_ref().is_some_and(|(other, _)| !Rc::ptr_eq(other, core)) {
            self.stop_sleeping();
        }
        let mut key = self.sleeper.take().map(|(_, key)| key);
        let _old = self.audience.with_list(core, |list| core.sleep_in(Some(list), &mut key, waker));
        self.sleeper = key.map(|key| (core.clone(), key));
    }

    fn stop_sleeping(&mut self) {
        if let Some((core, key)) = self.sleeper.take() {
            let _old = self.audience.with_list(&core, |list| core.remove_sleeper(Some(list), key));
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.stop_sleeping();
    }
}
