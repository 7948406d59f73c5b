//! The executor's record of its jobs: where each is, and who wants its result.

use std::any::Any;
use std::collections::BTreeMap;
use std::mem;
use std::task::Waker;
use std::time::Duration;

use crate::base::collections::{Arena, Key};
use crate::base::error::Payload;
use crate::base::{Line, Priority};
use crate::core::priorities::lending::PartyKey;
use crate::core::tasks::options::Options;
use crate::core::tasks::slot::{TaskKey, TaskRef};
use crate::pool::interest::Interest;
use crate::pool::work::{Receipt, Rest, Work};
use crate::report::info::TaskInfo;

pub(crate) type JobKey = Key<JobSlot>;
/// A job's work with its result inside, or its panic.
pub(crate) type JobResult = Result<Work<JobKey>, Payload>;
/// What is kept until a job has ended.
pub(crate) type Guards = Vec<Box<dyn Any>>;

/// ```text
///          send                 settle
///   Kept ◄──────► Away ─────────────────────► Done, or Abandoned
///     ▲    keep                  ▲
///     └─────────► Here ──────────┘
///      bring, keep
/// ```
enum Stage {
    /// In no pool: it waits for a turn of its runner, or it has been suspended. Only a runner leaves
    /// a `Rest`.
    Kept(Work<JobKey>, Rest),
    /// With the pool, which will reply.
    Away,
    /// Running on this thread.
    Here,
    Done(JobResult),
    /// The executor was dropped first, and the result was thrown away.
    Abandoned,
}

/// What never changes about a job.
pub(crate) struct Identity {
    pub(crate) serial: u64,
    /// In no group, and with the priority that it began with.
    pub(crate) options: Options,
    pub(crate) at: Line,
    /// The task that submitted it.
    pub(crate) owner: Option<TaskRef>,
}

pub(crate) struct JobSlot {
    identity: Identity,
    stage: Stage,
    /// While it is outstanding.
    receipt: Option<Receipt<JobKey>>,
    /// What it is queued at: its own priority, or a higher one that is lent to it.
    priority: Priority,
    own_priority: Priority,
    party: Option<PartyKey>,
    /// With no pool: the hidden task that will run it.
    runner: Option<TaskKey>,
    has_handle: bool,
    /// It runs even if its handle or the executor is dropped.
    must_finish: bool,
    waker: Option<Waker>,
    guards: Guards,
}

impl JobSlot {
    pub(crate) fn identity(&self) -> &Identity {
        &self.identity
    }

    /// `None` once it has been settled.
    pub(crate) fn interest(&self) -> Option<&Interest> {
        self.receipt.as_ref().map(Receipt::interest)
    }

    pub(crate) fn priority(&self) -> Priority {
        self.priority
    }

    pub(crate) fn info(&self, busy: Duration) -> TaskInfo {
        let Identity { options, at, .. } = &self.identity;
        TaskInfo { busy, ..TaskInfo::without_turns(options.name.clone(), at, self.priority) }
    }

    /// How to spawn a hidden task for it.
    pub(crate) fn terms(&self) -> (Options, Line) {
        (Options { priority: self.priority, ..self.identity.options.clone() }, self.identity.at)
    }

    pub(crate) fn is_outstanding(&self) -> bool {
        matches!(self.stage, Stage::Kept(..) | Stage::Away | Stage::Here)
    }

    pub(crate) fn is_away(&self) -> bool {
        matches!(self.stage, Stage::Away)
    }

    pub(crate) fn needs_runner(&self) -> bool {
        matches!(self.stage, Stage::Kept(..)) && self.runner.is_none()
    }

    /// For a job whose task has been dropped, so that it does not come back unstarted.
    pub(crate) fn unfence(&self) {
        if let Stage::Kept(work, _) = &self.stage {
            work.unfence();
        }
    }

