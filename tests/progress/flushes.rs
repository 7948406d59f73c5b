//! A flush loses no result and no wake of a task whose other branch grinds.

use std::future::{pending, poll_fn};
use std::task::{Poll, Waker};
use std::time::Duration;

use framewise::{Priority, spawn_blocking, yield_now};
use futures::future::select;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use crate::support::*;
use crate::workers::on_shelf;

/// An endless branch, and the count of its steps.
fn grind(game: &Game, step: Duration) -> (impl Future<Output = ()> + use<>, Counter) {
    let (clock, steps) = (game.clock.clone(), Counter::default());
    let count = steps.clone();
    let branch = async move {
        loop {
            yield_now().await;
            clock.advance(step);
            count.add();
        }
    };
    (branch, steps)
}

#[test]
fn a_flush_serves_every_task_that_has_polled_a_shared_job() {
    let (mut game, pool) = on_shelf();
    let job = game.spawn_blocking(|| ()).shared();
    let busy = select(game.work(usize::MAX, us(300)).boxed_local(), job.clone());
    let first_to_poll = game.spawn(busy.map(drop));
    let last_to_poll = game.at(Priority::Low).spawn(job);
    game.frame();

    last_to_poll.cancel();
    pool.take().into_iter().for_each(|job| job());
    game.flush();
    assert!(first_to_poll.is_finished());
}

#[test]
fn a_flush_follows_the_end_of_a_task_to_an_awaiter_whose_wake_is_pending() {
    for is_in_a_set in [false, true] {
        let (mut game, wakers) = (Game::new(), Log::<Waker>::default());
        let child = game.at(Priority::Low).spawn(async {}).map(drop).boxed_local();
        let (busy, log) = (grind(&game, us(300)).0.boxed_local(), wakers.clone());
        let parent = game.spawn(async move {
            log.push(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
            match is_in_a_set {
                true => drop(FuturesUnordered::from_iter([busy, child]).next().await),
                false => drop(select(busy, child).await),
            }
        });
        // The child ends in the gap that the parent's last step leaves.
        game.frame();
        assert!(!parent.is_finished());

        wakers.take().into_iter().for_each(Waker::wake);
        game.flush();
        assert!(parent.is_finished(), "in a set: {is_in_a_set}");
    }
}

#[test]
fn a_flush_that_lets_a_result_out_of_line_wakes_the_branch_behind_it() {
    let (mut game, pool) = on_shelf();
    let (busy, steps) = grind(&game, us(1_500));
    let load = async {
        spawn_blocking(|| ()).await;
        pending().await
    };
    let mut branches = FuturesUnordered::from_iter([busy.boxed_local(), load.boxed_local()]);
    let clock = game.clock.clone();
    let _task = game.spawn(poll_fn(move |cx| {
        clock.advance(us(1));
        branches.poll_next_unpin(cx)
    }));
    game.frame();
    // The result comes, and gets to the front of the task's line.
    pool.take().into_iter().for_each(|job| job());
    game.frames(2);

    // The poll itself uses up this flush.
    let deadline = game.clock.now() + us(1);
    game.flush_until(deadline);
    steps.take();
    game.frames(5);
    assert!(steps.get() >= 4, "{steps:?}");
}
