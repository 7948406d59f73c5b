//! Lateness follows the miss rate, however many tasks share the work.

use framewise::{Priority, time_left, yield_frame};

use crate::laws::{Crowd, Law};
use crate::support::*;

#[test]
fn varying_costs_are_seldom_late_whatever_the_number_of_tasks() {
    for law in [Law::Exponential(60), Law::LogNormal(60), Law::Outliers(20, 500, 20)] {
        for tasks in [1, 30, 300] {
            for steps in [8, usize::MAX] {
                let crowd = Crowd::new(tasks, steps, law);
                let reports = crowd.play(&mut Game::new(), 1_500);
                assert!(late(&reports) <= 0.025, "{crowd:?}: {}", late(&reports));
                let has_enough_work = tasks > 1 || steps > 8;
                assert!(
                    used(&reports) >= 0.55 || !has_enough_work,
                    "{crowd:?}: {}",
                    used(&reports)
                );
            }
        }
    }
}

#[test]
fn a_higher_miss_rate_uses_more_of_the_budget() {
    for (tasks, steps) in [(1, usize::MAX), (30, usize::MAX), (300, 8)] {
        let [loose, strict] = [0.1, 0.002].map(|rate| {
            let mut game = Game::with(|builder| builder.miss_rate(rate));
            let reports = Crowd::new(tasks, steps, Law::Exponential(60)).play(&mut game, 3_000);
            (late(&reports), used(&reports))
        });
        assert!(loose.0 <= 0.15 && strict.0 <= 0.007, "{tasks} tasks: {loose:?}, {strict:?}");
        assert!(loose.1 >= strict.1 + 0.05, "{tasks} tasks: {loose:?}, {strict:?}");
    }
}

#[test]
fn a_crowd_of_steady_tasks_of_all_sizes_is_never_late() {
    for (tasks, most) in [(30, 500), (300, 500), (300, 1_000), (1_000, 200)] {
        let (mut game, mut rng) = (Game::new(), fastrand::Rng::with_seed(tasks));
        (0..tasks).for_each(|_| drop(game.grinder(&game.spawner(), us(rng.u64(5..most)))));
        let reports = game.frames(1_500).split_off(600);
        assert_eq!(late(&reports), 0.0, "{tasks} of up to {most}");
        assert!(used(&reports) >= 0.95, "{tasks} of up to {most}: {}", used(&reports));
    }
}

#[test]
fn smaller_steps_from_the_same_line_fill_the_gaps_of_a_crowd_of_large_ones() {
    let mut game = Game::new();
    for cost in [vec![1_100; 200], vec![400; 20]].concat() {
        game.grinder(&game.spawner(), us(cost));
    }
    let reports = game.frames(1_000).split_off(300);
    assert_eq!(late(&reports), 0.0);
    assert!(used(&reports) >= 0.9, "{}", used(&reports));
}

#[test]
fn a_system_that_replans_now_and_then_keeps_its_frames() {
    for one_in in [30, 120] {
        let (mut game, updates) = (Game::new(), Counter::default());
        game.per_frame(&game.at(Priority::High), us(600));
        let (clock, count, mut rng) =
            (game.clock.clone(), updates.clone(), fastrand::Rng::with_seed(1));
        let _system = game.spawn(async move {
            loop {
                clock.advance(Law::Outliers(2, 1_500, one_in).draw(&mut rng));
                count.add();
                yield_frame().await;
            }
        });
        game.frames(5_000);
        assert!(updates.get() >= 4_850, "one in {one_in}: {updates:?}");
    }
}

#[test]
fn a_step_that_sizes_itself_runs_in_whatever_time_is_left() {
    let (mut game, passes) = (Game::new(), Counter::default());
    let (clock, mut rng) = (game.clock.clone(), fastrand::Rng::with_seed(1));
    let _urgent = game.at(Priority::High).spawn(async move {
        loop {
            clock.advance(Law::Uniform(100, 800).draw(&mut rng));
            yield_frame().await;
        }
    });
    let (clock, count) = (game.clock.clone(), passes.clone());
    let _collector = game.spawn(async move {
        loop {
            while time_left() > us(100) {
                clock.advance(us(20));
            }
            count.add();
            yield_frame().await;
        }
    });
    assert_eq!((late(&game.frames(600)), passes.get()), (0.0, 600));
}

#[test]
fn the_work_before_a_step_asks_for_the_time_left_is_still_expected() {
    let mut game = Game::new();
    let clock = game.clock.clone();
    let _task = game.spawn(async move {
        loop {
            framewise::yield_if_needed().await;
            clock.advance(us(700));
            time_left();
        }
    });
    assert_eq!(late(&game.frames(20)), 0.0);
}
