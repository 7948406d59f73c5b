//! The usual combinators work on framewise's waits, and keep the deadline.
//!
//! `cargo run --example combinators`

use std::time::Duration;

use framewise::{Executor, current_frame, sleep, timeout, yield_if_needed};
use futures::channel::oneshot;
use futures::future::join_all;
use futures::{join, select_biased};

fn say(what: &str) {
    println!("{:.2} s: {what}", current_frame().time.as_secs_f32());
}

async fn act(what: &str, millis: u64) {
    sleep(Duration::from_millis(millis)).await;
    say(what);
}

/// Waits for both.
async fn prepare() {
    join!(act("the guard draws a sword", 100), act("the guard raises a shield", 200));
    say("join!: the guard is ready");
}

/// Waits for whichever comes first. In a tie the noise wins, where `select!` would pick at random.
async fn keep_watch(mut noise: oneshot::Receiver<&str>) {
    select_biased! {
        noise = noise => say(&format!("select: the guard hears {}", noise.unwrap_or("nothing"))),
        () = sleep(Duration::from_secs(5)) => say("select: the guard dozes off"),
    }
}

/// Gives up after a while, which drops the chase wherever it has got to.
async fn chase() {
    if timeout(Duration::from_millis(300), act("the guard catches the thief", 900)).await.is_err() {
        say("timeout: the thief gets away");
    }
}

/// A hundred busy branches in one task. Each of their awaits checks the budget.
async fn search_rooms() -> usize {
    let search = |room: u64| async move {
        let mut rng = fastrand::Rng::with_seed(room);
        let mut clues = 0;
        for _shelf in 0..20 {
            yield_if_needed().await;
            clues += (0..2_000).filter(|_| rng.u32(..100_000) == 0).count();
        }
        clues
    };
    join_all((0..100).map(search)).await.into_iter().sum()
}

fn main() -> Result<(), framewise::TaskError> {
    let mut executor = Executor::new();

    executor.block_on(async {
        prepare().await;
        let (make_noise, noise) = oneshot::channel();
        let thief = async {
            act("the thief trips", 200).await;
            make_noise.send("a crash").ok();
        };
        join!(thief, keep_watch(noise));
        chase().await;
    });

    let mut search = executor.spawn(search_rooms());
    let mut times = Vec::new();
    let clues = loop {
        times.push(executor.run_for(Duration::from_millis(1)).elapsed);
        if let Some(clues) = search.try_take() {
            break clues?;
        }
    };
    times.sort();
    let (frames, median) = (times.len(), times[times.len() / 2]);
    println!("join_all: {clues} clues in {frames} frames of 1ms; the median took {median:.2?}");
    Ok(())
}
