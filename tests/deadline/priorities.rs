//! Higher priority goes first, and `Critical` never misses a frame.

use std::time::Duration;

use framewise::{Priority, sleep, yield_frame, yield_if_needed};
use futures::channel::{mpsc, oneshot};
use futures::{StreamExt, future};

use crate::support::*;

#[test]
fn a_high_task_overtakes_a_long_low_queue() {
    let (mut game, order) = (Game::new(), Log::default());
    let spawn = |game: &Game, priority| {
        let (clock, order) = (game.clock.clone(), order.clone());
        let step = async move {
            clock.advance(us(100));
            order.push(priority);
        };
        game.at(priority).spawn(step).detach();
    };
    (0..5_000).for_each(|_| spawn(&game, Priority::Low));
    game.frame();
    order.take();
    spawn(&game, Priority::Normal);
    spawn(&game, Priority::High);
    game.frame();
    assert_eq!(order.take()[..3], [Priority::High, Priority::Normal, Priority::Low]);

    game.grinder(&game.at(Priority::High), us(10));
    game.frames(90);
    assert_eq!(order.len(), 10, "one overdue step in every nine frames");
}

#[test]
fn every_high_wake_up_comes_before_any_low_turn() {
    let (mut game, order) = (Game::new(), Log::default());
    for priority in [Priority::Low, Priority::High] {
        for _ in 0..100 {
            let order = order.clone();
            let task = async move {
                sleep(ms(1)).await;
                order.push(priority);
            };
            game.at(priority).spawn(task).detach();
        }
    }
    game.frames(2);
    assert_eq!(order.take(), [[Priority::High; 100], [Priority::Low; 100]].concat());
}

#[test]
fn a_critical_task_runs_once_in_each_frame_whatever_else_is_pending() {
    let mut game = Game::new();
    let others: Vec<_> = (0..5_000)
        .map(|_| {
            let (sender, receiver) = oneshot::channel::<()>();
            game.at(Priority::High).spawn(receiver).detach();
            sender
        })
        .collect();
    let critical = game.at(Priority::Critical);
    let by_frame = game.per_frame(&critical, us(10));
    let (by_timer, by_channel) = (Counter::default(), Counter::default());
    let ((sender, messages), timer, channel) =
        (mpsc::unbounded(), by_timer.clone(), by_channel.clone());
    let _timer = critical.spawn(async move {
        loop {
            sleep(ms(1)).await;
            timer.add();
        }
    });
    let _channel = critical.spawn(messages.map(move |()| channel.add()).count());
    game.frame();
    by_frame.take();

    drop(others);
    for _ in 0..20 {
        sender.unbounded_send(()).unwrap();
        assert!(game.frame_with(Duration::ZERO).deferred > 4_000);
        let now = game.clock.now();
        assert_eq!(game.resume_until(now).polls, 0);
        assert_eq!([&by_frame, &by_timer, &by_channel].map(Counter::take), [1, 1, 1]);
    }
    let later = game.clock.now() + BUDGET;
    assert_eq!(game.resume_until(later).deferred, 0);
    assert_eq!(by_frame.get(), 0);
}

#[test]
fn critical_turns_go_in_spawn_order_however_they_were_woken() {
    let (mut game, order) = (Game::new(), Log::default());
    for index in 0..40 {
        let order = order.clone();
        let task = async move {
            loop {
                if index % 2 == 0 {
                    sleep(us(100 - index)).await
                } else {
                    yield_frame().await
                }
                order.push(index);
            }
        };
        game.at(Priority::Critical).spawn(task).detach();
    }
    game.frame();
    for _ in 0..3 {
        game.frame_with(Duration::ZERO);
        assert_eq!(order.take(), Vec::from_iter(0..40));
    }
}

#[test]
fn all_frame_branches_of_a_critical_task_go_on_beside_one_step_of_another() {
    for count in [3, 100] {
        let (mut game, frames, chunks) = (Game::new(), Counter::default(), Counter::default());
        let (clock, frame, chunk) = (game.clock.clone(), frames.clone(), chunks.clone());
        let _task = game.at(Priority::Critical).spawn(async move {
            let (clock, frame, chunk) = (&clock, &frame, &chunk);
            future::join_all((0..=count).map(|index| async move {
                loop {
                    if index == 1 {
                        yield_if_needed().await
                    } else {
                        yield_frame().await
                    }
                    clock.advance(us(10));
                    if index == 1 { chunk.add() } else { frame.add() }
                }
            }))
            .await;
        });
        game.frame();
        chunks.take();
        for _ in 0..5 {
            game.frame_with(Duration::ZERO);
            assert_eq!((frames.take(), chunks.take()), (count, 1));
        }
    }
}

#[test]
fn beyond_its_turn_a_critical_task_shares_with_high() {
    let mut game = Game::new();
    let [critical, high, normal] = [Priority::Critical, Priority::High, Priority::Normal]
        .map(|priority| game.grinder(&game.at(priority), us(10)));
    let reports = game.frames(8);
    assert!(reports.iter().all(|report| report.elapsed == BUDGET));
    assert!(
        high.get() * 2 > critical.get() && critical.get() >= high.get(),
        "{critical:?} {high:?}"
    );
    assert_eq!(normal.get(), 0);
}
