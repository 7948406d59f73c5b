//! A first frame loop: spawn some tasks, then give the executor a deadline once a frame.
//!
//! `cargo run --example first_frame_loop`

use std::thread;
use std::time::Duration;

use framewise::{Executor, Instant, current_frame, sleep, yield_frame};

const FRAME: Duration = Duration::from_micros(16_667);
const BUDGET: Duration = Duration::from_millis(2);

/// Work that happens in each frame is a loop, and its state is ordinary locals.
async fn fade_in() {
    for opacity in [25, 50, 75, 100] {
        say(&format!("the title is {opacity}% opaque"));
        yield_frame().await;
    }
}

/// Work that waits is written in the order in which it happens.
async fn count_down(from: u32) -> &'static str {
    for n in (1..=from).rev() {
        say(&format!("{n}..."));
        sleep(Duration::from_millis(300)).await;
    }
    "go!"
}

fn say(what: &str) {
    println!("frame {:>2}: {what}", current_frame().index);
}

fn main() -> Result<(), framewise::TaskError> {
    let mut executor = Executor::new();

    // Dropping a handle cancels its task, so either keep it or detach it.
    executor.spawn(fade_in()).detach();
    let mut countdown = executor.spawn(count_down(3));

    loop {
        let start = Instant::now();

        // Tasks run only inside this call. It returns early when they are all waiting.
        let report = executor.run_until(start + BUDGET);

        if let Some(result) = countdown.try_take() {
            println!("frame {:>2}: {}", report.frame, result?);
            return Ok(());
        }

        // A game renders here, and waits for the display.
        thread::sleep(FRAME.saturating_sub(start.elapsed()));
    }
}
