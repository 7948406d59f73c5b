//! Scripts' jobs, on Godot's `WorkerThreadPool`.
//!
//! The queue and its runners are `workers.gd`, because this library may be called only on the main
//! thread. framewise's own workers cannot run scripts for the same reason.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use framewise::Priority;
use futures::channel::oneshot;
use godot::classes::{Engine, Os};
use godot::prelude::*;

use super::{Fault, Outcome, delivered};
use crate::engine::call::Call;
use crate::engine::{compile, settings};
use crate::script::Runtime;
use crate::script::frame_task::rank;
use crate::script::task::Task;

pub(crate) type JobId = i64;

struct Job {
    /// Keeps the job's object alive while it runs, even if its task has gone.
    _work: Call,
    result: oneshot::Sender<Variant>,
}

#[derive(Default)]
pub(crate) struct Workers {
    /// An instance of `workers.gd`, from the first job on.
    queue: RefCell<Option<Gd<Object>>>,
    /// Those that are queued or running, or whose results have not been collected.
    jobs: RefCell<HashMap<JobId, Job>>,
    last: Cell<JobId>,
}

/// Withdraws its job from the queue when it is dropped.
struct Ticket(JobId);

impl Drop for Ticket {
    fn drop(&mut self) {
        let workers = &Runtime::get().workers;
        if workers.has(self.0) && workers.call("withdraw", vslice![self.0]).booleanize() {
            let _job = workers.jobs.borrow_mut().remove(&self.0);
        }
    }
}

pub(crate) fn work(
    task: &Task,
    work: Call,
) -> Result<impl Future<Output = Outcome> + use<>, Fault> {
    if let Some(target) = work.target.as_ref().filter(|target| can_be_freed(target)) {
        return Err(format!(
            "work() cannot run a method of {target}, or a lambda that uses its members, because freeing it during the job would crash the game. Use a static function or a RefCounted's method, and bind() the data that it needs."
        ));
    }
    let (ticket, result) = Runtime::get().workers.submit(work, task.priority());
    task.job.set(Some(ticket.0));
    Ok(async move {
        let _ticket = ticket;
        Ok(delivered(result).await)
    })
}

/// The job keeps a `RefCounted` alive, and the engine's singletons outlast every job.
fn can_be_freed(object: &Gd<Object>) -> bool {
    let is_singleton = || Engine::singleton().has_singleton(&StringName::from(&object.get_class()));
    !object.is_class("RefCounted") && !is_singleton()
}

/// Leaves a core for the frame, and threads of the pool for the engine.
fn max_runners() -> i64 {
    match settings::WORKERS.get() {
        ..=0 => (Os::singleton().get_processor_count() - 1).clamp(1, 4).into(),
        count => count,
    }
}

impl Workers {
    fn call(&self, method: &str, arguments: &[Variant]) -> Variant {
        let queue = self.queue.borrow().clone();
        queue.map(|mut queue| queue.call(method, arguments)).unwrap_or_default()
    }

    fn submit(&self, work: Call, priority: Priority) -> (Ticket, oneshot::Receiver<Variant>) {
        let start = || compile(include_str!("workers.gd")).instantiate(vslice![max_runners()]).to();
        self.queue.borrow_mut().get_or_insert_with(start);
        let (id, (result, receiver)) = (self.last.get() + 1, oneshot::channel());
        self.last.set(id);
        self.call("submit", vslice![id, work.callable, rank(priority) as i64]);
        self.jobs.borrow_mut().insert(id, Job { _work: work, result });
        (Ticket(id), receiver)
    }

    fn has(&self, job: JobId) -> bool {
        self.jobs.borrow().contains_key(&job)
    }

    pub(crate) fn len(&self) -> usize {
        self.jobs.borrow().len()
    }

    pub(crate) fn set_priority(&self, job: JobId, priority: Priority) {
        if self.has(job) {
            self.call("move", vslice![job, rank(priority) as i64]);
        }
    }

    /// Wakes the tasks whose jobs have ended.
    pub(crate) fn collect(&self) {
        if self.len() == 0 {
            return;
        }
        for (id, value) in self.call("take_results", &[]).to::<VarDictionary>().iter_shared() {
            let job = self.jobs.borrow_mut().remove(&id.to());
            job.map(|job| job.result.send(value));
        }
    }

    /// Blocks until every job has ended.
    pub(crate) fn wait(&self) {
        self.call("wait", &[]);
    }

    /// Waits for the jobs that are running. The others went with their tasks.
    pub(crate) fn close(&self) {
        self.wait();
        self.collect();
        self.queue.take();
    }
}
