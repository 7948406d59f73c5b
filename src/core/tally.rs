//! What the turns of one tick add up to, for its report and for the recorder.

use std::time::Duration;

use crate::base::Line;
use crate::base::Nanos;
use crate::base::name::Name;
use crate::policy::{Site, TickKind};
use crate::pool::work::Run;
use crate::report::frame::{FrameReport, HeldStep, SlowPoll};
use crate::report::recorder::{Recorder, What};

#[derive(Default)]
pub(crate) struct Tally {
    /// The number of the last turn before the tick.
    turns_before: u64,
    /// A turn at least this long is the new slowest, or has to be recorded.
    to_beat: Nanos,

    recorder: Recorder,
    failures: usize,
    slowest: Option<SlowPoll>,
    held: Option<HeldStep>,
    deadline: Nanos,
    /// The size of the clock's steps, if it is coarse.
    grain: Nanos,
    ticks: u64,
}

impl Tally {
    pub(crate) fn open(&mut self, deadline: Nanos, grain: Nanos, turns: u64) {
        (self.turns_before, self.failures, self.to_beat) = (turns, 0, 0);
        (self.slowest, self.held) = (None, None);
        (self.deadline, self.grain, self.ticks) = (deadline, grain, self.ticks + 1);
    }

    pub(crate) fn ticks(&self) -> u64 {
        self.ticks
    }

    pub(crate) fn recorder(&mut self) -> &mut Recorder {
        &mut self.recorder
    }

    #[inline]
    pub(crate) fn grain(&self) -> Nanos {
        self.grain
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Nanos {
        self.deadline
    }

    /// Whether a turn of `cost` is one to `look_at`.
    #[inline]
    pub(crate) fn is_notable(&self, cost: Nanos) -> bool {
        cost >= self.to_beat
    }

    /// For a turn whose longest step began at `site`.
    #[inline(never)]
    pub(crate) fn look_at(&mut self, name: &Name, site: &Site, start: Nanos, end: Nanos) {
        let (spawned_at, resumed_at) = (site.spawned_at(), site.at());
        let copies = || (name.clone(), site.label().cloned());
        let duration = Duration::from_nanos(end - start);
        if self.slowest.as_ref().is_none_or(|slowest| duration > slowest.duration) {
            let (name, label) = copies();
            self.to_beat = if self.recorder.is_on() { 0 } else { end - start + 1 };
            self.slowest = Some(SlowPoll { name, label, spawned_at, resumed_at, duration });
        }
        self.recorder.record(start, end, || {
            let (name, label) = copies();
            What::Turn { name, label, spawned_at, resumed_at }
        });
    }

    pub(crate) fn book_job(&mut self, name: &Name, spawned_at: Line, run: Run) {
        let Run { start, end, worker } = run;
        self.recorder.record(start, end, || What::Job { name: name.clone(), spawned_at, worker });
    }

    /// Notes a step at `site` that was held back. The report names the costliest.
    pub(crate) fn note_held(&mut self, name: &Name, site: &Site, expected: Nanos) {
        let expected = Duration::from_nanos(expected);
        if self.held.as_ref().is_none_or(|held| expected > held.expected) {
            let (name, spawned_at, at) = (name.clone(), site.spawned_at(), site.at());
            self.held =
                Some(HeldStep { name, label: site.label().cloned(), spawned_at, at, expected });
        }
    }

    pub(crate) fn count_failure(&mut self) {
        self.failures += 1;
    }

    /// Records the tick, and completes its `report`.
    pub(crate) fn close(
        &mut self,
        kind: TickKind,
        (start, end): (Nanos, Nanos),
        deadline: Nanos,
        turns: u64,
        report: FrameReport,
    ) -> FrameReport {
        let (frame, deferred) = (report.frame, report.deferred.try_into().unwrap_or(u32::MAX));
        self.recorder.record(start, end, || What::Tick { kind, frame, deadline, deferred });
        let (slowest, held) = (self.slowest.take(), self.held.take());
        let polls = (turns - self.turns_before) as usize;
        FrameReport { polls, failures: self.failures, slowest, held, ..report }
    }
}
