//! Within a priority, no kind of work shuts out another.

use framewise::{Priority, spawn_blocking};

use crate::support::*;
use crate::workers::on_shelf;

#[test]
fn a_light_system_keeps_running_beside_a_flood_of_costly_results() {
    for (jobs, upload, each_frame) in
        [(2_000, 400, 30), (2_000, 400, 2_000), (5_000, 50, 100), (500, 1_500, 8)]
    {
        let (mut game, shelf) = on_shelf();
        let (updates, uploads) = (game.per_frame(&game.spawner(), us(5)), Counter::default());
        for _ in 0..jobs {
            let (clock, uploads) = (game.clock.clone(), uploads.clone());
            let chunk = async move {
                spawn_blocking(|| ()).await;
                clock.advance(us(upload));
                uploads.add();
            };
            game.spawn(chunk).detach();
        }
        game.frame();
        updates.take();
        let (mut queue, mut reports) = (shelf.take().into_iter(), Vec::new());
        while uploads.get() < jobs {
            queue.by_ref().take(each_frame).for_each(|work| work());
            reports.push(game.frame());
            assert!(reports.len() <= 600, "{jobs} of {upload}: only {uploads:?}");
        }
        let (updates, frames) = (updates.get(), reports.len());
        assert!(updates * 100 >= frames * 95, "{jobs} of {upload}: {updates} in {frames} frames");
        assert!(late(&reports) <= 0.01, "{jobs} of {upload}: {}", late(&reports));
    }
}

#[test]
fn large_steps_do_not_win_a_task_more_than_twice_its_share() {
    for (others, step) in [(30, 1_900), (30, 1_500), (10, 1_500), (10, 900), (3, 900), (60, 1_000)]
    {
        let mut game = Game::new();
        let large = game.grinder(&game.spawner(), us(step));
        let small: Vec<_> = (0..others).map(|_| game.grinder(&game.spawner(), us(10))).collect();
        let reports = game.frames(1_000);
        let each = small.iter().map(Counter::get).sum::<usize>() as f64 * 10.0 / f64::from(others);
        let ratio = (large.get() as u64 * step) as f64 / each;
        assert!((0.5..=2.0).contains(&ratio), "{step} among {others}: {ratio} times their share");
        assert!(late(&reports) <= 0.01, "{step} among {others}: {}", late(&reports));
    }
}

#[test]
fn systems_that_nearly_fill_the_frame_leave_a_grinder_a_share() {
    let loads = [(7, 240), (8, 240), (9, 240), (20, 240), (8, 250), (39, 50), (40, 50), (10, 195)];
    for (systems, cost) in loads {
        for step in [100, 300] {
            let mut game = Game::new();
            let updates: Vec<_> =
                (0..systems).map(|_| game.per_frame(&game.spawner(), us(cost))).collect();
            let grinder = game.grinder(&game.spawner(), us(step));
            let reports = game.frames(400);
            let share = (us(step) * grinder.get() as u32).div_duration_f64(BUDGET * 400);
            assert!(share >= 0.04, "steps of {step} beside {systems} of {cost}: {share}");
            assert!(
                updates.iter().all(|count| count.get() >= 50),
                "{systems} of {cost}: {updates:?}"
            );
            assert!(late(&reports) <= 0.01, "steps of {step} beside {systems} of {cost}");
        }
    }
}

#[test]
fn systems_that_nearly_fill_the_frame_let_a_new_task_finish() {
    for (systems, cost) in [(8, 240), (8, 250), (40, 50)] {
        let mut game = Game::new();
        (0..systems).for_each(|_| drop(game.per_frame(&game.spawner(), us(cost))));
        game.frames(20);
        // At 4% of the time, this takes 50 frames.
        let task = game.spawn(game.work(40, us(100)));
        game.frames_until(55, || task.is_finished());
    }
}

#[test]
fn a_long_step_is_paid_for_even_when_frames_end_with_every_task_held_back() {
    let mut game = Game::new();
    game.per_frame(&game.at(Priority::Critical), us(20));
    let grinders =
        [20, 1_000, 918, 400, 1_000].map(|cost| (cost, game.grinder(&game.spawner(), us(cost))));
    game.frames(400);
    let times = grinders.map(|(cost, steps)| cost * steps.get() as u64);
    assert!(times.iter().max().unwrap() <= &(times.iter().min().unwrap() * 2), "{times:?}");
}

#[test]
fn frames_in_which_a_task_was_paused_do_not_make_it_overdue() {
    let mut game = Game::with(|builder| builder.overdue_after(2));
    let group = game.group();
    let steps = game.grinder(&group.spawner(), us(100));
    group.pause();
    game.frame_with(us(0));
    game.frame();
    group.resume();
    game.frame_with(us(0));
    assert_eq!(steps.get(), 0);
}
