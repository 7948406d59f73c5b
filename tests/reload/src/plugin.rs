//! The library. Its copy of framewise has thread-locals that the game's ticks never set.

use std::future::{pending, poll_fn};
use std::sync::mpsc;
use std::task::Poll;
use std::time::Duration;

use framewise::{
    Executor, ManualClock, Spawner, current_frame, job_cancelled, sleep, yield_frame,
    yield_if_needed, yield_now,
};

/// Starts five tasks that need the running executor, and so cannot work.
#[unsafe(no_mangle)]
pub fn spawn_waits(spawner: &Spawner) {
    spawner.spawn(yield_frame()).detach();
    spawner.spawn(yield_now()).detach();
    spawner.spawn(yield_if_needed()).detach();
    spawner.spawn(sleep(Duration::from_secs(1))).detach();
    spawner.spawn(async { framewise::spawn(async {}).detach() }).detach();
}

/// Starts a task and a job that panic. The library's standard library raises those panics, and the
/// game's would abort on catching them.
#[unsafe(no_mangle)]
pub fn spawn_panics(spawner: &Spawner) {
    spawner.spawn(async { panic!("task") }).detach();
    spawner.spawn_blocking(|| panic!("job")).detach();
}

/// Starts a task that wakes itself twice and then calls `done`.
#[unsafe(no_mangle)]
pub fn spawn_plain(spawner: &Spawner, done: Box<dyn FnOnce()>) {
    let mut polls = 0;
    let wakes = poll_fn(move |cx| {
        polls += 1;
        cx.waker().wake_by_ref();
        if polls > 2 { Poll::Ready(()) } else { Poll::Pending }
    });
    let task = spawner.spawn(async move {
        wakes.await;
        done();
    });
    task.detach();
}

/// Starts a task and a job that end only when they are cancelled. The task holds `held`.
#[unsafe(no_mangle)]
pub fn spawn_endless(spawner: &Spawner, held: Box<dyn Send>) {
    let (started, has_started) = mpsc::channel();
    let job = spawner.spawn_blocking(move || {
        started.send(()).unwrap();
        while !job_cancelled() {
            std::thread::yield_now();
        }
    });
    has_started.recv().unwrap();
    let task = spawner.spawn(async move {
        let _held = (held, job);
        pending::<()>().await;
    });
    task.detach();
}

/// Does what the message advises. Returns the frame in which a task's first frame wait ended.
#[unsafe(no_mangle)]
pub fn run_own_executor() -> u64 {
    Executor::builder().manual_clock(ManualClock::new()).build().block_on(async {
        yield_frame().await;
        current_frame().index
    })
}
