//! No branch of a task is shut out by its siblings.

use std::time::Duration;

use framewise::{Priority, Spawner, current_frame, spawn, timeout, yield_if_needed};
use futures::channel::mpsc;
use futures::future::{LocalBoxFuture, join_all, ready};
use futures::{FutureExt, StreamExt, join, stream};

use crate::support::*;

#[test]
fn a_step_that_never_fits_after_its_siblings_step_still_gets_the_overdue_one() {
    for (system, handler, step) in [
        (1_000, 300, 800),
        (1_000, 300, 1_200),
        (10, 300, 1_800),
        (1_700, 100, 250),
        (0, 10, 3_000),
    ] {
        let (mut game, steps, handled) = (Game::new(), Counter::default(), Counter::default());
        game.per_frame(&game.at(Priority::High), us(system));
        let (sender, mut messages) = mpsc::unbounded();
        let (clock, count, heard) = (game.clock.clone(), steps.clone(), handled.clone());
        let _task = game.spawn(async move {
            let handle = async {
                while messages.next().await.is_some() {
                    clock.advance(us(handler));
                    heard.add();
                }
            };
            let build = async {
                loop {
                    yield_if_needed().await;
                    clock.advance(us(step));
                    count.add();
                }
            };
            join!(handle, build);
        });
        let mut last_step = 0;
        for frame in 1..=300 {
            sender.unbounded_send(()).unwrap();
            game.frame();
            if steps.take() > 0 {
                last_step = frame;
            }
            assert!(frame - last_step < 10, "{system}, {handler}, {step}: none since {last_step}");
        }
        assert!(handled.get() >= 290, "{system}, {handler}, {step}: {handled:?}");
    }
}

/// Returns how many frames after it was due a timeout around `endless` gives up.
fn lateness_of_a_timeout(game: &mut Game, endless: impl Future + 'static) -> u64 {
    let mut task = game.spawn(async move {
        let due = current_frame().index + 5;
        assert!(timeout(PERIOD * 5, endless).await.is_err());
        current_frame().index - due
    });
    game.frames_until(200, || task.is_finished());
    task.try_take().unwrap().unwrap()
}

/// Keeps `width` children going for ever, and spends `cost` on each one's result.
fn lateness_around_children(
    width: usize,
    cost: Duration,
    child: fn(LocalBoxFuture<'static, ()>) -> LocalBoxFuture<'static, ()>,
) -> u64 {
    let mut game = Game::new();
    let (clock, for_results) = (game.clock.clone(), game.clock.clone());
    let children = stream::repeat_with(move || {
        let clock = clock.clone();
        child(async move { clock.advance(us(50)) }.boxed_local())
    });
    let endless = children.buffer_unordered(width).for_each(move |()| {
        for_results.advance(cost);
        ready(())
    });
    lateness_of_a_timeout(&mut game, endless)
}

#[test]
fn a_timeout_around_endless_joins_of_groups_fires_as_soon_as_around_tasks() {
    for (width, cost) in [(2, us(100)), (8, us(300)), (64, us(100)), (64, us(700))] {
        let tasks =
            lateness_around_children(width, cost, |work| spawn(work).map(drop).boxed_local());
        let groups = lateness_around_children(width, cost, |work| {
            let group = Spawner::current().group();
            group.spawn_detached(work);
            async move { group.join().await }.boxed_local()
        });
        // The results that were under way when the time was up still count.
        let under_way = (width as u64).div_ceil(BUDGET.div_duration_f64(cost + us(50)) as u64);
        assert!(
            tasks <= under_way + 2 && groups <= tasks + 1,
            "{width}, {cost:?}: {groups} against {tasks}"
        );
    }
}

#[test]
fn an_expired_timeout_goes_ahead_of_the_branches_inside_it() {
    for (branches, step) in [(1_000, us(200)), (1_000, us(20)), (30, us(900)), (5_000, us(100))] {
        let mut game = Game::new();
        let grinders = join_all((0..branches).map(|_| game.work(usize::MAX, step)));
        let frames = lateness_of_a_timeout(&mut game, grinders);
        assert!(frames <= 3, "{branches} branches of {step:?}: {frames} frames late");
    }
}
