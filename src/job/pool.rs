//! The job queue, and the threads that serve it: ours, or an engine's.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use event_listener::Event;

use crate::job::background;
use crate::job::work::Work;
use crate::policy::Priority;
use crate::sys::sync::{self, Mutex, lock, thread};
use crate::time::clock::Clock;

/// Hands a closure to an engine's pool.
pub(crate) type Submit = Box<dyn Fn(Box<dyn FnOnce() + Send>)>;

pub(crate) enum Threads {
    Own(usize),
    External(Submit),
}

/// A job's place in the queue: its priority's rank, then its serial number.
type Place = (u8, u64);

struct Queue<K> {
    jobs: BTreeMap<Place, Work<K>>,
    /// [`Ticket`]s that are neither used nor dropped. With an external pool, never fewer than jobs.
    tickets: usize,
    closed: bool,
}

struct Shared<K> {
    queue: Mutex<Queue<K>>,
    submitted: Event,
    clock: Clock,
    reply: Box<dyn Fn(Priority, Work<K>) + Send + Sync>,
}

impl<K: Copy> Shared<K> {
    fn run(&self, ((rank, _), work): (Place, Work<K>)) {
        (self.reply)(Priority::ALL[usize::from(rank)], work.run(&self.clock));
    }

    /// Runs jobs until the queue is closed and empty.
    fn serve(&self) {
        let mut listener = None;
        loop {
            let mut queue = lock(&self.queue);
            let (next, closed) = (queue.jobs.pop_first(), queue.closed);
            drop(queue);
            match (next, listener.take()) {
                (Some(job), unused) => {
                    // Dropping a listener passes its notification on to another worker.
                    drop(unused);
                    self.run(job);
                }
                (None, _) if closed => return,
                // Look once more after starting to listen, or a job in between would be missed.
                (None, None) => listener = Some(self.submitted.listen()),
                (None, Some(listener)) => sync::block(listener, None),
            }
        }
    }
}

/// What an external pool is given for each job: the right to run the best job in the queue. So
/// priorities and cancellation hold, in whatever order that pool works.
struct Ticket<K: Copy> {
    shared: Option<Arc<Shared<K>>>,
    serial: u64,
}

impl<K: Copy> Ticket<K> {
    fn redeem(mut self) {
        let Some(shared) = self.shared.take() else { return };
        let mut queue = lock(&shared.queue);
        queue.tickets -= 1;
        let next = queue.jobs.pop_first();
        drop(queue);
        if let Some(job) = next {
            shared.run(job);
        }
    }
}

impl<K: Copy> Drop for Ticket<K> {
    /// An unused ticket may leave a job that nobody will run. That job fails rather than hangs.
    fn drop(&mut self) {
        let Some(shared) = self.shared.take() else { return };
        let mut queue = lock(&shared.queue);
        queue.tickets -= 1;
        if queue.closed || queue.tickets >= queue.jobs.len() {
            return;
        }
        let own =
            Priority::ALL.iter().find_map(|p| queue.jobs.remove_entry(&(p.rank(), self.serial)));
        let lost = own.or_else(|| queue.jobs.pop_last());
        drop(queue);
        if let Some(((rank, _), work)) = lost {
            (shared.reply)(Priority::ALL[usize::from(rank)], work.lose());
        }
    }
}

pub(crate) struct Pool<K> {
    shared: Arc<Shared<K>>,
    workers: RefCell<Vec<thread::JoinHandle<()>>>,
    external: Option<Submit>,
}

impl<K: Copy + Send + 'static> Pool<K> {
    /// Starts the workers. Returns `None` if there are none, because none were asked for or the OS
    /// would start none. Every job that is not withdrawn leads to exactly one call of `reply`.
    pub(crate) fn start(
        threads: Threads,
        clock: Clock,
        reply: impl Fn(Priority, Work<K>) + Send + Sync + 'static,
    ) -> Option<Self> {
        let queue = Mutex::new(Queue { jobs: BTreeMap::new(), tickets: 0, closed: false });
        let shared =
            Arc::new(Shared { queue, submitted: Event::new(), clock, reply: Box::new(reply) });
        let (count, external) = match threads {
            Threads::Own(count) => (count, None),
            Threads::External(submit) => (0, Some(submit)),
        };
        let start_worker = |index| {
            let shared = shared.clone();
            let worker =
                thread::Builder::new().name(format!("framewise-{index}")).spawn(move || {
                    if cfg!(not(framewise_loom)) {
                        background::enter();
                    }
                    shared.serve();
                });
            worker.ok()
        };
        let workers: Vec<_> = (0..count).map_while(start_worker).collect();
        (external.is_some() || !workers.is_empty()).then(|| Self {
            shared,
            workers: RefCell::new(workers),
            external,
        })
    }

    /// Queues a job. With an external pool, this calls the user's code.
    pub(crate) fn submit(&self, priority: Priority, serial: u64, work: Work<K>) {
        let mut queue = lock(&self.shared.queue);
        queue.jobs.insert((priority.rank(), serial), work);
        queue.tickets += usize::from(self.external.is_some());
        drop(queue);
        match &self.external {
            Some(submit) => {
                let ticket = Ticket { shared: Some(self.shared.clone()), serial };
                submit(Box::new(move || ticket.redeem()));
            }
            None => drop(self.shared.submitted.notify_additional(1)),
        }
    }

    /// Takes a job back, unless it has started.
    pub(crate) fn withdraw(&self, priority: Priority, serial: u64) -> Option<Work<K>> {
        lock(&self.shared.queue).jobs.remove(&(priority.rank(), serial))
    }

    /// Takes back, all at once, every job that `unwanted` picks.
    pub(crate) fn withdraw_all(&self, mut unwanted: impl FnMut(K) -> bool) -> Vec<Work<K>> {
        let mut queue = lock(&self.shared.queue);
        let places: Vec<_> =
            queue.jobs.iter().filter(|(_, work)| unwanted(work.key())).map(|(&at, _)| at).collect();
        places.iter().filter_map(|place| queue.jobs.remove(place)).collect()
    }

    pub(crate) fn reprioritise(&self, serial: u64, from: Priority, to: Priority) {
        let mut queue = lock(&self.shared.queue);
        if let Some(work) = queue.jobs.remove(&(from.rank(), serial)) {
            queue.jobs.insert((to.rank(), serial), work);
        }
    }

    /// Runs what is queued and `last`, and stops the workers. Jobs that have started on an external
    /// pool may still be running when this returns.
    pub(crate) fn shut_down(&self, last: impl IntoIterator<Item = (Priority, u64, Work<K>)>) {
        let mut queue = lock(&self.shared.queue);
        queue.jobs.extend(
            last.into_iter().map(|(priority, serial, work)| ((priority.rank(), serial), work)),
        );
        queue.closed = true;
        drop(queue);
        self.shared.submitted.notify(usize::MAX);
        if self.external.is_some() {
            // That pool may be stopping too, so it cannot be relied on to start anything.
            self.shared.serve();
        }
        for worker in self.workers.take() {
            // A worker catches every panic of a job, so there is nothing to pass on.
            let _ = worker.join();
        }
    }
}
