//! A wait wakes its task, even if later turns do not poll it.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use framewise::{
    current_frame, frames, sleep, spawn, tween, wait_until, yield_frame, yield_if_needed, yield_now,
};
use futures::future::LocalBoxFuture;
use futures::{FutureExt, StreamExt};

use crate::support::*;

const WAITS: [fn() -> LocalBoxFuture<'static, ()>; 8] = [
    || yield_frame().boxed_local(),
    || frames().into_future().map(drop).boxed_local(),
    || tween(ms(20)).count().map(drop).boxed_local(),
    || wait_until(|| current_frame().index > 3).boxed_local(),
    || yield_now().boxed_local(),
    || yield_if_needed().boxed_local(),
    || sleep(ms(100)).boxed_local(),
    || spawn(sleep(ms(100))).map(drop).boxed_local(),
];

/// Polls `wait` as a script's VM does that is interrupted just afterwards. For each interruption it
/// asks for another turn, and in the last of those it only passes on that the script is waiting.
async fn interrupted(wait: impl Future<Output = ()>, interruptions: usize) {
    let (mut wait, mut turns) = (pin!(wait), 0);
    poll_fn(|cx| {
        turns += 1;
        let is_polled = turns == 1 || turns > interruptions + 1;
        if turns <= interruptions {
            cx.waker().wake_by_ref();
        }
        if is_polled { wait.as_mut().poll(cx) } else { Poll::Pending }
    })
    .await;
}

#[test]
fn a_wait_ends_though_its_task_has_had_turns_that_did_not_poll_it() {
    for (number, wait) in WAITS.into_iter().enumerate() {
        // The turns in between come in the wait's own frame, or in the next.
        for (interruptions, first_step) in [(1, us(0)), (3, us(0)), (1, BUDGET), (3, BUDGET)] {
            let mut game = Game::new();
            let clock = game.clock.clone();
            let task = game.spawn(async move {
                clock.advance(first_step);
                interrupted(wait(), interruptions).await;
            });
            game.frames(20);
            assert!(
                task.is_finished(),
                "wait {number}, {interruptions} turns after {first_step:?}"
            );
        }
    }
}

#[test]
fn a_wait_that_is_kept_but_never_polled_again_does_not_keep_its_task_busy() {
    let mut game = Game::new();
    let _task = game.spawn(async {
        let mut wait = pin!(yield_frame());
        assert!(futures::poll!(&mut wait).is_pending());
        std::future::pending::<()>().await;
    });
    game.frames(3);
    assert_eq!((game.tasks()[0].polls(), game.next_tick()), (2, None));
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn a_wait_wakes_its_latest_waker_though_later_turns_do_not_poll_it() {
    for (number, wait) in WAITS.into_iter().enumerate() {
        let (mut game, flags) = (Game::new(), [(); 2].map(|()| Arc::new(Flag::default())));
        let (wakers, ended) = (flags.clone().map(Waker::from), Counter::default());
        let (clock, end) = (game.clock.clone(), ended.clone());
        let _task = game.spawn(async move {
            clock.advance(BUDGET);
            let mut wait = wait();
            if wakers
                .iter()
                .any(|waker| wait.poll_unpin(&mut Context::from_waker(waker)).is_ready())
            {
                end.add();
            }
            loop {
                yield_frame().await;
            }
        });
        game.frames(20);
        assert_eq!((flags[1].0.load(Relaxed), ended.get()), (true, 0), "wait {number}");
    }
}
