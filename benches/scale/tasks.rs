//! Loads of tasks, timers, groups and jobs.

use std::cell::RefCell;
use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use framewise::{Group, Spawner, sleep, spawn, yield_frame, yield_if_needed};
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::heap::heap;
use crate::rig::{BUDGET, Done, Figures, Rig};

const HOUR: Duration = Duration::from_secs(3_600);

/// Calls `spawn` for each of `tasks`, with a new child group of `parent` for every `size` of them.
pub fn in_groups(
    parent: &Spawner,
    tasks: usize,
    size: usize,
    spawn: impl Fn(&Group),
) -> Vec<Group> {
    let fill = |_| {
        let group = parent.group();
        (0..size).for_each(|_| spawn(&group));
        group
    };
    (0..tasks / size).map(fill).collect()
}

pub async fn each_frame(done: Done) {
    loop {
        yield_frame().await;
        done.add();
    }
}

/// Returns the time of an idle frame, and the bytes that a task takes.
pub fn asleep(tasks: usize) -> (Duration, isize) {
    const FRAMES: u32 = 2_000;
    let mut rig = Rig::new();
    let before = heap();
    let _groups = in_groups(&rig.executor.spawner(), tasks, 10, |group| {
        group.spawn_detached(async { sleep(HOUR).await })
    });
    rig.settle();
    let bytes = (heap().bytes - before.bytes) / tasks as isize;

    rig.executor.set_frame_delta(Some(Duration::from_millis(16)));
    let batch = |_| {
        let start = Instant::now();
        (0..FRAMES).for_each(|_| assert_eq!(rig.executor.run_for(BUDGET).polls, 0));
        start.elapsed() / FRAMES
    };
    ((0..5).map(batch).min().unwrap_or_default(), bytes)
}

pub fn every_frame(tasks: usize) -> Figures {
    let mut rig = Rig::new();
    (0..tasks).for_each(|_| rig.executor.spawn(each_frame(rig.done.clone())).detach());
    rig.settle();
    (0..2).for_each(|_| rig.complete(tasks));
    rig.figures
}

pub fn timers(tasks: usize) -> Figures {
    let mut rig = Rig::new();
    let _groups = in_groups(&rig.executor.spawner(), tasks, 10, |group| {
        let done = rig.done.clone();
        group.spawn_detached(async move {
            sleep(HOUR).await;
            done.add();
        });
    });
    rig.settle();
    rig.executor.set_frame_delta(Some(HOUR));
    rig.complete(tasks);
    rig.figures
}

pub fn woken(tasks: usize) -> Figures {
    let (mut rig, wakers) = (Rig::new(), Rc::new(RefCell::new(Vec::with_capacity(tasks))));
    for _ in 0..tasks {
        let (done, wakers) = (rig.done.clone(), wakers.clone());
        let task = poll_fn(move |cx| {
            done.add();
            wakers.borrow_mut().push(cx.waker().clone());
            Poll::<()>::Pending
        });
        rig.executor.spawn(task).detach();
    }
    rig.settle();
    wakers.borrow_mut().drain(..).for_each(Waker::wake);
    rig.complete(tasks);
    rig.figures
}

pub fn paused(tasks: usize) -> Figures {
    let mut rig = Rig::new();
    let group = rig.executor.group();
    (0..tasks).for_each(|_| group.spawn_detached(each_frame(rig.done.clone())));
    rig.settle();
    rig.call(|| group.pause());
    while rig.frame().deferred > 0 {}
    rig.call(|| group.resume());
    rig.complete(tasks);
    rig.figures
}

pub fn cancelled(tasks: usize, group_size: usize) -> Figures {
    struct Dropped(Done);

    impl Drop for Dropped {
        fn drop(&mut self) {
            self.0.add();
        }
    }

    let mut rig = Rig::new();
    let level = rig.executor.group();
    let _groups = in_groups(&level.spawner(), tasks, group_size, |group| {
        let dropped = Dropped(rig.done.clone());
        group.spawn_detached(async move {
            let _dropped = dropped;
            sleep(HOUR).await;
        });
    });
    rig.settle();
    rig.call(|| level.cancel());
    rig.complete(tasks);
    rig.figures
}

/// Every collection grows inside the frames here.
pub fn spawned(tasks: usize) -> Figures {
    let mut rig = Rig::new();
    let done = rig.done.clone();
    let _parent = rig.executor.spawn(async move {
        for _ in 0..tasks {
            let done = done.clone();
            let child = async move {
                done.add();
                sleep(HOUR).await;
            };
            spawn(child).detach();
            yield_if_needed().await;
        }
        pending::<()>().await;
    });
    rig.complete(tasks);
    rig.figures
}

pub fn jobs(count: usize) -> Figures {
    let mut rig = Rig::new();
    let (open, gate) = std::sync::mpsc::channel::<()>();
    let gate = std::sync::Arc::new(std::sync::Mutex::new(gate));
    let (sender, ran) = std::sync::mpsc::channel();
    for _ in 0..count {
        let (done, gate, sender) = (rig.done.clone(), gate.clone(), sender.clone());
        // Each waits for `open` to be dropped, so that all are queued at once.
        let job = rig
            .executor
            .spawn_blocking(move || sender.send(gate.lock().map(|gate| gate.recv()).is_ok()));
        let task = async move {
            let _ = job.await;
            done.add();
        };
        rig.executor.spawn(task).detach();
    }
    rig.settle();
    drop(open);
    // The first half of the results is ready at once. The rest arrive while frames are running.
    ran.iter().take(count / 2).for_each(drop);
    rig.await_items(count);
    rig.figures
}

pub fn branches(count: usize) -> Figures {
    let mut rig = Rig::new();
    let branches = FuturesUnordered::from_iter((0..count).map(|_| each_frame(rig.done.clone())));
    let _task = rig.executor.spawn(branches.count());
    rig.settle();
    (0..20).for_each(|_| rig.complete(count));
    rig.figures
}
