//! Wakers that a frame or an event has made due, and that ticks wake a few at a time.

use std::task::Waker;

use crate::base::collections::{Arena, Fifo, Key, Links, List, linked};
use crate::base::{PerPriority, Priority};
use crate::policy::Reason;

pub(crate) type SleeperKey = Key<Sleeper>;

pub(crate) struct Sleeper {
    links: Links<Sleeper>,
    /// `None` once it has been woken, when it is in no list.
    filed: Option<(Priority, Waker)>,
}

linked!(Sleeper, (), links);

/// The branches that wait for one thing. They all become due in constant time.
#[derive(Default)]
pub(crate) struct WakeList(PerPriority<List<Sleeper>>);

impl WakeList {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().all(List::is_empty)
    }
}

#[derive(Default)]
pub(crate) struct Wakeups {
    sleepers: Arena<Sleeper>,
    next_frame: WakeList,
    due_by_frame: WakeList,
    due_by_event: WakeList,
    /// Those that the executor came upon while it could not run user code. They count as `High`.
    deferred: Fifo<Waker>,
}

/// Wherever a `list` is asked for, `None` stands for those that wait for the next frame.
impl Wakeups {
    /// Whether the sleeper would wake `waker` at `priority`.
    #[inline]
    pub(crate) fn is_filed(&self, key: SleeperKey, priority: Priority, waker: &Waker) -> bool {
        let filed = self.sleepers[key].filed.as_ref();
        filed.is_some_and(|filed| filed.0 == priority && filed.1.will_wake(waker))
    }

    pub(crate) fn file(
        &mut self,
        list: Option<&mut WakeList>,
        priority: Priority,
        waker: Waker,
    ) -> SleeperKey {
        let sleeper = Sleeper { links: Links::default(), filed: Some((priority, waker)) };
        let key = self.sleepers.insert(sleeper);
        list.unwrap_or(&mut self.next_frame).0[priority].push_back(&mut self.sleepers, key);
        key
    }

    /// Forgets a sleeper that was filed in `list`. Returns its waker, to be dropped.
    pub(crate) fn remove(&mut self, list: Option<&mut WakeList>, key: SleeperKey) -> Option<Waker> {
        if let Some((priority, _)) = self.sleepers[key].filed {
            let lists = [
                list.unwrap_or(&mut self.next_frame),
                &mut self.due_by_frame,
                &mut self.due_by_event,
            ];
            List::remove_from_any(lists.map(|list| &mut list.0[priority]), &mut self.sleepers, key);
        }
        self.sleepers.remove(key).filed.map(|(_, waker)| waker)
    }

    /// Makes all of `list` due.
    pub(crate) fn release(&mut self, list: Option<&mut WakeList>) {
        let (from, to) = match list {
            Some(list) => (list, &mut self.due_by_event),
            None => (&mut self.next_frame, &mut self.due_by_frame),
        };
        for priority in Priority::ALL {
            to.0[priority].append(&mut self.sleepers, &mut from.0[priority]);
        }
    }

    pub(crate) fn defer(&mut self, waker: Waker) {
        self.deferred.push(waker);
    }

    pub(crate) fn awaits_frame(&self) -> bool {
        !self.next_frame.is_empty()
    }

    pub(crate) fn has_due(&self, priority: Priority) -> bool {
        !self.due_by_frame.0[priority].is_empty()
            || !self.due_by_event.0[priority].is_empty()
            || (priority == Priority::High && !self.deferred.is_empty())
    }

    /// The next waker of `priority` that is due for `reason`.
    pub(crate) fn pop(&mut self, priority: Priority, reason: Reason) -> Option<Waker> {
        let due = match reason {
            Reason::Frame => &mut self.due_by_frame,
            _ if priority == Priority::High && !self.deferred.is_empty() => {
                return self.deferred.pop();
            }
            _ => &mut self.due_by_event,
        };
        let key = due.0[priority].pop_front(&mut self.sleepers)?;
        self.sleepers[key].filed.take().map(|(_, waker)| waker)
    }
}
