//! `run_phase` gives one turn to each task that waits for the phase, and runs nothing else.

use std::time::Duration;

use framewise::{Phase, Priority, Spawner, current_frame, sleep, spawn, yield_frame};
use futures::future::join_all;
use futures::{FutureExt, join};

use crate::run;
use crate::support::*;

/// Spawns a script with a step of `cost` in each run of `phase`, and logs what its waits give.
#[track_caller]
fn waiter(game: &Game, spawner: &Spawner, phase: &Phase, cost: Duration) -> Log<u64> {
    let (clock, phase, counts) = (game.clock.clone(), phase.clone(), Log::default());
    let log = counts.clone();
    let script = async move {
        loop {
            log.push(phase.wait().await);
            clock.advance(cost);
        }
    };
    spawner.spawn(script).detach();
    counts
}

#[test]
fn each_script_resumes_once_a_run_in_its_own_phase_and_nothing_else_runs_there() {
    for scripts in [1, 100] {
        let (mut game, physics, late) = (Game::new(), Phase::new(), Phase::default());
        let [movers, cameras] = [&physics, &late].map(|phase| {
            Vec::from_iter((0..scripts).map(|_| waiter(&game, &game.spawner(), phase, us(2))))
        });
        let resumed =
            |logs: &[Log<u64>], counts: &[u64]| logs.iter().all(|log| log.take() == counts);
        let grinder = game.grinder(&game.at(Priority::Normal), us(100));
        let system = game.per_frame(&game.at(Priority::Critical), us(1));
        for frame in 1..=40 {
            assert_eq!(game.frame().frame, frame);
            assert!(resumed(&movers, &[]) && resumed(&cameras, &[]));
            assert!(grinder.take() >= 19 && system.take() == 1);
            for _ in 0..frame % 4 {
                let report = run(&mut game, &physics, ms(1));
                assert_eq!((report.frame, report.polls), (frame, scripts));
                assert!(resumed(&movers, &[1]) && resumed(&cameras, &[]));
            }
            run(&mut game, &late, ms(1));
            assert!(resumed(&movers, &[]) && resumed(&cameras, &[1]));
            assert_eq!((grinder.take(), system.take()), (0, 0));
        }
    }
}

#[test]
fn runs_move_neither_frames_nor_timers() {
    let (mut game, physics) = (Game::new(), Phase::new());
    game.set_frame_delta(Some(PERIOD));
    let (sleeper, framed) = (game.spawn(sleep(PERIOD * 5)), game.spawn(yield_frame()));
    let phase = physics.clone();
    let mut script = game.spawn(async move {
        let before = current_frame();
        phase.wait().await;
        (current_frame().index - before.index, current_frame().time - before.time)
    });
    game.frame();
    for _ in 0..20 {
        run(&mut game, &physics, ms(1));
        game.clock.advance(PERIOD);
    }
    assert_eq!(script.try_take().unwrap().unwrap(), (0, Duration::ZERO));
    assert!(!framed.is_finished());
    assert_eq!(game.frames_until(10, || sleeper.is_finished()), 5);
}

#[test]
fn a_wait_ends_in_no_other_kind_of_tick_even_after_it_was_left_over() {
    let (mut game, physics) = (Game::new(), Phase::new());
    let counts = waiter(&game, &game.at(Priority::High), &physics, us(10));
    game.frame();
    assert!(run(&mut game, &physics, Duration::ZERO).deferred > 0);
    game.frames(30);
    game.frame_with(Duration::MAX);
    game.executor.resume_until(game.clock.now() + ms(1));
    game.flush();
    assert_eq!(run(&mut game, &Phase::new(), ms(1)).polls, 0);
    assert_eq!(counts.len(), 0);
    run(&mut game, &physics, ms(1));
    assert_eq!(counts.take(), [2]);
}

#[test]
fn runs_are_counted_from_the_first_poll() {
    let (mut game, physics) = (Game::new(), Phase::new());
    let mut task = game.spawn(physics.wait());
    (0..3).for_each(|_| assert_eq!(run(&mut game, &physics, ms(1)).polls, 0));
    game.frame();
    run(&mut game, &physics, ms(1));
    assert_eq!(task.try_take().unwrap().unwrap(), 1);
}

#[test]
fn waiters_go_by_priority_and_critical_ones_whatever_the_time() {
    use Priority::*;
    let (mut game, physics, order) = (Game::new(), Phase::new(), Log::default());
    let tasks = [Low, Normal, Critical, High, Normal, Critical].into_iter().enumerate();
    let tasks = Vec::from_iter(tasks.map(|(index, priority)| {
        let (phase, order) = (physics.clone(), order.clone());
        game.at(priority).spawn(async move {
            loop {
                phase.wait().await;
                order.push(index);
            }
        })
    }));
    game.frame();
    run(&mut game, &physics, ms(1));
    assert_eq!(order.take(), [2, 5, 3, 1, 4, 0]);
    tasks[0].set_priority(Critical);
    tasks[5].set_priority(Low);
    run(&mut game, &physics, Duration::ZERO);
    let mut late = order.take();
    late.sort_unstable();
    assert_eq!(late, [0, 2]);
}

