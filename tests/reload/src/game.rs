//! The game. Whatever the library spawns on its executor, no tick unwinds and nothing hangs.

use std::cell::{Cell, RefCell};
use std::env;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use framewise::{Executor, ManualClock, Spawner};
use libloading::{Library, library_filename};

const BUDGET: Duration = Duration::from_millis(2);

fn main() {
    let path = env::current_exe().unwrap().with_file_name(library_filename("plugin"));
    // SAFETY: it is this package's own library, and it stays loaded.
    let library = Box::leak(Box::new(unsafe { Library::new(path) }.unwrap()));
    // SAFETY: these are the signatures in `plugin.rs`, which the same compiler built.
    let (spawn_waits, spawn_panics, spawn_plain, spawn_endless, run_own_executor) = unsafe {
        (
            library.get::<fn(&Spawner)>(b"spawn_waits").unwrap(),
            library.get::<fn(&Spawner)>(b"spawn_panics").unwrap(),
            library.get::<fn(&Spawner, Box<dyn FnOnce()>)>(b"spawn_plain").unwrap(),
            library.get::<fn(&Spawner, Box<dyn Send>)>(b"spawn_endless").unwrap(),
            library.get::<fn() -> u64>(b"run_own_executor").unwrap(),
        )
    };

    let failures = Rc::new(RefCell::new(Vec::new()));
    let log = failures.clone();
    let mut executor = Executor::builder()
        .manual_clock(ManualClock::new())
        .worker_threads(1)
        .on_failure(move |_, error| log.borrow_mut().push(error.to_string()))
        .build();
    let spawner = executor.spawner();

    spawn_waits(&spawner);
    assert_eq!(executor.run_for(BUDGET).failures, 5);
    for message in failures.take() {
        assert!(message.contains("its own copy of framewise"), "{message}");
    }

    spawn_panics(&spawner);
    executor.flush();
    failures.borrow_mut().sort();
    assert_eq!(failures.take(), ["job", "task"]);

    let done = Rc::new(Cell::new(false));
    let flag = done.clone();
    spawn_plain(&spawner, Box::new(move || flag.set(true)));
    for _ in 0..3 {
        executor.run_for(BUDGET);
    }
    assert!(done.get(), "a task with no framewise await runs to its end");

    assert_eq!(executor.block_on(async { framewise::spawn(async { 7 }).await }).unwrap(), 7);
    assert_eq!(run_own_executor(), 2);

    let held = Arc::new(());
    spawn_endless(&spawner, Box::new(held.clone()));
    executor.run_for(BUDGET);
    drop(executor);
    assert_eq!(Arc::strong_count(&held), 1, "dropping the executor drops the library's tasks");
    assert_eq!(failures.take(), [""; 0]);
    println!("a second copy of framewise gets a clear message, and stops nothing else");
}
