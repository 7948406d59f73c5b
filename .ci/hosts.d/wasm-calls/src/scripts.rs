//! The waits that gameplay scripts use.

use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use framewise::{
    Broadcast, Executor, Instant, ManualClock, Pacer, Phase, Priority, Semaphore, current_frame,
    for_each_paced, sleep, sleep_until, tween,
};
use futures::StreamExt;
use wasm_bindgen::prelude::*;

use crate::{TENTH, run_frames, stepped};

#[wasm_bindgen]
pub fn a_phase_wait_ends_only_in_its_phase() {
    let mut executor = stepped();
    let (physics, other) = (Phase::new(), Phase::new());
    let mut task = executor.spawn(physics.wait());
    let far = Instant::now() + Duration::from_secs(3_600);
    run_frames(&mut executor, 3);
    executor.run_phase(&other, far);
    assert!(!task.is_finished());
    assert_eq!(executor.run_phase(&physics, far).frame, 3);
    assert_eq!(task.try_take().unwrap().unwrap(), 1);
}

#[wasm_bindgen]
pub fn a_broadcast_reaches_waits_and_subscriptions_and_then_ends() {
    let mut executor = stepped();
    let door = Broadcast::new();
    let mut first = executor.spawn(door.wait());
    let mut all = executor.spawn(door.subscribe().collect::<Vec<_>>());
    run_frames(&mut executor, 1);
    (1..=3).for_each(|value| door.emit(value));
    let mut late = executor.spawn(door.wait());
    drop(door);
    run_frames(&mut executor, 1);
    assert_eq!(first.try_take().unwrap().unwrap(), Some(1));
    assert_eq!(all.try_take().unwrap().unwrap(), [1, 2, 3]);
    assert_eq!(late.try_take().unwrap().unwrap(), None);
}

#[wasm_bindgen]
pub fn a_semaphore_admits_by_priority() {
    let mut executor = stepped();
    let uploads = Semaphore::new(1);
    let permit = uploads.try_acquire().unwrap();
    let low = executor.spawner().with_priority(Priority::Low).spawn(uploads.acquire());
    run_frames(&mut executor, 1);
    let mut high = executor.spawner().with_priority(Priority::High).spawn(uploads.acquire());
    run_frames(&mut executor, 1);
    assert!(!high.is_finished());

    drop(permit);
    run_frames(&mut executor, 1);
    assert!(high.is_finished() && !low.is_finished());
    drop(high.try_take());
    run_frames(&mut executor, 1);
    assert!(low.is_finished() && uploads.available() == 0);
}

#[wasm_bindgen]
pub fn sleep_until_ends_at_its_time() {
    let mut executor = stepped();
    let mut task = executor.spawn(async {
        sleep_until(TENTH * 5).await;
        current_frame().time
    });
    run_frames(&mut executor, 10);
    assert_eq!(task.try_take().unwrap().unwrap(), TENTH * 5);
}

#[wasm_bindgen]
pub fn a_tween_rises_from_zero_to_one() {
    let mut executor = stepped();
    let mut task = executor.spawn(tween(TENTH * 4).collect::<Vec<_>>());
    run_frames(&mut executor, 6);
    assert_eq!(task.try_take().unwrap().unwrap(), [0.0, 0.25, 0.5, 0.75, 1.0]);
}

/// Runs `for_each_paced` on the browser's clock, and returns how many frames it took.
fn frames_for(items: u32, work: fn()) -> u64 {
    let mut executor = Executor::new();
    let seen = Rc::new(Cell::new(0));
    let count = seen.clone();
    let task = executor.spawn(for_each_paced(0..items, move |item| {
        assert_eq!(count.replace(item + 1), item);
        work();
    }));
    let mut frames = 0;
    while !task.is_finished() {
        frames = executor.run_for(Duration::from_millis(2)).frame;
    }
    assert_eq!(seen.get(), items);
    frames
}

#[wasm_bindgen]
pub fn for_each_paced_finishes_items_too_quick_for_the_clock_to_see() {
    frames_for(100_000, || {});
}

#[wasm_bindgen]
pub fn for_each_paced_spreads_slow_items_over_frames() {
    // Together they last many budgets, however fast the machine is.
    let frames = frames_for(100, || {
        let start = Instant::now();
        while start.elapsed() < Duration::from_micros(300) {}
    });
    assert!(frames > 1);
}

#[wasm_bindgen]
pub fn a_real_time_group_goes_on_while_game_time_stands_still() {
    let clock = ManualClock::new();
    let mut executor = Executor::builder().manual_clock(clock.clone()).build();
    executor.set_frame_delta(Some(Duration::ZERO));
    let real = executor.real_time_group();
    let heartbeat = real.spawner().spawn(sleep(TENTH));
    let game = executor.spawn(sleep(TENTH));
    run_frames(&mut executor, 2);
    assert!(!heartbeat.is_finished());
    clock.advance(TENTH);
    run_frames(&mut executor, 1);
    assert!(heartbeat.is_finished() && !game.is_finished());
}

#[wasm_bindgen]
pub fn a_real_time_group_follows_the_browsers_clock() {
    let mut executor = Executor::new();
    executor.set_frame_delta(Some(Duration::ZERO));
    let real = executor.real_time_group();
    let heartbeat = real.spawner().spawn(sleep(TENTH / 10));
    let game = executor.spawn(sleep(TENTH / 10));
    run_frames(&mut executor, 1);
    let start = Instant::now();
    while start.elapsed() < TENTH {}
    run_frames(&mut executor, 1);
    assert!(heartbeat.is_finished() && !game.is_finished());
}

#[wasm_bindgen]
pub fn a_pacer_gives_what_the_frame_has_to_spare() {
    let period = Duration::from_millis(16);
    let mut pacer = Pacer::new(period);
    assert_eq!(pacer.budget(), period / 8);
    (0..100).for_each(|_| pacer.record(period / 4));
    assert!(pacer.budget() > period / 2 && pacer.budget() <= period * 3 / 4);
    pacer.record(Duration::MAX);
    assert_eq!(pacer.budget(), period / 16);
}

#[wasm_bindgen]
pub fn a_replacement_starts_after_the_old_task_is_dropped() {
    let mut executor = stepped();
    let camera = Rc::new(());
    let cutscene = |camera: Rc<()>| async move {
        let holders = Rc::strong_count(&camera);
        sleep(TENTH * 3).await;
        holders
    };
    let mut slot = None;
    executor.spawner().replace(&mut slot, cutscene(camera.clone()));
    run_frames(&mut executor, 1);
    executor.spawner().with_priority(Priority::Critical).replace(&mut slot, cutscene(camera));
    run_frames(&mut executor, 6);
    assert_eq!(slot.unwrap().try_take().unwrap().unwrap(), 1);
}

#[wasm_bindgen]
pub fn a_cancelled_task_says_so_through_its_handle() {
    let mut executor = stepped();
    let mut task = executor.spawn(pending::<()>());
    run_frames(&mut executor, 1);
    task.cancel();
    run_frames(&mut executor, 1);
    assert!(task.try_take().unwrap().unwrap_err().clone().is_cancelled());
}
