//! What waits may ask of the core, besides passing the gate.

use std::rc::Rc;
use std::task::Waker;

use super::Core;
use crate::base::collections::Key;
use crate::base::label::Label;
use crate::base::name::Name;
use crate::base::{Nanos, Priority};
use crate::core::groups::node::GroupNode;
use crate::core::tasks::followers::{Follow, FollowerKey};
use crate::core::tasks::options::Options;
use crate::core::tasks::slot::{Slot, TaskRef};
use crate::time::clock::nanos;
use crate::time::game_time::GameTime;

/// These need a running task.
impl Core {
    #[inline]
    pub(super) fn running<R>(&self, read: impl FnOnce(&Slot) -> R) -> R {
        let state = self.state.borrow();
        read(&state.tasks[state.turn.key()])
    }

    pub(crate) fn running_task(&self) -> TaskRef {
        let state = self.state.borrow();
        state.tasks.task_ref(state.turn.key())
    }

    #[inline]
    pub(crate) fn priority(&self) -> Priority {
        self.running(Slot::priority)
    }

    pub(crate) fn set_label(&self, label: &Label) {
        let state = &mut *self.state();
        let slot = &mut state.tasks[state.turn.key()];
        if Label::id(slot.label()) != Label::id(Some(label)) {
            slot.set_label(label);
            state.turn.reconsider();
        }
    }

    /// The deadline and the time, for a step that sizes itself by them.
    pub(crate) fn size_step(&self) -> (Nanos, Nanos) {
        let (mut state, now) = (self.state(), self.now());
        state.turn.size_itself(now);
        (state.schedule.deadline(), now)
    }

    /// For a result whose await has passed, perhaps without being judged.
    pub(crate) fn note_result(&self) {
        self.state().turn.note_result();
    }

    /// Whether `waker` is the task's own, and not a combinator's.
    #[inline]
    pub(crate) fn is_own(&self, waker: &Waker) -> bool {
        self.run_notes.is_own(waker)
    }

    pub(crate) fn group(&self) -> Rc<GroupNode> {
        self.running(|slot| slot.group().clone())
    }

    /// The time of the task's group.
    #[inline]
    pub(crate) fn time(&self) -> Rc<GameTime> {
        self.running(|slot| slot.group().time().clone())
    }

    /// How much of the next frame's delta on `time` has already passed, if a timer that begins now
    /// must leave that out. Otherwise zero.
    pub(crate) fn already_passed(&self, time: &GameTime) -> Nanos {
        let passed = self.pace.borrow().already_passed(self.clock.instant());
        passed.map_or(0, |[game, real]| {
            time.scaled(nanos(if time.follows(&self.real_time) { real } else { game }))
        })
    }

    /// What the task passes on to those that it spawns. A priority that is only lent is not part of it.
    pub(crate) fn inherited(&self) -> Options {
        self.running(|slot| {
            let (mut slice, priority) = (slot.slice(), slot.own_priority().at_most_high());
            slice.reset();
            Options {
                name: Name::default(),
                label: None,
                priority,
                slice,
                group: slot.group().clone(),
            }
        })
    }

    /// Makes `queue` hear what becomes of the task, for the sake of its `entry`.
    pub(crate) fn follow(&self, queue: Rc<dyn Follow>, entry: Key<()>) -> FollowerKey {
        let state = &mut *self.state.borrow_mut();
        let task = state.turn.key();
        state.followers.add((task, &mut state.tasks[task]), queue, entry)
    }

    pub(crate) fn follows_running_task(&self, follower: FollowerKey) -> bool {
        let state = self.state.borrow();
        state.followers.task_of(follower) == state.turn.task()
    }
}

impl Core {
    pub(crate) fn unfollow(&self, follower: FollowerKey) {
        self.state.borrow_mut().followers.remove(follower);
    }

    /// A serial number above that of every task, job and earlier stamp.
    pub(crate) fn stamp(&self) -> u64 {
        self.state.borrow_mut().census.next_serial()
    }
}
