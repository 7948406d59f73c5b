//! The game on async-executor, with the least that its user would have to write around it.
//!
//! It has no priorities, shares or estimates to keep, and its phase is only a list of wakers.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use async_executor::LocalExecutor;
use futures::channel::oneshot;
use tokio::sync::Semaphore;

use super::{Host, PERIOD, PERMITS, Pool, Role, scripts};
use crate::pairs::Subject;
use crate::steps::Spins;
use crate::{BUDGET, peers};

#[derive(Default)]
struct Signal {
    raised: Cell<u64>,
    waiting: RefCell<Vec<Waker>>,
}

impl Signal {
    fn raise(&self) {
        self.raised.set(self.raised.get() + 1);
        self.waiting.borrow_mut().drain(..).for_each(Waker::wake);
    }

    fn next(&self) -> impl Future {
        let seen = self.raised.get();
        once_woken(move || self.raised.get() > seen, |waker| self.waiting.borrow_mut().push(waker))
    }
}

/// A task's waker never changes here, so it is handed over only once.
fn once_woken(ready: impl Fn() -> bool, register: impl FnOnce(Waker)) -> impl Future {
    let mut register = Some(register);
    poll_fn(move |cx| {
        if ready() {
            return Poll::Ready(());
        }
        if let Some(register) = register.take() {
            register(cx.waker().clone());
        }
        Poll::Pending
    })
}

struct AsyncExecutor {
    executor: LocalExecutor<'static>,
    deadline: Cell<Instant>,
    frames: Signal,
    physics: Signal,
    /// Sleepers, by the frame in which they are due.
    timers: RefCell<BTreeMap<u64, Vec<Waker>>>,
    permits: Semaphore,
    pool: Pool,
}

impl AsyncExecutor {
    fn run_until(&self, deadline: Instant) {
        self.deadline.set(deadline);
        while Instant::now() < deadline && self.executor.try_tick() {}
    }

    fn frame(&self) {
        let start = Instant::now();
        self.physics.raise();
        self.run_until(start + BUDGET / 2);
        self.frames.raise();
        let due = self.timers.borrow_mut().remove(&self.frames.raised.get());
        due.into_iter().flatten().for_each(Waker::wake);
        self.run_until(start + BUDGET);
        self.pool.run();
    }
}

impl Host for AsyncExecutor {
    type Event = Signal;

    fn spawn(&self, _: Role, task: impl Future<Output = ()> + 'static) -> impl Future + 'static {
        self.executor.spawn(task)
    }

    async fn yield_if_needed(&self) {
        if Instant::now() >= self.deadline.get() {
            peers::yield_now().await;
        }
    }

    fn next_frame(&self) -> impl Future {
        self.frames.next()
    }

    fn physics_step(&self) -> impl Future {
        self.physics.next()
    }

    fn sleep(&self, time: Duration) -> impl Future {
        let due = self.frames.raised.get() + time.as_nanos().div_ceil(PERIOD.as_nanos()) as u64;
        once_woken(
            move || self.frames.raised.get() >= due,
            move |waker| self.timers.borrow_mut().entry(due).or_default().push(waker),
        )
    }

    fn wait(&self, event: &Signal) -> impl Future {
        event.next()
    }

    fn emit(&self, event: &Signal) {
        event.raise();
    }

    fn permit(&self) -> impl Future {
        self.permits.acquire()
    }

    fn job(&self) -> impl Future {
        let (reply, result) = oneshot::channel();
        self.pool.submit(Box::new(move || _ = reply.send(())));
        result
    }
}

pub fn subject() -> Subject {
    let host = Rc::new(AsyncExecutor {
        executor: LocalExecutor::new(),
        deadline: Cell::new(Instant::now()),
        frames: Signal::default(),
        physics: Signal::default(),
        timers: RefCell::default(),
        permits: Semaphore::new(PERMITS),
        pool: Pool::default(),
    });
    let steps = Spins::spinning();
    let tasks = scripts::start(&host, &steps);
    steps.overhead_of(move || {
        let _owners = &tasks;
        host.frame();
    })
}
