//! The cancelled tasks that are still to be dropped.
//!
//! On each track, what a destructor cancels is dropped before the tasks that were already waiting.
//! So when a task reaches the front, all that were ahead of it are gone, and so is everything that
//! they owned. `Spawner::replace` relies on that: the new task waits here, behind the old.

use super::{Position, Queued, Seated, Slice};
use crate::base::Nanos;
use crate::base::collections::{Arena, Key, List};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Track {
    /// For replaced tasks, whose successors should not wait for a whole level to be dropped.
    Express,
    Ordinary,
}

pub(crate) struct Cleanup<T> {
    /// By track: those that other clean-up has led to, and the others.
    lists: [[List<T, Queued>; 2]; 2],
    len: usize,
    /// The track that has had more time, and how much more. The other goes next, so that neither can
    /// shut the other out, and a cheap drop does not wait for a dear one each time.
    ahead: (Track, Nanos),
}

impl<T> Default for Cleanup<T> {
    fn default() -> Self {
        Self { lists: Default::default(), len: 0, ahead: (Track::Ordinary, 0) }
    }
}

impl<T: Seated> Cleanup<T> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn push(&mut self, tasks: &mut Arena<T>, key: Key<T>, track: Track, follows: bool) {
        tasks[key].seat_mut().leave_for(Position::Cleanup(track, follows));
        self.lists[track as usize][usize::from(!follows)].push_back(tasks, key);
        self.len += 1;
    }

    pub(crate) fn remove(&mut self, tasks: &mut Arena<T>, key: Key<T>) {
        let Position::Cleanup(track, follows) = tasks[key].seat_mut().come_back() else {
            unreachable!("the task was waiting for clean-up")
        };
        self.lists[track as usize][usize::from(!follows)].remove(tasks, key);
        self.len -= 1;
    }

    /// The track to serve, and its next task. With no task, it has a cancelled group to search,
    /// which is what `sweeping` says of each track.
    pub(crate) fn next(&self, sweeping: [bool; 2]) -> Option<(Track, Option<Key<T>>)> {
        let next_on = |track: Track| {
            let [following, others] = &self.lists[track as usize];
            let is_sweeping = sweeping[track as usize];
            let task = following.front().or(others.front().filter(|_| !is_sweeping));
            (task.is_some() || is_sweeping).then_some((track, task))
        };
        match self.ahead.0 {
            // While it searches, it takes whatever task is found cancelled, so the other must not.
            _ if sweeping[Track::Express as usize] => next_on(Track::Express),
            Track::Express => next_on(Track::Ordinary).or_else(|| next_on(Track::Express)),
            Track::Ordinary => next_on(Track::Express).or_else(|| next_on(Track::Ordinary)),
        }
    }

    /// Halves the lead. A frame may have time for only one drop, and cheap ones would then take
    /// thousands of frames to make up for a dear one.
    pub(crate) fn begin_frame(&mut self) {
        self.ahead.1 /= 2;
    }

    /// Notes that a task has been dropped on `track`, for this `cost`.
    #[inline(never)]
    pub(crate) fn served(&mut self, track: Track, cost: Nanos) {
        let (cost, (leader, lead)) = (cost.max(Slice::LEAST_CHARGE), self.ahead);
        // A leader is served only when the other has nothing, which earns that no credit.
        let behind = if track == leader { 0 } else { lead };
        self.ahead = if cost < behind { (leader, behind - cost) } else { (track, cost - behind) };
    }
}
