//! Waits that lose a race leave nothing behind, and a steady game allocates nothing.

#[path = "support/heap.rs"]
mod heap;
mod support;

use std::time::Duration;

use framewise::{Priority, sleep, spawn_blocking, yield_frame, yield_now};
use futures::stream::FuturesUnordered;
use futures::{StreamExt, select};
use heap::heap;
use support::*;

const HOUR: Duration = Duration::from_secs(3_600);

/// Runs `round` until the game has warmed up, then `rounds` more times, and returns the growth.
fn growth(rounds: usize, mut round: impl FnMut()) -> (isize, usize) {
    (0..100).for_each(|_| round());
    let before = heap();
    (0..rounds).for_each(|_| round());
    (heap().bytes - before.bytes, heap().allocations - before.allocations)
}

#[test]
fn a_sleep_that_loses_to_every_frame_leaves_nothing_behind() {
    let (mut game, races) = (Game::new(), Counter::default());
    let (group, count) = (game.group(), races.clone());
    group.spawn_detached(async move {
        loop {
            select! { () = sleep(HOUR) => {}, () = yield_frame() => count.add() }
        }
    });
    assert_eq!(growth(100_000, || drop(game.frame())).0, 0);
    assert_eq!(races.get(), 100_099);
}

#[test]
fn waits_that_lose_within_one_endless_frame_leave_nothing_behind() {
    let (mut game, races) = (Game::new(), Counter::default());
    let (clock, count) = (game.clock.clone(), races.clone());
    let racer = async move {
        loop {
            select! { () = sleep(HOUR) => {}, () = yield_frame() => {}, () = yield_now() => count.add() }
            clock.advance(us(500));
        }
    };
    // The branch has a waker of its own there, so it takes the path that stores one.
    let _task = game.spawn(FuturesUnordered::from_iter([racer]).count());
    let resume = || {
        let deadline = game.clock.now() + BUDGET;
        game.resume_until(deadline);
    };
    assert_eq!(growth(10_000, resume).0, 0);
    assert!(races.get() > 30_000);
}

#[test]
fn tasks_that_yield_frame_after_frame_allocate_nothing() {
    let mut game = Game::new();
    game.start_recording(1 << 16);
    let group = game.group();
    let counters =
        [game.at(Priority::Critical), game.spawner().with_name("named"), group.spawner()].map(
            |spawner| {
                [
                    game.per_frame(&spawner, us(10)),
                    game.grinder(&spawner.with_priority(Priority::Normal), us(10)),
                ]
            },
        );
    let branches = (0..40).map(|_| async {
        loop {
            yield_frame().await;
        }
    });
    let _task = game.spawn(FuturesUnordered::from_iter(branches).count());
    assert_eq!(growth(1_000, || drop(game.frame())), (0, 0));
    assert!(counters.iter().flatten().all(|steps| steps.get() > 1_000));
}

#[test]
fn groups_tasks_and_jobs_that_come_and_go_leave_nothing_behind() {
    let mut game = Game::new();
    let level = game.group();
    let round = || {
        let enemy = level.spawner().group();
        enemy.spawn_detached(sleep(HOUR));
        enemy.spawn_detached(async { spawn_blocking(|| ()).await });
        game.frame();
        enemy.pause();
        enemy.spawn_detached(async {});
        game.frame();
    };
    assert_eq!(growth(2_000, round).0, 0);
}

#[test]
fn dropping_the_executor_frees_everything() {
    let round = || {
        let mut game = Game::new();
        let (group, spawner) = (game.group(), game.spawner());
        group.spawn_detached(sleep(HOUR));
        game.spawn(async move { spawner.spawn(sleep(HOUR)).await }).detach_and_report();
        game.grinder(&group.spawner(), us(10));
        game.frame();
        game.spawn_blocking(|| ()).detach();
        game.remote().spawn(|| async {}).detach();
    };
    assert_eq!(growth(10, round).0, 0);
}

#[test]
fn a_sleeping_task_takes_at_most_400_bytes_with_its_share_of_a_group() {
    let mut game = Game::new();
    let before = heap();
    let groups: Vec<_> = (0..2_000).map(|_| game.group()).collect();
    for group in groups.iter().flat_map(|group| [group; 10]) {
        group.spawn_detached(async { sleep(HOUR).await });
    }
    game.frame();
    let bytes = (heap().bytes - before.bytes) / 20_000;
    assert!(bytes <= 400, "{bytes}");
    assert_eq!(game.frame().polls, 0);
}

#[test]
fn groups_with_shares_that_come_and_go_leave_nothing_behind() {
    for (minimum, maximum) in [(0.01, 1.0), (0.0, 0.2)] {
        let (mut game, mut groups) = (Game::new(), std::collections::VecDeque::new());
        let mut round = || {
            let group = game.group();
            group.set_min_share(minimum);
            group.set_max_share(maximum);
            game.per_frame(&group.spawner(), us(1));
            groups.push_back(group);
            groups.drain(..groups.len().saturating_sub(5));
            game.frame();
        };
        assert_eq!(growth(5_000, &mut round).0, 0, "from {minimum} to {maximum}");
    }
}

#[test]
fn a_label_for_each_instance_takes_bounded_memory() {
    let (mut game, mut instances) = (Game::new(), 100_000..);
    let mut round = || {
        for instance in instances.by_ref().take(100) {
            let label = framewise::Label::new(format!("bullet {instance}"));
            game.spawner().with_label(&label).spawn(yield_now()).detach();
        }
        game.frame();
    };
    growth(100, &mut round);
    assert_eq!(growth(300, &mut round).0, 0);
}
