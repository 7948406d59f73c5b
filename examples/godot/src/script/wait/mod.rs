//! The futures behind `FrameTask`'s waits.
//!
//! Each function checks its arguments and does at once whatever must not be missed, such as connecting
//! to a signal. Its future ends with one of framewise's waits, so that the script goes on inside the
//! budget.

mod free_tree;
mod listener;
mod loads;
mod things;
mod time;
mod workers;

use framewise::yield_if_needed;
use futures::channel::oneshot;
use futures::future::{Either, select};
use godot::prelude::*;

pub(super) use free_tree::free_tree;
pub(super) use listener::{Heard, Listeners};
pub(super) use loads::{Loads, load};
pub(super) use things::{all, any, one};
pub(super) use time::{frame, physics, sleep, step, until};
pub(super) use workers::{JobId, Workers, work};

use super::Runtime;
use crate::engine::call::Call;

/// The message for a script's mistake. It ends the task, as a script error ends a function. Going on
/// with null could loop for ever without waiting.
pub(super) type Fault = String;

pub(super) type Outcome = Result<Variant, Fault>;

pub(super) fn valid(method: &str, callable: Callable) -> Result<Call, Fault> {
    Call::new(callable).ok_or_else(|| {
        format!("{method}() needs a valid Callable. This one is empty, names no method, or its object has been freed.")
    })
}

/// Waits for the result of a job or a load, which a flush hands over whatever the budget.
async fn delivered(mut result: oneshot::Receiver<Variant>) -> Variant {
    // A flush runs this phase until no task that could go on is left waiting for it.
    let flushing = Runtime::get().flushing.clone();
    let value = loop {
        if let Either::Left((value, _)) = select(&mut result, flushing.wait()).await {
            break value.unwrap_or_default();
        }
    };
    select(yield_if_needed(), flushing.wait()).await;
    value
}
