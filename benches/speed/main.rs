//! Framewise beside its peers, in one run. `docs/benchmarks.md` has the method and the figures.
//!
//! `cargo bench --bench speed -- WORD...` runs only the parts that [`WORDS`] names so.

mod batches;
mod checks;
#[cfg(target_os = "linux")]
mod cores;
mod game;
mod instructions;
mod lateness;
mod ours;
mod pairs;
mod peers;
mod plain;
mod scripts;
mod steps;
#[path = "../support/mod.rs"]
mod support;
mod tasks;
mod wakes;
mod workers;

use std::time::Duration;

use ours::Setup;
use pairs::{Subject, alternate, nanos};
use support::{Filter, head, row};
use tasks::Load;

const BUDGET: Duration = Duration::from_millis(2);

const WORDS: &[&str] = &[
    "switch", "resume", "share", "spawn", "check", "step", "game", "scripts", "channel", "job",
    "paced", "late", "workers",
];

/// A load that has one natural peer.
struct Duel {
    word: &'static str,
    name: &'static str,
    peer: &'static str,
    subjects: fn() -> (Subject, Subject),
}

const DUELS: &[Duel] = &[
    Duel {
        word: "game",
        name: "the overhead of a step in the mixed game",
        peer: "async-executor",
        subjects: || (game::ours::subject(), game::theirs::subject()),
    },
    Duel {
        word: "scripts",
        name: "the overhead of a 2 µs step, for 5,000 scripts in a group each",
        peer: "async-executor",
        subjects: || (scripts::ours(), scripts::theirs()),
    },
    Duel {
        word: "channel",
        name: "a wake through futures' `mpsc` channel",
        peer: "async-executor",
        subjects: wakes::channel,
    },
    Duel {
        word: "job",
        name: "a job's round trip, one at a time",
        peer: "async-executor with `blocking`",
        subjects: || wakes::jobs(1),
    },
    Duel {
        word: "job",
        name: "a job's round trip, 100 at a time",
        peer: "async-executor with `blocking`",
        subjects: || wakes::jobs(100),
    },
    Duel {
        word: "check",
        name: "`yield_if_needed` with time left",
        peer: "a bare read of the counter",
        subjects: || (ours::subject(Load::Check, Setup::Plain), checks::bare_read()),
    },
    Duel {
        word: "check",
        name: "`yield_if_needed` in a job on a worker",
        peer: "the same in a task",
        subjects: || (checks::on_a_worker(), ours::subject(Load::Check, Setup::Plain)),
    },
    Duel {
        word: "paced",
        name: "`for_each_paced`, two million items of about 5 ns",
        peer: "`Instant::now()` at each item",
        subjects: || (batches::paced(), batches::checking_each_item()),
    },
    Duel {
        word: "paced",
        name: "the same",
        peer: "a loop with no deadline",
        subjects: || (batches::paced(), batches::unchecked()),
    },
];

fn main() {
    let arguments: Vec<_> = std::env::args().collect();
    if let Some(at) = arguments.iter().position(|argument| argument == "--count") {
        return instructions::run(&arguments[at + 1..]);
    }
    let filter = Filter::from_args(WORDS);
    support::print_processor();

    tasks::compare(&filter);
    for (index, duel) in DUELS.iter().filter(|duel| filter.wants(duel.word)).enumerate() {
        if index == 0 {
            head("load", ["against", "speed-up", "difference"]);
        }
        let (ours, theirs) = (duel.subjects)();
        let result = alternate(ours, theirs);
        let sign = if result.difference > 0.0 { "less" } else { "more" };
        let difference = format!("{} ns {sign}", nanos(result.difference.abs()));
        row(duel.name, [duel.peer, &result.to_string(), &difference]);
    }
    if filter.wants("late") {
        lateness::compare();
    }
    if filter.wants("workers") {
        workers::compare();
        #[cfg(target_os = "linux")]
        cores::compare();
    }
}
