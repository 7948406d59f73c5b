//! The deadline at sizes beyond any game's, on the real clock. `docs/benchmarks.md` has the method
//! and the figures.
//!
//! `cargo bench --bench scale -- WORD...` runs only the parts that have those words.

mod gap;
#[path = "../../tests/support/heap.rs"]
mod heap;
mod rig;
mod scripts;
mod shares;
#[path = "../support/mod.rs"]
mod support;
mod tasks;

use rig::Figures;
use support::{Filter, commas, head, row};

const RUNS: usize = 3;
const SIZES: [usize; 3] = [10_000, 100_000, 1_000_000];

struct Case {
    word: &'static str,
    name: &'static str,
    run: fn(usize) -> Figures,
    largest: usize,
    /// What it calls between frames, which must return at once.
    calls: Option<&'static str>,
}

impl Case {
    const fn new(word: &'static str, name: &'static str, run: fn(usize) -> Figures) -> Self {
        Self { word, name, run, largest: usize::MAX, calls: None }
    }

    const fn up_to(self, largest: usize) -> Self {
        Self { largest, ..self }
    }

    const fn calling(self, calls: &'static str) -> Self {
        Self { calls: Some(calls), ..self }
    }
}

const CASES: &[Case] = &[
    Case::new("frames", "all wake in each frame", tasks::every_frame),
    Case::new("timers", "all timers are due at once", tasks::timers),
    Case::new("woken", "all are woken between ticks", tasks::woken),
    Case::new("pause", "their group is paused, then resumed", tasks::paused)
        .calling("`pause` or `resume`"),
    Case::new("cancel", "their group is cancelled", |count| tasks::cancelled(count, count))
        .calling("`cancel`"),
    Case::new("cancel", "the parent of their groups of ten is cancelled", |count| {
        tasks::cancelled(count, 10)
    })
    .calling("`cancel`, on the parent"),
    Case::new("spawned", "one task spawns them all, inside frames", tasks::spawned),
    Case::new("results", "each awaits a job, all queued at once", tasks::jobs).up_to(100_000),
    Case::new("branches", "they are branches of one `FuturesUnordered`", tasks::branches)
        .up_to(10_000),
    Case::new("shares", "they are in 1,000 groups with shares", shares::many),
    Case::new("shares", "all are under one share", shares::one).calling("`set_min_share`"),
    Case::new("emit", "all wait for one `Broadcast`", scripts::listeners).calling("`emit`"),
    Case::new("phase", "all wait for one `Phase`", scripts::phase),
    Case::new("semaphore", "all wait for one `Semaphore`", scripts::semaphore),
];

fn main() {
    let mut words: Vec<_> = CASES.iter().map(|case| case.word).chain(["gap", "asleep"]).collect();
    words.dedup();
    let filter = Filter::from_args(&words);
    support::print_processor();

    let cases: Vec<_> = CASES.iter().filter(|case| filter.wants(case.word)).collect();
    if !cases.is_empty() {
        print_cases(&cases);
    }
    if filter.wants("gap") {
        print_gap();
    }
    if filter.wants("asleep") {
        print_asleep();
    }
}

/// The run whose worst frame is best, since the OS can stall any one run.
fn best<T>(run: impl Fn() -> T, figures: fn(&T) -> &Figures) -> T {
    (0..RUNS).map(|_| run()).min_by_key(|run| figures(run).worst).expect("there are runs")
}

fn worst_frame(figures: &Figures) -> String {
    format!("{:.2} ms", figures.worst.as_secs_f64() * 1e3)
}

fn print_cases(cases: &[&Case]) {
    head("tasks", SIZES.map(commas));
    let mut results = Vec::new();
    for case in cases {
        let measure = |size| (size <= case.largest).then(|| best(|| (case.run)(size), |run| run));
        let runs = SIZES.map(measure);
        let cell = |run: &Figures| {
            format!("{}, {} ns", worst_frame(run), run.total.as_nanos() / run.items as u128)
        };
        row(case.name, runs.iter().map(|run| run.as_ref().map(cell).unwrap_or_default()));
        results.push((case, runs));
    }

    head("in those runs", SIZES.map(commas));
    for (case, runs) in results {
        let cells = |cell: fn(&Figures) -> Option<String>| {
            runs.iter().map(move |run| run.as_ref().and_then(cell).unwrap_or_default())
        };
        if case.word == "frames" {
            let name = format!("allocations, while {}", case.name);
            row(&name, cells(|run| Some(commas(run.allocations))));
        }
        if let Some(calls) = case.calls {
            let micros =
                |run: &Figures| Some(format!("{:.1} µs", run.worst_call?.as_secs_f64() * 1e6));
            row(&format!("the longest call of {calls}"), cells(micros));
        }
    }
}

fn print_gap() {
    const QUEUED: [usize; 3] = [200, 10_000, 50_000];
    let runs = QUEUED.map(|queued| best(|| gap::behind(queued), |run| &run.1));
    head("queued tasks of 1.1 ms", QUEUED.map(commas));
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    row("the `Low` task's share of the budget", runs.iter().map(|run| percent(run.0)));
    row("against the shortest queue", runs.iter().map(|run| percent(run.0 / runs[0].0)));
    row("the worst frame", runs.iter().map(|run| worst_frame(&run.1)));
}

fn print_asleep() {
    const ASLEEP: [usize; 4] = [1_000, 10_000, 100_000, 1_000_000];
    let runs = ASLEEP.map(tasks::asleep);
    head("tasks asleep, ten to a group", ASLEEP.map(commas));
    row("an idle frame", runs.map(|(idle, _)| format!("{} ns", idle.as_nanos())));
    row("bytes a task", runs.map(|(_, bytes)| bytes));
}
