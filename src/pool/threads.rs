//! The threads that serve the job queue: ours, or an engine's.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::PoisonError;
// Only a hint, so the loom models need not see it.
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::base::Priority;
use crate::base::sync::{Condvar, Mutex, MutexGuard, lock, thread};
use crate::pool::crew::{Crew, Staffing};
use crate::pool::linger::Linger;
use crate::pool::queue::{Queue, Role};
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
    clock: WorkerClock,
    reply: Box<dyn Fn(Priority, Work<K>) + Send + Sync>,
}

impl<K: Copy> Shared<K> {
    fn lock(&self) -> Locked<'_, K> {
        lock(&self.queue.0)
    }

    fn run(&self, (priority, work): (Priority, Work<K>), worker: Worker) {
        (self.reply)(priority, work.run(&self.clock, worker));
    }

    /// Ends a change to the jobs, and wakes a worker if one is needed.
    fn release(&self, mut queue: Locked<'_, K>) {
        let called = queue.call();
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

    /// Runs jobs until the queue is closed, and has none left for `role`.
    fn serve(&self, role: Role, worker: Worker) {
        let (mut linger, mut just_ran) = (Linger::default(), false);
        let mut queue = self.lock();
        loop {
            if let Some(job) = queue.take_best(role) {
                // A reserved worker may be coming for this job, and cannot take the one behind it.
                self.release(queue);
                self.run(job, worker.clone());
                (queue, just_ran) = (self.lock(), true);
            } else if queue.closed {
                return;
            } else if just_ran && linger.is_worth_a_try() && queue.start_lingering(role) {
                let seen = self.news.0.load(Ordering::Relaxed);
                drop(queue);
                linger.wait_for(|| self.news.0.load(Ordering::Relaxed) != seen);
                (queue, just_ran) = (self.lock(), false);
                queue.stop_lingering(role);
            } else {
                (queue, just_ran) = (self.sleep(queue, role), false);
            }
        }
    }

    fn sleep<'a>(&self, mut queue: Locked<'a, K>, role: Role) -> Locked<'a, K> {
        queue.fall_asleep(role);
        while !queue.answer_call(role) {
            queue = self.calls[role as usize].wait(queue).unwrap_or_else(PoisonError::into_inner);
        }
        queue
    }
}

/// What an external pool is given for each job: the right to run the best job in the queue. So
/// priorities and cancellation hold, in whatever order that pool works.
struct Voucher<K: Copy> {
    shared: Option<Arc<Shared<K>>>,
    /// That of the job it was made for.
    serial: u64,
}

impl<K: Copy> Voucher<K> {
    fn redeem(mut self) {
        let Some(shared) = self.shared.take() else { return };
        let mut queue = shared.lock();
        queue.vouchers -= 1;
        let next = queue.take_best(Role::General);
        drop(queue);
        if let Some(job) = next {
            shared.run(job, Worker::this_thread());
        }
    }
}

impl<K: Copy> Drop for Voucher<K> {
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
        if let Some((priority, work)) = lost {
            (shared.reply)(priority, work.lose());
        }
    }
}

pub(crate) struct Pool<K> {
    shared: Arc<Shared<K>>,
    workers: RefCell<Vec<thread::JoinHandle<()>>>,
    external: Option<Submit>,
}

impl<K: Copy + Send + Sync + 'static> Pool<K> {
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
            clock: clock.for_workers(),
            reply: Box::new(reply),
        });
        let (workers, external) = match runner {
            Runner::Own(asked) => {
                let shared = shared.clone();
                let workers = crew.start(asked, move |role, worker| shared.serve(role, worker));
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
        let Some(submit) = &self.external else { return self.shared.announce(queue) };
        queue.vouchers += 1;
        drop(queue);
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
            self.shared.serve(Role::General, Worker::this_thread());
        }
        for worker in self.workers.take() {
            // A worker catches every panic of a job, so there is nothing to pass on.
            let _ = worker.join();
        }
    }
}
