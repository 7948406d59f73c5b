//! A loop over one kind of wait, which checks what each wait gives.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::time::Duration;

use framewise::{
    frames, interval, paced, sleep, sleep_until, tween, wait_until, yield_frame, yield_if_needed,
    yield_now, yield_sized,
};
use futures::{FutureExt, StreamExt, stream};

use crate::model::{Ready, model, require};
use crate::probes::spawn_job;
use crate::program::{Costs, Wait};
use crate::script::Branch;
use crate::support::ms;
use crate::timers::{Origin, slack};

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
        let interval_origin = Origin::new(self);
        let at_time: (fn(_) -> _, _) = (Ready::At, times.is_none());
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
                Wait::YieldSized(size) => {
                    until(Ready::Now);
                    model(|m| m.tasks[task].gave_a_size = true);
                    yield_sized(size.saturating_mul(step as usize + 1)).await;
                }
                Wait::YieldNow => {
                    until(Ready::Now);
                    yield_now().await;
                }
                Wait::Sleep { ms: 0 } => {
                    until(Ready::Now);
                    sleep(Duration::ZERO).await;
                }
                Wait::Sleep { ms: length } => {
                    let delay = (&Origin::new(self), ms(length) - slack(ms(length)));
                    ready.set(self.wait_for_timer(delay, at_time, sleep(ms(length))).await.0);
                }
                Wait::SleepUntil { ms: length } => {
                    let time = start + ms(length * (step + 1));
                    until(at(time));
                    sleep_until(time).await;
                }
                Wait::Interval { .. } => {
                    let delay = (&interval_origin, ms(period * (periods + 1)) - slack(ms(period)));
                    let (ended, item) = self.wait_for_timer(delay, at_time, ticks.next()).await;
                    ready.set(ended);
                    periods += item.unwrap_or(0);
                    let counted = interval_origin.counted(self.time()) + slack(ms(period));
                    check(wait, periods.into(), counted.as_nanos() / ms(period).as_nanos());
                }
                Wait::Tween { ms: length } => match animation.take() {
                    None => {
                        until(Ready::Now);
                        let mut parts = tween(ms(length));
                        check(wait, parts.next().await, Some(0.0));
                        animation = Some((parts, Origin::new(self)));
                    }
                    Some((mut parts, origin)) => {
                        until(next_frame);
                        let part = parts.next().await;
                        origin.notice(self.time());
                        let passed = origin.counted(self.time());
                        if passed < ms(length) - slack(ms(length)) {
                            check(wait, part, Some(passed.div_duration_f64(ms(length)) as f32));
                            animation = Some((parts, origin));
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
                Wait::Job(ref spec) | Wait::SlicedJob(ref spec, _) => {
                    let yields =
                        if let Wait::SlicedJob(_, yields) = *wait { Some(yields) } else { None };
                    let mut job = spawn_job(&self.stage.spawner(None), spec, yields);
                    until(Ready::JobRan(job.id));
                    let result = poll_fn(|cx| {
                        let poller = self.task();
                        model(|m| m.jobs[job.id].polled_by.push(poller));
                        job.handle().poll_unpin(cx)
                    });
                    check(wait, result.await, job.id);
                }
            }
            drop(waiting);
            self.step(ready.get(), costs.of_step(step));
        }
    }
}
