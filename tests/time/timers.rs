//! Sleeps, intervals and frames on the executor's own time.

use std::future::pending;
use std::time::Duration;

use framewise::{Priority, current_frame, interval, sleep, timeout, tween, wait_until};
use futures::{FutureExt, StreamExt};

use crate::support::{BUDGET, Counter, Game, PERIOD, ms, us};
use crate::{collect, watch_frames};

#[test]
fn game_time_moves_only_when_a_frame_begins() {
    let mut game = Game::new();
    game.frames(3);
    let clock = game.clock.clone();
    let (before, after) = game.block_on(async {
        let before = current_frame();
        clock.advance(ms(500));
        (before, current_frame())
    });
    assert_eq!((before.index, before.time, before.delta), (4, PERIOD * 3, PERIOD));
    assert_eq!(after, before);
}

#[test]
fn a_sleep_counts_from_its_first_poll_and_ends_in_the_first_frame_that_is_due() {
    for (length, frames) in [(ms(0), 0), (us(1), 1), (PERIOD * 3, 3), (PERIOD * 3 + us(1), 4)] {
        let mut game = Game::new();
        let made_early = sleep(length);
        game.frames(10);
        let task = game.spawn(made_early);
        game.frames(frames);
        assert!(!task.is_finished(), "{length:?}");
        game.frame();
        assert!(task.is_finished(), "{length:?}");
    }
}

#[test]
fn a_second_takes_as_many_frames_as_the_frame_rate_says() {
    const SECOND: Duration = Duration::from_secs(1);
    for rate in [30, 60, 144] {
        let waits = [
            sleep(SECOND).boxed_local(),
            timeout(SECOND, pending::<()>()).map(drop).boxed_local(),
            interval(SECOND).into_future().map(drop).boxed_local(),
            tween(SECOND).count().map(drop).boxed_local(),
        ];
        let mut game = Game::new();
        game.set_frame_delta(Some(SECOND / rate));
        let frames = waits.map(|wait| {
            game.block_on(async {
                let start = current_frame().index;
                wait.await;
                current_frame().index - start
            })
        });
        assert_eq!(frames, [u64::from(rate); 4]);
    }
}

#[test]
fn a_timer_is_due_no_more_than_a_millionth_early() {
    let mut game = Game::new();
    let fuse = game.spawn(sleep(ms(1_000)));
    game.frame();
    for (nanos, is_due) in [(999_998_999, false), (1, true)] {
        game.set_frame_delta(Some(Duration::from_nanos(nanos)));
        game.frame();
        assert_eq!(fuse.is_finished(), is_due);
    }
}

#[test]
fn a_loop_of_sleeps_advances_once_in_a_long_frame() {
    let (mut game, steps) = (Game::new(), Counter::default());
    let counter = steps.clone();
    let _task = game.spawn(async move {
        loop {
            sleep(ms(50)).await;
            counter.add();
        }
    });
    game.frame();
    game.clock.advance(ms(1_000));
    game.frame();
    assert_eq!(steps.get(), 1);
    game.frames(3);
    assert_eq!(steps.get(), 1, "and it does not catch up afterwards");
}

#[test]
fn timers_do_not_drift_at_any_frame_rate() {
    const LENGTH: Duration = Duration::from_secs(300);
    for rate in [59, 60, 144] {
        let (mut game, period) = (Game::new(), Duration::from_secs(1) / rate);
        let (task, pulses) =
            (game.spawn(sleep(LENGTH)), collect(&game.spawner(), interval(ms(100))));
        let start = game.clock.now();
        game.run_for(BUDGET);
        while !task.is_finished() {
            game.clock.advance(period);
            game.run_for(BUDGET);
        }
        let slept = game.clock.now() - start;
        assert_eq!(slept, period * rate * 300, "{rate} Hz");
        // Rounding has left those frames a few microseconds short of the last pulse.
        game.clock.advance(LENGTH - slept);
        game.run_for(BUDGET);
        assert_eq!(pulses.take(), [1; 3_000], "{rate} Hz");
    }
}

#[test]
fn an_interval_reports_missed_periods_as_one_item_and_keeps_its_phase() {
    let mut game = Game::new();
    let pulses = collect(&game.spawner(), interval(ms(500)));
    game.run_for(BUDGET);
    for (gap, items) in [(600_200, &[1_200][..]), (299, &[]), (1, &[1])] {
        game.clock.advance(ms(gap));
        game.run_for(BUDGET);
        assert_eq!(pulses.take(), items);
    }
}

#[test]
fn the_deltas_of_a_task_that_misses_frames_add_up() {
    let mut game = Game::new();
    let seen = watch_frames(&game.at(Priority::Low));
    game.frame();
    game.grinder(&game.at(Priority::High), us(10));
    game.frames(100);

    let seen = seen.take();
    let last = seen.last().unwrap();
    assert!(seen.len() < 50, "it missed frames");
    assert_eq!(seen.iter().map(|frame| frame.delta).sum::<Duration>(), last.time);
    assert_eq!(last.time, PERIOD * (last.index as u32 - 1));
}

#[test]
fn a_measured_delta_is_capped_and_a_fixed_one_is_not() {
    let mut game = Game::with(|builder| builder.max_frame_delta(ms(100)));
    let seen = watch_frames(&game.spawner());
    game.frame();
    for fixed in [None, Some(ms(700)), Some(ms(0)), None] {
        game.set_frame_delta(fixed);
        game.clock.advance(ms(5_000));
        game.frame();
    }
    game.frame();
    let deltas: Vec<_> = seen.take().iter().map(|frame| frame.delta).collect();
    assert_eq!(deltas, [ms(100), ms(700), ms(0), ms(100), PERIOD]);
}

#[test]
fn a_condition_is_checked_at_once_and_then_once_a_frame() {
    let (mut game, checks) = (Game::new(), Counter::default());
    let counter = checks.clone();
    let task = game.spawn(wait_until(move || {
        counter.add();
        counter.get() == 3
    }));
    for frame in 1..=3 {
        game.frame();
        assert_eq!((checks.get(), task.is_finished()), (frame, frame == 3));
    }
}

#[test]
fn a_sleep_that_moves_to_another_task_no_longer_wakes_the_first() {
    let mut game = Game::new();
    let (hand_over, handed) = futures::channel::oneshot::channel();
    let _first = game.spawn(async {
        let mut nap = Box::pin(sleep(ms(100)));
        assert!(futures::poll!(nap.as_mut()).is_pending());
        hand_over.send(nap).unwrap();
        std::future::pending::<()>().await;
    });
    let second = game.spawn(async { handed.await.unwrap().await });
    game.frame();
    let turns: usize = game.frames(10).iter().map(|report| report.polls).sum();
    assert_eq!((second.is_finished(), turns), (true, 1));
}
