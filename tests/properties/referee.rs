//! The contract, checked at each turn, step and tick.

use std::time::Duration;

use framewise::{FrameReport, Instant, Priority};

use crate::model::{Due, Event, Model, Owner, Ready, TaskModel, Who, require};

/// No program has nearly this much to do in one tick.
const ENDLESS_TICK: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Frame,
    Resume,
    Flush,
    Phase(usize),
}

pub struct Tick {
    kind: Kind,
    deadline: Instant,
    start: Instant,
    stamp: u64,
    first_event: usize,
    /// The tasks and jobs that have had a turn.
    served: Vec<Who>,
    /// The tasks that were ready when it began, and so could be lined up for `Critical` turns.
    ready: Vec<usize>,
    /// The last of the excuses that a turn has had. They come in the order of the type.
    reached: Excuse,
    /// What may excuse a late step in the running turn.
    excuse: Excuse,
    /// When the running turn began, until it takes a step. What a poll costs is part of that step.
    turn_began: Option<Instant>,
    /// A late step that needed the excuse has been taken in the running turn.
    excuse_used: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Excuse {
    Critical,
    Overdue,
    /// One destructor of a cancelled task may run in each frame.
    CleanUp,
    None,
}

/// What a turn is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Work { critical: bool },
    CleanUp,
}

impl Model {
    pub fn kind(&self) -> Option<Kind> {
        self.tick.as_ref().map(|tick| tick.kind)
    }

    /// Whether the running turn, of `task`, is one of the `Critical` ones that open a frame.
    pub fn is_opening_turn(&self, task: usize) -> bool {
        self.tick.as_ref().is_some_and(|tick| {
            (tick.kind, tick.excuse) == (Kind::Frame, Excuse::Critical)
                && tick.ready.contains(&task)
        })
    }

    /// Whether the running turn can only have come in the usual order.
    pub fn is_ordinary_turn(&self) -> bool {
        self.tick
            .as_ref()
            .is_some_and(|tick| tick.excuse == Excuse::None && !matches!(tick.kind, Kind::Phase(_)))
    }

    pub fn begin_tick(&mut self, kind: Kind, budget: Duration) -> Instant {
        self.log.push(Event::Tick { frame: self.frame, kind, budget });
        if let Kind::Phase(phase) = kind {
            self.runs[phase] += 1;
        }
        let start = self.clock.now();
        let has_excuses = matches!(kind, Kind::Frame | Kind::Phase(_));
        let queued =
            self.due().into_iter().filter(|it| !matches!(it.wait.ready, Ready::Cleared(_)));
        self.tick = Some(Tick {
            kind,
            deadline: start + budget,
            start,
            stamp: self.stamp(),
            first_event: self.log.len(),
            served: Vec::new(),
            ready: queued.map(|it| it.task).collect(),
            reached: if has_excuses { Excuse::Critical } else { Excuse::None },
            excuse: Excuse::None,
            turn_began: None,
            excuse_used: false,
        });
        self.begin_watching(kind, budget);
        start + budget
    }

