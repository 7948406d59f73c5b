//! Everything that might be built on unwinding, where there is none: cancelling, timing out,
//! reporting errors and shutting down. With the argument `panic`, a task panics instead.

use std::cell::RefCell;
use std::future::pending;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use framewise::{Executor, ManualClock, job_cancelled, spawn_blocking, timeout, yield_frame};

const BUDGET: Duration = Duration::from_millis(2);
const _: () = assert!(cfg!(panic = "abort"));

fn main() {
    if std::env::args().nth(1).as_deref() == Some("panic") {
        let mut executor = Executor::new();
        executor.spawn(async { panic!("a task has panicked") }).detach();
        executor.run_for(Duration::MAX);
        return;
    }
    for workers in [0, 2] {
        play(workers);
    }
    println!("tasks, jobs, cancels and shutdown work without unwinding");
}

fn play(workers: usize) {
    let failures = Rc::new(RefCell::new(Vec::new()));
    let log = failures.clone();
    let mut executor = Executor::builder()
        .manual_clock(ManualClock::new())
        .worker_threads(workers)
        .on_failure(move |_, error| log.borrow_mut().push(error.to_string()))
        .build();

    let mut sum = executor.spawn(async {
        yield_frame().await;
        spawn_blocking(|| 40).await + 2
    });
    executor.spawn(async { Err::<(), _>("no such file") }).detach_and_report();
    executor.run_for(BUDGET);
    executor.run_for(BUDGET);
    executor.flush();
    assert_eq!(sum.try_take().unwrap().unwrap(), 42);
    assert_eq!(*failures.borrow(), ["no such file"]);
    assert!(executor.block_on(timeout(Duration::from_secs(1), pending::<()>())).is_err());

    // Each of these tasks holds a count of `alive` until it is dropped.
    let alive = Arc::new(());
    let for_ever = || {
        let alive = alive.clone();
        async move {
            let _alive = alive;
            pending::<()>().await;
        }
    };
    let group = executor.group();
    let (dropped, mut grouped) = (executor.spawn(for_ever()), group.spawner().spawn(for_ever()));
    let mut survivor = executor.spawn(for_ever());
    executor.run_for(BUDGET);
    drop(dropped);
    group.cancel();
    executor.run_for(BUDGET);
    assert!(grouped.try_take().unwrap().unwrap_err().is_cancelled());
    assert_eq!(Arc::strong_count(&alive), 2);

    let (disk, saved) = mpsc::channel();
    let _endless = executor.spawn_blocking(|| {
        while !job_cancelled() {
            std::thread::yield_now();
        }
    });
    executor.spawn_blocking(move || disk.send("save").unwrap()).detach();
    let (spawner, remote) = (executor.spawner(), executor.remote());
    drop(executor);
    assert_eq!(saved.try_recv(), Ok("save"));
    assert!(survivor.try_take().unwrap().unwrap_err().is_cancelled());
    assert!(spawner.spawn(for_ever()).try_take().unwrap().unwrap_err().is_cancelled());
    assert!(remote.spawn(|| async {}).try_take().unwrap().unwrap_err().is_cancelled());
    assert_eq!((Arc::strong_count(&alive), failures.borrow().len()), (1, 1));
}
