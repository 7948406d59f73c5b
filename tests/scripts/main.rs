//! What gameplay scripts wait for: phases, events, permits, each other and real time.

mod broadcast;
mod diagnostics;
#[path = "../support/heap.rs"]
mod heap;
#[path = "../support/panics.rs"]
mod panics;
mod phases;
mod real_time;
mod replace;
mod semaphore;
#[path = "../support/mod.rs"]
mod support;

use std::time::Duration;

use framewise::{FrameReport, Phase};

fn run(game: &mut support::Game, phase: &Phase, budget: Duration) -> FrameReport {
    game.executor.run_phase(phase, game.clock.now() + budget)
}
