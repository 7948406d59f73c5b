//! Waiting branches of tasks: those that the gate has refused, and those that wait for a frame with
//! a waker of their own, as under `FuturesUnordered`.

use std::cell::RefMut;
use std::task::Waker;

use super::sites::Site;
use super::{Core, State, TaskKey, wake};
use crate::collections::{Arena, Key, LinkStore, Links, List};
use crate::policy::{PerPriority, Priority};

pub(crate) type WaiterKey = Key<Waiter>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// In no list: it has been woken, and no line stands in its way.
    Loose,
    /// In a task's line, with the site of the step that it wants to start.
    Line(TaskKey, Site),
    /// Waiting for the frame after this one.
    Frame(Priority, u64),
}

pub(crate) struct Waiter {
    links: Links<Waiter>,
    /// `None` where the task's own waker would do, or once it has been woken.
    pub(super) waker: Option<Waker>,
    pub(super) place: Place,
    /// It holds back the result of a task or a job.
    pub(super) has_result: bool,
}

impl LinkStore<Waiter> for Arena<Waiter> {
    #[inline]
    fn links(&mut self, key: WaiterKey) -> &mut Links<Waiter> {
        &mut self[key].links
    }
}

#[derive(Default)]
pub(crate) struct Waiters {
    pub(super) all: Arena<Waiter>,
    next_frame: PerPriority<List<Waiter>>,
    /// Their frame has come, and they are still to be woken.
    due: PerPriority<List<Waiter>>,
}

impl Waiters {
    pub(super) fn insert(&mut self) -> WaiterKey {
        self.all.insert(Waiter {
            links: Links::default(),
            waker: None,
            place: Place::Loose,
            has_result: false,
        })
    }

    /// Returns the waker that it replaces, to be dropped.
    pub(crate) fn set_waker(&mut self, key: WaiterKey, waker: Option<Waker>) -> Option<Waker> {
        std::mem::replace(&mut self.all[key].waker, waker)
    }

    pub(crate) fn begin_frame(&mut self) {
        for priority in Priority::ALL {
            self.due[priority].append(&mut self.all, &mut self.next_frame[priority]);
        }
    }

    pub(super) fn due(&self, priority: Priority) -> usize {
        self.due[priority].len()
    }

    pub(crate) fn await_frame(&self) -> bool {
        self.next_frame.iter().any(|list| !list.is_empty())
    }

    pub(crate) fn pop_due(&mut self, priority: Priority) -> Option<Waker> {
        let key = self.due[priority].front()?;
        self.due[priority].remove(&mut self.all, key);
        self.all[key].place = Place::Loose;
        self.all[key].waker.take()
    }
}

impl Core {
    /// Wakes the branch that is to go first in the turn that has just begun. In a flush, results
    /// do not wait for their place in the line, so those are woken too.
    #[inline(always)]
    pub(crate) fn call_line(state: RefMut<'_, State>) {
        #[cold]
        fn call(mut state: RefMut<'_, State>) {
            let task = state.turn.key();
            let head = state.call_head(task);
            let results = if state.flushing {
                state.dismiss(task, |waiter| waiter.has_result)
            } else {
                Vec::new()
            };
            drop(state);
            head.into_iter().chain(results).for_each(|waker| wake(Some(waker)));
        }

        if state.turn.head.is_some() {
            call(state);
        }
    }
}

impl State {
    /// Wakes `waker` in the next frame. Returns the waker that it replaces, to be dropped.
    pub(crate) fn wait_for_frame(
        &mut self,
        waiter: &mut Option<WaiterKey>,
        waker: Waker,
    ) -> Option<Waker> {
        let priority = self.turn.task.map_or(Priority::Normal, |task| self.tasks[task].priority);
        let key = *waiter.get_or_insert_with(|| self.waiters.insert());
        let place = Place::Frame(priority, self.frame);
        if self.waiters.all[key].place != place {
            self.unlink(key);
            self.waiters.all[key].place = place;
            self.waiters.next_frame[priority].push_back(&mut self.waiters.all, key);
        }
        self.waiters.all[key].waker.replace(waker)
    }

    pub(super) fn unlink(&mut self, key: WaiterKey) {
        let Waiters { all, next_frame, due } = &mut self.waiters;
        match std::mem::replace(&mut all[key].place, Place::Loose) {
            Place::Loose => {}
            Place::Line(task, _) => self.tasks[task].line.remove(all, key),
            Place::Frame(priority, frame) if frame == self.frame => {
                next_frame[priority].remove(all, key)
            }
            Place::Frame(priority, _) => due[priority].remove(all, key),
        }
    }

    /// Forgets a waiter. Returns its waker, to be dropped.
    pub(crate) fn remove_waiter(&mut self, key: WaiterKey) -> Option<Waker> {
        self.unlink(key);
        if self.turn.head == Some(key) {
            self.turn.head = None;
        }
        self.waiters.all.remove(key).waker
    }

    /// The waker of the branch at the head of a task's line, to be woken.
    #[inline]
    pub(super) fn call_head(&mut self, task: TaskKey) -> Option<Waker> {
        let head = self.tasks[task].line.front()?;
        self.waiters.all[head].waker.take()
    }

    /// Lets the branches that `chosen` picks out of a task's line. Returns their wakers, to be woken.
    pub(super) fn dismiss(
        &mut self,
        task: TaskKey,
        chosen: impl Fn(&Waiter) -> bool,
    ) -> Vec<Waker> {
        let mut wakers = Vec::new();
        let mut next = self.tasks[task].line.front();
        while let Some(key) = next {
            next = List::after(&mut self.waiters.all, key);
            if chosen(&self.waiters.all[key]) {
                self.unlink(key);
                wakers.extend(self.waiters.all[key].waker.take());
            }
        }
        wakers
    }
}
