//! The progress rule, as a bound on every wait.
//!
//! Work at the head of a queue gets a step within [`Model::patience`] frames. So in any run of
//! frames that long, either a wait that is due ends, or work that may be ahead of it takes a step.
//! That work is finite: other tasks of its priority for about as long as its own task last ran, and
//! the branches of its own task that were refused before it. So the bound on a wait is the patience
//! times the steps ahead of it, and holds however much else runs meanwhile.

use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use crate::model::{Due, Model, Owner, Rank, Ready, Who, require};
use crate::referee::{Kind, Purpose};

/// No timer of a program that is finishing lasts this many frames.
const LONGEST_TIMER: u32 = 40;

/// One for waits for the frame, one for other waits, and one for new tasks and those that grind.
const QUEUES_OF_A_PRIORITY: u32 = 3;

/// What even a free step counts as.
const LEAST_CHARGE: Duration = Duration::from_micros(1);

const DEFAULT_SLICE: Duration = Duration::from_micros(250);

/// The most rounds that a task sits out for one step, however short its slice.
const MOST_ROUNDS_OWED: f64 = 64.0;

/// The most rounds that it sits out for several forced steps, unless a tick is longer than so many
/// of its slices.
const MOST_ROUNDS_RUN_UP: u32 = 8;

/// Work that is owed a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Wait { stamp: u64, task: usize },
    Job(usize),
}

/// A run of frames without progress.
#[derive(Default)]
struct Stall {
    frames: u32,
    /// The most that it has been in any of them.
    patience: u32,
}

impl Stall {
    /// Counts one more frame, and says whether that is too many.
    fn goes_on(&mut self, patience: u32) -> bool {
        (self.frames, self.patience) = (self.frames + 1, self.patience.max(patience));
        self.frames > self.patience
    }
}

#[derive(Default)]
struct Watch {
    began: u64,
    /// The phase in whose runs it is counted, instead of in frames.
    phase: Option<usize>,
    /// Frames in a row in which nothing ahead of it has moved.
    stall: Stall,
    moved: bool,
    is_timeout: bool,
    /// For a replacement, the cancelled jobs that were to run in a tick. Each may be dropped ahead of
    /// it as a task is, in a frame of its own.
    unseen_drops: u32,
    /// A job that has had a turn, which it pays for as a task does.
    is_begun_job: bool,
    /// The shared future that it is part of. It may be in line in any of that one's awaiters.
    shared: Option<Owner>,
    /// When its task's first turn since `began` ended. It has been refused by then.
    refused: Option<u64>,
    /// Its task has had a turn that got it no nearer, and how many stalls such turns have excused.
    had_turn: bool,
    excused: u32,
    /// What each other family of tasks has had, since its own task last moved.
    others: BTreeMap<(usize, Lane), Had>,
}

/// Tasks that were waiting go ahead of those that grind, so turns of one kind are no part of the
/// rounds of the other.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    Waiting,
    #[default]
    Grinding,
}

#[derive(Default)]
struct Had {
    time: Duration,
    turns: u32,
}

#[derive(Default)]
pub struct Watches {
    each: BTreeMap<Subject, Watch>,
    /// For each priority that has had work since its last turn.
    priorities: BTreeMap<Rank, Stall>,
    /// Frames in a row that began with a task to drop, and dropped none.
    clean_up: Option<u32>,
    /// Frames in a row in which nothing that has an end was due, and no such wait ended.
    quiet: u32,
    /// How many queues there were when the latest tick began.
    queues: u32,
    /// The task whose turn is being paid for.
    paying: Option<usize>,
    lane: Lane,
    /// The running step so far, with the poll's overhead before it and a destructor after it.
    step: Duration,
    /// Of any task or job.
    longest_step: Duration,
    longest_tick: Duration,
}

impl Watches {
    pub fn begin_step(&mut self) {
        self.step = Duration::ZERO;
    }
}

impl Model {
    /// The frames within which the head of a queue gets a step: `overdue_after` and one, and one for
    /// each other queue in the rotation.
    fn patience(&self) -> u32 {
        self.overdue_after + self.queues().max(self.watches.queues).max(1)
    }

