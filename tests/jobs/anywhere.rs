//! What holds for a job from `spawn_job` wherever it runs.

use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;

use framewise::Priority::{High, Low, Normal};
use framewise::{
    Job, Label, ManualClock, Phase, current_frame, for_each_paced, job_cancelled, paced, set_label,
    sleep, spawn_blocking, spawn_job, timeout, yield_frame, yield_if_needed, yield_now,
    yield_sized,
};
use futures::channel::oneshot;
use futures::{StreamExt, future, stream};

use crate::panics::{Bomb, panic_message, reported};
use crate::support::{Game, OnDrop, ms, us};
use crate::workers::{SharedLog, everywhere};

/// Runs frames until a job, which may be on another thread, sends something.
fn receive<T>(game: &mut Game, from: &mpsc::Receiver<T>) -> T {
    loop {
        game.frame();
        match from.try_recv() {
            Ok(message) => return message,
            Err(error) => assert_eq!(error, mpsc::TryRecvError::Empty),
        }
        thread::yield_now();
    }
}

/// Logs whether it is dropped on the thread that made it.
fn at_home(drops: &SharedLog<bool>) -> impl Drop + use<> {
    let (drops, home) = (drops.clone(), thread::current().id());
    OnDrop(move || drops.push(thread::current().id() == home))
}

async fn grind(clock: &ManualClock, mut goes_on: impl FnMut() -> bool) {
    while goes_on() {
        clock.advance(us(100));
        yield_if_needed().await;
    }
}

/// A `Low` job that has begun, and grinds until `stop` is set.
struct Save {
    job: Job<&'static str>,
    stop: Arc<AtomicBool>,
    drops: SharedLog<bool>,
}

fn begin_save(game: &mut Game) -> Save {
    let (stop, drops) = (Arc::new(AtomicBool::new(false)), SharedLog::new());
    let (stopped, log, clock) = (stop.clone(), drops.clone(), game.clock.clone());
    let (began, has_begun) = mpsc::channel();
    let job = game.at(Low).spawn_job(async move || {
        let _local = (at_home(&log), Rc::new(()));
        began.send(()).unwrap();
        grind(&clock, || !stopped.load(Relaxed)).await;
        "saved"
    });
    receive(game, &has_begun);
    Save { job, stop, drops }
}

/// A `High` job that has begun, and grinds until it is cancelled.
fn interrupt(game: &mut Game) -> Job<()> {
    let ((began, has_begun), clock) = (mpsc::channel(), game.clock.clone());
    let job = game.at(High).spawn_job(async move || {
        began.send(()).unwrap();
        grind(&clock, || true).await;
    });
    receive(game, &has_begun);
    job
}

async fn every_yield() -> u32 {
    let sum = Rc::new(Cell::new(0));
    yield_if_needed().await;
    set_label(&Label::new("count.lua:1"));
    yield_sized(100).await;
    yield_now().await;
    for_each_paced(1..=100, |n| sum.set(sum.get() + n)).await;
    paced(stream::iter(1..=10)).fold(sum.get(), async |sum, n| sum + n).await
}

#[test]
fn one_async_fn_gives_the_same_result_as_a_task_and_as_a_job() {
    for mut game in everywhere() {
        let mut task = game.spawn(async { (every_yield().await, spawn_job(every_yield).await) });
        assert_eq!(game.block_on(&mut task).unwrap(), (5_105, 5_105));
    }
}

#[test]
fn a_flush_waits_for_all_the_slices_of_a_job() {
    for mut game in everywhere() {
        let (clock, mut steps) = (game.clock.clone(), 0..5_000);
        let mut job = game.spawn_job(async move || {
            grind(&clock, || steps.next().is_some()).await;
            future::join_all((0..5_000).map(|_| yield_now())).await.len()
        });
        game.flush();
        assert_eq!(job.try_take(), Some(5_000));
    }
}

#[test]
fn a_flush_waits_for_a_job_that_another_thread_wakes() {
    for mut game in everywhere() {
        let (requests, requested) = mpsc::channel::<oneshot::Sender<u32>>();
        thread::spawn(move || requested.into_iter().try_for_each(|answer| answer.send(1)));
        let mut job = game.spawn_job(async move || {
            let mut sum = 0;
            for (answer, answered) in (0..100).map(|_| oneshot::channel()) {
                requests.send(answer).unwrap();
                sum += answered.await.unwrap();
            }
            sum
        });
        game.flush();
        assert_eq!(job.try_take(), Some(100));
    }
}

