//! Getting a result, or the reason why there is none.

use std::error::Error;
use std::future::pending;

use framewise::{spawn, yield_frame};

use crate::support::{Counter, Game, OnDrop};

#[test]
fn a_result_can_be_taken_once_after_the_task_has_ended() {
    let mut game = Game::new();
    let mut task = game.spawn(async {
        yield_frame().await;
        7
    });
    game.frame();
    assert!(!task.is_finished() && task.try_take().is_none());
    game.frame();
    assert_eq!(task.try_take().unwrap().unwrap(), 7);
    assert!(task.is_finished() && task.try_take().is_none());
}

#[test]
fn a_detached_task_runs_on_and_its_result_is_dropped() {
    let mut game = Game::new();
    let drops = Counter::default();
    let counter = drops.clone();
    game.spawn(async move {
        yield_frame().await;
        OnDrop(move || counter.add())
    })
    .detach();
    game.frames(2);
    assert_eq!(drops.get(), 1);
}

#[test]
fn the_awaiter_of_a_cancelled_task_gets_an_error_by_the_next_frame() {
    let mut game = Game::new();
    let enemy = game.group();
    let search = enemy.spawner().spawn(pending::<()>());
    let mut awaiter = game.spawn(search);
    game.frame();
    enemy.cancel();
    game.frame();

    let error = awaiter.try_take().unwrap().unwrap().unwrap_err();
    assert!(error.is_cancelled() && !error.is_panic());
    assert!(error.to_string().contains("cancelled"));
    assert!(error.try_into_panic().unwrap_err().is_cancelled());
    assert_eq!(game.failures.len(), 0, "a cancellation is not a failure");
}

#[test]
fn the_question_mark_turns_a_task_error_into_a_boxed_error() {
    async fn double(input: Option<u32>) -> Result<u32, Box<dyn Error + Send + Sync>> {
        Ok(spawn(async move { input.expect("no input") }).await? * 2)
    }
    let mut game = Game::new();
    assert_eq!(game.block_on(double(Some(21))).unwrap(), 42);
    assert_eq!(game.block_on(double(None)).unwrap_err().to_string(), "no input");
}

#[test]
fn another_executor_can_await_the_handles() {
    let mut game = Game::new();
    let (task, job) = (game.spawn(async { 1 }), game.spawn_blocking(|| 2));
    let mut pool = futures::executor::LocalPool::new();
    let both = async { task.await.unwrap() + job.await };
    let sum = futures::task::LocalSpawnExt::spawn_local_with_handle(&pool.spawner(), both).unwrap();
    pool.run_until_stalled();
    game.frame();
    assert_eq!(pool.run_until(sum), 3);
}
