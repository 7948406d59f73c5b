//! Misuse panics at the caller's line, and says what is wrong and what to do. Nesting is no misuse.

#[path = "support/panics.rs"]
mod panics;
mod support;

use std::future::poll_fn;
use std::task::{Context, Poll, Waker};

use framewise::{
    Executor, Label, Loan, Pacer, Spawner, current_frame, for_each_paced, frames, interval, paced,
    set_label, sleep, sleep_until, spawn, spawn_blocking, time_left, timeout, tween, wait_until,
    yield_frame, yield_if_needed, yield_now, yield_sized,
};
use futures::channel::oneshot;
use futures::executor::block_on;
use futures::{FutureExt, StreamExt, stream};
use panics::{panic_message, rejects, reported};
use support::{Game, Log, OnDrop, ms, us};

#[test]
fn a_wait_outside_a_task_names_itself_and_where_it_belongs() {
    let words = |name| [name, "outside a framewise task", "`Executor::spawn`"];
    rejects(&words("`yield_frame`"), || block_on(async { yield_frame().await }));
    rejects(&words("`yield_now`"), || block_on(async { yield_now().await }));
    rejects(&words("`yield_if_needed`"), || block_on(async { yield_if_needed().await }));
    rejects(&words("`yield_sized`"), || block_on(async { yield_sized(1).await }));
    rejects(&words("`sleep`"), || block_on(async { sleep(ms(1)).await }));
    rejects(&words("`sleep_until`"), || block_on(async { sleep_until(ms(1)).await }));
    rejects(&words("`for_each_paced`"), || block_on(async { for_each_paced([1], drop).await }));
    rejects(&words("`timeout`"), || block_on(async { timeout(ms(1), async {}).await }));
    rejects(&words("`wait_until`"), || block_on(async { wait_until(|| true).await }));
}

#[test]
fn a_wait_that_another_crate_polls_outside_a_task_names_the_line_that_made_it() {
    let cases = [
        ("frames", line!(), panic_message(|| block_on(frames().next()))),
        ("interval", line!(), panic_message(|| block_on(interval(ms(1)).next()))),
        ("paced", line!(), panic_message(|| block_on(paced(stream::iter([1])).next()))),
        ("tween", line!(), panic_message(|| block_on(tween(ms(1)).next()))),
        ("sleep", line!(), panic_message(|| block_on(sleep(ms(1))))),
    ];
    for (name, line, message) in cases {
        assert!(message.contains(&format!("`{name}` from {}:{line}:", file!())), "{message}");
        assert!(message.contains("`Executor::spawn`"), "{message}");
    }
}

#[test]
fn asking_for_the_current_task_outside_one_names_the_alternative() {
    // An executor that is not ticking is not current.
    let mut game = Game::new();
    game.frame();
    let words = |name, fix| [name, "outside a framewise task", fix];
    rejects(&words("`spawn`", "`Executor::spawn`"), || spawn(async {}));
    rejects(&words("`spawn_blocking`", "`Executor::spawn_blocking`"), || spawn_blocking(|| ()));
    rejects(&words("`Spawner::current`", "`Executor::spawner`"), || Spawner::current().group());
    rejects(&words("`current_frame`", "in a task"), || current_frame().index);
    rejects(&words("`set_label`", "`Spawner::with_label`"), || set_label(&Label::new("door")));
    rejects(&words("`time_left`", "`Executor::spawn`"), || time_left().is_zero());
}

#[test]
fn a_job_is_outside_any_task_on_whichever_thread_it_runs() {
    let games = [
        Game::new(),
        Game::with(|builder| builder.worker_threads(1)),
        Game::with(|builder| builder.external_pool(|work| work())),
    ];
    for (n, mut game) in games.into_iter().enumerate() {
        game.spawn(async { spawn_blocking(|| spawn(async {}).detach()).await }).detach();
        game.flush();
        assert!(reported(&game).concat().contains("outside a framewise task"), "game {n}");
    }
}

#[test]
fn a_loan_with_nothing_lent_or_already_in_use_says_which() {
    let loan = Loan::<u32>::new();
    rejects(&["nothing lent", "`Loan::lend`"], || loan.with(|_| ()));
    loan.lend(&mut 0, || {
        rejects(&["inside another `with`", "pass on"], || loan.with(|_| loan.with(|_| ())));
    });
}

#[test]
fn a_zero_interval_is_refused() {
    rejects(&["`interval`", "zero", "`frames`"], || interval(ms(0)));
}

#[test]
fn a_pacer_without_a_period_or_with_crossed_bounds_is_refused() {
    rejects(&["`Pacer::new`", "zero", "from one frame to the next"], || Pacer::new(ms(0)));
    rejects(&["3ms", "2ms", "smaller bound first"], || Pacer::new(ms(9)).with_bounds(ms(3), ms(2)));
}

