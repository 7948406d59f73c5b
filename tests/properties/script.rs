//! Runs a script as real async code.
//!
//! Time is spent only just after a framewise await, because foreign awaits and the first step of a
//! branch are not the executor's to check.

use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use framewise::{Label, current_frame, expedite, for_each_paced, set_label, timeout};
use futures::future::{LocalBoxFuture, Shared, join_all, select_all};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use crate::model::{Model, Owner, Ready, WaitModel, Who, model, require};
use crate::probes::{check_result, fail, spawn_task, spend};
use crate::program::{Combinator, Costs, Micros, Op, Rival};
use crate::stage::Stage;
use crate::support::OnDrop;
use crate::timers::{Origin, slack};

/// The steps of a rival in a task with an endless slice. If it had no end, it would rightly keep
/// the rest of its priority waiting for ever.
const STEPS_IN_AN_ENDLESS_SLICE: u8 = 20;

pub struct Branch {
    pub stage: Rc<Stage>,
    pub owner: Owner,
}

/// Keeps a wait on the model's list.
pub struct Waiting(u64);

impl Waiting {
    pub fn revise(&self, ready: Ready) {
        model(|m| m.waits.get_mut(&self.0).expect("only the drop ends it").ready = ready);
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        model(|m| m.end_wait(self.0));
    }
}

impl Branch {
    /// The task that is polling this.
    pub fn task(&self) -> usize {
        model(|m| m.running).expect("scripts run only in polls")
    }

    pub fn begin(&self, ready: Ready, endless: bool) -> Waiting {
        model(|m| {
            let stamp = m.stamp();
            m.waits.insert(stamp, WaitModel { owner: self.owner, ready, endless });
            Waiting(stamp)
        })
    }

    pub fn step(&self, ready: Ready, cost: Micros) {
        let (task, frame) = (self.task(), current_frame());
        model(|m| {
            m.step(task, ready);
            let expected = (m.frame, m.time_of(task));
            require!(m, (frame.index, frame.time) == expected, "{frame:?} is not {expected:?}");
        });
        spend(cost);
    }

    async fn wait<F: Future>(&self, ready: Ready, future: F) -> (Ready, F::Output) {
        let _waiting = self.begin(ready, false);
        (ready, future.await)
    }

    pub fn time(&self) -> Duration {
        let task = self.task();
        model(|m| m.time_of(task))
    }

    pub fn run<'a>(&'a self, script: &'a [Op]) -> LocalBoxFuture<'a, ()> {
        Box::pin(async move {
            for op in script {
                self.op(op).await;
            }
        })
    }

