//! Frames keep their deadline, use their budget, and share it by the rules.

mod batches;
mod estimates;
mod overdue;
mod priorities;
mod sharing;
#[path = "../support/mod.rs"]
mod support;

use std::time::Duration;

use framewise::FrameReport;

/// The share of `reports` that returned after the deadline.
fn late(reports: &[FrameReport]) -> f64 {
    reports.iter().filter(|report| !report.overrun.is_zero()).count() as f64 / reports.len() as f64
}

/// The share of the budget that `reports` used, overruns not counted.
fn used(reports: &[FrameReport]) -> f64 {
    let total: Duration = reports.iter().map(|report| report.elapsed - report.overrun).sum();
    total.div_duration_f64(support::BUDGET * reports.len() as u32)
}
