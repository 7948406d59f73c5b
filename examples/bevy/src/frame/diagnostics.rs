//! A frame's figures, in Bevy's diagnostics.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_diagnostic::{Diagnostic, DiagnosticPath, Diagnostics, RegisterDiagnostic};
use bevy_ecs::prelude::*;

use super::{Budget, FrameReports};

/// Adds each frame's figures to Bevy's diagnostics, where `LogDiagnosticsPlugin` and overlays find
/// them. They cover the tick and the phases. It needs [`FramewisePlugin`](crate::FramewisePlugin).
#[derive(Debug, Default)]
pub struct FramewiseDiagnosticsPlugin;

impl FramewiseDiagnosticsPlugin {
    /// The [`Budget`], in milliseconds.
    pub const BUDGET: DiagnosticPath = DiagnosticPath::const_new("framewise/budget");
    /// How long tasks ran, in milliseconds.
    pub const ELAPSED: DiagnosticPath = DiagnosticPath::const_new("framewise/elapsed");
    /// How far the tick and the phases passed their deadlines, in milliseconds and in all.
    pub const OVERRUN: DiagnosticPath = DiagnosticPath::const_new("framewise/overrun");
    /// How many turns tasks had.
    pub const POLLS: DiagnosticPath = DiagnosticPath::const_new("framewise/polls");
    /// How much ready work the tick in `Update` left over; see
    /// [`FrameReport::deferred`](framewise::FrameReport::deferred).
    pub const DEFERRED: DiagnosticPath = DiagnosticPath::const_new("framewise/deferred");
    /// How many panics and errors went to the failure hook.
    pub const FAILURES: DiagnosticPath = DiagnosticPath::const_new("framewise/failures");
}

impl Plugin for FramewiseDiagnosticsPlugin {
    fn build(&self, app: &mut App) {
        for path in [Self::BUDGET, Self::ELAPSED, Self::OVERRUN] {
            app.register_diagnostic(Diagnostic::new(path).with_suffix("ms"));
        }
        for path in [Self::POLLS, Self::DEFERRED, Self::FAILURES] {
            app.register_diagnostic(Diagnostic::new(path));
        }
        app.add_systems(Last, Self::measure);
    }

    fn finish(&self, app: &mut App) {
        assert!(
            app.world().contains_resource::<FrameReports>(),
            "`FramewiseDiagnosticsPlugin` has nothing to measure; add `FramewisePlugin` too"
        );
    }
}

impl FramewiseDiagnosticsPlugin {
    fn measure(mut diagnostics: Diagnostics, budget: Res<Budget>, reports: Res<FrameReports>) {
        let ms = |time: Duration| time.as_nanos() as f64 / 1e6;
        let figures = [
            (Self::BUDGET, ms(budget.0)),
            (Self::ELAPSED, ms(reports.elapsed())),
            (Self::OVERRUN, ms(reports.iter().map(|report| report.overrun).sum())),
            (Self::POLLS, reports.iter().map(|report| report.polls as f64).sum()),
            (Self::DEFERRED, reports.update.as_ref().map_or(0, |tick| tick.deferred) as f64),
            (Self::FAILURES, reports.iter().map(|report| report.failures as f64).sum()),
        ];
        for (path, value) in figures {
            diagnostics.add_measurement(&path, || value);
        }
    }
}
