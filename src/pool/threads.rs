//! The threads that serve the job queue: ours, or an engine's.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::PoisonError;
// Only hints, so the loom models need not see them.
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};
use std::task::Waker;

use crate::base::Priority;
use crate::base::sync::{Condvar, HAS_THREADS, Mutex, MutexGuard, lock, thread};
use crate::pool::crew::{Crew, Staffing};
use crate::pool::desk::Desk;
use crate::pool::linger::Linger;
use crate::pool::queue::{NO_RANK, Queue, Role};
use crate::pool::work::Work;
use crate::report::recorder::Worker;
use crate::time::clock::{Clock, WorkerClock};

/// Hands a closure to an engine's pool.
pub(crate) type Submit = Box<dyn Fn(Box<dyn FnOnce() + Send>)>;

pub(crate) enum Runner {
    Own(usize),
    External(Submit),
}

/// Who is to run the jobs.
pub(crate) struct Threads {
    pub(crate) runner: Runner,
    pub(crate) crew: Crew,
}

type Locked<'a, K> = MutexGuard<'a, Queue<K>>;

/// Starts a cache line, and shares none with what other threads only read.
#[repr(align(64))]
struct Apart<T>(T);

struct Shared<K> {
    queue: Apart<Mutex<Queue<K>>>,
    /// Where the workers of each role sleep.
    calls: [Condvar; 2],
    /// Changes when the queue is worth another look, for a worker that lingers without the lock.
    news: Apart<AtomicUsize>,
    /// A copy of [`Queue::unattended`], for yields. If it is too good, the next choice mends it.
    unattended: Arc<AtomicU8>,
    clock: WorkerClock,
    reply: Box<dyn Fn(Priority, Work<K>) + Send + Sync>,
}

/// Says whose a job is.
pub(crate) trait Key: Copy + Send + Sync + 'static {}

impl<K: Copy + Send + Sync + 'static> Key for K {}

