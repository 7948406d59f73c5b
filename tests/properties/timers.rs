//! When a timer begins to count: at the start of its frame, unless that was long ago.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::time::Duration;

use crate::model::{Model, Ready, model};
use crate::script::Branch;

/// The frame period is the median of so many gaps between frames. Those that are missing are 60 Hz.
const GAPS: usize = 5;
const DEFAULT_PERIOD: Duration = Duration::from_nanos(16_666_667);

impl Model {
    fn frame_period(&self) -> Duration {
        let mut gaps = Vec::from_iter(self.gaps.iter().rev().take(GAPS).copied());
        gaps.resize(GAPS, DEFAULT_PERIOD);
        gaps.sort();
        gaps[GAPS / 2]
    }

    /// The part of the next delta that a timer must not count, if `task` begins it now. The game
    /// sets every delta, so only those of real-time groups are measured.
    fn already_passed(&self, task: usize) -> Duration {
        let group = self.tasks[task].group.filter(|&group| self.groups[group].real_time);
        let age = self.real_time.map(|(frame_began, _)| self.clock.now() - frame_began);
        let late = age.filter(|&age| age > self.frame_period() * 2);
        group.zip(late).map_or(Duration::ZERO, |(group, age)| self.scaled(group, age))
    }
}

/// A timer may end this long before its `length` has passed.
pub fn slack(length: Duration) -> Duration {
    length / 1_000_000
}

/// The game time from which a timer counts.
pub struct Origin {
    frame_time: Duration,
    time: Cell<Duration>,
}

impl Origin {
    /// For a timer that `branch` begins now.
    pub fn new(branch: &Branch) -> Self {
        let (task, frame_time) = (branch.task(), branch.time());
        Self { frame_time, time: Cell::new(frame_time + model(|m| m.already_passed(task))) }
    }

    /// When a delay is over. One of zero is over at once.
    pub fn after(&self, delay: Duration) -> Duration {
        if delay.is_zero() { self.frame_time } else { self.time.get() + delay }
    }

    /// The timer finds its clock at `now`. After a pause or a new scale, that may have moved by less
    /// than had passed, and the timer leaves out no more than the move.
    pub fn notice(&self, now: Duration) {
        if now > self.frame_time {
            self.time.set(self.time.get().min(now));
        }
    }

    /// The time that a timer has counted by `now`.
    pub fn counted(&self, now: Duration) -> Duration {
        now.saturating_sub(self.time.get())
    }
}

impl Branch {
    /// Awaits a `timer` of `delay` from `origin`. `ready` says what it waits for, given its time.
    pub async fn wait_for_timer<F: Future>(
        &self,
        (origin, delay): (&Origin, Duration),
        (ready, endless): (fn(Duration) -> Ready, bool),
        timer: F,
    ) -> (Ready, F::Output) {
        let (ready, mut timer) = (|| ready(origin.after(delay)), pin!(timer));
        let waiting = self.begin(ready(), endless);
        let output = poll_fn(|cx| {
            origin.notice(self.time());
            waiting.revise(ready());
            timer.as_mut().poll(cx)
        });
        let output = output.await;
        (ready(), output)
    }
}
