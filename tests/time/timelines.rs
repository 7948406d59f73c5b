//! `sleep_until` and `tween`, which keep to a timeline however the frames fall.

use std::time::Duration;

use framewise::{Priority, current_frame, sleep, sleep_until, tween, yield_frame};
use futures::stream::FusedStream;
use futures::{FutureExt, StreamExt, select_biased};

use crate::collect;
use crate::support::{BUDGET, Counter, Game, PERIOD, ms, us};

#[test]
fn beats_at_set_times_do_not_drift() {
    let (mut game, period) = (Game::new(), Duration::from_secs(1) / 60);
    game.set_frame_delta(Some(period));
    game.frames(7);
    let took = game.block_on(async {
        let start = current_frame().time;
        for beat in 1..=100 {
            sleep_until(start + ms(100) * beat).await;
        }
        current_frame().time - start
    });
    assert!((ms(10_000)..ms(10_000) + period).contains(&took), "{took:?}");
}

#[test]
fn a_time_ends_its_wait_in_the_first_frame_that_reaches_it() {
    let cases = [(ms(0), 4), (PERIOD * 3, 4), (PERIOD * 3 + us(1), 5), (PERIOD * 6, 7)];
    for (time, frame) in cases {
        let mut game = Game::new();
        game.frames(3);
        let mut task = game.spawn(sleep_until(time).map(|()| current_frame().index));
        game.frames(5);
        assert_eq!(task.try_take().unwrap().unwrap(), frame, "{time:?}");
    }
}

#[test]
fn a_critical_loop_over_times_that_have_passed_stops_at_the_deadline() {
    let (mut game, steps) = (Game::new(), Counter::default());
    game.frames(2);
    let (clock, counter) = (game.clock.clone(), steps.clone());
    let _task = game.at(Priority::Critical).spawn(async move {
        for _ in 0..1_000 {
            sleep_until(ms(1)).await;
            clock.advance(us(100));
            counter.add();
        }
    });
    assert_eq!((game.frame().elapsed, steps.get()), (BUDGET, 20));
}

#[test]
fn the_end_of_time_never_comes() {
    let mut game = Game::new();
    game.frames(2);
    let task = game.spawn(sleep_until(Duration::MAX));
    game.frame();
    game.set_frame_delta(Some(Duration::MAX));
    game.frames(2);
    assert!(!task.is_finished());
}

#[test]
fn a_time_is_on_the_clock_of_the_tasks_group() {
    let mut game = Game::new();
    let group = game.group();
    group.set_time_scale(0.5);
    let mut task = group.spawner().spawn(sleep_until(PERIOD * 2).map(|()| current_frame()));
    game.frames(2);
    group.pause();
    game.frames(10);
    group.resume();
    game.frames(5);
    let frame = task.try_take().unwrap().unwrap();
    assert_eq!((frame.index, frame.time), (15, PERIOD * 2));
}

#[test]
fn a_wait_for_one_time_can_be_made_afresh_in_every_frame() {
    let mut game = Game::new();
    let mut task = game.spawn(async {
        loop {
            select_biased! {
                () = sleep_until(PERIOD * 5) => return current_frame().time,
                () = yield_frame() => {}
            }
        }
    });
    game.frames(6);
    assert_eq!(task.try_take().unwrap().unwrap(), PERIOD * 5);
}

#[test]
fn a_tween_gives_zero_at_once_then_one_item_a_frame_and_one_last() {
    let mut game = Game::new();
    let made_early = tween(PERIOD * 4);
    game.frames(3);
    let items = collect(&game.spawner(), made_early);
    for expected in [0.0, 0.25, 0.5, 0.75, 1.0] {
        game.frame();
        assert_eq!(items.take(), [expected]);
    }
    assert!(game.tasks().is_empty(), "it ends in the frame of its last item");
}

#[test]
fn a_tween_that_misses_frames_rises_and_ends_on_exactly_one() {
    let mut game = Game::new();
    let items = collect(&game.at(Priority::Low), tween(ms(1_000)));
    game.frame();
    game.grinder(&game.at(Priority::High), us(10));
    game.frames(75);
    let items = items.take();
    assert!(items.len() < 20 && items.is_sorted_by(|a, b| a < b), "{items:?}");
    assert_eq!((items.first(), items.last()), (Some(&0.0), Some(&1.0)));
}