impl<K: Key> Shared<K> {
    fn lock(&self) -> Locked<'_, K> {
        lock(&self.queue.0)
    }

    fn run_closure(&self, work: Work<K>, worker: &Worker) {
        work.run(&mut None, Waker::noop(), &self.clock, worker);
        self.reply(work);
    }

    fn reply(&self, work: Work<K>) {
        (self.reply)(work.interest().priority(), work);
    }

    /// Ends a change to the jobs, and wakes a worker if one is needed.
    fn release(&self, mut queue: Locked<'_, K>) {
        let (called, unattended) = (queue.call(), queue.unattended());
        // Running jobs read it at every yield, and a store would take its cache line from them.
        if self.unattended.load(Ordering::Relaxed) != unattended {
            self.unattended.store(unattended, Ordering::Relaxed);
        }
        drop(queue);
        if let Some(role) = called {
            self.calls[role as usize].notify_one();
        }
    }

    /// The same, for a change that a lingering worker should see.
    fn announce(&self, queue: Locked<'_, K>) {
        self.release(queue);
        // Only the executor's thread writes it, and a plain store does not wait for the cache line.
        self.news.0.store(self.news.0.load(Ordering::Relaxed).wrapping_add(1), Ordering::Relaxed);
    }

    /// Runs jobs until the queue is closed, and has none left for `role`. An external pool's thread
    /// comes with a `first` job, and leaves as soon as all that it has begun are over.
    fn serve(self: &Arc<Self>, role: Role, worker: &Worker, first: Option<Work<K>>) {
        let (mut desk, is_visiting) = (self.desk(role), first.is_some());
        first.into_iter().for_each(|work| desk.add(work, None));
        let (mut linger, mut just_ran) = (Linger::default(), false);
        let mut queue = self.lock();
        while !(is_visiting && desk.is_empty()) {
            if desk.is_rung() {
                self.release(queue);
                desk.answer();
                queue = self.lock();
            }
            let bar = desk.bar();
            let goes_first = bar.is_none_or(|bar| queue.unattended() < bar);
            let queued = goes_first.then(|| queue.take_best(role)).flatten();
            if queued.is_some() || bar.is_some() {
                // A reserved worker may be coming for this job, and cannot take the one behind it.
                self.release(queue);
                match queued {
                    Some(work) if work.interest().is_async() => desk.add(work, None),
                    Some(work) => self.run_closure(work, worker),
                    None => desk
                        .resume(&self.clock, worker)
                        .into_iter()
                        .for_each(|work| self.reply(work)),
                }
                (queue, just_ran) = (self.lock(), true);
            } else if queue.closed && (desk.is_empty() || !HAS_THREADS) {
                break;
            } else if just_ran && linger.is_worth_a_try() && queue.start_lingering(role) {
                let seen = self.news.0.load(Ordering::Relaxed);
                drop(queue);
                linger.wait_for(|| self.news.0.load(Ordering::Relaxed) != seen || desk.is_rung());
                (queue, just_ran) = (self.lock(), false);
                queue.stop_lingering(role);
            } else {
                (queue, just_ran) = (self.sleep(queue, role, &desk), false);
            }
        }
    }

    fn desk(self: &Arc<Self>, role: Role) -> Desk<K> {
        // A waker can outlive the executor, and must keep nothing of it.
        let shared = Arc::downgrade(self);
        Desk::new(role, self.unattended.clone(), move || {
            let Some(shared) = shared.upgrade() else { return };
            // The thread keeps the lock from its last look at the desk until it sleeps.
            drop(shared.lock());
            shared.calls[role as usize].notify_all();
        })
    }

    fn sleep<'a>(&self, mut queue: Locked<'a, K>, role: Role, desk: &Desk<K>) -> Locked<'a, K> {
        queue.fall_asleep(role);
        loop {
            let has_reason = (queue.closed && desk.is_empty()) || !desk.doze();
            if queue.get_up(role, has_reason) {
                return queue;
            }
            queue = self.calls[role as usize].wait(queue).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

/// What an external pool is given for each job: the right to run the best job in the queue. So
/// priorities and cancellation hold, in whatever order that pool works.
struct Voucher<K: Key> {
    shared: Option<Arc<Shared<K>>>,
    /// That of the job it was made for.
    serial: u64,
}

impl<K: Key> Voucher<K> {
    fn redeem(mut self) {
        let Some(shared) = self.shared.take() else { return };
        let mut queue = shared.lock();
        queue.vouchers -= 1;
        let next = queue.take_best(Role::General);
        drop(queue);
        match next {
            Some(work) if work.interest().is_async() => {
                shared.serve(Role::General, &Worker::this_thread(), Some(work));
            }
            Some(work) => shared.run_closure(work, &Worker::this_thread()),
            None => {}
        }
    }
}

impl<K: Key> Drop for Voucher<K> {
    /// An unused voucher may leave a job that nobody will run. That job fails rather than hangs.
    fn drop(&mut self) {
        let Some(shared) = self.shared.take() else { return };
        let mut queue = shared.lock();
        queue.vouchers -= 1;
        if queue.closed || queue.vouchers >= queue.len_for(Role::General) {
            return;
        }
        let lost = queue.take_or_worst(self.serial);
        drop(queue);
        if let Some(work) = lost {
            shared.reply(work.lose("the external pool dropped this job without running it"));
        }
    }
}

pub(crate) struct Pool<K> {
    shared: Arc<Shared<K>>,
    workers: RefCell<Vec<thread::JoinHandle<()>>>,
    external: Option<Submit>,
}

impl<K: Key> Pool<K> {
    /// Starts the workers. Returns `None` if there are none, because none were asked for or the OS
    /// would start none. Every job that is not withdrawn leads to exactly one call of `reply`.
    pub(crate) fn start(
        Threads { runner, crew }: Threads,
        clock: &Clock,
        reply: impl Fn(Priority, Work<K>) + Send + Sync + 'static,
    ) -> Option<Self> {
        let shared = Arc::new(Shared {
            queue: Apart(Mutex::new(Queue::new())),
            calls: [Condvar::new(), Condvar::new()],
            news: Apart(AtomicUsize::new(0)),
            unattended: Arc::new(AtomicU8::new(NO_RANK)),
            clock: clock.for_workers(),
            reply: Box::new(reply),
        });
        let (workers, external) = match runner {
            Runner::Own(asked) => {
                let shared = shared.clone();
                let workers =
                    crew.start(asked, move |role, worker| shared.serve(role, &worker, None));
                crew.warn(Staffing::Own { asked, started: workers.len() });
                (workers, None)
            }
            Runner::External(submit) => {
                crew.warn(Staffing::External);
                (Vec::new(), Some(submit))
            }
        };
        (external.is_some() || !workers.is_empty()).then(|| Self {
            shared,
            workers: RefCell::new(workers),
            external,
        })
    }

    /// Queues a job. With an external pool, this calls the user's code.
    pub(crate) fn submit(&self, priority: Priority, serial: u64, work: Work<K>) {
        let mut queue = self.shared.lock();
        queue.insert(priority, serial, work);
        queue.vouchers += usize::from(self.external.is_some());
        self.shared.announce(queue);
        let Some(submit) = &self.external else { return };
        let voucher = Voucher { shared: Some(self.shared.clone()), serial };
        submit(Box::new(move || voucher.redeem()));
    }

    /// Takes a job back, unless it has started.
    pub(crate) fn withdraw(&self, priority: Priority, serial: u64) -> Option<Work<K>> {
        self.shared.lock().remove(priority, serial)
    }

    /// Takes back, all at once, every job that `unwanted` picks.
    pub(crate) fn withdraw_all(&self, unwanted: impl FnMut(K) -> bool) -> Vec<Work<K>> {
        self.shared.lock().remove_all(unwanted)
    }

    pub(crate) fn reprioritise(&self, serial: u64, from: Priority, to: Priority) {
        let mut queue = self.shared.lock();
        if let Some(work) = queue.remove(from, serial) {
            queue.insert(to, serial, work);
            self.shared.announce(queue);
        }
    }

    /// Runs what is queued and `last`, and stops the workers. Jobs that have started on an external
    /// pool may still be running when this returns.
    pub(crate) fn shut_down(&self, last: impl IntoIterator<Item = (Priority, u64, Work<K>)>) {
        let mut queue = self.shared.lock();
        last.into_iter().for_each(|(priority, serial, work)| queue.insert(priority, serial, work));
        queue.closed = true;
        self.shared.announce(queue);
        self.shared.calls.iter().for_each(Condvar::notify_all);
        if self.external.is_some() {
            // That pool may be stopping too, so it cannot be relied on to start anything.
            self.shared.serve(Role::General, &Worker::this_thread(), None);
        }
        for worker in self.workers.take() {
            // A worker catches every panic of a job, so there is nothing to pass on.
            let _ = worker.join();
        }
    }
}
