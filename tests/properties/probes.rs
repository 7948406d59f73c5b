//! Tasks, jobs and handles that tell the model what happens to them.

use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe, Location};
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll};

use framewise::{Job, Label, Priority, Spawner, Task, TaskError, yield_if_needed, yield_now};
use futures::future::LocalBoxFuture;

use crate::model::{Event, JobModel, Owner, Ready, TaskModel, Who, model, require};
use crate::program::{Costs, Destructor, JobSpec, Op, SITES, TaskSpec, Wait};
use crate::referee::Purpose;
use crate::script::Branch;
use crate::stage::{Stage, micros};

pub fn spend(cost: u64) {
    model(|m| {
        m.clock.advance(micros(cost));
        m.note_time(micros(cost));
    });
}

/// Panics without the panic hook's noise. Only the first failure of each is to be reported.
pub fn fail(who: Who) -> ! {
    let message = format!("{who:?} failed");
    model(|m| {
        if !matches!(who, Who::Task(task) if m.tasks[task].panicked) {
            m.unreported.push(message.clone());
        }
    });
    panic::resume_unwind(Box::new(message))
}

struct Probe {
    id: usize,
    stage: Rc<Stage>,
    overhead: u64,
    /// Taken when it is dropped.
    body: Option<LocalBoxFuture<'static, ()>>,
    destructor: Option<Destructor>,
    /// It is dropped by `spawn` itself, as part of the caller's step.
    refused: bool,
}

impl Future for Probe {
    type Output = usize;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<usize> {
        let id = self.id;
        model(|m| m.task_turn(id));
        // The program has failed already, and a faulty executor might poll it for ever.
        if model(|m| m.breach.is_some()) {
            return Poll::Ready(id);
        }
        self.stage.wakers.borrow_mut().insert(id, cx.waker().clone());
        model(|m| m.running = Some(id));
        spend(self.overhead);
        let body = self.body.as_mut().expect("only the drop takes the body");
        let polled = panic::catch_unwind(AssertUnwindSafe(|| body.as_mut().poll(cx)));
        model(|m| m.end_turn(id));
        let poll = polled.unwrap_or_else(|payload| {
            model(|m| m.tasks[id].panicked = true);
            panic::resume_unwind(payload)
        });
        model(|m| m.tasks[id].returned = poll.is_ready());
        poll.map(|()| id)
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        let (id, refused) = (self.id, self.refused);
        let outer = model(|m| {
            let TaskModel { returned, panicked, cancelled, .. } = m.tasks[id];
            if !(returned || panicked || refused) {
                require!(m, cancelled || m.closed, "task {id} was dropped without cause");
                m.turn(Who::Task(id), Purpose::CleanUp);
            }
            m.tasks[id].drops += 1;
            m.tasks[id].gone = m.stamp();
            m.log.push(Event::Dropped(Who::Task(id)));
            // Only the drop of a cancelled task is one that a replacement has to wait out.
            std::mem::replace(&mut m.dropping, (cancelled && !returned && !panicked).then_some(id))
        });
        let destructor = self.destructor.take().filter(|_| !refused);
        if let Some(destructor) = &destructor {
            spend(destructor.cost);
            destructor.act.iter().for_each(|act| self.stage.act(act));
            if destructor.spawns {
                let script = vec![Op::Steps(Wait::YieldFrame, Costs::Steady(0), 1)];
                let spec = TaskSpec::plain(Priority::Normal, destructor.cost, script);
                self.stage.spawn(&TaskSpec { group: Some(id), ..spec });
            }
        }
        self.body = None;
        model(|m| m.dropping = outer);
        if destructor.is_some_and(|destructor| destructor.panics) {
            let payload = panic::catch_unwind(|| fail(Who::Task(id))).unwrap_err();
            model(|m| m.tasks[id].panicked = true);
            panic::resume_unwind(payload);
        }
    }
}

pub type HeldTask = Held<Task<usize>>;

/// Starts a task, through `Spawner::replace` if there is one to be `replaced`.
pub fn spawn_task(
    stage: &Rc<Stage>,
    spec: &TaskSpec,
    group: Option<usize>,
    replaced: Option<HeldTask>,
) -> HeldTask {
    let before = replaced.as_ref().map(|task| task.id);
    let (id, refused) = model(|m| {
        let refused = m.closed || m.lineage(group).any(|group| m.groups[group].dropped);
        let (id, disturbed) = (m.tasks.len(), m.stamp());
        before.into_iter().for_each(|task| m.cancel(task));
        m.tasks.push(TaskModel {
            group,
            priority: spec.priority,
            disturbed,
            slice: micros(spec.slice.unwrap_or(250)),
            overhead: micros(spec.overhead),
            family: id,
            replaced: before,
            cancelled: refused,
            ..TaskModel::default()
        });
        (id, refused)
    });
    let branch = Branch { stage: stage.clone(), owner: Owner::Task(id) };
    let ready = before.map_or(Ready::Now, Ready::Cleared);
    let (script, first_cost, unstarted) =
        (spec.script.clone(), spec.first_cost, branch.begin(ready, false));
    let body: LocalBoxFuture<'static, ()> = Box::pin(async move {
        drop(unstarted);
        branch.step(ready, first_cost);
        branch.run(&script).await;
    });
    let (overhead, destructor) = (spec.overhead, spec.destructor.clone());
    let probe = Probe { id, stage: stage.clone(), overhead, body: Some(body), destructor, refused };
    let sites: [_; SITES] = [
        Location::caller(), // Each of these is its own line.
        Location::caller(),
        Location::caller(),
    ];
    let mut spawner =
        stage.spawner(group).with_priority(spec.priority).with_location(sites[spec.site]);
    if let Some(slice) = spec.slice {
        spawner = spawner.with_time_slice(micros(slice));
    }
    if let Some(label) = spec.label {
        spawner = spawner.with_label(&Label::new(label));
    }
    let mut handle = replaced.and_then(|mut task| task.handle.take());
    if handle.is_some() {
        spawner.replace(&mut handle, probe);
    } else {
        handle = Some(spawner.spawn(probe));
    }
    Held { id, handle, cancel: |id| model(|m| m.cancel(id)) }
}

