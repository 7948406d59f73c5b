//! The overhead of many scripts that each do a little real work in every frame.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use framewise::{Executor, yield_frame};
use quanta::Clock;

use crate::pairs::{Count, Subject};
use crate::peers::{AsyncExecutor, Frames, Peer};

const SCRIPTS: usize = 5_000;
const STEP_NANOS: u64 = 2_000;
/// The steps alone take 10 ms. Both sides check this deadline before each, and neither reaches it.
const BUDGET: Duration = Duration::from_millis(100);

/// A step that times itself, so that what remains of the frame is the executor's.
fn step(clock: &Clock, count: &Count, own_cost: u64) -> u64 {
    let (start, mut taken) = (clock.raw(), 0);
    while taken < STEP_NANOS {
        taken = clock.delta_as_nanos(start, clock.raw());
    }
    count.add();
    count.exclude(taken + own_cost);
    taken
}

/// What a step costs beyond the time that it measures for itself, with no executor around it.
fn own_cost() -> u64 {
    static COST: OnceLock<u64> = OnceLock::new();
    *COST.get_or_init(|| {
        let (clock, count) = (Clock::new(), Count::default());
        let round = |_| {
            let start = Instant::now();
            let taken: u64 = (0..SCRIPTS).map(|_| step(&clock, &count, 0)).sum();
            (start.elapsed().as_nanos() as u64).saturating_sub(taken) / SCRIPTS as u64
        };
        (0..20).map(round).min().expect("there are rounds")
    })
}

pub fn ours() -> Subject {
    let (mut executor, count) = (Executor::new(), Count::default());
    let (own_cost, clock) = (own_cost(), Clock::new());
    let script = |_| {
        let (group, clock, count) = (executor.group(), clock.clone(), count.clone());
        group.spawn_detached(async move {
            loop {
                step(&clock, &count, own_cost);
                yield_frame().await;
            }
        });
        group
    };
    let groups: Vec<_> = (0..SCRIPTS).map(script).collect();
    count.of(move || {
        let _owners = &groups;
        executor.run_for(BUDGET);
    })
}

pub fn theirs() -> Subject {
    let (mut peer, frames, count) = (AsyncExecutor::new(), Frames::new(), Count::default());
    let (own_cost, clock) = (own_cost(), Clock::new());
    for _ in 0..SCRIPTS {
        let (frames, clock, count) = (frames.clone(), clock.clone(), count.clone());
        peer.spawn(async move {
            loop {
                step(&clock, &count, own_cost);
                frames.next().await;
            }
        });
    }
    count.of(move || {
        frames.begin(SCRIPTS);
        peer.run(Instant::now() + BUDGET, || false);
    })
}
