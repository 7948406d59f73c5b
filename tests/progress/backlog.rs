//! The executor's own work is not left to pile up, and hides no urgent task.

use std::future::pending;
use std::time::Duration;

use framewise::{Priority, spawn_blocking};
use futures::channel::oneshot;

use crate::support::*;
use crate::workers::on_shelf;

#[test]
fn the_results_of_jobs_do_not_pile_up_beside_a_grinder() {
    for (slice, priority, each_frame) in [
        (us(250), Priority::Normal, 200),
        (us(250), Priority::Low, 20),
        (us(250), Priority::Low, 500),
        (Duration::MAX, Priority::Normal, 50),
    ] {
        let mut game = Game::with(|builder| builder.external_pool(|work| work()));
        let (spawner, (sender, receiver)) = (game.at(priority), oneshot::channel());
        let listener = spawner.spawn(receiver);
        game.frame();
        let grinder = game.grinder(&game.spawner().with_time_slice(slice), us(20));
        for frame in 0..300 {
            (0..each_frame).for_each(|_| spawner.spawn_blocking(|| ()).detach());
            let left = game.frame().deferred;
            assert!(left <= 10 * each_frame, "{each_frame} {priority:?}: {left} in frame {frame}");
        }
        assert!(grinder.get() >= 300 * 90);
        // A wake comes in behind those results.
        sender.send(()).unwrap();
        game.frames_until(20, || listener.is_finished());
    }
}

#[test]
fn a_raised_task_does_not_wait_behind_the_wakes_of_its_old_priority() {
    for (tasks, raised) in [(2_000, 1_999), (2_000, 1_000), (200, 199), (10_000, 9_999)] {
        for by_job in [false, true] {
            for priority in [Priority::High, Priority::Critical] {
                let (mut game, shelf) = on_shelf();
                let (mut tiles, mut senders) = (Vec::new(), Vec::new());
                for _ in 0..tasks {
                    let (sender, receiver) = oneshot::channel();
                    senders.push(sender);
                    tiles.push(game.at(Priority::Low).spawn(async move {
                        if by_job { spawn_blocking(|| ()).await } else { receiver.await.unwrap() }
                    }));
                }
                game.frame();
                game.grinder(&game.spawner(), us(20));
                shelf.take().into_iter().for_each(|work| work());
                senders.into_iter().for_each(|sender| sender.send(()).unwrap());

                tiles[raised].set_priority(priority);
                game.frames(2);
                assert!(tiles[raised].is_finished(), "{raised} to {priority:?}, by job: {by_job}");
            }
        }
    }
}

#[test]
fn one_cancelled_task_is_dropped_in_every_frame_however_little_time_there_is() {
    for (critical, destructor, budget) in
        [(1, 0, 0), (2_000, 0, 2_000), (1, 1_500, 2_000), (1, 2_100, 2_000), (1, 100, 0)]
    {
        let (mut game, dropped) = (Game::new(), Counter::default());
        game.per_frame(&game.at(Priority::Critical), us(critical));
        let level = game.group();
        for _ in 0..1_000 {
            let (clock, dropped) = (game.clock.clone(), dropped.clone());
            let local = OnDrop(move || {
                clock.advance(us(destructor));
                dropped.add();
            });
            level.spawn_detached(async move {
                let _local = local;
                pending().await
            });
        }
        game.frame_with(Duration::MAX);
        drop(level);
        for frame in 0..100 {
            let report = game.frame_with(us(budget));
            assert!(dropped.take() >= 1, "{critical}, {destructor}, {budget}: none in {frame}");
            assert!(report.elapsed <= us(budget.max(critical + destructor)), "{report}");
        }
    }
}