    /// How many queues may have work. Each priority has its own in each group with a share, and
    /// outside them all.
    fn queues(&self) -> u32 {
        let is_in_play = |&task: &usize| self.tasks[task].drops == 0 && self.may_run(task);
        let tasks = (0..self.tasks.len()).filter(is_in_play).map(|task| {
            let mut groups = self.lineage(self.tasks[task].group);
            (groups.find(|&group| self.groups[group].has_had_a_share), self.rank(task))
        });
        let jobs = (0..self.jobs.len()).filter(|&job| self.job_is_due(job));
        let jobs = jobs.map(|job| (None, self.rank_if_sure(self.jobs[job].priority, true)));
        let mut counts = BTreeMap::<_, u32>::new();
        tasks.chain(jobs).for_each(|place| *counts.entry(place).or_default() += 1);
        // Work that may have been lent a priority could be at any of the three.
        let most = |rank: Option<Rank>| QUEUES_OF_A_PRIORITY * if rank.is_some() { 1 } else { 3 };
        counts.into_iter().map(|((_, rank), count)| count.min(most(rank))).sum()
    }

    pub fn begin_watching(&mut self, kind: Kind, budget: Duration) {
        self.watches.longest_tick = self.watches.longest_tick.max(budget);
        self.watches.queues = self.queues();
        let phase = match kind {
            Kind::Frame => None,
            Kind::Phase(phase) => Some(phase),
            Kind::Resume | Kind::Flush => return,
        };
        let mut due = self.due();
        // A task with an endless slice keeps the others of its priority waiting while it is ready.
        let is_hog = |task: usize| self.tasks[task].slice == Duration::MAX;
        let hogs = due.iter().filter(|due| is_hog(due.task));
        let hogged = Vec::from_iter(hogs.filter_map(|due| self.rank(due.task)));
        let is_kept_waiting =
            |task| !is_hog(task) && self.rank(task).is_some_and(|rank| hogged.contains(&rank));
        due.retain(|due| match due.wait.ready {
            Ready::Phase(..) => true,
            _ => {
                let is_held = |task| self.is_capped(task) || is_kept_waiting(task);
                phase.is_none()
                    && !self.pace_setters(due.task, due.wait.owner).into_iter().any(is_held)
            }
        });
        let waits = due.iter().map(|&Due { stamp, task, .. }| Subject::Wait { stamp, task });
        let jobs = (0..self.jobs.len()).filter(|&job| phase.is_none() && self.job_is_due(job));
        let subjects = Vec::from_iter(waits.chain(jobs.map(Subject::Job)));

        let began = self.stamp();
        let mut watches = mem::take(&mut self.watches.each);
        watches.retain(|subject, watch| {
            watch.phase != phase || subjects.contains(subject) && !self.was_moved(*subject, watch)
        });
        for subject in subjects {
            let wait = match subject {
                Subject::Wait { stamp, .. } => Some(self.waits[&stamp]),
                Subject::Job(_) => None,
            };
            watches.entry(subject).or_insert(Watch {
                began,
                phase,
                is_timeout: wait.is_some_and(|wait| matches!(wait.ready, Ready::TimedOut(_))),
                unseen_drops: match wait.map(|wait| wait.ready) {
                    Some(Ready::Cleared(_)) if !self.external_pool => {
                        self.jobs.iter().filter(|job| job.cancelled && job.runs == 0).count() as u32
                    }
                    _ => 0,
                },
                is_begun_job: matches!(subject, Subject::Job(job) if self.jobs[job].has_begun),
                shared: wait.map(|wait| wait.owner).filter(|it| matches!(it, Owner::Shared(_))),
                ..Watch::default()
            });
        }
        self.watches.each = watches;

        if phase.is_none() {
            let ranks = self.forget_idle_priorities();
            for rank in ranks {
                self.watches.priorities.entry(rank).or_default();
            }
            let doomed = self.doomed().next();
            self.watches.clean_up = doomed.map(|_| self.watches.clean_up.unwrap_or(0));
        }
    }

