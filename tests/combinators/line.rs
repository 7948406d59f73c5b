//! The order in which a task's refused branches go on.

use std::time::Duration;

use framewise::{Priority, paced, spawn_blocking, yield_frame, yield_if_needed};
use futures::channel::{mpsc, oneshot};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, join};

use crate::support::*;

#[test]
fn a_branch_that_is_refused_again_stays_first() {
    let (mut game, order) = (Game::new(), Log::default());
    let ((sender, receiver), clock, log) =
        (oneshot::channel::<()>(), game.clock.clone(), order.clone());
    let _task = game.spawn(async move {
        let slow = receiver.map(|_| clock.advance(ms(3)));
        let (mut first, second) = (yield_if_needed(), yield_if_needed());
        clock.advance(ms(3));
        assert!(futures::poll!(&mut first).is_pending());
        join!(slow, second.map(|()| log.push("second")), first.map(|()| log.push("first")))
    });
    game.frame();
    drop(sender);
    game.frames(2);
    assert_eq!(order.take(), ["first", "second"]);
}

#[test]
fn past_the_deadline_a_critical_turn_adds_no_step_to_its_frame_branches() {
    let mut game = Game::new();
    let (result, taken) = (game.at(Priority::Critical).spawn(yield_frame()), Counter::default());
    let count = taken.clone();
    let _task = game
        .at(Priority::Critical)
        .spawn(async move { join!(yield_frame(), result.map(|_| count.add())) });
    game.frame();
    for expected in [0, 1] {
        game.frame_with(Duration::ZERO);
        assert_eq!(taken.get(), expected);
    }
}

#[test]
fn a_spent_slice_lines_up_all_ready_branches_in_one_turn() {
    let (mut game, polled) = (Game::new(), Counter::default());
    let (clock, count) = (game.clock.clone(), polled.clone());
    let _task = game.spawn(async move {
        let branches = FuturesUnordered::from_iter((0..1_000).map(|_| async {
            count.add();
            yield_if_needed().await;
            clock.advance(us(50));
        }));
        branches.count().await
    });
    assert_eq!(game.frame_with(us(300)).polls, 2);
    assert_eq!(polled.get(), 1_000);
}

#[test]
fn a_flush_delivers_results_that_are_in_line_behind_endless_branches() {
    let (mut game, applied) = (Game::new(), Counter::default());
    let (clock, count) = (game.clock.clone(), applied.clone());
    let _task = game.spawn(async move {
        let (clock, count) = (&clock, &count);
        let branches = FuturesUnordered::from_iter((0..60).map(|index| async move {
            if index % 3 == 0 {
                spawn_blocking(|| ()).await;
                return count.add();
            }
            loop {
                yield_if_needed().await;
                clock.advance(us(300));
            }
        }));
        branches.count().await
    });
    game.frames(2);
    assert_eq!(applied.get(), 0);
    let before = game.clock.now();
    game.flush();
    assert_eq!(applied.get(), 20);
    assert!(game.clock.now() - before <= ms(1), "the endless branches do not hold it up");
}

#[test]
fn a_paced_stream_that_was_idle_gets_one_item_past_the_deadline() {
    for priority in [Priority::Critical, Priority::Normal] {
        let (mut game, items) =
            (Game::with(|builder| builder.overdue_after(0)), Counter::default());
        let ((sender, messages), count) = (mpsc::unbounded(), items.clone());
        let _task = game.at(priority).spawn(paced(messages).map(move |()| count.add()).count());
        game.frame();
        (0..10).for_each(|_| sender.unbounded_send(()).unwrap());
        (0..5).for_each(|_| drop(game.frame_with(Duration::ZERO)));
        assert!((3..=5).contains(&items.get()), "{priority:?}: {items:?}");
    }
}

#[test]
fn a_refused_wait_that_is_dropped_gives_up_its_place() {
    let mut game = Game::new();
    let clock = game.clock.clone();
    let task = game.spawn(async move {
        clock.advance(us(300));
        assert!(yield_if_needed().now_or_never().is_none());
        yield_if_needed().await;
    });
    assert_eq!(game.frame().polls, 2, "no turn is spent on finding that it has gone");
    assert!(task.is_finished());
}

#[test]
fn a_wait_that_one_executor_refused_can_be_awaited_on_another() {
    let (mut first, mut second) = (Game::new(), Game::new());
    let (clock, mut wait) = (first.clock.clone(), yield_if_needed());
    first.block_on(async {
        clock.advance(us(300));
        assert!(futures::poll!(&mut wait).is_pending());
    });
    let task = second.spawn(wait);
    assert_eq!(second.frame().failures, 0);
    assert!(task.is_finished());
}

#[test]
fn a_timeout_leaves_the_overdue_step_to_a_wait_at_its_own_line() {
    #[track_caller]
    fn next_frame() -> framewise::Timeout<framewise::YieldFrame> {
        framewise::timeout(Duration::MAX, yield_frame())
    }
    let mut game = Game::with(|builder| builder.overdue_after(0));
    let task = game.spawn(next_frame());
    game.frame();
    game.frame_with(Duration::ZERO);
    assert!(task.is_finished());
}
