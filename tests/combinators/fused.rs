//! `select!` asks each wait whether it has ended, and never polls one that says so.

use std::fmt::Debug;
use std::pin::pin;

use framewise::{
    Broadcast, Phase, Semaphore, current_frame, expedite, for_each_paced, frames, interval, paced,
    sleep, spawn, spawn_blocking, timeout, tween, wait_until, yield_frame, yield_if_needed,
    yield_now,
};
use futures::future::FusedFuture;
use futures::stream::{self, FusedStream};
use futures::{Stream, StreamExt, poll};

use crate::support::*;

async fn ends<F: FusedFuture + Debug>(wait: F) {
    let mut wait = pin!(wait);
    assert!(!wait.is_terminated(), "{wait:?}, before its first poll");
    if poll!(wait.as_mut()).is_pending() {
        assert!(!wait.is_terminated(), "{wait:?}, while it waits");
        wait.as_mut().await;
    }
    assert!(wait.is_terminated(), "{wait:?}, after its end");
}

/// Takes up to ten items, and says whether the stream ended within those.
async fn runs_out<S: FusedStream + Debug>(stream: S) -> bool {
    let mut stream = pin!(stream);
    for _ in 0..10 {
        let was_terminated = stream.is_terminated();
        if stream.next().await.is_none() {
            return stream.is_terminated();
        }
        assert!(!was_terminated, "{stream:?}, before its last item");
    }
    false
}

/// Runs `script` beside a phase and an event that both come in every frame.
fn play<F: Future<Output = ()> + 'static>(script: impl FnOnce(Phase, Broadcast<()>) -> F) {
    let (mut game, phase, event) = (Game::new(), Phase::new(), Broadcast::new());
    let mut task = game.spawn(script(phase.clone(), event.clone()));
    for _ in 0..60 {
        game.frame();
        let deadline = game.clock.now() + BUDGET;
        game.run_phase(&phase, deadline);
        event.emit(());
    }
    task.try_take().expect("the script has ended").unwrap();
}

#[test]
fn a_wait_is_terminated_once_it_has_been_ready_and_not_before() {
    let mut other = Game::new();
    let (group, remote) = (other.group(), other.remote().spawn(|| async {}));
    other.frame();
    play(|phase, event| async move {
        ends(yield_frame()).await;
        ends(yield_now()).await;
        ends(yield_if_needed()).await;
        ends(sleep(ms(20))).await;
        ends(timeout(ms(99), yield_frame())).await;
        ends(timeout(ms(1), sleep(ms(99)))).await;
        ends(expedite(yield_frame())).await;
        let frame = current_frame().index;
        ends(wait_until(|| current_frame().index > frame)).await;
        ends(for_each_paced(0..3, drop)).await;
        ends(phase.wait()).await;
        ends(event.wait()).await;
        ends(Semaphore::new(1).acquire()).await;
        ends(spawn(yield_frame())).await;
        ends(spawn_blocking(|| ())).await;
        ends(group.join()).await;
        ends(remote).await;
    });
}

#[test]
fn a_yield_frame_that_has_ended_stays_ready() {
    play(|_, _| async {
        let mut wait = yield_frame();
        (&mut wait).await;
        assert!(poll!(&mut wait).is_ready(), "in the same turn");
        yield_frame().await;
        assert!(poll!(&mut wait).is_ready(), "in a later frame");
    });
}

#[test]
fn a_stream_is_terminated_once_it_has_run_out_and_not_before_its_last_item() {
    play(|_, _| async {
        assert!(runs_out(tween(ms(40))).await);
        assert!(runs_out(paced(stream::iter(0..3))).await);
        let event = Broadcast::new();
        let subscription = event.subscribe();
        event.emit(());
        drop(event);
        assert!(runs_out(subscription).await);
        assert!(!runs_out(frames()).await);
        assert!(!runs_out(interval(PERIOD)).await);
    });
}

#[test]
fn a_paced_stream_knows_how_many_items_are_left() {
    play(|_, _| async {
        let mut items = pin!(paced(stream::iter(0..3)));
        assert_eq!(items.size_hint(), (3, Some(3)));
        items.as_mut().for_each(|_| async {}).await;
        assert_eq!(items.size_hint(), (0, Some(0)));
    });
}
