//! What ought to be true of each task, group and job, kept without asking the executor.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::iter;
use std::time::Duration;

use framewise::{ManualClock, Priority};

use crate::program::SIGNALS;
use crate::referee::Tick;

thread_local! {
    // Jobs must be `Send`, so they cannot capture it. They all run on this thread.
    static MODEL: RefCell<Model> = RefCell::default();
}

pub fn model<R>(f: impl FnOnce(&mut Model) -> R) -> R {
    MODEL.with_borrow_mut(f)
}

/// Notes a breach of the contract. A panic would be caught by the executor under test.
macro_rules! require {
    ($model:expr, $holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            let message = format!($($message)+);
            $model.breach(message);
        }
    };
}

pub(crate) use require;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Who {
    Task(usize),
    Job(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Tick { frame: u64, budget: Duration },
    Turn(Who),
    Step(Who, Ready),
    Dropped(Who),
    Reported(String),
    TickEnded { elapsed: Duration, deferred: usize },
}

/// When a wait may end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ready {
    Now,
    AfterFrame(u64),
    /// In the game time of the waiting task's group.
    At(Duration),
    /// Once the signal has been given more times than this.
    Signalled(usize, u64),
    /// The same, looked at once a frame.
    SeenSignalled(usize, u64),
    TaskGone(usize),
    GroupEmpty(usize),
    JobRan(usize),
}

pub struct TaskModel {
    pub group: Option<usize>,
    pub priority: Priority,
    /// When its priority or a pause above it last changed, on the count of `Model::stamp`.
    pub disturbed: u64,
    /// Its slice has no end, so it may keep others of its priority waiting.
    pub hogs: bool,
    pub endless: bool,
    /// How many `FuturesUnordered` it has made.
    pub unordered: u32,
    pub cancelled: bool,
    pub returned: bool,
    pub panicked: bool,
    pub drops: u32,
}

#[derive(Default)]
pub struct GroupModel {
    pub parent: Option<usize>,
    pub time: Duration,
    pub scale: f64,
    pub paused: bool,
    pub dropped: bool,
    /// A task joins it. If others could spawn into it, two tasks might wait for each other.
    pub private: bool,
}

#[derive(Default)]
pub struct JobModel {
    pub must_finish: bool,
    pub cancelled: bool,
    pub runs: u32,
    pub drops: u32,
}

#[derive(Default)]
pub struct Model {
    pub clock: ManualClock,
    pub overdue_after: u32,
    pub external_pool: bool,
    pub frame: u64,
    pub root_time: Duration,
    pub tick: Option<Tick>,
    pub closed: bool,
    pub tasks: Vec<TaskModel>,
    pub groups: Vec<GroupModel>,
    pub jobs: Vec<JobModel>,
    pub signals: [u64; SIGNALS],
    /// Every wait for a signal ends at once, so that the program can finish.
    pub signals_open: bool,
    /// The waits that have begun and not ended, and their tasks, by the stamp of their start.
    pub waits: BTreeMap<u64, (usize, Ready)>,
    /// The last frame in which anything that has an end made progress.
    pub progress_in: u64,
    /// The last frame in which a tick left nothing over.
    pub idle_in: u64,
    /// The failures that the hook must hear of, and has not yet.
    pub unreported: Vec<String>,
    pub log: Vec<Event>,
    pub breach: Option<String>,
    stamp: u64,
}

impl Model {
    pub fn breach(&mut self, message: String) {
        let recent = &self.log[self.log.len().saturating_sub(16)..];
        self.breach
            .get_or_insert_with(|| format!("frame {}: {message}, after {recent:?}", self.frame));
    }

    /// A number greater than any before.
    pub fn stamp(&mut self) -> u64 {
        self.stamp += 1;
        self.stamp
    }

    pub fn lineage(&self, group: Option<usize>) -> impl Iterator<Item = usize> {
        iter::successors(group, |&group| self.groups[group].parent)
    }

    pub fn members(&self, group: usize) -> Vec<usize> {
        let inside = |&task: &usize| self.lineage(self.tasks[task].group).any(|g| g == group);
        (0..self.tasks.len()).filter(inside).collect()
    }

    pub fn len_of(&self, group: usize) -> usize {
        self.members(group).into_iter().filter(|&task| self.tasks[task].drops == 0).count()
    }

    pub fn is_paused(&self, task: usize) -> bool {
        self.lineage(self.tasks[task].group).any(|group| self.groups[group].paused)
    }

    pub fn may_run(&self, task: usize) -> bool {
        !self.tasks[task].cancelled && !self.is_paused(task)
    }

    pub fn time_in(&self, group: Option<usize>) -> Duration {
        group.map_or(self.root_time, |group| self.groups[group].time)
    }

    pub fn time_of(&self, task: usize) -> Duration {
        self.time_in(self.tasks[task].group)
    }

    pub fn begin_frame(&mut self, delta: Duration) {
        self.frame += 1;
        self.root_time += delta;
        for group in 0..self.groups.len() {
            let rates = self.lineage(Some(group)).map(|group| &self.groups[group]);
            let rate: f64 = rates.map(|g| if g.paused { 0.0 } else { g.scale }).product();
            self.groups[group].time +=
                Duration::from_nanos((delta.as_nanos() as f64 * rate) as u64);
        }
    }

    pub fn is_ready(&self, task: usize, ready: Ready) -> bool {
        match ready {
            Ready::Now => true,
            Ready::AfterFrame(frame) => self.frame > frame,
            Ready::At(time) => self.time_of(task) >= time,
            Ready::Signalled(signal, seen) | Ready::SeenSignalled(signal, seen) => {
                self.signals_open || self.signals[signal] > seen
            }
            Ready::TaskGone(other) => self.tasks[other].drops > 0,
            Ready::GroupEmpty(group) => self.len_of(group) == 0,
            Ready::JobRan(job) => self.jobs[job].runs > 0,
        }
    }

    /// The tasks and jobs that have an end and have not reached it.
    pub fn unfinished(&self) -> Vec<Who> {
        let tasks = self.tasks.iter().enumerate().filter(|(_, t)| t.drops == 0 && !t.endless);
        let jobs = self.jobs.iter().enumerate().filter(|(_, job)| job.drops == 0);
        tasks.map(|(id, _)| Who::Task(id)).chain(jobs.map(|(id, _)| Who::Job(id))).collect()
    }
}
