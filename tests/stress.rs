//! Real threads against a running executor. `FRAMEWISE_STRESS_ROUNDS` makes the run longer.
//!
//! Nothing here waits for a time. A lost wake-up shows as a wrong count where that is possible, and
//! otherwise as a test that never ends.

use std::cell::Cell;
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, mpsc};
use std::task::{Poll, Waker};
use std::thread::{self, ThreadId};
use std::time::Duration;

use framewise::{
    Executor, Priority, Task, spawn_blocking, yield_frame, yield_if_needed, yield_now,
};
use futures::channel::oneshot;
use futures::executor::block_on;

const THREADS: usize = 8;
const BUDGET: Duration = Duration::from_micros(200);
const PRIORITIES: [Priority; 4] =
    [Priority::Critical, Priority::High, Priority::Normal, Priority::Low];

fn rounds() -> u64 {
    let Ok(text) = std::env::var("FRAMEWISE_STRESS_ROUNDS") else { return 3 };
    text.parse().unwrap_or_else(|_| {
        panic!("FRAMEWISE_STRESS_ROUNDS is {text:?}; set it to a whole number, like 100")
    })
}

/// Counts its drop, if that happens on the thread that it was made for.
struct Tracked(Arc<AtomicUsize>, Option<ThreadId>);

impl Tracked {
    fn local(drops: &Arc<AtomicUsize>) -> Self {
        Self(drops.clone(), Some(thread::current().id()))
    }

    fn anywhere(drops: &Arc<AtomicUsize>) -> Self {
        Self(drops.clone(), None)
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        if self.1.is_none_or(|home| home == thread::current().id()) {
            self.0.fetch_add(1, Relaxed);
        }
    }
}

async fn own_waker() -> Waker {
    poll_fn(|cx| Poll::Ready(cx.waker().clone())).await
}

#[test]
fn the_last_wake_from_any_thread_is_followed_by_a_poll() {
    const TASKS: usize = 32;
    const WAKES: usize = 2_000;
    for round in 0..rounds() {
        let mut executor = Executor::builder().worker_threads(0).build();
        let (sender, wakers) = mpsc::channel();
        let mut watched = Vec::new();
        for index in 0..TASKS {
            let (sent, seen) = (Arc::new(AtomicUsize::new(0)), Rc::new(Cell::new(0)));
            watched.push((sent.clone(), seen.clone()));
            let sender = sender.clone();
            let watch = async move {
                sender.send((own_waker().await, sent.clone())).unwrap();
                poll_fn(|_| {
                    seen.set(sent.load(Relaxed));
                    Poll::<()>::Pending
                })
                .await;
            };
            executor.spawner().with_priority(PRIORITIES[index % 4]).spawn(watch).detach();
        }
        executor.run_for(Duration::MAX);
        let wakers: Vec<_> = wakers.try_iter().collect();

        thread::scope(|scope| {
            let wake_at_random = |index| {
                let (mut rng, wakers) = (fastrand::Rng::with_seed(round << 8 | index), &wakers);
                scope.spawn(move || {
                    for _ in 0..WAKES {
                        let (waker, sent) = &wakers[rng.usize(..TASKS)];
                        sent.fetch_add(1, Relaxed);
                        waker.wake_by_ref();
                    }
                })
            };
            let threads: Vec<_> = (0..THREADS as u64).map(wake_at_random).collect();
            while !threads.iter().all(|thread| thread.is_finished()) {
                executor.run_for(BUDGET);
            }
        });
        executor.run_for(Duration::MAX);
        assert_eq!(watched.iter().map(|(_, seen)| seen.get()).sum::<usize>(), THREADS * WAKES);
    }
}

