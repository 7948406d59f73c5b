//! Runs a script as real async code.
//!
//! Time is spent only just after a framewise await, because foreign awaits and the first step of a
//! branch are not the executor's to check.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::time::Duration;

use framewise::{
    current_frame, frames, interval, paced, sleep, timeout, wait_until, yield_frame,
    yield_if_needed, yield_now,
};
use futures::future::{LocalBoxFuture, join_all, select_all};
use futures::stream::{self, FuturesUnordered};
use futures::{FutureExt, StreamExt};

use crate::model::{Ready, Who, model, require};
use crate::probes::{check_result, fail, spawn_job, spawn_task, spend};
use crate::program::{Combinator, Micros, Op, Rival, Wait};
use crate::stage::Stage;

pub struct Branch {
    pub stage: Rc<Stage>,
    pub task: usize,
}

/// Keeps a wait on the model's list.
pub struct Waiting(u64);

impl Drop for Waiting {
    fn drop(&mut self) {
        model(|m| m.waits.remove(&self.0));
    }
}

struct OwnedGroup<'a>(&'a Stage, usize);

impl Drop for OwnedGroup<'_> {
    fn drop(&mut self) {
        self.0.drop_group(self.1);
    }
}

impl Branch {
    pub fn begin(&self, ready: Ready) -> Waiting {
        model(|m| {
            let stamp = m.stamp();
            m.waits.insert(stamp, (self.task, ready));
            Waiting(stamp)
        })
    }

    pub fn step(&self, ready: Ready, cost: Micros, is_progress: bool) {
        let frame = current_frame();
        model(|m| {
            m.step(self.task, ready);
            let expected = (m.frame, m.time_of(self.task));
            require!(m, (frame.index, frame.time) == expected, "{frame:?} is not {expected:?}");
            if is_progress {
                m.progress_in = m.frame;
            }
        });
        spend(cost);
    }

    async fn wait<F: Future>(&self, ready: Ready, future: F) -> (Ready, F::Output) {
        let _waiting = self.begin(ready);
        (ready, future.await)
    }

    fn time(&self) -> Duration {
        model(|m| m.time_of(self.task))
    }

    fn after(&self, ms: u64) -> Ready {
        Ready::At(self.time() + Duration::from_millis(ms))
    }

    pub fn run<'a>(&'a self, script: &'a [Op]) -> LocalBoxFuture<'a, ()> {
        Box::pin(async move {
            for op in script {
                self.op(op).await;
            }
        })
    }

    async fn op(&self, op: &Op) {
        let stage = &self.stage;
        if let Op::All(how, _) | Op::First(how, _) | Op::Beside(how, ..) = op {
            model(|m| m.tasks[self.task].unordered += u32::from(*how == Combinator::Unordered));
        }
        match op {
            Op::Steps(wait, cost, times) => self.steps(wait, *cost, Some(*times)).await,
            Op::Act(act) => stage.act(act),
            Op::Foreign(signal) => {
                let ready = Ready::Signalled(*signal, model(|m| m.signals[*signal]));
                self.wait(ready, poll_fn(|cx| stage.poll_signal(self.task, ready, cx))).await;
            }
            Op::Panic => fail(Who::Task(self.task)),
            Op::Spawn(spec) => stage.spawn(spec),
            Op::AwaitTask(spec, cost) => {
                let mut child = spawn_task(stage, spec, stage.open_group(spec.group));
                let (ready, result) = self.wait(Ready::TaskGone(child.id), child.handle()).await;
                self.step(ready, *cost, true);
                check_result(child.id, &result);
            }
            Op::AwaitGroup(specs, cost) => {
                let group = OwnedGroup(stage, stage.new_group(model(|m| m.tasks[self.task].group)));
                model(|m| m.groups[group.1].private = true);
                specs.iter().for_each(|spec| spawn_task(stage, spec, Some(group.1)).detach());
                let Some(join) = stage.join(group.1) else { return };
                let (ready, ()) = self.wait(Ready::GroupEmpty(group.1), join).await;
                self.step(ready, *cost, true);
            }
            Op::All(Combinator::Shared, scripts) => {
                join_all(scripts.iter().map(|script| self.run(script))).await;
            }
            Op::All(Combinator::Unordered, scripts) => {
                let branches: FuturesUnordered<_> = scripts.iter().map(|s| self.run(s)).collect();
                branches.count().await;
            }
            Op::First(how, scripts) => first(*how, scripts.iter().map(|s| self.run(s))).await,
            Op::Beside(how, Rival(wait, cost), script) => {
                first(*how, [self.steps(wait, *cost, None).boxed_local(), self.run(script)]).await;
            }
            Op::Timeout { ms, script, cost } => {
                let limited = timeout(Duration::from_millis(*ms), self.run(script));
                // An `Ok` goes on with the step that the script's last await began.
                if let (ready, Err(_)) = self.wait(self.after(*ms), limited).await {
                    self.step(ready, *cost, true);
                }
            }
        }
    }