    /// Returns the others: those that have a task in their queues. A replacement is in none yet,
    /// and a branch of a shared future may be in line in another awaiter.
    fn forget_idle_priorities(&mut self) -> Vec<Rank> {
        let queued = self.due().into_iter().filter(|due| {
            !matches!(due.wait.ready, Ready::Cleared(_))
                && due.wait.owner == Owner::Task(due.task)
                && !self.is_capped(due.task)
        });
        let ranks = Vec::from_iter(queued.filter_map(|due| self.rank(due.task)));
        self.watches.priorities.retain(|rank, _| ranks.contains(rank));
        ranks
    }

    /// The tasks at whose pace a wait of `task` may go. A set inside a shared future polls only the
    /// branches that have been woken, so a refused one may be in line in any of the awaiters.
    fn pace_setters(&self, task: usize, owner: Owner) -> Vec<usize> {
        if self.sets.contains(&owner) { self.pollers(owner) } else { vec![task] }
    }

    fn job_is_due(&self, job: usize) -> bool {
        let job = &self.jobs[job];
        let held_back = job.owner.is_some_and(|owner| self.doomed().any(|task| task == owner));
        !self.external_pool && job.drops == 0 && !job.cancelled && !held_back
    }

    /// Whether it may have been put at the back of another queue since the watch began.
    fn was_moved(&self, subject: Subject, watch: &Watch) -> bool {
        let (task, may_borrow) = match subject {
            Subject::Wait { task, .. } => (Some(task), self.tasks[task].awaited),
            Subject::Job(job) => (self.jobs[job].owner, true),
        };
        task.is_some_and(|task| self.tasks[task].disturbed > watch.began)
            || may_borrow && self.lent > Some(watch.began)
    }

    /// Calls `note` with each watch, and its task if it has one. Only its own runs count for a phase's.
    fn for_each_watch(&mut self, mut note: impl FnMut(&Self, Option<usize>, &mut Watch)) {
        let mut watches = mem::take(&mut self.watches.each);
        let counts =
            |watch: &Watch| watch.phase.is_none_or(|it| self.kind() == Some(Kind::Phase(it)));
        for (subject, watch) in watches.iter_mut().filter(|(_, watch)| counts(watch)) {
            match *subject {
                Subject::Wait { task, .. } => note(self, Some(task), watch),
                Subject::Job(_) => note(self, None, watch),
            }
        }
        self.watches.each = watches;
    }

    /// Whether a turn of `task` is one of the watched wait's `own` task, or as good as one.
    fn is_own(&self, task: usize, own: Option<usize>, watch: &Watch) -> bool {
        own == Some(task) || watch.shared.is_some_and(|it| self.pollers(it).contains(&task))
    }

    /// How many turns `other` may take, and for how long, while `task` or a job waits for one.
    fn allowance(&self, other: usize, task: Option<usize>, watch: &Watch) -> (u32, Duration) {
        let ranks = task.and_then(|task| self.rank(task)).zip(self.rank(other));
        if watch.shared.is_none() && ranks.is_some_and(|(own, others)| own != others) {
            return (0, Duration::ZERO);
        }
        // A step that ran past its slice is paid for by sitting out as many rounds. So are forced
        // steps, which may come before the last has been paid for.
        let setters = |task| self.pace_setters(task, watch.shared.unwrap_or(Owner::Task(task)));
        let debts = task.into_iter().flat_map(setters).map(|task| &self.tasks[task]).map(|task| {
            let most = task.slice.saturating_mul(MOST_ROUNDS_RUN_UP).max(self.watches.longest_tick);
            let time = task.longest_step.max(task.unpaid.min(most)).max(LEAST_CHARGE);
            time.div_duration_f64(task.slice).min(MOST_ROUNDS_OWED)
        });
        // Once there are shares, the tasks on each side of one also pay for each other's long steps.
        let has_shares = self.groups.iter().any(|group| group.has_had_a_share);
        let debt = if has_shares || watch.is_begun_job {
            self.watches.longest_step
        } else {
            Duration::ZERO
        };
        let owed = debts.fold(0.0, f64::max) + debt.div_duration_f64(DEFAULT_SLICE).ceil();
        let (rounds, other_model) = (2 + owed as u32, &self.tasks[other]);
        // Its overhead may use up the time of every turn but an overdue one.
        let tries = if other_model.overhead.is_zero() { 1 } else { self.patience() };
        let round = other_model.slice.saturating_add(self.tasks[other_model.family].longest_step);
        (
            rounds * self.unseen_turns(other) * tries,
            round.saturating_mul(rounds).saturating_add(debt + LEAST_CHARGE),
        )
    }

