//! Copies of a `TaskError`, which let several tasks await one result.

use framewise::{TaskError, yield_frame};
use futures::FutureExt;

use crate::panics::reported;
use crate::support::{Game, Log};

#[test]
fn every_awaiter_of_a_shared_task_sees_its_panic_and_the_hook_hears_it_once() {
    let mut game = Game::new();
    let search = game.spawn(async {
        yield_frame().await;
        panic!("no path");
    });
    let search = search.shared();
    let awaiters = [(); 3].map(|()| game.spawn(search.clone()));
    game.frames(3);
    for mut awaiter in awaiters {
        let error: TaskError = awaiter.try_take().unwrap().unwrap().unwrap_err();
        assert!(error.is_panic() && !error.is_cancelled());
        assert_eq!(error.to_string(), "no path");
    }
    assert_eq!(reported(&game), ["no path"]);
}

#[test]
fn a_copy_carries_the_message_and_the_original_keeps_its_payload() {
    let mut game = Game::new();
    let task = game.spawn(async { std::panic::panic_any(7_u8) });
    let error = game.block_on(task).unwrap_err();
    let (copy, message) = (error.clone(), error.to_string());
    assert_eq!(copy.try_into_panic().unwrap().downcast_ref(), Some(&message));
    assert_eq!(error.try_into_panic().unwrap().downcast_ref(), Some(&7_u8));
}

#[test]
fn a_copy_of_any_other_error_says_what_the_original_does() {
    let errors = Log::default();
    let log = errors.clone();
    let mut game =
        Game::with(|builder| builder.on_failure(move |_, error| log.push(error.clone())));
    game.spawn(async { Err::<(), _>("disk full") }).detach_and_report();
    let group = game.group();
    let cancelled = group.spawner().spawn(std::future::pending::<()>());
    drop(group);
    let cancelled = game.block_on(cancelled).unwrap_err();
    game.frame();
    let mut orphan = game.remote().spawn(|| async {});
    drop(game);
    let orphaned = orphan.try_take().unwrap().unwrap_err();

    for error in [cancelled, orphaned] {
        assert!(error.clone().is_cancelled());
        assert_eq!(error.clone().to_string(), error.to_string());
    }
    let [copy] = &errors.take()[..] else { panic!("one error is reported") };
    assert!(!copy.is_panic() && !copy.is_cancelled());
    assert_eq!(copy.to_string(), "disk full");
}