#[test]
fn yield_now_lets_a_sibling_branch_go() {
    for mut game in everywhere() {
        let job = game.spawn_job(async || {
            let is_set = Cell::new(false);
            let wait = async {
                while !is_set.get() {
                    yield_now().await;
                }
            };
            futures::join!(wait, async { is_set.set(true) });
            is_set.get()
        });
        assert!(game.block_on(job));
    }
}

#[test]
fn jobs_of_any_priorities_can_await_each_other_on_one_thread() {
    for priorities in [[Low, High], [Normal, Normal], [High, Low]] {
        for mut game in everywhere() {
            let (send, receive) = async_channel::bounded(1);
            let mut sum = game
                .at(priorities[0])
                .spawn_job(async || receive.fold(0, async |sum, n: u32| sum + n).await);
            let _count = game.at(priorities[1]).spawn_job(async move || {
                for n in 1..=100 {
                    send.send(n).await.unwrap();
                }
            });
            game.flush();
            assert_eq!(sum.try_take(), Some(5_050));
        }
    }
}

#[test]
fn a_dropped_job_ends_at_its_next_yield_even_while_it_has_given_way() {
    for has_given_way in [false, true] {
        for mut game in everywhere() {
            let Save { job, drops, .. } = begin_save(&mut game);
            let urgent = has_given_way.then(|| interrupt(&mut game));
            drop((job, urgent));
            game.flush();
            assert_eq!((drops.take(), game.failures.len()), (vec![true], 0));
        }
    }
}

#[test]
fn a_job_that_has_given_way_goes_on_afterwards() {
    for mut game in everywhere() {
        let Save { mut job, stop, drops } = begin_save(&mut game);
        let urgent = interrupt(&mut game);
        let mut failing = game.at(High).spawn_job(async || panic!("bad tile"));
        stop.store(true, Relaxed);
        drop(urgent);
        game.flush();
        assert_eq!((job.try_take(), drops.take()), (Some("saved"), vec![true]));
        assert_eq!(panic_message(|| failing.try_take()), "bad tile");
    }
}

#[test]
fn a_job_that_panics_after_it_has_given_way_fails_alone() {
    for mut game in everywhere() {
        let (drops, (began, has_begun)) = (SharedLog::new(), mpsc::channel());
        let (log, clock, fail) =
            (drops.clone(), game.clock.clone(), Arc::new(AtomicBool::new(false)));
        let fails = fail.clone();
        let mut save = game.at(Low).spawn_job(async move || {
            let _local = at_home(&log);
            began.send(()).unwrap();
            grind(&clock, || !fails.load(Relaxed)).await;
            panic!("disk full")
        });
        receive(&mut game, &has_begun);
        let urgent = interrupt(&mut game);
        fail.store(true, Relaxed);
        drop(urgent);
        let mut next = game.spawn_job(async || 7);
        game.flush();
        assert_eq!(reported(&game), ["disk full"]);
        assert_eq!((drops.take(), next.try_take()), (vec![true], Some(7)));
        assert_eq!(panic_message(|| save.try_take()), "disk full");
    }
}

#[test]
fn quitting_ends_a_job_that_grinds_or_waits() {
    for mut game in everywhere() {
        let (drops, (began, has_begun)) = (SharedLog::new(), mpsc::channel());
        let log = drops.clone();
        let _waiting = game.spawn_job(async move || {
            let _local = at_home(&log);
            began.send(()).unwrap();
            pending::<()>().await;
        });
        receive(&mut game, &has_begun);
        let (save, _urgent) = (begin_save(&mut game), interrupt(&mut game));
        drop(game);
        assert_eq!([drops.take(), save.drops.take()], [[true], [true]]);
    }
}

