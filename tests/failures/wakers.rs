//! A combinator's waker is the user's code, and may panic when the executor wakes it.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use framewise::{
    Broadcast, Phase, Semaphore, sleep, spawn_blocking, yield_frame, yield_if_needed, yield_now,
};
use futures::future::LocalBoxFuture;
use futures::{FutureExt, pending};

use crate::panics::Bomb;
use crate::support::*;

/// Passes a wake on to the task, and panics when its last copy is dropped.
struct Brittle {
    task: Waker,
    _bomb: Bomb,
}

impl Wake for Brittle {
    fn wake(self: Arc<Self>) {
        self.task.wake_by_ref();
    }
}

/// Polls `wait` once with a [`Brittle`], whose last copy stays with the wait, and then as usual.
async fn with_brittle_waker(wait: impl Future) {
    let mut wait = pin!(wait);
    let task = poll_fn(|cx| cx.waker().clone().into()).await;
    let waker = Waker::from(Arc::new(Brittle { task, _bomb: Bomb("brittle") }));
    assert!(wait.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    drop(waker);
    // Polling again now would replace the waker, so this waits for it to be used.
    pending!();
    wait.await;
}

#[test]
fn a_waker_that_panics_as_it_is_used_up_stops_no_tick_and_no_task() {
    let (mut game, phase, event) = (Game::new(), Phase::new(), Broadcast::<()>::new());
    let (semaphore, clock) = (Semaphore::new(1), game.clock.clone());
    let (in_phase, listener) = (phase.clone(), event.clone());
    let refused = async move {
        clock.advance(BUDGET);
        yield_if_needed().await;
    };
    let contended = async move {
        let permit = semaphore.acquire().await;
        framewise::spawn(yield_frame().map(|()| drop(permit))).detach();
        drop(semaphore.acquire().await);
    };
    let waits: [(_, LocalBoxFuture<()>); 8] = [
        ("yield_frame", yield_frame().boxed_local()),
        ("yield_now", yield_now().boxed_local()),
        ("a refusal", refused.boxed_local()),
        ("sleep", sleep(ms(20)).boxed_local()),
        ("a job", async { spawn_blocking(|| ()).await }.boxed_local()),
        ("a phase", async move { in_phase.wait().map(drop).await }.boxed_local()),
        ("a broadcast", async move { listener.wait().map(drop).await }.boxed_local()),
        ("a permit", contended.boxed_local()),
    ];
    for (name, wait) in waits {
        let mut task = game.spawn(with_brittle_waker(wait));
        for _ in 0..5 {
            game.frame();
            let deadline = game.clock.now() + BUDGET;
            game.run_phase(&phase, deadline);
            event.emit(());
        }
        assert!(matches!(task.try_take(), Some(Ok(()))), "{name}");
    }
}
