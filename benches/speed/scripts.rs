//! The overhead of many scripts that each do a little real work in every frame.

use std::time::{Duration, Instant};

use framewise::{Executor, yield_frame};
use quanta::Clock;

use crate::pairs::{Count, Subject};
use crate::peers::{AsyncExecutor, Frames, Peer};

const SCRIPTS: usize = 5_000;
const STEP_NANOS: u64 = 2_000;
/// The steps alone take 10 ms. Both sides check this deadline before each, and neither reaches it.
const BUDGET: Duration = Duration::from_millis(100);
/// Steps with no executor around them, before each frame.
const BARE_STEPS: u64 = 500;

/// A step that times itself, so that what remains of the frame is the executor's. Returns that time.
#[inline(never)]
fn step(clock: &Clock, count: &Count) -> u64 {
    let (start, mut taken) = (clock.raw(), 0);
    while taken < STEP_NANOS {
        taken = clock.delta_as_nanos(start, clock.raw());
    }
    count.add();
    count.exclude(taken);
    taken
}

/// Leaves out what the frame's steps cost beyond the time that they measure for themselves. That
/// changes with the machine's speed, so it is measured anew for each `frame`.
fn without_own_cost(count: Count, mut frame: impl FnMut() + 'static) -> Subject {
    let (clock, spare) = (Clock::new(), Count::default());
    count.clone().of(move || {
        let start = Instant::now();
        let taken: u64 = (0..BARE_STEPS).map(|_| step(&clock, &spare)).sum();
        let whole = start.elapsed().as_nanos() as u64;
        count.exclude(whole + whole.saturating_sub(taken) * SCRIPTS as u64 / BARE_STEPS);
        frame();
    })
}

pub fn ours() -> Subject {
    let (mut executor, count) = (Executor::new(), Count::default());
    let clock = Clock::new();
    let script = |_| {
        let (group, clock, count) = (executor.group(), clock.clone(), count.clone());
        group.spawn_detached(async move {
            loop {
                step(&clock, &count);
                yield_frame().await;
            }
        });
        group
    };
    let groups: Vec<_> = (0..SCRIPTS).map(script).collect();
    without_own_cost(count, move || {
        let _owners = &groups;
        executor.run_for(BUDGET);
    })
}

pub fn theirs() -> Subject {
    let (mut peer, frames, count) = (AsyncExecutor::new(), Frames::new(), Count::default());
    let clock = Clock::new();
    for _ in 0..SCRIPTS {
        let (frames, clock, count) = (frames.clone(), clock.clone(), count.clone());
        peer.spawn(async move {
            loop {
                step(&clock, &count);
                frames.next().await;
            }
        });
    }
    without_own_cost(count, move || {
        frames.begin(SCRIPTS);
        peer.run(Instant::now() + BUDGET, || false);
    })
}
