//! Choosing the next turn.

use super::sites::Site;
use super::slot::{MAX_CHAIN, Slot};
use super::turn::Occasion;
use super::waiters::Place;
use super::{Core, State, TaskKey};
use crate::policy::{Grant, Lane, Nanos};

/// What a task's next turn will begin with.
pub(super) struct Forecast {
    /// The site to which the start of the turn is charged.
    pub(super) first: Site,
    /// The site of the step that the turn is for.
    pub(super) site: Site,
    pub(super) expected: Nanos,
    /// Nothing woke the task, so the first thing it does is pass the await at `site`.
    pub(super) admits_await: bool,
}

/// Leave for one turn.
pub(crate) struct Admission {
    pub(crate) key: TaskKey,
    pub(super) lane: Lane,
    pub(super) occasion: Occasion,
    pub(super) grant: Grant,
    pub(super) forecast: Forecast,
}

pub(crate) enum Pick {
    Turn(Admission),
    /// A task was moved aside. Read the clock and pick again.
    Skipped,
    /// A piece of a cancelled group was found, which counts as clean-up.
    Swept,
    Nothing,
}

impl State {
    #[inline(always)]
    fn forecast(&self, slot: &Slot, lane: Lane) -> Forecast {
        let direct = slot.next.filter(|_| slot.runnable.is_none());
        let (first, admits_await) = match direct {
            _ if lane == Lane::Cleanup => (slot.origin.on_drop(), false),
            Some(site) => (site, true),
            None if slot.polls == 0 => (slot.origin, false),
            None => (slot.origin.on_wake(), false),
        };
        let site = match slot.line.front().map(|head| self.waiters.all[head].place) {
            Some(Place::Line(_, site)) if lane != Lane::Cleanup => site,
            _ => first,
        };
        let expected =
            slot.history.expected(site, || &self.sites[site].estimate, self.budget.length());
        Forecast { first, site, expected, admits_await }
    }

    fn force(&self, key: TaskKey, lane: Lane, occasion: Occasion) -> Pick {
        Pick::Turn(Admission {
            key,
            lane,
            occasion,
            grant: Grant::Deadline,
            forecast: self.forecast(&self.tasks[key], lane),
        })
    }

    /// Whether clean-up goes next. `others` says whether any other work is waiting.
    fn cleans_next(&self, others: bool) -> bool {
        let head = self.queues.front(Lane::Cleanup);
        let expected =
            head.map_or(0, |key| self.forecast(&self.tasks[key], Lane::Cleanup).expected);
        !others || self.budget.may_clean(expected)
    }
}

impl Core {
    /// Moves a task aside if its group has been cancelled or paused, and says whether it did.
    #[inline(always)]
    fn set_aside(&self, state: &mut State, key: TaskKey, lane: Lane) -> bool {
        let slot = &state.tasks[key];
        let standing = slot.scope.standing(state.epoch);
        let cancelled = standing.cancels(slot.serial);
        if !(cancelled || standing.paused) || lane == Lane::Cleanup {
            return false;
        }
        if cancelled {
            self.cancel(state, key)
        } else {
            state.park(key)
        }
        true
    }

    /// The next turn that fits the budget. `chores` says whether wake-ups are waiting to be done.
    #[inline(always)]
    pub(crate) fn pick(&self, state: &mut State, now: Nanos, chores: bool) -> Pick {
        let mut lane = state.queues.best_lane();
        let to_clean = state.queues.front(Lane::Cleanup).is_some();
        if (to_clean || !state.sweeps.is_empty()) && state.cleans_next(chores || lane.is_some()) {
            if !to_clean {
                self.sweep_one(state);
                return Pick::Swept;
            }
            lane = Some(Lane::Cleanup);
        }
        let Some((lane, key)) = lane.and_then(|lane| Some((lane, state.queues.front(lane)?)))
        else {
            return Pick::Nothing;
        };
        if self.set_aside(state, key, lane) {
            return Pick::Skipped;
        }

        let slot = &state.tasks[key];
        if state.flushing && lane != Lane::Cleanup && !slot.owed && slot.chain > MAX_CHAIN {
            state.queues.hold(key, lane);
            return Pick::Skipped;
        }
        let forecast = state.forecast(slot, lane);
        let in_debt = slot.share.is_spent() && lane != Lane::Cleanup;
        match state.budget.admit(now, forecast.expected) {
            None => {
                // The others get the rest of the tick, which settles any debt.
                if in_debt {
                    state.tasks[key].share.reset();
                }
                state.queues.hold(key, lane);
                Pick::Skipped
            }
            Some(_) if in_debt => {
                state.queues.take(key, lane);
                state.enqueue(key, Slot::go_last);
                Pick::Skipped
            }
            Some(grant) => {
                Pick::Turn(Admission { key, lane, occasion: Occasion::Ordinary, grant, forecast })
            }
        }
    }

    /// The next of this frame's `Critical` turns.
    pub(crate) fn pick_critical(&self, state: &mut State) -> Pick {
        match state.next_critical() {
            None => Pick::Nothing,
            Some((key, lane)) if self.set_aside(state, key, lane) => Pick::Skipped,
            Some((key, lane)) => state.force(key, lane, Occasion::Critical),
        }
    }

    /// One step for the head of `lane`, whatever the time.
    pub(crate) fn pick_head(&self, state: &mut State, lane: Lane) -> Pick {
        match state.queues.front(lane) {
            None => Pick::Nothing,
            Some(key) if self.set_aside(state, key, lane) => Pick::Skipped,
            Some(key) => state.force(key, lane, Occasion::Overdue),
        }
    }

    /// The turn that drops a task that has just been cancelled.
    pub(crate) fn pick_cancelled(&self, state: &State, key: TaskKey) -> Pick {
        state.force(key, Lane::Cleanup, Occasion::Ordinary)
    }
}
