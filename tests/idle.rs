//! `on_wake` and `next_tick` let a loop sleep while idle without losing a wake.

mod support;
#[path = "support/workers.rs"]
mod workers;

use std::future::pending;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use framewise::{Builder, Executor, Instant, sleep, spawn_blocking, yield_frame};
use futures::StreamExt;
use futures::channel::oneshot;
use futures::stream::FuturesUnordered;
use support::{BUDGET, Game, ms, us};
use workers::{let_worker_finish, occupy_worker};

type Arrival<'a> = Box<dyn FnOnce() + 'a>;

/// A game, and a message for each call of its `on_wake`.
fn editor(configure: impl FnOnce(Builder) -> Builder) -> (Game, Receiver<()>) {
    let (ring, bell) = mpsc::channel();
    (Game::with(|builder| configure(builder).on_wake(move || _ = ring.send(()))), bell)
}

/// Runs frames until none is needed, and forgets the calls so far.
fn settle(game: &mut Game, bell: &Receiver<()>) {
    game.frame();
    assert_eq!(game.next_tick(), None);
    bell.try_iter().count();
}

#[test]
fn each_kind_of_arrival_calls_on_wake_and_asks_for_a_tick() {
    let (mut game, bell) = editor(|builder| builder.worker_threads(1));
    let (paused, doomed, (sender, receiver)) = (game.group(), game.group(), oneshot::channel());
    let occupied = occupy_worker(&game);
    paused.pause();
    paused.spawn_detached(async {});
    doomed.spawn_detached(pending());
    let (_listener, waiting) = (game.spawn(receiver), game.spawn(pending::<()>()));
    let failing = game.spawn(async { Err("no file") });
    let (spawner, remote) = (game.spawner(), game.remote());
    let arrivals: [(&str, Arrival<'_>); 7] = [
        ("a spawn", Box::new(|| spawner.spawn(async {}).detach())),
        ("a remote spawn", Box::new(|| remote.spawn(|| async {}).detach())),
        ("a wake", Box::new(|| thread::spawn(|| sender.send(()).unwrap()).join().unwrap())),
        ("a dropped task", Box::new(|| drop(waiting))),
        ("a failure", Box::new(|| failing.detach_and_report())),
        ("a resumed group", Box::new(|| paused.resume())),
        ("a cancelled group", Box::new(|| doomed.cancel())),
    ];
    for (name, arrive) in arrivals {
        settle(&mut game, &bell);
        arrive();
        assert_eq!(bell.try_iter().count(), 1, "{name}");
        assert_eq!(game.next_tick(), Some(game.clock.now()), "{name}");
    }

    settle(&mut game, &bell);
    drop(occupied);
    let_worker_finish(&game);
    assert_eq!(bell.try_iter().count(), 1, "a job's result");
    assert_eq!(game.next_tick(), Some(game.clock.now()));
}

#[test]
fn on_wake_is_called_once_between_ticks_and_not_for_what_a_tick_handles() {
    let (mut game, bell) = editor(|builder| builder);
    (0..10).for_each(|_| game.spawn(async { framewise::spawn(async {}).await }).detach());
    assert_eq!(bell.try_iter().count(), 1);
    game.frames(3);
    drop(game);
    assert_eq!(bell.try_iter().count(), 0);
}

#[test]
fn left_over_work_and_frame_waits_need_a_tick_now() {
    let spawns: [fn(&Game); 4] = [
        |game| drop(game.grinder(&game.spawner(), us(100))),
        |game| game.spawn(yield_frame()).detach(),
        |game| game.spawn(FuturesUnordered::from_iter([yield_frame()]).count()).detach(),
        |game| game.spawn(framewise::wait_until(|| false)).detach(),
    ];
    for spawn in spawns {
        let mut game = Game::new();
        spawn(&game);
        game.frame();
        assert_eq!(game.next_tick(), Some(game.clock.now()));
    }
}

#[test]
fn a_loop_that_follows_next_tick_ends_each_sleep_on_time_in_few_frames() {
    for (scale, cap, most_frames) in
        [(1.0, ms(60_000), 2), (0.5, ms(60_000), 4), (2.0, ms(250), 24)]
    {
        let mut game = Game::with(|builder| builder.max_frame_delta(cap));
        let (level, start) = (game.group(), game.clock.now());
        level.set_time_scale(scale);
        level.spawn_detached(sleep(ms(10_000)));
        let mut frames = 0;
        while let Some(next) = game.next_tick() {
            game.clock.advance(next - game.clock.now());
            frames = game.run_for(BUDGET).frame;
            assert!(frames <= most_frames, "{frames} frames at scale {scale}");
        }
        assert!(level.is_empty() && frames > 1);
        // A timer is due a millionth before its length has passed.
        let due = (ms(10_000) - us(10)).div_f64(scale);
        assert!((game.clock.now() - start).abs_diff(due) < us(1));
    }
}

#[test]
fn paused_and_cancelled_timers_need_no_tick() {
    let (mut game, bell) = editor(|builder| builder);
    let level = game.group();
    level.spawn_detached(sleep(ms(1_000)));
    let cancelled = game.spawn(sleep(ms(500)));
    game.frame();
    level.pause();
    drop(cancelled);
    settle(&mut game, &bell);

    level.resume();
    assert_eq!(bell.try_iter().count(), 1);
    assert!(game.next_tick().unwrap() <= game.clock.now() + ms(1_000));
}

#[test]
fn on_the_real_clock_a_long_timer_needs_a_frame_before_the_default_cap_would_lose_time() {
    let mut executor = Executor::new();
    let _task = executor.spawn(sleep(ms(3_600_000)));
    let before = Instant::now();
    executor.run_for(Duration::MAX);
    let next = executor.next_tick().unwrap();
    assert!(before + ms(250) <= next && next <= Instant::now() + ms(250));
}

#[test]
fn under_a_fixed_delta_a_timer_needs_every_frame() {
    let mut game = Game::new();
    game.set_frame_delta(Some(ms(10)));
    let _task = game.spawn(sleep(ms(1_000)));
    game.frame();
    assert_eq!(game.next_tick(), Some(game.clock.now()));
}

#[test]
fn a_wake_from_another_thread_during_the_last_turn_of_a_tick_is_not_lost() {
    let (mut game, bell) = editor(|builder| builder);
    let (sender, receiver) = oneshot::channel();
    let _listener = game.spawn(receiver);
    settle(&mut game, &bell);
    let clock = game.clock.clone();
    let _last = game.spawn(async move {
        thread::spawn(|| sender.send(())).join().unwrap().unwrap();
        clock.advance(BUDGET);
    });
    bell.try_iter().count();
    game.frame();
    assert_eq!(bell.try_iter().count(), 1);
    assert_eq!(game.next_tick(), Some(game.clock.now()));
}

#[test]
fn a_sleeping_loop_serves_every_message_from_threads_and_workers() {
    let (mut game, bell) = editor(|builder| builder.worker_threads(1));
    let (sender, receiver) = async_channel::bounded(1);
    let mut server = game.spawn(receiver.then(|n| spawn_blocking(move || n)).count());
    thread::scope(|scope| {
        for sender in [sender.clone(), sender] {
            scope.spawn(move || (0..500).for_each(|n| sender.send_blocking(n).unwrap()));
        }
        while !server.is_finished() {
            if game.next_tick().is_none() {
                bell.recv().unwrap();
            }
            // A stale call would cover up a lost one.
            bell.try_iter().count();
            game.frame();
        }
    });
    assert_eq!(server.try_take().unwrap().unwrap(), 1_000);
}

#[test]
fn a_panic_in_on_wake_takes_down_neither_a_worker_nor_the_spawner() {
    let mut game = Game::with(|builder| builder.worker_threads(1).on_wake(|| panic!("no window")));
    let mut job = game.spawn_blocking(|| 1);
    let_worker_finish(&game);
    game.flush();
    let task = game.spawn(async { spawn_blocking(|| 2).await });
    assert_eq!((job.try_take(), game.block_on(task).unwrap()), (Some(1), 2));
}
