//! What tasks did in a frame.

use std::time::Duration;

use bevy_ecs::prelude::*;
use framewise::FrameReport;

/// What the latest tick in `Update` did. [`FrameReports`] has the phases too.
#[derive(Resource, Debug, Default)]
pub struct LastTick(pub FrameReport);

/// What tasks have done so far in this frame. It is complete in `Last`.
///
/// ```
/// # use {bevy_ecs::prelude::*, framewise_bevy::FrameReports};
/// fn log_overruns(reports: Res<FrameReports>) {
///     for report in reports.iter().filter(|report| !report.overrun.is_zero()) {
///         eprintln!("{report}"); // names the slowest task, and the line to open
///     }
/// }
/// ```
#[derive(Resource, Debug, Default)]
pub struct FrameReports {
    /// One report for each run of `FixedUpdate`.
    pub fixed_update: Vec<FrameReport>,
    /// The report of the tick in `Update`.
    pub update: Option<FrameReport>,
    /// The report of the phase in `PostUpdate`.
    pub post_update: Option<FrameReport>,
    in_previous_post_update: Duration,
}

impl FrameReports {
    /// Returns all the reports, in the order in which they ran.
    pub fn iter(&self) -> impl Iterator<Item = &FrameReport> {
        self.fixed_update.iter().chain(&self.update).chain(&self.post_update)
    }

    /// Returns the time that they took together.
    pub fn elapsed(&self) -> Duration {
        self.iter().map(|report| report.elapsed).sum()
    }

    pub(super) fn begin_frame(&mut self) {
        self.fixed_update.clear();
        self.update = None;
        self.in_previous_post_update =
            self.post_update.take().map_or(Duration::ZERO, |report| report.elapsed);
    }

    pub(super) fn in_fixed_update(&self) -> Duration {
        self.fixed_update.iter().map(|report| report.elapsed).sum()
    }

    pub(super) fn in_phases_before_tick(&self) -> Duration {
        self.in_previous_post_update + self.in_fixed_update()
    }
}
