//! The executor's side of jobs: where each is, and who wants its result.

use std::collections::BTreeMap;
use std::mem;
use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

use super::{Core, Options, Phase, State, TaskKey, TaskRef, current, wake};
use crate::collections::{Arena, Key};
use crate::job::work::{Interest, Label, Outcome, Work};
use crate::policy::{NEVER, Priority, Share};
use crate::report::info::TaskInfo;
use crate::report::name::Name;
use crate::report::recorder::What;
use crate::report::{Line, spans};
use crate::task::error::{Payload, TaskError, dispose};

mod control;

pub(crate) type JobKey = Key<JobSlot>;

const LOST: &str = "the external pool dropped this job without running it";

enum Stage {
    /// Not started, and in no pool: it waits for its runner, or it has been suspended.
    Kept(Work<JobKey>),
    /// With the pool, which will reply.
    Away,
    /// On this thread, about to be settled.
    Here,
    Done(Result<Work<JobKey>, Payload>),
    /// The executor was dropped first, and the result was thrown away.
    Abandoned,
}

pub(crate) struct JobSlot {
    stage: Stage,
    serial: u64,
    priority: Priority,
    name: Name,
    at: Line,
    interest: Interest,
    /// The task that submitted it.
    owner: Option<TaskRef>,
    /// With no pool: the hidden task that will run it.
    runner: Option<TaskKey>,
    has_handle: bool,
    /// It runs even if its handle or the executor is dropped.
    must_finish: bool,
    waker: Option<Waker>,
    awaiter: Option<TaskRef>,
}

impl JobSlot {
    fn is_outstanding(&self) -> bool {
        matches!(self.stage, Stage::Kept(_) | Stage::Away | Stage::Here)
    }

    fn info(&self, busy: Duration) -> TaskInfo {
        TaskInfo { busy, ..TaskInfo::without_turns(self.name.clone(), self.at, self.priority) }
    }
}

#[derive(Default)]
pub(crate) struct Jobs {
    all: Arena<JobSlot>,
    /// Outstanding jobs, by the serial numbers of their owner and themselves.
    by_owner: BTreeMap<(u64, u64), JobKey>,
    pub(super) outstanding: usize,
    /// Those of them that are with the pool.
    pub(crate) away: usize,
}

impl Jobs {
    /// Moves a job to `stage`, and returns the stage that it was in.
    fn advance(&mut self, key: JobKey, stage: Stage) -> Stage {
        self.away += usize::from(matches!(stage, Stage::Away));
        let before = mem::replace(&mut self.all[key].stage, stage);
        self.away -= usize::from(matches!(before, Stage::Away));
        before
    }

    /// Takes the work of a job that is `Kept`, and moves it to `stage`.
    fn take_kept(&mut self, key: JobKey, stage: Stage) -> Option<Work<JobKey>> {
        if !matches!(self.all[key].stage, Stage::Kept(_)) {
            return None;
        }
        let Stage::Kept(work) = self.advance(key, stage) else { unreachable!("checked above") };
        Some(work)
    }

    pub(crate) fn serial(&self, key: JobKey) -> u64 {
        self.all[key].serial
    }

    pub(crate) fn is_done(&self, key: JobKey) -> bool {
        matches!(self.all[key].stage, Stage::Done(_))
    }

    /// Whether the job has run, though no tick has taken its reply.
    pub(crate) fn is_arriving(&self, key: JobKey) -> bool {
        self.all[key].interest.is_over()
    }

    pub(crate) fn is_abandoned(&self, key: JobKey) -> bool {
        matches!(self.all[key].stage, Stage::Abandoned)
    }

    /// Takes the result of a job that is done, and ends the handle's claim on the slot.
    pub(crate) fn take_result(&mut self, key: JobKey) -> Result<Work<JobKey>, Payload> {
        match self.all.remove(key).stage {
            Stage::Done(result) => result,
            _ => unreachable!("the handle checked that the job is done"),
        }
    }

    pub(crate) fn must_finish(&mut self, key: JobKey) {
        self.all[key].must_finish = true;
        self.all[key].interest.keep();
    }

    /// Returns the waker that `waker` replaces, to be dropped.
    pub(crate) fn await_result(
        &mut self,
        key: JobKey,
        waker: Waker,
        task: Option<TaskRef>,
    ) -> Option<Waker> {
        self.all[key].awaiter = task;
        self.all[key].waker.replace(waker)
    }
}

