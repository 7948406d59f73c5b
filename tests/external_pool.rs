//! Jobs on an engine's pool keep their priorities, their cancellation and their place in a tick.

#[path = "support/panics.rs"]
mod panics;
mod support;
#[path = "support/workers.rs"]
mod workers;

use std::sync::mpsc;
use std::thread;

use framewise::Priority::{High, Low, Normal};
use framewise::{job_cancelled, spawn_blocking};
use panics::{panic_message, reported};
use support::Game;
use workers::{SharedLog, drop_during_a_job, on_shelf};

fn on_rayon(threads: usize) -> Game {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    Game::with(|builder| builder.external_pool(move |work| pool.spawn(work)))
}

#[test]
fn rayon_runs_the_jobs_and_the_executors_thread_gets_the_results() {
    let mut game = on_rayon(2);
    let load = |n| async move {
        let built = spawn_blocking(move || (n, rayon::current_thread_index().is_some())).await;
        (built, thread::current().id())
    };
    let tasks: Vec<_> = (0..100).map(|n| game.spawn(load(n))).collect();
    game.flush();
    for (n, mut task) in tasks.into_iter().enumerate() {
        assert_eq!(task.try_take().unwrap().unwrap(), ((n, true), thread::current().id()));
    }
}

#[test]
fn a_panic_in_a_job_does_not_reach_rayon() {
    let mut game = on_rayon(1);
    game.spawn_blocking(|| panic!("bad tile")).detach();
    let job = game.spawn_blocking(|| 7);
    assert_eq!(game.block_on(job), 7);
    game.flush();
    assert_eq!(reported(&game), ["bad tile"]);
}

#[test]
fn priorities_hold_in_whatever_order_the_pool_works() {
    let ((mut game, shelf), started) = (on_shelf(), SharedLog::new());
    let submit = |(n, priority)| game.at(priority).spawn_blocking(started.job(n));
    let jobs: Vec<_> =
        [Low, Normal, High, Normal, Low].into_iter().enumerate().map(submit).collect();
    jobs[4].set_priority(High);
    shelf.take().into_iter().rev().for_each(|work| work());
    assert_eq!(started.take(), [2, 4, 1, 3, 0]);

    assert!(jobs.iter().all(|job| !job.is_finished()));
    game.frame();
    assert!(jobs.iter().all(|job| job.is_finished()));
}

#[test]
fn a_cancelled_job_never_starts_and_a_running_one_is_told() {
    let (mut game, log) = (on_rayon(1), SharedLog::new());
    let ((started, has_started), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let seen = log.clone();
    let running = game.spawn_blocking(move || {
        started.send(()).unwrap();
        let _ = released.recv();
        seen.push(if job_cancelled() { "told" } else { "not told" });
    });
    has_started.recv().unwrap();
    let queued = game.spawn_blocking(log.job("queued"));
    let _kept = game.spawn_blocking(log.job("kept"));
    drop((running, queued, release));
    game.flush();
    assert_eq!(log.take(), ["told", "kept"]);
}

#[test]
fn a_pool_that_drops_work_fails_the_job_instead_of_hanging_it() {
    let mut game = Game::with(|builder| builder.external_pool(drop));
    let mut task = game.spawn(async { spawn_blocking(|| 7).await });
    let mut job = game.spawn_blocking(|| 7);
    game.spawn_blocking(|| ()).detach();
    game.flush();

    let message = task.try_take().unwrap().unwrap_err().to_string();
    assert!(message.contains("pool dropped"), "{message}");
    assert_eq!(panic_message(|| job.try_take()), message);
    assert_eq!(reported(&game), [&*message; 3]);
}

#[test]
fn each_piece_of_dropped_work_fails_exactly_one_job() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let ((mut game, shelf), ran) = (on_shelf(), SharedLog::new());
        let submit = |n| game.at([High, Normal, Low][random.usize(..3)]).spawn_blocking(ran.job(n));
        let jobs: Vec<_> = (0..10).map(submit).collect();
        let (mut work, mut dropped) = (shelf.take(), 0);
        random.shuffle(&mut work);
        for work in work {
            if random.bool() { work() } else { dropped += 1 }
        }
        game.flush();
        assert!(jobs.iter().all(|job| job.is_finished()));
        assert_eq!((ran.take().len(), game.failures.len()), (10 - dropped, dropped));
    }
}

#[test]
fn dropping_the_work_of_a_cancelled_job_fails_no_other() {
    let (mut game, shelf) = on_shelf();
    drop(game.spawn_blocking(|| 1));
    let mut kept = game.spawn_blocking(|| 2);
    shelf.take().pop().unwrap()();
    game.flush();
    assert_eq!((kept.try_take(), game.failures.len()), (Some(2), 0));
}

#[test]
fn a_pool_that_runs_work_inline_still_shows_results_only_in_a_tick() {
    let mut game = Game::with(|builder| builder.external_pool(|work| work()));
    let mut job = game.spawn_blocking(|| 1);
    assert!(!job.is_finished());
    let mut task = game.spawn(async { spawn_blocking(|| 2).await + spawn_blocking(|| 3).await });
    game.flush();
    assert_eq!((job.try_take(), task.try_take().unwrap().unwrap()), (Some(1), 5));
}

#[test]
fn a_pool_that_panics_ends_only_the_task_that_submitted() {
    let mut game = Game::with(|builder| builder.external_pool(|_| panic!("the pool is closed")));
    let mut task = game.spawn(async { spawn_blocking(|| 7).await });
    game.flush();
    assert!(task.try_take().unwrap().unwrap_err().is_panic());
    assert_eq!(game.block_on(async { 7 }), 7);
}

#[test]
fn the_drop_runs_saves_itself_if_the_pool_has_not_started_them() {
    let ((game, shelf), ran) = (on_shelf(), SharedLog::new());
    let _tile = game.spawn_blocking(ran.job("tile"));
    let _save = game.spawn_blocking(ran.job("save")).must_finish();
    drop(game);
    assert_eq!(ran.take(), ["save"]);

    shelf.take().pop().unwrap()();
    assert!(ran.take().is_empty(), "work that is run or dropped afterwards does nothing");
}

#[test]
fn the_drop_waits_for_a_job_that_the_pool_is_running() {
    assert_eq!(drop_during_a_job(on_rayon(2)), ["stopped"]);
}
