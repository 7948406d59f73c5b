//! Times the plugin beside bevy_defer in a headless app, and prints a table.
//!
//! Times are the main thread's CPU time in `App::update`, so another process adds little to them.

mod burst;
mod scripts;

use std::time::Duration;

use bevy::diagnostic::FrameCountPlugin;
use bevy::prelude::*;
use bevy::time::TimePlugin;
use bevy_defer::AsyncPlugin;
use framewise_bevy::FramewisePlugin;
use rustix::time::{ClockId, clock_gettime};

/// The two take turns, and each figure is the median of so many runs.
const RUNS: usize = 9;

#[derive(Clone, Copy)]
enum Side {
    Framewise,
    Defer,
}

fn main() {
    println!("| | framewise-bevy | bevy_defer |\n| --- | --- | --- |");
    compare(scripts::ROWS, scripts::run);
    compare(burst::ROWS, burst::run);
}

fn compare<const N: usize>(rows: [&str; N], run: fn(Side) -> [f64; N]) {
    let runs = [(); RUNS].map(|()| [Side::Framewise, Side::Defer].map(run));
    for (row, name) in rows.iter().enumerate() {
        let [ours, theirs] = [0, 1].map(|side| median(runs.map(|run| run[side][row])));
        let digits = if name.ends_with("(ms)") { 2 } else { 0 };
        println!("| {name} | {ours:.digits$} | {theirs:.digits$} |");
    }
}

fn app(side: Side, budget: Duration) -> App {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), FrameCountPlugin, TimePlugin));
    match side {
        Side::Framewise => app.add_plugins(FramewisePlugin { budget }),
        // Its least costly setting: one run of its executor in each frame.
        Side::Defer => app.add_plugins(AsyncPlugin::default_settings()),
    };
    app
}

/// In milliseconds.
fn cpu_time(work: impl FnOnce()) -> f64 {
    let before = clock_gettime(ClockId::ThreadCPUTime);
    work();
    let time = clock_gettime(ClockId::ThreadCPUTime) - before;
    time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
}

fn median<const N: usize>(mut values: [f64; N]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[N / 2]
}