#[test]
fn quitting_finishes_a_save_that_has_given_way() {
    for mut game in everywhere() {
        let Save { job, stop, drops } = begin_save(&mut game);
        let (mut job, _urgent) = (job.must_finish(), interrupt(&mut game));
        // Only the quit ends the grind, when it drops this task.
        let stop = OnDrop(move || stop.store(true, Relaxed));
        let _task = game.spawn(async move { (pending::<()>().await, stop) });
        drop(game);
        assert_eq!((job.try_take(), drops.take()), (Some("saved"), vec![true]));
    }
}

#[test]
fn quitting_finishes_detached_jobs_that_await_each_other_and_another_thread() {
    for game in everywhere() {
        let (log, (send, receive)) = (SharedLog::new(), oneshot::channel());
        let written = log.clone();
        game.spawn_job(async move || written.push(receive.await)).detach();
        let encode = async move || {
            yield_now().await;
            send.send((blocking::unblock(|| 7).await, job_cancelled())).unwrap();
        };
        game.at(Low).spawn_job(encode).detach();
        drop(game);
        assert_eq!(log.take(), [Ok((7, false))]);
    }
}

#[test]
fn a_job_that_is_spawned_after_quitting_runs_in_the_call() {
    for game in everywhere() {
        let spawner = game.spawner();
        drop(game);
        assert_eq!(spawner.spawn_job(every_yield).try_take(), Some(5_105));
    }
}

#[test]
fn a_panic_after_a_yield_or_in_a_destructor_is_reported_once() {
    for mut game in everywhere() {
        let (drops, (began, has_begun)) = (SharedLog::new(), mpsc::channel());
        let log = drops.clone();
        let mut task = game.spawn(game.spawn_job(async move || {
            let _local = at_home(&log);
            yield_now().await;
            panic!("bad tile")
        }));
        game.flush();
        assert_eq!(task.try_take().unwrap().unwrap_err().to_string(), "bad tile");

        let cancelled = game.spawn_job(async move || {
            let _local = Bomb("local");
            began.send(()).unwrap();
            pending::<()>().await;
        });
        receive(&mut game, &has_begun);
        drop(cancelled);
        game.flush();
        assert_eq!(reported(&game), ["bad tile", "local"]);
        assert_eq!(drops.take(), [true]);
    }
}

#[test]
fn cancelling_a_group_ends_the_job_that_its_task_awaits_but_not_one_that_it_gave_away() {
    for mut game in everywhere() {
        let (level, drops, (began, has_begun)) = (game.group(), SharedLog::new(), mpsc::channel());
        let (given, (go, gone)) = (Rc::new(Cell::new(None)), oneshot::channel());
        let (log, gift) = (drops.clone(), given.clone());
        level.spawn_detached(async move {
            gift.set(Some(spawn_job(async || gone.await)));
            let awaited = spawn_job(async move || {
                let _local = at_home(&log);
                began.send(()).unwrap();
                pending::<()>().await;
            });
            awaited.await;
        });
        receive(&mut game, &has_begun);
        level.cancel();
        go.send(7).unwrap();
        game.flush();
        assert_eq!((drops.take(), given.take().unwrap().try_take()), (vec![true], Some(Ok(7))));
    }
}

#[test]
fn what_needs_frames_or_a_task_is_misuse_in_a_job() {
    for mut game in everywhere() {
        let _jobs = [
            game.spawn_job(async || yield_frame().await),
            game.spawn_job(async || sleep(ms(1)).await),
            game.spawn_job(async || _ = timeout(ms(1), async {}).await),
            game.spawn_job(async || _ = Phase::new().wait().await),
            game.spawn_job(async || _ = current_frame()),
            game.spawn_job(async || spawn_blocking(|| ()).detach()),
        ];
        game.flush();
        let messages = reported(&game);
        assert_eq!(messages.len(), 6);
        for message in &messages {
            assert!(message.contains("in a job") && message.contains("in the task"), "{message}");
        }
        assert!(messages[..4].iter().all(|message| message.contains(file!())), "{messages:?}");
    }
}

#[test]
fn a_yield_is_still_misuse_in_a_closure() {
    for mut game in everywhere() {
        game.spawn_blocking(|| futures::executor::block_on(yield_if_needed())).detach();
        game.flush();
        assert!(
            matches!(&reported(&game)[..], [text] if text.contains("outside a framewise task"))
        );
    }
}
