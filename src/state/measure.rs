//! Timing steps and turns: what the estimates, the reports and the recorder learn from them.

use std::time::Duration;

use super::State;
use super::sites::Sites;
use super::slot::Slot;
use super::turn::{Step, TINY, Turn};
use crate::policy::{Estimate, History, Nanos};
use crate::report::frame::SlowPoll;
use crate::report::recorder::{Recorder, What};

/// A task whose steps are known to be tiny has only one turn in this many learned from.
const TINY_SAMPLING: u64 = 64;

/// What the turns of one tick add up to.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) polls: usize,
    pub(crate) failures: usize,
    pub(crate) slowest: Option<SlowPoll>,
    /// A turn at least this long is the new slowest.
    record: Nanos,
}

impl Tally {
    /// Books the turn that ends now, and returns its cost.
    #[inline(always)]
    pub(super) fn book(
        &mut self,
        turn: &Turn,
        slot: &mut Slot,
        sites: &Sites,
        recorder: &mut Recorder,
        now: Nanos,
    ) -> Nanos {
        let (cost, resumed_at) = (now.saturating_sub(turn.start), turn.longest.1);
        slot.busy = slot.busy.wrapping_add(cost);
        slot.polls += 1;
        self.polls += 1;
        if cost >= self.record {
            self.record = cost + 1;
            let (name, spawned_at) = (slot.name.clone(), sites[slot.origin].at);
            self.slowest = Some(SlowPoll {
                name,
                spawned_at,
                resumed_at,
                duration: Duration::from_nanos(cost),
            });
        }
        recorder.record(turn.start, now, || What::Turn {
            name: slot.name.clone(),
            spawned_at: sites[slot.origin].at,
            resumed_at,
        });
        cost
    }
}

impl Turn {
    /// Measures the step that ends now.
    #[inline(always)]
    pub(super) fn end_step(&mut self, slot: &mut Slot, sites: &mut Sites, now: Nanos) {
        self.close_fast_paths();
        let cost = now.saturating_sub(self.step.start);
        if cost >= self.longest.0 {
            self.longest = (cost, self.step.at);
        }
        let nothing_new = self.marks.idle
            || (self.step.start == self.step.run_start
                && !slot.polls.is_multiple_of(TINY_SAMPLING)
                && slot.history.is_below(self.step.site, TINY));
        if cost >= TINY || !nothing_new {
            self.learn(slot, sites, cost);
        }
    }

    fn learn(&mut self, slot: &mut Slot, sites: &mut Sites, cost: Nanos) {
        let Step { site, start, run_start, .. } = self.step;
        let shared = &mut sites[site].estimate;
        // A stale estimate keeps a task from the very steps that would correct it.
        let doubted = self.doubted.take_if(|(doubted, _)| *doubted == site);
        if doubted.is_some_and(|(_, expected)| cost < expected / 4) {
            (*shared, slot.history) = (Estimate::default(), History::default());
        }
        let record = |estimate: &mut Estimate| {
            if start > run_start {
                estimate.record_run(0, start - run_start);
            }
            estimate.record(cost);
        };
        record(shared);
        if self.marks.ended {
            return;
        }
        if site == slot.origin {
            slot.history.first_step(cost);
        } else if let Some(own) = slot.history.estimate_for(site, cost) {
            record(own);
        }
    }
}

impl State {
    /// Ends the running step at the gate. Until a branch passes, the turn is idle.
    #[inline]
    pub(super) fn pause_at_gate(&mut self, now: Nanos) {
        let (slot, turn) = (&mut self.tasks[self.turn.key()], &mut self.turn);
        turn.end_step(slot, &mut self.sites, now);
        turn.step =
            Step { at: turn.step.at, site: slot.origin.on_wake(), start: now, run_start: now };
        (turn.marks.idle, turn.marks.at_await) = (true, false);
    }
}
