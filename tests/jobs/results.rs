//! Results show inside a tick, on the executor's thread, within the budget.

use std::cell::RefCell;
use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::thread;

use framewise::{Job, Priority, spawn, spawn_blocking, yield_frame};
use futures::future::join;
use futures::{FutureExt, poll};

use crate::support::{Counter, Game, Log, us};
use crate::workers::{SharedLog, let_worker_finish, occupy_worker, on_shelf};

#[test]
fn a_flood_of_results_is_applied_within_the_budget() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let (applied, occupied) = (Log::default(), occupy_worker(&game));
    for tile in 0..1_000 {
        let (clock, applied) = (game.clock.clone(), applied.clone());
        let apply = async move {
            let mesh = spawn_blocking(move || tile).await;
            clock.advance(us(100));
            applied.push((mesh, thread::current().id()));
        };
        game.spawn(apply).detach();
    }
    game.frame();
    drop(occupied);
    let_worker_finish(&game);
    assert_eq!(applied.len(), 0);

    while applied.len() < 1_000 {
        let before = applied.len();
        let report = game.frame();
        assert!(report.overrun.is_zero(), "{report}");
        assert!(applied.len() - before >= 18 || applied.len() == 1_000, "{report}");
    }
    game.frames(2);
    let mut applied = applied.take();
    applied.sort_by_key(|&(tile, _)| tile);
    assert_eq!(applied, (0..1_000).map(|tile| (tile, thread::current().id())).collect::<Vec<_>>());
}

#[test]
fn a_result_from_between_ticks_is_hidden_until_a_tick() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let mut job = game.spawn_blocking(|| 7);
    let_worker_finish(&game);
    assert!(!job.is_finished());
    assert_eq!(job.try_take(), None);

    game.frame();
    assert!(job.is_finished());
    assert_eq!(job.try_take(), Some(7));
    assert_eq!(job.try_take(), None);
}

#[test]
fn a_frame_never_waits_for_a_worker() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let occupied = occupy_worker(&game);
    let mut task = game.spawn(async { spawn_blocking(|| 7).await });
    game.frames(3);
    game.run_for(std::time::Duration::MAX);
    assert!(!task.is_finished());

    drop(occupied);
    game.flush();
    assert_eq!(task.try_take().unwrap().unwrap(), 7);
}

#[test]
fn without_workers_jobs_are_steps_inside_the_budget() {
    let mut game = Game::new();
    let background = game.grinder(&game.at(Priority::Low), us(10));
    let ran = SharedLog::new();
    let _jobs: Vec<_> = (0..10)
        .map(|_| {
            let (clock, ran) = (game.clock.clone(), ran.clone());
            game.spawn_blocking(move || {
                clock.advance(us(900));
                ran.push(thread::current().id());
            })
        })
        .collect();
    assert_eq!(ran.take(), []);

    for _ in 0..5 {
        let report = game.frame();
        assert_eq!(ran.take(), [thread::current().id(); 2]);
        assert!(report.overrun.is_zero(), "{report}");
    }
    assert!(background.get() > 0, "smaller steps fill the gaps");
}

#[test]
fn results_are_the_same_with_and_without_workers() {
    for workers in [0, 1, 3] {
        let mut game = Game::with(|builder| builder.worker_threads(workers));
        let jobs: Vec<_> = (0..10_u64).map(|n| game.spawn_blocking(move || n * n)).collect();
        let squares = game.block_on(futures::future::join_all(jobs));
        assert_eq!(squares, (0..10).map(|n| n * n).collect::<Vec<_>>());
    }
}

#[test]
fn giving_up_on_a_borrowed_job_keeps_its_result() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let occupied = occupy_worker(&game);
    let mut job = game.spawn_blocking(|| 7);
    assert!(game.block_on(framewise::timeout(us(100), &mut job)).is_err());
    drop(occupied);
    assert_eq!(game.block_on(job), 7);
}

