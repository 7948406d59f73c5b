//! Putting a worker in a known state without sleeping.
#![allow(dead_code, reason = "each test file uses its own part of this")]

use std::sync::{Arc, Mutex, mpsc};

use framewise::{Executor, Priority, job_cancelled};

use crate::support::{Game, Log};

/// Keeps one worker busy until it is dropped.
pub struct Occupied(mpsc::Sender<()>);

/// Returns once a worker has started the job that occupies it.
pub fn occupy_worker(executor: &Executor) -> Occupied {
    let ((started, has_started), (release, released)) = (mpsc::channel(), mpsc::channel());
    let job = executor.spawner().with_priority(Priority::Low).spawn_blocking(move || {
        started.send(()).unwrap();
        let _ = released.recv();
    });
    job.detach();
    has_started.recv().unwrap();
    Occupied(release)
}

/// Returns, without a tick, once the only worker has replied to every job queued so far.
pub fn let_worker_finish(executor: &Executor) {
    drop(occupy_worker(executor));
}

/// What an external pool has been given, for the test to run or drop.
pub type Shelf = Log<Box<dyn FnOnce() + Send>>;

/// A game whose pool only collects its work.
pub fn on_shelf() -> (Game, Shelf) {
    let shelf = Shelf::default();
    let log = shelf.clone();
    (Game::with(|builder| builder.external_pool(move |work| log.push(work))), shelf)
}

/// Drops the game while a job runs until it is cancelled. Returns what the job had logged by then.
pub fn drop_during_a_job(game: Game) -> Vec<&'static str> {
    let (ended, (started, has_started)) = (SharedLog::new(), mpsc::channel());
    let end = ended.job("stopped");
    let _job = game.spawn_blocking(move || {
        started.send(()).unwrap();
        while !job_cancelled() {
            std::thread::yield_now();
        }
        end();
    });
    has_started.recv().unwrap();
    drop(game);
    ended.take()
}

/// What happened on any thread, in order.
pub struct SharedLog<T>(Arc<Mutex<Vec<T>>>);

impl<T: Send + 'static> SharedLog<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    /// Returns a job that logs `entry`.
    pub fn job(&self, entry: T) -> impl FnOnce() + Send + use<T> {
        let log = self.clone();
        move || log.push(entry)
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl<T> Clone for SharedLog<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// A game for each place where a job can run: inside ticks, on one worker, and on an external pool
/// of one thread.
pub fn everywhere() -> [Game; 3] {
    let (pool, work) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
    std::thread::spawn(move || work.into_iter().for_each(|work| work()));
    [
        Game::new(),
        Game::with(|builder| builder.worker_threads(1)),
        Game::with(|builder| builder.external_pool(move |work| pool.send(work).unwrap())),
    ]
}
