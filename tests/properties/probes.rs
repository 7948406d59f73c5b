//! Tasks, jobs and handles that tell the model what happens to them.

use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use framewise::{Job, Priority, Spawner, Task, TaskError};
use futures::future::LocalBoxFuture;

use crate::model::{Event, JobModel, Ready, TaskModel, Who, model, require};
use crate::program::{Destructor, JobSpec, Op, TaskSpec, Wait};
use crate::script::Branch;
use crate::stage::{Stage, micros};

pub fn spend(cost: u64) {
    model(|m| m.clock.advance(micros(cost)));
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
    body: LocalBoxFuture<'static, ()>,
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
        let polled = panic::catch_unwind(AssertUnwindSafe(|| self.body.as_mut().poll(cx)));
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
        model(|m| {
            let TaskModel { returned, panicked, cancelled, .. } = m.tasks[id];
            if !(returned || panicked || refused) {
                require!(m, cancelled || m.closed, "task {id} was dropped without cause");
                m.drop_turn(id);
            }
            m.tasks[id].drops += 1;
            m.progress_in = m.frame;
            m.log.push(Event::Dropped(Who::Task(id)));
        });
        let Some(destructor) = self.destructor.take().filter(|_| !refused) else { return };
        spend(destructor.cost);
        destructor.act.iter().for_each(|act| self.stage.act(act));
        if destructor.spawns {
            self.stage.spawn(&TaskSpec {
                priority: Priority::Normal,
                group: Some(id),
                slice: None,
                first_cost: destructor.cost,
                script: vec![Op::Steps(Wait::YieldFrame, 0, 1)],
                destructor: None,
            });
        }
        if destructor.panics {
            let payload = panic::catch_unwind(|| fail(Who::Task(id))).unwrap_err();
            model(|m| m.tasks[id].panicked = true);
            panic::resume_unwind(payload);
        }
    }
}

pub fn spawn_task(stage: &Rc<Stage>, spec: &TaskSpec, group: Option<usize>) -> Held<Task<usize>> {
    let (id, refused) = model(|m| {
        let refused = m.closed || m.lineage(group).any(|group| m.groups[group].dropped);
        let disturbed = m.stamp();
        m.tasks.push(TaskModel {
            group,
            priority: spec.priority,
            disturbed,
            hogs: spec.slice == Some(u64::MAX),
            endless: false,
            unordered: 0,
            cancelled: refused,
            returned: false,
            panicked: false,
            drops: 0,
        });
        (m.tasks.len() - 1, refused)
    });
    let branch = Branch { stage: stage.clone(), task: id };
    let (script, first_cost, unstarted) =
        (spec.script.clone(), spec.first_cost, branch.begin(Ready::Now));
    let body = Box::pin(async move {
        drop(unstarted);
        branch.step(Ready::Now, first_cost, true);
        branch.run(&script).await;
    });
    let probe =
        Probe { id, stage: stage.clone(), body, destructor: spec.destructor.clone(), refused };
    let mut spawner = stage.spawner(group).with_priority(spec.priority);
    if let Some(slice) = spec.slice {
        spawner = spawner.with_time_slice(micros(slice));
    }
    Held {
        id,
        handle: Some(spawner.spawn(probe)),
        cancel: |id| model(|m| m.tasks[id].cancelled = true),
    }
}

/// What a job's closure captures.
struct Captured(usize);

impl Drop for Captured {
    fn drop(&mut self) {
        model(|m| {
            m.jobs[self.0].drops += 1;
            m.progress_in = m.frame;
        });
    }
}

pub fn spawn_job(spawner: &Spawner, spec: &JobSpec) -> Held<Job<usize>> {
    let JobSpec { priority, cost, must_finish, panics } = *spec;
    let id = model(|m| {
        m.jobs.push(JobModel { must_finish, ..JobModel::default() });
        m.jobs.len() - 1
    });
    let captured = Captured(id);
    let job = spawner.with_priority(priority).spawn_blocking(move || {
        let _captured = captured;
        let in_tick = model(|m| {
            m.jobs[id].runs += 1;
            require!(m, !m.jobs[id].cancelled, "cancelled job {id} ran");
            if !m.external_pool {
                m.turn(Who::Job(id), priority == Priority::Critical);
            }
            !m.external_pool
        });
        if in_tick {
            spend(cost);
        }
        if panics { fail(Who::Job(id)) } else { id }
    });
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

impl Held<Task<usize>> {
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
