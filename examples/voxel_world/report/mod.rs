//! What the three runs add up to.

mod check;
mod plot;
mod table;

use std::time::Duration;

pub use check::{check, check_save};
pub use plot::plot;
pub use table::tables;

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// By nearest rank, so 100 is the largest.
fn percentile(times: &[Duration], percent: usize) -> Option<Duration> {
    let mut sorted = times.to_vec();
    sorted.sort_unstable();
    sorted.get((sorted.len() * percent).div_ceil(100).checked_sub(1)?).copied()
}
