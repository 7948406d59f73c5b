//! Each group has its own game time, so the level can stop or slow down while the menu runs on.
//!
//! `cargo run --example pause_menu`

use std::thread;
use std::time::Duration;

use framewise::{Executor, Group, Instant, current_frame, interval, sleep};
use futures::StreamExt;

/// It knows nothing of pauses or slow motion.
async fn bomb(start: Instant) {
    let mut fuse = interval(Duration::from_millis(200));
    for left in (0..6).rev() {
        fuse.next().await;
        let what = if left == 0 { "boom".into() } else { format!("the fuse shows {left}") };
        say(start, &format!("  {what}, at level time {:.1} s", current_frame().time.as_secs_f32()));
    }
}

async fn blink_cursor(start: Instant) {
    loop {
        say(start, "  the menu's cursor blinks");
        sleep(Duration::from_millis(250)).await;
    }
}

/// Stands in for the player's key presses. It is outside the level's group, so it is never paused.
async fn player(level: Group, start: Instant) {
    sleep(Duration::from_millis(500)).await;

    say(start, "pause");
    level.pause();
    let menu = framewise::spawn(blink_cursor(start));
    sleep(Duration::from_millis(700)).await;
    drop(menu);

    say(start, "resume, at a third of the speed");
    level.resume();
    level.set_time_scale(1.0 / 3.0);
    sleep(Duration::from_millis(1_100)).await;

    say(start, "full speed");
    level.set_time_scale(1.0);
    level.join().await;
}

fn say(start: Instant, what: &str) {
    println!("{:.1} s: {what}", start.elapsed().as_secs_f32());
}

fn main() {
    let mut executor = Executor::new();
    let start = Instant::now();

    let level = executor.group();
    level.spawn_detached(bomb(start));
    let player = executor.spawn(player(level, start));

    while !player.is_finished() {
        executor.run_for(Duration::from_millis(2));
        thread::sleep(Duration::from_millis(16));
    }
}
