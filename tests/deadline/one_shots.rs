//! A batch of tasks that return at once keeps the same rules as any other work.

use std::rc::Rc;
use std::time::Duration;

use framewise::{Priority, Spawner, Task, yield_now};

use crate::support::*;

const STEP: Duration = Duration::from_nanos(250);

/// Spawns tasks from one line. Each takes a `STEP`, logs its number, and awaits what `then` gives.
fn batch<F: Future<Output = ()> + 'static>(
    (game, spawner): (&Game, &Spawner),
    count: usize,
    log: &Log<usize>,
    then: impl Fn(usize) -> F + 'static,
) -> Vec<Task<()>> {
    let then = Rc::new(then);
    let spawn = |number| {
        let (clock, log, then) = (game.clock.clone(), log.clone(), then.clone());
        spawner.spawn(async move {
            clock.advance(STEP);
            log.push(number);
            then(number).await;
        })
    };
    (0..count).map(spawn).collect()
}

#[test]
fn they_run_in_order_fill_each_frame_and_are_counted() {
    let (mut game, log) = (Game::new(), Log::default());
    let group = game.group();
    let tasks = batch((&game, &group.spawner()), 20_000, &log, |_| async {});
    tasks.into_iter().for_each(Task::detach);

    let reports = game.frames(3);
    let turns: Vec<_> = reports.iter().map(|report| (report.polls, report.elapsed)).collect();
    assert_eq!(turns, [(8_000, BUDGET), (8_000, BUDGET), (4_000, BUDGET / 2)]);
    assert!(log.take().into_iter().eq(0..20_000));
    assert_eq!((group.busy(), group.len()), (20_000 * STEP, 0));
}

#[test]
fn when_they_turn_large_they_are_reported_and_held_back() {
    let (mut game, log) = (Game::new(), Log::default());
    let clock = game.clock.clone();
    let _tasks = batch((&game, &game.spawner()), 120, &log, move |number| {
        clock.advance(if number < 100 { Duration::ZERO } else { us(900) });
        async {}
    });

    let reports = game.frames(10);
    assert_eq!((late(&reports), log.len()), (0.0, 120));
    assert_eq!(reports[0].slowest().unwrap().duration(), us(900) + STEP);
}

#[test]
fn their_outliers_are_forgotten_whatever_is_spawned_between_them() {
    for others in 0..4 {
        let mut game = Game::new();
        let spawn = |game: &Game, cost| {
            let clock = game.clock.clone();
            game.spawn(async move { clock.advance(cost) }).detach();
            (0..others).for_each(|_| game.spawn(async {}).detach());
        };
        (0..2).for_each(|_| spawn(&game, us(50)));
        (0..8_000).for_each(|_| spawn(&game, STEP));

        let reports = [(); 3].map(|()| game.frame_with(us(500)));
        assert_eq!(reports[2].elapsed, us(500), "with {others} others between");
    }
}

#[test]
fn a_larger_task_among_them_is_judged_by_its_own_cost() {
    let (mut game, log) = (Game::new(), Log::default());
    let large = |game: &Game| {
        let clock = game.clock.clone();
        game.spawn(async move { clock.advance(us(1_500)) })
    };
    let _earlier = [large(&game), large(&game)];
    game.frames(2);

    let _tasks = batch((&game, &game.spawner()), 4_000, &log, |_| async {});
    let large = large(&game);
    assert_eq!((game.frame().elapsed, large.is_finished()), (4_000 * STEP, false));
}

#[test]
fn what_one_of_them_changes_counts_before_the_next() {
    for change in ["spawn", "pause", "cancel"] {
        let (mut game, log) = (Game::new(), Log::default());
        let group = Rc::new(game.group());
        let (own, urgent, urgent_log) = (group.clone(), game.at(Priority::High), log.clone());
        let _tasks = batch((&game, &group.spawner()), 100, &log, move |number| {
            let log = urgent_log.clone();
            match change {
                _ if number != 50 => {}
                "spawn" => urgent.spawn(async move { log.push(1_000) }).detach(),
                "pause" => own.pause(),
                _ => own.cancel(),
            }
            async {}
        });

        game.frame();
        assert_eq!(log.take().get(51), (change == "spawn").then_some(&1_000), "{change}");
    }
}

#[test]
fn an_urgent_task_that_awaits_one_of_them_goes_on_before_the_next() {
    let (mut game, log) = (Game::new(), Log::default());
    let mut tasks = batch((&game, &game.spawner()), 100, &log, |_| async {});
    let (awaited, urgent_log) = (tasks.remove(50), log.clone());
    let _urgent = game.at(Priority::High).spawn(async move {
        awaited.await.unwrap();
        urgent_log.push(1_000);
    });

    game.frame();
    assert_eq!(log.take()[50..53], [50, 1_000, 51]);
}

#[test]
fn one_of_them_may_yield_or_panic() {
    let (mut game, log) = (Game::new(), Log::default());
    let mut tasks = batch((&game, &game.spawner()), 100, &log, |number| async move {
        assert!(number != 70, "a bad command");
        if number == 50 {
            yield_now().await;
        }
    });

    let report = game.frame();
    assert_eq!((report.polls, report.failures), (101, 1));
    let failed = (0..100).filter(|&number| tasks[number].try_take().unwrap().is_err());
    assert_eq!(failed.collect::<Vec<_>>(), [70]);
}
