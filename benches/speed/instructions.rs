//! A fixed amount of one load on the manual clock, for `.ci/instructions` to count.
//!
//! Only steps move the clock, so the path taken does not depend on how slowly the program runs.

use std::rc::Rc;
use std::time::Duration;

use framewise::{
    Executor, ManualClock, Priority, Spawner, yield_frame, yield_if_needed, yield_now,
};

use crate::ours::SHARE;
use crate::pairs::Count;
use crate::steps::{Cost, Steps};
use crate::tasks::{Load, STEP};
use crate::{BUDGET, game};

const USAGE: &str = "--count takes a row of .ci/instructions, and then a size such as 1 or 2";
const HELD: usize = 1_000;

/// Runs a row, and prints how many operations it did and how many calls of [`Steps::take`].
pub fn run(arguments: &[String]) {
    let [row, size, ..] = arguments else { panic!("{USAGE}") };
    let size: usize = size.parse().expect(USAGE);
    let (load, setup) = row.split_once('-').unwrap_or((row, "plain"));

    let clock = ManualClock::new();
    let steps = Steps::new(clock.clone());
    let builder = Executor::builder().manual_clock(clock.clone());
    if load == "bare" {
        steps.bare(100_000 * size as u64);
        return println!("{0} {0}", steps.taken());
    }
    if load == "game" {
        let mut frame = game::ours::start(builder, &steps);
        for _ in 0..400 * size {
            frame();
            clock.advance(game::PERIOD - BUDGET);
        }
        return println!("{0} {0}", steps.taken());
    }

    let mut executor = builder.build();
    let outer = executor.group();
    let inner = outer.spawner().group();
    let spawner = match setup {
        "plain" => executor.spawner(),
        "nested" => inner.spawner(),
        "share" => {
            outer.set_min_share(SHARE);
            outer.spawner()
        }
        "held" => {
            hold_tasks(&mut executor, &steps);
            executor.spawner()
        }
        _ => panic!("{USAGE}"),
    };
    let frame = || {
        let deferred = executor.run_for(BUDGET).deferred;
        assert!(setup != "held" || deferred >= HELD, "only {deferred} tasks were held back");
    };
    let operations = match load {
        "switch" => repeat(&spawner, Load::Switch, 1_000 * size, yield_now, frame),
        "resume" => repeat(&spawner, Load::Resume, 20 * size, yield_frame, frame),
        "step" => check_after_steps(&spawner, &steps, 200 * size, frame),
        "spawn" => spawn(&spawner, 50 * size, frame),
        _ => panic!("{USAGE}"),
    };
    println!("{operations} {}", steps.taken());
}

/// From now on a task takes the first half of each frame, and [`HELD`] others wait with steps that
/// are known to take three quarters of one.
fn hold_tasks(executor: &mut Executor, steps: &Rc<Steps<ManualClock>>) {
    const QUARTER: u64 = BUDGET.as_nanos() as u64 / 4;
    for steps in std::iter::repeat_n(steps.clone(), HELD) {
        let task = async move {
            loop {
                yield_if_needed().await;
                steps.take(Cost::exactly(3 * QUARTER));
            }
        };
        executor.spawn(task).detach();
    }
    // Long enough for each to take four steps.
    executor.run_for(Duration::from_nanos(4 * 3 * QUARTER * HELD as u64));

    let steps = steps.clone();
    let first_half = async move {
        loop {
            steps.take(Cost::exactly(2 * QUARTER));
            yield_frame().await;
        }
    };
    executor.spawner().with_priority(Priority::High).spawn(first_half).detach();
    (0..100).for_each(|_| drop(executor.run_for(BUDGET)));
}

/// Runs frames until each of a load's tasks has waited `rounds` times.
fn repeat<W: Future>(
    spawner: &Spawner,
    load: Load,
    rounds: usize,
    wait: impl Fn() -> W + Copy + 'static,
    mut frame: impl FnMut(),
) -> u64 {
    let (count, goal) = (Count::default(), (rounds * load.tasks()) as u64);
    for count in std::iter::repeat_n(count.clone(), load.tasks()) {
        let task = async move {
            for _ in 0..rounds {
                count.add();
                wait().await;
            }
        };
        spawner.spawn(task).detach();
    }
    let finished = (0..2 * rounds).any(|_| {
        frame();
        count.get() == goal
    });
    assert!(finished, "some of the work was not done");
    goal
}

fn check_after_steps(
    spawner: &Spawner,
    steps: &Rc<Steps<ManualClock>>,
    frames: usize,
    mut frame: impl FnMut(),
) -> u64 {
    let count = Count::default();
    let (steps, counted) = (steps.clone(), count.clone());
    let _task = spawner.spawn(async move {
        loop {
            steps.take(STEP);
            counted.add();
            yield_if_needed().await;
        }
    });
    (0..frames).for_each(|_| frame());
    count.get()
}

fn spawn(spawner: &Spawner, frames: usize, mut frame: impl FnMut()) -> u64 {
    let (count, tasks) = (Count::default(), Load::Spawn.tasks());
    for _ in 0..frames {
        for count in std::iter::repeat_n(count.clone(), tasks) {
            spawner.spawn(async move { count.add() }).detach();
        }
        frame();
    }
    assert_eq!(count.get(), (frames * tasks) as u64, "some of the work was not done");
    count.get()
}
