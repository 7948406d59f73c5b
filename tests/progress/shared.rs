//! A `Shared` future gets on, whichever of its awaiters can run.

use std::future::poll_fn;
use std::time::Duration;

use framewise::{Priority, Task, expedite};
use futures::FutureExt;
use futures::future::join_all;

use crate::support::*;

fn frames_to_load(awaiters: usize, step: Duration, system: Duration) -> usize {
    let mut game = Game::new();
    game.per_frame(&game.at(Priority::High), system);
    let load = game.work(10, step).shared();
    let tasks: Vec<_> = (0..awaiters).map(|_| game.spawn(load.clone())).collect();
    game.frames_until(500, || tasks.iter().all(Task::is_finished))
}

#[test]
fn more_awaiters_do_not_slow_large_steps_down() {
    for (step, system) in [(1_200, 1_000), (2_500, 0), (2_500, 10), (500, 0), (1_000, 1_000)] {
        let alone = frames_to_load(1, us(step), us(system));
        for awaiters in [2, 3, 10] {
            let frames = frames_to_load(awaiters, us(step), us(system));
            // Each awaiter may need one overdue step of its own to take the result.
            let limit = alone * 5 / 4 + 9 * awaiters;
            assert!(
                frames <= limit,
                "{awaiters} awaiters, {step}, {system}: {frames}, not {alone}"
            );
        }
    }
}

#[test]
fn an_awaiter_that_cannot_run_does_not_hold_up_one_that_can() {
    #[derive(Debug)]
    enum Other {
        Paused,
        Starved,
        Cancelled,
    }
    // `join_all` gives each branch its own waker once there are more than 30.
    for loads in [1, 30, 31, 100] {
        for other in [Other::Paused, Other::Starved, Other::Cancelled] {
            let mut game = Game::new();
            let steps = 155 / loads;
            let all = join_all((0..loads).map(|_| game.work(steps, us(100)))).map(drop).shared();
            let level = game.group();
            level.spawner().with_priority(Priority::Low).spawn(all.clone()).detach();
            game.frame();
            match other {
                Other::Paused => level.pause(),
                Other::Starved => drop(game.grinder(&game.spawner(), us(20))),
                Other::Cancelled => level.cancel(),
            }
            let menu = game.at(Priority::High).spawn(all);
            game.frames(50);
            assert!(menu.is_finished(), "{loads} loads, and the other awaiter is {other:?}");
            level.resume();
            game.frames_until(50, || level.is_empty());
        }
    }
}

#[test]
fn an_awaiter_that_polls_after_it_was_cancelled_leaves_the_others_their_wake() {
    let mut game = Game::new();
    let all = join_all((0..31).map(|_| game.work(2, us(100)))).map(drop).shared();
    let (level, copy) = (game.group(), all.clone());
    level
        .spawner()
        .spawn(async move {
            level.cancel();
            copy.await;
        })
        .detach();
    let menu = game.spawn(all);
    game.frames_until(10, || menu.is_finished());
}

#[test]
fn an_overdue_task_does_not_take_a_shared_step_on_top_of_its_first() {
    let mut game = Game::new();
    let (paused, load) = (game.group(), game.work(100, us(100)).shared());
    paused.spawn_detached(load.clone());
    game.frame();
    paused.pause();
    let clock = game.clock.clone();
    let _late = game.spawn(async move {
        clock.advance(us(100));
        load.await;
    });
    let longest = (0..30).map(|_| game.frame_with(Duration::ZERO).elapsed).max();
    assert_eq!(longest, Some(us(100)));
}

/// How often `awaiters` tasks are polled in all, while they await one task and then each take a step.
fn polls_to_await_one_task(awaiters: usize, step: Duration, expedited: bool) -> usize {
    let (mut game, polls) = (Game::new(), Counter::default());
    let load = game.at(Priority::Low).spawn(game.work(100, us(100))).shared();
    let spawn = |_| {
        let (load, clock, polls) = (load.clone(), game.clock.clone(), polls.clone());
        let mut awaiter = Box::pin(async move {
            if expedited { expedite(load).await } else { load.await }.unwrap();
            clock.advance(step);
        });
        game.spawn(poll_fn(move |cx| {
            polls.add();
            awaiter.poll_unpin(cx)
        }))
    };
    let tasks: Vec<_> = (0..awaiters).map(spawn).collect();
    game.frames_until(1_000, || tasks.iter().all(Task::is_finished));
    assert_eq!(game.failures.len(), 0);
    polls.get()
}

#[test]
fn each_awaiter_of_a_shared_task_is_polled_a_few_times_however_many_there_are() {
    for (step, expedited) in [(0, false), (0, true), (100, false), (100, true)] {
        for awaiters in [10, 100, 1_000] {
            let polls = polls_to_await_one_task(awaiters, us(step), expedited);
            assert!(polls <= 3 * awaiters, "{awaiters} awaiters, {step}, {expedited}: {polls}");
        }
    }
}
