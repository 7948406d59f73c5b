//! How much a pool slows down the frame that gives it work.

use std::hint::black_box;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use framewise::Executor;

use crate::BUDGET;
use crate::pairs::median;
use crate::support::{head, row};

const JOBS: usize = 8;
const ROUNDS: usize = 101;
/// Lets every worker fall asleep, as it would between frames.
const REST: Duration = Duration::from_millis(2);

/// A fixed amount of computation, so that losing the core makes it take longer.
fn compute(iterations: u64) {
    black_box((0..iterations).fold(1_u64, |x, n| black_box(x.rotate_left(7) ^ n).wrapping_mul(31)));
}

fn time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// Submits the jobs, does the frame's own work, and returns the time that took. Then, off the
/// clock, it waits for the jobs.
type Pool = Box<dyn FnMut(u64) -> f64>;

/// Makes a pool with so many threads, or with its default.
type Make = fn(Option<usize>) -> Option<Pool>;

fn framewise(threads: Option<usize>) -> Option<Pool> {
    let mut executor = match threads {
        Some(threads) => Executor::builder().worker_threads(threads).build(),
        None => Executor::new(),
    };
    Some(Box::new(move |size| {
        let taken = time(|| {
            (0..JOBS).for_each(|_| executor.spawn_blocking(move || compute(size)).detach());
            compute(size);
        });
        executor.flush();
        taken
    }))
}

fn tokio(threads: Option<usize>) -> Option<Pool> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    if let Some(threads) = threads {
        builder.max_blocking_threads(threads);
    }
    let runtime = builder.build().expect("a runtime");
    Some(Box::new(move |size| {
        let mut jobs = Vec::with_capacity(JOBS);
        let taken = time(|| {
            jobs.extend((0..JOBS).map(|_| runtime.spawn_blocking(move || compute(size))));
            compute(size);
        });
        runtime.block_on(futures::future::join_all(jobs));
        taken
    }))
}

fn plain_threads(threads: Option<usize>) -> Option<Pool> {
    let ((submit, jobs), (finish, finished)) = (mpsc::channel::<u64>(), mpsc::channel());
    let jobs = Arc::new(Mutex::new(jobs));
    for _ in 0..threads? {
        let (jobs, finish) = (jobs.clone(), finish.clone());
        let next = move || jobs.lock().ok()?.recv().ok();
        thread::spawn(move || {
            std::iter::from_fn(next).map(compute).try_for_each(|()| finish.send(()))
        });
    }
    Some(Box::new(move |size| {
        let taken = time(|| {
            (0..JOBS).for_each(|_| submit.send(size).expect("the workers are alive"));
            compute(size);
        });
        finished.iter().take(JOBS).for_each(drop);
        taken
    }))
}

pub fn compare() {
    const TRIAL: u64 = 1_000_000;
    let trial = median((0..21).map(|_| time(|| compute(TRIAL))).collect());
    let size = (TRIAL as f64 * BUDGET.as_secs_f64() / trial) as u64;

    let slow_down = |mut pool: Pool| {
        let round = |_| {
            thread::sleep(REST);
            let alone = time(|| compute(size));
            thread::sleep(REST);
            pool(size) / alone
        };
        format!("{:.2}x", median((0..ROUNDS).map(round).collect()))
    };
    head("the main thread's slow-down", ["one thread", "four threads", "the pool's default"]);
    let pools: [(_, Make); 3] = [
        ("**framewise**", framewise),
        ("tokio's `spawn_blocking`", tokio),
        ("plain threads on a channel", plain_threads),
    ];
    for (name, make) in pools {
        let cell = |threads| make(threads).map(slow_down).unwrap_or_default();
        row(name, [Some(1), Some(4), None].map(cell));
    }
}
