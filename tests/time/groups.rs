//! Each group's own time, stopped by a pause and multiplied by a scale.

use std::time::Duration;

use framewise::{Task, interval, sleep, timeout};

use crate::support::{Game, ms};
use crate::{collect, watch_frames};

const STEP: Duration = ms(10);

/// A game whose frames each stand for [`STEP`].
fn stepped_game() -> Game {
    let mut game = Game::new();
    game.set_frame_delta(Some(STEP));
    game
}

fn play(game: &mut Game, time: Duration) {
    game.frames((time.as_nanos() / STEP.as_nanos()) as usize);
}

/// Plays until `task` ends, and returns how long that took.
fn time_until<T>(game: &mut Game, task: &Task<T>) -> Duration {
    let frames = (0..10_000).find(|_| {
        task.is_finished() || {
            game.frame();
            false
        }
    });
    STEP * frames.expect("the task never ended")
}

#[test]
fn a_pause_of_the_group_or_its_parent_stops_only_its_own_timers() {
    for pause_parent in [false, true] {
        let mut game = stepped_game();
        let (parent, other) = (game.group(), game.group());
        let child = parent.spawner().group();
        let (fuse, seen) =
            (child.spawner().spawn(sleep(ms(1_000))), watch_frames(&child.spawner()));
        let elsewhere = other.spawner().spawn(sleep(ms(1_000)));
        game.frame();
        play(&mut game, ms(400));

        let paused = if pause_parent { &parent } else { &child };
        paused.pause();
        assert_eq!(time_until(&mut game, &elsewhere), ms(600));
        play(&mut game, ms(9_400));
        paused.resume();
        assert_eq!(time_until(&mut game, &fuse), ms(600));
        assert_eq!(seen.take().iter().map(|frame| frame.delta).collect::<Vec<_>>(), [STEP; 100]);
    }
}

#[test]
fn a_scale_multiplies_the_parents() {
    for (outer, inner, real) in [(1.0, 2.0, 2_500), (1.0, 0.5, 10_000), (4.0, 0.5, 2_500)] {
        let mut game = stepped_game();
        let parent = game.group();
        let child = parent.spawner().group();
        parent.set_time_scale(outer);
        child.set_time_scale(inner);
        let fuse = child.spawner().spawn(sleep(ms(5_000)));
        game.frame();
        assert_eq!(time_until(&mut game, &fuse), ms(real), "{outer} and {inner}");
    }
}

#[test]
fn a_change_of_scale_affects_only_the_remainder() {
    for (first, second, remainder) in [(2.0, 0.5, 6_000), (0.5, 2.0, 2_250), (0.0, 1.0, 5_000)] {
        let mut game = stepped_game();
        let parent = game.group();
        let child = parent.spawner().group();
        parent.set_time_scale(first);
        let fuses = [&parent, &child].map(|group| group.spawner().spawn(sleep(ms(5_000))));
        game.frame();
        play(&mut game, ms(1_000));
        parent.set_time_scale(second);
        assert_eq!(time_until(&mut game, &fuses[0]), ms(remainder), "{first} to {second}");
        assert!(fuses[1].is_finished());
    }
}

#[test]
fn a_scale_set_during_a_pause_applies_after_it() {
    let mut game = stepped_game();
    let level = game.group();
    let fuse = level.spawner().spawn(sleep(ms(1_000)));
    game.frame();
    level.pause();
    level.set_time_scale(2.0);
    play(&mut game, ms(2_000));
    level.resume();
    assert_eq!(time_until(&mut game, &fuse), ms(500));
}

#[test]
fn at_scale_zero_tasks_get_frames_in_which_no_time_passes() {
    let mut game = stepped_game();
    let level = game.group();
    level.set_time_scale(0.0);
    let (seen, fuse) = (watch_frames(&level.spawner()), level.spawner().spawn(sleep(ms(1))));
    game.frames(4);
    assert_eq!(seen.take().iter().map(|frame| frame.delta).collect::<Vec<_>>(), [ms(0); 3]);
    assert!(!fuse.is_finished());
}

#[test]
fn intervals_timeouts_and_frames_read_their_groups_time() {
    let mut game = stepped_game();
    let level = game.group();
    level.set_time_scale(3.0);
    let spawner = level.spawner();
    let (pulses, seen) = (collect(&spawner, interval(STEP)), watch_frames(&spawner));
    let limited = spawner.spawn(timeout(ms(90), std::future::pending::<()>()));
    game.frame();
    assert_eq!(time_until(&mut game, &limited), ms(30));
    assert_eq!(pulses.take(), [3, 3, 3]);
    let times: Vec<_> = seen.take().iter().map(|frame| (frame.time, frame.delta)).collect();
    assert_eq!(times, [60, 90, 120].map(|time| (ms(time), ms(30))));
}
