//! The one core that an executor, its handles and its waits share.
//!
//! Each mechanism in [`State`] keeps its own fields to itself and knows nothing of the others. The
//! files here only connect them. Waits and handles call [`Core`]'s methods, and see none of this.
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
pub(crate) mod tally;
pub(crate) mod tasks;
pub(crate) mod turn;
mod waits;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Waker;

use crate::base::collections::Arena;
use crate::base::error::{catch, dispose};
use crate::base::heap::Shrinkage;
use crate::base::inbox::{Bell, Inbox};
use crate::base::{Nanos, Priority, PrioritySet};
use crate::core::failures::queue::{Failures, Hook};
use crate::core::groups::node::GroupNode;
use crate::core::groups::tree::Groups;
use crate::core::jobs::table::{JobKey, Jobs};
use crate::core::priorities::lending::Lending;
use crate::core::schedule::errands::Flush;
use crate::core::schedule::wakeups::Wakeups;
use crate::core::tally::Tally;
use crate::core::tasks::cell::RunNotes;
use crate::core::tasks::followers::Followers;
use crate::core::tasks::slot::{Slot, TaskKey};
use crate::core::turn::passage::Passage;
use crate::core::turn::record::Turn;
use crate::core::turn::refusals::Refusals;
use crate::policy::{Budget, Cleanup, Overdue, Queues, Reason, Sites};
use crate::pool::threads::{Pool, Threads};
use crate::pool::work::Work;
use crate::report::spans;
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
    pub(crate) state: RefCell<State>,
    turn: Turn,
    frame: Cell<u64>,
    /// Why the tasks that are being woken now are ready.
    pub(crate) waking_for: Cell<Reason>,
    run_notes: RunNotes,
    /// Room for the wakers that go before a turn, kept to spare an allocation.
    pub(crate) heralds: Cell<Vec<Waker>>,
    pub(crate) clock: Clock,
    pub(crate) pace: RefCell<Pace>,
    inbox: Arc<Inbox<Message>>,
    /// The node of tasks that are in no group. Its time is game time.
    root: Rc<GroupNode>,
    /// The time that real-time groups follow.
    pub(crate) real_time: Rc<GameTime>,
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
    pub(crate) tasks: Arena<Slot>,
    census: Census,
    pub(crate) groups: Groups,
    pub(crate) jobs: Jobs,
    lending: Lending,
    /// Empty but inside `end_party`, which would otherwise allocate for every job.
    awaiters: Vec<TaskKey>,
    followers: Followers,
    pub(crate) failures: Failures,
    /// What to do when a task ends, for the few handles that nobody polls.
    watchers: BTreeMap<TaskKey, Box<dyn FnOnce()>>,

    // What runs next.
    pub(crate) budget: Budget,
    pub(crate) queues: Queues<Slot>,
    pub(crate) overdue: Overdue<Slot>,
    pub(crate) cleanup: Cleanup<Slot>,
    pub(crate) criticals: schedule::criticals::Criticals,
    pub(crate) flush: Flush,
    sites: Sites,
    pub(crate) wakeups: Wakeups,
    /// The priorities that may have chores, mail aside.
    pub(crate) chores: PrioritySet,

    // The running turn.
    running: turn::Running,
    passage: Option<Passage>,
    refusals: Refusals,
    pub(crate) tally: Tally,

    pub(crate) service: Service,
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

    #[inline(always)]
    fn add_task(&mut self) {
        self.tasks += 1;
        self.shrinkage.add();
    }

    #[inline(always)]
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
    ) -> Rc<Self> {
        let inbox = Arc::new(Inbox::new(bell));
        let replies = inbox.clone();
        let pool = Pool::start(threads, &clock, move |priority, reply| {
            replies.push(priority, Message::Reply(reply));
        });
        Rc::new(Self {
            state: RefCell::default(),
            turn: Turn::default(),
            frame: Cell::new(0),
            waking_for: Cell::new(Reason::Woken),
            run_notes: RunNotes::default(),
            heralds: Cell::default(),
            clock,
            pace: RefCell::new(pace),
            inbox,
            root: GroupNode::root(GameTime::new(None)),
            real_time: GameTime::new(None),
            pool,
            hook: RefCell::new(hook),
        })
    }

    #[inline(always)]
    pub(crate) fn turn(&self) -> &Turn {
        &self.turn
    }

    #[inline(always)]
    pub(crate) fn now(&self) -> Nanos {
        self.clock.now()
    }

    /// The number of the current frame.
    #[inline(always)]
    pub(crate) fn frame(&self) -> u64 {
        self.frame.get()
    }

    #[inline(always)]
    pub(crate) fn inbox(&self) -> &Arc<Inbox<Message>> {
        &self.inbox
    }

    #[inline]
    pub(crate) fn root(&self) -> &Rc<GroupNode> {
        &self.root
    }

    #[inline(always)]
    pub(crate) fn run_notes(&self) -> &RunNotes {
        &self.run_notes
    }

    /// Polls a task inside the span of its turn.
    #[inline(always)]
    pub(crate) fn in_span<R>(&self, key: TaskKey, poll: impl FnOnce() -> R) -> R {
        let span = spans::turn(|| self.state.borrow().who(key));
        let _entered = span.enter();
        poll()
    }

    /// The roots of game time and of real time.
    pub(crate) fn times(&self) -> [&Rc<GameTime>; 2] {
        [self.root.time(), &self.real_time]
    }

    /// Moves both times on, and makes due what waited for the frame.
    pub(crate) fn begin_frame(&self, deltas: [Nanos; 2]) {
        let state = &mut *self.state.borrow_mut();
        self.frame.set(self.frame() + 1);
        self.times().into_iter().zip(deltas).for_each(|(time, delta)| time.advance(delta));
        state.queues.begin_frame(&mut state.tasks);
        state.wakeups.release(None);
        state.note_all_chores(self);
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

    /// A lower bound on the ready work, which is zero only if there is none.
    pub(crate) fn backlog(&self) -> usize {
        let state = self.state.borrow();
        let chores: usize =
            state.chores.iter().map(|priority| state.chores_left(self, priority)).sum();
        state.queues.len() + state.cleanup.len() + state.groups.sweeps() + chores + self.inbox.len()
    }
}

impl State {
    /// A lower bound on the chores that are due at `priority`, mail aside.
    fn chores_left(&self, core: &Core, priority: Priority) -> usize {
        usize::from(self.wakeups.has_due(priority))
            + self.groups.chores(priority)
            + core.times().into_iter().filter(|time| time.has_due(priority)).count()
    }

    pub(crate) fn note_chores(&mut self, core: &Core, priority: Priority) {
        self.chores.set(priority, self.chores_left(core, priority) > 0);
    }

    fn note_all_chores(&mut self, core: &Core) {
        Priority::ALL.into_iter().for_each(|priority| self.note_chores(core, priority));
    }

    /// Leaves wakers for a chore to wake.
    fn wake_later(&mut self, wakers: impl IntoIterator<Item = Waker>) {
        for waker in wakers {
            self.wakeups.defer(waker);
            self.chores.set(Priority::High, true);
        }
    }

    /// Tasks whose future has not been dropped.
    pub(crate) fn live_tasks(&self) -> usize {
        self.census.tasks
    }
}
