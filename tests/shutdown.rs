//! Dropping the executor loses no task, no save and no failure.

#[path = "support/panics.rs"]
mod panics;
mod support;
#[path = "support/workers.rs"]
mod workers;

use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::sync::{Arc, Barrier};
use std::task::{Poll, Waker};
use std::thread;

use framewise::{sleep, spawn_blocking, yield_frame};
use futures::FutureExt;
use futures::task::LocalSpawnExt;
use panics::{Bomb, panic_message};
use support::{Counter, Game, Log, OnDrop, ms};
use workers::{SharedLog, drop_during_a_job, occupy_worker};

#[test]
fn a_queued_save_is_written_and_the_jobs_before_it_never_start() {
    for workers in [0, 1] {
        let game = Game::with(|builder| builder.worker_threads(workers));
        let (started, occupied) = (SharedLog::new(), (workers > 0).then(|| occupy_worker(&game)));
        let _tiles: Vec<_> = (0..100).map(|_| game.spawn_blocking(started.job("tile"))).collect();
        let _save = game.spawn_blocking(started.job("save")).must_finish();
        game.spawn_blocking(started.job("detached")).detach();
        // The worker is busy until the drop is under way.
        game.spawn(async move { drop(occupied) }).detach();
        drop(game);
        assert_eq!(started.take(), ["save", "detached"], "{workers} workers");
    }
}

#[test]
fn a_running_job_is_told_to_stop_and_waited_for() {
    let game = Game::with(|builder| builder.worker_threads(1));
    assert_eq!(drop_during_a_job(game), ["stopped"]);
}

#[test]
fn the_workers_have_exited_when_the_drop_returns() {
    thread_local!(static HELD: std::cell::OnceCell<Arc<()>> = const { std::cell::OnceCell::new() });
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let token = Arc::new(());
    let held = token.clone();
    game.spawn_blocking(move || HELD.with(|slot| slot.set(held).unwrap())).detach();
    game.flush();
    assert_eq!(Arc::strong_count(&token), 2);
    drop(game);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn tasks_in_every_state_are_dropped_once() {
    let mut game = Game::new();
    let (drops, paused) = (Counter::default(), game.group());
    let counted = |wait: futures::future::LocalBoxFuture<'static, ()>| {
        let drops = drops.clone();
        let held = OnDrop(move || drops.add());
        wait.map(move |()| drop(held))
    };
    let mut held = game.spawn(counted(pending().boxed_local()));
    game.spawn(counted(sleep(ms(1_000)).boxed_local())).detach();
    game.spawn(counted(yield_frame().boxed_local())).detach();
    paused.pause();
    paused.spawn_detached(counted(pending().boxed_local()));
    game.frame();
    game.spawn(counted(pending().boxed_local())).detach();
    drop(game.spawn(counted(pending().boxed_local())));

    drop(game);
    assert_eq!((drops.get(), paused.len()), (6, 0));
    assert!(held.try_take().unwrap().unwrap_err().is_cancelled());
}

#[test]
fn wakes_from_other_threads_during_the_drop_leak_nothing() {
    const TASKS: usize = 50;
    for _ in 0..100 {
        let mut game = Game::new();
        let (wakers, drops, token) = (Log::default(), Log::default(), Arc::new(()));
        for n in 0..TASKS {
            let (wakers, drops, token) = (wakers.clone(), drops.clone(), token.clone());
            let held = OnDrop(move || drops.push((n, thread::current().id())));
            let wait = poll_fn(move |cx| {
                let _held = (&held, &token);
                wakers.push(cx.waker().clone());
                Poll::<()>::Pending
            });
            game.spawn(wait).detach();
        }
        game.frame();
        let (wakers, start) = (wakers.take(), Barrier::new(3));
        thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| {
                    let own = wakers.clone();
                    start.wait();
                    own.iter().for_each(Waker::wake_by_ref);
                    own.into_iter().rev().for_each(Waker::wake);
                });
            }
            start.wait();
            drop(game);
            assert_eq!(Arc::strong_count(&token), 1);
        });
        let mut drops = drops.take();
        drops.sort_by_key(|&(n, _)| n);
        assert_eq!(drops, (0..TASKS).map(|n| (n, thread::current().id())).collect::<Vec<_>>());
    }
}

