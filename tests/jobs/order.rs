//! Queued jobs start by priority, then in order.

use framewise::Priority::{Critical, High, Low, Normal};
use framewise::spawn_blocking;

use crate::support::Game;
use crate::workers::{SharedLog, let_worker_finish, occupy_worker};

#[test]
fn jobs_start_by_priority_and_then_in_order() {
    for workers in [0, 1] {
        let mut game = Game::with(|builder| builder.worker_threads(workers));
        let (started, occupied) = (SharedLog::new(), (workers > 0).then(|| occupy_worker(&game)));
        for (n, priority) in [Low, Normal, High, Low, Critical, Normal, High].iter().enumerate() {
            game.at(*priority).spawn_blocking(started.job(n)).detach();
        }
        drop(occupied);
        game.frame();
        game.flush();
        assert_eq!(started.take(), [4, 2, 6, 1, 5, 0, 3], "{workers} workers");
    }
}

#[test]
fn raising_a_task_makes_its_queued_job_start_next() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let (started, occupied) = (SharedLog::new(), occupy_worker(&game));
    let tiles: Vec<_> = (0..5)
        .map(|tile| {
            let build = started.job(tile);
            game.spawn(async { spawn_blocking(build).await })
        })
        .collect();
    game.frame();

    tiles[3].set_priority(High);
    tiles[0].set_priority(Low);
    drop(occupied);
    let_worker_finish(&game);
    assert_eq!(started.take(), [3, 1, 2, 4, 0]);
}

#[test]
fn a_queued_job_can_be_moved_either_way() {
    for workers in [0, 1] {
        let mut game = Game::with(|builder| builder.worker_threads(workers));
        let (started, occupied) = (SharedLog::new(), (workers > 0).then(|| occupy_worker(&game)));
        let jobs: Vec<_> = (0..4).map(|n| game.spawn_blocking(started.job(n))).collect();
        jobs[0].set_priority(Low);
        jobs[2].set_priority(High);
        jobs[1].set_priority(Normal);
        drop(occupied);
        game.flush();
        assert_eq!(started.take(), [2, 1, 3, 0], "{workers} workers");
    }
}

#[test]
fn moving_a_job_that_has_run_changes_nothing() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let started = SharedLog::new();
    let mut job = game.spawn_blocking(started.job("once"));
    let_worker_finish(&game);
    job.set_priority(High);
    game.flush();
    job.set_priority(Low);
    assert_eq!(job.try_take(), Some(()));
    job.set_priority(Critical);
    game.flush();
    assert_eq!(started.take(), ["once"]);
}

#[test]
fn a_job_takes_the_priority_of_its_task() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let (started, occupied) = (SharedLog::new(), occupy_worker(&game));
    for priority in [Low, Normal, High] {
        let job = started.job(priority);
        game.at(priority).spawn(async { spawn_blocking(job).await }).detach();
        game.frame();
    }
    drop(occupied);
    game.flush();
    assert_eq!(started.take(), [High, Normal, Low]);
}