    /// How many turns in a row a task may need that end no wait: a `timeout` checks the budget on its
    /// way in, and a wake may be spurious.
    fn unseen_turns(&self, task: usize) -> u32 {
        let waits = self.waits.values().filter(|wait| self.pollers(wait.owner).contains(&task));
        2 * (waits.count() as u32 + 1)
    }

    pub fn note_turn(&mut self, who: Who, purpose: Purpose) {
        let task = if let Who::Task(task) = who { Some(task) } else { None };
        self.watches.paying = task;
        self.watches.begin_step();
        if purpose == Purpose::CleanUp {
            self.watches.clean_up = None;
            // What the destructor spawns begins a new wait.
            return drop(self.forget_idle_priorities());
        }
        if let Who::Job(job) = who {
            // If it yields, the wait for its next step is a new one.
            self.jobs[job].has_begun = true;
            self.watches.each.remove(&Subject::Job(job));
        }
        if let Some(task) = task {
            let is_ordinary = self.is_ordinary_turn();
            let task = &mut self.tasks[task];
            task.unpaid = if is_ordinary { Duration::ZERO } else { task.unpaid };
            self.watches.lane = if task.was_waiting { Lane::Waiting } else { Lane::Grinding };
        }
        let rank = task.and_then(|task| self.rank(task));
        self.watches.priorities.retain(|&waiting, _| rank.is_some_and(|rank| rank != waiting));

        self.for_each_watch(|m, own, watch| match task {
            // Programs have only so many jobs.
            None => watch.moved = true,
            Some(task) if m.is_own(task, own, watch) => watch.had_turn = true,
            // It comes whoever is next, so it is no progress of the queue, and no part of a round.
            Some(task) if m.is_opening_turn(task) => {}
            Some(task) => {
                let (turns, time) = m.allowance(task, own, watch);
                let had = watch.others.entry((m.tasks[task].family, m.watches.lane)).or_default();
                had.turns += 1;
                watch.moved |= had.turns <= turns && had.time < time;
            }
        });
    }

    pub fn note_end_of_turn(&mut self, task: usize, stamp: u64) {
        self.for_each_watch(|_, own, watch| {
            if own == Some(task) {
                watch.refused.get_or_insert(stamp);
            }
        });
    }

    pub fn note_time(&mut self, time: Duration) {
        self.watches.step += time;
        self.watches.longest_step = self.watches.longest_step.max(self.watches.step);
        let Some(task) = self.watches.paying else { return };
        let family = self.tasks[task].family;
        let step = self.watches.step.max(time + self.tasks[task].overhead);
        self.tasks[task].unpaid += time;
        for task in [task, family] {
            self.tasks[task].longest_step = self.tasks[task].longest_step.max(step);
        }
        // A task keeps its place in its queue through a turn in a phase, so that is not its turn there.
        let in_phase = matches!(self.kind(), Some(Kind::Phase(_)));
        self.for_each_watch(|m, _, watch| {
            if (!in_phase || watch.phase.is_some()) && !m.is_opening_turn(task) {
                watch.others.entry((family, m.watches.lane)).or_default().time += time;
            }
        });
    }

