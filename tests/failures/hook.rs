//! A failure hook that panics, or that uses the executor.

use std::cell::{OnceCell, RefCell};
use std::future::pending;
use std::rc::Rc;

use framewise::Group;

use crate::panics::{Bomb, panic_message};
use crate::support::{Counter, Game, Log, us};

/// A game whose hook logs each failure, and then panics.
fn strict_game() -> (Game, Log<String>) {
    let heard = Log::default();
    let log = heard.clone();
    let game = Game::with(|builder| {
        builder.on_failure(move |_, error| {
            log.push(error.to_string());
            panic!("hook: {error}");
        })
    });
    (game, heard)
}

/// Leaves two failures for the next tick to report.
fn fail_twice(game: &Game) {
    for bomb in [Bomb("first"), Bomb("second")] {
        drop(game.spawn_blocking(move || drop(bomb)));
    }
}

#[test]
fn a_panic_in_the_hook_unwinds_out_of_the_tick_and_leaves_the_executor_usable() {
    let (mut game, heard) = strict_game();
    game.spawn(async { panic!("first") }).detach();
    game.spawn(async { panic!("second") }).detach();
    let animation = game.per_frame(&game.spawner(), us(10));
    assert_eq!(panic_message(|| game.frame()), "hook: first");
    assert_eq!(panic_message(|| game.flush()), "hook: second");

    game.frames(3);
    assert_eq!(animation.get(), 3);
    assert_eq!(heard.take(), ["first", "second"]);
    assert!(panic_message(framewise::current_frame).contains("outside"));
}

#[test]
fn failures_that_wait_behind_a_panicking_hook_are_not_lost() {
    let (mut game, heard) = strict_game();
    fail_twice(&game);
    assert_eq!(panic_message(|| game.frame()), "hook: first");
    assert_eq!(panic_message(|| game.frame()), "hook: second");
    game.frame();
    assert_eq!(heard.take(), ["first", "second"]);
}

#[test]
fn a_panic_in_the_hook_unwinds_out_of_block_on_though_more_failures_wait() {
    let (mut game, heard) = strict_game();
    fail_twice(&game);
    assert_eq!(panic_message(|| game.block_on(pending::<()>())), "hook: first");
    assert_eq!(panic_message(|| game.frame()), "hook: second");
    assert_eq!(game.block_on(async { 7 }), 7);
    assert_eq!(heard.take(), ["first", "second"]);
    assert!(game.tasks().is_empty());
}

#[test]
fn a_panic_in_the_hook_does_not_cut_the_executors_drop_short() {
    let (game, heard) = strict_game();
    for bomb in [Bomb("first"), Bomb("second")] {
        game.spawn(async move { drop(bomb) }).detach();
    }
    let mut save = game.spawn_blocking(|| "saved").must_finish();
    assert_eq!(panic_message(|| drop(game)), "hook: first");
    assert_eq!(heard.take(), ["first", "second"]);
    assert_eq!(save.try_take(), Some("saved"));
}

#[test]
fn the_hook_can_cancel_a_group_and_restart_its_system() {
    let (slot, restarts) = (Rc::new(OnceCell::<Group>::new()), Counter::default());
    let (supervised, counter) = (slot.clone(), restarts.clone());
    let mut game = Game::with(|builder| {
        builder.on_failure(move |_, _| {
            let (group, counter) = (supervised.get().unwrap(), counter.clone());
            group.cancel();
            group.spawn_detached(async move { counter.add() });
        })
    });
    let group = slot.get_or_init(|| game.group());
    group.spawn_detached(pending());
    group.spawn_detached(async { panic!("crashed") });
    game.frame();
    assert_eq!((restarts.get(), group.len()), (1, 0));
}

#[test]
fn a_failure_that_the_hook_causes_is_reported_too() {
    let (held, heard) = (Rc::new(RefCell::new(None)), Log::default());
    let (handle, log) = (held.clone(), heard.clone());
    let mut game = Game::with(|builder| {
        builder.on_failure(move |_, error| {
            log.push(error.to_string());
            handle.take();
        })
    });
    held.replace(Some(game.spawn(async { Bomb("second") })));
    game.spawn(async { panic!("first") }).detach();
    game.frame();
    assert_eq!(heard.take(), ["first", "second"]);
}

#[test]
fn without_a_hook_a_failure_is_one_line_on_stderr() {
    const IN_CHILD: &str = "FRAMEWISE_TEST_IN_CHILD";
    let line = line!() + 4;
    if std::env::var_os(IN_CHILD).is_some() {
        let mut executor = framewise::Executor::new();
        let level = executor.spawner().with_name("level");
        level.spawn(async { Err("no\nfile") }).detach_and_report();
        return executor.flush();
    }
    // The test harness does not capture direct writes to stderr, so this test runs itself.
    let child = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("without_a_hook_a_failure_is_one_line_on_stderr")
        .env(IN_CHILD, "1")
        .output()
        .unwrap();
    let who = format!("\"level\" (spawned at {}:{line})", file!());
    let expected = format!("framewise: {who} failed: no\\nfile\n");
    assert!(String::from_utf8(child.stderr).unwrap().contains(&expected));
}
