//! Groups own tasks and other groups, and cancel, pause and join them.

mod support;

use std::future::pending;
use std::rc::Rc;

use framewise::{Group, Priority, Spawner, spawn, yield_frame, yield_if_needed};
use futures::FutureExt;
use futures::channel::oneshot;
use futures::task::LocalSpawnExt;
use support::{Counter, Game, Log, OnDrop, us};

/// A group, its child and its grandchild.
fn family(game: &Game) -> [Group; 3] {
    let parent = game.group();
    let child = parent.spawner().group();
    let grandchild = child.spawner().group();
    [parent, child, grandchild]
}

#[test]
fn tasks_and_groups_made_inside_a_group_belong_to_it() {
    let mut game = Game::new();
    let level = game.group();
    level.spawn_detached(async {
        spawn(pending::<()>()).detach();
        let squad = Spawner::current().group();
        squad.spawn_detached(pending());
        pending::<()>().await;
    });
    game.frame();
    assert_eq!(level.len(), 3);
    level.cancel();
    game.frame();
    assert!(level.is_empty() && game.tasks().is_empty());
}

#[test]
fn cancelling_reaches_down_but_not_up_and_leaves_the_groups_usable() {
    let mut game = Game::new();
    let groups = family(&game);
    let old = groups.each_ref().map(|group| game.per_frame(&group.spawner(), us(10)));
    game.frame();
    assert_eq!(groups.each_ref().map(Group::len), [3, 2, 1]);

    groups[1].cancel();
    let new = groups.each_ref().map(|group| game.per_frame(&group.spawner(), us(10)));
    game.frames(2);
    assert_eq!(old.map(|steps| steps.get()), [3, 1, 1]);
    assert_eq!(new.map(|steps| steps.get()), [2, 2, 2]);
    assert_eq!(groups.each_ref().map(Group::len), [4, 2, 1]);
}

#[test]
fn spawning_into_a_dropped_group_or_its_child_gives_a_cancelled_task() {
    let mut game = Game::new();
    let [parent, child, _grandchild] = family(&game);
    let (orphan, running) = (parent.spawner(), game.per_frame(&child.spawner(), us(10)));
    drop(parent);
    let late = orphan.group();
    for spawner in [orphan, child.spawner(), late.spawner()] {
        assert!(spawner.spawn(async {}).try_take().unwrap().unwrap_err().is_cancelled());
        assert!(spawner.spawn_local(async {}).is_err());
    }
    game.frame();
    assert_eq!((running.get(), child.len()), (0, 0));
}

#[test]
fn a_task_can_cancel_its_own_group_while_a_siblings_destructor_spawns() {
    let mut game = Game::new();
    let (enemy, log) = (Rc::new(game.group()), Log::default());
    let events = log.clone();
    enemy.spawn_detached(async move {
        let _drops_loot = OnDrop(|| {
            let events = events.clone();
            spawn(async move { events.push("loot") }).detach();
        });
        pending::<()>().await;
    });
    let (own, events) = (enemy.clone(), log.clone());
    enemy.spawn_detached(async move {
        yield_if_needed().await;
        own.cancel();
        events.push("cancelled");
        yield_if_needed().await;
        events.push("went on");
    });
    game.frames(2);
    assert_eq!(log.take(), ["cancelled", "loot"]);
    assert!(enemy.is_empty());
    assert_eq!(game.failures.len(), 0);
}

#[test]
fn a_destructor_can_cancel_pause_and_resume_groups() {
    let mut game = Game::new();
    let groups = Rc::new(family(&game));
    for group in groups.iter() {
        let groups = groups.clone();
        let meddler = OnDrop(move || {
            groups[1].pause();
            groups[0].cancel();
            groups[1].resume();
        });
        group.spawn_detached(pending().map(move |()| drop(meddler)));
    }
    game.frame();
    groups[2].cancel();
    game.frame();
    assert!(groups[0].is_empty());
    assert_eq!(game.failures.len(), 0);
}

#[test]
fn a_task_runs_only_while_no_group_above_it_is_paused() {
    let mut random = fastrand::Rng::with_seed(1);
    for priority in [Priority::Critical, Priority::Normal] {
        let mut game = Game::new();
        let groups = family(&game);
        let animate =
            |group: &Group| game.per_frame(&group.spawner().with_priority(priority), us(10));
        let (steps, mut paused) = (groups.each_ref().map(animate), [false; 3]);
        for _ in 0..500 {
            for _ in 0..random.usize(..4) {
                let depth = random.usize(..3);
                paused[depth] = random.bool();
                if paused[depth] { groups[depth].pause() } else { groups[depth].resume() }
            }
            game.frame();
            assert_eq!(groups.each_ref().map(Group::is_paused), paused);
            let expected = [0, 1, 2].map(|depth| usize::from(!paused[..=depth].contains(&true)));
            assert_eq!(steps.each_ref().map(Counter::take), expected, "{paused:?}");
        }
    }
}

