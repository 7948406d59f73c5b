//! Ordinary threads that take jobs by priority, and send the results back.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};

use super::lanes::{Lanes, Ticket};

type Job<T> = Box<dyn FnOnce() -> T + Send>;

pub struct Pool<T> {
    shared: Arc<Shared<T>>,
    /// `None` stands for a job that was cancelled before it started.
    results: Receiver<Option<(Ticket, T)>>,
    outstanding: usize,
    threads: Vec<JoinHandle<()>>,
}

struct Shared<T> {
    queue: Mutex<Queue<T>>,
    changed: Condvar,
}

struct Queue<T> {
    jobs: Lanes<Job<T>>,
    closed: bool,
}

impl<T: Send + 'static> Pool<T> {
    pub fn new(threads: usize) -> Self {
        let queue = Mutex::new(Queue { jobs: Lanes::default(), closed: false });
        let shared = Arc::new(Shared { queue, changed: Condvar::new() });
        let (sender, results) = mpsc::channel();
        let start = |_| {
            let (shared, sender) = (shared.clone(), sender.clone());
            thread::spawn(move || shared.work(&sender))
        };
        let threads = (0..threads).map(start).collect();
        Self { shared, results, outstanding: 0, threads }
    }

    pub fn submit(&mut self, ticket: Ticket, job: impl FnOnce() -> T + Send + 'static) {
        self.outstanding += 1;
        self.shared.lock().jobs.push_back(ticket, Box::new(job));
        self.shared.changed.notify_one();
    }

    pub fn sort(&self) {
        self.shared.lock().jobs.sort();
    }

    pub fn try_take(&mut self) -> Option<(Ticket, T)> {
        self.results.try_iter().inspect(|_| self.outstanding -= 1).flatten().next()
    }

    /// Waits for a result, unless no job is outstanding.
    pub fn take(&mut self) -> Option<(Ticket, T)> {
        let results = self.results.iter().take(self.outstanding);
        results.inspect(|_| self.outstanding -= 1).flatten().next()
    }
}

impl<T> Shared<T> {
    fn lock(&self) -> MutexGuard<'_, Queue<T>> {
        self.queue.lock().expect("no job runs under the lock")
    }

    fn next_job(&self) -> Option<(Ticket, Job<T>)> {
        let idle = |queue: &mut Queue<T>| queue.jobs.is_empty() && !queue.closed;
        self.changed.wait_while(self.lock(), idle).ok()?.jobs.pop()
    }

    fn work(&self, results: &Sender<Option<(Ticket, T)>>) {
        while let Some((ticket, job)) = self.next_job() {
            let result = (!ticket.is_cancelled()).then(|| (ticket, job()));
            results.send(result).expect("the pool outlives its threads");
        }
    }
}

impl<T> Drop for Pool<T> {
    fn drop(&mut self) {
        self.shared.lock().closed = true;
        self.shared.changed.notify_all();
        // A thread that panicked has printed its message already.
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
