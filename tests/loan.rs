//! Lending the game's state to tasks for the length of a call.

#[path = "support/panics.rs"]
mod panics;
mod support;

use framewise::{Loan, yield_frame};
use panics::{panic_message, reported};
use support::{Game, Log, OnDrop};

#[test]
fn a_task_reaches_whatever_is_lent_in_each_frame() {
    let (mut game, loan) = (Game::new(), Loan::<Vec<u32>>::new());
    let world = loan.clone();
    let _task = game.spawn(async move {
        for n in 0.. {
            world.with(|world| world.push(n));
            yield_frame().await;
        }
    });
    let (mut first, mut second) = (Vec::new(), Vec::new());
    loan.lend(&mut first, || game.frames(2));
    first.push(99);
    assert_eq!(loan.lend(&mut second, || game.frame().frame), 3);
    assert_eq!((first, second), (vec![0, 1, 99], vec![2]));
}

#[test]
fn try_with_gives_nothing_outside_a_loan_or_inside_another_use() {
    let loan = Loan::<u32>::default();
    assert_eq!(loan.try_with(|n| *n), None);
    loan.lend(&mut 7, || {
        assert_eq!(loan.with(|_| loan.clone().try_with(|n| *n)), None);
        assert_eq!(loan.try_with(|n| *n), Some(7));
    });
    assert_eq!(loan.try_with(|n| *n), None);
}

#[test]
fn the_innermost_value_is_the_one_lent() {
    let (loan, mut outer) = (Loan::<u32>::new(), 1);
    loan.lend(&mut outer, || {
        assert_eq!(loan.lend(&mut 2, || loan.with(|n| *n)), 2);
        loan.with(|n| {
            loan.lend(n, || loan.with(|n| *n += 10));
            assert_eq!(loan.try_with(|n| *n), None, "the outer use still has it");
        });
    });
    assert_eq!(outer, 11);
}

#[test]
fn a_panic_ends_the_loan() {
    let loan = Loan::<u32>::new();
    assert_eq!(panic_message(|| loan.lend(&mut 7, || panic!("crash"))), "crash");
    assert_eq!(loan.try_with(|n| *n), None);
}

#[test]
fn a_task_that_panics_while_using_the_value_gives_it_back() {
    let (mut game, loan) = (Game::new(), Loan::<u32>::new());
    let (first, second) = (loan.clone(), loan.clone());
    game.spawn(async move { first.with(|_| panic!("crash")) }).detach();
    game.spawn(async move { second.with(|score| *score += 1) }).detach();
    let mut score = 0;
    loan.lend(&mut score, || game.frame());
    assert_eq!(score, 1);
    assert_eq!(reported(&game), ["crash"]);
}

#[test]
fn a_destructor_has_the_value_in_a_tick_and_not_when_the_executor_is_dropped() {
    let (mut game, loan, seen) = (Game::new(), Loan::<u32>::new(), Log::default());
    let [cancelled, _kept] = [(); 2].map(|()| {
        let (loan, seen) = (loan.clone(), seen.clone());
        let local = OnDrop(move || seen.push(loan.try_with(|n| *n)));
        game.spawn(async move {
            let _local = local;
            std::future::pending::<()>().await;
        })
    });
    // The handle goes while the value is in use, but the destructor waits for the tick.
    loan.lend(&mut 7, || {
        loan.with(|_| drop(cancelled));
        game.frame();
    });
    drop(game);
    assert_eq!(seen.take(), [Some(7), None]);
}
