//! Work that never fits, or is never reached, still advances.

use std::time::Duration;

use framewise::{Priority, current_frame, sleep, yield_frame, yield_if_needed, yield_now};

use crate::support::*;

#[test]
fn a_step_larger_than_the_budget_runs_once_a_frame_when_alone() {
    let mut game = Game::new();
    let steps = game.grinder(&game.spawner(), ms(3));
    for _ in 0..20 {
        let report = game.frame();
        assert_eq!((steps.take(), report.overrun), (1, ms(1)));
    }
}

#[test]
fn a_low_step_larger_than_the_budget_runs_when_overdue_beside_other_work() {
    let mut game = Game::new();
    let steps = game.grinder(&game.at(Priority::Low), ms(3));
    game.per_frame(&game.at(Priority::High), us(10));
    let ran: Vec<_> = (0..100).map(|_| (game.frame(), steps.take()).1).collect();
    assert!(ran.windows(10).all(|frames| frames.contains(&1)), "{ran:?}");
    assert!(ran.iter().sum::<usize>() <= 14, "{ran:?}");
}

#[test]
fn more_time_in_the_same_frame_does_not_excuse_another_large_step() {
    let mut game = Game::new();
    let steps = game.grinder(&game.spawner(), ms(3));
    game.frames(3);
    steps.take();
    for (extra, expected) in [(ms(2), 0), (ms(7), 2)] {
        let deadline = game.clock.now() + extra;
        assert_eq!(game.resume_until(deadline).overrun, Duration::ZERO);
        assert_eq!(steps.take(), expected);
    }
}

#[test]
fn past_the_deadline_there_is_one_step_a_frame_and_every_task_advances() {
    for priorities in [[Priority::Normal; 3], [Priority::High, Priority::Normal, Priority::Low]] {
        let mut game = Game::new();
        let tasks = priorities.map(|priority| game.grinder(&game.at(priority), us(10)));
        let total = || tasks.iter().map(Counter::get).sum::<usize>();
        for _ in 0..90 {
            let (before, deadline) = (total(), game.clock.now());
            game.clock.advance(ms(1));
            let report = game.run_until(deadline);
            assert!(total() - before <= 1);
            assert_eq!((report.overrun, report.deferred), (ms(1) + report.elapsed, 3));
        }
        assert!(tasks.iter().all(|steps| steps.get() >= 3), "{tasks:?}");
    }
}

#[test]
fn past_the_deadline_every_kind_of_wait_still_ends() {
    let mut game = Game::new();
    let task = game.spawn(async {
        sleep(ms(1)).await;
        yield_frame().await;
        yield_now().await;
        yield_if_needed().await;
        framewise::spawn_blocking(|| ()).await;
        framewise::spawn(async {}).await.unwrap();
        framewise::wait_until(|| true).await;
        framewise::timeout(Duration::MAX, yield_frame()).await.unwrap();
    });
    (0..200).for_each(|_| drop(game.frame_with(Duration::ZERO)));
    assert!(task.is_finished(), "{:?}", game.tasks());
}

#[test]
fn overdue_steps_leave_most_frames_to_high_priority() {
    let mut game = Game::new();
    let slow: Vec<_> = (0..100).map(|_| game.grinder(&game.at(Priority::Low), us(2_500))).collect();
    let frames = game.per_frame(&game.at(Priority::High), us(10));
    game.frames(400);
    assert!(frames.get() >= 300, "{frames:?}");
    assert!(slow.iter().map(Counter::get).sum::<usize>() >= 40);
}

#[test]
fn the_wait_before_work_is_overdue_can_be_set() {
    for frames in [0, 1, 8, 20] {
        let mut game = Game::with(|builder| builder.overdue_after(frames));
        let mut task = game.spawn(async { current_frame().index });
        (0..25).for_each(|_| drop(game.frame_with(Duration::ZERO)));
        assert_eq!(task.try_take().unwrap().unwrap(), u64::from(frames) + 1);
    }
}

#[test]
fn an_overdue_turn_is_one_step_even_with_an_endless_slice() {
    let mut game = Game::new();
    game.grinder(&game.at(Priority::High), us(10));
    let low = game.at(Priority::Low).with_time_slice(Duration::MAX);
    let (first, second) = (game.grinder(&low, us(10)), game.grinder(&low, us(10)));
    game.frames(45);
    assert_eq!((first.get(), second.get()), (5, 0));
}

#[test]
fn an_estimate_that_keeps_a_task_waiting_is_dropped_when_it_proves_wrong() {
    let (mut game, mut step) = (Game::new(), 0);
    let steps = game.varying_grinder(&game.spawner(), move || {
        step += 1;
        us(if step <= 6 { 1_500 } else { 10 })
    });
    game.frames(5);
    game.per_frame(&game.at(Priority::High), us(1_000));
    game.frames(30);
    steps.take();
    game.frame();
    assert_eq!(steps.get(), 100);
}

#[test]
fn a_new_task_does_not_inherit_the_wait_of_one_that_cancelled_itself() {
    let mut game = Game::with(|builder| builder.overdue_after(2));
    let (clock, handle) = (game.clock.clone(), Log::default());
    let slot = handle.clone();
    handle.push(game.spawn(async move {
        clock.advance(BUDGET);
        let mut refused = yield_if_needed();
        let mut turns = 0;
        std::future::poll_fn(|cx| {
            turns += 1;
            if turns == 2 {
                drop(slot.take());
            }
            std::pin::Pin::new(&mut refused).poll(cx)
        })
        .await;
    }));
    game.frame();
    game.frame_with(Duration::ZERO);
    game.frame();
    assert!(game.tasks().is_empty());
    let _new = game.spawn(async {});
    assert_eq!(game.frame_with(Duration::ZERO).polls, 0);
}

#[test]
fn a_priority_keeps_its_overdue_step_if_the_task_that_was_next_has_been_paused() {
    let (mut game, steps) = (Game::new(), Counter::default());
    let group = game.group();
    game.per_frame(&group.spawner(), us(10));
    game.frame();
    (0..8).for_each(|_| _ = game.frame_with(us(0)));

    let count = steps.clone();
    game.spawn(async move { count.add() }).detach();
    group.pause();
    game.frame_with(us(0));
    assert_eq!(steps.get(), 1);
}
