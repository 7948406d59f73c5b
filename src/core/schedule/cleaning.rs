//! The order in which cancelled tasks are dropped, and their replacements start.

use super::Pick;
use super::pick::may_start;
use crate::base::Nanos;
use crate::core::groups::tree::Visit;
use crate::core::tasks::slot::{Life, TaskKey, TaskRef};
use crate::core::turn::{Occasion, Plan};
use crate::core::{Core, State};
use crate::policy::{Entry, Grant, Position, Standing, Step, Track};

/// How hard a piece of clean-up tries.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Urgency {
    /// It leaves other work its half of the tick.
    Polite,
    /// There is no other work.
    Idle,
    /// It ignores the deadline.
    Forced,
}

/// The task that a new one replaces.
pub(crate) enum Predecessor {
    Task(TaskKey),
    /// Its result has been taken, or it never started. If it returned, its drop left nothing to do.
    Gone {
        has_returned: bool,
    },
}

impl Core {
    /// Makes a task that has just been spawned wait until the one `before` it has been dropped, with
    /// all that its drop cancels.
    pub(crate) fn start_after(&self, before: Predecessor, task: TaskRef) {
        let state = &mut *self.state();
        let Some(key) = state.tasks.find_live(task) else { return };
        let has_aftermath = match before {
            Predecessor::Gone { has_returned } => !has_returned,
            Predecessor::Task(old) => {
                let position = state.position(old);
                if let Position::Cleanup(Track::Ordinary, _) = position {
                    state.dequeue(old);
                    state.schedule.cleanup.push(&mut state.tasks, old, Track::Express, false);
                }
                let slot = &state.tasks[old];
                slot.has_aftermath() || slot.life() == Life::Cancelled && position == Position::Out
            }
        };
        // What an earlier drop has cancelled is somewhere on the ordinary track.
        let track = if has_aftermath { Track::Ordinary } else { Track::Express };
        state.tasks[key].set_aftermath(has_aftermath);
        state.dequeue(key);
        state.schedule.cleanup.push(&mut state.tasks, key, track, false);
    }
}

impl State {
    /// The track of the drop that is running, which is about to cancel something.
    pub(in crate::core) fn follow_drop(&mut self) -> Option<Track> {
        let Occasion::Drop(track) = self.turn.occasion()? else { return None };
        if track == Track::Ordinary {
            self.tasks[self.turn.key()].set_aftermath(true);
        }
        Some(track)
    }

    /// Queues a cancelled task, ahead of other clean-up if that has led to it.
    pub(in crate::core) fn queue_to_drop(&mut self, key: TaskKey) {
        let is_by_group = self.groups.standing(&self.tasks[key]) == Standing::Cancelled;
        let is_express = is_by_group && self.groups.sweeping()[Track::Express as usize];
        let by_drop = self.follow_drop();
        let track = if is_express { Track::Express } else { by_drop.unwrap_or(Track::Ordinary) };
        self.schedule.cleanup.push(&mut self.tasks, key, track, is_by_group || by_drop.is_some());
    }

    #[inline]
    pub(crate) fn has_cleanup(&self) -> bool {
        self.schedule.cleanup.len() | self.groups.sweeps() != 0
    }

    /// The next piece of clean-up, if it may start.
    pub(crate) fn pick_cleanup(&mut self, core: &Core, now: Nanos, urgency: Urgency) -> Pick {
        let Some((track, task)) = self.schedule.cleanup.next(self.groups.sweeping()) else {
            return Pick::Nothing;
        };
        let doomed = task.filter(|&key| self.tasks[key].life() == Life::Cancelled);
        let expected = doomed.map_or(0, |key| {
            let slot = &mut self.tasks[key];
            self.sites.expected(Step::new(slot.site(), Entry::Drop), slot.recent())
        });
        let (budget, queues) = (&self.schedule.budget, &self.schedule.queues);
        let grant = match urgency {
            Urgency::Forced => Grant::Deadline,
            Urgency::Polite if !budget.may_clean(expected) => return Pick::Nothing,
            Urgency::Idle if queues.excuses_alone(expected, budget.used(now)) => Grant::Cost,
            Urgency::Polite | Urgency::Idle => Grant::Slice,
        };
        if let Some(key) = doomed {
            let fits = may_start(budget, now, expected, grant);
            return if fits { self.pick_to_drop(key, track, now) } else { Pick::Nothing };
        }
        match task {
            Some(successor) => self.let_on(core, successor, track),
            None => {
                if let Visit::Task(key) = self.groups.sweep(&self.tasks, track) {
                    self.cancel(core, key);
                }
            }
        }
        self.schedule.budget.cleaned(core.now() - now);
        Pick::Again
    }

    /// For a replacement that has reached the front of `track`.
    fn let_on(&mut self, core: &Core, key: TaskKey, track: Track) {
        let position = self.dequeue(key);
        self.tasks[key].set_aftermath(false);
        match track {
            // Some of what was ahead of it may have changed tracks.
            Track::Ordinary => {
                self.schedule.cleanup.push(&mut self.tasks, key, Track::Express, false)
            }
            Track::Express => self.requeue(core, key, position),
        }
    }

    /// The turn that drops a cancelled task.
    pub(crate) fn pick_to_drop(&mut self, key: TaskKey, track: Track, now: Nanos) -> Pick {
        self.take_apart(key);
        self.force(Plan::apart(key, Occasion::Drop(track), Grant::Nothing), now)
    }
}
