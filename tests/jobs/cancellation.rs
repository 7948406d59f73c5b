//! Dropping a job's handle, or the task that holds it.

use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;
use std::sync::mpsc;

use framewise::{job_cancelled, spawn_blocking, yield_frame};

use crate::support::{Game, Log, OnDrop, us};
use crate::workers::{SharedLog, let_worker_finish, occupy_worker};

#[test]
fn replacing_a_task_applies_only_the_newest_result() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let (applied, built) = (Log::default(), SharedLog::new());
    let ((started, has_started), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let spawner = game.spawner();
    let rebuild = |version: u32, work: Box<dyn FnOnce() + Send>| {
        let (applied, built) = (applied.clone(), built.clone());
        spawner.spawn(async move {
            let build = move || {
                work();
                built.push((version, job_cancelled()));
                version
            };
            applied.push(spawn_blocking(build).await);
        })
    };
    let slow = move || {
        started.send(job_cancelled()).unwrap();
        let _ = released.recv();
    };

    let running = rebuild(1, Box::new(slow));
    game.frame();
    assert!(!has_started.recv().unwrap());
    drop(running);
    let queued = rebuild(2, Box::new(|| {}));
    game.frame();
    drop(queued);
    let _newest = rebuild(3, Box::new(|| {}));
    game.frame();
    drop(release);
    game.flush();

    assert_eq!(applied.take(), [3]);
    assert_eq!(built.take(), [(1, true), (3, false)]);
}

#[test]
fn a_dropped_job_never_starts() {
    for workers in [0, 1] {
        let mut game = Game::with(|builder| builder.worker_threads(workers));
        let (started, occupied) = (SharedLog::new(), (workers > 0).then(|| occupy_worker(&game)));
        drop(game.spawn_blocking(started.job("dropped")));
        game.spawn_blocking(started.job("detached")).detach();
        drop(game.spawn_blocking(started.job("must finish")).must_finish());
        drop(occupied);
        game.flush();
        assert_eq!(started.take(), ["detached", "must finish"], "{workers} workers");
    }
}

#[test]
fn the_job_of_a_dropped_task_does_not_start_before_the_next_tick() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let (started, occupied) = (SharedLog::new(), occupy_worker(&game));
    let job = started.job(());
    let task = game.spawn(async { spawn_blocking(job).await });
    game.frame();
    drop((task, occupied));
    let_worker_finish(&game);
    game.flush();
    assert_eq!(started.take(), []);
}

#[test]
fn without_workers_the_jobs_of_dropped_tasks_do_not_start_during_a_long_clean_up() {
    let mut game = Game::new();
    let started = SharedLog::new();
    let tasks: Vec<_> = (0..100)
        .map(|n| {
            let (clock, job) = (game.clock.clone(), started.job(n));
            let slow_to_drop = OnDrop(move || clock.advance(us(100)));
            game.spawn(async move {
                let _held = slow_to_drop;
                spawn_blocking(job).await;
            })
        })
        .collect();
    // It uses the frame up after the tasks have submitted their jobs, and before any has run.
    let clock = game.clock.clone();
    game.spawn(async move { clock.advance(us(2_000)) }).detach();
    game.frame();
    assert_eq!(started.take(), []);

    drop(tasks);
    game.frames(30);
    assert_eq!(started.take(), []);
}

#[test]
fn a_job_that_was_handed_on_outlives_the_task_that_submitted_it() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let (handed, occupied) = (Rc::new(Cell::new(None)), occupy_worker(&game));
    let slot = handed.clone();
    let task = game.spawn(async move {
        slot.set(Some(spawn_blocking(|| 7)));
        pending::<()>().await;
    });
    game.frame();
    drop((task, occupied));
    game.flush();
    assert_eq!(handed.take().unwrap().try_take(), Some(7));
}

#[test]
fn a_save_outlives_its_cancelled_task_and_is_not_told_to_stop() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let (saved, occupied) = (SharedLog::new(), occupy_worker(&game));
    let log = saved.clone();
    let task = game.spawn(async move {
        let save = spawn_blocking(move || log.push(job_cancelled())).must_finish();
        yield_frame().await;
        save.await;
    });
    game.frames(2);
    drop(task);
    game.frame();
    drop(occupied);
    game.flush();
    assert_eq!(saved.take(), [false]);
    assert!(!job_cancelled(), "outside a job");
}

#[test]
fn a_result_that_nobody_takes_is_dropped_once() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let dropped = SharedLog::new();
    let [in_transit, received] = ["in transit", "received"].map(|name| {
        let dropped = dropped.clone();
        game.spawn_blocking(move || OnDrop(move || dropped.push(name)))
    });
    let_worker_finish(&game);
    drop(in_transit);
    game.flush();
    assert_eq!(dropped.take(), ["in transit"]);
    drop(received);
    assert_eq!(dropped.take(), ["received"]);
}

#[test]
fn a_job_that_outlives_its_cancelled_group_runs_in_its_first_overdue_step() {
    let (mut game, given) = (Game::new(), Log::default());
    let (level, gift) = (game.group(), given.clone());
    level.spawn_detached(async move {
        gift.push(spawn_blocking(|| 7));
        pending::<()>().await;
    });
    let job = loop {
        game.frame_with(us(0));
        if let Some(job) = given.take().pop() {
            break job;
        }
    };
    level.cancel();
    (0..12).for_each(|_| _ = game.frame_with(us(0)));
    assert!(job.is_finished());
}

#[test]
fn a_job_of_a_cancelled_group_does_not_use_up_the_overdue_step() {
    let mut game = Game::new();
    let level = game.group();
    level.spawn_detached(async { spawn_blocking(|| ()).await });
    (0..9).for_each(|_| _ = game.frame_with(us(0)));
    let behind = game.spawn(async {});
    (0..8).for_each(|_| _ = game.frame_with(us(0)));
    level.cancel();
    game.frame_with(us(0));
    assert!(behind.is_finished());
}
