//! The calls that the example page does not make. `wasm-calls.mjs` runs each export in a fresh
//! page, and expects a panic from those whose names begin with `refuses_`.

mod jobs;
mod scripts;
mod shares;

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use framewise::{Executor, Instant, ManualClock, sleep, spawn_blocking, timeout, yield_frame};
use wasm_bindgen::prelude::*;

const TENTH: Duration = Duration::from_millis(100);

#[wasm_bindgen(start)]
fn start() {
    console_error_panic_hook::set_once();
}

/// On the browser's clock, with a tenth of a second of game time in each frame.
fn stepped() -> Executor {
    let mut executor = Executor::new();
    executor.set_frame_delta(Some(TENTH));
    executor
}

fn run_frames(executor: &mut Executor, count: u32) {
    (0..count).for_each(|_| drop(executor.run_for(Duration::MAX)));
}

type Held = Rc<RefCell<Vec<Box<dyn FnOnce() + Send>>>>;

/// With an external pool that runs nothing until the caller does.
fn pooled() -> (Executor, Held) {
    let held = Held::default();
    let queue = held.clone();
    (Executor::builder().external_pool(move |work| queue.borrow_mut().push(work)).build(), held)
}

async fn two_jobs() -> u32 {
    let six = spawn_blocking(|| 6).await;
    spawn_blocking(move || six * 7).await
}

#[wasm_bindgen]
pub fn jobs_run_only_inside_ticks() {
    let mut executor = Executor::builder().worker_threads(0).build();
    let mut job = executor.spawn_blocking(|| 42);
    assert_eq!(job.try_take(), None);
    executor.run_for(Duration::MAX);
    assert_eq!(job.try_take(), Some(42));
}

#[wasm_bindgen]
pub fn flush_finishes_a_chain_of_jobs() {
    let mut executor = Executor::new();
    let mut task = executor.spawn(two_jobs());
    executor.flush();
    assert_eq!(task.try_take().unwrap().unwrap(), 42);
}

#[wasm_bindgen]
pub fn flush_until_says_whether_work_is_left() {
    let mut executor = Executor::new();
    let mut task = executor.spawn(two_jobs());
    assert!(!executor.flush_until(Instant::now()));
    assert!(executor.flush_until(Instant::now() + Duration::from_secs(3_600)));
    assert_eq!(task.try_take().unwrap().unwrap(), 42);
}

#[wasm_bindgen]
pub fn flush_until_does_not_wait_for_an_external_pool() {
    let (mut executor, held) = pooled();
    let mut job = executor.spawn_blocking(|| 42);
    let far = Instant::now() + Duration::from_secs(3_600);
    assert!(!executor.flush_until(far));
    held.take().into_iter().for_each(|work| work());
    assert!(executor.flush_until(far));
    assert_eq!(job.try_take(), Some(42));
}

#[wasm_bindgen]
pub fn resume_until_goes_on_with_the_same_frame() {
    let mut executor = Executor::new();
    let task = executor.spawn(async {});
    assert_eq!(executor.run_until(Instant::now()).polls, 0);
    assert_eq!(executor.resume_until(Instant::now() + Duration::from_secs(3_600)).frame, 1);
    assert!(task.is_finished());
}

#[wasm_bindgen]
pub fn groups_pause_scale_cancel_and_join() {
    let mut executor = stepped();
    let group = executor.group();
    group.set_time_scale(2.0);
    let timer = group.spawner().spawn(sleep(TENTH * 4));
    group.spawn_detached(pending());
    run_frames(&mut executor, 2);
    group.pause();
    run_frames(&mut executor, 10);
    assert!(!timer.is_finished());
    group.resume();
    run_frames(&mut executor, 2);
    assert!(timer.is_finished());

    let joined = executor.spawn(group.join());
    run_frames(&mut executor, 1);
    assert!(!joined.is_finished());
    group.cancel();
    run_frames(&mut executor, 1);
    assert!(joined.is_finished() && group.is_empty());
}

#[wasm_bindgen]
pub fn timers_fire_in_their_frame() {
    let mut executor = stepped();
    let nap = executor.spawn(sleep(TENTH * 3));
    let mut late = executor.spawn(timeout(TENTH * 3, pending::<()>()));
    run_frames(&mut executor, 3);
    assert!(!nap.is_finished() && !late.is_finished());
    run_frames(&mut executor, 1);
    assert!(nap.is_finished() && late.try_take().unwrap().unwrap().is_err());
}

