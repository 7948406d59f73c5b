//! `for_each_paced`, which checks the budget once for a batch of items.

use std::time::Duration;

use framewise::{FrameReport, Task, for_each_paced, timeout, yield_frame};
use futures::future::{FusedFuture, join_all};

use crate::support::{BUDGET, Counter, Game, Log, ms, us};

const fn ns(nanos: u64) -> Duration {
    Duration::from_nanos(nanos)
}

/// Spawns a loop over `count` items, each of which moves the clock by `cost` of its index.
fn visit(game: &Game, count: u64, cost: impl Fn(u64) -> Duration + 'static) -> (Task<()>, Counter) {
    let (clock, visited) = (game.clock.clone(), Counter::default());
    let counter = visited.clone();
    let task = game.spawn(for_each_paced(0..count, move |item| {
        assert_eq!(item, counter.get() as u64);
        counter.add();
        clock.advance(cost(item));
    }));
    (task, visited)
}

fn finish(game: &mut Game, task: &Task<()>) -> Vec<FrameReport> {
    let reports: Vec<_> =
        (0..1_000).map_while(|_| (!task.is_finished()).then(|| game.frame())).collect();
    assert!(task.is_finished() && game.failures.len() == 0);
    reports
}

#[test]
fn items_of_any_one_cost_fill_frames_and_keep_the_deadline() {
    for (count, cost) in [(2_000_000, ns(5)), (300_000, ns(37)), (3_000, us(3)), (50, us(200))] {
        let mut game = Game::new();
        let (task, visited) = visit(&game, count, move |_| cost);
        let reports = finish(&mut game, &task);
        assert_eq!(visited.get() as u64, count);
        assert!(reports.iter().all(|report| report.overrun.is_zero()), "{cost:?}");
        let full = &reports[..reports.len() - 1];
        assert!(full.len() >= 4, "{cost:?}");
        assert!(full.iter().all(|report| report.elapsed >= BUDGET - us(10)), "{cost:?}");
    }
}

#[test]
fn the_first_batch_is_one_item() {
    let mut game = Game::new();
    let (_task, visited) = visit(&game, 100, |_| ms(3));
    for frame in 1..=3 {
        game.frame();
        assert_eq!(visited.get(), frame);
    }
}

#[test]
fn it_shares_the_frame_with_a_grinder() {
    let mut game = Game::new();
    let (_task, visited) = visit(&game, u64::MAX, |_| ns(100));
    let steps = game.grinder(&game.spawner(), us(10));
    game.frames(20);
    let share = visited.get() as f64 / (visited.get() + 100 * steps.get()) as f64;
    assert!((0.45..0.55).contains(&share), "{share}");
}

#[test]
fn a_sudden_rise_in_cost_makes_one_frame_late_by_one_batch_at_most() {
    for (before, batch) in [(ns(0), 1_024), (ns(40), 100)] {
        let mut game = Game::new();
        let (task, _) = visit(&game, 53_000, move |n| if n < 50_000 { before } else { us(20) });
        let overruns = finish(&mut game, &task).into_iter().map(|report| report.overrun);
        let late: Vec<_> = overruns.filter(|overrun| !overrun.is_zero()).collect();
        assert!(late.len() <= 1 && late.iter().all(|&by| by <= us(20) * batch), "{late:?}");
    }
}

#[test]
fn on_a_clock_of_whole_milliseconds_a_frame_is_late_by_less_than_one_of_them() {
    for cost in [1, 7, 50, 130, 200, 450] {
        let mut game = Game::new();
        let shown = move |items: u64| ms(items * cost / 1_000);
        let (_task, visited) = visit(&game, u64::MAX, move |n| shown(n + 1) - shown(n));
        let mut before = 0;
        for _ in 0..100 {
            game.frame();
            let work = us(cost) * (visited.get() - before) as u32;
            assert!(!work.is_zero() && work <= BUDGET + ms(1), "{work:?} of {cost} µs items");
            before = visited.get();
        }
    }
}

#[test]
fn free_items_and_no_items_end_in_one_frame() {
    for count in [0, 1, 100_000] {
        let mut game = Game::new();
        let (task, visited) = visit(&game, count, |_| Duration::ZERO);
        assert_eq!((finish(&mut game, &task).len(), visited.get() as u64), (1, count));
    }
}

#[test]
fn the_first_item_waits_for_the_budget() {
    let (mut game, seen) = (Game::new(), Log::default());
    let (clock, log) = (game.clock.clone(), seen.clone());
    let _task = game.spawn(async move {
        clock.advance(BUDGET);
        for_each_paced([1], |item| log.push(item)).await;
    });
    game.frame();
    assert_eq!(seen.len(), 0);
    game.frame();
    assert_eq!(seen.take(), [1]);
}

#[test]
fn dropping_it_leaves_every_unvisited_item_in_the_iterator() {
    let mut game = Game::new();
    let clock = game.clock.clone();
    let (visited, next) = game.block_on(async move {
        let (mut items, mut visited) = (0.., 0);
        let all = for_each_paced(&mut items, |_| {
            clock.advance(ns(300));
            visited += 1;
        });
        assert!(timeout(ms(40), all).await.is_err());
        (visited, items.next())
    });
    assert!(visited > 0);
    assert_eq!(next, Some(visited));
}

#[test]
fn it_asks_for_no_item_after_the_last() {
    let mut answers = [Some(1), None, Some(2)].into_iter();
    let mut seen = Vec::new();
    Game::new().block_on(async {
        let items = std::iter::from_fn(|| answers.next().flatten());
        let mut all = for_each_paced(items, |item| seen.push(item));
        assert!(!all.is_terminated());
        (&mut all).await;
        assert!(all.is_terminated());
        yield_frame().await;
        all.await;
    });
    assert_eq!(seen, [1]);
}

#[test]
fn many_loops_in_one_task_keep_the_deadline() {
    let (mut game, visited) = (Game::new(), Counter::default());
    let (clock, counter) = (game.clock.clone(), visited.clone());
    let task = game.spawn(async move {
        let each = |_| {
            clock.advance(us(50));
            counter.add();
        };
        join_all((0..40).map(|_| for_each_paced(0..20, each))).await;
    });
    assert!(finish(&mut game, &task).iter().all(|report| report.overrun.is_zero()));
    assert_eq!(visited.get(), 800);
}