#[test]
fn a_result_that_does_not_fit_waits_without_a_turn() {
    let (mut game, shelf) = on_shelf();
    let (clock, applied) = (game.clock.clone(), Counter::default());
    let count = applied.clone();
    let _task = game.spawn(async move {
        loop {
            spawn_blocking(|| ()).await;
            clock.advance(us(1_500));
            count.add();
        }
    });
    game.frame();
    for _ in 0..3 {
        shelf.take().into_iter().for_each(|job| job());
        assert_eq!((game.frame().polls, applied.take()), (1, 1));
    }

    shelf.take().into_iter().for_each(|job| job());
    let deadline = game.clock.now() + us(1_000);
    let report = game.resume_until(deadline);
    assert_eq!((report.polls, report.deferred, applied.take()), (0, 1, 0));
    assert_eq!((game.frame().polls, applied.take()), (1, 1));
}

#[test]
fn a_result_is_not_held_for_the_cost_of_a_sibling_that_waits_for_the_frame() {
    let (mut game, shelf) = on_shelf();
    let (clock, applied) = (game.clock.clone(), Counter::default());
    let count = applied.clone();
    let each_frame = async move {
        loop {
            yield_frame().await;
            clock.advance(us(1_500));
        }
    };
    let apply = async move {
        spawn_blocking(|| ()).await;
        count.add();
    };
    let _task = game.spawn(join(apply, each_frame));
    game.frames(5);

    shelf.take().into_iter().for_each(|job| job());
    let deadline = game.clock.now() + us(1_000);
    let report = game.resume_until(deadline);
    assert_eq!((applied.get(), report.elapsed), (1, us(0)));
}

#[test]
fn a_flush_gives_one_more_turn_to_a_task_that_is_stopped_after_a_result() {
    let (mut game, shelf) = on_shelf();
    let work = game.work(1_000, us(1_000));
    let _task = game.spawn(async move {
        spawn_blocking(|| ()).await;
        work.await;
    });
    game.frame();
    shelf.take().into_iter().for_each(|job| job());
    let before = game.tasks()[0].polls();
    game.flush();
    assert_eq!(game.tasks()[0].polls() - before, 2, "more results may lie behind its next await");
}

#[test]
fn a_job_that_one_task_has_polled_reaches_the_next_that_awaits_it() {
    let (mut game, shelf) = on_shelf();
    let mut job = game.spawn_blocking(|| 7);
    let mut outer = game.spawn(async move {
        assert!(poll!(&mut job).is_pending());
        spawn(job).await
    });
    game.frames(2);
    shelf.take().into_iter().for_each(|job| job());
    game.frame();
    assert_eq!(outer.try_take().map(|result| result.unwrap().unwrap()), Some(7));
}

#[test]
fn a_job_that_a_destructor_polls_for_another_task_wakes_that_task() {
    #[derive(Default)]
    struct Desk {
        job: Option<Job<u8>>,
        waker: Option<Waker>,
    }
    struct HandOver(Rc<RefCell<Desk>>);
    impl Drop for HandOver {
        fn drop(&mut self) {
            let (mut desk, mut job) = (self.0.borrow_mut(), spawn_blocking(|| 7));
            let waker = desk.waker.take().unwrap();
            assert!(job.poll_unpin(&mut Context::from_waker(&waker)).is_pending());
            desk.job = Some(job);
        }
    }

    let mut game = Game::with(|builder| builder.worker_threads(0));
    let desk = Rc::<RefCell<Desk>>::default();
    let hand_over = HandOver(desk.clone());
    let giver = game.spawn(async move {
        let _hand_over = hand_over;
        pending::<()>().await;
    });
    let mut taker = game.spawn(poll_fn(move |cx| {
        let Desk { job, waker } = &mut *desk.borrow_mut();
        *waker = Some(cx.waker().clone());
        job.as_mut().map_or(Poll::Pending, |job| job.poll_unpin(cx))
    }));
    game.frame();
    drop(giver);
    game.frames(2);
    assert_eq!(taker.try_take().map(Result::unwrap), Some(7));
}
