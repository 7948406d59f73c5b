//! `Task::cancel` keeps the handle, and `Spawner::replace` waits for the old task's destructors.

use std::future::pending;

use framewise::{Priority, Spawner, Task, spawn, yield_frame};
use futures::FutureExt;

use crate::panics::{Bomb, reported};
use crate::support::*;

/// Takes the camera in its first step, and gives it back in its destructor.
fn cutscene(camera: &Log<String>, name: &'static str) -> impl Future<Output = ()> + use<> {
    let camera = camera.clone();
    async move {
        camera.push(format!("{name} takes"));
        let _local = OnDrop(|| camera.push(format!("{name} returns")));
        pending().await
    }
}

/// Cancels so many tasks, whose destructors take 100 µs each.
fn cancel_a_crowd(game: &mut Game, tasks: usize) {
    let crowd = Vec::from_iter((0..tasks).map(|_| {
        let clock = game.clock.clone();
        let local = OnDrop(move || clock.advance(us(100)));
        game.spawn(pending::<()>().map(move |()| drop(local)))
    }));
    game.frame();
    drop(crowd);
}

#[test]
fn the_last_cutscene_ends_up_with_the_camera() {
    for priority in [Priority::Low, Priority::Normal, Priority::Critical] {
        for (replacements, crowd) in [(1, 0), (2, 0), (1, 300), (2, 300), (50, 300)] {
            let (mut game, camera, mut slot) = (Game::new(), Log::default(), None);
            let spawner = game.at(priority);
            spawner.replace(&mut slot, cutscene(&camera, "first"));
            cancel_a_crowd(&mut game, crowd);
            (1..replacements)
                .for_each(|_| spawner.replace(&mut slot, cutscene(&camera, "skipped")));
            spawner.replace(&mut slot, cutscene(&camera, "last"));
            let reports = game.frames(40);
            let case = (priority, replacements, crowd);
            assert_eq!(camera.take(), ["first takes", "first returns", "last takes"], "{case:?}");
            assert_eq!((late(&reports), game.tasks().len()), (0.0, 1), "{case:?}");
        }
    }
}

#[test]
fn the_new_task_also_waits_for_the_tasks_that_the_old_ones_drop_cancels() {
    fn nested(
        camera: Log<String>,
        depth: u32,
        by_group: bool,
    ) -> futures::future::LocalBoxFuture<'static, ()> {
        Box::pin(async move {
            if depth == 0 {
                return cutscene(&camera, "child").await;
            }
            let (inner, group) = (nested(camera, depth - 1, by_group), Spawner::current().group());
            let _handle = if by_group {
                group.spawn_detached(inner);
                None
            } else {
                Some(spawn(inner))
            };
            pending().await
        })
    }
    for (depth, by_group) in [(1, false), (1, true), (4, false), (4, true)] {
        for crowd in [0, 300] {
            let (mut game, camera, mut slot) = (Game::new(), Log::default(), None);
            game.spawner().replace(&mut slot, nested(camera.clone(), depth, by_group));
            game.frame();
            game.at(Priority::Critical).replace(&mut slot, cutscene(&camera, "next"));
            // These queue for clean-up between the old task and its children.
            let crowd_of = game.group();
            for _ in 0..crowd {
                let clock = game.clock.clone();
                let local = OnDrop(move || clock.advance(us(100)));
                crowd_of.spawner().spawn(async move { drop(local) }).cancel();
            }
            game.frames(40);
            let case = (depth, by_group, crowd);
            assert_eq!(camera.take(), ["child takes", "child returns", "next takes"], "{case:?}");
        }
    }
}

#[test]
fn an_empty_slot_or_a_finished_task_delays_nothing() {
    let (mut game, mut slot) = (Game::new(), None);
    for value in 0..3 {
        game.spawner().replace(&mut slot, async move { value });
        game.frame();
        assert!(slot.as_ref().is_some_and(Task::is_finished));
    }
    assert_eq!(slot.unwrap().try_take().unwrap().unwrap(), 2);
}

