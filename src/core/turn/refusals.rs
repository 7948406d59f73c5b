//! The branches that the gate has refused.
//!
//! Each task has a list of them, and while it is not empty only its head may pass. So the branch
//! refused longest goes first, whatever order a combinator polls in. Only the head is woken, so ten
//! thousand refused branches cost a turn nothing.
//!
//! A branch inside a shared future may be refused in several tasks. It then has a place in the list
//! of each, and whichever task gets to run it ends them all.

use std::iter;
use std::task::Waker;

use crate::base::collections::{Arena, Key, Links, List, linked};
use crate::core::tasks::slot::{Slot, TaskKey};
use crate::policy::Step;

pub(crate) type RefusalKey = Key<Refusal>;

pub(crate) struct Refusal {
    links: Links<Refusal>,
    /// `None` once it is *loose*: it has been let out of the list, and may go ahead of it.
    task: Option<TaskKey>,
    /// The same branch's refusal in another task.
    twin: Option<RefusalKey>,
    /// The step that it wants to start.
    step: Step,
    /// `None` where the task's own waker would do, or once it has been woken.
    waker: Option<Waker>,
    /// It holds back the result of a task or a job.
    has_result: bool,
    /// Its number in the order in which branches were first refused.
    serial: u64,
}

linked!(Refusal, (), links);

/// Where a branch stands in the running task's list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rank {
    /// It has not been refused in this task, and the list is empty.
    Alone,
    /// It has not been refused in this task, and others have.
    Newcomer,
    Head,
    Behind,
    Loose,
}

#[derive(Default)]
pub(crate) struct Refusals {
    all: Arena<Refusal>,
    serials: u64,
}

impl Refusals {
    /// The refusal that counts for `task` among those that begin with `first`, and its rank.
    #[inline]
    pub(crate) fn find(
        &self,
        first: Option<RefusalKey>,
        task: TaskKey,
        slot: &Slot,
    ) -> (Option<RefusalKey>, Rank) {
        if first.is_none() {
            return (None, if slot.has_refusals() { Rank::Newcomer } else { Rank::Alone });
        }
        let twins = || iter::successors(first, |&key| self.all[key].twin);
        let of = |task| twins().find(|&key| self.all[key].task == task);
        match (of(Some(task)), slot.refused().front()) {
            (Some(key), head) => {
                (Some(key), if head == Some(key) { Rank::Head } else { Rank::Behind })
            }
            (None, head) => match of(None) {
                Some(key) => (Some(key), Rank::Loose),
                None => (None, if head.is_none() { Rank::Alone } else { Rank::Newcomer }),
            },
        }
    }

    /// The step that the task's head wants to start.
    #[inline]
    pub(crate) fn head_step(&self, slot: &Slot) -> Option<Step> {
        slot.refused().front().map(|head| self.all[head].step)
    }

    /// Gives a branch a place in the task's list, unless it has one. `first` names all its refusals.
    pub(crate) fn enter(
        &mut self,
        first: &mut Option<RefusalKey>,
        (task, slot): (TaskKey, &mut Slot),
        step: Step,
        has_result: bool,
    ) -> RefusalKey {
        let (found, rank) = self.find(*first, task, slot);
        let key = found.unwrap_or_else(|| {
            self.serials += 1;
            let (links, twin, serial) = (Links::default(), *first, self.serials);
            *first.insert(self.all.insert(Refusal {
                links,
                task: None,
                twin,
                step,
                waker: None,
                has_result,
                serial,
            }))
        });
        let refusal = &mut self.all[key];
        (refusal.task, refusal.step, refusal.has_result) = (Some(task), step, has_result);
        match rank {
            Rank::Head | Rank::Behind => {}
            Rank::Loose => self.put_back(slot, key),
            Rank::Alone | Rank::Newcomer => slot.refused_mut().push_back(&mut self.all, key),
        }
        key
    }

    /// Puts a loose refusal at the front, but behind the head if that is its elder.
    fn put_back(&mut self, slot: &mut Slot, key: RefusalKey) {
        let is_elder = |&head: &RefusalKey| self.all[head].serial < self.all[key].serial;
        let elder = slot.refused().front().filter(is_elder);
        slot.refused_mut().push_front(&mut self.all, key);
        elder.into_iter().for_each(|elder| self.move_to_front(slot, elder));
    }

    pub(crate) fn move_to_front(&mut self, slot: &mut Slot, key: RefusalKey) {
        slot.refused_mut().remove(&mut self.all, key);
        slot.refused_mut().push_front(&mut self.all, key);
    }

    /// Changes the step that a refusal is judged by, until it is refused again.
    pub(crate) fn set_step(&mut self, key: RefusalKey, step: Step) {
        self.all[key].step = step;
    }

    /// Returns the waker that it replaces, to be dropped.
    pub(crate) fn set_waker(&mut self, key: RefusalKey, waker: Option<Waker>) -> Option<Waker> {
        std::mem::replace(&mut self.all[key].waker, waker)
    }

    /// Lets a refusal out of its task's list.
    pub(crate) fn loosen(&mut self, slot: &mut Slot, key: RefusalKey) {
        slot.refused_mut().remove(&mut self.all, key);
        self.all[key].task = None;
    }

    /// Forgets one refusal. Returns its twin, its task, and its waker, which is to be dropped.
    pub(crate) fn remove(
        &mut self,
        tasks: &mut Arena<Slot>,
        key: RefusalKey,
    ) -> (Option<RefusalKey>, Option<TaskKey>, Option<Waker>) {
        if let Some(task) = self.all[key].task {
            tasks[task].refused_mut().remove(&mut self.all, key);
        }
        let Refusal { twin, task, waker, .. } = self.all.remove(key);
        (twin, task, waker)
    }

    /// The waker of the task's head, to be woken.
    #[inline]
    pub(crate) fn take_head_waker(&mut self, slot: &Slot) -> Option<Waker> {
        self.all[slot.refused().front()?].waker.take()
    }

    /// Takes the wakers of all the task's refused branches, to be woken. They keep their places.
    pub(crate) fn take_wakers(&mut self, slot: &mut Slot, wakers: &mut Vec<Waker>) {
        self.call(slot, wakers, |_| Some(false));
    }

    /// Like `take_wakers`, and lets them out of the list. With `results`, only those that hold one.
    pub(crate) fn dismiss(&mut self, slot: &mut Slot, results: bool, wakers: &mut Vec<Waker>) {
        self.call(slot, wakers, |refusal| (refusal.has_result || !results).then_some(true));
    }

    /// `chosen` says whether to call a refusal, and then whether to loosen it.
    fn call(
        &mut self,
        slot: &mut Slot,
        wakers: &mut Vec<Waker>,
        chosen: impl Fn(&Refusal) -> Option<bool>,
    ) {
        let mut next = slot.refused().front();
        while let Some(key) = next {
            next = List::<_>::after(&self.all, key);
            let Some(loosen) = chosen(&self.all[key]) else { continue };
            wakers.extend(self.all[key].waker.take());
            if loosen {
                self.loosen(slot, key);
            }
        }
    }

    /// Checks that the task's list holds its own refusals only.
    pub(crate) fn check(&self, task: TaskKey, slot: &Slot) {
        assert!(slot.refused().iter(&self.all).all(|key| self.all[key].task == Some(task)));
    }
}
