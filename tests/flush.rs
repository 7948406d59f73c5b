//! `flush` waits for jobs and for the turns that their results bring, and for nothing else.

mod support;
#[path = "support/workers.rs"]
mod workers;

use std::time::Duration;

use framewise::{
    Executor, Instant, Job, Priority, expedite, paced, sleep, spawn, spawn_blocking, timeout,
    yield_frame, yield_now,
};
use futures::future::{LocalBoxFuture, join_all};
use futures::stream::{self, FuturesUnordered};
use futures::{FutureExt, StreamExt};
use support::{Counter, Game, Log, ms, us};
use workers::{SharedLog, occupy_worker};

fn with_and_without_workers(test: impl Fn(Game)) {
    for workers in [0, 2] {
        test(Game::with(|builder| builder.worker_threads(workers)));
    }
}

#[test]
fn replies_that_submit_more_jobs_are_all_applied_beside_an_endless_task() {
    with_and_without_workers(|mut game| {
        game.grinder(&game.at(Priority::High), us(10));
        game.grinder(&game.spawner(), us(10));
        let animation = game.per_frame(&game.spawner(), us(10));
        let frame = game.frames(20)[19].frame;
        let (applied, animated) = (Counter::default(), animation.get());
        for _ in 0..10 {
            let (clock, applied) = (game.clock.clone(), applied.clone());
            let refine = async move {
                for _ in 0..40 {
                    spawn_blocking(|| ()).await;
                    clock.advance(us(400));
                    applied.add();
                }
            };
            game.spawn(refine).detach();
        }

        game.flush();
        assert_eq!(applied.get(), 400);
        assert!(animation.get() <= animated + 1, "only a turn left over from the last frame");
        assert_eq!(game.frame().frame, frame + 1);
    });
}

#[test]
fn it_moves_neither_the_frame_nor_game_time() {
    let mut game = Game::new();
    let (next_frame, timer) = (game.spawn(yield_frame()), game.spawn(sleep(ms(1))));
    game.frame();
    game.clock.advance(ms(1_000));
    game.flush();
    let deadline = ms_from_now(&game, 1);
    assert!(game.flush_until(deadline));
    assert!(!next_frame.is_finished() && !timer.is_finished());
    game.frame();
    assert!(next_frame.is_finished() && timer.is_finished());
}

fn ms_from_now(game: &Game, millis: u64) -> Instant {
    game.clock.now() + ms(millis)
}

/// Checks that a flush gets through all of the loads, which `arrange` runs in one task.
fn applies_all<F: Future + 'static>(arrange: impl Fn(Vec<LocalBoxFuture<'static, ()>>) -> F) {
    for count in [5, 50] {
        with_and_without_workers(|mut game| {
            let applied = Counter::default();
            let load = |_| {
                let (clock, applied) = (game.clock.clone(), applied.clone());
                let load = async move {
                    spawn_blocking(|| ()).await;
                    clock.advance(us(300));
                    applied.add();
                };
                load.boxed_local()
            };
            game.spawn(arrange((0..count).map(load).collect())).detach();
            game.flush();
            assert_eq!(applied.get(), count);
        });
    }
}

#[test]
fn results_behind_combinators_are_all_applied() {
    applies_all(join_all);
    applies_all(|loads| FuturesUnordered::from_iter(loads).count());
    applies_all(|loads| stream::iter(loads).buffer_unordered(4).count());
}

#[test]
fn results_behind_timeouts_are_all_applied() {
    let limited = |load| timeout(ms(1_000), load);
    applies_all(|loads| join_all(loads.into_iter().map(limited)));
    applies_all(|loads| stream::iter(loads).then(limited).count());
}

#[test]
fn results_behind_a_paced_stream_are_all_applied() {
    applies_all(|loads| paced(stream::iter(loads).buffer_unordered(4)).count());
}

/// Each way to wait for a job, bare and behind the waits that check the budget before they poll it.
const WAYS_TO_WAIT: [fn(Job<()>) -> LocalBoxFuture<'static, ()>; 5] = [
    |job| job.boxed_local(),
    |job| expedite(job).boxed_local(),
    |job| timeout(ms(1_000), job).map(Result::unwrap).boxed_local(),
    |job| paced(job.into_stream()).collect().boxed_local(),
    |job| timeout(ms(1_000), expedite(job)).map(Result::unwrap).boxed_local(),
];

