//! A real-time group follows the executor's clock, whatever the game's time does.

use std::time::Duration;

use framewise::{Group, current_frame, interval, sleep};
use futures::StreamExt;

use crate::support::*;

/// Counts periods of 100 ms in the group's time.
fn heartbeat(group: &Group) -> Counter {
    let beats = Counter::default();
    let count = beats.clone();
    group.spawn_detached(async move {
        let mut periods = interval(ms(100));
        while let Some(missed) = periods.next().await {
            (0..missed).for_each(|_| count.add());
        }
    });
    beats
}

#[test]
fn it_beats_ten_times_a_second_whatever_delta_the_host_passes() {
    for (delta, game_beats) in [(Some(ms(0)), 0), (Some(ms(1)), 0), (Some(ms(100)), 63), (None, 10)]
    {
        let mut game = Game::new();
        game.set_frame_delta(delta);
        let (real, ordinary) = (game.real_time_group(), game.group());
        let child = real.spawner().group();
        let beats = [&real, &child, &ordinary].map(heartbeat);
        game.frames(64);
        assert_eq!(beats.map(|beats| beats.get()), [10, 10, game_beats], "{delta:?}");
    }
}

#[test]
fn it_counts_all_of_a_stall_that_game_time_cuts_short() {
    let mut game = Game::with(|builder| builder.max_frame_delta(ms(100)));
    let (real, ordinary) = (game.real_time_group(), game.group());
    let beats = [&real, &ordinary].map(heartbeat);
    game.frame();
    game.clock.advance(ms(5_000));
    game.frame();
    assert_eq!(beats.map(|beats| beats.get()), [50, 1]);
}

#[test]
fn it_can_be_paused_and_scaled() {
    let mut game = Game::new();
    game.set_frame_delta(Some(Duration::ZERO));
    let (group, other) = (game.real_time_group(), game.real_time_group());
    let beats = [&group, &other].map(heartbeat);
    game.frame();
    group.pause();
    game.frames(25);
    assert_eq!(beats.each_ref().map(Counter::take), [0, 4]);
    group.resume();
    group.set_time_scale(2.0);
    game.frames(25);
    assert_eq!(beats.each_ref().map(Counter::take), [8, 4]);
}

#[test]
fn its_tasks_see_real_deltas_and_are_cancelled_with_it() {
    let mut game = Game::new();
    game.set_frame_delta(Some(ms(1)));
    game.frames(10);
    let group = game.real_time_group();
    let mut task = group.spawner().spawn(async {
        let start = current_frame().time;
        sleep(PERIOD * 3).await;
        (current_frame().time - start, current_frame().delta)
    });
    let sleeper = group.spawner().spawn(sleep(ms(60_000)));
    game.frames(4);
    assert_eq!(task.try_take().unwrap().unwrap(), (PERIOD * 3, PERIOD));
    drop(group);
    game.frames_until(2, || sleeper.is_finished());
}

#[test]
fn its_timers_show_in_next_tick_while_game_time_stands_still() {
    let mut game = Game::new();
    game.set_frame_delta(Some(Duration::ZERO));
    let (group, start) = (game.real_time_group(), game.clock.now());
    group.spawn_detached(sleep(ms(500)));
    game.frame();
    assert!(game.next_tick().is_some_and(|at| at <= start + ms(500)), "{:?}", game.next_tick());
}
