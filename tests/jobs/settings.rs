//! Reserved workers, the size of their stacks, and the hook that they start with.

use std::hint::black_box;
use std::sync::mpsc;
use std::thread;

use framewise::{Builder, Job, Priority};

use crate::support::Game;
use crate::workers::{SharedLog, occupy_worker};

fn thread_name() -> String {
    thread::current().name().unwrap_or_default().to_owned()
}

fn game(workers: usize, reserved: usize) -> Game {
    Game::with(|builder| builder.worker_threads(workers).reserved_workers(reserved))
}

/// A job that says where it runs, as soon as it does.
fn probe(game: &Game, priority: Priority) -> (Job<()>, mpsc::Receiver<String>) {
    let (send, receive) = mpsc::channel();
    (game.at(priority).spawn_blocking(move || drop(send.send(thread_name()))), receive)
}

#[test]
fn an_urgent_job_starts_while_long_jobs_hold_every_other_worker() {
    let mut game = game(3, 1);
    let occupied = [occupy_worker(&game), occupy_worker(&game)];
    let queued = [Priority::Low, Priority::Normal].map(|priority| probe(&game, priority));
    for priority in [Priority::High, Priority::Critical, Priority::High] {
        let (_job, started) = probe(&game, priority);
        assert_eq!(started.recv().unwrap(), "framewise-2");
    }
    assert!(queued.iter().all(|(_, started)| started.try_recv().is_err()));
    drop(occupied);
    game.flush();
    assert!(queued.iter().all(|(_, started)| started.try_recv().unwrap() != "framewise-2"));
}

#[test]
fn a_queued_job_that_is_raised_reaches_a_reserved_worker() {
    let game = game(2, 1);
    let _occupied = occupy_worker(&game);
    for _ in 0..100 {
        let (job, started) = probe(&game, Priority::Low);
        job.set_priority(Priority::High);
        assert_eq!(started.recv().unwrap(), "framewise-1");
    }
}

#[test]
fn urgent_jobs_use_the_other_workers_too() {
    let mut game = game(2, 1);
    let (send, receive) = mpsc::channel();
    // The first can end only if another worker runs the second.
    let mut first = game.at(Priority::High).spawn_blocking(move || receive.recv());
    let _second = game.at(Priority::High).spawn_blocking(move || send.send(7));
    game.flush();
    assert_eq!(first.try_take(), Some(Ok(7)));
}

#[test]
fn one_worker_is_always_left_for_ordinary_jobs() {
    for (workers, reserved) in [(1, 1), (3, 3), (3, usize::MAX)] {
        let mut game = game(workers, reserved);
        let jobs: Vec<_> = (0..50).map(|_| game.spawn_blocking(thread_name)).collect();
        assert_eq!(game.block_on(futures::future::join_all(jobs)), ["framewise-0"; 50]);
    }
}

#[test]
fn shutdown_finishes_detached_jobs_of_every_priority() {
    let (game, log) = (game(3, 2), SharedLog::new());
    for priority in [Priority::Low, Priority::High].repeat(50) {
        game.at(priority).spawn_blocking(log.job(())).detach();
    }
    drop(game);
    assert_eq!(log.take().len(), 100);
}

#[test]
fn a_larger_stack_holds_what_the_default_could_not() {
    let mut game = Game::with(|builder| builder.worker_threads(1).worker_stack_size(32 << 20));
    let job = game.spawn_blocking(|| black_box(&mut [1_u8; 6 << 20]).len());
    assert_eq!(game.block_on(job), 6 << 20);
}

#[test]
#[cfg(target_os = "linux")]
fn jobs_still_run_if_the_os_refuses_the_stack() {
    for bytes in [usize::MAX / 2, usize::MAX] {
        let mut game = Game::with(|builder| builder.worker_threads(2).worker_stack_size(bytes));
        let job = game.spawn_blocking(|| 7);
        assert_eq!(game.block_on(job), 7);
    }
}

#[test]
fn the_hook_runs_once_on_each_worker_before_its_jobs() {
    let log = SharedLog::new();
    let (in_hook, in_job) = (log.clone(), log.clone());
    let game = Game::with(|builder| {
        let hook = move |index| in_hook.push((thread_name(), Some(index)));
        builder.on_worker_start(hook).reserved_workers(2).worker_threads(3)
    });
    game.spawn_blocking(move || in_job.push((thread_name(), None))).detach();
    drop(game);
    let mut entries = log.take();
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    let expected = [(0, Some(0)), (0, None), (1, Some(1)), (2, Some(2))];
    assert_eq!(entries, expected.map(|(worker, index)| (format!("framewise-{worker}"), index)));
}

#[test]
#[cfg(target_os = "linux")]
fn the_hook_comes_after_the_worker_is_made_background_work() {
    let (send, receive) = mpsc::channel();
    let hook = move |_| send.send(crate::pool::name_and_policy().1).unwrap();
    let _game = Game::with(|builder| builder.worker_threads(1).on_worker_start(hook));
    assert_eq!(receive.recv(), Ok(crate::pool::SCHED_BATCH));
}

#[test]
fn a_worker_whose_hook_panics_still_works() {
    let mut game =
        Game::with(|builder| builder.worker_threads(1).on_worker_start(|_| panic!("no core")));
    let job = game.spawn_blocking(thread_name);
    assert_eq!(game.block_on(job), "framewise-0");
}

#[test]
fn without_workers_jobs_run_as_usual_and_the_hook_is_not_called() {
    let runners: [fn(Builder) -> Builder; 2] =
        [|builder| builder, |builder| builder.external_pool(|work| drop(thread::spawn(work)))];
    for runner in runners {
        let (send, receive) = mpsc::channel();
        let mut game = Game::with(|builder| {
            let builder = runner(builder).reserved_workers(1).worker_stack_size(1 << 20);
            builder.on_worker_start(move |index| send.send(index).unwrap())
        });
        let job = game.spawn_blocking(|| 7);
        assert_eq!(game.block_on(job), 7);
        assert_eq!(receive.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    }
}
