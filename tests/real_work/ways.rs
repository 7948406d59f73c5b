//! On a real clock, the way to and from an await takes a little time. It is not one of a task's steps.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use framewise::{FrameReport, Phase, sleep, yield_frame, yield_if_needed};

use crate::support::*;

/// What a task awaits before each step.
#[derive(Clone, Copy, Debug)]
enum Wait {
    Budget,
    Timer,
    WakeThenFrame,
    WakeThenPhase,
}

/// Another crate's yield.
async fn wake_up() {
    let mut has_waited = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Plays steady tasks of all sizes from one line, which spend `way` before and after each poll.
fn crowd(wait: Wait, way: Duration) -> Vec<FrameReport> {
    let (mut game, phase, mut rng) = (Game::new(), Phase::new(), fastrand::Rng::with_seed(1));
    for _ in 0..40 {
        let (clock, phase, cost) = (game.clock.clone(), phase.clone(), us(rng.u64(20..1_000)));
        let task = async move {
            let mut steps = pin!(async {
                loop {
                    match wait {
                        Wait::Budget => yield_if_needed().await,
                        Wait::Timer => sleep(ms(20)).await,
                        Wait::WakeThenFrame => {
                            wake_up().await;
                            yield_frame().await;
                        }
                        Wait::WakeThenPhase => {
                            wake_up().await;
                            phase.wait().await;
                        }
                    }
                    clock.advance(cost);
                }
            });
            poll_fn(|cx| {
                clock.advance(way);
                let polled: Poll<()> = steps.as_mut().poll(cx);
                clock.advance(way);
                polled
            })
            .await;
        };
        game.spawn(task).detach();
    }
    let frame = |_| match (game.frame(), wait) {
        (_, Wait::WakeThenPhase) => game.executor.run_phase(&phase, game.clock.now() + BUDGET),
        (report, _) => report,
    };
    Vec::from_iter((0..1_000).map(frame)).split_off(600)
}

#[test]
fn the_way_to_an_await_does_not_hide_what_a_tasks_steps_cost() {
    for wait in [Wait::Budget, Wait::Timer, Wait::WakeThenFrame, Wait::WakeThenPhase] {
        let free = crowd(wait, Duration::ZERO);
        for way in [700, 1_500, 3_000].map(Duration::from_nanos) {
            let real = crowd(wait, way);
            // A real clock's ticks keep a margin for the ways around their last step, and these do not.
            let latest = real.iter().map(|report| report.overrun).max();
            assert!(latest <= Some(2 * way), "{wait:?}: {latest:?}");
            assert!(
                used(&real) >= used(&free) - 0.02,
                "{wait:?}: {}, {}",
                used(&real),
                used(&free)
            );
        }
    }
}