#[test]
fn waiters_beyond_the_budget_rotate_and_their_counts_add_up_to_the_runs() {
    for (waiters, cost, budget) in [(20, 100, 500), (400, 10, 1_000), (12, 300, 1_000)] {
        let (mut game, physics) = (Game::new(), Phase::new());
        let logs = Vec::from_iter(
            (0..waiters).map(|_| waiter(&game, &game.spawner(), &physics, us(cost))),
        );
        let mut counted = vec![0; waiters];
        game.frame();
        for runs in 1..=60 {
            assert_eq!(run(&mut game, &physics, us(budget)).overrun, Duration::ZERO);
            for (log, counted) in logs.iter().zip(&mut counted) {
                for count in log.take() {
                    *counted += count;
                    assert_eq!(*counted, runs);
                }
                assert!(runs - *counted < 5, "{waiters} of {cost}: none since run {counted}");
            }
            game.frame();
        }
    }
}

#[test]
fn a_waiter_larger_than_the_budget_is_not_shut_out_and_alone_makes_runs_late() {
    for priority in [Priority::Normal, Priority::Low] {
        let (mut game, physics) = (Game::new(), Phase::new());
        let small =
            Vec::from_iter((0..20).map(|_| waiter(&game, &game.spawner(), &physics, us(100))));
        let large = waiter(&game, &game.at(priority), &physics, us(800));
        game.frame();
        let mut turns = 0;
        // With no frame between them, only the runs can make it overdue.
        for _ in 0..200 {
            let (report, ran) = (run(&mut game, &physics, us(500)), large.take().len());
            assert!(report.overrun.is_zero() || ran == 1, "{priority:?}: {report}");
            turns += ran;
        }
        assert!(turns >= 12, "{priority:?}: {turns} turns");
        assert!(small.iter().all(|log| log.len() >= 30), "{priority:?}: {small:?}");
    }
}

#[test]
fn long_work_that_begins_in_a_phase_gets_a_slice_there_and_goes_on_in_frames() {
    let (mut game, physics) = (Game::new(), Phase::new());
    let work = game.work(200, us(50));
    let task = game.spawn(physics.wait().then(|_| work));
    let other = waiter(&game, &game.spawner(), &physics, us(10));
    game.frame();
    let report = run(&mut game, &physics, ms(1));
    assert!((us(200)..=us(310)).contains(&report.elapsed), "{report}");
    assert_eq!(run(&mut game, &physics, ms(1)).elapsed, us(10));
    assert_eq!(other.take(), [1, 1]);
    assert_eq!(game.frames_until(10, || task.is_finished()), 5);
}

#[test]
fn a_task_that_a_phase_spawns_starts_in_the_next_ordinary_tick() {
    let (mut game, physics, started) = (Game::new(), Phase::new(), Counter::default());
    let count = started.clone();
    let _task = game.spawn(physics.wait().map(|_| spawn(async move { count.add() }).detach()));
    game.frame();
    assert_eq!((run(&mut game, &physics, ms(1)).polls, started.get()), (1, 0));
    game.frame();
    assert_eq!(started.get(), 1);
}

#[test]
fn a_phase_wait_and_a_grinding_sibling_do_not_hold_each_other_up() {
    for (step, at_least) in [(us(100), 1_900), (us(1_500), 120)] {
        let (mut game, physics, moves) = (Game::new(), Phase::new(), Counter::default());
        let (phase, count) = (physics.clone(), moves.clone());
        let grind = game.work(usize::MAX, step);
        let _task = game.spawn(async move {
            let follow = async {
                loop {
                    phase.wait().await;
                    count.add();
                }
            };
            join!(grind, follow);
        });
        for frame in 0..100 {
            game.frame();
            if frame % 2 == 0 {
                run(&mut game, &physics, BUDGET);
                assert_eq!(moves.take(), 1, "{step:?}, frame {frame}");
            }
        }
        assert!(game.tasks()[0].busy() >= step * at_least * 4 / 5, "{}", game.tasks()[0]);
    }
}

#[test]
fn every_branch_that_waits_goes_on_in_the_tasks_one_turn() {
    // `join_all` gives each branch its own waker once there are more than 30.
    for branches in [3, 40] {
        let (mut game, physics) = (Game::new(), Phase::new());
        let mut task = game.spawn(join_all((0..branches).map(|_| physics.wait())));
        game.frames(2);
        assert_eq!(run(&mut game, &physics, ms(1)).polls, 1);
        assert_eq!(task.try_take().unwrap().unwrap(), vec![1; branches]);
    }
}

#[test]
fn a_paused_waiter_misses_runs_and_a_cancelled_one_gets_none() {
    let (mut game, physics) = (Game::new(), Phase::new());
    let (paused, doomed) = (game.group(), game.group());
    let logs = [&paused, &doomed].map(|group| waiter(&game, &group.spawner(), &physics, us(1)));
    game.frame();
    paused.pause();
    doomed.cancel();
    (0..3).for_each(|_| drop(run(&mut game, &physics, ms(1))));
    paused.resume();
    game.frame();
    assert!(logs[0].len() == 0 && doomed.is_empty());
    run(&mut game, &physics, ms(1));
    assert_eq!(logs.map(|log| log.take()), [vec![4], vec![]]);
}

