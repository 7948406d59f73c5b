//! A task gets on, and lets others on, even if each poll of it costs more than is left of the frame.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::time::Duration;

use framewise::{Priority, interval, paced, spawn_blocking, timeout};
use futures::{StreamExt, stream};

use crate::support::*;
use crate::workers::on_shelf;

/// Spends 400 µs at the start of every poll, as a large combinator might.
fn heavy<F: Future>(game: &Game, future: F) -> impl Future<Output = F::Output> + use<F> {
    let clock = game.clock.clone();
    async move {
        let mut future = pin!(future);
        poll_fn(|cx| {
            clock.advance(us(400));
            future.as_mut().poll(cx)
        })
        .await
    }
}

fn short_frames(game: &mut Game, count: usize) {
    (0..count).for_each(|_| drop(game.frame_with(us(300))));
}

#[test]
fn it_gets_the_overdue_steps() {
    let mut game = Game::new();
    let task = game.spawn(heavy(&game, paced(stream::iter(0..3)).count()));
    short_frames(&mut game, 5 * 9);
    assert!(task.is_finished());
}

#[test]
fn it_does_not_take_them_from_a_task_that_was_ahead_of_it() {
    let mut game = Game::new();
    let _timer = game.spawn(heavy(&game, interval(ms(1)).count()));
    game.grinder(&game.at(Priority::Low), us(100));
    for _ in 0..20 {
        let task = game.spawn(async {});
        short_frames(&mut game, 3 * 9);
        assert!(task.is_finished());
    }
}

#[test]
fn its_timeout_fires() {
    let mut game = Game::new();
    let endless = game.work(usize::MAX, us(100));
    let task = game.spawn(heavy(&game, timeout(PERIOD * 20, endless)));
    short_frames(&mut game, 20 + 4 * 9);
    assert!(task.is_finished());
}

#[test]
fn a_flush_that_ends_before_it_has_taken_a_result_says_so() {
    let (mut game, shelf) = on_shelf();
    let load = timeout(Duration::MAX, async { spawn_blocking(|| ()).await });
    let (task, _other) = (game.spawn(heavy(&game, load)), game.spawn(pending::<()>()));
    game.frame();
    shelf.take().into_iter().for_each(|work| work());
    assert!(!game.executor.flush_until(game.clock.now() + us(300)));
    game.flush();
    assert!(task.is_finished());
}

#[test]
fn a_flush_delivers_a_result_that_a_frame_stopped_it_short_of() {
    let mut game = Game::new();
    let child = game.spawn(framewise::yield_frame());
    let task = game.spawn(heavy(&game, timeout(Duration::MAX, child)));
    game.frame();
    short_frames(&mut game, 1);
    assert!(!task.is_finished());
    game.flush();
    assert!(task.is_finished());
}

#[test]
fn a_wrapped_wait_for_a_phase_gets_an_overdue_run_beside_a_bare_one() {
    let (mut game, physics) = (Game::new(), framewise::Phase::new());
    let (phase, once) = (physics.clone(), framewise::expedite(physics.wait()));
    let follow = async move {
        loop {
            phase.wait().await;
        }
    };
    let both = futures::future::select(Box::pin(follow), Box::pin(once));
    let task = game.spawn(heavy(&game, both));
    for _ in 0..45 {
        game.frame();
        game.executor.run_phase(&physics, game.clock.now() + us(400));
    }
    assert!(task.is_finished());
}
