//! How much of a core the frame keeps when a busy worker shares it. Only Linux lets us pin both.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{mem, thread};

use framewise::Executor;

use crate::support::{head, row};

const SPAN: Duration = Duration::from_millis(500);

/// Starts the work on a pool's thread, and returns what keeps the pool alive.
type Start = fn(Box<dyn FnOnce() + Send>) -> Box<dyn std::any::Any>;

/// Keeps this thread, and those that it starts, on the core where it is.
fn pin() {
    // SAFETY: the set is plain integers, and the call reads only as many bytes as it has.
    let pinned = unsafe {
        let mut cores: libc::cpu_set_t = mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
        libc::sched_setaffinity(0, size_of_val(&cores), &cores)
    };
    assert_eq!(pinned, 0, "the thread could not be pinned");
}

/// The processor time that one of the system's clocks has counted, in seconds.
fn used(clock: libc::clockid_t) -> f64 {
    // SAFETY: the time is plain integers, which the call fills in.
    let time = unsafe {
        let mut time: libc::timespec = mem::zeroed();
        libc::clock_gettime(clock, &mut time);
        time
    };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// The part of the process's time that goes to this thread, while it and one worker both spin.
fn share(start: Start) -> f64 {
    pin();
    let stop = Arc::new(AtomicBool::new(false));
    let stopped = stop.clone();
    let _pool = start(Box::new(move || while !black_box(&stopped).load(Relaxed) {}));
    let read = || [libc::CLOCK_THREAD_CPUTIME_ID, libc::CLOCK_PROCESS_CPUTIME_ID].map(used);
    let (before, began) = (read(), Instant::now());
    while began.elapsed() < SPAN {}
    let after = read();
    stop.store(true, Relaxed);
    (after[0] - before[0]) / (after[1] - before[1])
}

pub fn compare() {
    let pools: [(_, Start); 3] = [
        ("**framewise**", |work| {
            let executor = Executor::builder().worker_threads(1).build();
            executor.spawn_blocking(work).detach();
            Box::new(executor)
        }),
        ("tokio's `spawn_blocking`", |work| {
            let runtime = tokio::runtime::Builder::new_current_thread().build().expect("a runtime");
            drop(runtime.spawn_blocking(work));
            Box::new(runtime)
        }),
        ("a plain thread", |work| Box::new(thread::spawn(work))),
    ];
    head("a busy worker on the frame's core", ["the frame's part of the core"]);
    for (name, start) in pools {
        // On a thread of its own, so that the pin ends with it.
        let share = thread::spawn(move || share(start)).join().expect("the measurement");
        row(name, [format!("{:.0}%", 100.0 * share)]);
    }
}
