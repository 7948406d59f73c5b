//! Each load on framewise.

use framewise::{Executor, Instant, yield_frame, yield_if_needed, yield_now};

use crate::BUDGET;
use crate::pairs::{Count, Subject};
use crate::steps::Spins;
use crate::tasks::{Load, STEP};

pub const SHARE: f64 = 0.5;

#[derive(Clone, Copy, PartialEq)]
pub enum Setup {
    Plain,
    /// In a group inside another group.
    Nested,
    /// In a group with a minimum share.
    Share,
    Named,
    /// Named, with the recorder on.
    Recorded,
}

pub fn subject(load: Load, setup: Setup) -> Subject {
    let mut executor = Executor::new();
    let outer = executor.group();
    let inner = outer.spawner().group();
    let spawner = match setup {
        Setup::Plain => executor.spawner(),
        Setup::Nested => inner.spawner(),
        Setup::Share => {
            outer.set_min_share(SHARE);
            outer.spawner()
        }
        Setup::Named | Setup::Recorded => executor.spawner().with_name("task"),
    };
    if setup == Setup::Recorded {
        executor.start_recording(8 << 20);
    }

    let (count, steps) = (Count::default(), Spins::spinning());
    macro_rules! endless {
        ($wait:expr) => {
            for _ in 0..load.tasks() {
                let count = count.clone();
                let task = async move {
                    loop {
                        count.add();
                        $wait.await;
                    }
                };
                spawner.spawn(task).detach();
            }
        };
    }
    match load {
        Load::Check => endless!(yield_if_needed()),
        Load::Switch => endless!(yield_now()),
        Load::Resume => endless!(yield_frame()),
        Load::Step => {
            let steps = steps.clone();
            let task = async move {
                loop {
                    steps.take(STEP);
                    yield_if_needed().await;
                }
            };
            spawner.spawn(task).detach();
        }
        Load::Spawn => {}
    }

    load.subject(count.clone(), steps, move || {
        let _owners = (&outer, &inner);
        if load == Load::Spawn {
            for _ in 0..load.tasks() {
                let count = count.clone();
                spawner.spawn(async move { count.add() }).detach();
            }
        }
        executor.run_until(Instant::now() + BUDGET);
    })
}