#[test]
fn a_negative_or_non_finite_scale_is_refused() {
    let game = Game::new();
    let group = game.group();
    for scale in [-1.0, -1e-9, f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let given = scale.to_string();
        rejects(&[&given, "finite and not negative"], || group.set_time_scale(scale));
    }
}

#[test]
fn a_miss_rate_outside_zero_to_one_is_refused() {
    let _at_the_limits = [0.0, 1.0].map(|rate| Executor::builder().miss_rate(rate));
    for rate in [-1e-9, 1.01, 5.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let given = rate.to_string();
        rejects(&["`miss_rate`", &given, "from 0 to 1"], || Executor::builder().miss_rate(rate));
    }
}

#[test]
fn too_many_workers_are_refused() {
    let _at_the_limit = Executor::builder().worker_threads(1_024);
    rejects(&["1025", "1,024", "core"], || Executor::builder().worker_threads(1_025));
}

#[test]
fn a_recording_that_cannot_be_allocated_is_refused() {
    let mut game = Game::new();
    rejects(&["`start_recording`", "megabytes"], || game.start_recording(usize::MAX));
    assert_eq!(game.frame().frame, 1);
}

#[test]
fn awaiting_a_result_that_has_been_taken_is_refused() {
    let mut game = Game::new();
    let (mut task, mut job) = (game.spawn(async {}), game.spawn_blocking(|| ()));
    let mut remote = game.remote().spawn(|| async {});
    game.frame();
    assert!(task.try_take().is_some() && job.try_take().is_some() && remote.try_take().is_some());
    rejects(&["`Task`", "only once"], || block_on(async { task.await.is_ok() }));
    rejects(&["`Job`", "only once"], || block_on(async { [job.await] }));
    rejects(&["`RemoteTask`", "only once"], || block_on(async { remote.await.is_ok() }));
}

#[test]
fn the_innermost_executor_is_current() {
    let mut outer = Game::new();
    outer.frames(10);
    let seen = outer.block_on(async {
        let mut inner = Game::new();
        let inside = inner.block_on(async {
            spawn(std::future::pending::<()>()).detach();
            yield_frame().await;
            current_frame().index
        });
        assert_eq!(inner.tasks().len(), 1);
        drop(inner);
        (inside, current_frame().index)
    });
    assert_eq!(seen, (2, 11));
    assert!(outer.tasks().is_empty());
}

#[test]
fn nested_executors_can_wake_and_await_each_others_tasks() {
    let (mut outer, mut inner) = (Game::new(), Game::new());
    let (sender, receiver) = oneshot::channel();
    let mut listener = outer.spawn(receiver);
    let (task, job) = (outer.spawn(sleep(ms(20))), outer.spawn_blocking(|| 7));
    let relay = inner.spawn(async move {
        task.await.unwrap();
        sender.send(job.await).unwrap();
    });
    let _host = outer.spawn(async move {
        while !relay.is_finished() {
            inner.frame_with(us(500));
            yield_frame().await;
        }
    });
    outer.frames(5);
    assert_eq!(listener.try_take().unwrap().unwrap(), Ok(7));
}

#[test]
fn the_outer_executor_is_current_again_after_the_inner_one_has_panicked_and_been_dropped() {
    let (mut outer, seen) = (Game::new(), Log::default());
    outer.frames(10);
    outer.block_on(async {
        let (mut inner, log) = (Game::new(), seen.clone());
        let local = OnDrop(move || log.push(current_frame().index));
        let _task = inner.spawn(async move {
            let _local = local;
            std::future::pending::<()>().await;
        });
        panic_message(|| inner.block_on(async { panic!("crash") }));
        drop(inner);
        seen.push(current_frame().index);
    });
    assert_eq!(seen.take(), [1, 11]);
}

#[test]
fn a_yield_between_two_turns_is_outside_a_task_even_with_the_last_ones_waker() {
    let (wakers, messages) = (Log::<Waker>::default(), Log::default());
    let (kept, log) = (wakers.clone(), messages.clone());
    let mut game = Game::with(|builder| {
        builder.on_failure(move |_, _| {
            let waker = kept.take().remove(0);
            let mut cx = Context::from_waker(&waker);
            log.push(panic_message(|| yield_now().poll_unpin(&mut cx)));
            log.push(panic_message(|| yield_frame().poll_unpin(&mut cx)));
        })
    });
    let fail = poll_fn(move |cx| -> Poll<()> {
        wakers.push(cx.waker().clone());
        panic!("to reach the hook")
    });
    game.spawn(fail).detach();
    game.frame();
    let is_explained = |message: String| message.contains("outside a framewise task");
    assert_eq!(messages.take().into_iter().map(is_explained).collect::<Vec<_>>(), [true; 2]);
}