    pub fn end_wait(&mut self, stamp: u64) {
        let Some(wait) = self.waits.remove(&stamp) else { return };
        self.watches
            .each
            .retain(|it, _| !matches!(*it, Subject::Wait { stamp: s, .. } if s == stamp));
        if !wait.endless && !matches!(wait.owner, Owner::Task(task) if self.tasks[task].endless) {
            self.watches.quiet = 0;
        }
        let Some(task) = self.running else { return };
        let pollers = self.pollers(wait.owner);
        let may_have_come_in_time = !wait.endless
            && matches!(
                wait.ready,
                Ready::JobRan(_)
                    | Ready::TaskGone(_)
                    | Ready::GroupEmpty(_)
                    | Ready::Emitted(..)
                    | Ready::Permit(_)
                    | Ready::At(_)
                    | Ready::TimedOut(_)
            );
        self.for_each_watch(|m, own, watch| {
            if m.is_own(task, own, watch) || own.is_some_and(|own| pollers.contains(&own)) {
                if watch.is_timeout && may_have_come_in_time {
                    watch.refused = None;
                }
                // An expired `timeout` goes ahead of the branches inside it.
                let expired = matches!(wait.ready, Ready::TimedOut(_));
                if expired || watch.refused.is_none_or(|refused| stamp < refused) {
                    (watch.moved, watch.had_turn, watch.excused) = (true, false, 0);
                    watch.others.clear();
                }
            } else if !m.is_opening_turn(task) {
                let (_, time) = m.allowance(task, own, watch);
                let had = watch.others.entry((m.tasks[task].family, m.watches.lane)).or_default();
                // Its earlier turns ended no wait, and are limited by their number.
                let in_vain = m.tasks[task].overhead * mem::take(&mut had.turns).saturating_sub(1);
                had.time = had.time.saturating_sub(in_vain);
                watch.moved |= had.time < time;
                // A new or woken task with an endless slice keeps its place for all its steps. It cannot
                // shut out those that grind, so they may have a round between any two.
                if m.tasks[task].slice == Duration::MAX {
                    watch.others.retain(|&(family, lane), _| {
                        lane == Lane::Waiting || family == m.tasks[task].family
                    });
                }
            }
        });
    }

    pub fn end_watching(&mut self, kind: Kind) {
        let phase = match kind {
            Kind::Frame => None,
            Kind::Phase(phase) => Some(phase),
            // A task may have paused another, which ends that one's wait.
            Kind::Resume | Kind::Flush => return drop(self.forget_idle_priorities()),
        };
        let patience = self.patience();
        let (mut starved, mut watches) = (None, mem::take(&mut self.watches.each));
        for (&subject, watch) in watches.iter_mut().filter(|(_, watch)| watch.phase == phase) {
            let patience = patience + watch.unseen_drops;
            if !watch.moved && !watch.stall.goes_on(patience) {
                continue;
            }
            if !watch.moved {
                let excuses = match subject {
                    Subject::Wait { task, .. } if watch.had_turn => self.unseen_turns(task),
                    _ => 0,
                };
                // Such a turn may have sent its task to the back of the queue.
                (watch.excused, watch.had_turn) = (watch.excused + 1, false);
                watch.others.clear();
                starved = starved.or((watch.excused > excuses).then_some(subject));
            }
            (watch.stall, watch.moved) = Default::default();
        }
        self.watches.each = watches;
        require!(self, starved.is_none(), "{starved:?} starves, among {:?}", self.waits);
        if phase.is_some() {
            return;
        }
        self.forget_idle_priorities();
        let mut priorities = self.watches.priorities.iter_mut();
        let starved = priorities.find_map(|(rank, stall)| stall.goes_on(patience).then_some(*rank));
        require!(self, starved.is_none(), "the priority {starved:?} starves");
        // Finding the tasks of a cancelled group may itself take a frame for each few of them, and a
        // cancelled job that was to run in a tick is dropped as a task is.
        self.watches.clean_up = self.watches.clean_up.map(|frames| frames + 1);
        let jobs = self.jobs.iter().filter(|job| job.runs == 0).count();
        let allowed = ((self.tasks.len() + self.groups.len()) / 8 + jobs) as u32;
        require!(self, self.watches.clean_up <= Some(allowed), "no cancelled task was dropped");
    }

    /// For a program that nothing holds back any more: it must not wait with nothing due.
    pub fn check_for_a_hang(&mut self) {
        let has_an_end = |subject: &Subject| match *subject {
            Subject::Wait { stamp, task } => {
                !self.tasks[task].endless && !self.waits[&stamp].endless
            }
            Subject::Job(_) => true,
        };
        let is_owed = self.watches.each.keys().any(has_an_end)
            || self.doomed().any(|task| !self.tasks[task].endless);
        self.watches.quiet = if is_owed { 0 } else { self.watches.quiet + 1 };
        let hangs = self.watches.quiet > LONGEST_TIMER + self.patience();
        require!(self, !hangs, "{:?} hang, waiting for {:?}", self.unfinished(), self.waits);
    }
}
