//! A refused branch stays within reach behind a wrapper that checks the budget itself.

use std::future::{pending, poll_fn};
use std::pin::pin;

use framewise::{
    ManualClock, Phase, Priority, expedite, paced, timeout, wait_until, yield_frame, yield_now,
};
use futures::future::{LocalBoxFuture, select};
use futures::stream::{self, FuturesUnordered};
use futures::{FutureExt, StreamExt};

use crate::support::*;

/// Ends with the first of its branches, and polls only those that were woken.
async fn first_of<const N: usize>(branches: [LocalBoxFuture<'_, ()>; N]) {
    FuturesUnordered::from_iter(branches).next().await;
}

/// An endless stream of items that cost 100 µs each.
fn drain(clock: &ManualClock) -> LocalBoxFuture<'_, ()> {
    Box::pin(async {
        let mut items = paced(stream::repeat(()));
        while items.next().await.is_some() {
            clock.advance(us(100));
        }
    })
}

#[test]
fn a_branch_behind_a_timeout_that_does_not_fit_is_held_instead_of_spinning() {
    let mut game = Game::new();
    let (clock, work) = (game.clock.clone(), game.work(20, us(300)));
    let script = async move {
        // Those that expire teach the executor that a large step follows the timeout's line.
        let expiring = || (ms(1), pending().boxed_local());
        for (limit, wrapped) in [expiring(), expiring(), (ms(500), work.boxed_local())] {
            if timeout(limit, wrapped).await.is_err() {
                clock.advance(us(1_500));
            }
        }
    };
    let task = game.spawn(async move {
        let (mut script, mut turns) = (pin!(script), 0..100);
        poll_fn(|cx| {
            turns.next().expect("it spins");
            script.as_mut().poll(cx)
        })
        .await;
    });
    game.frames_until(30, || task.is_finished());
    assert_eq!(game.failures.len(), 0);
}

#[test]
fn refused_branches_of_nested_sets_keep_their_order() {
    let mut game = Game::new();
    let clock = game.clock.clone();
    let mut script = Box::pin(async move {
        let inner = async {
            yield_frame().await;
            first_of([drain(&clock), yield_now().boxed_local()]).await;
        };
        first_of([drain(&clock), expedite(inner).boxed_local()]).await;
    });
    let clock = game.clock.clone();
    let task = game.spawn(poll_fn(move |cx| {
        clock.advance(us(1));
        script.as_mut().poll(cx)
    }));
    game.frame();

    // Now it has only overdue steps, and the two endless branches must not take them all.
    game.grinder(&game.at(Priority::High), us(100));
    game.frames_until(200, || task.is_finished());
}

#[test]
fn a_branch_behind_a_refused_wrapper_in_a_set_is_reached_again() {
    let (mut game, physics) = (Game::new(), Phase::new());
    let (clock, phase) = (game.clock.clone(), physics.clone());
    let task = game.spawn(async move {
        let simulate = async {
            loop {
                phase.wait().await;
                clock.advance(us(100));
            }
        };
        let load = expedite(async {
            for _ in 0..3 {
                wait_until(|| true).await;
                clock.advance(us(10));
            }
        });
        first_of([select(pin!(simulate), pin!(load)).map(drop).boxed_local()]).await;
    });
    // Each tick has time to begin one step.
    for _ in 0..60 {
        game.frame_with(us(1));
        let deadline = game.clock.now() + us(1);
        game.run_phase(&physics, deadline);
    }
    assert!(task.is_finished());
}