/// What a job's closure captures.
struct Captured(usize);

impl Drop for Captured {
    fn drop(&mut self) {
        model(|m| m.jobs[self.0].drops += 1);
    }
}

/// What a job holds.
struct Guard(usize);

impl Drop for Guard {
    fn drop(&mut self) {
        let id = self.0;
        model(|m| {
            m.jobs[id].guard_drops += 1;
            require!(m, m.jobs[id].drops == 1, "job {id} lost its guard before its end");
            require!(m, m.kind().is_some() || m.closed, "job {id} lost its guard outside a tick");
        });
    }
}

/// With `yields`, it is from `spawn_job`, and also holds a guard.
pub fn spawn_job(spawner: &Spawner, spec: &JobSpec, yields: Option<u8>) -> Held<Job<usize>> {
    let JobSpec { priority, cost, must_finish, panics } = *spec;
    let (id, in_tick) = model(|m| {
        let guards = u32::from(yields.is_some());
        m.jobs.push(JobModel {
            owner: m.running,
            priority,
            must_finish,
            guards,
            ..JobModel::default()
        });
        (m.jobs.len() - 1, !m.external_pool)
    });
    let turn = move || {
        if in_tick {
            let critical = priority == Priority::Critical;
            model(|m| m.turn(Who::Job(id), Purpose::Work { critical }));
        }
    };
    let step = move || {
        model(|m| {
            require!(m, !m.jobs[id].cancelled, "cancelled job {id} ran");
        });
        if in_tick {
            model(|m| m.begin_step(Who::Job(id), false));
            spend(cost);
        }
    };
    let captured = Captured(id);
    let end = move || {
        let _captured = captured;
        model(|m| (m.jobs[id].runs, m.jobs[id].ran) = (m.jobs[id].runs + 1, m.stamp()));
        if panics { fail(Who::Job(id)) } else { id }
    };
    let spawner = spawner.with_priority(priority);
    let job = match yields {
        None => spawner.spawn_blocking(move || {
            turn();
            step();
            end()
        }),
        Some(yields) => {
            let sliced = async move || {
                let mut steps = pin!(async {
                    step();
                    for n in 0..yields {
                        if n % 3 == 2 {
                            yield_now().await
                        } else {
                            yield_if_needed().await
                        }
                        step();
                    }
                });
                poll_fn(|cx| {
                    turn();
                    steps.as_mut().poll(cx)
                })
                .await;
                end()
            };
            spawner.spawn_job(sliced).holding(Guard(id))
        }
    };
    Held {
        id,
        handle: Some(if must_finish { job.must_finish() } else { job }),
        cancel: |id| model(|m| m.jobs[id].cancelled = !m.jobs[id].must_finish),
    }
}

/// A handle that tells the model when it is dropped.
pub struct Held<H> {
    pub id: usize,
    handle: Option<H>,
    cancel: fn(usize),
}

impl<H> Held<H> {
    pub fn handle(&mut self) -> &mut H {
        self.handle.as_mut().expect("only `detach` takes the handle")
    }
}

impl<H> Drop for Held<H> {
    fn drop(&mut self) {
        if self.handle.is_some() {
            (self.cancel)(self.id);
        }
    }
}

impl HeldTask {
    pub fn cancel(&self) {
        self.handle.iter().for_each(Task::cancel);
        (self.cancel)(self.id);
    }

    pub fn detach(mut self) {
        self.handle.take().into_iter().for_each(Task::detach);
    }

    pub fn set_priority(&self, priority: Priority) {
        self.handle.iter().for_each(|task| task.set_priority(priority));
        model(|m| {
            let stamp = m.stamp();
            let task = &mut m.tasks[self.id];
            (task.priority, task.disturbed) = (priority, stamp);
        });
    }

    pub fn check_result(mut self) {
        let id = self.id;
        match self.handle().try_take() {
            Some(result) => check_result(id, &result),
            None => model(|m| m.breach(format!("task {id} has no result"))),
        }
    }
}

pub fn check_result(id: usize, result: &Result<usize, TaskError>) {
    model(|m| {
        let TaskModel { returned, panicked, .. } = m.tasks[id];
        let right = match result {
            Ok(value) => *value == id && returned && !panicked,
            Err(error) if error.is_panic() => panicked,
            Err(error) => error.is_cancelled() && !returned && !panicked,
        };
        require!(m, right, "the handle of task {id} gave {result:?}");
    });
}
