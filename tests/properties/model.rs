//! What ought to be true of each task, group and job, kept without asking the executor.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::iter;
use std::time::Duration;

use framewise::{Instant, ManualClock, Priority};

use crate::program::{PERMITS, PHASES, SIGNALS};
use crate::progress::Watches;
use crate::referee::{Kind, Tick};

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
    Tick { frame: u64, kind: Kind, budget: Duration },
    Turn(Who),
    Step(Who, Ready),
    Dropped(Who),
    Reported(String),
    TickEnded { elapsed: Duration, deferred: usize },
}

/// The priority of a task's ordinary turns, in which `Critical` counts as `High`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Low,
    Normal,
    High,
}

impl Rank {
    pub fn priority(self) -> Priority {
        [Priority::Low, Priority::Normal, Priority::High][self as usize]
    }
}

/// When a wait may end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ready {
    Now,
    AfterFrame(u64),
    /// In the game time of the waiting task's group.
    At(Duration),
    /// The same, for a `timeout`, which first lets in what came in time.
    TimedOut(Duration),
    /// Once the signal has been given more times than this.
    Signalled(usize, u64),
    /// The same, looked at once a frame.
    SeenSignalled(usize, u64),
    TaskGone(usize),
    GroupEmpty(usize),
    JobRan(usize),
    /// Once the broadcast has emitted more values than this.
    Emitted(usize, u64),
    /// In a run of this phase, once it has had more runs than this.
    Phase(usize, u64),
    Permit(usize),
    SharedDone(usize),
    /// Once this task, which was replaced, and all that went before it or with it have been dropped.
    Cleared(usize),
}

