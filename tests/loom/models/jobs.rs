//! The executor's own workers.

use framewise::{Priority, job_cancelled, spawn_blocking};
use loom::cell::UnsafeCell;
use loom::thread;

use crate::{BUDGET, Count, Flag, IdleLoop, builder, check, check_large, explore};

#[test]
fn flush_waits_for_a_chain_of_jobs() {
    check(|| {
        let mut executor = builder().worker_threads(1).build();
        let mut task = executor.spawn(async {
            let half = spawn_blocking(|| 21).await;
            spawn_blocking(move || half * 2).await
        });
        executor.flush();
        assert_eq!(task.try_take().unwrap().unwrap(), 42);
    });
}

#[test]
fn a_result_brings_the_writes_of_its_job_with_it() {
    check(|| {
        let mut executor = builder().worker_threads(1).build();
        // Loom fails any access to this that is not ordered after the one before.
        let cell = UnsafeCell::new(());
        let mut job = executor.spawn_blocking(move || {
            cell.with_mut(|_| ());
            cell
        });
        executor.run_for(BUDGET);
        let cell = job.try_take().unwrap_or_else(|| {
            executor.flush();
            job.try_take().expect("a flush delivers every result")
        });
        cell.with_mut(|_| ());
    });
}

#[test]
fn two_jobs_wake_two_workers() {
    check_large(|| {
        let mut executor = builder().worker_threads(2).build();
        let flag = Flag::default();
        let other = flag.clone();
        // The first can end only if another worker runs the second.
        let jobs = [
            executor.spawn_blocking(move || flag.take()),
            executor.spawn_blocking(move || other.raise()),
        ];
        executor.flush();
        assert!(jobs.iter().all(|job| job.is_finished()));
    });
}

#[test]
fn a_job_that_is_raised_wakes_the_reserved_worker() {
    check_large(|| {
        let mut executor = builder().worker_threads(2).reserved_workers(1).build();
        let flag = Flag::default();
        let other = flag.clone();
        // Once the first has started, only the reserved worker can run the second.
        let jobs = [
            executor.spawn_blocking(move || flag.take()),
            executor.spawn_blocking(move || other.raise()),
        ];
        jobs[1].set_priority(Priority::High);
        executor.flush();
        assert!(jobs.iter().all(|job| job.is_finished()));
    });
}

#[test]
fn a_job_is_not_stranded_when_its_worker_takes_an_urgent_one_instead() {
    explore(1, || {
        let mut executor = builder().worker_threads(3).reserved_workers(1).build();
        let flag = Flag::default();
        let other = flag.clone();
        let jobs = [
            executor.spawn_blocking(move || other.raise()),
            executor.spawner().with_priority(Priority::High).spawn_blocking(move || flag.take()),
        ];
        executor.flush();
        assert!(jobs.iter().all(|job| job.is_finished()));
    });
}

#[test]
fn a_job_cancelled_as_it_starts_runs_at_most_once_and_leaves_nothing() {
    check(|| {
        let mut executor = builder().worker_threads(1).build();
        let (runs, drops) = (Count::default(), Count::default());
        let (counter, captured) = (runs.clone(), drops.on_drop());
        drop(executor.spawn_blocking(move || {
            counter.add();
            captured
        }));
        executor.flush();
        assert!(runs.get() <= 1);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_job_reprioritised_as_it_starts_runs_once() {
    check(|| {
        let (mut executor, runs) = (builder().worker_threads(1).build(), Count::default());
        let counter = runs.clone();
        let job = executor.spawn_blocking(move || counter.add());
        job.set_priority(Priority::High);
        executor.flush();
        assert_eq!((runs.get(), job.is_finished()), (1, true));
    });
}

#[test]
fn a_detached_job_outlives_the_cancelled_task_that_queued_it() {
    check_large(|| {
        let (mut executor, runs) = (builder().worker_threads(1).build(), Count::default());
        let counter = runs.clone();
        let task = executor.spawn(async move {
            spawn_blocking(move || counter.add()).detach();
            spawn_blocking(|| ()).await;
            std::future::pending::<()>().await;
        });
        executor.run_for(BUDGET);
        drop(task);
        executor.flush();
        assert_eq!(runs.get(), 1);
    });
}

#[test]
fn shutdown_runs_a_job_that_must_finish_and_drops_the_rest() {
    check(|| {
        let executor = builder().worker_threads(1).build();
        let (saves, drops) = (Count::default(), Count::default());
        let (counter, captured) = (saves.clone(), drops.on_drop());
        let other = executor.spawn_blocking(move || drop(captured));
        let mut save = executor.spawn_blocking(move || counter.add()).must_finish();
        drop(executor);
        assert_eq!((saves.get(), drops.get()), (1, 1));
        assert_eq!(save.try_take(), Some(()));
        drop(other);
    });
}

#[test]
fn shutdown_tells_a_running_job_to_stop() {
    check(|| {
        let (executor, drops) = (builder().worker_threads(1).build(), Count::default());
        let captured = drops.on_drop();
        let _job = executor.spawn_blocking(move || {
            while !job_cancelled() {
                thread::yield_now();
            }
            captured
        });
        drop(executor);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_loop_that_sleeps_while_idle_misses_no_result() {
    check(|| {
        let mut game = IdleLoop::new(builder().worker_threads(1));
        let mut task = game.executor.spawn(async { spawn_blocking(|| 7).await });
        game.run_until(|| task.is_finished());
        assert_eq!(task.try_take().unwrap().unwrap(), 7);
    });
}