    /// A poll of a task, the drop of a cancelled one, or a job that runs inside a tick.
    pub fn turn(&mut self, who: Who, purpose: Purpose) {
        self.log.push(Event::Turn(who));
        let busy_for = match self.kind() {
            Some(Kind::Phase(phase)) => self.runs[phase] - self.cleared_in[phase],
            _ => self.frame - self.idle_in,
        };
        let may_be_overdue = busy_for >= u64::from(self.overdue_after);
        let (now, events) = (self.clock.now(), self.log.len());
        let Some(tick) = &mut self.tick else {
            require!(self, self.closed, "{who:?} ran outside any tick");
            return;
        };
        let is_first = !tick.served.contains(&who);
        let critical = is_first && purpose == Purpose::Work { critical: true };
        // In a phase, a task that has just been made `Critical` goes too.
        let opening = tick.reached == Excuse::Critical || matches!(tick.kind, Kind::Phase(_));
        let excuse = match purpose {
            _ if critical && opening => Excuse::Critical,
            Purpose::Work { .. } if tick.reached < Excuse::Overdue && may_be_overdue => {
                Excuse::Overdue
            }
            Purpose::CleanUp if tick.reached < Excuse::CleanUp => Excuse::CleanUp,
            _ => Excuse::None,
        };
        tick.served.extend(is_first.then_some(who));
        (tick.reached, tick.excuse, tick.excuse_used) = (tick.reached.max(excuse), excuse, false);
        tick.turn_began = Some(now);
        let in_time = now < tick.deadline || excuse != Excuse::None;
        let ends = events - tick.first_event < ENDLESS_TICK;
        let (kind, stamp) = (tick.kind, tick.stamp);
        self.note_turn(who, purpose);
        require!(self, in_time, "{who:?} got a turn after the deadline");
        require!(self, ends, "{who:?} gets turns without end");

        if let Kind::Phase(phase) = kind {
            let waited = self.waits.range(..stamp).any(|(_, wait)| {
                matches!(wait.ready, Ready::Phase(its, _) if its == phase)
                    && matches!((wait.owner, who), (Owner::Task(a), Who::Task(b)) if a == b)
            });
            let owed = waited && is_first && purpose != Purpose::CleanUp;
            require!(self, owed, "{who:?} got a turn in a phase that owed it none");
        }
    }

    pub fn task_turn(&mut self, task: usize) {
        let critical = self.tasks[task].priority == Priority::Critical;
        self.turn(Who::Task(task), Purpose::Work { critical });
        require!(self, !self.tasks[task].cancelled, "cancelled task {task} got a turn");
        require!(self, !self.is_paused(task), "paused task {task} got a turn");
        let jumped = self.jumped_by(task);
        require!(self, jumped.is_none(), "task {task} went ahead of {jumped:?}");
    }

    pub fn end_turn(&mut self, task: usize) {
        let stamp = self.stamp();
        let its_waits = self.waits.values().filter(|wait| self.pollers(wait.owner).contains(&task));
        let ready_from = its_waits.filter_map(|wait| match wait.ready {
            ready if self.is_ready(task, ready) => Some(self.frame),
            Ready::AfterFrame(_) | Ready::SeenSignalled(..) => Some(self.frame + 1),
            _ => None,
        });
        let ready_from = ready_from.min();
        self.tasks[task].ready_from = ready_from;
        self.tasks[task].was_waiting = ready_from != Some(self.frame);
        (self.running, self.tasks[task].last_turn) = (None, Some(stamp));
        self.note_end_of_turn(task, stamp);
    }

    /// A wait of a higher priority that this turn should have left to go first.
    fn jumped_by(&self, task: usize) -> Option<Due> {
        let (tick, rank) = (self.tick.as_ref()?, self.rank(task)?);
        // With room for twice any step so far, none can have been held back for its size.
        let longest = self.tasks.iter().map(|task| task.longest_step).max()?;
        let has_room = self.clock.now() + longest * 2 < tick.deadline;
        let has_minimum =
            self.lineage(self.tasks[task].group).any(|g| self.groups[g].min_share > 0.0);
        let by_priority =
            matches!(tick.kind, Kind::Frame | Kind::Resume) && tick.excuse == Excuse::None;
        if !(has_room && by_priority) || has_minimum {
            return None;
        }
        self.due().into_iter().find(|&Due { stamp, task: other, wait }| {
            // A job's result comes at the job's priority, and a condition is seen once a frame. A
            // branch of a shared future may be in line in another of its awaiters.
            !matches!(wait.ready, Ready::JobRan(_) | Ready::SeenSignalled(..))
                && !self.may_wait_in_vain(other, wait.ready, tick)
                && wait.owner == Owner::Task(other)
                && self.rank(other).is_some_and(|other| other > rank)
                && self.tasks[other].disturbed < stamp
                && !self.is_capped(other)
                && !self.tasks[other].gave_a_size
        })
    }