    pub(crate) fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done(_))
    }

    pub(crate) fn has_panicked(&self) -> bool {
        matches!(self.stage, Stage::Done(Err(_)))
    }

    pub(crate) fn is_abandoned(&self) -> bool {
        matches!(self.stage, Stage::Abandoned)
    }

    pub(crate) fn must_finish(&self) -> bool {
        self.must_finish
    }

    /// Whether it has no handle, and need not finish.
    pub(crate) fn is_unwanted(&self) -> bool {
        !self.has_handle && !self.must_finish
    }
}

/// What a job leaves behind when it is settled.
pub(crate) struct Settled {
    pub(crate) waker: Option<Waker>,
    pub(crate) party: Option<PartyKey>,
    /// The result, if there is no handle to take it.
    pub(crate) unwanted: Option<JobResult>,
}

#[derive(Default)]
pub(crate) struct Jobs {
    all: Arena<JobSlot>,
    /// Outstanding jobs, by the serial numbers of their owner and themselves.
    by_owner: BTreeMap<(u64, u64), JobKey>,
    by_runner: BTreeMap<TaskKey, JobKey>,
    outstanding: usize,
    away: usize,
}

impl Jobs {
    pub(crate) fn outstanding(&self) -> usize {
        self.outstanding
    }

    /// Those that are with the pool.
    pub(crate) fn away(&self) -> usize {
        self.away
    }

