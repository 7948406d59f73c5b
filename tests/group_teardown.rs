//! What a cancelled group's tasks leave behind: queued jobs, and wake-ups on their way.

mod support;
#[path = "support/workers.rs"]
mod workers;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use framewise::{Job, Priority, spawn_blocking};
use futures::channel::oneshot;
use support::*;
use workers::{Shelf, on_shelf};

fn release(pool: &Shelf) {
    pool.take().into_iter().for_each(|work| work());
}

fn counted(runs: &Arc<AtomicUsize>) -> Job<usize> {
    let runs = runs.clone();
    spawn_blocking(move || runs.fetch_add(1, Relaxed))
}

#[test]
fn queued_jobs_do_not_start_between_the_cancel_and_the_clean_up() {
    let ((mut game, pool), runs) = (on_shelf(), Arc::new(AtomicUsize::new(0)));
    let level = game.group();
    let tiles = level.spawner().group();
    for _ in 0..100 {
        let runs = runs.clone();
        tiles.spawn_detached(async move { _ = counted(&runs).await });
    }
    game.frame();
    level.cancel();
    release(&pool);
    game.flush();
    assert_eq!((runs.load(Relaxed), Arc::strong_count(&runs), level.len()), (0, 1, 0));

    let later = runs.clone();
    tiles.spawn_detached(async move { _ = counted(&later).await });
    game.frame();
    release(&pool);
    assert_eq!(runs.load(Relaxed), 1, "the group stays usable");
}

#[test]
fn jobs_that_outlive_a_cancelled_groups_task_still_run() {
    for (task_ends_first, quit) in [(false, false), (true, false), (false, true)] {
        let ((mut game, pool), runs) = (on_shelf(), Arc::new(AtomicUsize::new(0)));
        let (group, kept, count) = (game.group(), Log::default(), runs.clone());
        let moved = kept.clone();
        group.spawn_detached(async move {
            moved.push(counted(&count));
            let _save = counted(&count).must_finish();
            if !task_ends_first {
                std::future::pending::<()>().await;
            }
        });
        game.frame();
        drop(group);
        release(&pool);
        assert_eq!(runs.load(Relaxed), 1, "the save does not wait");

        let _kept = kept.take().pop().map(Job::must_finish);
        if !quit {
            game.frame();
            release(&pool);
            assert_eq!(runs.load(Relaxed), 2);
        }
        drop(game);
        assert_eq!(runs.load(Relaxed), 2);
    }
}

#[test]
fn tasks_that_were_woken_just_before_they_were_cancelled_are_still_dropped_first() {
    let (mut game, dropped) = (Game::new(), Counter::default());
    let old = game.at(Priority::Low).group();
    let senders: Vec<_> = (0..200)
        .map(|_| {
            let ((sender, receiver), dropped) = (oneshot::channel::<()>(), dropped.clone());
            old.spawn_detached(async move {
                let _guard = OnDrop(|| dropped.add());
                _ = receiver.await;
            });
            sender
        })
        .collect();
    game.frame();
    drop((senders, old));
    let mut new = game.at(Priority::High).spawn(async move { dropped.get() });
    game.frame();
    assert_eq!(new.try_take().unwrap().unwrap(), 200);
}

#[test]
fn a_panic_from_dropping_a_refused_future_is_reported_and_spares_the_caller() {
    let mut game = Game::new();
    let gone = game.group().spawner();
    let bomb = OnDrop(|| panic!("refused"));
    let mut task = gone.spawn(async move { drop(bomb) });
    assert!(task.try_take().unwrap().unwrap_err().is_cancelled());
    assert_eq!(game.frame().failures, 1);
}

#[test]
fn generic_code_can_detach_and_report() {
    fn report<E: Into<Box<dyn std::error::Error>>>(task: framewise::Task<Result<(), E>>) {
        task.detach_and_report();
    }
    let mut game = Game::new();
    report(game.spawn(async { Err("no route") }));
    game.frame();
    assert_eq!(game.failures.take()[0].1, "no route");
}
