//! A loop over one kind of wait, which checks what each wait gives.

use std::cell::Cell;
use std::future::pending;
use std::time::Duration;

use framewise::{
    frames, interval, paced, sleep, sleep_until, tween, wait_until, yield_frame, yield_if_needed,
    yield_now,
};
use futures::{StreamExt, stream};

use crate::model::{Ready, model, require};
use crate::probes::spawn_job;
use crate::program::{Costs, Wait};
use crate::script::Branch;
use crate::support::ms;

fn check<T: PartialEq + std::fmt::Debug>(wait: &Wait, given: T, expected: T) {
    model(|m| {
        require!(m, given == expected, "{wait:?} gave {given:?}, not {expected:?}");
    });
}

/// What a wait for a broadcast gives, once so many values have been `seen`.
fn next_value(signal: usize, seen: u64) -> Option<u64> {
    (model(|m| m.last_emitted[signal]) > seen).then_some(seen + 1)
}

impl Branch {
    /// With no `times`, it never ends.
    pub async fn steps(&self, wait: &Wait, costs: Costs, times: Option<u8>) {
        let (task, start) = (self.task(), self.time());
        let period = if let Wait::Interval { ms } = *wait { ms } else { 1 };
        let (mut ticks, mut periods) = (interval(ms(period)), 0);
        let (mut each_frame, mut deltas) = (frames(), Duration::ZERO);
        let next_item = Cell::new(Ready::Now);
        let items =
            stream::poll_fn(|cx| self.stage.poll_signal(task, next_item.get(), cx).map(Some));
        let mut items = paced(items);
        let (mut subscription, mut animation) = (None, None);

        for step in 0..times.map_or(u64::MAX, u64::from) {
            if model(|m| m.breach.is_some()) {
                return pending().await;
            }
            let next_frame = Ready::AfterFrame(model(|m| m.frame));
            let at = |time| if time > self.time() { Ready::At(time) } else { Ready::Now };
            let (ready, waiting) = (Cell::new(Ready::Now), Cell::new(None));
            let until = |condition| {
                ready.set(condition);
                waiting.set(Some(self.begin(condition, times.is_none())));
            };
            match *wait {
                Wait::YieldFrame => {
                    until(next_frame);
                    yield_frame().await;
                }
                Wait::YieldIfNeeded => {
                    until(Ready::Now);
                    yield_if_needed().await;
                }
                Wait::YieldNow => {
                    until(Ready::Now);
                    yield_now().await;
                }
                Wait::Sleep { ms: length } => {
                    until(at(self.time() + ms(length)));
                    sleep(ms(length)).await;
                }
                Wait::SleepUntil { ms: length } => {
                    let time = start + ms(length * (step + 1));
                    until(at(time));
                    sleep_until(time).await;
                }
                Wait::Interval { .. } => {
                    until(Ready::At(start + ms(period * (periods + 1))));
                    periods += ticks.next().await.unwrap_or(0);
                    check(
                        wait,
                        periods.into(),
                        (self.time() - start).as_nanos() / ms(period).as_nanos(),
                    );
                }
                Wait::Tween { ms: length } => match animation.take() {
                    None => {
                        until(Ready::Now);
                        let mut parts = tween(ms(length));
                        check(wait, parts.next().await, Some(0.0));
                        animation = Some((parts, self.time()));
                    }
                    Some((mut parts, began)) => {
                        until(next_frame);
                        let (part, passed) = (parts.next().await, self.time() - began);
                        if passed < ms(length) {
                            check(wait, part, Some(passed.div_duration_f64(ms(length)) as f32));
                            animation = Some((parts, began));
                        } else {
                            check(wait, (part, parts.next().await), (Some(1.0), None));
                        }
                    }
                },
                Wait::Frames => {
                    until(next_frame);
                    deltas += each_frame.next().await.map_or(Duration::ZERO, |frame| frame.delta);
                    check(wait, start + deltas, self.time());
                }
                Wait::Phase(phase) => {
                    let seen = model(|m| m.runs[phase]);
                    until(Ready::Phase(phase, seen));
                    let runs = self.stage.phases[phase].wait().await;
                    check(wait, runs, model(|m| m.runs[phase]) - seen);
                }
                Wait::Broadcast(signal) => {
                    let seen = model(|m| m.signals[signal]);
                    until(Ready::Emitted(signal, seen));
                    let next = self.stage.broadcast(signal).wait();
                    check(wait, next.await, next_value(signal, seen));
                }
                Wait::Subscription(signal) => {
                    let (values, seen) = subscription.get_or_insert_with(|| {
                        let values = self.stage.broadcast(signal).subscribe();
                        model(|m| (values, m.signals[signal]))
                    });
                    until(Ready::Emitted(signal, *seen));
                    let value = values.next().await;
                    check(wait, value, next_value(signal, *seen));
                    *seen += 1;
                    // A stream that has ended is no longer a wait.
                    if value.is_none() {
                        return;
                    }
                }
                Wait::UntilSignal(signal) => {
                    until(Ready::SeenSignalled(signal, model(|m| m.signals[signal])));
                    wait_until(|| model(|m| m.is_ready(task, ready.get()))).await;
                }
                Wait::Paced(signal) => {
                    let signalled = |signal| Ready::Signalled(signal, model(|m| m.signals[signal]));
                    next_item.set(signal.map_or(Ready::Now, signalled));
                    until(next_item.get());
                    items.next().await;
                }
                Wait::Job(ref spec) => {
                    let mut job = spawn_job(&self.stage.spawner(None), spec);
                    until(Ready::JobRan(job.id));
                    check(wait, job.handle().await, job.id);
                }
            }
            drop(waiting);
            self.step(ready.get(), costs.of_step(step));
        }
    }
}
