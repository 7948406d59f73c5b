//! Wakers that fire on other threads.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::task::{Poll, Waker};

use framewise::{Executor, Priority, Spawner, Task, yield_frame};
use futures::channel::oneshot;
use loom::thread::{self, JoinHandle};

use crate::{BUDGET, Count, IdleLoop, builder, check, check_large};

/// Starts a task, and returns it with its waker.
fn started(
    executor: &mut Executor,
    spawner: &Spawner,
    body: impl Future<Output = ()> + 'static,
) -> (Task<()>, Waker) {
    let slot = Rc::new(Cell::new(None));
    let out = slot.clone();
    let task = spawner.spawn(async move {
        out.set(Some(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await));
        body.await;
    });
    executor.run_for(BUDGET);
    (task, slot.take().expect("the task has started"))
}

fn send_from_a_thread(sender: oneshot::Sender<u32>) -> JoinHandle<()> {
    thread::spawn(move || sender.send(7).unwrap())
}

#[test]
fn wakes_that_race_a_tick_are_seen_by_the_next() {
    check(|| {
        let mut executor = builder().build();
        let racers = [Priority::Normal, Priority::Low].map(|priority| {
            let (sender, receiver) = oneshot::channel();
            (executor.spawner().with_priority(priority).spawn(receiver), sender)
        });
        executor.run_for(BUDGET);
        let racers = racers.map(|(task, sender)| (task, send_from_a_thread(sender)));
        executor.run_for(BUDGET);
        let tasks = racers.map(|(task, thread)| thread.join().map(|()| task).unwrap());
        executor.run_for(BUDGET);
        for mut task in tasks {
            assert_eq!(task.try_take().unwrap().unwrap(), Ok(7));
        }
    });
}

#[test]
fn a_loop_that_sleeps_while_idle_misses_no_wake() {
    check_large(|| {
        let mut game = IdleLoop::new(builder());
        let ((first, one), (second, two)) = (oneshot::channel(), oneshot::channel());
        let tasks = [game.executor.spawn(one), game.executor.spawn(two)];
        let threads = [first, second].map(send_from_a_thread);
        game.run_until(|| tasks.iter().all(Task::is_finished));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn a_wake_that_comes_too_late_for_a_tick_rings_the_bell() {
    check(|| {
        let mut game = IdleLoop::new(builder());
        let (sender, receiver) = oneshot::channel();
        let task = game.executor.spawn(receiver);
        game.executor.run_for(BUDGET);
        let thread = send_from_a_thread(sender);
        // This loop trusts the bell alone.
        while !task.is_finished() {
            game.bell.take();
            game.executor.run_for(BUDGET);
        }
        thread.join().unwrap();
    });
}

#[test]
fn a_stray_wake_neither_loses_nor_repeats_a_task_that_waits_for_frames() {
    check(|| {
        let (mut executor, steps) = (builder().build(), Count::default());
        let (spawner, counter) = (executor.spawner(), steps.clone());
        let (_task, waker) = started(&mut executor, &spawner, async move {
            loop {
                yield_frame().await;
                counter.add();
            }
        });
        let thread = thread::spawn(|| waker.wake());
        executor.run_for(BUDGET);
        thread.join().unwrap();
        let before = steps.get();
        assert!(before <= 1);
        executor.run_for(BUDGET);
        assert_eq!(steps.get(), before + 1);
    });
}

#[test]
fn a_task_cancelled_while_it_is_woken_is_dropped_once_on_its_own_thread() {
    check(|| {
        let (mut executor, drops) = (builder().build(), Count::default());
        let (group, local) = (executor.group(), drops.on_drop_here());
        let (mut task, waker) = started(&mut executor, &group.spawner(), async move {
            let _local = local;
            pending().await
        });
        let thread = thread::spawn(|| waker.wake());
        group.cancel();
        executor.run_for(BUDGET);
        thread.join().unwrap();
        executor.run_for(BUDGET);
        assert_eq!((drops.get(), group.len()), (1, 0));
        assert!(task.try_take().unwrap().unwrap_err().is_cancelled());
    });
}

#[test]
fn dropping_the_executor_amid_wakes_drops_each_future_once_on_its_own_thread() {
    check(|| {
        let (mut executor, drops) = (builder().build(), Count::default());
        let spawner = executor.spawner();
        let wakers = [(); 2].map(|()| {
            let local = drops.on_drop_here();
            let (task, waker) = started(&mut executor, &spawner, async move {
                let _local = local;
                pending().await
            });
            task.detach();
            waker
        });
        let threads = wakers.map(|waker| thread::spawn(|| waker.wake()));
        drop(executor);
        assert_eq!(drops.get(), 2);
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(drops.get(), 2);
    });
}
