//! Framewise awaits beside other crates' futures.

use std::future::poll_fn;
use std::task::{Poll, Waker};
use std::time::Duration;

use framewise::{Priority, current_frame, paced, yield_frame, yield_if_needed, yield_now};
use futures::channel::{mpsc, oneshot};
use futures::stream::FuturesUnordered;
use futures::{StreamExt, join, select};

use crate::support::*;

async fn count_frames(frames: Counter) {
    loop {
        frames.add();
        yield_frame().await;
    }
}

#[test]
fn no_wake_up_ends_yield_frame_early() {
    let (mut game, frames, wakers) = (Game::new(), Counter::default(), Log::<Waker>::default());
    let (counted, stash) = (count_frames(frames.clone()), wakers.clone());
    let leak_waker = poll_fn(move |cx| {
        stash.push(cx.waker().clone());
        Poll::<()>::Pending
    });
    let _task = game.spawn(async { join!(counted, leak_waker) });
    for _ in 0..10 {
        game.frame();
        for _ in 0..3 {
            let waker = wakers.take().pop().unwrap();
            std::thread::spawn(|| waker.wake()).join().unwrap();
            let deadline = game.clock.now() + BUDGET;
            assert_eq!(game.resume_until(deadline).polls, 1);
        }
        assert_eq!(frames.take(), 1);
        wakers.take().pop().unwrap().wake();
    }
}

#[test]
fn a_frame_loop_beside_a_busy_sibling_runs_once_a_frame() {
    for politely in [false, true] {
        let (mut game, frames) = (Game::new(), Counter::default());
        let (clock, counted) = (game.clock.clone(), count_frames(frames.clone()));
        let busy = async move {
            loop {
                clock.advance(us(10));
                if politely { yield_now().await } else { yield_if_needed().await }
            }
        };
        let _task = game.spawn(async { join!(busy, counted) });
        for _ in 0..20 {
            assert_eq!(game.frame().elapsed, BUDGET);
            assert_eq!(frames.take(), 1);
        }
    }
}

#[test]
fn frame_branches_are_not_crowded_out_by_grinders() {
    let (mut game, frames) = (Game::new(), Counter::default());
    let branches = FuturesUnordered::from_iter((0..10).map(|_| count_frames(frames.clone())));
    let _task = game.spawn(branches.count());
    for _ in 0..30 {
        game.grinder(&game.spawner(), us(10));
    }
    for _ in 0..20 {
        game.frame();
        assert_eq!(frames.take(), 10);
    }
}

#[test]
fn a_message_sent_later_in_the_tick_wins_over_the_next_frame() {
    let mut game = Game::new();
    let (sender, mut receiver) = oneshot::channel();
    let mut task = game.spawn(async move {
        select! {
            () = yield_frame() => None,
            message = receiver => Some((message.unwrap(), current_frame().index)),
        }
    });
    let _sender = game.at(Priority::Low).spawn(async { sender.send("hello") });
    game.frame();
    assert_eq!(task.try_take().unwrap().unwrap(), Some(("hello", 1)));
}

#[test]
fn foreign_work_before_a_frame_wait_is_counted_against_it() {
    let (mut game, frames) = (Game::new(), Counter::default());
    let ((sender, receiver), clock) = (oneshot::channel::<()>(), game.clock.clone());
    let counted = count_frames(frames.clone());
    let slow = async move {
        let _ = receiver.await;
        clock.advance(ms(3));
    };
    let _task = game.spawn(async { join!(slow, counted) });
    game.frames(2);
    drop(sender);
    game.frame();
    assert_eq!(frames.get(), 2);
    game.frame();
    assert_eq!(frames.get(), 3);
}

#[test]
fn awaiting_finished_tasks_keeps_the_deadline() {
    let mut game = Game::new();
    let finished: Vec<_> = (0..100).map(|_| game.spawn(async {})).collect();
    game.frame();
    let clock = game.clock.clone();
    let task = game.spawn(async move {
        for task in finished {
            task.await.unwrap();
            clock.advance(us(500));
        }
    });
    assert!(game.frames(26).iter().all(|report| report.overrun <= us(500)));
    assert!(task.is_finished());
}

#[test]
fn a_paced_channel_is_drained_over_frames_in_order() {
    let (mut game, (sender, messages)) = (Game::new(), mpsc::unbounded());
    (0..500).for_each(|n| sender.unbounded_send(n).unwrap());
    drop(sender);
    let clock = game.clock.clone();
    let mut task =
        game.spawn(paced(messages).inspect(move |_| clock.advance(us(500))).collect::<Vec<_>>());
    assert!(game.frames(127).iter().all(|report| report.overrun.is_zero()));
    assert_eq!(task.try_take().unwrap().unwrap(), Vec::from_iter(0..500));
}

#[test]
fn dropping_a_paced_stream_that_was_refused_loses_no_item() {
    let (mut game, (sender, mut messages)) = (Game::new(), mpsc::unbounded());
    sender.unbounded_send("kept").unwrap();
    let clock = game.clock.clone();
    let kept = game.block_on(async {
        clock.advance(Duration::from_secs(1));
        assert!(futures::poll!(paced(&mut messages).next()).is_pending());
        messages.next().await
    });
    assert_eq!(kept, Some("kept"));
}
