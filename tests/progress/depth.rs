//! Groups nest to any depth on a small stack.

use std::future::pending;
use std::thread;

use framewise::{Group, sleep, spawn_blocking};

use crate::support::*;

const DEPTH: usize = 20_000;

/// Gives `test` a nest of groups, outermost first, on a stack as small as Windows's main thread has.
fn with_nest(test: fn(Game, Vec<Group>)) {
    let run = move || {
        let game = Game::new();
        let mut nest = vec![game.group()];
        for parent in 0..DEPTH {
            nest.push(nest[parent].spawner().group());
        }
        test(game, nest);
    };
    thread::Builder::new().stack_size(1 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn a_task_at_the_bottom_sleeps_and_runs_jobs_on_the_time_of_the_top() {
    with_nest(|mut game, nest| {
        nest[0].set_time_scale(2.0);
        let mut task = nest[DEPTH].spawner().spawn(async {
            for _ in 0..10 {
                sleep(PERIOD * 4).await;
            }
            spawn_blocking(|| 7).await
        });
        assert_eq!(game.frames_until(30, || task.is_finished()), 21);
        assert_eq!(task.try_take().unwrap().unwrap(), 7);
    });
}

#[test]
fn a_pause_and_a_cancel_at_the_top_reach_the_bottom() {
    with_nest(|mut game, nest| {
        let updates = game.per_frame(&nest[DEPTH].spawner(), us(1));
        nest[DEPTH].spawn_detached(sleep(ms(60_000)));
        game.frame();
        nest[0].pause();
        game.frames(2);
        assert_eq!((updates.take(), nest[0].len()), (1, 2));
        nest[0].resume();
        game.frames(2);
        assert_eq!(updates.take(), 2);
        nest[0].cancel();
        game.frames_until(5, || nest[0].is_empty());
    });
}

#[test]
fn the_nest_can_be_dropped_from_the_top() {
    with_nest(|mut game, nest| {
        let task = nest[DEPTH].spawner().spawn(sleep(ms(60_000)));
        game.frame();
        drop(nest);
        game.frames_until(5, || task.is_finished());
    });
}

#[test]
fn the_nest_can_be_dropped_from_the_bottom() {
    with_nest(|mut game, mut nest| {
        let task = nest[DEPTH].spawner().spawn(pending::<()>());
        game.frame();
        nest.reverse();
        drop(nest);
        game.frames_until(5, || task.is_finished());
    });
}

#[test]
fn one_spawner_can_be_the_last_to_hold_the_whole_nest() {
    with_nest(|mut game, nest| {
        let spawner = nest[DEPTH].spawner();
        let mut task = spawner.spawn(async { spawn_blocking(|| ()).await });
        game.frame();
        drop((game, nest));
        assert!(task.try_take().unwrap().is_ok());
        assert!(spawner.spawn(async {}).try_take().unwrap().unwrap_err().is_cancelled());
    });
}