impl Core {
    /// Starts a job. The caller owns its handle, and must end that with `release_job`.
    pub(crate) fn submit<T: Send + 'static>(
        self: &Rc<Self>,
        options: &Options,
        at: Line,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> JobKey {
        let state = self.state.borrow();
        let owner = state.turn.task.map(|task| &state.tasks[task]);
        let name = match owner {
            Some(owner) if options.name.get().is_none() => owner.name.clone(),
            _ => options.name.clone(),
        };
        let fence = owner.and_then(|owner| Some((owner.scope.fence()?, owner.serial)));
        let owner = state.turn.task.map(|task| state.task_ref(task));
        drop(state);
        let span = spans::job(&name, at);

        let mut state = self.state.borrow_mut();
        let (serial, key, interest) =
            (state.next_serial(), state.jobs.all.next_key(), Interest::new());
        state.jobs.all.insert(JobSlot {
            stage: Stage::Kept(Work::new(
                Label { key, interest: interest.clone(), fence, span },
                job,
            )),
            serial,
            priority: options.priority,
            name,
            at,
            interest,
            owner,
            runner: None,
            has_handle: true,
            must_finish: false,
            waker: None,
            awaiter: None,
        });
        state.jobs.outstanding += 1;
        state.shrinkage.add();
        state.jobs.by_owner.extend(owner.map(|owner| ((owner.serial, serial), key)));
        let phase = state.phase;
        drop(state);

        match phase {
            Phase::Open => self.dispatch_job(key),
            // Shutdown decides what becomes of it, once the last task has been dropped.
            Phase::Closing => {}
            Phase::Closed => self.run_job_here(key),
        }
        key
    }

    /// Sees to it that a job that is `Kept` gets run.
    fn dispatch_job(self: &Rc<Self>, key: JobKey) {
        let Some(pool) = &self.pool else { return self.spawn_runner(key) };
        let mut state = self.state.borrow_mut();
        let Some(work) = state.jobs.take_kept(key, Stage::Away) else { return };
        let JobSlot { priority, serial, .. } = state.jobs.all[key];
        drop(state);
        // An external pool may run it on the spot, and a job is in no task.
        current::enter(None, || pool.submit(priority, serial, work));
    }

    /// With no pool, a job is the one step of a hidden task, and is scheduled like any other.
    fn spawn_runner(self: &Rc<Self>, key: JobKey) {
        let state = self.state.borrow();
        let JobSlot { stage: Stage::Kept(_), runner: None, ref name, priority, at, .. } =
            state.jobs.all[key]
        else {
            return;
        };
        let name = name.clone();
        drop(state);
        let options =
            Options { name, priority, share: Share::new(NEVER), scope: self.root.clone() };
        let core = self.clone();
        let Ok((runner, cell)) = self.spawn(&options, at, async move { core.run_job_here(key) })
        else {
            return;
        };
        cell.detach();
        let mut state = self.state.borrow_mut();
        state.release(runner);
        state.tasks[runner].hidden = true;
        state.set_owed(runner, true);
        state.jobs.all[key].runner = Some(runner);
    }

    /// Runs a job that is `Kept`, or drops its closure if it has been cancelled.
    fn run_job_here(self: &Rc<Self>, key: JobKey) {
        let mut state = self.state.borrow_mut();
        state.jobs.all[key].runner = None;
        let Some(work) = state.jobs.take_kept(key, Stage::Here) else { return };
        drop(state);
        // A job is in no task, just as on a worker.
        let reply = current::enter(None, || work.run(&self.clock));
        self.settle_job(reply);
    }

    /// Makes a job's outcome visible.
    pub(super) fn settle_job(self: &Rc<Self>, mut work: Work<JobKey>) {
        let (key, (outcome, run)) = (work.key(), work.take_outcome());
        let (result, failure) = match outcome {
            Outcome::Value => (Some(Ok(work)), None),
            Outcome::Panic(payload) => {
                let failure = TaskError::describe(&payload);
                (Some(Err(payload)), Some(failure))
            }
            Outcome::NotStarted => return self.take_fenced(work),
            Outcome::Unwanted(failure) => (None, failure),
            Outcome::Lost => {
                (Some(Err(Box::new(LOST) as Payload)), Some(TaskError::error(LOST.to_owned())))
            }
        };

        let mut guard = self.state.borrow_mut();
        let state: &mut State = &mut guard;
        let was_away = matches!(state.jobs.advance(key, Stage::Abandoned), Stage::Away);
        state.jobs.outstanding -= 1;
        state.shrinkage.remove();
        let job = &mut state.jobs.all[key];
        let busy = run.as_ref().map_or(0, |run| run.end.saturating_sub(run.start));
        let info = job.info(Duration::from_nanos(busy));
        if let Some(owner) = job.owner {
            state.jobs.by_owner.remove(&(owner.serial, job.serial));
        }
        if let Some(run) = run.filter(|_| was_away) {
            state.recorder.record(run.start, run.end, || What::Job {
                name: job.name.clone(),
                spawned_at: job.at,
                thread: run.thread,
            });
        }

        let (waker, awaiter) = (job.waker.take(), job.awaiter.take());
        let mut unwanted = None;
        if job.has_handle {
            job.stage = result.map_or(Stage::Abandoned, Stage::Done);
            awaiter.into_iter().for_each(|task| state.owe_turn(task));
        } else {
            state.jobs.all.remove(key);
            unwanted = result;
        }
        drop(guard);

        wake(waker);
        if let Some(error) = failure.or(dispose(unwanted)) {
            self.fail(info, error);
        }
    }
}
