//! How often a full frame returns late, on the real clock.

use std::time::{Duration, Instant};

use framewise::{Executor, yield_if_needed};

use crate::BUDGET;
use crate::pairs::median;
use crate::peers::{self, AsyncExecutor, Peer};
use crate::plain::{Queue, Then};

const STEP_MICROS: [u64; 10] = [5, 10, 20, 40, 70, 110, 170, 250, 370, 500];
const TOLERANCE: Duration = Duration::from_micros(20);
const WARM_UP: usize = 20;
const BLOCKS: usize = 60;
const BLOCK: usize = 50;

/// A step of steady length, whatever the processor's speed.
fn step(micros: u64) {
    let end = Instant::now() + Duration::from_micros(micros);
    while Instant::now() < end {}
}

type Frame = Box<dyn FnMut(Instant)>;

fn subjects() -> [(&'static str, Frame); 4] {
    let (mut ours, mut queue, mut peer) = (Executor::new(), Queue::default(), AsyncExecutor::new());
    for micros in STEP_MICROS {
        let task = async move {
            loop {
                step(micros);
                yield_if_needed().await;
            }
        };
        ours.spawn(task).detach();
        peer.spawn(async move {
            loop {
                step(micros);
                peers::yield_now().await;
            }
        });
        queue.push(move || {
            step(micros);
            Then::Again
        });
    }
    [
        ("plain callback queue", Box::new(move |deadline| queue.run_until(deadline))),
        ("async-executor", Box::new(move |deadline| peer.run(deadline, || false))),
        ("framewise", Box::new(move |deadline| drop(ours.run_until(deadline)))),
        // Only the OS can make this late.
        (
            "a loop that only reads the clock",
            Box::new(|deadline| while Instant::now() < deadline {}),
        ),
    ]
}

pub fn compare() {
    let mut subjects = subjects().map(|(name, frame)| (name, frame, Vec::new()));
    for (_, frame, _) in &mut subjects {
        (0..WARM_UP).for_each(|_| frame(Instant::now() + BUDGET));
    }
    for _ in 0..BLOCKS {
        for (_, frame, times) in &mut subjects {
            times.extend((0..BLOCK).map(|_| {
                let start = Instant::now();
                frame(start + BUDGET);
                start.elapsed()
            }));
        }
    }

    println!("\nframes more than {TOLERANCE:?} late, of {}", BLOCKS * BLOCK);
    println!("  {:<36}{:>8}{:>16}{:>12}", "", "late", "of the queue's", "median, ms");
    let late = |times: &[Duration]| times.iter().filter(|&&time| time > BUDGET + TOLERANCE).count();
    let queue = late(&subjects[0].2) as f64;
    for (name, _, times) in &subjects {
        let median = median(times.iter().map(|time| time.as_secs_f64() * 1e3).collect());
        println!(
            "  {name:<36}{:>8}{:>16.4}{median:>12.3}",
            late(times),
            late(times) as f64 / queue
        );
    }
}
