//! The deadline at sizes beyond any game's, on the real clock. `docs/benchmarks.md` has the method
//! and the figures.
//!
//! `cargo bench --bench scale -- WORD` runs only the cases whose name contains the word.

mod cases;
#[path = "../../tests/support/heap.rs"]
mod heap;
mod rig;

use std::time::Duration;

use cases::Case;
use rig::BUDGET;

const RUNS: usize = 3;

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let wanted = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word));

    if wanted("asleep") {
        println!("\nevery task asleep, ten to a group");
        println!("  {:>10}{:>18}{:>14}", "tasks", "idle frame, ns", "bytes a task");
        for tasks in [1_000, 10_000, 100_000, 1_000_000] {
            let (idle, bytes) = cases::asleep(tasks);
            println!("  {tasks:>10}{:>18}{bytes:>14}", idle.as_nanos());
        }
    }

    for Case { name, sizes, run } in cases::ALL.iter().filter(|case| wanted(case.name)) {
        println!("\n{name}");
        println!(
            "  {:>10}{:>8}{:>18}{:>10}{:>14}{:>12}{:>16}",
            "size",
            "frames",
            "worst frame, ms",
            "/ budget",
            "ns an item",
            "allocations",
            "worst call, µs"
        );
        for &size in *sizes {
            let runs: Vec<_> = (0..RUNS).map(|_| run(size)).collect();
            let best = runs.iter().min_by_key(|run| run.worst).expect("there are runs");
            let call = runs.iter().filter_map(|run| run.worst_call).min();
            println!(
                "  {size:>10}{:>8}{:>18.3}{:>10.3}{:>14.0}{:>12}{:>16}",
                best.frames,
                best.worst.as_secs_f64() * 1e3,
                best.worst.div_duration_f64(BUDGET),
                best.total.as_nanos() as f64 / best.items as f64,
                best.allocations,
                call.map_or("-".to_owned(), |call: Duration| format!(
                    "{:.1}",
                    call.as_secs_f64() * 1e6
                )),
            );
        }
    }
}
