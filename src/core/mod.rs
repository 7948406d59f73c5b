//! The one core that an executor, its handles and its waits share.
//!
//! Each mechanism in [`State`] keeps its own fields to itself. The `impl State` blocks in these
//! folders connect them. Waits and handles call [`Core`]'s methods, and see none of this.
//!
//! **No user code runs while the state is borrowed.** That includes waking, cloning or dropping a
//! waker, and dropping a future, a closure or a result. Methods of `State` hand such things back,
//! and methods of `Core` deal with them after the borrow has ended.

mod check;
pub(crate) mod current;
pub(crate) mod failures;
pub(crate) mod groups;
pub(crate) mod jobs;
pub(crate) mod priorities;
pub(crate) mod schedule;
mod tally;
pub(crate) mod tasks;
pub(crate) mod turn;
mod waits;

use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use failures::queue::{Failures, Hook};
use groups::node::GroupNode;
use groups::tree::Groups;
use jobs::table::{JobKey, Jobs};
use priorities::lending::Lending;
use schedule::Schedule;
use tally::Tally;
use tasks::cell::RunNotes;
use tasks::followers::Followers;
use tasks::slot::{Slot, TaskKey};
use turn::Turn;
use turn::refusals::Refusals;

use crate::base::Nanos;
use crate::base::collections::Arena;
use crate::base::error::{catch, dispose};
use crate::base::heap::Shrinkage;
use crate::base::inbox::{Bell, Inbox};
use crate::policy::{Sites, TickKind};
use crate::pool::threads::{Pool, Threads};
use crate::pool::work::Work;
use crate::report::frame::FrameReport;
use crate::report::recorder::Recorder;
use crate::time::clock::Clock;
use crate::time::game_time::GameTime;
use crate::time::pace::Pace;

/// Work that another thread wants done on the executor's.
pub(crate) type Call = Box<dyn FnOnce(&Rc<Core>) + Send>;

pub(crate) enum Message {
    /// The task may have had its turn since, or even have ended.
    Wake(TaskKey),
    Reply(Work<JobKey>),
    Call(Call),
}

pub(crate) struct Core {
    state: RefCell<State>,
    frame: Cell<u64>,
    run_notes: RunNotes,
    clock: Clock,
    pace: RefCell<Pace>,
    inbox: Arc<Inbox<Message>>,
    /// The node of tasks that are in no group. Its time is game time.
    root: Rc<GroupNode>,
    /// The time that real-time groups follow.
    real_time: Rc<GameTime>,
    /// `None` when jobs run inside ticks.
    pool: Option<Pool<JobKey>>,
    hook: RefCell<Option<Hook>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Service {
    #[default]
    Open,
    /// The executor is dropping its tasks.
    Closing,
    Closed,
}

#[derive(Default)]
pub(crate) struct State {
    // Tasks, and what they own.
    tasks: Arena<Slot>,
    census: Census,
    groups: Groups,
    jobs: Jobs,
    lending: Lending,
    followers: Followers,
    failures: Failures,
    /// What to do when a task ends, for the few handles that nobody polls.
    watchers: BTreeMap<TaskKey, Box<dyn FnOnce()>>,

    // What runs next, and what is running.
    schedule: Schedule,
    sites: Sites,
    turn: Turn,
    refusals: Refusals,
    tally: Tally,
    service: Service,
}

/// Counts and numbers what has been made.
#[derive(Default)]
struct Census {
    /// Tasks whose future has not been dropped.
    tasks: usize,
    /// Numbers tasks, jobs, groups and waits for events in the order they were made.
    serial: u64,
    shrinkage: Shrinkage,
}

impl Census {
    #[inline]
    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    #[inline]
    fn add_task(&mut self) {
        self.tasks += 1;
        self.shrinkage.add();
    }