#[test]
fn a_long_first_step_does_not_hide_the_job_that_follows_it() {
    for (way, wait) in WAYS_TO_WAIT.into_iter().enumerate() {
        for (frames, is_child) in [(0, false), (0, true), (1, false)] {
            with_and_without_workers(|mut game| {
                let clock = game.clock.clone();
                let load = async move {
                    clock.advance(ms(5));
                    wait(spawn_blocking(|| ())).await;
                };
                let task = match is_child {
                    true => game.spawn(async { spawn(load).await.unwrap() }),
                    false => game.spawn(load),
                };
                game.frames(frames);
                game.flush();
                assert!(task.is_finished(), "way {way}, {frames} frames, as a child: {is_child}");
            });
        }
    }
}

#[test]
fn an_endless_loop_of_waits_that_hide_nothing_gets_one_more_turn_and_no_more() {
    let mut game = Game::new();
    let (clock, steps) = (game.clock.clone(), Counter::default());
    let count = steps.clone();
    let _endless = game.spawn(async move {
        loop {
            clock.advance(ms(5));
            count.add();
            expedite(async {}).await;
        }
    });
    game.flush();
    assert_eq!(steps.take(), 2);
    game.frames(3);
    steps.take();
    game.flush();
    assert_eq!(steps.get(), 0);
}

#[test]
fn a_task_that_awaits_a_loading_task_gets_its_turn_too() {
    with_and_without_workers(|mut game| {
        let mut level = game.spawn(async {
            let mut sum = 0;
            for tile in 0..50 {
                sum += spawn(async move { spawn_blocking(move || tile).await }).await.unwrap();
            }
            sum
        });
        game.flush();
        assert_eq!(level.try_take().unwrap().unwrap(), (0..50).sum::<i32>());
    });
}

#[test]
fn tasks_that_yield_wake_or_spawn_for_ever_do_not_hold_it_up() {
    fn respawn() {
        spawn(async { respawn() }).detach();
    }
    with_and_without_workers(|mut game| {
        let ((ping, pings), (pong, pongs)) = (async_channel::bounded(1), async_channel::bounded(1));
        ping.try_send(()).unwrap();
        for (from, to) in [(pings, pong), (pongs, ping)] {
            game.spawn(
                async move { while from.recv().await.is_ok() && to.send(()).await.is_ok() {} },
            )
            .detach();
        }
        game.spawn(async {
            loop {
                yield_now().await;
            }
        })
        .detach();
        game.spawn(async { respawn() }).detach();
        let mut job = game.spawn_blocking(|| 7);
        game.flush();
        assert_eq!(job.try_take(), Some(7));
    });
}

#[test]
fn a_paused_awaiter_does_not_hold_it_up_and_gets_its_result_later() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let (level, applied, occupied) = (game.group(), Log::default(), occupy_worker(&game));
    let log = applied.clone();
    level.spawn_detached(async move {
        log.push(spawn_blocking(|| 1).await);
        log.push(spawn_blocking(|| 2).await);
    });
    game.frame();
    level.pause();
    level.spawn_detached(async {});
    drop(occupied);
    game.flush();
    assert_eq!((applied.len(), level.len()), (0, 2));

    level.resume();
    game.flush();
    assert_eq!(applied.take(), [1, 2]);
    assert!(level.is_empty());
}

#[test]
fn a_cancelled_awaiter_does_not_hold_it_up() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let (level, applied, occupied) = (game.group(), Counter::default(), occupy_worker(&game));
    let load = |applied: Counter| async move {
        spawn_blocking(|| ()).await;
        applied.add();
    };
    level.spawn_detached(load(applied.clone()));
    let task = game.spawn(load(applied.clone()));
    game.frame();
    level.pause();
    level.cancel();
    drop((task, occupied));
    game.flush();
    assert_eq!(applied.get(), 0);
    assert!(game.tasks().is_empty());
}

#[test]
fn it_waits_for_detached_jobs() {
    with_and_without_workers(|mut game| {
        let ran = SharedLog::new();
        (0..100).for_each(|n| game.spawn_blocking(ran.job(n)).detach());
        game.flush();
        assert_eq!(ran.take().len(), 100);
    });
}