#[test]
fn the_executors_own_state_is_freed_with_its_last_waker() {
    let token = Arc::new(());
    let held = token.clone();
    let mut game = Game::with(|builder| builder.on_wake(move || drop(held.clone())));
    let wakers = Log::default();
    let log = wakers.clone();
    game.spawn(poll_fn(move |cx| {
        log.push(cx.waker().clone());
        Poll::<()>::Pending
    }))
    .detach();
    game.spawn(sleep(ms(1_000))).detach();
    game.spawn(yield_frame()).detach();
    game.frame();
    drop(game);
    let wakers = wakers.take();
    thread::spawn(move || wakers.into_iter().for_each(Waker::wake)).join().unwrap();
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn afterwards_tasks_are_cancelled_and_jobs_run_inline() {
    let game = Game::with(|builder| builder.worker_threads(1));
    let (spawner, group, token) = (game.spawner(), game.group(), Rc::new(()));
    drop(game);

    let held = token.clone();
    let error = spawner.spawn(async move { drop(held) }).try_take().unwrap().unwrap_err();
    assert!(error.is_cancelled() && error.to_string().contains("executor"), "{error}");
    assert_eq!(Rc::strong_count(&token), 1);
    assert!(spawner.spawn_local(async {}).is_err());
    group.spawn_detached(async {});
    assert_eq!(group.join().now_or_never(), Some(()));

    let mut job = spawner.spawn_blocking(|| thread::current().id());
    assert_eq!(job.try_take(), Some(thread::current().id()));
}

#[test]
fn a_destructor_can_spawn_and_save_while_the_executor_is_dropped() {
    for workers in [0, 1] {
        let mut game = Game::with(|builder| builder.worker_threads(workers));
        let (ran, refused) = (SharedLog::new(), Log::default());
        let (log, errors) = (ran.clone(), refused.clone());
        game.spawn(async move {
            let _on_quit = OnDrop(|| {
                spawn_blocking(log.job("save")).detach();
                drop(spawn_blocking(log.job("unwanted")));
                errors.push(framewise::spawn(async {}).try_take().unwrap().unwrap_err());
            });
            pending::<()>().await;
        })
        .detach();
        game.frame();
        drop(game);
        assert_eq!(ran.take(), ["save"], "{workers} workers");
        assert!(refused.take()[0].is_cancelled());
    }
}

#[test]
fn panics_during_the_drop_reach_the_hook() {
    let game = Game::with(|builder| builder.worker_threads(1));
    let (failures, bomb) = (game.failures.clone(), Bomb("destructor"));
    game.spawn(async move { drop(bomb) }).detach();
    game.spawn_blocking(|| panic!("save")).detach();
    drop(game);
    let mut messages: Vec<_> = failures.take().into_iter().map(|(_, message)| message).collect();
    messages.sort();
    assert_eq!(messages, ["destructor", "save"]);
}

#[test]
fn a_save_is_written_when_a_panic_drops_the_executor() {
    let saved = SharedLog::new();
    let message = panic_message(|| {
        let game = Game::new();
        let bomb = Bomb("destructor");
        game.spawn(async move { drop(bomb) }).detach();
        game.spawn_blocking(saved.job("save")).detach();
        panic!("the game crashed");
    });
    assert_eq!(message, "the game crashed");
    assert_eq!(saved.take(), ["save"]);
}

#[test]
fn awaiting_a_job_that_the_drop_cancelled_panics_instead_of_hanging() {
    let game = Game::new();
    let job = game.spawn_blocking(|| 7);
    drop(game);
    let message = panic_message(|| job.now_or_never());
    assert!(message.contains("executor was dropped") && message.contains("must_finish"));
}
