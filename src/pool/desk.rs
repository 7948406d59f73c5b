//! The `async` jobs that one thread has begun. They need not be `Send`, so they stay with it.
//!
//! Such a job gives way by being pending. So does one that waits for another crate's future, and the
//! thread runs other jobs meanwhile.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;
// Only hints, so the loom models need not see them.
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::task::{Wake, Waker};

use event_listener::Event;

use crate::base::scoped::{Scoped, scoped_thread_local};
use crate::base::sync::{self, HAS_THREADS, Mutex, lock};
use crate::pool::queue::{NO_RANK, Role};
use crate::pool::work::{Rest, Work};
use crate::report::recorder::Worker;
use crate::time::clock::JobClock;

scoped_thread_local!(SHIFT: Shift);

/// How other threads reach a desk.
struct Alarm {
    woken: Mutex<Woken>,
    /// Whether `woken` has jobs.
    rung: AtomicBool,
    /// The rank of the best queued job that no idle worker is coming for.
    unattended: Arc<AtomicU8>,
    /// Ends the thread's sleep.
    rouse: Box<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
struct Woken {
    jobs: BTreeSet<u64>,
    is_asleep: bool,
}

/// The waker of the job with this number.
struct Ticket(Arc<Alarm>, u64);

impl Wake for Ticket {
    fn wake(self: Arc<Self>) {
        let Self(alarm, number) = &*self;
        let mut woken = lock(&alarm.woken);
        woken.jobs.insert(*number);
        alarm.rung.store(true, Relaxed);
        if mem::take(&mut woken.is_asleep) {
            drop(woken);
            (alarm.rouse)();
        }
    }
}

/// What a yield can see of the job that a desk is polling.
pub(crate) struct Shift {
    alarm: Arc<Alarm>,
    waker: Waker,
    /// It gives way to queued jobs of a better rank than this.
    bar: Cell<u8>,
    again: Cell<bool>,
}

impl Shift {
    #[inline]
    pub(crate) fn with<R>(f: impl FnOnce(&Self) -> R) -> Option<R> {
        Scoped::with(&SHIFT, |shift| shift.map(f))
    }

    /// Says whether the branch with this `waker` is to be pending, and if so has it polled again.
    ///
    /// It is when the thread should choose anew. Cancelling a job or changing its priority wakes it,
    /// so those count too. One that only `must` let its sibling branches go is back at once.
    #[inline]
    pub(crate) fn pause(&self, waker: &Waker, must: bool) -> bool {
        let Alarm { rung, unattended, .. } = &*self.alarm;
        let gives_way = rung.load(Relaxed) || unattended.load(Relaxed) < self.bar.get();
        if must && !gives_way && waker.will_wake(&self.waker) {
            self.again.set(true);
        } else if must || gives_way {
            waker.wake_by_ref();
        }
        must || gives_way
    }

    /// Whether the poll that has just ended is to be followed by another at once.
    pub(super) fn goes_again() -> bool {
        Self::with(|shift| shift.again.take()) == Some(true)
    }
}

struct Begun<K> {
    work: Work<K>,
    rest: Rest,
    shift: Shift,
}

pub(super) struct Desk<K> {
    alarm: Arc<Alarm>,
    role: Role,
    /// By numbers, which are given in the order of their starts.
    jobs: BTreeMap<u64, Begun<K>>,
    last_number: u64,
    /// The ranks and numbers of those that can go on.
    ready: BTreeSet<(u8, u64)>,
}

impl<K: Copy> Desk<K> {
    pub(super) fn new(
        role: Role,
        unattended: Arc<AtomicU8>,
        rouse: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let (woken, rung, rouse) = (Mutex::default(), AtomicBool::new(false), Box::new(rouse));
        let alarm = Arc::new(Alarm { woken, rung, unattended, rouse });
        Self { alarm, role, jobs: BTreeMap::new(), last_number: 0, ready: BTreeSet::new() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    pub(super) fn add(&mut self, work: Work<K>, rest: Rest) {
        self.last_number += 1;
        let (alarm, number) = (self.alarm.clone(), self.last_number);
        let waker = Waker::from(Arc::new(Ticket(alarm.clone(), number)));
        work.interest().tell(Some(waker.clone()));
        self.ready.insert((work.interest().priority().rank(), number));
        let shift = Shift { alarm, waker, bar: Cell::new(0), again: Cell::new(false) };
        self.jobs.insert(number, Begun { work, rest, shift });
    }

    pub(super) fn is_rung(&self) -> bool {
        self.alarm.rung.load(Relaxed)
    }

    /// Makes ready the jobs that have been woken.
    pub(super) fn answer(&mut self) {
        let mut woken = lock(&self.alarm.woken);
        self.alarm.rung.store(false, Relaxed);
        let numbers = mem::take(&mut woken.jobs);
        drop(woken);
        for number in numbers {
            if let Some(job) = self.jobs.get(&number) {
                (0..NO_RANK).for_each(|rank| _ = self.ready.remove(&(rank, number)));
                self.ready.insert((job.work.interest().priority().rank(), number));
            }
        }
    }

    /// Says whether the thread may sleep. If so, the next wake rouses it.
    pub(super) fn doze(&self) -> bool {
        self.is_empty() || {
            let mut woken = lock(&self.alarm.woken);
            woken.is_asleep = woken.jobs.is_empty();
            woken.is_asleep
        }
    }

    /// If a job is ready: the rank that a queued one has to beat.
    pub(super) fn bar(&self) -> Option<u8> {
        self.ready.first().map(|&(rank, _)| rank.min(self.role.bar()))
    }

    /// Polls the best job that is ready, and returns it if it is over.
    pub(super) fn resume(&mut self, clock: &impl JobClock, worker: &Worker) -> Option<Work<K>> {
        let (bar, (_, number)) = (self.bar()?, self.ready.pop_first()?);
        let Begun { work, rest, shift } = self.jobs.get_mut(&number)?;
        shift.bar.set(bar);
        if !Scoped::set(&SHIFT, Some(shift), || work.run(rest, &shift.waker, clock, worker)) {
            return None;
        }
        work.interest().tell(None);
        self.jobs.remove(&number).map(|job| job.work)
    }
}

/// Runs `jobs` to their ends on this thread, which has no queue to serve. A thread that cannot sleep
/// gives up those that wait.
pub(crate) fn finish_here<K: Copy>(
    jobs: Vec<(Work<K>, Rest)>,
    clock: &impl JobClock,
    mut reply: impl FnMut(Work<K>),
) {
    let (roused, worker) = (Arc::new(Event::new()), Worker::this_thread());
    let event = roused.clone();
    let mut desk = Desk::new(Role::General, Arc::new(NO_RANK.into()), move || _ = event.notify(1));
    jobs.into_iter().for_each(|(work, rest)| desk.add(work, rest));
    while !desk.is_empty() {
        desk.answer();
        if desk.bar().is_some() {
            desk.resume(clock, &worker).into_iter().for_each(&mut reply);
        } else if HAS_THREADS {
            let listener = roused.listen();
            if desk.doze() {
                sync::block(listener, None);
            }
        } else {
            let why = "this job had to finish, but it waits, and WebAssembly cannot wait with it";
            mem::take(&mut desk.jobs).into_values().for_each(|job| reply(job.work.lose(why)));
        }
    }
}
