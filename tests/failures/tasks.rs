//! What the hook and the handle are told.

use std::future::pending;
use std::panic::{AssertUnwindSafe, panic_any};

use framewise::{TaskState, spawn_blocking, yield_frame};
use futures::FutureExt;

use crate::panics::{Bomb, reported};
use crate::support::{BUDGET, Counter, Game};

type Tick = fn(&mut Game);

const TICKS: [(&str, Tick); 6] = [
    ("run_for", |game| drop(game.run_for(BUDGET))),
    ("run_until", |game| drop(game.executor.run_until(game.clock.now() + BUDGET))),
    ("resume_until", |game| drop(game.executor.resume_until(game.clock.now() + BUDGET))),
    ("flush", |game| game.flush()),
    ("flush_until", |game| assert!(game.executor.flush_until(game.clock.now() + BUDGET))),
    ("block_on", |game| game.block_on(async {})),
];

/// Checks `fail`, which returns the line that spawned its task, in each kind of tick.
fn is_reported_once(message: &str, fail: impl Fn(framewise::Spawner) -> u32) {
    for (kind, tick) in TICKS {
        let (mut game, steps) = (Game::new(), Counter::default());
        let line = fail(game.spawner().with_name("doomed"));
        let counter = steps.clone();
        game.spawn(async move { counter.add() }).detach();
        tick(&mut game);

        let [(task, error)] = &game.failures.take()[..] else { panic!("not once in {kind}") };
        assert_eq!((task.name(), &**error), (Some("doomed"), message), "{kind}");
        assert_eq!((task.spawned_at().file(), task.spawned_at().line()), (file!(), line));
        assert_eq!(task.state(), TaskState::Finished);
        assert_eq!(steps.get(), 1, "other tasks go on in {kind}");
        game.frames(2);
        assert_eq!(game.failures.len(), 0, "{kind}");
    }
}

#[test]
fn a_panic_in_a_detached_task_is_reported_in_any_tick() {
    is_reported_once("no path", |spawner| {
        spawner.spawn(async { panic!("no path") }).detach();
        line!() - 1
    });
}

#[test]
fn an_error_from_a_reporting_task_is_reported_in_any_tick() {
    is_reported_once("no file", |spawner| {
        spawner.spawn(async { Err("no file") }).detach_and_report();
        line!() - 1
    });
}

#[test]
fn a_panic_in_a_reporting_task_is_reported_in_any_tick() {
    is_reported_once("no path", |spawner| {
        async fn search() -> Result<(), String> {
            panic!("no path")
        }
        spawner.spawn(search()).detach_and_report();
        line!() - 1
    });
}

#[test]
fn a_panic_in_the_destructor_of_a_cancelled_task_is_reported_in_any_tick() {
    is_reported_once("captured", |spawner| {
        let bomb = Bomb("captured");
        drop(spawner.spawn(async move { drop(bomb) }));
        line!() - 1
    });
}

#[test]
fn a_panic_in_the_destructor_of_an_unwanted_result_is_reported_in_any_tick() {
    is_reported_once("result", |spawner| {
        spawner.spawn(async { Bomb("result") }).detach();
        line!() - 1
    });
}

#[test]
fn a_panic_reaches_the_handle_with_its_payload_as_well_as_the_hook() {
    let mut game = Game::new();
    let mut task = game.spawn(async { panic_any(42_u8) });
    assert_eq!(game.frame().failures, 1);
    let error = task.try_take().unwrap().unwrap_err();
    assert!(error.is_panic() && !error.is_cancelled());
    assert_eq!(error.try_into_panic().unwrap().downcast_ref(), Some(&42_u8));
    assert_eq!(game.frame().failures, 0);
    assert_eq!(game.failures.len(), 1);
}

#[test]
fn a_destructor_that_panics_on_cancellation_reaches_the_handle() {
    let mut game = Game::new();
    let group = game.group();
    let mut task = group.spawner().spawn(async {
        let _local = Bomb("local");
        pending::<()>().await;
    });
    game.frame();
    group.cancel();
    game.frame();
    assert_eq!(task.try_take().unwrap().unwrap_err().to_string(), "local");
    assert_eq!(reported(&game), ["local"]);
    assert!(group.is_empty());
}

#[test]
fn a_task_that_panics_and_then_panics_when_dropped_is_reported_once() {
    let mut game = Game::new();
    let bomb = Bomb("second");
    let twice = std::future::poll_fn(move |_| -> std::task::Poll<()> {
        let _held = &bomb;
        panic!("first")
    });
    game.spawn(twice).detach();
    game.frames(2);
    assert_eq!(reported(&game), ["first"]);
}

#[test]
fn a_result_dropped_with_its_handle_is_reported_instead_of_unwinding() {
    let mut game = Game::new();
    let task = game.spawn(async { Bomb("result") });
    game.frame();
    drop(task);
    game.frame();
    assert_eq!(reported(&game), ["result"]);
}

#[test]
fn a_payload_that_panics_when_dropped_ends_only_its_task() {
    let mut game = Game::new();
    game.spawn(async { panic_any(Bomb("payload")) }).detach();
    game.spawn_blocking(|| panic_any(Bomb("payload"))).detach();
    assert_eq!(game.frame().failures, 2);
}

#[test]
fn reporting_says_nothing_of_success_or_cancellation() {
    let mut game = Game::new();
    let group = game.group();
    game.spawn(async { Ok::<(), String>(()) }).detach_and_report();
    group.spawner().spawn(pending::<Result<(), String>>()).detach_and_report();
    game.frame();
    drop(group);
    game.frame();
    assert!(game.tasks().is_empty());
    assert_eq!(game.failures.len(), 0);
}

#[test]
fn an_error_is_reported_when_the_task_ended_before_it_was_detached() {
    let mut game = Game::new();
    let task = game.spawn(async { Err("no file") });
    game.frame();
    assert_eq!(game.failures.len(), 0, "an error belongs to the handle");
    task.detach_and_report();
    game.frame();
    assert_eq!(reported(&game), ["no file"]);
}

#[test]
fn a_failure_names_the_last_await_that_the_task_passed() {
    let mut game = Game::new();
    let line = line!() + 2;
    let _task = game.spawn(async {
        yield_frame().await;
        panic!("late");
    });
    game.frames(2);
    assert_eq!(game.failures.take()[0].0.waiting_at().line(), line);
}

#[test]
fn a_task_that_survives_the_panic_of_a_job_still_has_its_own_reported() {
    let mut game = Game::new();
    let _task = game.spawn(async {
        drop(AssertUnwindSafe(spawn_blocking(|| panic!("job"))).catch_unwind().await);
        panic!("task");
    });
    game.frame();
    assert_eq!(reported(&game), ["job", "task"]);
}

#[test]
fn a_panic_while_a_reported_error_is_converted_is_reported_in_its_place() {
    struct Unspeakable;
    impl From<Unspeakable> for Box<dyn std::error::Error> {
        fn from(_: Unspeakable) -> Self {
            panic!("no words")
        }
    }
    let mut game = Game::new();
    game.spawn(async { Err(Unspeakable) }).detach_and_report();
    game.frame();
    let messages = Vec::from_iter(game.failures.take().into_iter().map(|(_, message)| message));
    assert!(matches!(&messages[..], [message] if message.contains("no words")), "{messages:?}");
}
