//! Tasks that other threads start.

use std::future::pending;

use loom::future::block_on;
use loom::thread;

use crate::{BUDGET, Count, IdleLoop, builder, check, check_large};

#[test]
fn a_spawn_that_races_the_drop_gets_an_answer() {
    check(|| {
        let (mut executor, runs, drops) = (builder().build(), Count::default(), Count::default());
        let (remote, counter, captured) = (executor.remote(), runs.clone(), drops.on_drop());
        let thread = thread::spawn(move || {
            block_on(remote.spawn(move || async move {
                let _captured = captured;
                counter.add();
            }))
        });
        executor.run_for(BUDGET);
        drop(executor);
        match thread.join().unwrap() {
            Ok(()) => assert_eq!(runs.get(), 1),
            Err(error) => assert!(error.is_cancelled() && runs.get() == 0),
        }
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_handle_dropped_as_its_task_starts_cancels_it() {
    check(|| {
        let (mut executor, drops) = (builder().build(), Count::default());
        let (remote, captured) = (executor.remote(), drops.on_drop_here());
        let thread = thread::spawn(move || {
            drop(remote.spawn(move || async move {
                let _captured = captured;
                pending::<()>().await;
            }));
        });
        executor.run_for(BUDGET);
        thread.join().unwrap();
        executor.run_for(BUDGET);
        assert_eq!((drops.get(), executor.tasks().len()), (1, 0));
    });
}

#[test]
fn a_loop_that_sleeps_while_idle_misses_no_spawn() {
    check_large(|| {
        let (mut game, runs) = (IdleLoop::new(builder()), Count::default());
        let (remote, counter) = (game.executor.remote(), runs.clone());
        let thread = thread::spawn(move || {
            for counter in [counter.clone(), counter] {
                block_on(remote.spawn(move || async move { counter.add() })).unwrap();
            }
        });
        game.run_until(|| runs.get() == 2);
        thread.join().unwrap();
    });
}
