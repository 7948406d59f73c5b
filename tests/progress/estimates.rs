//! Estimates follow what steps cost now, and a step that they hold back is named.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use framewise::{Priority, Spawner, yield_frame, yield_if_needed};

use crate::support::*;

#[test]
fn systems_that_were_costly_while_loading_all_move_soon_after() {
    for (systems, heavy) in [(200, 2_500), (20, 2_500), (200, 1_850), (200, 1_000), (500, 9_000)] {
        let (mut game, cost) = (Game::new(), Rc::new(Cell::new(us(heavy))));
        game.per_frame(&game.at(Priority::High), us(200));
        let updates: Vec<_> = (0..systems).map(|_| Counter::default()).collect();
        for count in &updates {
            let (clock, cost, count) = (game.clock.clone(), cost.clone(), count.clone());
            let system = async move {
                loop {
                    yield_frame().await;
                    clock.advance(cost.get());
                    count.add();
                }
            };
            game.spawn(system).detach();
        }
        (0..3).for_each(|_| drop(game.frame_with(Duration::MAX)));
        assert!(updates.iter().all(|count| count.take() == 2));

        cost.set(us(2));
        game.frames(60);
        let frozen = updates.iter().filter(|count| count.take() == 0).count();
        assert_eq!(frozen, 0, "of {systems} that cost {heavy}");
        game.frames(10);
        assert!(updates.iter().all(|count| count.get() == 10), "{systems} that cost {heavy}");
    }
}

#[test]
fn a_task_whose_steps_get_cheaper_soon_runs_in_every_frame() {
    for (before, after) in [(1_800, 900), (1_800, 500), (1_800, 100), (1_900, 1_500), (6_000, 900)]
    {
        let mut game = Game::new();
        game.per_frame(&game.spawner(), us(200));
        let clock = game.clock.clone();
        let task = game.spawn(async move {
            for step in 0..42 {
                yield_if_needed().await;
                clock.advance(us(if step < 2 { before } else { after }));
            }
        });
        let frames = game.frames_until(1_000, || task.is_finished()) as u64;
        let if_known = 40_u64.div_ceil(1_800 / after);
        assert!(frames <= if_known + 50, "{before} and then {after}: {frames} frames");
    }
}

#[test]
fn a_short_resume_does_not_start_steps_that_are_often_longer() {
    let kinds: [fn(&mut fastrand::Rng) -> u64; 3] =
        [|rng| rng.u64(100..900), |rng| if rng.bool() { 10 } else { 900 }, |_| 500];
    for (kind, cost) in kinds.into_iter().enumerate() {
        for window in [100, 300, 600, 1_000] {
            let (mut game, mut rng) = (Game::new(), fastrand::Rng::with_seed(window));
            game.varying_grinder(&game.spawner(), move || us(cost(&mut rng)));
            let (mut frames, mut resumes) = (Vec::new(), Vec::new());
            for _ in 0..500 {
                frames.push(game.run_for(ms(4)));
                resumes.push(game.executor.resume_until(game.clock.now() + us(window)));
            }
            let (frames, resumes) = (late(&frames), late(&resumes));
            assert!(frames.max(resumes) <= 0.05, "kind {kind}, {window}: {frames}, {resumes}");
        }
    }
}

#[test]
fn different_futures_that_one_line_spawns_have_their_own_estimates() {
    fn helper(spawner: &Spawner, future: impl Future<Output = ()> + 'static) {
        spawner.spawn(future).detach();
    }
    for (large, every) in [(1_500, 4), (1_500, 25), (1_300, 3), (1_900, 10)] {
        let (mut game, mut reports) = (Game::new(), Vec::new());
        for frame in 0..600 {
            for _ in 0..40 {
                let clock = game.clock.clone();
                helper(&game.spawner(), async move { clock.advance(us(20)) });
            }
            if frame % every == 0 {
                let clock = game.clock.clone();
                helper(&game.spawner(), async move { clock.advance(us(large)) });
            }
            reports.push(game.frame());
        }
        assert!(late(&reports) <= 0.01, "{large} in every {every}: {}", late(&reports));
        assert!(game.tasks().len() <= 100, "{large} in every {every}: the work piles up");
    }
}

#[test]
fn the_report_names_a_step_that_is_held_back_with_its_await_and_its_cost() {
    for (step, shown) in [(us(1_100), "1.10ms"), (ms(3), "3.00ms")] {
        let (mut game, steps) = (Game::new(), Counter::default());
        game.per_frame(&game.spawner(), us(5));
        let (clock, count, spawned, awaited) =
            (game.clock.clone(), steps.clone(), below(1), below(3));
        let _task = game.spawner().with_name("upload").spawn(async move {
            loop {
                yield_if_needed().await;
                clock.advance(step);
                count.add();
            }
        });
        (0..30).for_each(|_| drop(game.frame_with(ms(1))));
        steps.take();

        let expected = format!(
            "; held back: \"upload\" (spawned at {spawned}) expects {shown} after {awaited}"
        );
        let mut total = 0;
        for _ in 0..90 {
            let (line, taken) = (game.frame_with(ms(1)).to_string(), steps.take());
            assert!(taken > 0 || line.contains(&expected), "{line}");
            total += taken;
        }
        assert!(total >= 10, "{total} steps");
    }
}

#[test]
fn the_report_names_a_task_that_is_held_back_before_its_first_step() {
    let mut game = Game::new();
    game.per_frame(&game.spawner(), us(5));
    let spawned = below(3);
    for _ in 0..100 {
        let clock = game.clock.clone();
        game.spawn(async move { clock.advance(us(1_100)) }).detach();
    }
    let lines: Vec<_> = (0..90).map(|_| game.frame_with(ms(1)).to_string()).collect();
    let expected =
        format!("held back: unnamed (spawned at {spawned}) expects 1.10ms after {spawned}");
    assert!(lines.iter().filter(|line| line.contains(&expected)).count() >= 70, "{lines:#?}");
}

#[test]
fn a_report_with_nothing_left_over_names_nothing_as_held_back() {
    let mut game = Game::new();
    game.per_frame(&game.spawner(), us(5));
    let task = game.spawn(game.work(3, ms(3)));
    game.frames_until(50, || task.is_finished());
    let line = game.frame().to_string();
    assert!(!line.contains("held back"), "{line}");
}
