//! `Group::busy` is all the time that a group's tasks have used.

use std::future::pending;
use std::time::Duration;

use framewise::Priority;

use crate::support::*;

#[test]
fn it_counts_every_group_below_and_none_beside() {
    let mut game = Game::new();
    let (parent, other) = (game.group(), game.group());
    let child = parent.spawner().group();
    let grandchild = child.spawner().group();
    assert_eq!(parent.busy(), Duration::ZERO);
    game.per_frame(&parent.spawner(), us(1));
    game.per_frame(&child.spawner().with_priority(Priority::Critical), us(10));
    game.per_frame(&grandchild.spawner().with_priority(Priority::Low), us(100));
    game.per_frame(&other.spawner(), us(500));
    game.per_frame(&game.spawner(), us(700));
    game.frames(10);
    let busy = [&parent, &child, &grandchild, &other].map(|group| group.busy());
    assert_eq!(busy, [us(1_110), us(1_100), us(1_000), us(5_000)]);
}

#[test]
fn it_keeps_the_time_of_tasks_and_groups_that_are_gone() {
    let mut game = Game::new();
    let parent = game.group();
    let child = parent.spawner().group();
    parent.spawn_detached(game.work(3, us(100)));
    child.spawn_detached(game.work(2, us(100)));
    game.per_frame(&child.spawner(), us(50));
    game.frame();
    drop(child);
    game.frames(2);
    assert_eq!((parent.len(), parent.busy()), (0, us(550)));
    drop(game);
    assert_eq!(parent.busy(), us(550));
}

#[test]
fn it_counts_flushes_and_destructors() {
    let mut game = Game::new();
    let (group, clock) = (game.group(), game.clock.clone());
    group.spawn_detached(async move {
        clock.advance(us(300));
        let _local = OnDrop(|| clock.advance(us(40)));
        pending().await
    });
    game.flush();
    assert_eq!(group.busy(), us(300));
    group.cancel();
    game.frame();
    assert_eq!(group.busy(), us(340));
}

#[test]
fn a_task_may_ask_for_it_during_a_tick() {
    let mut game = Game::new();
    let group = game.group();
    group.spawn_detached(game.work(2, us(100)));
    let mut task = game.at(Priority::Low).spawn(async move { group.busy() });
    game.frame();
    assert_eq!(task.try_take().unwrap().unwrap(), us(200));
}