/// Whose code a wait is part of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    Task(usize),
    /// A `Shared` future, which any of its awaiters may run.
    Shared(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct WaitModel {
    pub owner: Owner,
    pub ready: Ready,
    /// It is part of a loop that never ends.
    pub endless: bool,
}

/// A wait that nothing but the executor keeps from ending, and a task that could end it.
#[derive(Clone, Copy, Debug)]
pub struct Due {
    pub stamp: u64,
    pub task: usize,
    pub wait: WaitModel,
}

#[derive(Default)]
pub struct TaskModel {
    pub group: Option<usize>,
    pub priority: Priority,
    /// When its priority, or a pause or share above it, last changed, or it `skipped`, on the count of
    /// `Model::stamp`.
    pub disturbed: u64,
    pub slice: Duration,
    pub overhead: Duration,
    pub longest_step: Duration,
    /// The time that it has had since its last ordinary turn began, which takes a slice in credit.
    pub unpaid: Duration,
    /// The program does not wait for it to end.
    pub endless: bool,
    /// The first of the tasks that the game keeps giving up for one another, or else itself.
    pub family: usize,
    /// Another task awaits it or a permit that it took, and so could lend it a priority.
    pub awaited: bool,
    pub replaced: Option<usize>,
    /// The task whose drop cancelled it.
    pub cancelled_by: Option<usize>,
    /// It has had more than one branch.
    pub branched: bool,
    /// A step of its may be expected to cost more than any has, in proportion to its size.
    pub gave_a_size: bool,
    /// When a turn of its last left a wait unpolled on purpose.
    pub skipped: Option<u64>,
    /// When a wrapper or a shared future may last have woken the branch that was polling it.
    pub woke_itself: u64,
    /// When it last dropped a branch that had not ended.
    pub gave_up: u64,
    /// When its last turn ended, and when it was dropped.
    pub last_turn: Option<u64>,
    pub gone: u64,
    /// The frame from which its last turn left it ready, without any wake.
    pub ready_from: Option<u64>,
    /// Its last turn left it with nothing to do but wait.
    pub was_waiting: bool,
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
    pub real_time: bool,
    pub has_had_a_share: bool,
    pub min_share: f64,
    pub max_share: f64,
    pub paused: bool,
    pub dropped: bool,
    /// A task joins it. If others could spawn into it, two tasks might wait for each other.
    pub private: bool,
}

#[derive(Default)]
pub struct JobModel {
    /// The task that queued it.
    pub owner: Option<usize>,
    pub priority: Priority,
    pub must_finish: bool,
    pub cancelled: bool,
    /// The tasks that have polled its handle.
    pub polled_by: Vec<usize>,
    pub has_begun: bool,
    pub ran: u64,
    pub runs: u32,
    pub drops: u32,
    pub guards: u32,
    pub guard_drops: u32,
}

#[derive(Default)]
pub struct Model {
    pub clock: ManualClock,
    pub overdue_after: u32,
    pub external_pool: bool,
    pub frame: u64,
    pub root_time: Duration,
    /// On the clock: when the last frame began, and the time from the first frame to then.
    pub real_time: Option<(Instant, Duration)>,
    /// The times from each frame to the next.
    pub gaps: Vec<Duration>,
    /// The task that is being polled, and the one that is being dropped.
    pub running: Option<usize>,
    pub dropping: Option<usize>,
    pub tick: Option<Tick>,
    pub closed: bool,
    pub tasks: Vec<TaskModel>,
    pub groups: Vec<GroupModel>,
    pub jobs: Vec<JobModel>,
    pub signals: [u64; SIGNALS],
    /// Every wait for a signal ends at once, so that the program can finish.
    pub signals_open: bool,
    /// The last value that each broadcast emitted. They count with the signals until those open.
    pub last_emitted: [u64; SIGNALS],
    pub runs: [u64; PHASES],
    /// The last run of each phase that left no waiter over.
    pub cleared_in: [u64; PHASES],
    pub permits_held: [usize; PERMITS.len()],
    /// Whether each `Shared` future has ended.
    pub shared_done: Vec<bool>,
    /// The owner of each `FuturesUnordered` that has been made.
    pub sets: Vec<Owner>,
    /// When an `expedite` last began or ended.
    pub lent: Option<u64>,
    /// The waits that have begun and not ended, by the stamp of their start.
    pub waits: BTreeMap<u64, WaitModel>,
    pub watches: Watches,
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

    /// Whether a maximum share may refuse the task.
    pub fn is_capped(&self, task: usize) -> bool {
        self.lineage(self.tasks[task].group).any(|group| self.groups[group].max_share < 1.0)
    }

    /// The task's rank, unless it may have been lent another.
    pub fn rank(&self, task: usize) -> Option<Rank> {
        self.rank_if_sure(self.tasks[task].priority, self.tasks[task].awaited)
    }

    pub fn rank_if_sure(&self, priority: Priority, awaited: bool) -> Option<Rank> {
        let rank = match priority {
            Priority::Low => Rank::Low,
            Priority::Normal => Rank::Normal,
            _ => Rank::High,
        };
        (rank == Rank::High || !(awaited && self.lent.is_some())).then_some(rank)
    }

    /// A turn that a task wastes sends it to the back of a queue, and its waits lose their places.
    pub fn note_skip(&mut self, task: usize) {
        let stamp = self.stamp();
        (self.tasks[task].skipped, self.tasks[task].disturbed) = (Some(stamp), stamp);
    }

    pub fn cancel(&mut self, task: usize) {
        let (by, task) = (self.dropping, &mut self.tasks[task]);
        if !std::mem::replace(&mut task.cancelled, true) {
            task.cancelled_by = by;
        }
    }

    /// The tasks that have been cancelled, and are yet to be dropped.
    pub fn doomed(&self) -> impl Iterator<Item = usize> {
        (0..self.tasks.len()).filter(|&id| self.tasks[id].cancelled && self.tasks[id].drops == 0)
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
        let now = self.clock.now();
        let (began, real_time) = self.real_time.unwrap_or((now, Duration::ZERO));
        self.real_time = Some((now, real_time + (now - began)));
        self.gaps.extend((now > began).then_some(now - began));
        for group in 0..self.groups.len() {
            let delta = if self.groups[group].real_time { now - began } else { delta };
            let delta = self.scaled(group, delta);
            self.groups[group].time += delta;
        }
    }

    /// How far a group's time moves, at the present scales, in a `span` of its root's.
    pub fn scaled(&self, group: usize, span: Duration) -> Duration {
        let rates = self.lineage(Some(group)).map(|group| &self.groups[group]);
        let rate: f64 = rates.map(|g| if g.paused { 0.0 } else { g.scale }).product();
        Duration::from_nanos((span.as_nanos() as f64 * rate) as u64)
    }

    pub fn is_ready(&self, task: usize, ready: Ready) -> bool {
        match ready {
            Ready::Now => true,
            Ready::AfterFrame(frame) => self.frame > frame,
            Ready::At(time) | Ready::TimedOut(time) => self.time_of(task) >= time,
            Ready::Signalled(signal, seen)
            | Ready::SeenSignalled(signal, seen)
            | Ready::Emitted(signal, seen) => self.signals_open || self.signals[signal] > seen,
            Ready::TaskGone(other) => self.tasks[other].drops > 0,
            Ready::GroupEmpty(group) => self.len_of(group) == 0,
            Ready::JobRan(job) => self.jobs[job].runs > 0,
            Ready::Phase(phase, seen) => {
                self.kind() == Some(Kind::Phase(phase)) && self.runs[phase] > seen
            }
            Ready::Permit(semaphore) => self.permits_held[semaphore] < PERMITS[semaphore],
            Ready::SharedDone(shared) => self.shared_done[shared],
            Ready::Cleared(replaced) => {
                let slot =
                    Vec::from_iter(iter::successors(Some(replaced), |&t| self.tasks[t].replaced));
                let causes =
                    |task| iter::successors(Some(task), |&t: &usize| self.tasks[t].cancelled_by);
                !self.doomed().flat_map(causes).any(|task| slot.contains(&task))
            }
        }
    }

    /// Whether a wait that may end also has to, given time.
    fn must_end(&self, ready: Ready) -> bool {
        match ready {
            // With too few for all, which waiter gets one is for the semaphore's own tests.
            Ready::Permit(semaphore) => {
                let waiters = self.waits.values().filter(|wait| wait.ready == ready).count();
                self.permits_held[semaphore] + waiters <= PERMITS[semaphore]
            }
            // The contract says what a replacement waits for at least, not at most.
            Ready::Cleared(_) => self.doomed().next().is_none(),
            _ => true,
        }
    }

    /// The tasks whose turns poll this owner's waits.
    pub fn pollers(&self, owner: Owner) -> Vec<usize> {
        match owner {
            Owner::Task(task) => vec![task],
            Owner::Shared(shared) => {
                let awaits = self.waits.values().filter(|w| w.ready == Ready::SharedDone(shared));
                awaits.flat_map(|wait| self.pollers(wait.owner)).collect()
            }
        }
    }

    /// The waits that could end now, in tasks that may run.
    pub fn due(&self) -> Vec<Due> {
        let all = self.waits.iter().flat_map(|(&stamp, &wait)| {
            self.pollers(wait.owner).into_iter().map(move |task| Due { stamp, task, wait })
        });
        all.filter(|&Due { task, wait, .. }| {
            self.may_run(task) && self.is_ready(task, wait.ready) && self.must_end(wait.ready)
        })
        .collect()
    }

    /// The tasks and jobs that have an end and have not reached it.
    pub fn unfinished(&self) -> Vec<Who> {
        let tasks = self.tasks.iter().enumerate().filter(|(_, t)| t.drops == 0 && !t.endless);
        let jobs = self.jobs.iter().enumerate().filter(|(_, job)| job.drops == 0);
        tasks.map(|(id, _)| Who::Task(id)).chain(jobs.map(|(id, _)| Who::Job(id))).collect()
    }
}
