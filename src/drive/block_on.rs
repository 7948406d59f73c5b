//! A frame loop around one future.

use std::cell::{Cell, OnceCell};
use std::future::poll_fn;
use std::panic::{self, Location};
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::Executor;
use super::tick::{Guest, Limit, Tick};
use crate::base::error::catch;
use crate::base::sync::HAS_THREADS;
use crate::core::Core;
use crate::core::tasks::slot::TaskKey;
use crate::policy::{TickKind, Track};
use crate::time::pace::DEFAULT_PERIOD;

/// A task that never finishes by itself. The future may borrow, so it cannot be spawned; it is
/// polled in this task's turns instead, with this task's waker.
struct StandIn<'a> {
    core: &'a Rc<Core>,
    key: TaskKey,
    /// Set in its first turn.
    waker: Rc<OnceCell<Waker>>,
}

impl<'a> StandIn<'a> {
    #[track_caller]
    fn new(core: &'a Rc<Core>, executor: &Executor) -> Self {
        let waker = Rc::new(OnceCell::new());
        let kept = waker.clone();
        let idle = poll_fn(move |cx| {
            kept.get_or_init(|| cx.waker().clone());
            Poll::<()>::Pending
        });
        let Ok((key, _)) = core.spawn(executor.spawner.options(), Location::caller(), idle) else {
            unreachable!("a live executor always spawns")
        };
        core.release(key);
        Self { core, key, waker }
    }
}

impl Drop for StandIn<'_> {
    fn drop(&mut self) {
        self.core.cancel(self.key);
        Tick::unseen(self.core, |tick| {
            tick.act(|state, now| state.pick_to_drop(self.key, Track::Ordinary, now))
        });
    }
}

#[track_caller]
pub(super) fn block_on<F: Future>(executor: &mut Executor, future: F) -> F::Output {
    let core = executor.spawner.core().clone();
    let stand_in = StandIn::new(&core, executor);
    let mut future = pin!(future);
    let outcome = Cell::new(None);
    let mut poll = || {
        let Some(waker) = stand_in.waker.get() else { return false };
        let result = match catch(|| future.as_mut().poll(&mut Context::from_waker(waker))) {
            Ok(Poll::Pending) => return false,
            Ok(Poll::Ready(output)) => Ok(output),
            Err(payload) => Err(payload),
        };
        outcome.set(Some(result));
        true
    };
    let mut guest = Guest { key: stand_in.key, poll: &mut poll };
    let take_output = || {
        outcome.take().map(|result| result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    };

    let period = core.pace().fixed.filter(|delta| !delta.is_zero()).unwrap_or(DEFAULT_PERIOD);
    loop {
        let frame = Limit::lasting(&core, period);
        let left = || {
            period.saturating_sub(core.clock().instant().saturating_duration_since(frame.instant))
        };
        executor.frame(frame, Some(&mut guest));
        loop {
            if let Some(output) = take_output() {
                return output;
            }
            if left().is_zero() {
                break;
            }
            if core.backlog() > 0 && go_on(&core, left(), &mut guest) {
                continue;
            }
            if let Some(clock) = core.clock().manual() {
                // With no timer or frame to move on to, only another thread can help.
                if executor.next_tick().is_none() {
                    sleep(&core, None);
                }
                clock.advance(left());
                break;
            }
            // A thread that cannot sleep goes straight on to the frame that a share waits for.
            if !HAS_THREADS && core.backlog() > 0 {
                break;
            }
            sleep(&core, Some(left()));
        }
    }
}

/// Uses the time that is `left` of a frame. No picture waits for this loop, so a step that does not
/// fit is better than sleep. Says whether any turn was given.
fn go_on(core: &Rc<Core>, left: Duration, guest: &mut Guest<'_>) -> bool {
    let limit = Limit::lasting(core, left);
    let ((), report) = Tick::run(core, TickKind::Resume, limit, Some(guest), |tick| {
        core.state().make_eager();
        tick.work();
    });
    report.polls > 0
}

#[track_caller]
fn sleep(core: &Core, timeout: Option<Duration>) {
    if !HAS_THREADS {
        panic!(
            "`block_on` cannot sleep on WebAssembly; spawn the future, and call `run_until` in \
             each animation frame"
        );
    }
    core.inbox().wait(timeout);
}
