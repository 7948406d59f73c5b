//! Waits for one, any or all of some signals, tasks and times.

use std::future::poll_fn;
use std::pin::pin;
use std::ptr;
use std::task::Poll;

use framewise::yield_if_needed;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{OptionFuture, try_join, try_join_all};
use godot::prelude::*;

use super::listener::Listener;
use super::time::Timer;
use super::{Fault, Heard, Outcome};
use crate::script::Runtime;
use crate::script::frame_task::FrameTask;
use crate::script::task::Task;

/// Each has its index in the script's array.
#[derive(Default)]
struct Things {
    events: Vec<(usize, Listener)>,
    timers: Vec<(usize, Timer)>,
}

impl Things {
    fn new(waiter: &Task, things: impl Iterator<Item = Variant>) -> Result<Self, Fault> {
        let mut sorted = Self::default();
        for (index, thing) in things.enumerate() {
            match thing.get_type() {
                VariantType::SIGNAL => {
                    sorted.events.push((index, Runtime::get().listeners.listen(&thing.to())?));
                }
                VariantType::FLOAT => sorted.timers.push((index, Timer::new(thing.to())?)),
                VariantType::INT => {
                    sorted.timers.push((index, Timer::new(thing.to::<i64>() as f64)?))
                }
                _ => sorted.events.push((index, Listener::of_task(watch(waiter, &thing)?))),
            }
        }
        Ok(sorted)
    }
}

fn watch(waiter: &Task, thing: &Variant) -> Result<oneshot::Receiver<Heard>, Fault> {
    let Ok(other) = thing.try_to::<Gd<FrameTask>>() else {
        return Err(format!(
            "A task can wait for a Signal, a FrameTask or a number of seconds, but not for {thing}."
        ));
    };
    match other.bind().task() {
        Some(other) if ptr::eq(&**other, waiter) => Err("A task cannot wait for itself.".into()),
        Some(other) => Ok(other.watch()),
        None => {
            let (sender, receiver) = oneshot::channel();
            _ = sender.send(Heard { order: 0, value: Variant::nil() });
            Ok(receiver)
        }
    }
}

pub(crate) fn one(
    waiter: &Task,
    thing: &Variant,
) -> Result<impl Future<Output = Outcome> + use<>, Fault> {
    let things = Things::new(waiter, [thing.clone()].into_iter())?;
    Ok(async { Ok(first(things).await?.1) })
}

pub(crate) fn any(
    waiter: &Task,
    things: &AnyArray,
) -> Result<impl Future<Output = Outcome> + use<>, Fault> {
    if things.is_empty() {
        return Err("any() of an empty array would wait for ever.".into());
    }
    let things = Things::new(waiter, things.iter_shared())?;
    Ok(async {
        let (index, value) = first(things).await?;
        let winner: VarDictionary = vdict! { "index" => index as i64, "value" => &value };
        Ok(winner.to_variant())
    })
}

/// An event that has come beats a time that is up, as the task may have been held back in between.
/// A signal whose object is freed drops out, and is a fault only if nothing else is left.
async fn first(Things { mut events, timers }: Things) -> Result<(usize, Variant), Fault> {
    let soonest = timers.into_iter().min_by_key(|(_, timer)| timer.length);
    let mut timer = pin!(soonest.map(|(index, timer)| timer.wait().map(move |()| index)));
    let winner = poll_fn(|cx| {
        let (mut heard, mut fault) = (Vec::new(), None);
        events.retain_mut(|(index, listener)| {
            match listener.poll_unpin(cx) {
                Poll::Pending => return true,
                Poll::Ready(Ok(event)) => heard.push((*index, event)),
                Poll::Ready(Err(freed)) => fault = Some(freed),
            }
            false
        });
        if let Some((index, event)) = heard.into_iter().min_by_key(|(_, event)| event.order) {
            return Poll::Ready(Ok(Winner::Event(index, event.value)));
        }
        match (timer.as_mut().as_pin_mut(), fault) {
            (Some(timer), _) => timer.poll(cx).map(|index| Ok(Winner::Timer(index))),
            (None, Some(fault)) if events.is_empty() => Poll::Ready(Err(fault)),
            (None, _) => Poll::Pending,
        }
    });
    match winner.await? {
        // A timer has asked the budget itself.
        Winner::Timer(index) => Ok((index, Variant::nil())),
        Winner::Event(index, value) => {
            yield_if_needed().await;
            Ok((index, value))
        }
    }
}

enum Winner {
    Event(usize, Variant),
    Timer(usize),
}

pub(crate) fn all(
    waiter: &Task,
    things: &AnyArray,
) -> Result<impl Future<Output = Outcome> + use<>, Fault> {
    let mut values: VarArray = things.iter_shared().map(|_| Variant::nil()).collect();
    let Things { events, timers } = Things::new(waiter, things.iter_shared())?;
    Ok(async move {
        let latest = timers.into_iter().map(|(_, timer)| timer).max_by_key(|timer| timer.length);
        let timer = OptionFuture::from(latest.map(Timer::wait)).map(Ok);
        let (indices, listeners): (Vec<_>, Vec<_>) = events.into_iter().unzip();
        let (heard, _) = try_join(try_join_all(listeners), timer).await?;
        indices.into_iter().zip(heard).for_each(|(index, event)| values.set(index, &event.value));
        yield_if_needed().await;
        Ok(values.to_variant())
    })
}
