//! A loop that sleeps until there is work, as an editor or a server does.
//!
//! `next_tick` says how long it may sleep, and `on_wake` cuts the sleep short.
//!
//! `cargo run --example idle_loop`

use std::thread;
use std::time::Duration;

use framewise::{Executor, Instant, Remote, TaskError, sleep, spawn_blocking};
use futures::channel::oneshot;

fn say(start: Instant, what: &str) {
    let thread = thread::current();
    println!("{:.1} s [{:<7}] {what}", start.elapsed().as_secs_f32(), thread.name().unwrap_or("?"));
}

/// Runs on the main thread, so it could use anything that is not `Send`.
async fn reload(file: &'static str, start: Instant) -> usize {
    let pixels = spawn_blocking(|| vec![0_u32; 256 * 256]).await;
    say(start, &format!("reloaded {file}"));
    pixels.len()
}

/// Another thread starts tasks through a `Remote`, and may wait for their results.
fn watch_files(remote: Remote, start: Instant) -> Result<(), TaskError> {
    for file in ["grass.png", "stone.png"] {
        thread::sleep(Duration::from_millis(700));
        say(start, &format!("{file} has changed"));
        let pixels = futures::executor::block_on(remote.spawn(move || reload(file, start)))?;
        say(start, &format!("it has {pixels} pixels"));
    }
    Ok(())
}

fn main() -> std::io::Result<()> {
    let main_thread = thread::current();
    let mut executor = Executor::builder().on_wake(move || main_thread.unpark()).build();
    let start = Instant::now();

    let (remote, (done, watcher)) = (executor.remote(), oneshot::channel());
    let watch = move || done.send(watch_files(remote, start));
    thread::Builder::new().name("watcher".into()).spawn(watch)?;

    let session = executor.spawn(async move {
        sleep(Duration::from_secs(1)).await;
        say(start, "a timer hides the welcome message");
        if let Ok(Err(error)) = watcher.await {
            eprintln!("a reload failed: {error}");
        }
    });

    loop {
        let frames = executor.run_for(Duration::from_millis(2)).frame;
        if session.is_finished() {
            let at_60_hz = start.elapsed().as_secs_f32() * 60.0;
            println!("That took {frames} frames. A 60 Hz loop would have run {at_60_hz:.0}.");
            return Ok(());
        }
        // An `unpark` that comes before the `park` is remembered, so no wake-up is lost.
        match executor.next_tick() {
            Some(at) => thread::park_timeout(at.saturating_duration_since(Instant::now())),
            None => thread::park(),
        }
    }
}
