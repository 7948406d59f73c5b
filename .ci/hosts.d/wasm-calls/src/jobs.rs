//! Jobs that run in slices, and steps of a known size or place.

use std::future::pending;
use std::sync::mpsc;
use std::time::Duration;

use framewise::{
    Executor, Instant, Label, ManualClock, Semaphore, set_label, spawn_blocking, spawn_job,
    yield_if_needed, yield_now, yield_sized,
};
use wasm_bindgen::prelude::*;

const BUDGET: Duration = Duration::from_millis(2);

fn manual() -> (Executor, ManualClock) {
    let clock = ManualClock::new();
    (Executor::builder().manual_clock(clock.clone()).build(), clock)
}

fn far() -> Instant {
    Instant::now() + Duration::from_secs(3_600)
}

#[wasm_bindgen]
pub fn a_long_job_runs_in_slices_and_reports_progress() {
    let ((mut executor, clock), (report, progress)) = (manual(), mpsc::channel());
    let job = executor.spawn_job(async move || {
        for step in 0..3_000 {
            yield_if_needed().await;
            clock.advance(BUDGET / 20);
            report.send(step).unwrap();
        }
    });
    while !job.is_finished() {
        assert!(executor.run_for(BUDGET).overrun.is_zero());
        assert!(progress.try_iter().count() > 0);
    }
}

#[wasm_bindgen]
pub fn resume_while_finishes_a_chain_of_jobs_and_gives_back_their_permits() {
    let (mut executor, permits) = (Executor::new(), Semaphore::new(1));
    let slots = permits.clone();
    let loader = executor.spawn(async move {
        for _ in 0..64 {
            spawn_job(yield_now).holding(slots.acquire().await).await;
        }
    });
    executor.resume_while(far(), || !loader.is_finished());
    assert!(loader.is_finished() && permits.available() == 1);
}

#[wasm_bindgen]
pub fn resume_while_never_waits() {
    let mut executor = crate::pooled().0;
    let _with_the_pool = executor.spawn(async { spawn_blocking(|| ()).await });
    executor.resume_while(far(), || true);
    let mut executor = Executor::new();
    let _waiting = executor.spawn_job(pending::<()>);
    assert_eq!(executor.resume_while(far(), || true).polls, 1);
}

#[wasm_bindgen]
pub fn dropping_the_executor_finishes_a_sliced_save_and_reports_one_that_waits() {
    let (clock, (fail, failures)) = (ManualClock::new(), mpsc::channel());
    let builder = Executor::builder().on_failure(move |_, why| fail.send(why.to_string()).unwrap());
    let mut executor = builder.manual_clock(clock.clone()).build();
    let save = async move || {
        for _ in 0..100 {
            clock.advance(BUDGET / 20);
            yield_if_needed().await;
        }
    };
    let mut save = executor.spawn_job(save).must_finish();
    executor.spawn_job(pending::<()>).detach();
    executor.run_for(BUDGET);
    assert!(!save.is_finished());
    drop(executor);
    assert_eq!(save.try_take(), Some(()));
    assert!(failures.try_recv().unwrap().contains("WebAssembly cannot wait"));
}

#[wasm_bindgen]
pub fn steps_of_a_known_size_keep_the_deadline_under_their_label() {
    let (mut executor, clock) = manual();
    let uploads = executor.spawner().with_label(&Label::new("stream.lua:3")).spawn(async move {
        set_label(&Label::new("upload.lua:12"));
        for kilobytes in [10, 1_500, 40, 900].into_iter().cycle() {
            yield_sized(kilobytes).await;
            clock.advance(Duration::from_micros(kilobytes as u64));
        }
    });
    let late: Vec<_> = (0..100).map(|_| !executor.run_for(BUDGET).overrun.is_zero()).collect();
    assert!(!late[10..].contains(&true) && !uploads.is_finished());
    assert!(executor.cost_table().to_string().contains("upload.lua:12"));
}
