//! A game with a spike in it, and the report that says which line to open. No task has a name.
//!
//! `cargo run --release --example find_a_spike`

use std::hint::black_box;
use std::time::Duration;

use framewise::{Executor, FrameReport, yield_frame, yield_if_needed};

const BUDGET: Duration = Duration::from_millis(2);

/// How much the whole crowd pushes on one of its members.
fn push_on(x: f32, crowd: &[f32]) -> f32 {
    crowd.iter().map(|other| (x - other) / (1.0 + (x - other).powi(2))).sum()
}

async fn animate() {
    let mut bones = [0.0_f32; 200];
    loop {
        yield_frame().await;
        bones.iter_mut().for_each(|angle| *angle = (*angle + 0.1).sin());
        black_box(&bones);
    }
}

async fn steer_crowd(in_chunks: bool) {
    let crowd: Vec<f32> = (0..3_000).map(|n| n as f32).collect();
    for _ in 0..20 {
        yield_frame().await;
    }
    yield_if_needed().await; // the spike: nothing between here and the end can be interrupted
    for &x in &crowd {
        black_box(push_on(x, &crowd));
        if in_chunks {
            yield_if_needed().await; // the fix
        }
    }
}

/// Plays until the crowd has been steered, and returns the longest frame.
fn play(executor: &mut Executor, in_chunks: bool) -> FrameReport {
    let crowd = executor.spawn(steer_crowd(in_chunks));
    let mut worst = FrameReport::default();
    while !crowd.is_finished() {
        let report = executor.run_for(BUDGET);
        if report.elapsed > worst.elapsed {
            worst = report;
        }
    }
    worst
}

fn main() {
    let mut executor = Executor::new();
    executor.spawn(animate()).detach();

    let spike = play(&mut executor, false);
    println!("The worst frame:\n  {spike}");

    if let Some(turn) = spike.slowest() {
        let line = turn.resumed_at().line() as usize;
        println!("\nThe slow code follows the await at {}:", turn.resumed_at());
        let source = (1..).zip(include_str!("find_a_spike.rs").lines());
        source.skip(line - 1).take(3).for_each(|(n, text)| println!("  {n:>3} |{text}"));
    }

    println!("\nThe tasks that are still alive:");
    executor.tasks().iter().for_each(|task| println!("  {task}"));

    let fixed = play(&mut executor, true);
    println!("\nThe worst frame with an await inside the loop:\n  {fixed}");
}
