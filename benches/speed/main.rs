//! Framewise beside its peers, in one run. `docs/benchmarks.md` has the method and the figures.
//!
//! `cargo bench --bench speed -- WORD` runs only the parts whose name contains the word: `check`,
//! `switch`, `resume`, `spawn`, `late` or `workers`.

mod lateness;
mod ours;
mod pairs;
mod peers;
mod plain;
mod tasks;
mod workers;

use std::time::Duration;

const BUDGET: Duration = Duration::from_millis(2);

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let wanted = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word));
    for load in tasks::Load::ALL.into_iter().filter(|load| wanted(load.name())) {
        tasks::compare(load);
    }
    if wanted("late") {
        lateness::compare();
    }
    if wanted("workers") {
        workers::compare();
    }
}