    /// For a wrapper that checks the budget before it first polls the script.
    fn run_behind_a_check<'a>(&'a self, script: &'a [Op]) -> impl Future<Output = ()> {
        let waiting = self.begin(Ready::Now, false);
        async move {
            drop(waiting);
            self.run(script).await;
        }
    }

    /// Asks for the turns that are to skip the script. In the last of a row, it leaves the next wake to
    /// the script's wait, unless that wake may have come already and been taken for its own.
    async fn run_skipping(&self, skips: u8, script: &[Op]) {
        let has_only_waits = script.iter().all(|op| matches!(op, Op::Steps(..)));
        let (mut inner, mut skips, mut polled_in) = (self.run(script), u16::from(skips) << 1, 0);
        let mut may_be_woken = false;
        poll_fn(|cx| {
            let (task, is_skipped) = (self.task(), skips & 1 == 1);
            skips >>= 1;
            if is_skipped {
                model(|m| m.note_skip(task));
                may_be_woken |= !has_only_waits
                    || model(|m| m.frame != polled_in || self.may_be_woken(m, task));
            } else {
                (polled_in, may_be_woken) = (model(|m| m.frame), false);
                if inner.poll_unpin(cx).is_ready() {
                    return Poll::Ready(());
                }
            }
            if may_be_woken || skips & 1 == 1 {
                model(|m| m.tasks[task].woke_itself = m.stamp());
                cx.waker().wake_by_ref();
            }
            Poll::Pending
        })
        .await;
    }

    fn may_be_woken(&self, m: &Model, task: usize) -> bool {
        // These check the budget before they wait. If that refuses them, their task's next turn is
        // their wake, and a wrapper that skips it has to ask for another, as on any executor.
        let checks_first = |ready| matches!(ready, Ready::Signalled(..) | Ready::SeenSignalled(..));
        let mut its_waits = m.waits.values().filter(|wait| wait.owner == self.owner);
        its_waits.any(|wait| m.is_ready(task, wait.ready) || checks_first(wait.ready))
    }

    async fn op(&self, op: &Op) {
        let (stage, task) = (&self.stage, self.task());
        if let Op::All(how, _) | Op::First(how, _) | Op::Beside(how, ..) = op {
            model(|m| {
                m.tasks[task].branched = true;
                m.sets.extend((*how == Combinator::Unordered).then_some(self.owner));
            });
        }
        match op {
            Op::Steps(wait, costs, times) => self.steps(wait, *costs, Some(*times)).await,
            Op::EachPaced(cost, items) => {
                let (mut waiting, mut visited) = (Some(self.begin(Ready::Now, false)), 0);
                for_each_paced(0..*items, |item| {
                    waiting = None;
                    model(|m| {
                        require!(m, item == visited, "item {item} came in place of {visited}");
                    });
                    self.step(Ready::Now, *cost);
                    (waiting, visited) = (Some(self.begin(Ready::Now, false)), visited + 1);
                })
                .await;
                model(|m| {
                    require!(m, visited == *items, "{visited} items of {items} were visited");
                });
            }
            Op::WithPermit(semaphore, wait, cost) => {
                let acquire = stage.semaphores[*semaphore].acquire();
                let (ready, _permit) = self.wait(Ready::Permit(*semaphore), acquire).await;
                self.step(ready, *cost);
                model(|m| m.permits_held[*semaphore] += 1);
                model(|m| m.running.map(|holder| m.tasks[holder].awaited = true));
                let _held = OnDrop(|| model(|m| m.permits_held[*semaphore] -= 1));
                self.steps(wait, Costs::Steady(*cost), Some(1)).await;
            }
            Op::AwaitShared(slot, script) => {
                let (id, mut shared) = self.shared(*slot, script);
                // A wake inside it goes to every awaiter, the one that is polling it too.
                let shared = poll_fn(|cx| {
                    let task = self.task();
                    model(|m| m.tasks[task].woke_itself = m.stamp());
                    shared.poll_unpin(cx)
                });
                self.wait(Ready::SharedDone(id), shared).await;
            }
            Op::Expedite(script) => {
                let note = || model(|m| m.lent = Some(m.stamp()));
                note();
                let _over = OnDrop(note);
                expedite(self.run_behind_a_check(script)).await;
            }
            Op::Skipping(skips, script) => self.run_skipping(*skips, script).await,
            Op::SetLabel(label) => set_label(&Label::new(*label)),
            Op::Act(act) => stage.act(act),
            Op::Foreign(signal) => {
                let ready = Ready::Signalled(*signal, model(|m| m.signals[*signal]));
                self.wait(ready, poll_fn(|cx| stage.poll_signal(task, ready, cx))).await;
            }
            Op::Panic => fail(Who::Task(task)),
            Op::Spawn(spec) => stage.spawn(spec),
            Op::Replace(index, spec) => stage.replace(*index, spec),
            Op::AwaitTask(spec, cost) => {
                let mut child = spawn_task(stage, spec, stage.open_group(spec.group), None);
                model(|m| m.tasks[child.id].awaited = true);
                let was_refused = model(|m| m.tasks[child.id].drops > 0);
                let ready = if was_refused { Ready::Now } else { Ready::TaskGone(child.id) };
                let (ready, result) = self.wait(ready, child.handle()).await;
                self.step(ready, *cost);
                check_result(child.id, &result);
            }
            Op::AwaitGroup(specs, cost) => {
                let group = stage.new_group(model(|m| m.tasks[task].group));
                let _owned = OnDrop(|| stage.drop_group(group));
                model(|m| m.groups[group].private = true);
                specs.iter().for_each(|spec| spawn_task(stage, spec, Some(group), None).detach());
                let Some(join) = stage.join(group) else { return };
                let (ready, ()) = self.wait(Ready::GroupEmpty(group), join).await;
                self.step(ready, *cost);
            }
            Op::All(Combinator::Plain, scripts) => {
                join_all(scripts.iter().map(|script| self.run(script))).await;
            }
            Op::All(Combinator::Unordered, scripts) => {
                let branches: FuturesUnordered<_> = scripts.iter().map(|s| self.run(s)).collect();
                branches.count().await;
            }
            Op::First(how, scripts) => first(*how, scripts.iter().map(|s| self.run(s))).await,
            Op::Beside(how, Rival(wait, costs), script) => {
                let hogs = model(|m| m.tasks[task].slice == Duration::MAX);
                let rival = self.steps(wait, *costs, hogs.then_some(STEPS_IN_AN_ENDLESS_SLICE));
                first(*how, [rival.boxed_local(), self.run(script)]).await;
            }
            Op::Timeout { ms, script, cost } => {
                let limit = Duration::from_millis(*ms);
                let limited = timeout(limit, self.run_behind_a_check(script));
                let origin = Origin::new(self);
                let ended = self.wait_for_timer(
                    (&origin, limit - slack(limit)),
                    (Ready::TimedOut, false),
                    limited,
                );
                // An `Ok` goes on with the step that the script's last await began.
                if let (ready, Err(_)) = ended.await {
                    note_giving_up();
                    self.step(ready, *cost);
                }
            }
        }
    }

    /// Returns the future that is in progress in a slot, or else puts a new one there.
    fn shared(&self, slot: usize, script: &[Op]) -> (usize, Shared<LocalBoxFuture<'static, ()>>) {
        let slot = &mut self.stage.shared.borrow_mut()[slot];
        if let Some((id, weak)) = slot.as_ref().filter(|(id, _)| !model(|m| m.shared_done[*id]))
            && let Some(shared) = weak.upgrade()
        {
            return (*id, shared);
        }
        let id = model(|m| {
            m.shared_done.push(false);
            m.shared_done.len() - 1
        });
        let (branch, script) =
            (Self { stage: self.stage.clone(), owner: Owner::Shared(id) }, script.to_vec());
        let future = async move {
            branch.run(&script).await;
            model(|m| m.shared_done[id] = true);
        };
        let shared = future.boxed_local().shared();
        *slot = shared.downgrade().map(|weak| (id, weak));
        (id, shared)
    }
}

async fn first<'a>(how: Combinator, branches: impl IntoIterator<Item = LocalBoxFuture<'a, ()>>) {
    match how {
        Combinator::Plain => drop(select_all(branches).await),
        Combinator::Unordered => {
            branches.into_iter().collect::<FuturesUnordered<_>>().next().await;
        }
    }
    note_giving_up();
}

fn note_giving_up() {
    model(|m| m.running.map(|task| m.tasks[task].gave_up = m.stamp()));
}