    /// Whether it is a `timeout` that may be waiting for a result which `tick` has given up.
    fn may_wait_in_vain(&self, task: usize, ready: Ready, tick: &Tick) -> bool {
        matches!(ready, Ready::TimedOut(_)) && self.tasks[task].gave_up > tick.stamp
    }

    /// A task starts, or passes a framewise await.
    pub fn step(&mut self, task: usize, ready: Ready) {
        self.log.push(Event::Step(Who::Task(task), ready));
        require!(self, !self.tasks[task].cancelled, "cancelled task {task} passed an await");
        require!(self, self.is_ready(task, ready), "task {task} ended {ready:?} early");

        // A `Critical` turn lets on every branch that waited for a frame, for its stream's item, or
        // for the phase.
        let framed = matches!(
            ready,
            Ready::AfterFrame(_)
                | Ready::At(_)
                | Ready::TimedOut(_)
                | Ready::Signalled(..)
                | Ready::SeenSignalled(..)
                | Ready::Phase(..)
        );
        self.begin_step(Who::Task(task), framed);
    }

    /// Checks that there is time for a step, or an excuse.
    pub fn begin_step(&mut self, who: Who, framed: bool) {
        let (now, events) = (self.clock.now(), self.log.len());
        let Some(tick) = &mut self.tick else { return };
        if tick.turn_began.is_none() {
            self.watches.begin_step();
        }
        let in_time = tick.turn_began.take().unwrap_or(now) < tick.deadline
            || match tick.excuse {
                Excuse::Critical if framed => true,
                Excuse::Critical | Excuse::Overdue => {
                    !std::mem::replace(&mut tick.excuse_used, true)
                }
                Excuse::CleanUp | Excuse::None => false,
            };
        let ends = events - tick.first_event < ENDLESS_TICK;
        require!(self, in_time, "{who:?} began a step after the deadline");
        require!(self, ends, "{who:?} keeps the tick from ending");
    }

    /// How many `FuturesUnordered` the task's turns may poll. Such a set ends a turn before it has
    /// polled every branch if two of them wake themselves: another set does, and so does a branch
    /// that is refused at the deadline.
    fn sets_in(&self, task: usize) -> usize {
        self.sets.iter().filter(|&&owner| self.pollers(owner).contains(&task)).count()
    }

    /// Whether a set may have ended one of the task's turns in `tick` early, with time left.
    fn may_cut_short(&self, task: usize, tick: &Tick) -> bool {
        self.sets_in(task) + usize::from(self.tasks[task].woke_itself > tick.stamp) > 1
    }

    pub fn end_tick(&mut self, report: &FrameReport) {
        let due = self.due();
        let Some(tick) = self.tick.take() else { return };
        let now = self.clock.now();
        self.log.push(Event::TickEnded { elapsed: report.elapsed, deferred: report.deferred });
        let seen = (self.frame, now - tick.start, now.saturating_duration_since(tick.deadline));
        let reported = (report.frame, report.elapsed, report.overrun);
        require!(self, reported == seen, "the report says {reported:?}, not {seen:?}");

        match tick.kind {
            _ if report.deferred > 0 => {}
            // A waiter keeps the runs that it has missed through a pause.
            Kind::Phase(phase) => {
                let missed = |ready| matches!(ready, Ready::Phase(its, _) if its == phase);
                if !self.waits.range(..tick.stamp).any(|(_, wait)| missed(wait.ready)) {
                    self.cleared_in[phase] = self.runs[phase];
                }
            }
            _ => self.idle_in = self.frame,
        }
        for Due { stamp, task, wait } in due {
            let ready = wait.ready;
            let waited_for_it = match tick.kind {
                Kind::Frame => matches!(ready, Ready::AfterFrame(_)),
                Kind::Phase(_) if matches!(ready, Ready::Phase(..)) => true,
                Kind::Phase(_) => continue,
                Kind::Resume | Kind::Flush => false,
            };
            // A condition is looked at once a frame, so it may have come true since. A phase owes a
            // task one turn, and none if it was paused when the run came to it.
            let disturbed = self.tasks[task].disturbed;
            let unseen = matches!(ready, Ready::SeenSignalled(..))
                || self.may_wait_in_vain(task, ready, &tick)
                || matches!(ready, Ready::Phase(..))
                    && (disturbed > tick.stamp || tick.served.contains(&Who::Task(task)));
            require!(
                self,
                report.deferred > 0 || unseen,
                "nothing is deferred, but task {task} has not ended {ready:?}"
            );
            let critical = self.tasks[task].priority == Priority::Critical
                && wait.owner == Owner::Task(task)
                && !self.may_cut_short(task, &tick)
                && disturbed < stamp.min(tick.stamp);
            require!(
                self,
                !(critical && waited_for_it && stamp < tick.stamp),
                "critical task {task} missed the tick that it waited for with {ready:?}"
            );
        }
        self.end_watching(tick.kind);
    }