#[test]
fn a_paused_or_panicking_old_task_does_not_block_the_new_one() {
    let (mut game, camera, mut slot) = (Game::new(), Log::default(), None);
    let (group, scene) = (game.group(), cutscene(&camera, "first"));
    group.spawner().replace(&mut slot, async move {
        let _bomb = Bomb("no camera");
        scene.await;
    });
    game.frame();
    group.pause();
    game.spawner().replace(&mut slot, cutscene(&camera, "last"));
    game.frame();
    assert_eq!(camera.take(), ["first takes", "first returns", "last takes"]);
    assert!(reported(&game).concat().contains("no camera"));
}

#[test]
fn a_replacement_that_its_group_refuses_still_passes_the_wait_on() {
    let (mut game, camera, mut slot) = (Game::new(), Log::default(), None);
    game.spawner().replace(&mut slot, cutscene(&camera, "first"));
    cancel_a_crowd(&mut game, 300);
    let dropped = game.group().spawner();
    dropped.replace(&mut slot, cutscene(&camera, "refused"));
    game.at(Priority::Critical).replace(&mut slot, cutscene(&camera, "last"));
    game.frames(40);
    assert_eq!(camera.take(), ["first takes", "first returns", "last takes"]);
}

#[test]
fn a_flush_starts_a_replacement() {
    let (mut game, camera, mut slot) = (Game::new(), Log::default(), None);
    for name in ["first", "last"] {
        game.spawner().replace(&mut slot, cutscene(&camera, name));
        game.flush();
    }
    assert_eq!(camera.take(), ["first takes", "first returns", "last takes"]);
}

#[test]
fn a_cancelled_tasks_handle_is_ready_once_its_future_has_been_dropped() {
    let (mut game, camera) = (Game::new(), Log::default());
    let task = game.spawn(cutscene(&camera, "scene"));
    cancel_a_crowd(&mut game, 100);
    task.cancel();
    task.cancel();
    assert!(!task.is_finished());
    let log = camera.clone();
    let _observer = game.at(Priority::Critical).spawn(async move {
        log.push(format!("cancelled: {}", task.await.unwrap_err().is_cancelled()));
    });
    game.frames(20);
    assert_eq!(camera.take(), ["scene takes", "scene returns", "cancelled: true"]);
    assert_eq!(game.failures.len(), 0);
}

#[test]
fn cancelling_stops_a_task_before_its_first_step_and_leaves_a_result_that_is_there() {
    let (mut game, steps) = (Game::new(), Counter::default());
    let mut finished = game.spawn(async { 7 });
    game.frame();
    let count = steps.clone();
    let mut unstarted = game.spawn(async move {
        count.add();
        yield_frame().await;
    });
    finished.cancel();
    unstarted.cancel();
    game.frame();
    assert_eq!(finished.try_take().unwrap().unwrap(), 7);
    assert!(unstarted.try_take().unwrap().unwrap_err().is_cancelled());
    finished.cancel();
    assert_eq!(steps.get(), 0);
}

#[test]
fn cheap_replacements_do_not_each_wait_for_one_of_a_levels_dear_destructors() {
    let (mut game, started) = (Game::new(), Counter::default());
    game.grinder(&game.spawner(), us(50));
    let mut scripts = Vec::from_iter((0..100).map(|_| {
        let clock = game.clock.clone();
        let local = OnDrop(move || clock.advance(us(1)));
        Some(game.spawn(pending::<()>().map(move |()| drop(local))))
    }));
    cancel_a_crowd(&mut game, 1_000);
    game.frames(3);
    for script in &mut scripts {
        let started = started.clone();
        game.spawner().replace(script, async move { started.add() });
    }
    game.frames_until(1, || started.get() == 100);
    assert!(game.tasks().len() > 900, "the level is still being dropped");
}

#[test]
fn a_replacement_in_every_frame_does_not_keep_other_drops_waiting_after_a_dear_one() {
    let (mut game, mut slot) = (Game::new(), None);
    let other = game.spawn(pending::<()>());
    cancel_a_crowd(&mut game, 1);
    game.frame();
    game.spawner().replace(&mut slot, pending::<()>());
    other.cancel();
    for _ in 0..10 {
        game.spawner().replace(&mut slot, pending());
        game.frame_with(us(0));
    }
    assert!(other.is_finished());
}
