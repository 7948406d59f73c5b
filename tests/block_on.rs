//! `block_on` is an ordinary frame loop around one future.

#[path = "support/panics.rs"]
mod panics;
mod support;

use std::future::{pending, poll_fn};
use std::task::Poll;
use std::thread;
use std::time::Duration;

use framewise::{Executor, Instant, current_frame, sleep, spawn_blocking, time_left, yield_frame};
use futures::channel::oneshot;
use panics::{panic_message, reported};
use support::{Game, ms, us};

const SIXTIETH: Duration = Duration::from_nanos(16_666_667);

#[test]
fn a_manual_clock_is_advanced_instead_of_sleeping() {
    // An hour, so that a real sleep could not go unnoticed.
    for length in [Duration::from_secs(10), Duration::from_secs(3_600)] {
        let mut game = Game::new();
        let start = game.clock.now();
        game.block_on(sleep(length));
        assert!((length..length + SIXTIETH).contains(&(game.clock.now() - start)));
    }
}

#[test]
fn frames_come_at_the_frame_delta_or_else_at_sixty_hertz() {
    for (fixed, period) in [(None, SIXTIETH), (Some(ms(5)), ms(5))] {
        let mut game = Game::new();
        game.set_frame_delta(fixed);
        let start = game.clock.now();
        let (frame, left) = game.block_on(async {
            for _ in 0..3 {
                yield_frame().await;
            }
            (current_frame(), time_left())
        });
        assert_eq!((frame.index, frame.delta, left), (4, period, period));
        assert_eq!(game.clock.now() - start, period * 3);
    }
}

#[test]
fn other_tasks_run_meanwhile_and_an_endless_one_does_not_hold_it_up() {
    let mut game = Game::new();
    let (animation, grinder) =
        (game.per_frame(&game.spawner(), us(10)), game.grinder(&game.spawner(), us(100)));
    let frames = game.block_on(async {
        sleep(ms(100)).await;
        current_frame().index as usize
    });
    assert!(animation.get().abs_diff(frames) <= 1);
    assert!(grinder.get() > 900);
    assert_eq!(game.tasks().len(), 2, "it leaves no task of its own behind");
}

#[test]
fn the_future_may_borrow_and_spawn() {
    let (mut game, mut scores) = (Game::new(), vec![1]);
    game.block_on(async {
        scores.push(framewise::spawn(async { 2 }).await.unwrap());
        scores.push(spawn_blocking(|| 3).await);
    });
    assert_eq!(scores, [1, 2, 3]);
}

#[test]
fn a_wake_from_another_thread_ends_its_wait() {
    for mut executor in [Executor::new(), Game::new().executor] {
        let (sender, mut receiver) = oneshot::channel();
        let (mut sender, mut helper) = (Some(sender), None);
        let received = executor.block_on(poll_fn(|cx| {
            let poll = std::pin::Pin::new(&mut receiver).poll(cx);
            if let Some(sender) = sender.take() {
                helper = Some(thread::spawn(move || sender.send(7)));
            }
            poll
        }));
        assert_eq!(received, Ok(7));
        helper.unwrap().join().unwrap().unwrap();
    }
}

#[test]
fn on_the_real_clock_it_does_not_spin_through_frames() {
    let mut executor = Executor::new();
    let start = Instant::now();
    let frames = executor.block_on(async {
        sleep(ms(50)).await;
        current_frame().index
    });
    assert!(start.elapsed() >= ms(50));
    assert!(frames <= 5, "{frames} frames");
}

#[test]
fn a_panic_goes_to_the_caller_and_leaves_the_executor_usable() {
    let mut game = Game::new();
    let doomed = async {
        yield_frame().await;
        panic!("bad level");
    };
    assert_eq!(panic_message(|| game.block_on(doomed)), "bad level");
    assert_eq!(game.block_on(async { 7 }), 7);
    assert!(reported(&game).is_empty() && game.tasks().is_empty());
}

#[test]
fn a_waker_that_outlives_it_is_harmless() {
    let mut game = Game::new();
    let waker = game.block_on(poll_fn(|cx| {
        cx.waker().wake_by_ref();
        Poll::Ready(cx.waker().clone())
    }));
    let _bystander = game.spawn(pending::<()>());
    game.frame();
    waker.wake();
    assert_eq!(game.frame().polls, 0);
}

#[test]
fn it_returns_though_another_thread_wakes_it_as_it_ends() {
    let mut game = Game::new();
    let wake_and_end = poll_fn(|cx| {
        let waker = cx.waker().clone();
        thread::spawn(move || waker.wake()).join().unwrap();
        Poll::Ready(7)
    });
    assert_eq!(game.block_on(wake_and_end), 7);
    game.frame();
    assert!(game.tasks().is_empty());
}