#[test]
fn a_tween_shorter_than_a_frame_gives_both_ends() {
    for duration in [ms(0), us(1), PERIOD] {
        let mut game = Game::new();
        let items = collect(&game.spawner(), tween(duration));
        for expected in [&[0.0][..], &[1.0], &[]] {
            game.frame();
            assert_eq!(items.take(), expected, "{duration:?}");
        }
    }
}

#[test]
fn only_the_last_item_of_a_tween_is_one() {
    let (mut game, hour) = (Game::new(), Duration::from_secs(3_600));
    let items = collect(&game.spawner(), tween(hour));
    game.set_frame_delta(Some(hour - hour / 1_000_000 - Duration::from_nanos(1)));
    game.frames(4);
    assert_eq!(items.take(), [0.0, 0.999_999, 1.0]);
}

#[test]
fn a_tween_follows_the_pause_and_the_scale_of_its_group() {
    let mut game = Game::new();
    let group = game.group();
    let items = collect(&group.spawner(), tween(PERIOD * 4));
    game.frames(2);
    group.pause();
    game.frames(10);
    group.resume();
    for scale in [0.5, 0.0, 2.0, 100.0] {
        group.set_time_scale(scale);
        game.frame();
    }
    assert_eq!(items.take(), [0.0, 0.25, 0.375, 0.375, 0.875, 1.0]);
}

#[test]
fn a_tween_counts_the_time_that_its_task_spends_elsewhere() {
    let mut game = Game::new();
    game.set_frame_delta(Some(PERIOD));
    game.block_on(async {
        let mut fade = tween(PERIOD * 4);
        assert_eq!(fade.next().await, Some(0.0));
        sleep(PERIOD * 2).await;
        assert_eq!(fade.next().await, Some(0.5));
        assert_eq!(fade.next().now_or_never(), None);
        sleep(PERIOD * 9).await;
        assert!(!fade.is_terminated());
        assert_eq!(fade.next().await, Some(1.0));
        assert!(fade.is_terminated());
        assert_eq!([fade.next().await, fade.next().await], [None; 2]);
    });
}

#[test]
fn a_tween_starts_when_the_budget_lets_its_first_item_through() {
    let mut game = Game::new();
    let clock = game.clock.clone();
    let mut task = game.spawn(async move {
        clock.advance(BUDGET);
        tween(PERIOD * 2).map(|part| (current_frame().index, part)).collect::<Vec<_>>().await
    });
    game.frames(4);
    assert_eq!(task.try_take().unwrap().unwrap(), [(2, 0.0), (3, 0.5), (4, 1.0)]);
}

#[test]
fn a_row_of_tweens_with_set_starts_does_not_drift() {
    for length in [ms(100), ms(5)] {
        for period in [PERIOD, Duration::from_secs(1) / 60, ms(250)] {
            let mut game = Game::new();
            game.set_frame_delta(Some(period));
            game.frames(7);
            let took = game.block_on(async {
                let start = current_frame().time;
                for index in 0..100 {
                    let step = tween(length).starting_at(start + length * index);
                    let items: Vec<_> = step.collect().await;
                    assert!(items.is_sorted_by(|a, b| a < b) && items.ends_with(&[1.0]));
                }
                current_frame().time - start
            });
            let due = length * 100;
            assert!((due - us(1)..due + period).contains(&took), "{took:?} at {period:?}");
        }
    }
}

#[test]
fn a_tween_with_a_set_start_begins_at_the_part_that_has_passed() {
    let cases: [(Duration, &[(u64, f32)]); 4] = [
        (ms(0), &[(4, 1.0)]),
        (PERIOD * 2, &[(4, 0.5), (5, 1.0)]),
        (PERIOD * 3, &[(4, 0.0), (5, 0.5), (6, 1.0)]),
        (PERIOD * 11 / 2, &[(7, 0.25), (8, 0.75), (9, 1.0)]),
    ];
    for (start, expected) in cases {
        let mut game = Game::new();
        game.frames(3);
        let parts = tween(PERIOD * 2).starting_at(start);
        let items = collect(&game.spawner(), parts.map(|part| (current_frame().index, part)));
        game.frames(10);
        assert_eq!(items.take(), expected, "{start:?}");
    }
}

#[test]
fn a_tweens_start_is_on_the_clock_of_the_tasks_group() {
    let mut game = Game::new();
    let group = game.group();
    group.set_time_scale(0.5);
    game.frames(3);
    let items = collect(&group.spawner(), tween(PERIOD * 2).starting_at(PERIOD));
    game.frames(5);
    assert_eq!(items.take(), [0.25, 0.5, 0.75, 1.0]);
}
