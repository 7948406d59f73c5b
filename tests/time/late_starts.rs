//! Timers that begin long after their frame did, as in a flush at the end of loading.

use std::future::pending;
use std::time::Duration;

use framewise::{Spawner, Task, current_frame, interval, sleep, sleep_until, timeout, tween};
use futures::{FutureExt, StreamExt};

use crate::collect;
use crate::support::{BUDGET, Game, PERIOD, ms};

const SECOND: Duration = ms(1_000);

/// A game with the cap on its delta that the real clock has by default.
fn capped() -> Game {
    Game::with(|builder| builder.max_frame_delta(ms(250)))
}

/// A game that has been running at its usual period.
fn running(mut game: Game) -> Game {
    game.frames(10);
    game
}

/// Begins a frame, lets `loading` pass, and then starts `wait` in that same frame.
fn begin_after(
    game: &mut Game,
    loading: Duration,
    spawner: &Spawner,
    wait: impl Future + 'static,
) -> Task<()> {
    game.run_for(BUDGET);
    game.clock.advance(loading);
    let task = spawner.spawn(wait.map(drop));
    game.flush();
    task
}

/// Runs frames until `task` ends, and returns how long that took.
fn time_to_end(game: &mut Game, task: &Task<()>) -> Duration {
    let start = game.clock.now();
    for _ in 0..1_000 {
        game.run_for(BUDGET);
        if task.is_finished() {
            return game.clock.now() - start;
        }
        game.clock.advance(PERIOD);
    }
    panic!("it never ended")
}

fn lasts(game: &mut Game, loading: Duration, wait: impl Future + 'static) -> Duration {
    let task = begin_after(game, loading, &game.spawner(), wait);
    time_to_end(game, &task)
}

#[track_caller]
fn assert_within_a_frame(took: Duration, expected: Duration) {
    assert!((expected..=expected + PERIOD).contains(&took), "{took:?}, not {expected:?}");
}

#[test]
fn no_kind_of_timer_counts_the_loading_before_it() {
    for loading in [ms(33), ms(100), ms(400), ms(60_000)] {
        let waits = [
            sleep(SECOND).boxed_local(),
            timeout(SECOND, pending::<()>()).map(drop).boxed_local(),
            interval(SECOND / 10).take(10).for_each(async |n| assert_eq!(n, 1)).boxed_local(),
            tween(SECOND).for_each(async |_| {}).boxed_local(),
        ];
        for wait in waits {
            assert_within_a_frame(lasts(&mut running(capped()), loading, wait), SECOND);
        }
    }
}

#[test]
fn a_sleep_that_begins_in_a_resumed_tick_or_after_a_long_step_is_whole() {
    let mut game = running(capped());
    game.clock.advance(ms(400));
    let task = game.spawn(sleep(SECOND));
    let deadline = game.clock.now() + BUDGET;
    game.resume_until(deadline);
    assert_within_a_frame(time_to_end(&mut game, &task), SECOND);

    let clock = game.clock.clone();
    let task = game.spawn(async move {
        clock.advance(ms(400));
        sleep(SECOND).await;
    });
    game.run_for(BUDGET);
    assert_within_a_frame(time_to_end(&mut game, &task), SECOND);
}

#[test]
fn the_loading_after_a_timer_began_counts() {
    let mut game = running(capped());
    let spawner = game.spawner();
    let task = begin_after(&mut game, ms(100), &spawner, sleep(SECOND));
    game.clock.advance(ms(120));
    assert_within_a_frame(time_to_end(&mut game, &task), ms(880));
}

#[test]
fn within_two_periods_a_timer_counts_from_the_start_of_its_frame() {
    for period in [ms(7), PERIOD, ms(100)] {
        for (age, counted) in [(period * 2, period * 2), (period * 2 + ms(1), ms(0))] {
            let mut game = capped();
            for _ in 0..10 {
                game.run_for(BUDGET);
                game.clock.advance(period);
            }
            assert_within_a_frame(lasts(&mut game, age, sleep(SECOND)), SECOND - counted);
        }
    }
}

