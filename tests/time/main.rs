//! Game time, and the waits that it ends.

#[path = "../support/mod.rs"]
mod support;
#[path = "../support/workers.rs"]
mod workers;

mod extremes;
mod groups;
mod late_starts;
mod order;
mod replay;
mod timelines;
mod timeouts;
mod timers;

use framewise::{Frame, Spawner};
use futures::{Stream, StreamExt};
use support::Log;

/// Spawns a task that logs each item of `stream`.
fn collect<T: 'static>(spawner: &Spawner, stream: impl Stream<Item = T> + 'static) -> Log<T> {
    let items = Log::default();
    let log = items.clone();
    spawner.spawn(stream.map(move |item| log.push(item)).count()).detach();
    items
}

fn watch_frames(spawner: &Spawner) -> Log<Frame> {
    collect(spawner, framewise::frames())
}
