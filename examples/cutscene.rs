//! A cutscene that can be skipped at any moment, with no check for that anywhere in it.
//!
//! `cargo run --example cutscene`

use std::time::Duration;

use framewise::{Executor, Spawner, current_frame, sleep, spawn};
use futures::select_biased;

fn say(what: &str) {
    println!("{:.1} s: {what}", current_frame().time.as_secs_f32());
}

async fn wait(millis: u64) {
    sleep(Duration::from_millis(millis)).await;
}

/// What must be undone goes in a destructor, which runs however the scene ends.
struct Letterbox;

impl Letterbox {
    fn show() -> Self {
        say("the black bars slide in");
        Self
    }
}

impl Drop for Letterbox {
    fn drop(&mut self) {
        println!("       the black bars slide out");
    }
}

async fn drums() {
    for _ in 0..3 {
        wait(400).await;
        say("(a drum beats)");
    }
}

async fn intro() {
    let _letterbox = Letterbox::show();
    spawn(drums()).detach(); // it joins this task's group, and is skipped with it
    for line in ["The bridge is out.", "Then we take the mines.", "Nobody takes the mines."] {
        wait(300).await;
        say(&format!("{line:?}"));
        wait(200).await;
    }
}

/// Plays the intro. The timer stands in for a press of the skip key.
async fn play_intro(skip_after: Duration) {
    let scene = Spawner::current().group();
    scene.spawn_detached(intro());
    select_biased! {
        () = scene.join() => {}
        () = sleep(skip_after) => {
            say("skip!");
            scene.cancel();
            scene.join().await; // until its destructors have run
        }
    }
    say("the player has control");
}

fn main() {
    println!("Watched to the end:");
    Executor::new().block_on(play_intro(Duration::MAX));

    println!("\nSkipped:");
    Executor::new().block_on(play_intro(Duration::from_millis(600)));
}
