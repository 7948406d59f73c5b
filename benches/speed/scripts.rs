//! The overhead of many scripts that each do a little real work in every frame.

use std::time::{Duration, Instant};

use framewise::{Executor, yield_frame};

use crate::pairs::Subject;
use crate::peers::{AsyncExecutor, Frames, Peer};
use crate::steps::{Cost, Spins};

const SCRIPTS: usize = 5_000;
const STEP: Cost = Cost::exactly(2_000);
/// The steps alone take 10 ms. Both sides check this deadline before each, and neither reaches it.
const BUDGET: Duration = Duration::from_millis(100);

pub fn ours() -> Subject {
    let (mut executor, steps) = (Executor::new(), Spins::spinning());
    let script = |_| {
        let (group, steps) = (executor.group(), steps.clone());
        group.spawn_detached(async move {
            loop {
                steps.take(STEP);
                yield_frame().await;
            }
        });
        group
    };
    let groups: Vec<_> = (0..SCRIPTS).map(script).collect();
    steps.overhead_of(move || {
        let _owners = &groups;
        executor.run_for(BUDGET);
    })
}

pub fn theirs() -> Subject {
    let (mut peer, frames, steps) = (AsyncExecutor::new(), Frames::new(), Spins::spinning());
    for _ in 0..SCRIPTS {
        let (frames, steps) = (frames.clone(), steps.clone());
        peer.spawn(async move {
            loop {
                steps.take(STEP);
                frames.next().await;
            }
        });
    }
    steps.overhead_of(move || {
        frames.begin(SCRIPTS);
        peer.run(Instant::now() + BUDGET, || false);
    })
}
