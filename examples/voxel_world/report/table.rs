//! The table.

use std::thread;
use std::time::Duration;

use super::{millis, percentile};
use crate::callbacks::POOL_THREADS;
use crate::game::Ledger;
use crate::options::Options;
use crate::play::Run;

pub fn table(options: &Options, runs: &[Run]) -> String {
    let row = |label: &str, cell: &dyn Fn(&Run) -> String| {
        let cells: String = runs.iter().map(|run| format!("{:>20}", cell(run))).collect();
        format!("{label:<32}{cells}\n")
    };
    let frames = |label, percent| row(label, &|run| time(&run.frame_times, percent, 2));
    let waits = |label, of: fn(&Ledger) -> &[Duration]| {
        row(label, &|run| [50, 100].map(|p| time(of(&run.world.ledger), p, 0)).join(" / "))
    };

    let (Options { frames: count, seed, .. }, budget) = (options, millis(options.budget));
    let cores = thread::available_parallelism().map_or("?".into(), |cores| cores.to_string());
    let mut lines = vec![
        format!("\nframes: {count} at 60 Hz, budget: {budget} ms, seed: {seed}, cores: {cores}\n"),
        format!(
            "workers: none at once, {POOL_THREADS} for the queue, framewise's default (it leaves a core free)\n\n"
        ),
        row("", &|run| run.name.into()),
        frames("time per frame, median", 50),
        frames("time per frame, p99", 99),
        frames("time per frame, worst", 100),
        row("frames with more work than fits", &|run| run.busy_frames.to_string()),
        row("frames late", &|run| run.overruns().len().to_string()),
        row("  by how much, median", &|run| time(&run.overruns(), 50, 2)),
        waits("path wait, median / worst", |ledger| &ledger.path_waits),
        waits("mesh wait, median / worst", |ledger| &ledger.mesh_waits),
        waits("  near the player", |ledger| &ledger.near_mesh_waits),
        row("searches ended by a death", &|run| run.world.ledger.abandoned.to_string()),
    ];
    lines.extend(runs.iter().filter(|run| run.fell_behind).map(|Run { name, .. }| {
        format!(
            "* {name} finished in extra, untimed frames, so its longest waits are understated.\n"
        )
    }));
    lines.concat()
}

fn time(times: &[Duration], percent: usize, decimals: usize) -> String {
    percentile(times, percent).map_or("-".into(), |time| format!("{:.decimals$} ms", millis(time)))
}