    pub fn end_flush(&mut self, settled: bool) {
        self.end_watching(Kind::Flush);
        let Some(tick) = self.tick.take().filter(|_| settled) else { return };
        let may_have_run_out = tick.deadline - tick.start < Duration::from_secs(1);
        let left = self.jobs.iter().position(|job| job.drops == 0);
        require!(self, left.is_none(), "a flush left job {left:?} outstanding");
        // No program has enough tasks to reach the limit on further turns.
        let mut due = self.due();
        // One that runs out of time does not count a task that a pause has only just let go, nor one
        // that another task woke before the flush.
        due.retain(|it| !may_have_run_out || self.tasks[it.task].disturbed < it.stamp);
        // A task may have wasted the turn that it was owed.
        due.retain(|it| self.tasks[it.task].skipped < Some(it.stamp));
        let owed = due.into_iter().find(|it| {
            let TaskModel { last_turn, ready_from, branched, .. } = self.tasks[it.task];
            let sets = self.sets_in(it.task);
            match it.wait.ready {
                // Its turn delivers the result, unless a set ends that turn early.
                Ready::JobRan(job) if self.jobs[job].polled_by.contains(&it.task) => {
                    let polls_all = sets == 0
                        || !self.may_cut_short(it.task, &tick) && self.clock.now() < tick.deadline;
                    polls_all || last_turn < Some(self.jobs[job].ran)
                }
                // Another awaiter of a shared future has polled the job. Only a wake can tell this
                // one, and that is lost on a task that is ready already. A set may
                // have made it so, by waking itself.
                Ready::JobRan(job) => {
                    let was_ready = sets > 0 || ready_from.is_some_and(|frame| frame <= self.frame);
                    !was_ready && last_turn < Some(self.jobs[job].ran)
                }
                // It is owed one turn, which another branch may have used up.
                Ready::TaskGone(other) => {
                    !may_have_run_out && (!branched || last_turn < Some(self.tasks[other].gone))
                }
                Ready::Cleared(_) => true,
                _ => last_turn.is_none(),
            }
        });
        require!(self, owed.is_none(), "a flush left {owed:?} without its turn");
    }

    pub fn reported(&mut self, message: String) {
        self.log.push(Event::Reported(message.clone()));
        match self.unreported.iter().position(|expected| *expected == message) {
            Some(index) => drop(self.unreported.remove(index)),
            None => self.breach(format!("the hook heard {message:?} twice, or without cause")),
        }
    }

    /// What holds once the executor has been dropped.
    pub fn check_remains(&mut self) {
        let task = self.tasks.iter().position(|task| task.drops != 1);
        require!(self, task.is_none(), "task {task:?} was not dropped exactly once");
        let job = self.jobs.iter().position(|job| job.drops != 1);
        require!(self, job.is_none(), "job {job:?} was not dropped exactly once");
        let job = self.jobs.iter().position(|job| job.guard_drops != job.guards);
        require!(self, job.is_none(), "the guard of job {job:?} was not dropped exactly once");
        let job = self.jobs.iter().position(|job| job.must_finish && job.runs != 1);
        require!(self, job.is_none(), "job {job:?} had to finish, and did not");
        require!(self, self.unreported.is_empty(), "the hook never heard {:?}", self.unreported);
    }
}
