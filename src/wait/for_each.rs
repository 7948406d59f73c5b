//! A loop over many small items that checks the budget once for each batch of them.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::future::FusedFuture;

use super::debug_wait;
use crate::base::Nanos;
use crate::core::current;
use crate::core::turn::gate::{Cause, Gate};

/// What a batch should cost: enough to hide the check, and too little to matter to a deadline.
const BATCH_COST: Nanos = 4_000;
/// Bounds the harm when items that seemed free turn out not to be.
const MAX_BATCH: u32 = 1_024;

/// Calls `each` with every item, in order, over as many frames as that takes.
///
/// It does what a loop with [`yield_if_needed`](crate::yield_if_needed) after each item does, but
/// checks the budget only once for a batch of a few microseconds. That is much faster for items of
/// a few nanoseconds. The first batch is one item, and batches grow while they stay short. Items
/// that cost more than a batch should are checked one by one.
///
/// ```
/// async fn evaporate(water: &mut [u8]) {
///     framewise::for_each_paced(water, |depth| *depth = depth.saturating_sub(1)).await;
/// }
///
/// let mut water = vec![3; 100_000];
/// framewise::Executor::new().block_on(evaporate(&mut water));
/// assert!(water.iter().all(|&depth| depth == 2));
/// ```
///
/// # Items of like cost
///
/// A batch is one step, and its size comes from the batch before it. So **when items suddenly cost
/// more, a frame can be late by a whole batch at the new cost**. A batch has up to 1,024 items, or
/// about 4 µs of them at the old cost if that is fewer. If items of 40 ns become items of 20 µs, one
/// batch takes 2 ms, and the next is one item again. Where costs differ that much, write the loop
/// with `yield_if_needed`.
///
/// The iterator's own work counts too. One `next` cannot be interrupted, so test inside `each`
/// instead of using a `filter` that may skip a long run of items.
///
/// # Cancel safety
///
/// It never holds an item: each one that it took from the iterator has been given to `each`. Pass
/// `&mut iterator` to keep the rest when it is dropped.
///
/// # Panics
///
/// If it is polled outside a task or a job from [`spawn_job`](crate::spawn_job).
#[track_caller]
pub fn for_each_paced<I: IntoIterator, F: FnMut(I::Item)>(
    items: I,
    each: F,
) -> ForEachPaced<I::IntoIter, F> {
    ForEachPaced { items: items.into_iter(), each, gate: Gate::new(), batch: 1, done: false }
}

/// The future of [`for_each_paced`].
#[must_use = "no item is visited unless this is awaited"]
pub struct ForEachPaced<I, F> {
    items: I,
    each: F,
    gate: Gate,
    /// The number of items in the next batch.
    batch: u32,
    done: bool,
}

// Neither the iterator nor the closure is ever pinned.
impl<I, F> Unpin for ForEachPaced<I, F> {}

impl<I: Iterator, F: FnMut(I::Item)> Future for ForEachPaced<I, F> {
    type Output = ();

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { items, each, gate, batch, done } = self.get_mut();
        let now = || current::with_task_or_host(|core| core.now());
        let mut start = now();
        while !*done {
            ready!(gate.check("for_each_paced", cx, Cause::Plain));
            *done = visit(items, each, *batch) < *batch;
            // On a worker a check reads no clock, so the batch stays at one item.
            if let Some(start) = &mut start
                && let Some(end) = now()
            {
                *batch = next_batch(*batch, end.saturating_sub(mem::replace(start, end)));
            }
        }
        Poll::Ready(())
    }
}

/// Returns how many items there were, up to `count`. As a function of its own, it lets the compiler
/// keep the iterator in registers.
#[inline(never)]
fn visit<I: Iterator>(items: &mut I, each: &mut impl FnMut(I::Item), count: u32) -> u32 {
    for visited in 0..count {
        let Some(item) = items.next() else { return visited };
        each(item);
    }
    count
}

/// The size of the batch after one of `size` items that took `cost`.
fn next_batch(size: u32, cost: Nanos) -> u32 {
    let size = u64::from(size);
    let next = match (size * BATCH_COST).checked_div(cost) {
        Some(fitting) => fitting.min(2 * size),
        // A coarse clock may just not have moved yet. Slow growth keeps the batch in which it does
        // to a fraction of one of its steps.
        None => size + size.div_ceil(4),
    };
    next.clamp(1, MAX_BATCH.into()) as u32
}

impl<I: Iterator, F: FnMut(I::Item)> FusedFuture for ForEachPaced<I, F> {
    fn is_terminated(&self) -> bool {
        self.done
    }
}

debug_wait!(ForEachPaced<I, F>, gate);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_at_most_doubles_and_shrinks_at_once() {
        for (size, cost, next) in [
            (1, 5, 2),
            (512, 2_560, 800),
            (800, 4_000, 800),
            (800, 8_000, 400),
            (1_000, 1, MAX_BATCH),
            (1, 200_000, 1),
            (MAX_BATCH, Nanos::MAX, 1),
        ] {
            assert_eq!(next_batch(size, cost), next, "{size} items in {cost} ns");
        }
    }

    #[test]
    fn a_batch_that_seemed_free_grows_by_a_quarter() {
        assert_eq!([1, 2, 100, MAX_BATCH].map(|size| next_batch(size, 0)), [2, 3, 125, MAX_BATCH]);
    }
}