#[test]
fn long_frames_just_before_are_not_taken_for_the_period() {
    for (count, length) in [(2, ms(240)), (20, ms(400))] {
        let mut game = running(capped());
        for _ in 0..count {
            game.run_for(BUDGET);
            game.clock.advance(length);
        }
        assert_within_a_frame(lasts(&mut game, length, sleep(SECOND)), SECOND);
    }
}

#[test]
fn loading_before_or_in_the_first_frame_does_not_count() {
    assert_within_a_frame(lasts(&mut capped(), ms(400), sleep(SECOND)), SECOND);

    let mut game = capped();
    game.clock.advance(ms(400));
    let task = game.spawn(sleep(SECOND));
    game.flush();
    assert_within_a_frame(time_to_end(&mut game, &task), SECOND);
}

#[test]
fn it_holds_for_any_cap_on_the_delta() {
    for cap in [PERIOD, ms(50), Duration::MAX] {
        let mut game = running(Game::with(|builder| builder.max_frame_delta(cap)));
        assert_within_a_frame(lasts(&mut game, ms(400), sleep(SECOND)), SECOND);
    }
}

#[test]
fn it_holds_in_scaled_groups() {
    for (outer, inner) in [(0.5, 1.0), (4.0, 0.5)] {
        let mut game = running(capped());
        let level = game.group();
        let enemy = level.spawner().group();
        level.set_time_scale(outer);
        enemy.set_time_scale(inner);
        let task = begin_after(&mut game, ms(400), &enemy.spawner(), sleep(SECOND));
        assert_within_a_frame(time_to_end(&mut game, &task), SECOND.div_f64(outer * inner));
    }
}

#[test]
fn it_holds_in_a_real_time_group_whatever_the_delta() {
    for delta in [None, Some(Duration::ZERO)] {
        let mut game = running(capped());
        game.set_frame_delta(delta);
        let network = game.real_time_group();
        let task = begin_after(&mut game, ms(5_000), &network.spawner(), sleep(SECOND));
        assert_within_a_frame(time_to_end(&mut game, &task), SECOND);
    }
}

#[test]
fn a_pause_before_the_next_frame_does_not_make_a_timer_longer() {
    for wait in [sleep(SECOND).boxed_local(), tween(SECOND).for_each(async |_| {}).boxed_local()] {
        let mut game = running(capped());
        let level = game.group();
        let task = begin_after(&mut game, ms(400), &level.spawner(), wait);
        level.pause();
        game.frames(30);
        level.resume();
        assert_within_a_frame(time_to_end(&mut game, &task), SECOND);
    }
}

#[test]
fn a_fixed_delta_counts_frames_however_late_a_timer_begins() {
    let mut game = running(capped());
    game.set_frame_delta(Some(PERIOD));
    assert_eq!(lasts(&mut game, ms(400), sleep(PERIOD * 3)), PERIOD * 2);
}

#[test]
fn zero_never_and_set_times_are_as_they_were() {
    let mut game = running(capped());
    let spawner = game.spawner();
    assert!(begin_after(&mut game, ms(400), &spawner, sleep(ms(0))).is_finished());

    let soon = async { sleep_until(current_frame().time + ms(250)).await };
    assert_eq!(lasts(&mut game, ms(400), soon), ms(0));

    let never = begin_after(&mut game, ms(400), &spawner, sleep(Duration::MAX));
    game.frame();
    game.set_frame_delta(Some(Duration::MAX));
    game.frames(2);
    assert!(!never.is_finished());
}

#[test]
fn a_tween_does_not_jump_ahead_after_loading() {
    let mut game = running(capped());
    game.clock.advance(ms(400));
    let items = collect(&game.spawner(), tween(PERIOD * 2));
    game.flush();
    game.frames(3);
    assert_eq!(items.take(), [0.0, 0.0, 0.5, 1.0]);
}
