//! The deadline holds for crowds of tasks whose costs vary, and nothing waits for no reason.

mod backlogs;
mod crowds;
mod labels;
mod large_steps;
#[path = "../support/laws.rs"]
mod laws;
mod recordings;
#[allow(dead_code, reason = "the benchmark uses the rest")]
#[path = "../../benches/recorded/replay.rs"]
mod replay;
mod sizes;
#[path = "../support/mod.rs"]
mod support;
mod ways;
#[path = "../support/workers.rs"]
mod workers;

use support::{Counter, Game};

/// Plays so many frames, and returns the most in a row in which `steps` did not move.
fn longest_freeze(
    game: &mut Game,
    frames: usize,
    steps: &Counter,
    mut before: impl FnMut(),
) -> usize {
    let (mut frozen, mut longest) = (0, 0);
    for _ in 0..frames {
        let count = steps.get();
        before();
        game.frame();
        frozen = if steps.get() == count { frozen + 1 } else { 0 };
        longest = longest.max(frozen);
    }
    longest
}
