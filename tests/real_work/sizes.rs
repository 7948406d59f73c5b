//! A step whose size is known gets the room that it needs, and no more.

use std::time::Duration;

use framewise::{FrameReport, spawn_blocking, yield_if_needed, yield_sized};
use futures::future::Either;

use crate::support::*;

/// Plays so many tasks that each take steps of the sizes that `size` draws, beside a small system.
fn uploads(
    tasks: u64,
    size: fn(&mut fastrand::Rng) -> usize,
    cost: fn(usize) -> Duration,
) -> Vec<FrameReport> {
    let mut game = Game::new();
    game.per_frame(&game.spawner(), us(50));
    for seed in 0..tasks {
        let (clock, mut rng) = (game.clock.clone(), fastrand::Rng::with_seed(seed));
        let upload = async move {
            loop {
                let size = size(&mut rng);
                yield_sized(size).await;
                clock.advance(cost(size));
            }
        };
        game.spawn(upload).detach();
    }
    game.frames(2_000)
}

#[test]
fn steps_of_very_different_sizes_are_on_time() {
    let size =
        |rng: &mut fastrand::Rng| [6, 6, 6, 24, 24, 24, 100, 100, 400, 1_600][rng.usize(..10)];
    for (tasks, least_used) in [(1, 0.6), (100, 0.9)] {
        let reports = uploads(tasks, size, |size| us(size as u64));
        assert!(late(&reports) <= 0.01, "{tasks} tasks: {}", late(&reports));
        assert!(used(&reports) >= least_used, "{tasks} tasks: {}", used(&reports));
    }
}

#[test]
fn the_cost_of_a_size_need_not_be_linear() {
    let costs: [fn(usize) -> Duration; 3] = [
        |size| us((size * size) as u64 / 700),
        |size| us(40 * size.isqrt() as u64),
        |size| us(1_000 - size as u64),
    ];
    for (law, cost) in costs.into_iter().enumerate() {
        let reports = uploads(50, |rng| rng.usize(..1_000), cost);
        assert!(late(&reports) <= 0.01, "law {law}: {}", late(&reports));
        assert!(used(&reports) >= 0.85, "law {law}: {}", used(&reports));
    }
}

#[test]
fn a_size_beyond_any_seen_is_expected_to_cost_in_proportion() {
    // The last size is of a class that has been seen, or of a new one.
    for (seen, beyond) in [(vec![520, 520], 700), (vec![100; 5], 1_600), (vec![10; 100], 1_100)] {
        let (mut game, clock_steps) = (Game::new(), Counter::default());
        let (clock, steps, count) = (game.clock.clone(), clock_steps.clone(), seen.len());
        let before = 2_050 - beyond - seen.iter().sum::<usize>().min(2_050 - beyond);
        let _task = game.spawn(async move {
            clock.advance(us(before as u64));
            for size in seen.into_iter().chain([beyond]) {
                yield_sized(size * 1_000).await;
                clock.advance(us(size as u64));
                steps.add();
            }
        });
        assert_eq!((late(&game.frames(1)), clock_steps.take()), (0.0, count), "{beyond}");
        assert_eq!((late(&game.frames(1)), clock_steps.take()), (0.0, 1), "{beyond}");
    }
}

#[test]
fn the_extreme_sizes_are_sizes_like_any_other() {
    let mut game = Game::new();
    let task = game.spawn(async {
        for size in [0, usize::MAX, 1, 0, usize::MAX] {
            yield_sized(size).await;
        }
    });
    assert_eq!(game.frames_until(5, || task.is_finished()), 1);
}

#[test]
fn a_size_counts_at_a_line_that_also_has_tiny_steps_without_one() {
    #[track_caller]
    fn pause(size: Option<usize>) -> impl Future<Output = ()> {
        match size {
            Some(size) => Either::Left(yield_sized(size)),
            None => Either::Right(yield_if_needed()),
        }
    }
    let (mut game, uploads) = (Game::new(), Counter::default());
    let (clock, count) = (game.clock.clone(), uploads.clone());
    let _task = game.spawn(async move {
        for size in (0..=3_000).map(|step| (step == 3_000).then_some(1_500)).cycle() {
            pause(size).await;
            clock.advance(size.map_or(Duration::from_nanos(200), |size| us(size as u64)));
            size.inspect(|_| count.add());
        }
    });
    assert_eq!(late(&game.frames(110).split_off(10)), 0.0);
    assert!(uploads.get() >= 50, "{uploads:?}");
}

#[test]
fn no_size_is_too_large_for_a_flush() {
    let mut game = Game::new();
    let clock = game.clock.clone();
    let task = game.spawn(async move {
        for size in [0, usize::MAX] {
            spawn_blocking(|| ()).await;
            yield_sized(size).await;
            clock.advance(us(10));
        }
    });
    let deadline = game.clock.now() + Duration::from_secs(60);
    assert!(game.flush_until(deadline) && task.is_finished());
}
