//! The deadline holds for what real crates cost, as the benchmarks have recorded it.

use std::fs;
use std::time::Duration;

use framewise::ManualClock;

use crate::replay::{BUDGET, Clock, LOADS, Outcome, Recording, Replay, Scheduler};

/// How many times slower a weak machine is than the one that made the recordings.
const SLOWER: u32 = 4;

fn recording(name: &str) -> Recording {
    Recording::read(format!("{LOADS}/{name}.txt")).unwrap()
}

/// For loads of tiny steps, which take long to play.
fn short_replay(scheduler: Scheduler, recording: &Recording) -> Outcome {
    let mut replay = Replay::new(scheduler, recording, Clock::Manual(ManualClock::new()));
    replay.play(400);
    replay.outcome
}

/// Few frames are late, for little more of the budget than hindsight would give up.
#[track_caller]
fn rivals_the_best_fixed_margin(recording: &Recording) {
    let outcome = Scheduler::Framewise.replay(recording);
    let best = Scheduler::best_margin(recording).replay(recording).used();
    let (late, used) = (outcome.late(), outcome.used());
    assert!(late <= 0.02 && used >= best - 0.04, "{late} late, and {used} used against {best}");
}

#[test]
fn meshing_is_on_time() {
    rivals_the_best_fixed_margin(&recording("mesh"));
}

#[test]
fn meshing_is_on_time_on_a_slow_machine() {
    rivals_the_best_fixed_margin(&recording("mesh").slowed(SLOWER));
}

#[test]
fn vertex_building_is_on_time() {
    // No margin could use over four points more.
    let outcome = short_replay(Scheduler::Framewise, &recording("vertices"));
    let (late, used) = (outcome.late(), outcome.used());
    assert!(late <= 0.02 && used >= 0.96, "{late} late, and {used} used");
}

#[test]
fn vertex_building_is_on_time_on_a_slow_machine() {
    rivals_the_best_fixed_margin(&recording("vertices").slowed(SLOWER));
}

#[test]
fn compression_is_on_time() {
    rivals_the_best_fixed_margin(&recording("save"));
}

#[test]
fn compression_is_on_time_on_a_slow_machine() {
    rivals_the_best_fixed_margin(&recording("save").slowed(SLOWER));
}

#[test]
fn path_searches_are_on_time() {
    rivals_the_best_fixed_margin(&recording("paths"));
}

/// Each step that is longer than the budget makes a frame late, whatever is done. This is how many
/// of those come with a budget's worth of work.
fn oversized_steps_in_a_budget(name: &str, slower: u32) -> f64 {
    let text = fs::read_to_string(format!("{LOADS}/{name}.txt")).unwrap();
    let nanos = text.split_whitespace().map(|step| step.split_once(':').unwrap().1);
    let costs = nanos.map(|nanos| Duration::from_nanos(nanos.parse().unwrap()) * slower);
    let budgets = costs.clone().sum::<Duration>().div_duration_f64(BUDGET);
    costs.filter(|&cost| cost > BUDGET).count() as f64 / budgets
}

#[test]
fn path_searches_are_mostly_on_time_on_a_slow_machine() {
    let outcome = Scheduler::Framewise.replay(&recording("paths").slowed(SLOWER));
    let (late, used) = (outcome.late(), outcome.used());
    let unavoidable = used * oversized_steps_in_a_budget("paths", SLOWER);
    assert!(late - unavoidable <= 0.12 && used >= 0.55, "{late} - {unavoidable} late, {used} used");
}

#[test]
fn with_sizes_vertex_building_uses_nearly_the_whole_budget_on_time() {
    let outcome = short_replay(Scheduler::FramewiseSized, &recording("vertices").slowed(SLOWER));
    let (late, used) = (outcome.late(), outcome.used());
    assert!(late <= 0.01 && used >= 0.95, "{late} late, and {used} used");
}

#[test]
fn with_sizes_compression_uses_nearly_the_whole_budget_on_time() {
    let outcome = Scheduler::FramewiseSized.replay(&recording("save"));
    let (late, used) = (outcome.late(), outcome.used());
    assert!(late <= 0.01 && used >= 0.95, "{late} late, and {used} used");
}

/// Only six of these steps fit in a frame, so gaps are left.
#[test]
fn with_sizes_compression_beats_the_best_fixed_margin_on_a_slow_machine() {
    let recording = recording("save").slowed(SLOWER);
    let outcome = Scheduler::FramewiseSized.replay(&recording);
    let best = Scheduler::best_margin(&recording).replay(&recording).used();
    let (late, used) = (outcome.late(), outcome.used());
    assert!(late <= 0.01 && used > best, "{late} late, and {used} used against {best}");
}
