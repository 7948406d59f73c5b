//! Jobs from `spawn_job` with no workers, as on the web.

use std::sync::mpsc;
use std::time::Duration;

use framewise::Priority::{High, Low};
use framewise::{Job, Spawner, yield_if_needed};

use crate::support::{BUDGET, Game, late, ms, us, used};

/// A job of so many steps of 100 µs, and the number of each as it ends.
fn save(game: &Game, spawner: &Spawner, steps: u32) -> (Job<()>, mpsc::Receiver<u32>) {
    let (clock, (report, progress)) = (game.clock.clone(), mpsc::channel());
    let job = spawner.spawn_job(async move || {
        for step in 1..=steps {
            clock.advance(us(100));
            let _ = report.send(step);
            yield_if_needed().await;
        }
    });
    (job, progress)
}

#[test]
fn a_long_job_keeps_every_deadline_and_its_progress_moves_in_every_frame() {
    let mut game = Game::new();
    let ((job, progress), mut reports) = (save(&game, &game.at(Low), 3_000), Vec::new());
    while !job.is_finished() {
        reports.push(game.frame());
        assert!(progress.try_iter().count() > 0 || job.is_finished());
    }
    assert_eq!(late(&reports), 0.0);
    assert!(used(&reports) > 0.9, "{}", used(&reports));
}

#[test]
fn urgent_jobs_and_tasks_of_its_own_priority_are_not_held_up() {
    let mut game = Game::new();
    let (_save, _progress) = save(&game, &game.spawner(), 3_000);
    let (system, grinder) =
        (game.per_frame(&game.spawner(), us(50)), game.grinder(&game.spawner(), us(100)));
    for _ in 0..20 {
        let (mesh, _) = save(&game, &game.at(High), 5);
        game.frame();
        assert!(mesh.is_finished());
    }
    assert!(system.get() >= 19 && grinder.get() >= 100, "{system:?} {grinder:?}");
}

#[test]
fn with_an_endless_slice_each_job_ends_before_the_next_begins() {
    let mut game = Game::new();
    let in_order = game.spawner().with_time_slice(Duration::MAX);
    let [(first, _), (_second, progress)] = [100, 100].map(|steps| save(&game, &in_order, steps));
    while !first.is_finished() {
        assert_eq!(progress.try_iter().count(), 0);
        game.frame();
    }
}

#[test]
fn a_job_that_has_begun_follows_set_priority() {
    let mut game = Game::new();
    let (job, _) = save(&game, &game.at(Low), 100);
    game.frame();
    game.grinder(&game.spawner(), us(100));
    job.set_priority(High);
    game.frames_until(6, || job.is_finished());
}

#[test]
fn flush_until_keeps_its_deadline_and_says_when_the_job_is_done() {
    let mut game = Game::new();
    let (job, _) = save(&game, &game.spawner(), 190);
    game.frame();
    let mut calls = 0;
    loop {
        let deadline = game.clock.now() + BUDGET;
        let is_done = game.flush_until(deadline);
        assert!(game.clock.now() <= deadline && calls < 10);
        assert_eq!(is_done, job.is_finished());
        if is_done {
            break;
        }
        calls += 1;
        game.clock.advance(ms(14));
    }
}
