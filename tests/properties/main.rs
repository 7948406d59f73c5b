//! Random programs on the manual clock, checked against the contract.
//!
//! `FRAMEWISE_CASES` sets how many programs each test plays, and `FRAMEWISE_SEED` which. A failure
//! prints the smallest program found that breaks the contract.

mod allowed;
mod backlogs;
mod game;
mod generate;
mod lateness;
#[path = "../support/laws.rs"]
mod laws;
mod model;
mod probes;
mod program;
mod progress;
mod referee;
mod script;
mod stage;
mod steady;
#[path = "../support/mod.rs"]
mod support;
mod timers;
mod waits;
#[path = "../support/workers.rs"]
mod workers;

use std::env;
use std::fmt::Debug;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use game::play;
use generate::{Mix, program};
use program::Program;

const EVEN: Mix = Mix {
    spawns: 6,
    acts: 10,
    combinators: 2,
    timers: 1,
    jobs: 3,
    shared: 1,
    scripts: 1,
    shares: 1,
};

/// Fails the check that `for_all` is making.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}

use ensure;

fn setting(name: &str, default: u32) -> u32 {
    let Some(text) = env::var_os(name) else { return default };
    let number = text.to_str().and_then(|text| text.parse().ok());
    number.unwrap_or_else(|| panic!("{name} is {text:?}; set it to a whole number, like {default}"))
}

/// Checks random inputs. One of these may stand for `weight` programs, if it takes longer to play.
fn for_all<T: Debug>(
    inputs: impl Strategy<Value = T>,
    weight: u32,
    check: impl Fn(&T) -> Result<(), String>,
) {
    let seed = setting("FRAMEWISE_SEED", 0);
    let mut runner = TestRunner::new(Config {
        cases: setting("FRAMEWISE_CASES", 300).div_ceil(weight),
        rng_seed: RngSeed::Fixed(seed.into()),
        max_shrink_iters: setting("PROPTEST_MAX_SHRINK_ITERS", 20_000),
        failure_persistence: None,
        ..Config::default()
    });
    match runner.run(&inputs, |input| check(&input).map_err(TestCaseError::fail)) {
        Ok(()) => {}
        Err(TestError::Fail(why, input)) => panic!("seed {seed}, {why}\n\n{input:?}"),
        Err(error) => panic!("seed {seed}, {error}"),
    }
}

fn programs_keep_the_contract(mix: Mix) {
    for_all(program(mix), 1, |program: &Program| play(program).map(drop));
}

#[test]
fn crowds_of_tasks_keep_the_contract() {
    programs_keep_the_contract(Mix { spawns: 20, combinators: 1, ..EVEN });
}

#[test]
fn nested_combinators_keep_the_contract() {
    programs_keep_the_contract(Mix { spawns: 1, acts: 4, combinators: 6, ..EVEN });
}

#[test]
fn timers_under_pauses_scales_and_cancels_keep_the_contract() {
    programs_keep_the_contract(Mix { spawns: 4, acts: 40, timers: 8, jobs: 1, ..EVEN });
}

#[test]
fn jobs_and_flushes_keep_the_contract() {
    programs_keep_the_contract(Mix { spawns: 4, jobs: 15, ..EVEN });
}

#[test]
fn futures_with_several_awaiters_keep_the_contract() {
    programs_keep_the_contract(Mix { spawns: 12, shared: 20, ..EVEN });
}

#[test]
fn phases_events_permits_and_replacements_keep_the_contract() {
    programs_keep_the_contract(Mix { spawns: 10, scripts: 6, ..EVEN });
}

#[test]
fn shares_and_lent_priorities_keep_the_contract() {
    programs_keep_the_contract(Mix { spawns: 10, shares: 6, ..EVEN });
}

#[test]
fn the_same_program_gives_the_same_order() {
    for_all(program(EVEN), 1, |program| {
        let (first, second) = (play(program)?, play(program)?);
        let same = first.iter().zip(&second).take_while(|(a, b)| a == b).count();
        match (first.get(same), second.get(same)) {
            (None, None) => Ok(()),
            (a, b) => Err(format!("event {same} was {a:?} in one run and {b:?} in the next")),
        }
    });
}