#[test]
fn tasks_are_cancelled_paused_and_dropped_under_a_storm_of_wakes() {
    const TASKS: usize = 64;
    for round in 0..rounds() {
        let mut rng = fastrand::Rng::with_seed(round);
        let mut executor = Executor::builder().worker_threads(2).build();
        let (drops, groups) = (Arc::default(), [executor.group(), executor.group()]);
        let (sender, wakers) = mpsc::channel();
        let start = |index: usize| {
            let (local, sender) = (Tracked::local(&drops), sender.clone());
            groups[index % 2].spawner().spawn(async move {
                let _local = local;
                sender.send(own_waker().await).unwrap();
                loop {
                    yield_frame().await;
                    assert_eq!(spawn_blocking(move || index).await, index);
                    yield_now().await;
                }
            })
        };
        let mut tasks: Vec<Task<()>> = (0..TASKS).map(start).collect();
        executor.run_for(Duration::MAX);
        let wakers: Vec<_> = wakers.try_iter().collect();

        let (stop, started) = (AtomicBool::new(false), Barrier::new(THREADS + 1));
        thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(|| {
                    started.wait();
                    while !stop.load(Relaxed) {
                        wakers.iter().cloned().for_each(Waker::wake);
                        thread::yield_now();
                    }
                });
            }
            started.wait();
            // A panic here must stop the threads, or the scope would wait for them for ever.
            let _stop = StopOnDrop(&stop);
            for _ in 0..40 {
                let (task, group) = (rng.usize(..tasks.len()), &groups[rng.usize(..2)]);
                match rng.u8(..20) {
                    0 => group.cancel(),
                    1..4 => group.pause(),
                    4..10 => group.resume(),
                    10..15 => tasks[task].set_priority(PRIORITIES[rng.usize(..4)]),
                    _ => drop(tasks.swap_remove(task)),
                }
                assert_eq!(executor.run_for(BUDGET).failures, 0);
            }
            drop(executor);
            assert_eq!(drops.load(Relaxed), TASKS);
        });
        assert!(tasks.iter_mut().all(|task| task.try_take().unwrap().unwrap_err().is_cancelled()));
    }
}

struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn jobs_race_cancels_and_shutdown_on_every_kind_of_pool() {
    const JOBS: usize = 300;
    for round in 0..rounds() * 3 {
        let mut rng = fastrand::Rng::with_seed(round);
        let mut executor = match round % 3 {
            0 => Executor::builder().worker_threads(1),
            1 => Executor::builder().worker_threads(THREADS),
            _ => Executor::builder().external_pool(|work| drop(thread::spawn(work))),
        }
        .build();
        let (drops, saved) = (Arc::default(), Arc::new(AtomicUsize::new(0)));
        let (mut jobs, mut saves) = (Vec::new(), 0);
        for index in 0..JOBS {
            let spawner = executor.spawner().with_priority(PRIORITIES[rng.usize(..4)]);
            let (tracked, saved, is_save) =
                (Tracked::anywhere(&drops), saved.clone(), rng.u8(..4) == 0);
            let job = spawner.spawn_blocking(move || {
                saved.fetch_add(usize::from(is_save), Relaxed);
                (index, tracked)
            });
            saves += usize::from(is_save);
            jobs.push((index, if is_save { job.must_finish() } else { job }));

            let chosen = rng.usize(..jobs.len());
            match rng.u8(..40) {
                0 => {
                    executor.flush();
                    for (index, mut job) in jobs.drain(..) {
                        assert_eq!(job.try_take().map(|(index, _)| index), Some(index));
                    }
                }
                1..5 => drop(executor.run_for(BUDGET)),
                5..15 => jobs[chosen].1.set_priority(PRIORITIES[rng.usize(..4)]),
                15..30 => drop(jobs.swap_remove(chosen)),
                _ => {}
            }
        }
        drop(executor);
        assert_eq!(saved.load(Relaxed), saves);
        drop(jobs);
        assert_eq!(drops.load(Relaxed), JOBS);
    }
}

