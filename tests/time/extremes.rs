//! The largest and smallest values neither overflow nor turn time back.

use std::time::Duration;

use framewise::{interval, sleep, time_left, timeout, yield_frame};
use futures::StreamExt;

use crate::support::{Game, Log, ms};
use crate::{collect, watch_frames};

const YEAR: Duration = Duration::from_secs(365 * 24 * 3_600);

fn assert_moves_forward(seen: &Log<framewise::Frame>, count: usize) {
    let seen = seen.take();
    assert_eq!(seen.len(), count);
    for pair in seen.windows(2) {
        assert_eq!(pair[0].time + pair[1].delta, pair[1].time);
    }
}

#[test]
fn the_largest_budget_is_no_deadline() {
    let mut game = Game::new();
    game.clock.advance(YEAR);
    let clock = game.clock.clone();
    let mut task = game.spawn(async move {
        clock.advance(YEAR);
        framewise::yield_now().await;
        time_left()
    });
    let report = game.run_for(Duration::MAX);
    assert_eq!((report.elapsed, report.overrun), (YEAR, Duration::ZERO));
    assert_eq!(task.try_take().unwrap().unwrap(), Duration::MAX);
}

#[test]
fn the_longest_waits_never_end() {
    for (delta, scale) in [(YEAR, 1.0), (Duration::MAX, 1.0), (ms(16), 1e300)] {
        let mut game = Game::new();
        let level = game.group();
        level.set_time_scale(scale);
        game.set_frame_delta(Some(ms(0)));
        let spawner = level.spawner();
        let asleep = spawner.spawn(sleep(Duration::MAX));
        let pulses = collect(&spawner, interval(Duration::MAX).take(5));
        let mut limited = spawner.spawn(timeout(Duration::MAX, yield_frame()));
        game.frame();
        game.set_frame_delta(Some(delta));
        game.frames(5);
        assert!(!asleep.is_finished(), "{delta:?} at {scale}");
        assert_eq!(pulses.take(), [0_u64; 0], "{delta:?} at {scale}");
        assert_eq!(limited.try_take().unwrap().unwrap(), Ok(()));
    }
}

#[test]
fn the_largest_delta_ends_timers_and_saturates() {
    let mut game = Game::new();
    let (seen, fuse) = (watch_frames(&game.spawner()), game.spawn(sleep(YEAR)));
    let pulses = collect(&game.spawner(), interval(Duration::from_nanos(1)).take(100));
    game.frames(2);
    pulses.take();
    game.set_frame_delta(Some(Duration::MAX));
    game.frames(3);
    game.set_frame_delta(None);
    game.clock.advance(Duration::MAX);
    game.frames(2);
    assert!(fuse.is_finished());
    assert_eq!(pulses.len(), 1, "time that stands at its end has no more periods");
    assert_moves_forward(&seen, 6);
}

#[test]
fn extreme_scales_never_turn_time_back() {
    let scales = [1e300, 1e-300, f64::MAX, f64::MIN_POSITIVE, 5e-324, 0.0, -0.0, 0.1, 1.0];
    for (outer, inner) in scales.iter().flat_map(|&outer| scales.map(|inner| (outer, inner))) {
        let mut game = Game::new();
        let parent = game.group();
        let child = parent.spawner().group();
        let seen = watch_frames(&child.spawner());
        child.spawn_detached(sleep(ms(1_000)));
        let pulses = collect(&child.spawner(), interval(ms(1)).take(100));
        game.frames(2);
        for (group, scale) in [(&parent, outer), (&child, inner), (&parent, 1.0), (&child, 1.0)] {
            group.set_time_scale(scale);
            game.frames(2);
        }
        assert_moves_forward(&seen, 9);
        assert!(pulses.len() <= 9, "at most an item a frame at {outer} and {inner}");
    }
}

#[test]
fn a_huge_scale_ends_a_long_sleep_in_the_next_frame() {
    let mut game = Game::new();
    let level = game.group();
    let fuse = level.spawner().spawn(sleep(YEAR));
    game.frame();
    level.set_time_scale(1e300);
    game.frame();
    assert!(fuse.is_finished());
}
