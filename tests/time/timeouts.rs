//! A timeout ends a wait, but prefers any result that is ready.

use std::future::pending;

use framewise::{Priority, Task, sleep, spawn_blocking, timeout, yield_if_needed};
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::join_all;

use crate::support::{Game, PERIOD, ms, us};
use crate::workers::{let_worker_finish, occupy_worker};

/// Plays until the tasks have ended, and returns how many of them timed out.
fn count_timed_out(game: &mut Game, tasks: Vec<Task<bool>>) -> usize {
    game.block_on(join_all(tasks)).into_iter().filter(|late| *late.as_ref().unwrap()).count()
}

#[test]
fn it_ends_at_its_time_and_cancels_the_task_that_it_was_given() {
    let mut game = Game::new();
    let mut limited = game.spawn(timeout(PERIOD * 2, game.spawn(pending::<()>())));
    game.frames(2);
    assert!(!limited.is_finished());
    game.frame();
    assert_eq!(limited.try_take().unwrap().unwrap().unwrap_err().to_string(), "timed out");
    assert!(game.tasks().is_empty());
}

#[test]
fn a_ready_result_beats_a_limit_of_zero() {
    let mut game = Game::new();
    assert_eq!(game.block_on(timeout(ms(0), async { 7 })), Ok(7));
    assert!(game.block_on(timeout(ms(0), pending::<()>())).is_err());
}

#[test]
fn a_result_that_comes_in_the_same_frame_as_the_limit_wins() {
    let mut game = Game::new();
    let (sender, receiver) = oneshot::channel();
    let mut message = game.spawn(timeout(ms(100), receiver));
    let mut timer = game.spawn(timeout(ms(100), sleep(ms(50))));
    game.frame();
    game.clock.advance(ms(1_000));
    sender.send(7).unwrap();
    game.frame();
    assert_eq!(message.try_take().unwrap().unwrap(), Ok(Ok(7)));
    assert_eq!(timer.try_take().unwrap().unwrap(), Ok(()));
}

#[test]
fn finished_tasks_that_the_budget_holds_back_do_not_time_out() {
    for branches in [10, 200] {
        let mut game = Game::new();
        let results: Vec<_> = (0..branches).map(|_| game.spawn(sleep(ms(1)))).collect();
        let clock = game.clock.clone();
        let apply = |result| async {
            let outcome = timeout(ms(4), result).await;
            clock.advance(us(900));
            outcome.is_ok()
        };
        game.set_frame_delta(Some(ms(2)));
        let outcomes = game.block_on(join_all(results.into_iter().map(apply)));
        assert_eq!(outcomes, vec![true; branches]);
    }
}

#[test]
fn timers_that_the_budget_holds_back_do_not_time_out() {
    for (branches, work_is_inside) in [(20, false), (50, false), (20, true), (50, true)] {
        let mut game = Game::new();
        let [inside, after] = if work_is_inside { [us(900), us(0)] } else { [us(0), us(900)] };
        let branch = |_| {
            let clock = game.clock.clone();
            async move {
                let wait = sleep(ms(1)).map(|()| clock.advance(inside));
                let outcome = timeout(PERIOD * 2, wait).await;
                clock.advance(after);
                outcome.is_ok()
            }
        };
        let mut task = game.spawn(join_all((0..branches).map(branch)));
        game.frames(60);
        let on_time = task.try_take().unwrap().unwrap().into_iter().filter(|&ok| ok).count();
        assert_eq!(on_time, branches, "with the work inside: {work_is_inside}");
    }
}

#[test]
fn finished_jobs_whose_results_the_budget_holds_back_do_not_time_out() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let occupied = occupy_worker(&game);
    // Later tasks have shorter limits, so timers and results come in opposite orders.
    let load = |n: u64| {
        let clock = game.clock.clone();
        game.spawn(async move {
            let late = timeout(ms(1_000 - n), spawn_blocking(|| ())).await.is_err();
            clock.advance(us(100));
            late
        })
    };
    let tasks = (0..200).map(load).collect();
    game.frame();
    drop(occupied);
    let_worker_finish(&game);
    game.clock.advance(ms(1_000));
    assert_eq!(count_timed_out(&mut game, tasks), 0);
}

#[test]
fn a_held_result_that_is_dropped_does_not_stop_the_timer() {
    use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
    let mut game = Game::with(|builder| builder.external_pool(|work| work()));
    let limited = timeout(std::time::Duration::ZERO, async {
        // The job has run, but no tick has taken its reply.
        assert!(framewise::spawn_blocking(|| ()).now_or_never().is_none());
        std::future::pending::<()>().await;
    });
    let mut task = game.spawn(FuturesUnordered::from_iter([limited]).collect::<Vec<_>>());
    game.frames(2);
    assert!(task.try_take().unwrap().unwrap()[0].is_err());
}

#[test]
fn a_steady_supply_of_results_does_not_hold_a_timeout_off() {
    use futures::{StreamExt, stream};
    let mut game = Game::new();
    let clock = game.clock.clone();
    let results =
        stream::repeat(()).map(|()| framewise::spawn_blocking(|| ())).buffer_unordered(16);
    let mut task =
        game.spawn(timeout(ms(100), results.map(move |()| clock.advance(us(500))).count()));
    game.frames(20);
    assert!(task.try_take().unwrap().unwrap().is_err());
}

#[test]
fn a_timeout_of_zero_ends_though_timers_inside_it_keep_coming_due() {
    let mut game = Game::with(|builder| builder.overdue_after(2));
    let busy = async {
        loop {
            yield_if_needed().await;
        }
    };
    let sleepy = async {
        loop {
            sleep(ms(1)).await;
        }
    };
    let task = game.spawn(timeout(ms(0), futures::future::join(sleepy, busy)));
    game.grinder(&game.at(Priority::High), us(100));
    game.frames_until(30, || task.is_finished());
}