    pub(crate) fn get(&self, key: JobKey) -> Option<&JobSlot> {
        self.all.get(key)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (JobKey, &JobSlot)> {
        self.all.iter()
    }

    /// The outstanding jobs of the task with serial number `owner`.
    pub(crate) fn of(&self, owner: u64) -> Vec<JobKey> {
        self.by_owner.range((owner, 0)..=(owner, u64::MAX)).map(|(_, &key)| key).collect()
    }

    /// Adds a job that is `Kept`. `work` is given its key.
    pub(crate) fn add(
        &mut self,
        identity: Identity,
        work: impl FnOnce(JobKey) -> Work<JobKey>,
    ) -> JobKey {
        let (key, priority) = (self.all.next_key(), identity.options.priority);
        if let Some(owner) = identity.owner {
            self.by_owner.insert((owner.serial, identity.serial), key);
        }
        self.outstanding += 1;
        let work = work(key);
        self.all.insert(JobSlot {
            identity,
            receipt: Some(work.receipt()),
            stage: Stage::Kept(work, None),
            priority,
            own_priority: priority,
            party: None,
            runner: None,
            has_handle: true,
            must_finish: false,
            waker: None,
            guards: Guards::new(),
        })
    }

    /// Moves a job to `stage`, and returns the stage that it was in.
    fn advance(&mut self, key: JobKey, stage: Stage) -> Stage {
        debug_assert!(self.all[key].is_outstanding());
        self.away += usize::from(matches!(stage, Stage::Away));
        let before = mem::replace(&mut self.all[key].stage, stage);
        self.away -= usize::from(matches!(before, Stage::Away));
        before
    }

    fn take_kept(&mut self, key: JobKey, stage: Stage) -> Option<(Work<JobKey>, Rest)> {
        if !matches!(self.all[key].stage, Stage::Kept(..)) {
            return None;
        }
        let Stage::Kept(work, rest) = self.advance(key, stage) else {
            unreachable!("checked above")
        };
        Some((work, rest))
    }

    /// Takes the work of a job that is `Kept`, for the pool, with its priority and serial number.
    pub(crate) fn send(&mut self, key: JobKey) -> Option<(Priority, u64, Work<JobKey>)> {
        let (work, _) = self.take_kept(key, Stage::Away)?;
        Some((self.all[key].priority, self.all[key].identity.serial, work))
    }

    /// Takes the work of a job that is `Kept`, to run it on this thread.
    pub(crate) fn bring(&mut self, key: JobKey) -> Option<(Work<JobKey>, Rest)> {
        self.take_kept(key, Stage::Here)
    }

    /// Takes back work that is not over.
    pub(crate) fn keep(&mut self, work: Work<JobKey>, rest: Rest) {
        self.advance(work.key(), Stage::Kept(work, rest));
    }

    pub(crate) fn guards(&mut self, key: JobKey) -> &mut Guards {
        &mut self.all[key].guards
    }

    /// Ends a job. With no `result`, it was cancelled.
    pub(crate) fn settle(&mut self, key: JobKey, result: Option<JobResult>) -> Settled {
        self.advance(key, Stage::Abandoned);
        self.outstanding -= 1;
        let job = &mut self.all[key];
        if let Some(owner) = job.identity.owner {
            self.by_owner.remove(&(owner.serial, job.identity.serial));
        }
        let (waker, party) = (job.waker.take(), job.party.take());
        job.receipt = None;
        if !job.has_handle {
            self.all.remove(key);
            return Settled { waker, party, unwanted: result };
        }
        job.stage = result.map_or(Stage::Abandoned, Stage::Done);
        Settled { waker, party, unwanted: None }
    }

    /// Forgets a job that is no longer outstanding. Dropping it drops any result.
    pub(crate) fn remove(&mut self, key: JobKey) -> JobSlot {
        debug_assert!(!self.all[key].is_outstanding());
        self.all.remove(key)
    }

    /// Takes the result if there is one, which ends the handle's claim.
    pub(crate) fn take_result(&mut self, key: JobKey) -> Option<JobResult> {
        match self.all[key].is_done().then(|| self.all.remove(key).stage)? {
            Stage::Done(result) => Some(result),
            _ => unreachable!("checked above"),
        }
    }

    /// Ends the handle's claim on an outstanding job. Returns its waker, to be dropped.
    pub(crate) fn release(&mut self, key: JobKey) -> Option<Waker> {
        let job = &mut self.all[key];
        job.has_handle = false;
        job.interest().inspect(|it| if job.must_finish { it.detach() } else { it.cancel() });
        job.waker.take()
    }

    pub(crate) fn make_finish(&mut self, key: JobKey) {
        self.all[key].must_finish = true;
        self.all[key].interest().inspect(|interest| interest.keep());
    }

    /// Returns the waker that `waker` replaces, to be dropped.
    pub(crate) fn await_result(&mut self, key: JobKey, waker: Option<Waker>) -> Option<Waker> {
        mem::replace(&mut self.all[key].waker, waker)
    }

    pub(crate) fn party(&mut self, key: JobKey, add: impl FnOnce() -> PartyKey) -> PartyKey {
        *self.all[key].party.get_or_insert_with(add)
    }

    /// Who may lend to it, and its own priority.
    pub(crate) fn claims(&self, key: JobKey) -> (Option<PartyKey>, Priority) {
        (self.all[key].party, self.all[key].own_priority)
    }

    pub(crate) fn set_own_priority(&mut self, key: JobKey, priority: Priority) {
        self.all[key].own_priority = priority;
    }

    /// Returns the priority before, and the serial number.
    pub(crate) fn set_priority(&mut self, key: JobKey, priority: Priority) -> (Priority, u64) {
        let job = &mut self.all[key];
        job.interest().inspect(|interest| interest.set_priority(priority));
        (mem::replace(&mut job.priority, priority), job.identity.serial)
    }

    pub(crate) fn runner(&self, key: JobKey) -> Option<TaskKey> {
        self.all[key].runner
    }

    /// The task that submitted the job which `runner` is for.
    pub(crate) fn owner_behind(&self, runner: TaskKey) -> Option<TaskRef> {
        self.get(*self.by_runner.get(&runner)?)?.identity.owner
    }

    /// Returns the one before.
    pub(crate) fn set_runner(&mut self, key: JobKey, runner: Option<TaskKey>) -> Option<TaskKey> {
        let before = mem::replace(&mut self.all[key].runner, runner);
        before.and_then(|before| self.by_runner.remove(&before));
        self.by_runner.extend(runner.map(|runner| (runner, key)));
        before
    }
}

impl std::ops::Index<JobKey> for Jobs {
    type Output = JobSlot;

    #[inline(always)]
    fn index(&self, key: JobKey) -> &JobSlot {
        &self.all[key]
    }
}