    /// With no `times`, it never ends, and so counts as no progress.
    async fn steps(&self, wait: &Wait, cost: Micros, times: Option<u8>) {
        let (task, start) = (self.task, self.time());
        let period = if let Wait::Interval { ms } = *wait { ms } else { 1 };
        let period = Duration::from_millis(period);
        let (mut ticks, mut periods) = (interval(period), 0);
        let (mut each_frame, mut deltas) = (frames(), Duration::ZERO);
        let next_item = Cell::new(Ready::Now);
        let items =
            stream::poll_fn(|cx| self.stage.poll_signal(task, next_item.get(), cx).map(Some));
        let mut items = paced(items);

        for _ in 0..times.map_or(u64::MAX, u64::from) {
            if model(|m| m.breach.is_some()) {
                return pending().await;
            }
            let next_frame = Ready::AfterFrame(model(|m| m.frame));
            let ready = match *wait {
                Wait::YieldFrame => self.wait(next_frame, yield_frame()).await.0,
                Wait::YieldIfNeeded => self.wait(Ready::Now, yield_if_needed()).await.0,
                Wait::YieldNow => self.wait(Ready::Now, yield_now()).await.0,
                Wait::Sleep { ms: 0 } => self.wait(Ready::Now, sleep(Duration::ZERO)).await.0,
                Wait::Sleep { ms } => {
                    self.wait(self.after(ms), sleep(Duration::from_millis(ms))).await.0
                }
                Wait::Interval { .. } => {
                    let due = Ready::At(start + period * (periods + 1));
                    periods += self.wait(due, ticks.next()).await.1.unwrap_or(0) as u32;
                    let expected = (self.time() - start).as_nanos() / period.as_nanos();
                    model(|m| {
                        require!(m, expected == periods.into(), "an interval has drifted");
                    });
                    due
                }
                Wait::Frames => {
                    let (_, frame) = self.wait(next_frame, each_frame.next()).await;
                    deltas += frame.map_or(Duration::ZERO, |frame| frame.delta);
                    model(|m| {
                        require!(m, start + deltas == m.time_of(task), "deltas do not add up");
                    });
                    next_frame
                }
                Wait::UntilSignal(signal) => {
                    let ready = Ready::SeenSignalled(signal, model(|m| m.signals[signal]));
                    self.wait(ready, wait_until(|| model(|m| m.is_ready(task, ready)))).await.0
                }
                Wait::Paced(signal) => {
                    let signalled = |signal| Ready::Signalled(signal, model(|m| m.signals[signal]));
                    next_item.set(signal.map_or(Ready::Now, signalled));
                    self.wait(next_item.get(), items.next()).await.0
                }
                Wait::Job(ref spec) => {
                    let mut job = spawn_job(&self.stage.spawner(None), spec);
                    let (ready, result) = self.wait(Ready::JobRan(job.id), job.handle()).await;
                    model(|m| {
                        require!(m, result == job.id, "job {} gave the result {result}", job.id);
                    });
                    ready
                }
            };
            self.step(ready, cost, times.is_some());
        }
    }
}

async fn first<'a>(how: Combinator, branches: impl IntoIterator<Item = LocalBoxFuture<'a, ()>>) {
    match how {
        Combinator::Shared => drop(select_all(branches).await),
        Combinator::Unordered => {
            branches.into_iter().collect::<FuturesUnordered<_>>().next().await;
        }
    }
}