#[test]
fn a_wait_that_was_dropped_earns_no_turn() {
    let (mut game, physics) = (Game::new(), Phase::new());
    let wait = physics.wait();
    let _task = game.spawn(async move {
        assert!(wait.now_or_never().is_none());
        std::future::pending::<()>().await;
    });
    game.frame();
    assert_eq!(run(&mut game, &physics, ms(1)).polls, 0);
}

/// Runs a 1 ms phase 200 times for one task whose branches wait for it and then cost `steps`. Gives
/// how often each branch went on, and how many runs were late.
fn run_branches(steps: &[Duration]) -> (Vec<usize>, usize) {
    let (mut game, phase) = (Game::new(), Phase::new());
    let turns: Vec<_> = steps.iter().map(|_| Counter::default()).collect();
    let branches = steps.iter().zip(&turns).map(|(&step, turns)| {
        let (phase, clock, turns) = (phase.clone(), game.clock.clone(), turns.clone());
        async move {
            loop {
                // The cost of a step is learned by its line.
                if step > ms(1) {
                    phase.wait().await;
                } else {
                    let _runs = phase.wait().await;
                }
                clock.advance(step);
                turns.add();
            }
        }
    });
    let _task = game.spawn(join_all(branches));
    let late = (0..200).filter(|_| {
        game.frame();
        let deadline = game.clock.now() + ms(1);
        !game.run_phase(&phase, deadline).overrun.is_zero()
    });
    let late = late.count();
    (turns.iter().map(Counter::get).collect(), late)
}

#[test]
fn branches_of_one_task_that_do_not_all_fit_take_turns() {
    for branches in [4, 5, 10, 40, 100] {
        let (turns, late) = run_branches(&vec![us(300); branches]);
        let rounds = 200 / branches.div_ceil(3);
        assert!(turns.iter().all(|&turns| turns >= rounds), "{turns:?}");
        assert_eq!(late, 0, "{branches}");
    }
}

#[test]
fn an_oversized_branch_and_a_small_one_do_not_shut_each_other_out() {
    for (steps, large) in [([us(10), ms(3)], 1), ([ms(3), us(10)], 0)] {
        let (turns, late) = run_branches(&steps);
        assert!(turns.iter().all(|&turns| turns >= 200 / 10), "{turns:?}");
        assert_eq!(late, turns[large]);
    }
}

#[test]
fn long_turns_in_a_phase_do_not_cost_a_task_its_other_turns() {
    let (mut game, physics) = (Game::new(), Phase::new());
    let (phase, clock, work) = (physics.clone(), game.clock.clone(), game.work(20, us(100)));
    let follow = async move {
        loop {
            phase.wait().await;
            clock.advance(us(900));
        }
    };
    let task = game.spawn(futures::future::select(Box::pin(follow), Box::pin(work)).map(drop));
    game.grinder(&game.spawner(), us(100));
    for _ in 0..60 {
        game.frame_with(us(100));
        run(&mut game, &physics, ms(1));
    }
    assert!(task.is_finished());
}

#[test]
fn a_wait_inside_a_timeout_is_not_shut_out_by_a_sibling_when_runs_have_no_time() {
    let (mut game, physics) = (Game::new(), Phase::new());
    let (phase, once) = (physics.clone(), framewise::timeout(Duration::MAX, physics.wait()));
    let follow = async move {
        loop {
            phase.wait().await;
        }
    };
    let task = game.spawn(futures::future::select(Box::pin(follow), Box::pin(once)).map(drop));
    for _ in 0..45 {
        game.frame();
        run(&mut game, &physics, Duration::ZERO);
    }
    assert!(task.is_finished());
}

#[test]
fn a_wait_inside_a_shared_future_outlives_the_task_that_began_it() {
    let (mut game, physics) = (Game::new(), Phase::new());
    let shared = physics.wait().shared();
    let first = game.spawn(shared.clone());
    game.frame();
    let mut second = game.spawn(shared);
    game.frame();
    drop(first);
    game.frame();
    let deadline = game.clock.now() + BUDGET;
    game.run_phase(&physics, deadline);
    assert_eq!(second.try_take().map(Result::ok), Some(Some(1)));
}

#[test]
fn an_overdue_step_that_would_have_fitted_is_not_followed_by_another_once_nobody_is_left() {
    let (mut game, phase) = (Game::with(|builder| builder.overdue_after(2)), Phase::new());
    let (clock, step, counts) = (game.clock.clone(), phase.clone(), Log::default());
    let log = counts.clone();
    let _script = game.spawn(async move {
        clock.advance(us(900));
        loop {
            log.push(step.wait().await);
        }
    });
    run(&mut game, &phase, ms(20));
    game.frame();
    for budget in [1, 0, 0, 0, 0, 0] {
        run(&mut game, &phase, us(budget));
    }
    assert_eq!(counts.take(), [3, 3]);
}
