//! Random programs on the manual clock, checked against the contract.
//!
//! `FRAMEWISE_CASES` sets how many programs each test plays, and `FRAMEWISE_SEED` which. A failure
//! prints the smallest program found that breaks the contract.

mod game;
mod model;
mod probes;
mod program;
mod referee;
mod script;
mod stage;

use std::env;

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use game::play;
use program::{Mix, Program};

const EVEN: Mix = Mix { spawns: 6, acts: 10, combinators: 2, timers: 1, jobs: 3 };

fn setting(name: &str, default: u32) -> u32 {
    let Some(text) = env::var_os(name) else { return default };
    let number = text.to_str().and_then(|text| text.parse().ok());
    number.unwrap_or_else(|| panic!("{name} is {text:?}; set it to a whole number, like {default}"))
}

fn for_all(mix: Mix, check: impl Fn(&Program) -> Result<(), String>) {
    let seed = setting("FRAMEWISE_SEED", 0);
    let mut runner = TestRunner::new(Config {
        cases: setting("FRAMEWISE_CASES", 300),
        rng_seed: RngSeed::Fixed(seed.into()),
        max_shrink_iters: 20_000,
        failure_persistence: None,
        ..Config::default()
    });
    match runner.run(&program::program(mix), |p| check(&p).map_err(TestCaseError::fail)) {
        Ok(()) => {}
        Err(TestError::Fail(why, program)) => panic!("seed {seed}, {why}\n\n{program:?}"),
        Err(error) => panic!("seed {seed}, {error}"),
    }
}

fn keeps_the_contract(program: &Program) -> Result<(), String> {
    play(program).map(drop)
}

#[test]
fn crowds_of_tasks_keep_the_contract() {
    for_all(Mix { spawns: 20, combinators: 1, ..EVEN }, keeps_the_contract);
}

#[test]
fn nested_combinators_keep_the_contract() {
    for_all(Mix { spawns: 1, acts: 4, combinators: 6, ..EVEN }, keeps_the_contract);
}

#[test]
fn timers_under_pauses_scales_and_cancels_keep_the_contract() {
    for_all(Mix { spawns: 4, acts: 40, timers: 8, jobs: 1, ..EVEN }, keeps_the_contract);
}

#[test]
fn jobs_and_flushes_keep_the_contract() {
    for_all(Mix { spawns: 4, jobs: 15, ..EVEN }, keeps_the_contract);
}

#[test]
fn the_same_program_gives_the_same_order() {
    for_all(EVEN, |program| {
        let (first, second) = (play(program)?, play(program)?);
        let same = first.iter().zip(&second).take_while(|(a, b)| a == b).count();
        match (first.get(same), second.get(same)) {
            (None, None) => Ok(()),
            (a, b) => Err(format!("event {same} was {a:?} in one run and {b:?} in the next")),
        }
    });
}
