//! Waits for the budget, a frame, a time or a condition.

use std::rc::Rc;
use std::time::Duration;

use framewise::{current_frame, wait_until, yield_frame, yield_if_needed, yield_sized};
use futures::FutureExt;
use futures::future::Either;
use godot::prelude::*;

use super::{Fault, Outcome};
use crate::engine::call::{Call, CallError};
use crate::host::Owner;
use crate::script::Runtime;

pub(crate) fn step(size: i64) -> Result<impl Future<Output = Outcome> + Unpin, Fault> {
    let wait = match usize::try_from(size) {
        Ok(0) => Either::Left(yield_if_needed()),
        Ok(size) => Either::Right(yield_sized(size)),
        Err(_) => {
            return Err(format!("step() was given a size of {size}. A size cannot be negative."));
        }
    };
    Ok(wait.map(|()| Ok(Variant::nil())))
}

/// The frame in which a script began a wait. After one of Godot's own awaits, the wait's future is
/// first polled in a later frame, which has to count.
#[derive(Clone, Copy)]
struct Began(u64);

impl Began {
    fn now() -> Self {
        Self(Runtime::get().frame.get())
    }

    fn missed(self) -> Option<Duration> {
        (Self::now().0 != self.0).then(|| current_frame().delta)
    }
}

pub(crate) fn frame() -> impl Future<Output = Outcome> {
    let began = Began::now();
    async move {
        let (start, missed) = (current_frame().time, began.missed());
        match missed {
            Some(_) => yield_if_needed().await,
            None => yield_frame().await,
        }
        let delta = current_frame().time - start + missed.unwrap_or_default();
        Ok(delta.as_secs_f64().to_variant())
    }
}

pub(crate) async fn physics(owner: Rc<Owner>) -> Outcome {
    let phase = Runtime::get().host.physics.clone();
    loop {
        phase.wait().await;
        if let (true, Some(node)) = (owner.follow(), owner.node()) {
            return Ok(node.get_physics_process_delta_time().to_variant());
        }
    }
}

/// A timer that runs from the script's call.
#[derive(Clone, Copy)]
pub(super) struct Timer {
    pub(super) length: Duration,
    began: Began,
}

impl Timer {
    /// A time below zero is up at once, as for Godot's timers.
    pub(super) fn new(seconds: f64) -> Result<Self, Fault> {
        if seconds.is_nan() {
            return Err("A task cannot wait for NAN seconds.".into());
        }
        let length = Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX);
        Ok(Self { length, began: Began::now() })
    }

    pub(super) async fn wait(self) {
        framewise::sleep(self.length.saturating_sub(self.began.missed().unwrap_or_default())).await;
    }
}

pub(crate) fn sleep(seconds: f64) -> Result<impl Future<Output = Outcome>, Fault> {
    Ok(Timer::new(seconds)?.wait().map(|()| Ok(Variant::nil())))
}

pub(crate) async fn until(owner: Rc<Owner>, condition: Call) -> Outcome {
    let mut answer = Ok(false);
    wait_until(|| {
        owner.follow() && {
            answer = condition.call(None).map(|answer| answer.booleanize());
            !matches!(answer, Ok(false))
        }
    })
    .await;
    match answer {
        Ok(_) => Ok(Variant::nil()),
        Err(CallError::Freed) => Err("The object of until()'s condition has been freed.".into()),
        Err(CallError::Arguments) => {
            Err("until() calls its condition with no arguments. Use bind() to give it some.".into())
        }
    }
}
