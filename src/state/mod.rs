//! The one core that an executor, its handles and its waits share.
//!
//! **No user code runs while [`Core::state`] is borrowed.** That includes waking or dropping a
//! waker, and dropping a future, a closure or a result. Methods of [`State`] hand such things back,
//! and methods of [`Core`] deal with them after the borrow has ended.

mod cell;
pub(crate) mod current;
mod failures;
mod gate;
mod groups;
mod jobs;
mod measure;
mod pick;
mod ready;
mod requeue;
mod scope;
mod sites;
mod slot;
mod tasks;
mod turn;
mod waiters;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::task::Waker;

pub(crate) use cell::{Runnable, TaskCell};
pub(crate) use failures::Hook;
pub(crate) use gate::{Decision, Kind, Request};
pub(crate) use jobs::JobKey;
pub(crate) use pick::{Admission, Pick};
pub(crate) use scope::Scope;
pub(crate) use slot::{Options, TaskKey, TaskRef};
pub(crate) use turn::Wish;
pub(crate) use waiters::WaiterKey;

use crate::collections::{Arena, Fifo};
use crate::job::pool::{Pool, Threads};
use crate::job::work::Work;
use crate::policy::{Budget, PerPriority, PrioritySet, Queues};
use crate::report::info::TaskInfo;
use crate::report::recorder::Recorder;
use crate::sys::heap::Shrinkage;
use crate::sys::inbox::{Bell, Inbox};
use crate::task::error::{Fingerprint, TaskError, catch, dispose};
use crate::time::clock::Clock;

/// Work that another thread wants done on the executor's.
pub(crate) type Call = Box<dyn FnOnce(&Rc<Core>) + Send>;

pub(crate) enum Message {
    Wake(Runnable),
    Reply(Work<JobKey>),
    Call(Call),
}

pub(crate) struct Core {
    pub(crate) state: RefCell<State>,
    pub(crate) clock: Clock,
    pub(crate) inbox: Arc<Inbox<Message>>,
    /// The scope of tasks that are in no group.
    pub(crate) root: Rc<Scope>,
    /// `None` when jobs run inside ticks.
    pub(crate) pool: Option<Pool<JobKey>>,
    hook: RefCell<Option<Hook>>,
    /// While set, a wake on this thread leaves its runnable in `fetched`.
    fetching: Cell<bool>,
    fetched: Cell<Option<Runnable>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Phase {
    #[default]
    Open,
    /// The executor is dropping its tasks.
    Closing,
    Closed,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) phase: Phase,
    pub(crate) frame: u64,
    pub(crate) budget: Budget,
    pub(crate) queues: Queues<slot::Slot>,
    pub(crate) turn: turn::Turn,
    pub(crate) tally: measure::Tally,
    pub(crate) recorder: Recorder,
    /// The priorities that may have due timers, due frame waiters or tasks to unpark.
    pub(crate) chores: PrioritySet,
    pub(crate) flushing: bool,
    pub(crate) jobs: jobs::Jobs,
    pub(crate) waiters: waiters::Waiters,

    tasks: Arena<slot::Slot>,
    /// Tasks whose future has not been dropped.
    live: usize,
    /// Tasks with [`slot::Slot::owed`] set.
    owed: usize,
    shrinkage: Shrinkage,
    /// Numbers tasks, jobs and groups in the order they were made.
    pub(crate) serial: u64,
    sites: sites::Sites,
    criticals: ready::Criticals,
    /// What to do when a task ends, for the few handles that nobody polls.
    watchers: BTreeMap<TaskKey, Box<dyn FnOnce()>>,
    failures: VecDeque<(TaskInfo, TaskError)>,
    /// A job's panic that has been reported, and the turn in which it was resumed.
    resumed_panic: Option<(u64, Fingerprint)>,

    /// Changes whenever a group is cancelled, paused or resumed.
    epoch: u64,
    /// Cancelled groups whose tasks are still to be found.
    sweeps: Fifo<Rc<Scope>>,
    /// Resumed groups whose tasks are still to be unparked.
    resumed: PerPriority<Fifo<Rc<Scope>>>,
}

impl Core {
    pub(crate) fn new(
        clock: Clock,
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
            clock,
            inbox,
            root: Scope::new(None, 0),
            pool,
            hook: RefCell::new(hook),
            fetching: Cell::new(false),
            fetched: Cell::new(None),
        })
    }

    pub(crate) fn receive(self: &Rc<Self>, message: Message) {
        match message {
            Message::Wake(runnable) => self.state.borrow_mut().woken(runnable),
            Message::Reply(reply) => self.settle_job(reply),
            // It drops the caller's closure if the executor is closing, and that may panic.
            Message::Call(call) => drop(dispose(catch(|| call(self)))),
        }
    }

    /// A lower bound on the ready work, which is zero only if there is none.
    pub(crate) fn backlog(&self) -> usize {
        let state = self.state.borrow();
        let chores = crate::Priority::ALL
            .into_iter()
            .map(|priority| state.chores_left(&self.root, priority));
        state.queues.len() + state.sweeps.len() + chores.sum::<usize>() + self.inbox.len()
    }
}

impl State {
    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// A lower bound on the wake-ups that are due at `priority`, the inbox aside.
    pub(crate) fn chores_left(&self, root: &Scope, priority: crate::Priority) -> usize {
        self.waiters.due(priority)
            + self.resumed[priority].len()
            + usize::from(root.time.has_due(priority))
    }
}

/// Wakes a waker that may be anybody's. One that panics must not leave a tick half done.
#[inline]
pub(crate) fn wake(waker: Option<Waker>) {
    if let Some(waker) = waker {
        dispose(catch(|| waker.wake()));
    }
}
