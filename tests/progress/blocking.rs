//! `flush` and `block_on` finish what they can, without dawdling and without hanging.

use std::time::Duration;

use framewise::{spawn, spawn_blocking};

use crate::support::*;

/// A task that spawns `fan` more like itself, until `links` have been followed.
#[expect(
    clippy::manual_async_fn,
    reason = "an `async fn` that spawns itself has no `'static` bound"
)]
fn chain(links: usize, fan: usize, turns: Counter) -> impl Future<Output = ()> + 'static {
    async move {
        turns.add();
        if links > 1 {
            (0..fan).for_each(|_| spawn(chain(links - 1, fan, turns.clone())).detach());
        }
    }
}

#[test]
fn a_flush_finishes_a_long_chain_of_tasks_that_each_spawn_the_next() {
    for links in [17, 1_000, 4_000] {
        let (mut game, turns) = (Game::new(), Counter::default());
        game.spawn(chain(links, 1, turns.clone())).detach();
        game.flush();
        assert_eq!((turns.get(), game.tasks().len()), (links, 0));
    }
}

#[test]
fn a_flush_finishes_a_task_that_awaits_many_others_in_turn() {
    for (children, with_jobs) in [(9, false), (1_000, false), (2_000, false), (1_000, true)] {
        let mut game = Game::new();
        let mut loader = game.spawn(async move {
            let mut sum = 0;
            for _ in 0..children {
                let child = async move { if with_jobs { spawn_blocking(|| 1).await } else { 1 } };
                sum += spawn(child).await.unwrap();
            }
            sum
        });
        assert!(game.executor.flush_until(game.clock.now() + ms(1)));
        assert_eq!(loader.try_take().map(Result::unwrap), Some(children), "jobs: {with_jobs}");
    }
}

#[test]
fn tasks_that_spawn_without_end_cannot_hold_a_flush_up() {
    for (roots, fan) in [(1, 1), (100, 1), (1, 2)] {
        let (mut game, turns) = (Game::new(), Counter::default());
        (0..roots).for_each(|_| game.spawn(chain(usize::MAX, fan, turns.clone())).detach());
        game.flush();
        let within_16_links: usize = (0..=16).map(|link| roots * fan.pow(link)).sum();
        assert!(turns.get() <= within_16_links + 4_096, "{roots} that spawn {fan}: {turns:?}");
        assert!(turns.get() >= 4_096, "{roots} that spawn {fan}: {turns:?}");
    }
}

#[test]
fn each_flush_has_its_own_allowance_of_turns() {
    let mut game = Game::new();
    for _ in 0..3 {
        let turns = Counter::default();
        game.spawn(chain(3_000, 1, turns.clone())).detach();
        game.flush();
        assert_eq!(turns.get(), 3_000);
    }
}

fn time_to_load(step: Duration, system: Option<Duration>) -> Duration {
    let mut game = Game::new();
    let updates = system.map(|cost| game.per_frame(&game.spawner(), cost));
    let (start, load) = (game.clock.now(), game.work(100, step));
    game.block_on(load);
    assert!(updates.is_none_or(|updates| updates.get() >= 25), "frames stood still");
    game.clock.now() - start
}

#[test]
fn block_on_runs_a_step_that_is_held_back_instead_of_sleeping() {
    for step in [ms(5), ms(9), ms(17), ms(20), ms(100)] {
        for system in [us(1), us(500)] {
            let (alone, beside) = (time_to_load(step, None), time_to_load(step, Some(system)));
            assert!(beside <= alone * 3 / 2, "{step:?}, {system:?}: {beside:?}, not {alone:?}");
        }
    }
}
