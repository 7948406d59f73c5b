//! The contract, checked at each turn, step and tick.

use std::time::Duration;

use framewise::{FrameReport, Instant, Priority};

use crate::model::{Event, Model, Ready, Who, require};

/// No program has nearly this much to do in one tick.
const ENDLESS_TICK: usize = 20_000;

pub struct Tick {
    deadline: Instant,
    start: Instant,
    stamp: u64,
    first_event: usize,
    /// The frame's `Critical` turns so far.
    criticals: Vec<Who>,
    /// A frame has begun, and it has had no turn but those.
    opening: bool,
    /// The running turn, and what may excuse a late step in it.
    turn: Option<(Who, Excuse)>,
    /// A late step that did not wait for a frame has been taken in the running turn.
    excuse_used: bool,
    overdue_used: bool,
    /// A frame has begun, and has dropped no cancelled task.
    may_drop: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Excuse {
    Critical,
    Overdue,
    None,
}

impl Model {
    pub fn begin_tick(&mut self, budget: Duration, begins_frame: bool) -> Instant {
        self.log.push(Event::Tick { frame: self.frame, budget });
        let start = self.clock.now();
        self.tick = Some(Tick {
            deadline: start + budget,
            start,
            stamp: self.stamp(),
            first_event: self.log.len(),
            criticals: Vec::new(),
            opening: begins_frame,
            turn: None,
            excuse_used: false,
            overdue_used: false,
            may_drop: begins_frame,
        });
        start + budget
    }

    /// A poll of a task, the drop of a cancelled one, or a job that runs inside a tick.
    pub fn turn(&mut self, who: Who, may_be_critical: bool) {
        self.log.push(Event::Turn(who));
        let may_be_overdue = self.frame - self.idle_in >= u64::from(self.overdue_after);
        let (now, events) = (self.clock.now(), self.log.len());
        let Some(tick) = &mut self.tick else {
            require!(self, self.closed, "{who:?} ran outside any tick");
            return;
        };
        let excuse = if tick.opening && may_be_critical && !tick.criticals.contains(&who) {
            tick.criticals.push(who);
            Excuse::Critical
        } else if std::mem::take(&mut tick.opening) && may_be_overdue {
            Excuse::Overdue
        } else {
            Excuse::None
        };
        (tick.turn, tick.excuse_used) = (Some((who, excuse)), false);
        let in_time = now < tick.deadline || excuse != Excuse::None;
        let ends = events - tick.first_event < ENDLESS_TICK;
        require!(self, in_time, "{who:?} got a turn after the deadline");
        require!(self, ends, "{who:?} gets turns without end");
    }

    /// The first of a frame may come whatever the time.
    pub fn drop_turn(&mut self, task: usize) {
        match self.tick.as_mut().filter(|tick| tick.may_drop) {
            Some(tick) => (tick.may_drop, tick.opening, tick.turn) = (false, false, None),
            None => self.turn(Who::Task(task), false),
        }
    }

    pub fn task_turn(&mut self, task: usize) {
        self.turn(Who::Task(task), self.tasks[task].priority == Priority::Critical);
        require!(self, !self.tasks[task].cancelled, "cancelled task {task} got a turn");
        require!(self, !self.is_paused(task), "paused task {task} got a turn");
    }

    /// A task starts, or passes a framewise await.
    pub fn step(&mut self, task: usize, ready: Ready) {
        self.log.push(Event::Step(Who::Task(task), ready));
        require!(self, !self.tasks[task].cancelled, "cancelled task {task} passed an await");
        require!(self, self.is_ready(task, ready), "task {task} ended {ready:?} early");

        let (now, events) = (self.clock.now(), self.log.len());
        let Some(tick) = &mut self.tick else { return };
        // A `Critical` turn lets on every branch that waited for a frame, or for its stream's item.
        let framed = matches!(
            ready,
            Ready::AfterFrame(_) | Ready::At(_) | Ready::Signalled(..) | Ready::SeenSignalled(..)
        );
        let in_time = now < tick.deadline
            || match tick.turn {
                Some((_, Excuse::Critical)) => {
                    framed || !std::mem::replace(&mut tick.excuse_used, true)
                }
                Some((_, Excuse::Overdue)) => !std::mem::replace(&mut tick.overdue_used, true),
                _ => false,
            };
        let ends = events - tick.first_event < ENDLESS_TICK;
        require!(self, in_time, "task {task} began a step after the deadline");
        require!(self, ends, "task {task} keeps the tick from ending");
    }

    pub fn end_tick(&mut self, report: &FrameReport, began_frame: bool) {
        let Some(tick) = self.tick.take() else { return };
        let now = self.clock.now();
        self.log.push(Event::TickEnded { elapsed: report.elapsed, deferred: report.deferred });
        let seen = (self.frame, now - tick.start, now.saturating_duration_since(tick.deadline));
        let reported = (report.frame, report.elapsed, report.overrun);
        require!(self, reported == seen, "the report says {reported:?}, not {seen:?}");

        if report.deferred == 0 {
            self.idle_in = self.frame;
        }
        for (stamp, task, ready) in self.ready_waits() {
            // A condition is looked at once a frame, so it may have come true since.
            let polled = matches!(ready, Ready::SeenSignalled(..));
            require!(
                self,
                report.deferred > 0 || polled,
                "nothing is deferred, but task {task} has not ended {ready:?}"
            );
            // One `FuturesUnordered` inside another wakes itself, which makes the outer one end the
            // turn before it has polled every branch.
            let critical = self.tasks[task].priority == Priority::Critical
                && self.tasks[task].unordered < 2
                && self.tasks[task].disturbed < stamp.min(tick.stamp);
            let framed = stamp < tick.stamp && matches!(ready, Ready::AfterFrame(_));
            require!(
                self,
                !(began_frame && critical && framed),
                "critical task {task} missed the frame that it waited for"
            );
        }
    }

    pub fn end_flush(&mut self, settled: bool) {
        self.tick = None;
        if settled {
            let left = self.jobs.iter().position(|job| job.drops == 0);
            require!(self, left.is_none(), "a flush left job {left:?} outstanding");
        }
    }

    /// The waits that could end now, in tasks that may run.
    pub fn ready_waits(&self) -> Vec<(u64, usize, Ready)> {
        let waits = self.waits.iter().map(|(&stamp, &(task, ready))| (stamp, task, ready));
        waits.filter(|&(_, task, ready)| self.may_run(task) && self.is_ready(task, ready)).collect()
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
        let job = self.jobs.iter().position(|job| job.must_finish && job.runs != 1);
        require!(self, job.is_none(), "job {job:?} had to finish, and did not");
        require!(self, self.unreported.is_empty(), "the hook never heard {:?}", self.unreported);
    }
}
