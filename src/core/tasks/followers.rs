//! Waits that queue by their task's priority, and so have to hear what becomes of that task.

use std::rc::Rc;
use std::task::Waker;

use crate::base::Priority;
use crate::base::collections::{Arena, Key, Links, List, linked};
use crate::core::tasks::slot::{Slot, TaskKey};

pub(crate) type FollowerKey = Key<Follower>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum News {
    Priority(Priority),
    /// The task has been found paused.
    Parked,
    /// The task is about to have its turn in a phase.
    PhaseTurn,
    /// The task has ended. The wait outlives it, as inside a future that other tasks share.
    Ended,
}

/// A queue of waits.
pub(crate) trait Follow {
    /// Hears news of the task of `entry`. The core is borrowed, so this must not touch it or run
    /// user code. What is put in `wakers` is woken afterwards.
    fn hear(&self, entry: Key<()>, news: News, wakers: &mut Vec<Waker>);
}

pub(crate) struct Follower {
    links: Links<Follower>,
    /// `None` once it has ended.
    task: Option<(TaskKey, FollowingKey)>,
    queue: Rc<dyn Follow>,
    entry: Key<()>,
}

linked!(Follower, (), links);

/// Names a task's list of followers. Few tasks have one, so it is kept out of their slots.
pub(crate) type FollowingKey = Key<List<Follower>>;

#[derive(Default)]
pub(crate) struct Followers {
    all: Arena<Follower>,
    lists: Arena<List<Follower>>,
}

impl Followers {
    pub(crate) fn add(
        &mut self,
        (task, slot): (TaskKey, &mut Slot),
        queue: Rc<dyn Follow>,
        entry: Key<()>,
    ) -> FollowerKey {
        let list = *slot.followers_mut().get_or_insert_with(|| self.lists.insert(List::default()));
        let key = self.all.insert(Follower {
            links: Links::default(),
            task: Some((task, list)),
            queue,
            entry,
        });
        self.lists[list].push_back(&mut self.all, key);
        key
    }

    /// Whether the task in `slot` has one follower at most.
    #[inline]
    pub(crate) fn is_sole(&self, slot: &mut Slot) -> bool {
        slot.followers_mut().is_none_or(|list| self.lists[list].is_single())
    }

    #[inline]
    pub(crate) fn task_of(&self, key: FollowerKey) -> Option<TaskKey> {
        self.all[key].task.map(|(task, _)| task)
    }

    /// The caller still holds the queue, so that is not dropped here.
    pub(crate) fn remove(&mut self, key: FollowerKey) {
        if let Some((_, list)) = self.all[key].task {
            self.lists[list].remove(&mut self.all, key);
        }
        self.all.remove(key);
    }

    pub(crate) fn tell(&mut self, slot: &mut Slot, news: News, wakers: &mut Vec<Waker>) {
        let Some(list) = *slot.followers_mut() else { return };
        for key in self.lists[list].iter(&self.all) {
            self.all[key].queue.hear(self.all[key].entry, news, wakers);
        }
        if news == News::Ended {
            while let Some(key) = self.lists[list].pop_front(&mut self.all) {
                self.all[key].task = None;
            }
            self.lists.remove(list);
            *slot.followers_mut() = None;
        }
    }
}
