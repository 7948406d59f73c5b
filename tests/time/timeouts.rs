//! A timeout ends a wait, but prefers any result that is ready.

use std::future::pending;

use framewise::{sleep, timeout};
use futures::channel::oneshot;
use futures::future::join_all;

use crate::support::{Game, PERIOD, ms, us};

#[test]
fn it_ends_at_its_time_and_cancels_the_task_that_it_was_given() {
    let mut game = Game::new();
    let mut limited = game.spawn(timeout(PERIOD * 2, game.spawn(pending::<()>())));
    game.frames(2);
    assert!(!limited.is_finished());
    game.frame();
    assert_eq!(limited.try_take().unwrap().unwrap().unwrap_err().to_string(), "timed out");
    assert!(game.tasks().is_empty());
}

#[test]
fn a_ready_result_beats_a_limit_of_zero() {
    let mut game = Game::new();
    assert_eq!(game.block_on(timeout(ms(0), async { 7 })), Ok(7));
    assert!(game.block_on(timeout(ms(0), pending::<()>())).is_err());
}

#[test]
fn a_result_that_comes_in_the_same_frame_as_the_limit_wins() {
    let mut game = Game::new();
    let (sender, receiver) = oneshot::channel();
    let mut message = game.spawn(timeout(ms(100), receiver));
    let mut timer = game.spawn(timeout(ms(100), sleep(ms(50))));
    game.frame();
    game.clock.advance(ms(1_000));
    sender.send(7).unwrap();
    game.frame();
    assert_eq!(message.try_take().unwrap().unwrap(), Ok(Ok(7)));
    assert_eq!(timer.try_take().unwrap().unwrap(), Ok(()));
}

#[test]
fn finished_tasks_that_the_budget_holds_back_do_not_time_out() {
    for branches in [10, 200] {
        let mut game = Game::new();
        let results: Vec<_> = (0..branches).map(|_| game.spawn(sleep(ms(1)))).collect();
        let clock = game.clock.clone();
        let apply = |result| async {
            let outcome = timeout(ms(4), result).await;
            clock.advance(us(900));
            outcome.is_ok()
        };
        game.set_frame_delta(Some(ms(2)));
        let outcomes = game.block_on(join_all(results.into_iter().map(apply)));
        assert_eq!(outcomes, vec![true; branches]);
    }
}
