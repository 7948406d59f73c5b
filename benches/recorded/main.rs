//! Replays what real work cost, on framewise and on plain queues. `benches/recorder` makes the
//! recordings, and `docs/benchmarks.md` has the method and the figures.
//!
//! `cargo bench --bench recorded -- [WORD]... [OPTION]...`
//!
//! - `replay` runs only every load on the manual clock, and `real` only one on the real clock.
//! - `--folder=FOLDER` takes the `.txt` recordings from there instead.
//! - `--plot=FILE` draws one load's frames on the manual clock, as SVG.
//! - `--show=NAME` or `--show=NAME-x4` chooses the load for the real clock and the plot. The default
//!   is `paths`, or else the first.

mod plot;
mod replay;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::process::ExitCode;

use replay::{BUDGET, Clock, FRAMES, LOADS, Outcome, Recording, Replay, Scheduler, TASKS};
use support::{Filter, commas, head, row};

const SLOWER: u32 = 4;
/// On the real clock, schedulers take turns of so many frames, so that noise treats all alike.
const BLOCK: usize = 50;

struct Load {
    name: String,
    recording: Recording,
}

struct Options {
    folder: String,
    plot: Option<String>,
    show: Option<String>,
}

impl Options {
    fn from_args() -> Result<Self, String> {
        let mut options = Self { folder: LOADS.into(), plot: None, show: None };
        // Cargo adds `--bench`.
        for option in std::env::args().filter(|arg| arg.starts_with('-') && arg != "--bench") {
            match option.split_once('=') {
                Some(("--folder", folder)) => options.folder = folder.into(),
                Some(("--plot", file)) => options.plot = Some(file.into()),
                Some(("--show", name)) => options.show = Some(name.into()),
                _ => {
                    return Err(format!(
                        "{option} is not --folder=FOLDER, --plot=FILE or --show=NAME"
                    ));
                }
            }
        }
        Ok(options)
    }
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<(), String> {
    let options = Options::from_args()?;
    let filter = Filter::from_args(&["replay", "real"]);
    let loads = read_folder(&options.folder)?;
    let named = |name: &str| loads.iter().find(|load| load.name == name);
    let shown = match &options.show {
        Some(name) => named(name).ok_or(format!("{} has no load `{name}`", options.folder))?,
        None => named("paths").unwrap_or(&loads[0]),
    };

    println!(
        "{TASKS} tasks, {} frames, a budget of {BUDGET:?}. Each cell: late frames, p99 overrun, budget used.",
        commas(FRAMES)
    );
    if filter.wants("replay") {
        head("on the manual clock", HEADINGS);
        for Load { name, recording } in &loads {
            row(name, schedulers(recording).map(|scheduler| cell(&scheduler.replay(recording))));
        }
    }
    if filter.wants("real") {
        println!();
        support::print_processor();
        head("on the real clock", HEADINGS);
        row(&shown.name, on_the_real_clock(&shown.recording).map(|outcome| cell(&outcome)));
    }
    if let Some(file) = options.plot {
        let panels =
            [("A plain queue", Scheduler::PLAIN_QUEUE), ("framewise", Scheduler::Framewise)]
                .map(|(name, scheduler)| (name, scheduler.replay(&shown.recording)));
        fs::write(&file, plot::svg(&shown.name, &panels))
            .map_err(|error| format!("{file}: {error}"))?;
    }
    Ok(())
}

/// Each recording as it is and slowed, in the order of their names. There is at least one.
fn read_folder(folder: &str) -> Result<Vec<Load>, String> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect();
    let listed: std::io::Result<Vec<_>> = list();
    let mut files = listed.map_err(|error| format!("{folder}: {error}"))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "txt"));
    files.sort();
    let mut loads = Vec::new();
    for file in files {
        let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let recording = Recording::read(&file)?;
        let slowed =
            Load { name: format!("{name}-x{SLOWER}"), recording: recording.slowed(SLOWER) };
        loads.extend([Load { name, recording }, slowed]);
    }
    if loads.is_empty() { Err(format!("{folder} has no `.txt` recordings")) } else { Ok(loads) }
}

const HEADINGS: [&str; 4] =
    ["framewise", "framewise with sizes", "a plain queue", "a queue with the best fixed margin"];

fn schedulers(recording: &Recording) -> [Scheduler; HEADINGS.len()] {
    [
        Scheduler::Framewise,
        Scheduler::FramewiseSized,
        Scheduler::PLAIN_QUEUE,
        Scheduler::best_margin(recording),
    ]
}

fn on_the_real_clock(recording: &Recording) -> [Outcome; HEADINGS.len()] {
    let start = |scheduler| Replay::new(scheduler, recording, Clock::Real);
    let mut replays = schedulers(recording).map(start);
    for _ in 0..FRAMES / BLOCK {
        replays.iter_mut().for_each(|replay| replay.play(BLOCK));
    }
    replays.map(|replay| replay.outcome)
}

fn cell(outcome: &Outcome) -> String {
    if outcome.used() == 0.0 {
        return "does no work".into();
    }
    let overrun = commas(outcome.p99_overrun().as_nanos().div_ceil(1_000) as usize);
    format!("{:.1}%, {overrun} µs, {:.1}%", 100.0 * outcome.late(), 100.0 * outcome.used())
}
