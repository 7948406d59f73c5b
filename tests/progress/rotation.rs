//! The queues that are overdue take the frame's one overdue step in turn.

use std::time::Duration;

use framewise::{Phase, Priority, sleep, time_left, yield_frame, yield_now};
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::support::*;

/// A queue that waits alone has a step once in so many frames, by default.
const PATIENCE: usize = 9;

/// Only overdue steps run in these.
fn frames_without_time(game: &mut Game, count: usize) {
    (0..count).for_each(|_| drop(game.frame_with(Duration::ZERO)));
}

#[test]
fn a_priority_keeps_its_wait_when_its_work_moves_to_another_queue() {
    let mut game = Game::new();
    let sleeper = game.spawn(sleep(PERIOD * 4));
    game.frame();

    // The priority's wait begins with a new task, which leaves once the sleeper has woken.
    let new_task = game.spawn(async {});
    frames_without_time(&mut game, 6);
    new_task.set_priority(Priority::Low);
    frames_without_time(&mut game, PATIENCE - 6);
    assert!(sleeper.is_finished());
}

#[test]
fn a_task_that_changes_queues_does_not_keep_the_overdue_step() {
    let mut game = Game::with(|builder| builder.overdue_after(0));
    let system = game.per_frame(&game.at(Priority::High), us(10));
    let _wanderer = game.spawn(async {
        loop {
            yield_frame().await;
            sleep(ms(1)).await;
            yield_now().await;
        }
    });
    frames_without_time(&mut game, 60);
    assert!(system.get() >= 29, "{system:?}");
}

#[test]
fn a_stream_of_new_tasks_in_the_gaps_does_not_hide_that_a_grinder_gets_nothing() {
    let mut game = Game::new();
    let grinder = game.grinder(&game.spawner(), us(900));
    game.frame();
    // Whatever else runs, this leaves room for one of the new tasks and no more.
    let clock = game.clock.clone();
    let _system = game.at(Priority::High).spawn(async move {
        loop {
            clock.advance(time_left() - us(10));
            yield_frame().await;
        }
    });
    grinder.take();
    for _ in 0..10 * PATIENCE {
        let clock = game.clock.clone();
        game.spawn(async move { clock.advance(us(10)) }).detach();
        game.frame();
    }
    assert!(grinder.get() >= 9, "{grinder:?}");
}

#[test]
fn short_overdue_steps_under_a_share_make_way_for_long_ones() {
    let mut game = Game::new();
    let group = game.group();
    group.set_min_share(0.1);
    let short = game.grinder(&group.spawner(), us(1));
    let long = game.grinder(&game.spawner(), us(100));
    frames_without_time(&mut game, 10 * (PATIENCE + 1));
    assert!(short.get() >= 5 && long.get() >= 5, "{short:?} and {long:?}");
}

#[test]
fn a_group_that_lives_on_its_minimum_takes_no_overdue_step_from_those_in_debt() {
    let mut game = Game::new();
    let group = game.group();
    group.set_min_share(0.1);
    game.grinder(&group.spawner(), us(100));
    // Its long steps put it in debt to the group.
    let outsider = game.grinder(&game.spawner(), us(1_500));
    game.frames(3);

    group.set_min_share(1.0);
    outsider.take();
    game.frames(10 * (PATIENCE + 1));
    assert!(outsider.get() >= 9, "{outsider:?}");
}

#[test]
fn a_queue_beside_a_child_that_lives_on_its_minimum_gets_the_overdue_step() {
    let mut game = Game::new();
    let parent = game.group();
    let child = parent.spawner().group();
    parent.set_max_share(0.5);
    parent.set_max_share(1.0);
    child.set_min_share(1.0);
    game.grinder(&child.spawner(), us(100));
    let in_parent = game.grinder(&parent.spawner(), us(100));
    let outside = game.grinder(&game.spawner(), us(100));

    game.frames(20 * (PATIENCE + 2));
    assert!(in_parent.get() >= 10 && outside.get() >= 10, "{in_parent:?} and {outside:?}");
}

#[test]
fn a_task_with_two_phase_waits_does_not_keep_the_only_turn_of_each_run() {
    // The one turn is an overdue one, or an ordinary one that uses up the run.
    for budget in [us(0), us(1)] {
        let (mut game, physics) = (Game::new(), Phase::new());
        let body = |steps: &Counter| {
            let (phase, clock, steps) = (physics.clone(), game.clock.clone(), steps.clone());
            async move {
                loop {
                    phase.wait().await;
                    clock.advance(us(100));
                    steps.add();
                }
            }
        };
        let [left, right, alone] = [(); 3].map(|()| Counter::default());
        let pair = FuturesUnordered::from_iter([body(&left), body(&right)]).count();
        let _tasks = (game.spawn(pair), game.spawn(body(&alone)));
        game.frame();

        for _ in 0..10 * 3 * PATIENCE {
            frames_without_time(&mut game, 1);
            let deadline = game.clock.now() + budget;
            game.run_phase(&physics, deadline);
        }
        let steps = [left, right, alone].map(|steps| steps.get());
        assert!(steps.iter().all(|&steps| steps >= 5), "{steps:?} in runs of {budget:?}");
    }
}
