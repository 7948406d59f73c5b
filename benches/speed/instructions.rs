//! A fixed amount of one load on the manual clock, for `.ci/instructions` to count.
//!
//! The clock stands still, so the path taken does not depend on how slowly the program runs.

use framewise::{Executor, ManualClock, yield_frame, yield_now};

use crate::BUDGET;
use crate::pairs::Count;
use crate::tasks::Load;

const USAGE: &str = "--count takes switch, resume or spawn; then plain or nested; then the rounds";

/// Gives each of a load's tasks some rounds, and prints how many operations that was.
pub fn run(arguments: &[String]) {
    let [load, setup, rounds, ..] = arguments else { panic!("{USAGE}") };
    let load = Load::ALL.into_iter().find(|known| known.word() == load).expect(USAGE);
    let rounds: usize = rounds.parse().expect(USAGE);

    let mut executor = Executor::builder().manual_clock(ManualClock::new()).build();
    let outer = executor.group();
    let inner = outer.spawner().group();
    let spawner = match setup.as_str() {
        "plain" => executor.spawner(),
        "nested" => inner.spawner(),
        _ => panic!("{USAGE}"),
    };

    let count = Count::default();
    let counts = || std::iter::repeat_n(count.clone(), load.tasks());
    macro_rules! repeat {
        ($wait:expr) => {
            for count in counts() {
                let task = async move {
                    for _ in 0..rounds {
                        count.add();
                        $wait.await;
                    }
                };
                spawner.spawn(task).detach();
            }
        };
    }
    match load {
        Load::Switch => {
            repeat!(yield_now());
            executor.run_for(BUDGET);
        }
        Load::Resume => {
            repeat!(yield_frame());
            (0..rounds).for_each(|_| drop(executor.run_for(BUDGET)));
        }
        Load::Spawn => {
            for _ in 0..rounds {
                counts().for_each(|count| spawner.spawn(async move { count.add() }).detach());
                executor.run_for(BUDGET);
            }
        }
        Load::Check => panic!("{USAGE}"),
    }
    assert_eq!(count.get(), (rounds * load.tasks()) as u64, "some of the work was not done");
    println!("{}", count.get());
}