#[test]
fn jobs_that_yield_and_wait_race_wakes_cancels_and_shutdown_wherever_they_run() {
    const JOBS: usize = 200;
    for round in 0..rounds() * 4 {
        let mut rng = fastrand::Rng::with_seed(round);
        let mut executor = match round % 4 {
            0 => Executor::builder().worker_threads(0),
            1 => Executor::builder().worker_threads(1),
            2 => Executor::builder().worker_threads(THREADS).reserved_workers(2),
            _ => Executor::builder().external_pool(|work| drop(thread::spawn(work))),
        }
        .build();
        let (requests, requested) = mpsc::channel::<oneshot::Sender<()>>();
        let server = thread::spawn(|| requested.into_iter().for_each(|ask| _ = ask.send(())));
        let [begun, local_drops, guard_drops, saved] =
            [(); 4].map(|()| Arc::<AtomicUsize>::default());
        let (mut jobs, mut saves) = (Vec::new(), 0);
        for index in 0..JOBS {
            let (begun, drops, saved) = (begun.clone(), local_drops.clone(), saved.clone());
            let (requests, steps, is_save) = (requests.clone(), rng.u8(..30), rng.u8(..4) == 0);
            let spawner = executor.spawner().with_priority(PRIORITIES[rng.usize(..4)]);
            let job = spawner.spawn_job(async move || {
                begun.fetch_add(1, Relaxed);
                let _local = Rc::new(Tracked::local(&drops));
                for _ in 0..steps {
                    let (ask, answer) = oneshot::channel();
                    requests.send(ask).unwrap();
                    futures::join!(answer, yield_if_needed(), yield_now()).0.unwrap();
                }
                saved.fetch_add(usize::from(is_save), Relaxed);
                index
            });
            let job = job.holding(Tracked::local(&guard_drops));
            saves += usize::from(is_save);
            jobs.push((index, if is_save { job.must_finish() } else { job }));

            let (chosen, soon) = (rng.usize(..jobs.len()), executor.now() + BUDGET);
            match rng.u8(..40) {
                0 => {
                    executor.flush();
                    jobs.drain(..).for_each(|(n, mut job)| assert_eq!(job.try_take(), Some(n)));
                }
                1..5 => drop(executor.run_for(BUDGET)),
                5..10 => drop(executor.resume_while(soon, || !jobs[chosen].1.is_finished())),
                10..20 => jobs[chosen].1.set_priority(PRIORITIES[rng.usize(..4)]),
                20..30 => drop(jobs.swap_remove(chosen)),
                _ => {}
            }
        }
        drop((executor, requests));
        server.join().unwrap();
        let counts = [saved, guard_drops, local_drops].map(|count| count.load(Relaxed));
        assert_eq!(counts, [saves, JOBS, begun.load(Relaxed)]);
    }
}

#[test]
fn a_sleeping_loop_serves_remote_threads_until_it_is_dropped() {
    const ANSWERS: usize = 500;
    for _ in 0..rounds() {
        let (bell, rung) = mpsc::channel();
        let ring = move || bell.send(()).unwrap();
        let mut executor = Executor::builder().worker_threads(1).on_wake(ring).build();
        let served = Arc::new(AtomicUsize::new(0));
        let client = |index: usize| {
            let remote = executor.remote().with_priority(PRIORITIES[index % 4]);
            let served = served.clone();
            thread::spawn(move || {
                let ask = |&question: &usize| {
                    let served = served.clone();
                    let answer = block_on(remote.spawn(move || async move {
                        let answer = spawn_blocking(move || question * 2).await;
                        served.fetch_add(1, Relaxed);
                        answer
                    }));
                    match answer {
                        Ok(answer) => assert_eq!(answer, question * 2),
                        Err(ref error) => assert!(error.is_cancelled(), "{error}"),
                    }
                    answer.is_ok()
                };
                (0..).take_while(ask).count()
            })
        };
        let clients: Vec<_> = (0..THREADS).map(client).collect();
        while served.load(Relaxed) < ANSWERS {
            if executor.next_tick().is_none() {
                rung.recv().unwrap();
            }
            executor.run_for(BUDGET);
        }
        drop(executor);
        let answered: usize = clients.into_iter().map(|client| client.join().unwrap()).sum();
        assert_eq!(answered, served.load(Relaxed));
    }
}