#[test]
fn a_wake_during_a_pause_is_kept_for_the_resume() {
    let mut game = Game::new();
    let (level, (sender, receiver)) = (game.group(), oneshot::channel());
    let mut task = level.spawner().spawn(receiver);
    game.frame();
    level.pause();
    sender.send(7).unwrap();
    assert!(game.frames(20).iter().all(|report| report.polls == 0 && report.deferred == 0));
    level.resume();
    game.frame();
    assert_eq!(task.try_take().unwrap().unwrap(), Ok(7));
}

#[test]
fn a_task_that_pauses_its_own_group_stops_at_its_next_await() {
    let mut game = Game::new();
    let (level, steps) = (Rc::new(game.group()), Counter::default());
    let (own, counter) = (level.clone(), steps.clone());
    level.spawn_detached(async move {
        for step in 1..=10 {
            counter.add();
            if step == 5 {
                own.pause();
            }
            yield_if_needed().await;
        }
    });
    game.frames(20);
    assert_eq!(steps.get(), 5);
    level.resume();
    game.frame();
    assert_eq!(steps.get(), 10);
}

#[test]
fn tasks_spawned_during_a_pause_start_in_order_after_it() {
    let (mut game, order) = (Game::new(), Log::default());
    let level = game.group();
    level.pause();
    for n in 0..100 {
        let order = order.clone();
        level.spawn_detached(async move { order.push(n) });
    }
    game.frame();
    assert_eq!(order.len(), 0);
    level.resume();
    game.frame();
    assert_eq!(order.take(), (0..100).collect::<Vec<_>>());
}

#[test]
fn cancelling_a_parent_frees_the_tasks_of_a_paused_child_and_leaves_it_paused() {
    let mut game = Game::new();
    let [parent, child, grandchild] = family(&game);
    let old = game.per_frame(&grandchild.spawner(), us(10));
    child.pause();
    game.frame();
    parent.cancel();
    let new = game.per_frame(&grandchild.spawner(), us(10));
    game.frame();
    assert_eq!((parent.len(), new.get()), (1, 0));
    child.resume();
    game.frame();
    assert_eq!((old.get(), new.get()), (0, 1));
}

#[test]
fn join_waits_for_child_groups_and_for_tasks_spawned_meanwhile() {
    let mut game = Game::new();
    let [parent, _child, grandchild] = family(&game);
    assert_eq!(parent.join().now_or_never(), Some(()));
    grandchild.spawn_detached(async {
        yield_frame().await;
        spawn(yield_frame()).detach();
    });
    let joins = [game.spawn(parent.join()), game.spawn(parent.join())];
    game.frames(2);
    assert!(joins.iter().all(|join| !join.is_finished()));
    game.frame();
    assert!(joins.iter().all(|join| join.is_finished()));
}

#[test]
fn join_outlives_its_group() {
    let mut game = Game::new();
    let (level, drops) = (game.group(), Counter::default());
    let counter = drops.clone();
    let held = OnDrop(move || counter.add());
    level.spawn_detached(pending().map(move |()| drop(held)));
    let join = level.join();
    drop(level);
    assert_eq!(game.block_on(join.map(|()| drops.get())), 1);
}

#[test]
fn a_held_handle_does_not_keep_a_finished_task_in_its_group() {
    let mut game = Game::new();
    let level = game.group();
    let mut task = level.spawner().spawn(async { 7 });
    game.frame();
    assert!(level.is_empty());
    level.cancel();
    assert_eq!(task.try_take().unwrap().unwrap(), 7);
}

#[test]
fn a_pause_a_scale_and_a_drop_reach_through_deeply_nested_groups() {
    let mut game = Game::new();
    let top = game.group();
    let nested =
        std::iter::successors(Some(top.spawner().group()), |up| Some(up.spawner().group()));
    let nested: Vec<_> = nested.take(500).collect();
    let fuse = nested[499].spawner().spawn(framewise::sleep(support::PERIOD * 2));
    game.frame();
    top.set_time_scale(2.0);
    top.pause();
    game.frames(5);
    assert!(!fuse.is_finished());
    top.resume();
    game.frame();
    assert!(fuse.is_finished());

    nested[499].spawn_detached(pending());
    game.frame();
    drop(top);
    game.frame();
    assert!(game.tasks().is_empty());
}
