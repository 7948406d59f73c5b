//! The workers: how many, what they are called, and that no panic takes one down.

use std::collections::HashSet;
use std::sync::{Arc, Barrier};
use std::thread::{self, Thread};

use framewise::{Executor, spawn_blocking};

use crate::panics::{Bomb, panic_message, reported};
use crate::support::Game;
use crate::workers::{let_worker_finish, occupy_worker};

/// Returns the threads of `count` jobs that can only end by all running at once.
fn workers_of(executor: &mut Executor, count: usize) -> Vec<Thread> {
    let barrier = Arc::new(Barrier::new(count));
    let meet = move || {
        barrier.wait();
        thread::current()
    };
    let jobs: Vec<_> = (0..count).map(|_| executor.spawn_blocking(meet.clone())).collect();
    executor.flush();
    jobs.into_iter().map(|mut job| job.try_take().unwrap()).collect()
}

fn ids(threads: &[Thread]) -> HashSet<thread::ThreadId> {
    threads.iter().map(Thread::id).collect()
}

#[test]
fn the_pool_has_a_fixed_set_of_named_workers() {
    let mut game = Game::with(|builder| builder.worker_threads(3));
    let workers = workers_of(&mut game, 3);
    let names: HashSet<_> = workers.iter().map(|worker| worker.name().unwrap()).collect();
    assert_eq!(names.len(), 3);
    assert!(names.iter().all(|name| name.starts_with("framewise")), "{names:?}");

    let jobs: Vec<_> = (0..200).map(|_| game.spawn_blocking(thread::current)).collect();
    assert!(ids(&game.block_on(futures::future::join_all(jobs))).is_subset(&ids(&workers)));
}

#[test]
fn the_default_pool_leaves_a_core_free() {
    let expected = (thread::available_parallelism().unwrap().get() - 1).clamp(1, 4);
    let mut executor = Executor::new();
    let occupied: Vec<_> = (1..expected).map(|_| occupy_worker(&executor)).collect();
    let jobs: Vec<_> = (0..200).map(|_| executor.spawn_blocking(thread::current)).collect();
    let threads = ids(&executor.block_on(futures::future::join_all(jobs)));
    drop(occupied);
    assert_eq!(threads.len(), 1, "one worker was left");
    assert!(!threads.contains(&thread::current().id()));
}

#[cfg(target_os = "linux")]
pub const SCHED_BATCH: u32 = 3;

/// A field of this thread's `stat`, numbered as in `proc(5)`.
#[cfg(target_os = "linux")]
fn stat<T: std::str::FromStr<Err: std::fmt::Debug>>(field: usize) -> T {
    let stat = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
    stat.rsplit_once(") ").unwrap().1.split(' ').nth(field - 3).unwrap().parse().unwrap()
}

#[cfg(target_os = "linux")]
pub fn name_and_policy() -> (String, u32) {
    (std::fs::read_to_string("/proc/thread-self/comm").unwrap().trim().to_owned(), stat(41))
}

#[cfg(target_os = "linux")]
#[test]
fn linux_weighs_workers_and_the_threads_that_they_start_less_than_the_game() {
    let niceness = || stat::<i32>(19);
    let (before, mut game) = (niceness(), Game::with(|builder| builder.worker_threads(1)));
    let job = game.spawn_blocking(move || [niceness(), thread::spawn(niceness).join().unwrap()]);
    assert_eq!(game.block_on(job), [(before + 10).min(19); 2]);
    assert_eq!(niceness(), before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_hook_that_sets_another_policy_keeps_its_worker_at_full_weight() {
    let undo = |_| {
        // SAFETY: the parameters are plain integers, which this policy wants zero.
        unsafe { libc::sched_setscheduler(0, libc::SCHED_OTHER, &std::mem::zeroed()) };
    };
    let mut game = Game::with(|builder| builder.worker_threads(1).on_worker_start(undo));
    let job = game.spawn_blocking(|| (stat::<i32>(41), stat::<i32>(19)));
    assert_eq!(game.block_on(job), (libc::SCHED_OTHER, stat(19)));
}

#[cfg(target_os = "linux")]
#[test]
fn linux_sees_workers_as_named_batch_threads() {
    let before = name_and_policy();
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let job = game.spawn_blocking(name_and_policy);
    assert_eq!(game.block_on(job), ("framewise-0".to_owned(), SCHED_BATCH));
    assert_eq!(name_and_policy(), before, "the game's thread is left alone");
}

#[test]
fn a_panic_in_an_awaited_job_is_reported_once_and_ends_the_awaiter() {
    for workers in [0, 1] {
        let mut game = Game::with(|builder| builder.worker_threads(workers));
        let mut task = game.spawn(async { spawn_blocking(|| panic!("bad tile")).await });
        game.flush();
        let error = task.try_take().unwrap().unwrap_err();
        assert!(error.is_panic());
        assert_eq!(error.to_string(), "bad tile");
        assert_eq!(reported(&game), ["bad tile"]);
    }
}

#[test]
fn a_panic_in_a_job_resumes_in_whoever_takes_the_result() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let (mut job, line) =
        (game.spawner().with_name("mesh").spawn_blocking(|| panic!("bad tile")), line!());
    game.flush();
    assert_eq!(panic_message(|| job.try_take()), "bad tile");
    game.frame();
    let [(info, _)] = &game.failures.take()[..] else { panic!("expected one failure") };
    assert_eq!((info.name(), info.spawned_at().line()), (Some("mesh"), line));
}

#[test]
fn each_way_for_a_job_to_panic_is_reported_once_and_keeps_the_workers() {
    for workers in [0, 2] {
        let mut game = Game::with(|builder| builder.worker_threads(workers));
        let before = (workers > 0).then(|| ids(&workers_of(&mut game, workers)));

        let occupied: Vec<_> = (0..workers).map(|_| occupy_worker(&game)).collect();
        game.spawn_blocking(|| panic!("detached")).detach();
        game.spawn_blocking(|| Bomb("detached result")).detach();
        let captured = Bomb("captures after running");
        game.spawn_blocking(move || drop(captured)).detach();
        let captured = Bomb("captures of a cancelled job");
        drop(game.spawn_blocking(move || drop(captured)));
        let untaken = game.spawn_blocking(|| Bomb("untaken result"));
        drop(occupied);
        game.flush();
        drop(untaken);
        game.frames(2);

        let mut messages = reported(&game);
        messages.sort();
        let expected = [
            "captures after running",
            "captures of a cancelled job",
            "detached",
            "detached result",
            "untaken result",
        ];
        assert_eq!(messages, expected, "{workers} workers");
        assert_eq!((workers > 0).then(|| ids(&workers_of(&mut game, workers))), before);
    }
}

#[test]
fn a_result_that_panics_when_dropped_in_transit_is_reported_once() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let job = game.spawn_blocking(|| Bomb("result"));
    let_worker_finish(&game);
    drop(job);
    game.frames(2);
    assert_eq!(reported(&game), ["result"]);
}
