//! A cancelled task stops at once, and is dropped inside the budget.

use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;

use framewise::{Priority, Task, spawn, yield_frame, yield_if_needed};
use futures::channel::oneshot;

use crate::support::{BUDGET, Counter, Game, Log, OnDrop, us};

/// Waits for ever, and counts its drop.
fn idle(drops: &Counter) -> impl Future<Output = ()> + use<> {
    let drops = drops.clone();
    let held = OnDrop(move || drops.add());
    async move {
        let _held = held;
        pending().await
    }
}

#[test]
fn dropping_the_owner_of_a_waiting_task_drops_its_locals_once() {
    let mut game = Game::new();
    let (log, (sender, never)) = (Log::default(), oneshot::channel::<()>());
    let events = log.clone();
    let task = game.spawn(async move {
        let _local = OnDrop(|| events.push("dropped"));
        let _ = never.await;
        events.push("went on");
    });
    game.frame();
    drop(task);
    game.frame();
    assert_eq!(log.take(), ["dropped"]);

    drop(sender);
    game.frames(2);
    drop(game);
    assert_eq!(log.len(), 0);
}

#[test]
fn a_task_cancelled_before_its_first_turn_never_starts() {
    let mut game = Game::new();
    let log = Log::default();
    let (events, dropped) = (log.clone(), log.clone());
    let captured = OnDrop(move || dropped.push("dropped"));
    drop(game.spawn(async move {
        let _held = captured;
        events.push("started");
    }));
    game.frame();
    assert_eq!(log.take(), ["dropped"]);
}

#[test]
fn a_task_cancelled_after_its_wake_gets_no_further_turn() {
    let mut game = Game::new();
    let (steps, (sender, receiver)) = (Counter::default(), oneshot::channel());
    let counter = steps.clone();
    let task = game.spawn(async move { receiver.await.map(|()| counter.add()) });
    game.frame();
    sender.send(()).unwrap();
    drop(task);
    game.frame();
    assert_eq!(steps.get(), 0);
    assert!(game.tasks().is_empty());
}

#[test]
fn a_task_that_drops_its_own_handle_stops_at_its_next_await() {
    let mut game = Game::new();
    let (own, steps) = (Rc::new(Cell::new(None::<Task<()>>)), Counter::default());
    let (handle, counter) = (own.clone(), steps.clone());
    own.set(Some(game.spawn(async move {
        for step in 1..=10 {
            counter.add();
            if step == 5 {
                handle.take();
            }
            yield_if_needed().await;
        }
    })));
    game.frames(2);
    assert_eq!(steps.get(), 5);
    assert!(game.tasks().is_empty());
}

#[test]
fn a_mass_clean_up_keeps_the_budget_and_join_waits_for_the_last() {
    let mut game = Game::new();
    let (level, drops) = (game.group(), Counter::default());
    for _ in 0..1_000 {
        let (clock, wait) = (game.clock.clone(), idle(&drops));
        level.spawn_detached(async move {
            let _slow = OnDrop(move || clock.advance(us(100)));
            wait.await;
        });
    }
    let animation = game.per_frame(&game.spawner(), us(10));
    game.frame();
    let (join, counter) = (level.join(), drops.clone());
    let mut joined = game.spawn(async move {
        join.await;
        counter.get()
    });

    level.cancel();
    assert_eq!((drops.get(), level.len()), (0, 1_000));
    for _ in 0..110 {
        animation.take();
        let report = game.frame();
        assert!(report.overrun <= us(100), "{report}");
        assert_eq!(animation.get(), 1, "{report}");
    }
    assert_eq!(joined.try_take().unwrap().unwrap(), 1_000);
}

#[test]
fn clean_up_takes_at_most_half_of_a_frame_in_which_other_work_waits() {
    let mut game = Game::new();
    let drops = Counter::default();
    let tasks: Vec<_> = (0..100)
        .map(|_| {
            let (clock, drops) = (game.clock.clone(), drops.clone());
            let slow = OnDrop(move || {
                clock.advance(us(100));
                drops.add();
            });
            game.spawn(async move { drop(slow) })
        })
        .collect();
    game.grinder(&game.at(Priority::Low), us(10));
    drop(tasks);
    for _ in 0..10 {
        game.frame();
        let spent = us(100) * drops.take() as u32;
        assert!(BUDGET / 4 <= spent && spent <= BUDGET / 2, "{spent:?}");
    }
}

#[test]
fn a_replaced_cutscene_is_cleaned_up_before_the_next_starts() {
    fn cutscene(name: &'static str, log: &Log<String>) -> impl Future<Output = ()> + use<> {
        let log = log.clone();
        async move {
            log.push(format!("{name} starts"));
            let _bars = OnDrop(|| log.push(format!("{name} ends")));
            let music = log.clone();
            let _music = spawn(async move {
                let _playing = OnDrop(|| music.push(format!("{name} is silent")));
                pending::<()>().await;
            });
            loop {
                yield_frame().await;
            }
        }
    }
    let expected = ["old starts", "old ends", "old is silent", "new starts"];
    for priority in [Priority::High, Priority::Normal, Priority::Low] {
        let (mut game, log) = (Game::new(), Log::default());
        let old = game.spawn(cutscene("old", &log));
        game.frame();
        // As in an assignment, the new one is spawned before the old one is dropped.
        let _new = game.at(priority).spawn(cutscene("new", &log));
        drop(old);
        game.frame();
        assert_eq!(log.take(), expected, "owned by a handle");

        let (mut game, log) = (Game::new(), Log::default());
        let (old, events) = (game.group(), log.clone());
        old.spawn_detached(cutscene("old", &log));
        game.frame();
        let _director = game.at(priority).spawn(async move {
            drop(old);
            spawn(cutscene("new", &events)).await
        });
        game.frame();
        assert_eq!(log.take(), expected, "owned by a group, and replaced by a task");
    }
}

#[test]
fn tasks_dropped_in_a_paused_group_are_freed() {
    let mut game = Game::new();
    let (menu, drops) = (game.group(), Counter::default());
    let started = menu.spawner().spawn(idle(&drops));
    menu.spawn_detached(idle(&drops));
    game.frame();
    menu.pause();
    let unstarted = menu.spawner().spawn(idle(&drops));
    game.frame();

    drop((started, unstarted));
    game.frame();
    assert_eq!((drops.get(), menu.len()), (2, 1));
    drop(menu);
    game.frame();
    assert_eq!(drops.get(), 3);
}

#[test]
fn low_tasks_dropped_under_endless_high_load_are_freed() {
    let mut game = Game::new();
    let (low, drops) = (game.at(Priority::Low), Counter::default());
    let group = low.group();
    let tasks: Vec<_> = (0..100).map(|_| low.spawn(idle(&drops))).collect();
    (0..100).for_each(|_| group.spawn_detached(idle(&drops)));
    game.frame();
    game.grinder(&game.at(Priority::High), us(10));
    game.frame();

    drop((tasks, group));
    game.frames(2);
    assert_eq!(drops.get(), 200);
}

#[test]
fn a_long_chain_of_owners_is_dropped_without_recursion() {
    let mut game = Game::new();
    let drops = Counter::default();
    let mut head = game.spawn(idle(&drops));
    for _ in 0..50_000 {
        head = game.spawn(async move { drop(head.await) });
    }
    game.frame();
    drop(head);
    game.frame();
    assert_eq!(drops.get(), 1);
    assert!(game.tasks().is_empty());
}
