//! Who gets the time.

use std::time::Duration;

use framewise::{
    Executor, Group, ManualClock, Priority, expedite, spawn_blocking, yield_if_needed,
};
use wasm_bindgen::prelude::*;

const BUDGET: Duration = Duration::from_millis(20);
/// Enough for a group to use over 2^32 ns, so that a sum kept in 32 bits would show.
const FRAMES: u32 = 1_000;

fn manual() -> (Executor, ManualClock) {
    let clock = ManualClock::new();
    (Executor::builder().manual_clock(clock.clone()).build(), clock)
}

async fn grind(clock: ManualClock, steps: u64) {
    for _ in 0..steps {
        clock.advance(BUDGET / 40);
        yield_if_needed().await;
    }
}

fn measured_share(executor: &mut Executor, group: &Group) -> f64 {
    (0..FRAMES).for_each(|_| drop(executor.run_for(BUDGET)));
    group.busy().div_duration_f64(BUDGET * FRAMES)
}

#[wasm_bindgen]
pub fn a_minimum_share_holds_against_higher_priorities() {
    let (mut executor, clock) = manual();
    let scripts = executor.group();
    scripts.set_min_share(0.3);
    scripts.spawn_detached(grind(clock.clone(), u64::MAX));
    let _streaming = executor.spawner().with_priority(Priority::High).spawn(grind(clock, u64::MAX));
    let share = measured_share(&mut executor, &scripts);
    assert!((0.27..=0.35).contains(&share), "the share was {share}");
}

#[wasm_bindgen]
pub fn a_maximum_share_holds_in_idle_frames() {
    let (mut executor, clock) = manual();
    let scripts = executor.group();
    scripts.set_max_share(0.25);
    scripts.spawn_detached(grind(clock, u64::MAX));
    let share = measured_share(&mut executor, &scripts);
    assert!((0.22..=0.27).contains(&share), "the share was {share}");
    assert!(executor.cost_table().to_string().contains("shares.rs"));
}

/// Here a job is a step of its priority, so a grinder holds it back as it does a task.
#[wasm_bindgen]
pub fn expedite_raises_a_task_and_its_job_past_a_grinder() {
    for lend in [false, true] {
        let (mut executor, clock) = manual();
        let _grinder = executor.spawn(grind(clock.clone(), u64::MAX));
        let path = executor.spawner().with_priority(Priority::Low).spawn(async {
            grind(clock, 60).await;
            spawn_blocking(|| 42).await
        });
        let mut asker = executor
            .spawner()
            .with_priority(Priority::High)
            .spawn(async move { if lend { expedite(path).await } else { path.await } });
        (0..4).for_each(|_| drop(executor.run_for(BUDGET)));
        assert_eq!(asker.try_take().map(|answer| answer.unwrap().unwrap()), lend.then_some(42));
    }
}
