//! Jobs run on workers, and their results come back to the main thread inside a tick.
//!
//! `cargo run --example jobs`

use std::thread;
use std::time::Duration;

use framewise::{Executor, current_frame, job_cancelled, spawn_blocking};

fn say(what: &str) {
    println!("[{:<18}] {what}", thread::current().name().unwrap_or("?"));
}

fn generate_heights(tile: u32) -> Vec<f32> {
    say(&format!("generating tile {tile}"));
    (0..512 * 512).map(|i| (i as f32 / 700.0).sin() * 10.0 * tile as f32).collect()
}

/// One function goes from the main thread to a worker and back.
async fn load_tile(tile: u32) {
    let heights = spawn_blocking(move || generate_heights(tile)).await;
    let peak = heights.into_iter().fold(0.0, f32::max);
    say(&format!("tile {tile} arrives in frame {}, {peak:.0} m high", current_frame().index));
}

/// A long job can check whether its result is still wanted.
fn erode() {
    say("eroding until told to stop");
    let mut heights: Vec<f32> = (0..4_096).map(|i| (i % 64) as f32).collect();
    let mut passes = 0_u64;
    while !job_cancelled() {
        (1..heights.len()).for_each(|i| heights[i] = heights[i].midpoint(heights[i - 1]));
        passes += 1;
    }
    say(&format!("erosion is cancelled after {passes} passes"));
}

fn play_frame(executor: &mut Executor) {
    executor.run_for(Duration::from_millis(2));
    thread::sleep(Duration::from_millis(16));
}

fn main() {
    let mut executor = Executor::new();

    println!("While loading, `flush` waits for every job:");
    executor.spawn(load_tile(1)).detach();
    executor.flush();

    println!("\nDuring play, frames never wait for one:");
    let tiles = [2, 3].map(|tile| executor.spawn(load_tile(tile)));
    while !tiles.iter().all(|tile| tile.is_finished()) {
        play_frame(&mut executor);
    }

    println!("\nDropping a handle cancels its job:");
    let erosion = executor.spawn_blocking(erode);
    (0..5).for_each(|_| play_frame(&mut executor));
    drop(erosion);
    executor.flush();

    println!("\nUnless it must finish, even if the game quits:");
    let save = executor.spawn_blocking(|| say("writing the save")).must_finish();
    drop((save, executor));
    say("quit");
}
