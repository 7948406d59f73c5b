//! Wakes that come from outside the executor: from another crate's channel, and from a worker.

use std::num::NonZeroUsize;
use std::time::Instant;

use framewise::{Executor, spawn_blocking};
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};

use crate::BUDGET;
use crate::pairs::{Count, Subject};
use crate::peers::{AsyncExecutor, Peer};

const PAIRS: usize = 50;

/// Framewise with one worker, behind the peers' interface, so that both run the very same tasks.
struct Framewise(Executor);

impl Peer for Framewise {
    fn new() -> Self {
        Self(Executor::builder().worker_threads(1).build())
    }

    fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.0.spawn(task).detach();
    }

    fn run(&mut self, deadline: Instant, _: impl Fn() -> bool) {
        self.0.run_until(deadline);
    }
}

pub fn channel() -> (Subject, Subject) {
    (rallies::<Framewise>(), rallies::<AsyncExecutor>())
}

/// Pairs of tasks pass one message back and forth.
fn rallies<P: Peer>() -> Subject {
    async fn pass(mut from: UnboundedReceiver<()>, to: UnboundedSender<()>, count: Count) {
        while from.next().await.is_some() && to.unbounded_send(()).is_ok() {
            count.add();
        }
    }

    let (mut executor, count) = (P::new(), Count::default());
    for _ in 0..PAIRS {
        let ((to_left, left), (to_right, right)) = (unbounded(), unbounded());
        to_left.unbounded_send(()).expect("the receiver is alive");
        executor.spawn(pass(left, to_right, count.clone()));
        executor.spawn(pass(right, to_left, count.clone()));
    }
    count.of(move || executor.run(Instant::now() + BUDGET, || false))
}

/// Each of `tasks` awaits one empty job after another. Both pools have one thread.
pub fn jobs(tasks: usize) -> (Subject, Subject) {
    blocking::set_max_blocking_threads(NonZeroUsize::MIN);
    (
        round_trips::<Framewise, _>(tasks, || spawn_blocking(|| ())),
        round_trips::<AsyncExecutor, _>(tasks, || blocking::unblock(|| ())),
    )
}

fn round_trips<P: Peer, J: Future + 'static>(tasks: usize, job: fn() -> J) -> Subject {
    let (mut executor, count) = (P::new(), Count::default());
    for _ in 0..tasks {
        let count = count.clone();
        executor.spawn(async move {
            loop {
                job().await;
                count.add();
            }
        });
    }
    count.of(move || executor.run(Instant::now() + BUDGET, || false))
}
