//! The tables, in Markdown.

use std::thread;
use std::time::Duration;

use super::{millis, percentile};
use crate::options::Options;
use crate::play::Run;

/// One run of each way: everything at once, the queue, and framewise.
type Round = [Run; 3];
const QUEUE: usize = 1;
const FRAMEWISE: usize = 2;

/// Picks some of a run's times.
type Times = fn(&Run) -> Vec<Duration>;

const WAITS: [(&str, Times); 3] = [
    ("wait for a path", |run| run.ledger.path_waits.clone()),
    ("wait for a mesh", |run| run.ledger.mesh_waits.clone()),
    ("wait for a mesh near the player", |run| run.ledger.near_mesh_waits.clone()),
];

pub fn tables(options: &Options, rounds: &[Round]) -> String {
    let Options { frames, runs, workers, seed, .. } = options;
    let cores = thread::available_parallelism().map_or("?".into(), |cores| cores.to_string());
    let mut text = format!(
        "\nframes: {frames} at 60 Hz, runs: {runs}, budget: {} ms, seed: {seed}, cores: {cores}, \
         workers: {workers}\n\n{}\n{}",
        millis(options.budget),
        figures(rounds),
        ratios(rounds),
    );
    for way in (0..3).filter(|&way| rounds.iter().any(|round| round[way].timing.fell_behind)) {
        let name = rounds[0][way].name;
        text += &format!(
            "\n* {name} finished in extra, untimed frames, so its longest waits are understated.\n"
        );
    }
    text
}

fn figures(rounds: &[Round]) -> String {
    let row = |label: &str, cell: &dyn Fn(usize) -> String| {
        format!("| {label} | {} |\n", [0, 1, 2].map(cell).join(" | "))
    };
    let times = |label: &str, times: Times, percents: &[usize], decimals: usize| {
        row(label, &|way| {
            let times = pooled(rounds, way, times);
            let show = |time| format!("{:.decimals$} ms", millis(time));
            let cell = |&percent| percentile(&times, percent).map_or("-".into(), show);
            percents.iter().map(cell).collect::<Vec<_>>().join(", ")
        })
    };
    let counts = |label: &str, count: fn(&Run) -> usize| {
        row(&format!("{label}, by run"), &|way| {
            rounds.iter().map(|round| count(&round[way]).to_string()).collect::<Vec<_>>().join(", ")
        })
    };
    let mut lines = vec![
        row("measure", &|way| rounds[0][way].name.into()),
        row("---", &|_| "---".into()),
        times("time in a frame: median", |run| run.timing.frame_times.clone(), &[50], 2),
        times("time in a frame: p99, worst", |run| run.timing.frame_times.clone(), &[99, 100], 2),
        counts("frames with more work than fits", |run| run.timing.busy_frames),
        counts("frames late", |run| run.timing.overruns().len()),
        times("late by: median", |run| run.timing.overruns(), &[50], 2),
    ];
    lines.extend(
        WAITS.map(|(name, of)| times(&format!("{name}: median, worst"), of, &[50, 100], 0)),
    );
    lines.push(counts("searches ended by a death", |run| run.ledger.abandoned));
    lines.concat()
}

/// A wait is close to a whole number of frames, so its median moves in jumps and its mean does not.
fn ratios(rounds: &[Round]) -> String {
    let ratio = |times: Times, figure: fn(&[Duration]) -> f64| {
        let [ours, theirs] = [FRAMEWISE, QUEUE].map(|way| figure(&pooled(rounds, way, times)));
        if theirs > 0.0 { format!("{:.3}", ours / theirs) } else { "-".into() }
    };
    let late = ratio(|run| run.timing.overruns(), |late| late.len() as f64);
    let mut text = format!(
        "| framewise, against the queue | ratio |\n| --- | --- |\n| frames late | {late} |\n"
    );
    for (name, times) in WAITS {
        let mean = ratio(times, |waits| millis(waits.iter().sum()) / waits.len() as f64);
        let median = ratio(times, |waits| percentile(waits, 50).map_or(0.0, millis));
        let worst = ratio(times, |waits| percentile(waits, 100).map_or(0.0, millis));
        text += &format!("| {name}: mean, median, worst | {mean}, {median}, {worst} |\n");
    }
    text
}

fn pooled(rounds: &[Round], way: usize, times: Times) -> Vec<Duration> {
    rounds.iter().flat_map(|round| times(&round[way])).collect()
}
