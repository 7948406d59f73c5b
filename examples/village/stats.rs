//! What happened, and how long it took. The game itself never reads this.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use framewise::FrameReport;

use crate::frames::PERIOD;
use crate::scripts::MESHES_IN_FLIGHT;
use crate::world::VillagerId;
use crate::world::chunk::VIEW;

/// Counts a view's meshes from the moment that a worker finishes one until it is uploaded.
#[derive(Clone, Default)]
pub struct Backlog(Arc<AtomicUsize>);

pub struct Waiting<T>(T, Backlog);

impl Backlog {
    pub fn count<T>(self, mesh: T) -> Waiting<T> {
        self.0.fetch_add(1, Relaxed);
        Waiting(mesh, self)
    }
}

type Busy = [(&'static str, Duration); 3];

#[derive(Default)]
pub struct Stats {
    /// What the progress bar showed in each frame.
    progress: Vec<usize>,
    uploads: usize,
    uploads_while_loading: usize,
    most_meshes_waiting: usize,

    budgets: Vec<Duration>,
    last_frame: u64,
    saturated_frames: usize,
    missed_frames: usize,
    /// Missed frames in which the executor had kept to its budget.
    missed_elsewhere: usize,
    busy: Busy,
    failures: usize,

    /// The frames in which each villager was hurt, until it reacts.
    hurt_in: HashMap<VillagerId, Vec<u64>>,
    reactions: Vec<u64>,
    pub visits: usize,
    pub searches: usize,
}

impl Stats {
    pub fn loading_frame(&mut self, report: &FrameReport, loaded: usize) {
        self.progress.push(loaded);
        self.failures += report.failures;
    }

    pub fn uploaded<T>(&mut self, Waiting(mesh, backlog): Waiting<T>) -> T {
        self.uploads += 1;
        self.most_meshes_waiting = self.most_meshes_waiting.max(backlog.0.fetch_sub(1, Relaxed));
        mesh
    }

    pub fn begin_play(&mut self, busy: Busy) {
        (self.busy, self.uploads_while_loading) = (busy, self.uploads);
    }

    pub fn frame(
        &mut self,
        budget: Duration,
        phase: &FrameReport,
        tick: &FrameReport,
        taken: Duration,
    ) {
        self.budgets.push(budget);
        self.last_frame = tick.frame;
        self.failures += phase.failures + tick.failures;
        self.saturated_frames += usize::from(tick.deferred > 0);
        self.missed_frames += usize::from(taken > PERIOD);
        self.missed_elsewhere += usize::from(taken > PERIOD && tick.overrun.is_zero());
    }

    pub fn hurt(&mut self, id: VillagerId, frame: u64) {
        self.hurt_in.entry(id).or_default().push(frame);
    }

    pub fn reacted(&mut self, id: VillagerId, frame: u64) {
        self.reactions
            .extend(self.hurt_in.remove(&id).into_iter().flatten().map(|hurt| frame - hurt));
    }

    pub fn end_play(&mut self, busy: Busy) {
        for ((_, time), (_, now)) in self.busy.iter_mut().zip(busy) {
            *time = now - *time;
        }
        // One that has not reacted yet counts with its wait so far, so that starving cannot hide.
        let unanswered = self.hurt_in.values().flatten();
        self.reactions.extend(unanswered.map(|hurt| self.last_frame - hurt));
        self.reactions.sort_unstable();
        self.budgets.sort_unstable();
    }

    /// Checks what must hold on any machine, however slow or busy.
    pub fn check(&self) -> Result<(), String> {
        if self.failures > 0 {
            Err(format!("{} scripts failed", self.failures))
        } else if self.uploads_while_loading != VIEW {
            Err(format!("play began with {} of {VIEW} chunks", self.uploads_while_loading))
        } else if !self.progress.is_sorted() {
            Err("the progress bar went backwards".into())
        } else if self.most_meshes_waiting > MESHES_IN_FLIGHT {
            Err(format!("{} meshes waited at once", self.most_meshes_waiting))
        } else {
            Ok(())
        }
    }
}

/// A Markdown table.
impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut row = |name: &str, value: String| writeln!(f, "| {name} | {value} |");
        let frames = self.budgets.len();
        row(&format!("{frames} frames at 144 Hz"), "result".into())?;
        row("---", "---".into())?;

        let total: Duration = self.busy.iter().map(|(_, time)| *time).sum();
        for (name, time) in self.busy {
            let share = 100.0 * time.div_duration_f64(total);
            row(&format!("share of the tasks' time: {name}"), format!("{share:.1}%"))?;
        }
        let reactions = percentiles(&self.reactions, [50, 99, 100], u64::to_string);
        row("frames to react to damage: median, p99, worst", reactions)?;
        row("most meshes ever waiting", self.most_meshes_waiting.to_string())?;
        row("frames missed", self.missed_frames.to_string())?;
        row("of those, with the executor inside its budget", self.missed_elsewhere.to_string())?;
        row("frames with more work than fits", self.saturated_frames.to_string())?;
        let millis = |time: &Duration| format!("{:.2} ms", time.as_secs_f64() * 1e3);
        row(
            "the pacer's budget: least, median, most",
            percentiles(&self.budgets, [0, 50, 100], millis),
        )?;

        let first = 1 + self.progress.partition_point(|&loaded| loaded == 0);
        row(
            "the progress bar first moves in frame",
            format!("{first} of {}", self.progress.len()),
        )?;
        let streamed = self.uploads - self.uploads_while_loading;
        let done = [streamed, self.searches, self.visits, self.reactions.len()];
        row(
            "chunks streamed, path searches, visits, wounds",
            done.map(|n| n.to_string()).join(", "),
        )
    }
}

/// By nearest rank.
fn percentiles<T>(sorted: &[T], percents: [usize; 3], show: fn(&T) -> String) -> String {
    let at = |percent: usize| sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1));
    percents.map(|percent| at(percent).map_or("-".into(), show)).join(", ")
}
