//! How often a full frame returns late, and how much of its budget it uses, on the real clock.
//!
//! Either is easy to get alone, so the two are always shown together.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use framewise::{Executor, yield_if_needed};

use crate::BUDGET;
use crate::peers::{self, AsyncExecutor, Peer};
use crate::plain::{Queue, Then};
use crate::support::{commas, head, row};

/// Each task's mean step.
const STEP_MICROS: [u64; 10] = [5, 10, 20, 40, 70, 110, 170, 250, 370, 500];
/// How far a varying step may lie from its task's mean, either way.
const VARYING: f64 = 0.8;
const TOLERANCE: Duration = Duration::from_micros(20);
const WARM_UP: usize = 20;
const BLOCKS: usize = 60;
const BLOCK: usize = 50;

/// The time that steps have taken in this frame.
type Worked = Rc<Cell<Duration>>;

/// One endless task's steps. They spin on the clock, so the processor's speed does not matter.
fn steps(micros: u64, spread: f64, worked: &Worked) -> impl FnMut() + use<> {
    let (mut random, worked) = (fastrand::Rng::with_seed(micros), worked.clone());
    move || {
        let start = Instant::now();
        let scale = 1.0 + spread * (2.0 * random.f64() - 1.0);
        let length = Duration::from_micros(micros).mul_f64(scale);
        while start.elapsed() < length {}
        worked.set(worked.get() + length);
    }
}

type Frame = Box<dyn FnMut(Instant)>;

fn framewise(spread: f64, worked: &Worked) -> Frame {
    let mut executor = Executor::new();
    for mut step in STEP_MICROS.map(|micros| steps(micros, spread, worked)) {
        let task = async move {
            loop {
                step();
                yield_if_needed().await;
            }
        };
        executor.spawn(task).detach();
    }
    Box::new(move |deadline| drop(executor.run_until(deadline)))
}

fn queue(spread: f64, worked: &Worked) -> Frame {
    let mut queue = Queue::default();
    for mut step in STEP_MICROS.map(|micros| steps(micros, spread, worked)) {
        queue.push(move || {
            step();
            Then::Again
        });
    }
    Box::new(move |deadline| queue.run_until(deadline))
}

/// It is told its largest step. If it had to measure that, one stall would spoil it for good.
fn cautious_queue(spread: f64, worked: &Worked) -> Frame {
    let largest = Duration::from_micros(STEP_MICROS[STEP_MICROS.len() - 1]).mul_f64(1.0 + spread);
    let mut frame = queue(spread, worked);
    Box::new(move |deadline| frame(deadline - largest))
}

fn async_executor(spread: f64, worked: &Worked) -> Frame {
    let mut peer = AsyncExecutor::new();
    for mut step in STEP_MICROS.map(|micros| steps(micros, spread, worked)) {
        peer.spawn(async move {
            loop {
                step();
                peers::yield_now().await;
            }
        });
    }
    Box::new(move |deadline| peer.run(deadline, || false))
}

/// Only the OS can make this late.
fn control(_: f64, worked: &Worked) -> Frame {
    let worked = worked.clone();
    Box::new(move |deadline| {
        while Instant::now() < deadline {}
        worked.set(BUDGET);
    })
}

type Make = fn(f64, &Worked) -> Frame;

const SUBJECTS: [(&str, Make); 5] = [
    ("**framewise**", framewise),
    ("a queue that stops early by its largest step", cautious_queue),
    ("a plain callback queue", queue),
    ("async-executor in a deadline loop", async_executor),
    ("a loop that only reads the clock, which only the OS makes late", control),
];

/// Returns each subject's cells: its late frames, and the share of the budget that went to steps.
fn measure(spread: f64) -> [[String; 2]; SUBJECTS.len()] {
    let worked = Worked::default();
    let mut subjects = SUBJECTS.map(|(_, make)| (make(spread, &worked), 0, Duration::ZERO));
    for (frame, ..) in &mut subjects {
        (0..WARM_UP).for_each(|_| frame(Instant::now() + BUDGET));
    }
    for _ in 0..BLOCKS {
        for (frame, late, used) in &mut subjects {
            for _ in 0..BLOCK {
                worked.take();
                let deadline = Instant::now() + BUDGET;
                frame(deadline);
                *late += usize::from(deadline.elapsed() > TOLERANCE);
                *used += worked.get().min(BUDGET);
            }
        }
    }
    let offered = BUDGET * (BLOCKS * BLOCK) as u32;
    subjects.map(|(_, late, used)| {
        [commas(late), format!("{:.1}%", 100.0 * used.div_duration_f64(offered))]
    })
}

pub fn compare() {
    let (steady, varying) = (measure(0.0), measure(VARYING));
    head(
        &format!("of {} frames", commas(BLOCKS * BLOCK)),
        ["steady steps: late", "budget used", "varying steps: late", "budget used"],
    );
    for (index, (name, _)) in SUBJECTS.iter().enumerate() {
        row(name, steady[index].iter().chain(&varying[index]));
    }
}
