//! Each load on other executors, written as their users would write it for a game.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::Instant;

use futures::executor::LocalPool;
use futures::task::LocalSpawnExt;

use crate::BUDGET;
use crate::pairs::{Count, Subject};
use crate::steps::Spins;
use crate::tasks::{Load, STEP};

pub trait Peer: 'static {
    fn new() -> Self;
    fn spawn(&self, task: impl Future<Output = ()> + 'static);
    /// Runs until `deadline` if it can be told to, and otherwise until `done`.
    fn run(&mut self, deadline: Instant, done: impl Fn() -> bool);
}

pub struct AsyncExecutor(async_executor::LocalExecutor<'static>);

impl Peer for AsyncExecutor {
    fn new() -> Self {
        Self(async_executor::LocalExecutor::new())
    }

    fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.0.spawn(task).detach();
    }

    fn run(&mut self, deadline: Instant, _: impl Fn() -> bool) {
        while Instant::now() < deadline && self.0.try_tick() {}
    }
}

/// It cannot run a single task, so it gets no deadline to check, which favours it.
pub struct Tokio(tokio::task::LocalSet, tokio::runtime::Runtime);

impl Peer for Tokio {
    fn new() -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().build().expect("a runtime");
        Self(tokio::task::LocalSet::new(), runtime)
    }

    fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.0.spawn_local(task);
    }

    fn run(&mut self, _: Instant, done: impl Fn() -> bool) {
        self.0.block_on(&self.1, async {
            while !done() {
                yield_now().await;
            }
        });
    }
}

/// Likewise.
pub struct Futures(LocalPool, futures::executor::LocalSpawner);

impl Peer for Futures {
    fn new() -> Self {
        let pool = LocalPool::new();
        let spawner = pool.spawner();
        Self(pool, spawner)
    }

    fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.1.spawn_local(task).expect("the pool is alive");
    }

    fn run(&mut self, _: Instant, _: impl Fn() -> bool) {
        self.0.run_until_stalled();
    }
}

/// It gets no deadline either. Its queue never has to grow, and a tick has no limit on its turns.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub struct Compio(compio_executor::Executor);

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
impl Peer for Compio {
    fn new() -> Self {
        Self(compio_executor::Executor::with_config(compio_executor::ExecutorConfig {
            local_queue_size: Load::Resume.tasks(),
            max_interval: u32::MAX,
            waker: None,
        }))
    }

    fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.0.spawn(task).detach();
    }

    fn run(&mut self, _: Instant, _: impl Fn() -> bool) {
        while self.0.tick() {}
    }
}

pub fn yield_now() -> impl Future<Output = ()> {
    let mut yielded = false;
    poll_fn(move |cx| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

/// Frames, as a list of wakers.
pub struct Frames {
    index: Cell<u64>,
    deadline: Cell<Instant>,
    waiting: RefCell<Vec<Waker>>,
    /// Tasks that have not yet reached the end of their frame.
    busy: Cell<usize>,
}

impl Frames {
    pub fn new() -> Rc<Self> {
        Rc::new(Self {
            index: Cell::new(0),
            deadline: Cell::new(Instant::now()),
            waiting: RefCell::default(),
            busy: Cell::new(0),
        })
    }

    pub fn next(&self) -> impl Future<Output = ()> {
        let index = self.index.get();
        self.busy.set(self.busy.get().saturating_sub(1));
        poll_fn(move |cx| {
            if self.index.get() > index {
                return Poll::Ready(());
            }
            self.waiting.borrow_mut().push(cx.waker().clone());
            Poll::Pending
        })
    }

    pub fn begin(&self, tasks: usize) {
        self.index.set(self.index.get() + 1);
        self.deadline.set(Instant::now() + BUDGET);
        self.busy.set(tasks);
        self.waiting.borrow_mut().drain(..).for_each(Waker::wake);
    }
}

/// So many switches a frame let a peer with no deadline come to a stop.
const SWITCHES: usize = 200;

pub fn subject<P: Peer>(load: Load) -> Subject {
    let (mut peer, count) = (P::new(), Count::default());
    let (frames, steps) = (Frames::new(), Spins::spinning());
    for _ in 0..load.tasks() {
        let (count, frames, steps) = (count.clone(), frames.clone(), steps.clone());
        match load {
            Load::Check => peer.spawn(async move {
                loop {
                    count.add();
                    if Instant::now() >= frames.deadline.get() {
                        frames.next().await;
                    }
                }
            }),
            Load::Step => peer.spawn(async move {
                loop {
                    steps.take(STEP);
                    if Instant::now() >= frames.deadline.get() {
                        frames.next().await;
                    }
                }
            }),
            Load::Switch => peer.spawn(async move {
                loop {
                    for _ in 0..SWITCHES {
                        count.add();
                        yield_now().await;
                    }
                    count.add();
                    frames.next().await;
                }
            }),
            Load::Resume => peer.spawn(async move {
                loop {
                    count.add();
                    frames.next().await;
                }
            }),
            Load::Spawn => {}
        }
    }

    load.subject(count.clone(), steps, move || {
        frames.begin(load.tasks());
        if load == Load::Spawn {
            let goal = count.get() + load.tasks() as u64;
            for _ in 0..load.tasks() {
                let count = count.clone();
                peer.spawn(async move { count.add() });
            }
            return peer.run(frames.deadline.get(), || count.get() >= goal);
        }
        peer.run(frames.deadline.get(), || frames.busy.get() == 0);
    })
}
