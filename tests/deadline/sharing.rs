//! How tasks of one priority share the time.

use std::time::Duration;

use framewise::{current_frame, yield_if_needed, yield_now};
use futures::{StreamExt, channel::mpsc};

use crate::support::*;

#[test]
fn grinders_share_evenly_and_do_not_crowd_out_per_frame_tasks() {
    for costs in [
        [10; 10],
        [5, 10, 20, 40, 70, 110, 170, 250, 370, 500],
        [10, 10, 10, 10, 10, 900, 900, 900, 900, 900],
    ] {
        let mut game = Game::new();
        let grinders = costs.map(|cost| (game.grinder(&game.spawner(), us(cost)), cost));
        let animations = [(); 20].map(|()| game.per_frame(&game.spawner(), us(10)));
        game.frames(10);
        animations.iter().for_each(|frames| assert!(frames.take() > 0));
        for _ in 0..200 {
            game.frame();
            assert!(animations.iter().all(|frames| frames.take() == 1));
        }
        let times = grinders.map(|(steps, cost)| steps.get() as u64 * cost);
        assert!(times.iter().max().unwrap() <= &(times.iter().min().unwrap() * 2), "{times:?}");
    }
}

#[test]
fn per_frame_tasks_beyond_the_budget_do_not_shut_out_new_ones() {
    let mut game = Game::new();
    let animations: Vec<_> = (0..1_000).map(|_| game.per_frame(&game.spawner(), us(10))).collect();
    game.frames(60);
    assert!(animations.iter().all(|frames| frames.get() > 1));
}

#[test]
fn tasks_that_wake_each_other_leave_time_for_a_grinder() {
    for message in [us(5), Duration::ZERO] {
        let (mut game, messages) = (Game::new(), Counter::default());
        let ((to_a, from_b), (to_b, from_a)) = (mpsc::unbounded(), mpsc::unbounded());
        to_a.unbounded_send(()).unwrap();
        for (mut inbox, outbox) in [(from_b, to_b), (from_a, to_a)] {
            let (clock, messages) = (game.clock.clone(), messages.clone());
            let player = async move {
                while inbox.next().await.is_some() {
                    clock.advance(message);
                    messages.add();
                    outbox.unbounded_send(()).unwrap();
                }
            };
            game.spawn(player).detach();
        }
        let grinder = game.grinder(&game.spawner(), us(10));
        for _ in 0..50 {
            assert_eq!(game.frame().overrun, Duration::ZERO);
            assert!(grinder.take() >= 40 && messages.take() >= 80);
        }
    }
}

#[test]
fn with_an_endless_slice_one_task_finishes_before_the_next_starts() {
    let (mut game, finished) = (Game::new(), Log::default());
    let searches = game.spawner().with_time_slice(Duration::MAX);
    for index in 0..200 {
        let (clock, finished) = (game.clock.clone(), finished.clone());
        let search = async move {
            for _ in 0..90 {
                clock.advance(us(10));
                yield_if_needed().await;
            }
            finished.push((index, current_frame().index));
        };
        searches.spawn(search).detach();
    }
    assert_eq!(late(&game.frames(92)), 0.0);
    let (order, frames): (Vec<_>, Vec<_>) = finished.take().into_iter().unzip();
    assert_eq!(order, Vec::from_iter(0..200));
    assert_eq!(frames[0], 1);
}

#[test]
fn a_task_stopped_by_the_deadline_keeps_its_place_and_the_rest_of_its_slice() {
    let mut game = Game::new();
    let tasks = [(); 3].map(|()| game.grinder(&game.spawner(), us(10)));
    game.frame_with(us(350));
    assert_eq!(tasks.each_ref().map(Counter::take), [25, 10, 0]);
    game.frame_with(us(200));
    assert_eq!(tasks.each_ref().map(Counter::take), [0, 15, 5]);
}

#[test]
fn a_stopped_task_stays_ahead_of_those_that_began_in_its_gaps() {
    // Ten steps of 200 µs end exactly at the deadline.
    for (first, step) in [(us(5), us(300)), (us(20), us(70)), (us(50), us(200))] {
        let (mut game, steps) =
            (Game::with(|builder| builder.overdue_after(u32::MAX)), Log::default());
        let searches = game.spawner().with_time_slice(Duration::MAX);
        for index in 0..8 {
            let (clock, steps) = (game.clock.clone(), steps.clone());
            let search = async move {
                clock.advance(first);
                for _ in 0..100 {
                    yield_if_needed().await;
                    clock.advance(step);
                    steps.push(index);
                }
            };
            searches.spawn(search).detach();
        }
        game.frames_until(200, || steps.len() == 800);
        let mut order = steps.take();
        order.dedup();
        assert_eq!(order, Vec::from_iter(0..8), "steps of {step:?}");
    }
}

#[test]
fn tasks_with_endless_slices_finish_in_order_however_their_costs_vary() {
    for seed in 0..20 {
        let (mut game, finished) = (Game::new(), Log::default());
        let searches = game.spawner().with_time_slice(Duration::MAX);
        for index in 0..40 {
            let (clock, finished) = (game.clock.clone(), finished.clone());
            let mut rng = fastrand::Rng::with_seed(100 * seed + index);
            let search = async move {
                clock.advance(us(rng.u64(5..40)));
                // The costs drift, so the estimate that waiting searches share keeps changing.
                let cost = rng.u64(100..300);
                for _ in 0..40 {
                    yield_if_needed().await;
                    clock.advance(us(cost + rng.u64(..30)));
                }
                finished.push(index);
            };
            searches.spawn(search).detach();
        }
        game.frames_until(400, || finished.len() == 40);
        assert_eq!(finished.take(), Vec::from_iter(0..40), "seed {seed}");
    }
}

#[test]
fn a_slice_of_zero_is_one_step_a_turn() {
    let mut game = Game::new();
    let spawner = game.spawner().with_time_slice(Duration::ZERO);
    let tasks = [(); 2].map(|()| game.grinder(&spawner, us(100)));
    assert_eq!(game.frame().polls, 20);
    assert_eq!(tasks.each_ref().map(Counter::get), [10, 10]);
}

#[test]
fn yield_now_goes_behind_the_others_in_the_same_frame() {
    let (mut game, order) = (Game::new(), Log::default());
    for name in ['a', 'b', 'c'] {
        let order = order.clone();
        let task = async move {
            for _ in 0..3 {
                order.push(name);
                yield_now().await;
            }
        };
        game.spawn(task).detach();
    }
    assert_eq!(game.frame().deferred, 0);
    assert_eq!(String::from_iter(order.take()), "abcabcabc");
}

#[test]
fn a_task_that_wakes_itself_goes_behind_the_others() {
    let (mut game, order) = (Game::new(), Log::default());
    for name in ['a', 'b'] {
        let order = order.clone();
        let task = std::future::poll_fn(move |cx| {
            order.push(name);
            cx.waker().wake_by_ref();
            if order.len() > 4 { std::task::Poll::Ready(()) } else { std::task::Poll::Pending }
        });
        game.spawn(task).detach();
    }
    game.frame();
    assert_eq!(String::from_iter(order.take()), "ababab");
}
