//! A frame loop around one future.

use std::cell::Cell;
use std::future::pending;
use std::panic::{self, Location};
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::Executor;
use super::tick::{Guest, Limit, Tick};
use crate::report::recorder::TickKind;
use crate::state::{Core, TaskKey};
use crate::sys::sync::HAS_THREADS;
use crate::task::error::catch;

const DEFAULT_PERIOD: Duration = Duration::from_nanos(1_000_000_000_u64.div_ceil(60));

/// A task that never finishes by itself. The future may borrow, so it cannot be spawned; it is
/// polled in this task's turns instead, with this task's waker.
struct StandIn<'a>(&'a Rc<Core>, TaskKey);

impl Drop for StandIn<'_> {
    fn drop(&mut self) {
        let Self(core, key) = *self;
        core.cancel_now(key);
        Tick::unseen(core, |tick| tick.act(|state| core.pick_cancelled(state, key)));
    }
}

#[track_caller]
pub(super) fn block_on<F: Future>(executor: &mut Executor, future: F) -> F::Output {
    let core = executor.spawner.core.clone();
    let Ok((key, cell)) =
        core.spawn(&executor.spawner.options, Location::caller(), pending::<()>())
    else {
        unreachable!("a live executor always spawns")
    };
    cell.detach();
    core.state.borrow_mut().release(key);
    let _stand_in = StandIn(&core, key);

    let mut future = pin!(future);
    let outcome = Cell::new(None);
    let mut poll = |waker: &Waker| {
        let result = match catch(|| future.as_mut().poll(&mut Context::from_waker(waker))) {
            Ok(Poll::Pending) => return false,
            Ok(Poll::Ready(output)) => Ok(output),
            Err(payload) => Err(payload),
        };
        outcome.set(Some(result));
        true
    };
    let mut guest = Guest { key, poll: &mut poll };
    let take_output = || {
        outcome.take().map(|result| result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    };

    let period = executor.pace.fixed.filter(|delta| !delta.is_zero()).unwrap_or(DEFAULT_PERIOD);
    loop {
        let frame = Limit::lasting(&core, period);
        let left =
            || period.saturating_sub(core.clock.instant().saturating_duration_since(frame.instant));
        executor.frame(frame, Some(&mut guest));
        loop {
            if let Some(output) = take_output() {
                return output;
            }
            if let Some(clock) = core.clock.manual() {
                // With no timer or frame to move on to, only another thread can help.
                if executor.next_tick().is_none() {
                    sleep(&core, None);
                }
                clock.advance(left());
                break;
            }
            // A thread that cannot sleep goes straight on with work that did not fit.
            if left().is_zero() || (!HAS_THREADS && core.backlog() > 0) {
                break;
            }
            sleep(&core, Some(left()));
            if core.inbox.len() > 0 {
                Tick::run(
                    &core,
                    TickKind::Resume,
                    Limit::lasting(&core, left()),
                    Some(&mut guest),
                    Tick::work,
                );
            }
        }
    }
}

#[track_caller]
fn sleep(core: &Core, timeout: Option<Duration>) {
    if !HAS_THREADS {
        panic!(
            "`block_on` cannot sleep on WebAssembly; spawn the future, and call `run_until` in \
             each animation frame"
        );
    }
    core.inbox.wait(timeout);
}
