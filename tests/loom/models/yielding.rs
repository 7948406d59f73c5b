//! Jobs from `spawn_job`, which give way and wait on the thread that began them.

use std::future::pending;
use std::time::Duration;

use framewise::{Priority, yield_if_needed};
use futures::channel::oneshot;
use loom::thread;

use crate::{Count, Flag, builder, check, check_large};

#[test]
fn a_wake_reaches_a_job_however_its_worker_is_falling_asleep() {
    check(|| {
        let (mut executor, (send, receive)) =
            (builder().worker_threads(1).build(), oneshot::channel());
        let mut job = executor.spawn_job(async || receive.await);
        send.send(7).unwrap();
        executor.flush();
        assert_eq!(job.try_take(), Some(Ok(7)));
    });
}

#[test]
fn a_wake_and_a_call_to_two_sleeping_workers_both_arrive() {
    check_large(|| {
        let (mut executor, (send, receive)) =
            (builder().worker_threads(2).build(), oneshot::channel());
        let mut waiting = executor.spawn_job(async || receive.await);
        let _sender = executor.spawn_blocking(move || send.send(7));
        executor.flush();
        assert_eq!(waiting.try_take(), Some(Ok(7)));
    });
}

#[test]
fn a_job_cancelled_at_any_point_is_dropped_once_on_its_own_thread() {
    check(|| {
        let mut executor = builder().worker_threads(1).build();
        let (starts, drops) = (Count::default(), Count::default());
        let (counter, locals) = (starts.clone(), drops.clone());
        drop(executor.spawn_job(async move || {
            counter.add();
            let _local = locals.on_drop_here();
            pending::<()>().await;
        }));
        executor.flush();
        assert_eq!(drops.get(), starts.get());
    });
}

#[test]
fn an_urgent_job_gets_in_at_a_yield() {
    check_large(|| {
        let (mut executor, meshes) = (builder().worker_threads(1).build(), Count::default());
        let (queued, counter) = (Flag::default(), meshes.clone());
        let has_queued = queued.clone();
        let mut save = executor.spawn_job(async move || {
            has_queued.take();
            yield_if_needed().await;
            meshes.get()
        });
        let urgent = executor.spawner().with_priority(Priority::High);
        let _mesh = urgent.spawn_blocking(move || counter.add());
        queued.raise();
        executor.flush();
        assert_eq!(save.try_take(), Some(1));
    });
}

#[test]
fn shutdown_ends_a_job_that_waits_and_finishes_a_save_that_another_thread_wakes() {
    check_large(|| {
        let (executor, (send, receive)) = (builder().worker_threads(1).build(), oneshot::channel());
        let _waiting = executor.spawn_job(pending::<()>);
        let mut save = executor.spawn_job(async || receive.await).must_finish();
        let thread = thread::spawn(|| send.send(7).unwrap());
        drop(executor);
        thread.join().unwrap();
        assert_eq!(save.try_take(), Some(Ok(7)));
    });
}

#[test]
fn resume_while_misses_no_result() {
    check(|| {
        let mut executor = builder().worker_threads(1).build();
        let job = executor.spawn_job(async || 7);
        // Too far off to count as a deadline, so the wait has no timeout.
        let never = executor.now() + Duration::from_secs(1 << 40);
        executor.resume_while(never, || !job.is_finished());
        assert!(job.is_finished());
    });
}