#[test]
fn a_stuck_job_makes_flush_until_give_up_at_the_deadline() {
    let mut executor = Executor::builder().worker_threads(1).build();
    let occupied = occupy_worker(&executor);
    let deadline = Instant::now() + ms(20);
    assert!(!executor.flush_until(deadline));
    // It may stop a few microseconds early, to leave time for returning.
    assert!(Instant::now() + ms(1) >= deadline);

    drop(occupied);
    assert!(executor.flush_until(Instant::now() + Duration::from_secs(3_600)));
}

#[test]
fn flush_until_gives_up_though_a_manual_clock_never_reaches_the_deadline() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    let _occupied = occupy_worker(&game);
    let (now, deadline) = (game.clock.now(), ms_from_now(&game, 5));
    assert!(!game.flush_until(deadline));
    assert!(!game.flush_until(now));
}

#[test]
fn flush_until_keeps_its_deadline_and_can_be_called_until_it_is_done() {
    let mut game = Game::new();
    let jobs: Vec<_> = (0..10)
        .map(|_| {
            let clock = game.clock.clone();
            game.spawn_blocking(move || clock.advance(us(900)))
        })
        .collect();
    for call in 1..=5 {
        let deadline = ms_from_now(&game, 2);
        assert_eq!(game.flush_until(deadline), call == 5);
        assert!(game.clock.now() <= deadline);
        assert_eq!(jobs.iter().filter(|job| job.is_finished()).count(), 2 * call);
    }
}

#[test]
fn a_low_reply_reaches_a_higher_task_that_grinds_while_it_waits() {
    let mut game = Game::with(|builder| builder.external_pool(|work| work()));
    let (clock, low) = (game.clock.clone(), game.at(framewise::Priority::Low));
    let task = game.spawn(async move {
        let grind = std::pin::pin!(async {
            loop {
                clock.advance(us(100));
                framewise::yield_if_needed().await;
            }
        });
        futures::future::select(grind, low.spawn_blocking(|| ())).await;
    });
    game.flush();
    assert!(task.is_finished());
}

#[test]
fn a_job_whose_waker_is_not_its_tasks_does_not_leave_a_flush_waiting() {
    let (mut game, shelf) = workers::on_shelf();
    let mut job = game.spawn_blocking(|| ());
    game.per_frame(&game.spawner(), Duration::ZERO);
    let _task = game.spawn(async move {
        assert_eq!((&mut job).now_or_never(), None);
        loop {
            yield_frame().await;
        }
    });
    game.frames(5);
    shelf.take().into_iter().for_each(|work| work());
    game.frames(5);
    assert!(game.executor.flush_until(game.clock.now() + ms(10)));
}

#[test]
fn a_task_that_a_frame_left_over_gets_its_turn_when_a_task_that_it_awaits_ends() {
    let mut game = Game::with(|builder| builder.worker_threads(0));
    let (release, released) = futures::channel::oneshot::channel::<()>();
    let child = game.spawn(async {
        released.await.unwrap();
        spawn_blocking(|| ()).await;
    });
    let animate = async {
        loop {
            yield_frame().await;
        }
    };
    let parent = game.spawn(futures::future::select(child, Box::pin(animate)).map(drop));
    game.frame();
    game.run_for(Duration::ZERO);
    release.send(()).unwrap();
    game.flush();
    assert!(parent.is_finished());
}

#[test]
fn a_task_that_only_yielded_gets_its_turn_when_a_task_in_the_flush_wakes_it() {
    let mut game = Game::with(|builder| builder.worker_threads(0));
    let (send, sent) = futures::channel::oneshot::channel();
    let grind = Box::pin(game.work(usize::MAX, us(100)));
    let listener = game.spawn(futures::future::select(sent, grind).map(drop));
    game.frames(3);
    game.spawn(async { send.send(spawn_blocking(|| 7).await).unwrap() }).detach();
    game.flush();
    assert!(listener.is_finished());
}

#[test]
fn a_task_that_takes_results_without_awaiting_them_has_only_yielded() {
    let mut game = Game::with(|builder| builder.worker_threads(0));
    let mut job = game.spawn_blocking(|| ());
    game.flush();
    let (clock, taken) = (game.clock.clone(), Counter::default());
    let count = taken.clone();
    let _task = game.spawn(async move {
        while count.get() < 100 {
            if job.try_take().is_some() {
                count.add();
                job = spawn_blocking(|| ());
            }
            clock.advance(us(100));
            framewise::yield_if_needed().await;
        }
    });
    game.flush();
    assert_eq!(taken.get(), 1);
}
