//! An engine's pool, which may run what it is given late, or drop it.

use std::cell::RefCell;
use std::rc::Rc;

use framewise::{Executor, Spawner};
use loom::thread::{self, JoinHandle};

use crate::{Count, builder, check, check_large};

/// Gives each closure a thread, and counts failures.
#[derive(Clone, Default)]
struct Pool {
    threads: Rc<RefCell<Vec<JoinHandle<()>>>>,
    failures: Count,
    /// Keeps the job queue alive until `join`. Loom cannot see that `std`'s `Arc` orders its drop.
    spawner: Rc<RefCell<Option<Spawner>>>,
}

impl Pool {
    /// `runs` says, for each closure in turn, whether its thread runs it or drops it.
    fn executor(&self, runs: &'static [bool]) -> Executor {
        let (threads, failures) = (self.threads.clone(), self.failures.clone());
        let submit = move |work: Box<dyn FnOnce() + Send>| {
            let runs = runs[threads.borrow().len()];
            let thread = thread::spawn(move || if runs { work() } else { drop(work) });
            threads.borrow_mut().push(thread);
        };
        let executor =
            builder().external_pool(submit).on_failure(move |_, _| failures.add()).build();
        self.spawner.replace(Some(executor.spawner()));
        executor
    }

    fn join(&self) {
        self.threads.take().into_iter().for_each(|thread| thread.join().unwrap());
    }
}

#[test]
fn one_dropped_closure_fails_exactly_one_job() {
    check_large(|| {
        let (pool, runs) = (Pool::default(), Count::default());
        let mut executor = pool.executor(&[false, true]);
        for counter in [runs.clone(), runs.clone()] {
            executor.spawn_blocking(move || counter.add()).detach();
        }
        executor.flush();
        assert_eq!((runs.get(), pool.failures.get()), (1, 1));
        pool.join();
    });
}

#[test]
fn cancelling_one_job_does_not_strand_another() {
    check_large(|| {
        let pool = Pool::default();
        let mut executor = pool.executor(&[true, true]);
        let (unwanted, mut wanted) = (executor.spawn_blocking(|| 1), executor.spawn_blocking(|| 2));
        drop(unwanted);
        executor.flush();
        assert_eq!((wanted.try_take(), pool.failures.get()), (Some(2), 0));
        pool.join();
    });
}

#[test]
fn shutdown_and_the_pool_run_a_save_once_between_them() {
    check(|| {
        let (pool, saves) = (Pool::default(), Count::default());
        let (executor, counter) = (pool.executor(&[true]), saves.clone());
        executor.spawn_blocking(move || counter.add()).detach();
        drop(executor);
        assert_eq!(saves.get(), 1);
        pool.join();
        assert_eq!((saves.get(), pool.failures.get()), (1, 0));
    });
}

#[test]
fn a_save_that_the_pool_drops_during_shutdown_is_run_or_reported() {
    check(|| {
        let (pool, saves) = (Pool::default(), Count::default());
        let (executor, counter) = (pool.executor(&[false]), saves.clone());
        executor.spawn_blocking(move || counter.add()).detach();
        drop(executor);
        assert_eq!(saves.get() + pool.failures.get(), 1);
        pool.join();
    });
}

#[test]
fn jobs_that_await_each_other_end_whichever_of_the_pools_threads_takes_them() {
    check_large(|| {
        let (pool, (send, receive)) = (Pool::default(), futures::channel::oneshot::channel());
        let mut executor = pool.executor(&[true, true]);
        let mut waiting = executor.spawn_job(async || receive.await);
        let _sender = executor.spawn_job(async || send.send(7));
        executor.flush();
        assert_eq!((waiting.try_take(), pool.failures.get()), (Some(Ok(7)), 0));
        pool.join();
    });
}
