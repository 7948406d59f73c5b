//! Other threads start tasks on the executor's thread.

#[path = "support/panics.rs"]
mod panics;
mod support;
#[path = "support/workers.rs"]
mod workers;

use std::future::pending;
use std::rc::Rc;
use std::sync::{Barrier, mpsc};
use std::thread;

use framewise::{Priority, TaskError, spawn_blocking, yield_frame};
use futures::executor::block_on;
use panics::{Bomb, reported};
use support::{Game, OnDrop, us};
use workers::SharedLog;

fn assert_says_dropped<T: std::fmt::Debug>(result: Result<T, TaskError>) {
    let error = result.unwrap_err();
    assert!(error.is_cancelled() && error.to_string().contains("executor was dropped"), "{error}");
}

#[test]
fn a_thread_awaits_work_that_runs_on_the_executors_thread() {
    let mut game = Game::new();
    let remote = game.remote();
    let work = || async {
        let not_send = Rc::new(thread::current().id());
        yield_frame().await;
        *not_send
    };
    let loader = thread::spawn(move || block_on(remote.spawn(work)));
    while !loader.is_finished() {
        game.frame();
        thread::yield_now();
    }
    assert_eq!(loader.join().unwrap().unwrap(), thread::current().id());
}

#[test]
fn a_flood_of_work_starts_in_order_inside_the_budget() {
    let (mut game, started) = (Game::new(), SharedLog::new());
    let remote = game.remote();
    for n in 0..1_000 {
        let (clock, start) = (game.clock.clone(), started.job(n));
        let make = move || {
            clock.advance(us(100));
            start();
            async {}
        };
        remote.spawn(make).detach();
    }
    assert!(started.take().is_empty());
    for report in game.frames(50) {
        assert!(report.overrun.is_zero(), "{report}");
    }
    assert_eq!(started.take(), (0..1_000).collect::<Vec<_>>());
}

#[test]
fn names_and_priorities_are_passed_on() {
    let (mut game, started) = (Game::new(), SharedLog::new());
    let remote = game.remote().with_name("network");
    for priority in [Priority::Low, Priority::Normal, Priority::High] {
        let start = started.job(priority);
        let work = || async {
            start();
            pending::<()>().await;
        };
        remote.with_priority(priority).spawn(work).detach();
    }
    game.frame();
    assert_eq!(started.take(), [Priority::High, Priority::Normal, Priority::Low]);
    assert!(game.tasks().iter().all(|task| task.name() == Some("network")));
}

#[test]
fn dropping_the_handle_cancels_before_or_after_the_start() {
    let (mut game, log) = (Game::new(), SharedLog::new());
    let start = |name: &'static str| {
        let log = log.clone();
        game.remote().spawn(move || async move {
            log.push((name, "started"));
            let _local = OnDrop(|| log.push((name, "dropped")));
            pending::<()>().await;
        })
    };
    let (early, late) = (start("early"), start("late"));
    drop(early);
    game.frame();
    thread::spawn(move || drop(late)).join().unwrap();
    game.frame();
    assert_eq!(log.take(), [("late", "started"), ("late", "dropped")]);
    assert!(game.tasks().is_empty());
}

#[test]
fn a_panic_reaches_the_handle_and_the_hook_once() {
    let mut game = Game::new();
    let mut task = game.remote().spawn(|| -> std::future::Ready<()> { panic!("bad packet") });
    game.remote().spawn(|| async { Bomb("result") }).detach();
    assert!(task.try_take().is_none());
    game.frames(2);
    assert!(task.try_take().unwrap().unwrap_err().is_panic());
    assert_eq!(reported(&game), ["bad packet", "result"]);
}

#[test]
fn a_flush_takes_in_work_that_was_sent_before_it() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let remote = game.remote();
    let load = |n| remote.spawn(move || spawn_blocking(move || n));
    let tasks: Vec<_> = (0..100).map(load).collect();
    game.flush();
    let results = tasks.into_iter().map(|mut task| task.try_take().unwrap().unwrap());
    assert!(results.eq(0..100));
}

#[test]
fn a_job_can_wait_for_the_executors_thread_during_a_flush() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let remote = game.remote();
    let mut job = game.spawn_blocking(move || block_on(remote.spawn(|| async { 7 })));
    game.flush();
    assert_eq!(job.try_take().unwrap().unwrap(), 7);
}

#[test]
fn dropping_the_executor_fails_running_queued_and_later_work() {
    let mut game = Game::new();
    let remote = game.remote();
    let running = remote.spawn(pending::<()>);
    game.frame();
    let queued = remote.spawn(|| async {});
    drop(game);
    for task in [running, queued, remote.spawn(|| async {})] {
        assert_says_dropped(block_on(task));
    }
}

#[test]
fn threads_that_send_while_the_executor_is_dropped_never_hang() {
    for _ in 0..100 {
        let mut game = Game::new();
        let (remote, start) = (game.remote(), Barrier::new(3));
        let send_until_refused = || {
            start.wait();
            let mut results = std::iter::repeat_with(|| block_on(remote.spawn(|| async {})));
            assert_says_dropped(results.find(Result::is_err).unwrap());
        };
        thread::scope(|scope| {
            scope.spawn(send_until_refused);
            scope.spawn(send_until_refused);
            start.wait();
            game.frames(3);
            drop(game);
        });
    }
}

#[test]
fn a_job_that_waits_for_the_executors_thread_does_not_hang_the_drop() {
    let game = Game::with(|builder| builder.worker_threads(1));
    let (remote, (sent, was_sent)) = (game.remote(), mpsc::channel());
    let save = game.spawn_blocking(move || {
        let snapshot = remote.spawn(|| async {});
        sent.send(()).unwrap();
        block_on(snapshot)
    });
    let mut save = save.must_finish();
    was_sent.recv().unwrap();
    drop(game);
    assert_says_dropped(save.try_take().unwrap());
}