    #[inline]
    fn remove_task(&mut self) {
        self.tasks -= 1;
        self.shrinkage.remove();
    }
}

impl Core {
    pub(crate) fn new(
        clock: Clock,
        pace: Pace,
        threads: Threads,
        hook: Option<Hook>,
        bell: Option<Bell>,
        miss_rate: f64,
    ) -> Rc<Self> {
        let inbox = Arc::new(Inbox::new(bell));
        let replies = inbox.clone();
        let pool = Pool::start(threads, &clock, move |priority, reply| {
            replies.push(priority, Message::Reply(reply));
        });
        Rc::new(Self {
            state: RefCell::new(State { sites: Sites::new(miss_rate), ..State::default() }),
            frame: Cell::new(0),
            run_notes: RunNotes::default(),
            clock,
            pace: RefCell::new(pace),
            inbox,
            root: GroupNode::root(GameTime::new(None)),
            real_time: GameTime::new(None),
            pool,
            hook: RefCell::new(hook),
        })
    }

    #[inline]
    pub(crate) fn state(&self) -> RefMut<'_, State> {
        self.state.borrow_mut()
    }

    #[inline]
    pub(crate) fn is_in_turn(&self) -> bool {
        self.state().turn.task().is_some()
    }

    /// Counts turns.
    #[inline]
    pub(crate) fn turn_number(&self) -> u64 {
        self.state.borrow().turn.number()
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.clock
    }

    pub(crate) fn pace(&self) -> RefMut<'_, Pace> {
        self.pace.borrow_mut()
    }

    #[inline]
    pub(crate) fn now(&self) -> Nanos {
        self.clock.now()
    }

    /// The number of the current frame.
    #[inline]
    pub(crate) fn frame(&self) -> u64 {
        self.frame.get()
    }

    #[inline]
    pub(crate) fn inbox(&self) -> &Arc<Inbox<Message>> {
        &self.inbox
    }

    #[inline]
    pub(crate) fn root(&self) -> &Rc<GroupNode> {
        &self.root
    }

    #[inline]
    pub(crate) fn run_notes(&self) -> &RunNotes {
        &self.run_notes
    }

    /// The roots of game time and of real time.
    pub(crate) fn times(&self) -> [&Rc<GameTime>; 2] {
        [self.root.time(), &self.real_time]
    }

    /// Moves both times on, and makes due what waited for the frame.
    pub(crate) fn begin_frame(&self, deltas: [Nanos; 2]) {
        self.frame.set(self.frame() + 1);
        self.times().into_iter().zip(deltas).for_each(|(time, delta)| time.advance(delta));
        self.state().begin_frame(self);
    }

    /// A lower bound on the ready work, which is zero only if there is none.
    pub(crate) fn backlog(&self) -> usize {
        self.state().backlog(self)
    }

    pub(crate) fn receive(self: &Rc<Self>, message: Message) {
        match message {
            Message::Wake(key) => {
                let state = &mut *self.state.borrow_mut();
                if state.tasks.get(key).is_some_and(Slot::is_woken) {
                    state.make_ready(self, key);
                }
            }
            Message::Reply(reply) => self.settle_job(reply),
            // It drops the caller's closure if the executor is closing, and that may panic.
            Message::Call(call) => drop(dispose(catch(|| call(self)))),
        }
    }
}

impl State {
    /// Begins a tick. Its work is to be done by `end`, which leaves time to return by the `deadline`.
    pub(crate) fn open_tick(
        &mut self,
        core: &Core,
        kind: TickKind,
        [start, end, deadline]: [Nanos; 3],
    ) {
        self.open_schedule(kind, (start, end), core.clock.grain());
        self.tally.open(deadline, core.clock.grain(), self.turn.number());
    }

    /// Ends a tick that took from the start to the end of `span`, and completes its `report`.
    pub(crate) fn close_tick(
        &mut self,
        kind: TickKind,
        span: (Nanos, Nanos),
        deadline: Nanos,
        report: FrameReport,
    ) -> FrameReport {
        self.close_schedule(kind, span.1 - span.0);
        self.tally.close(kind, span, deadline, self.turn.number(), report)
    }

    /// Tasks whose future has not been dropped.
    pub(crate) fn live_tasks(&self) -> usize {
        self.census.tasks
    }

    pub(crate) fn jobs(&self) -> &Jobs {
        &self.jobs
    }

    pub(crate) fn has_failures(&self) -> bool {
        !self.failures.is_empty()
    }

    pub(crate) fn recorder(&mut self) -> &mut Recorder {
        self.tally.recorder()
    }

    pub(crate) fn set_service(&mut self, service: Service) {
        self.service = service;
    }
}
