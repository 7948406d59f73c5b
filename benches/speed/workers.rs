//! How much a pool slows down the frame that gives it work.

use std::hint::black_box;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use framewise::Executor;

use crate::BUDGET;
use crate::pairs::median;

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

fn framewise() -> Pool {
    let mut executor = Executor::new();
    Box::new(move |size| {
        let taken = time(|| {
            (0..JOBS).for_each(|_| executor.spawn_blocking(move || compute(size)).detach());
            compute(size);
        });
        executor.flush();
        taken
    })
}

fn tokio() -> Pool {
    let runtime = tokio::runtime::Builder::new_current_thread().build().expect("a runtime");
    Box::new(move |size| {
        let mut jobs = Vec::with_capacity(JOBS);
        let taken = time(|| {
            jobs.extend((0..JOBS).map(|_| runtime.spawn_blocking(move || compute(size))));
            compute(size);
        });
        runtime.block_on(futures::future::join_all(jobs));
        taken
    })
}

fn plain_threads() -> Pool {
    let ((submit, jobs), (finish, finished)) = (mpsc::channel::<u64>(), mpsc::channel());
    let jobs = Arc::new(Mutex::new(jobs));
    for _ in 0..4 {
        let (jobs, finish) = (jobs.clone(), finish.clone());
        let next = move || jobs.lock().ok()?.recv().ok();
        thread::spawn(move || {
            std::iter::from_fn(next).map(compute).try_for_each(|()| finish.send(()))
        });
    }
    Box::new(move |size| {
        let taken = time(|| {
            (0..JOBS).for_each(|_| submit.send(size).expect("the workers are alive"));
            compute(size);
        });
        finished.iter().take(JOBS).for_each(drop);
        taken
    })
}

pub fn compare() {
    const TRIAL: u64 = 1_000_000;
    let trial = median((0..21).map(|_| time(|| compute(TRIAL))).collect());
    let size = (TRIAL as f64 * BUDGET.as_secs_f64() / trial) as u64;

    println!(
        "\n{BUDGET:?} of work on the main thread, while {JOBS} jobs as long are submitted and run"
    );
    println!("  {:<36}{:>12}{:>12}{:>12}", "", "alone, ms", "beside, ms", "slow-down");
    for (name, mut pool) in [
        ("framewise", framewise()),
        ("tokio spawn_blocking", tokio()),
        ("four plain threads", plain_threads()),
    ] {
        let round = |_| {
            thread::sleep(REST);
            let alone = time(|| compute(size));
            thread::sleep(REST);
            (alone * 1e3, pool(size) * 1e3)
        };
        let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
        let of = |value: fn(&(f64, f64)) -> f64| median(rounds.iter().map(value).collect());
        println!(
            "  {name:<36}{:>12.2}{:>12.2}{:>11.2}x",
            of(|round| round.0),
            of(|round| round.1),
            of(|round| round.1 / round.0)
        );
    }
}
