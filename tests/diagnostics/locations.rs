//! Every location is a line of the user's, whatever lies between it and the executor.

use std::future::pending;

use framewise::{
    Spawner, frames, interval, paced, sleep, spawn, timeout, wait_until, yield_frame,
    yield_if_needed, yield_now,
};
use futures::future::{LocalBoxFuture, join_all};
use futures::stream::{self, FuturesUnordered};
use futures::task::LocalSpawnExt;
use futures::{FutureExt, StreamExt};

use crate::support::{Game, ms, us};
use crate::{below, place};

/// Pairs a future with the place of this call.
#[track_caller]
fn here(future: impl Future + 'static) -> (String, LocalBoxFuture<'static, ()>) {
    (below(0), future.map(drop).boxed_local())
}

#[test]
fn every_way_to_spawn_gives_the_callers_line() {
    let mut game = Game::new();
    let (spawner, group, remote) = (game.spawner(), game.group(), game.remote());
    let expected = [1, 2, 3, 4, 5, 6, 7, 9, 10].map(|n| n + line!());
    game.spawn(pending::<()>()).detach();
    spawner.spawn(pending::<()>()).detach();
    group.spawn_detached(pending());
    group.spawner().spawn(pending::<()>()).detach();
    game.spawner().spawn_local(pending()).unwrap();
    group.spawner().spawn_local(pending()).unwrap();
    remote.spawn(pending::<()>).detach();
    game.block_on(async {
        spawn(pending::<()>()).detach();
        Spawner::current().spawn_local(pending()).unwrap();
    });
    game.frame();

    let tasks = game.tasks();
    assert!(tasks.iter().all(|task| task.spawned_at().file() == file!()));
    assert!(tasks.iter().all(|task| task.waiting_at() == task.spawned_at()));
    assert_eq!(tasks.iter().map(|task| task.spawned_at().line()).collect::<Vec<_>>(), expected);
}

#[test]
fn a_waiting_task_points_at_its_wait_and_then_at_where_it_resumed() {
    let mut game = Game::new();
    let group = game.group();
    group.spawn_detached(sleep(ms(1_000)));
    let waits = [
        here(yield_frame()),
        here(sleep(ms(10))),
        here(interval(ms(10)).into_future()),
        here(frames().into_future()),
        here(wait_until(|| framewise::current_frame().index > 1)),
        here(timeout(ms(10), pending::<()>())),
        here(timeout(ms(1_000), sleep(ms(10)))),
        here(paced(frames()).into_future()),
        here(game.spawn(sleep(ms(10)))),
        here(group.join()),
        here(futures::future::join(yield_frame(), sleep(ms(10)))),
        here(futures::future::select(sleep(ms(10)), pending::<()>())),
        here(join_all((0..3).map(|_| yield_frame()))),
        here(join_all((0..50).map(|_| yield_frame()))),
        here(FuturesUnordered::from_iter([sleep(ms(10))]).count()),
        here(stream::iter([1, 2]).then(|_| yield_frame()).into_future()),
    ];
    let mut expected = Vec::new();
    for (place, wait) in waits {
        let then_foreign = wait.then(|()| pending::<()>());
        game.spawner().with_name(place.clone()).spawn(then_foreign).detach();
        expected.push(place);
    }
    // First at each wait, and then at another crate's, where the last known line has to do.
    for _ in 0..2 {
        game.frame();
        let tasks = game.tasks().into_iter().filter(|task| task.name().is_some());
        assert_eq!(tasks.map(|task| place(task.waiting_at())).collect::<Vec<_>>(), expected);
        group.cancel();
    }
}

#[test]
fn a_slow_step_is_traced_to_its_await_through_wrappers_and_combinators() {
    let waits = [
        here(yield_now()),
        here(yield_if_needed()),
        here(yield_frame()),
        here(timeout(ms(1), pending::<()>())),
        here(timeout(ms(1_000), async {})),
        here(timeout(ms(1_000), yield_frame())),
        here(paced(stream::iter([1])).into_future()),
        here(async { framewise::spawn_blocking(|| ()).await }),
        here(async { spawn(async {}).await }),
        here(join_all((0..50).map(|_| sleep(ms(1))))),
        here(FuturesUnordered::from_iter([yield_frame()]).count()),
    ];
    for (expected, wait) in waits {
        let mut game = Game::new();
        let clock = game.clock.clone();
        game.spawner().spawn_local(wait.map(move |()| clock.advance(us(500)))).unwrap();
        let reports = game.frames(2);
        let turns: Vec<_> = reports.iter().filter_map(|report| report.slowest()).collect();
        assert!(turns.iter().all(|turn| turn.spawned_at().file() == file!()));
        let slow = turns.iter().find(|turn| turn.duration() == us(500)).unwrap();
        assert_eq!(place(slow.resumed_at()), expected);
    }
}

#[test]
fn the_future_of_block_on_is_located_at_that_call() {
    let mut game = Game::new();
    game.start_recording(1 << 16);
    let expected = below(1);
    game.block_on(async {});
    let mut json = Vec::new();
    game.write_trace(&mut json).unwrap();
    let trace: serde_json::Value = serde_json::from_slice(&json).unwrap();
    let turns = trace["traceEvents"].as_array().unwrap().iter().filter(|e| e["cat"] == "turn");
    let places: Vec<_> = turns.map(|turn| &turn["args"]["spawned_at"]).collect();
    assert!(!places.is_empty() && places.iter().all(|&place| *place == expected), "{places:?}");
}
