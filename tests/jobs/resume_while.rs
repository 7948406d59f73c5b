//! Waiting inside a frame for results that are needed in it.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use framewise::{Executor, Instant, spawn_blocking, spawn_job, yield_frame, yield_if_needed};
use futures::channel::oneshot;

use crate::support::{BUDGET, Game, ms, us};
use crate::workers::{everywhere, occupy_worker};

/// A deadline that no test reaches.
fn far(game: &Game) -> Instant {
    game.now() + Duration::from_secs(3_600)
}

#[test]
fn a_chain_of_jobs_takes_one_frame_beside_a_long_job() {
    let mut game = Game::with(|builder| builder.worker_threads(2));
    let _long = occupy_worker(&game);
    let mut loader = game.spawn(async {
        let mut sum = 0;
        for n in 1..=64 {
            sum += spawn_blocking(move || n).await;
        }
        sum
    });
    let system = game.per_frame(&game.spawner(), us(10));
    game.run_for(BUDGET);
    let deadline = far(&game);
    let report = game.resume_while(deadline, || !loader.is_finished());
    assert_eq!((loader.try_take().unwrap().unwrap(), report.frame, system.get()), (2_080, 1, 1));
}

#[test]
fn it_waits_for_a_job_that_waits_for_another_thread() {
    for mut game in everywhere() {
        let mut job = game.spawn_job(async || blocking::unblock(|| 7).await);
        let deadline = far(&game);
        game.resume_while(deadline, || !job.is_finished());
        assert_eq!(job.try_take(), Some(7));
    }
}

#[test]
fn it_returns_when_no_job_is_outstanding_and_nothing_is_ready() {
    for mut game in everywhere() {
        let (stage, (_never, signal)) = (Rc::new(Cell::new(0)), oneshot::channel::<()>());
        let (_listener, seen) = (game.spawn(signal), stage.clone());
        let _loader = game.spawn(async move {
            seen.set(spawn_job(async || 1).await);
            yield_frame().await;
            seen.set(2);
        });
        let deadline = far(&game);
        game.resume_while(deadline, || true);
        assert_eq!(stage.get(), 1);
    }
}

#[test]
fn it_stops_after_the_turn_that_makes_the_condition_false() {
    let mut game = Game::new();
    let (steps, deadline) = (game.grinder(&game.spawner(), us(100)), far(&game));
    assert_eq!(game.resume_while(deadline, || false).polls, 0);
    let report = game.resume_while(deadline, || steps.get() < 10);
    assert!((10..=13).contains(&steps.get()) && report.deferred == 1, "{steps:?} {report}");
}

#[test]
fn it_keeps_the_deadline_while_tasks_work() {
    let mut game = Game::new();
    let clock = game.clock.clone();
    let _endless = game.spawn_job(async move || {
        loop {
            clock.advance(us(300));
            yield_if_needed().await;
        }
    });
    game.frames(3);
    let deadline = game.now() + BUDGET;
    assert_eq!(game.resume_while(deadline, || true).elapsed, us(1_800));
}

#[test]
fn it_gives_up_on_a_worker_at_the_deadline_on_either_clock() {
    let manual = Game::with(|builder| builder.worker_threads(1)).executor;
    for mut executor in [manual, Executor::builder().worker_threads(1).build()] {
        let _long = occupy_worker(&executor);
        let job = executor.spawn_blocking(|| ());
        executor.resume_while(executor.now() + ms(3), || !job.is_finished());
        assert!(!job.is_finished());
    }
}

#[test]
fn a_condition_that_panics_leaves_the_executor_usable() {
    let mut game = Game::new();
    let (task, deadline) = (game.spawn(async { 7 }), far(&game));
    assert_eq!(crate::panics::panic_message(|| game.resume_while(deadline, || panic!("no"))), "no");
    assert_eq!(game.block_on(task).unwrap(), 7);
}