#[wasm_bindgen]
pub fn an_idle_loop_hears_of_work_and_timers() {
    let rings = Arc::new(AtomicUsize::new(0));
    let bell = rings.clone();
    let mut executor = Executor::builder().on_wake(move || _ = bell.fetch_add(1, Relaxed)).build();
    assert_eq!(executor.next_tick(), None);
    let _task = executor.spawn(sleep(TENTH));
    assert_eq!(rings.load(Relaxed), 1);
    run_frames(&mut executor, 1);
    assert!(executor.next_tick().unwrap() <= Instant::now() + TENTH);
}

#[wasm_bindgen]
pub fn a_remote_starts_tasks_and_outlives_the_executor() {
    let mut executor = Executor::new();
    let remote = executor.remote();
    let mut task = remote.spawn(two_jobs);
    run_frames(&mut executor, 1);
    assert_eq!(task.try_take().unwrap().unwrap(), 42);
    drop(executor);
    assert!(remote.spawn(two_jobs).try_take().unwrap().unwrap_err().is_cancelled());
}

#[wasm_bindgen]
pub fn an_error_reaches_the_failure_hook() {
    let heard = Rc::new(RefCell::new(String::new()));
    let log = heard.clone();
    let mut executor = Executor::builder()
        .on_failure(move |_, error| *log.borrow_mut() = error.to_string())
        .build();
    executor.spawn(async { Err("no such level") }).detach_and_report();
    run_frames(&mut executor, 1);
    assert!(heard.borrow().contains("no such level"));
}

/// Returns the trace, for the browser to parse.
#[wasm_bindgen]
pub fn the_recorder_writes_a_trace() -> String {
    let mut executor = Executor::new();
    executor.start_recording(1 << 16);
    let _task = executor.spawner().with_name("recorded").spawn(two_jobs());
    assert_eq!(executor.tasks()[0].name(), Some("recorded"));
    run_frames(&mut executor, 1);
    executor.stop_recording();
    let mut json = Vec::new();
    executor.write_trace(&mut json).unwrap();
    String::from_utf8(json).unwrap()
}

#[wasm_bindgen]
pub fn dropping_the_executor_drops_tasks_and_finishes_saves() {
    for mut executor in [Executor::new(), pooled().0] {
        let alive = Rc::new(Cell::new(false));
        let held = alive.clone();
        let sleeper = async move {
            held.set(true);
            sleep(Duration::MAX).await;
        };
        executor.spawn(sleeper).detach();
        run_frames(&mut executor, 1);
        assert!(alive.get() && Rc::strong_count(&alive) == 2);

        let ran = Arc::new(AtomicUsize::new(0));
        let [save, other] = [ran.clone(), ran.clone()];
        let _save = executor.spawn_blocking(move || save.fetch_add(1, Relaxed)).must_finish();
        let _other = executor.spawn_blocking(move || other.fetch_add(10, Relaxed));
        drop(executor);
        assert_eq!((Rc::strong_count(&alive), ran.load(Relaxed)), (1, 1));
    }
}

#[wasm_bindgen]
pub fn block_on_advances_a_manual_clock() {
    let clock = ManualClock::new();
    let start = clock.now();
    let mut executor = Executor::builder().manual_clock(clock.clone()).build();
    let answer = executor.block_on(async {
        sleep(Duration::from_secs(10)).await;
        two_jobs().await
    });
    assert_eq!((answer, (clock.now() - start).as_secs()), (42, 10));
}

#[wasm_bindgen]
pub fn block_on_finishes_what_needs_no_sleep() {
    // Steps of 5 ms do not divide a frame, so each frame ends early with work still ready.
    let answer = Executor::new().block_on(async {
        for _ in 0..10 {
            let start = Instant::now();
            while start.elapsed() < Duration::from_millis(5) {}
            framewise::yield_if_needed().await;
        }
        two_jobs().await
    });
    assert_eq!(answer, 42);
}

#[wasm_bindgen]
pub fn refuses_worker_threads() {
    drop(Executor::builder().worker_threads(1));
}

#[wasm_bindgen]
pub fn refuses_block_on_that_must_sleep() {
    Executor::new().block_on(async {
        yield_frame().await;
        sleep(Duration::from_secs(10)).await;
    });
}

#[wasm_bindgen]
pub fn refuses_block_on_that_nothing_can_wake() {
    Executor::builder().manual_clock(ManualClock::new()).build().block_on(pending::<()>());
}

#[wasm_bindgen]
pub fn refuses_flush_that_must_wait() {
    let (mut executor, _held) = pooled();
    let _job = executor.spawn_blocking(|| ());
    executor.flush();
}
