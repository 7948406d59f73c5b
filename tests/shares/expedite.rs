//! `expedite` lends a task's priority to what it waits for.

use std::cell::RefCell;
use std::future::pending;
use std::rc::Rc;

use framewise::{Priority, Task, expedite, spawn_blocking, timeout, yield_if_needed};
use futures::FutureExt;
use futures::future::{join_all, select};

use crate::support::*;
use crate::workers::{SharedLog, on_shelf};

/// A game in which `Low` work gets only overdue steps.
fn loaded() -> Game {
    let game = Game::new();
    game.grinder(&game.spawner(), us(100));
    game
}

/// An endless `Low` task, and its steps.
fn background(game: &Game) -> (Task<()>, Counter) {
    let (clock, steps) = (game.clock.clone(), Counter::default());
    let count = steps.clone();
    let task = game.at(Priority::Low).spawn(async move {
        loop {
            yield_if_needed().await;
            clock.advance(us(100));
            count.add();
        }
    });
    (task, steps)
}

/// Tells from its part of ten frames how a task ranks against the `Normal` grinder.
fn rank(game: &mut Game, steps: &Counter) -> Priority {
    game.frames(2);
    steps.take();
    game.frames(10);
    match steps.take() {
        0..=4 => Priority::Low,
        60..=140 => Priority::Normal,
        190..=200 => Priority::High,
        steps => panic!("{steps} steps of 200 fit no priority"),
    }
}

#[test]
fn low_work_is_done_at_once_for_a_high_task() {
    for (steps, step) in [(30, 100), (300, 10), (3, 1_000)] {
        let mut game = loaded();
        let path = game.at(Priority::Low).spawn(game.work(steps, us(step)));
        game.frames(3);
        let task = game.at(Priority::High).spawn(expedite(path));
        game.frames_until(4, || task.is_finished());
    }
}

#[test]
fn a_plain_await_lends_nothing() {
    let mut game = loaded();
    let (work, steps) = background(&game);
    let _supervisor = game.at(Priority::High).spawn(work);
    assert_eq!(rank(&mut game, &steps), Priority::Low);
}

#[test]
fn only_what_the_expedited_future_polls_is_raised() {
    let mut game = loaded();
    let ((urgent, _), (other, steps)) = (background(&game), background(&game));
    let _task = game.at(Priority::High).spawn(select(Box::pin(expedite(urgent)), other).map(drop));
    assert_eq!(rank(&mut game, &steps), Priority::Low);
}

#[test]
fn it_reaches_every_task_under_a_combinator() {
    // `join_all` gives each branch its own waker once there are more than 30.
    for tasks in [3, 60] {
        let mut game = loaded();
        let low = game.at(Priority::Low);
        let parts: Vec<_> = (0..tasks).map(|_| low.spawn(game.work(60 / tasks, us(50)))).collect();
        let task = game.at(Priority::High).spawn(expedite(join_all(parts)));
        game.frames_until(4, || task.is_finished());
    }
}

#[test]
fn it_works_through_a_shared_that_others_polled_first() {
    for others in [0, 1, 5] {
        let mut game = Game::new();
        let path = game.at(Priority::Low).spawn(game.work(50, us(100))).shared();
        (0..others).for_each(|_| game.spawn(path.clone()).detach());
        game.frame();
        game.grinder(&game.spawner(), us(100));
        let mut task = game.at(Priority::High).spawn(expedite(path));
        game.frames_until(4, || task.is_finished());
        assert!(task.try_take().unwrap().unwrap().is_ok());
    }
}

#[test]
fn it_passes_on_to_what_the_raised_tasks_wait_for() {
    for (links, waiting_already) in [(1, false), (1, true), (5, false), (5, true), (200, true)] {
        let mut game = Game::new();
        let (low, later) = (game.at(Priority::Low), game.group());
        later.pause();
        let mut outer = later.spawner().with_priority(Priority::Low).spawn(game.work(30, us(100)));
        for _ in 0..links {
            outer = low.spawn(outer.map(Result::unwrap));
        }
        if waiting_already {
            game.frame();
        }
        later.resume();
        game.grinder(&game.spawner(), us(100));
        let task = game.at(Priority::High).spawn(expedite(outer));
        game.frames(4);
        assert!(task.is_finished(), "{links} links, waiting already: {waiting_already}");
    }
}

#[test]
fn a_queued_job_starts_next() {
    for through_a_task in [false, true] {
        let ((mut game, shelf), started) = (on_shelf(), SharedLog::new());
        let low = game.at(Priority::Low);
        (0..10).for_each(|_| game.spawn_blocking(started.job("other")).detach());
        let work = started.job("wanted");
        let wanted = if through_a_task {
            low.spawn(async { spawn_blocking(work).await }).map(drop).boxed_local()
        } else {
            low.spawn_blocking(work).boxed_local()
        };
        game.frame();
        let task = game.at(Priority::High).spawn(expedite(wanted));
        game.frame();
        shelf.take().remove(0)();
        assert_eq!(started.take(), ["wanted"], "through a task: {through_a_task}");
        game.frames_until(2, || task.is_finished());
    }
}

#[test]
fn with_no_workers_a_queued_job_runs_ahead_of_a_grinder() {
    let mut game = loaded();
    let low = game.at(Priority::Low);
    (0..10).for_each(|_| low.spawn_blocking(|| ()).detach());
    let task = game.at(Priority::High).spawn(expedite(low.spawn_blocking(|| ())));
    game.frames_until(2, || task.is_finished());
}

#[test]
fn the_old_priority_is_back_once_the_expedite_is_dropped() {
    for links in [0, 2] {
        let mut game = loaded();
        let (mut work, steps) = background(&game);
        for _ in 0..links {
            work = game.at(Priority::Low).spawn(work.map(drop));
        }
        let _task = game.at(Priority::High).spawn(async move {
            assert!(timeout(PERIOD * 12, expedite(&mut work)).await.is_err());
            work.await
        });
        assert_eq!(rank(&mut game, &steps), Priority::High, "{links} links");
        assert_eq!(rank(&mut game, &steps), Priority::Low, "{links} links");
    }
}

#[test]
fn a_job_goes_back_behind_the_others_once_the_expedite_is_dropped() {
    let ((mut game, shelf), started) = (on_shelf(), SharedLog::new());
    let mut job = game.at(Priority::Low).spawn_blocking(started.job("low"));
    game.spawn_blocking(started.job("normal")).detach();
    let _task = game.at(Priority::High).spawn(async move {
        assert!(timeout(PERIOD, expedite(&mut job)).await.is_err());
        job.await;
    });
    game.frames(3);
    shelf.take().into_iter().for_each(|work| work());
    assert_eq!(started.take(), ["normal", "low"]);
}

#[test]
fn when_one_lender_stops_the_other_loan_stands() {
    for (other, high_first) in
        [(Priority::High, true), (Priority::Normal, true), (Priority::Normal, false)]
    {
        let mut game = loaded();
        let (work, steps) = background(&game);
        let work = work.shared();
        let lend = |game: &mut Game, priority| {
            let lender = game.at(priority).spawn(expedite(work.clone()));
            game.frames(10);
            lender
        };
        let (high, second) = if high_first {
            (lend(&mut game, Priority::High), lend(&mut game, other))
        } else {
            let second = lend(&mut game, other);
            (lend(&mut game, Priority::High), second)
        };
        assert_eq!(rank(&mut game, &steps), Priority::High, "{other:?}, {high_first}");
        drop(high);
        assert_eq!(rank(&mut game, &steps), other, "{other:?}, {high_first}");
        drop(second);
        assert_eq!(rank(&mut game, &steps), Priority::Low, "{other:?}, {high_first}");
    }
}

#[test]
fn the_loan_follows_the_lenders_priority_up_to_high() {
    let mut game = loaded();
    let (work, steps) = background(&game);
    let lender = game.spawn(expedite(work));
    assert_eq!(rank(&mut game, &steps), Priority::Normal);
    for (priority, lent) in [
        (Priority::High, Priority::High),
        (Priority::Low, Priority::Low),
        (Priority::Critical, Priority::High),
    ] {
        lender.set_priority(priority);
        assert_eq!(rank(&mut game, &steps), lent);
    }
    (0..5).for_each(|_| drop(game.frame_with(us(0))));
    assert!(steps.take() <= 1, "it got `Critical` turns");
}

#[test]
fn a_loan_never_lowers_a_priority_and_one_set_meanwhile_stays() {
    let mut game = loaded();
    let (work, steps) = background(&game);
    let work = Rc::new(RefCell::new(work));
    let handle = work.clone();
    let wait = std::future::poll_fn(move |cx| handle.borrow_mut().poll_unpin(cx));
    let lender = game.spawn(expedite(wait));
    assert_eq!(rank(&mut game, &steps), Priority::Normal);
    work.borrow().set_priority(Priority::High);
    assert_eq!(rank(&mut game, &steps), Priority::High);
    work.borrow().set_priority(Priority::Low);
    assert_eq!(rank(&mut game, &steps), Priority::Normal);
    work.borrow().set_priority(Priority::High);
    drop(lender);
    assert_eq!(rank(&mut game, &steps), Priority::High);
}

#[test]
fn tasks_that_expedite_each_other_neither_hang_nor_keep_a_loan_alive() {
    for ring in [1, 2, 5] {
        let mut game = Game::new();
        let (group, (work, steps)) = (game.group(), background(&game));
        let (low, work) = (group.spawner().with_priority(Priority::Low), work.shared());
        let handles = Rc::new(RefCell::new(Vec::new()));
        for index in 0..ring {
            let (all, work) = (handles.clone(), work.clone());
            let task: Task<()> = low.spawn(async move {
                let next = Clone::clone(&all.borrow()[(index + 1) % ring]);
                expedite(select(next, work)).await;
                pending().await
            });
            handles.borrow_mut().push(task.shared());
        }
        game.frames(3);
        game.grinder(&game.spawner(), us(100));
        let lender = game.at(Priority::High).spawn(expedite(handles.borrow()[0].clone()));
        assert_eq!(rank(&mut game, &steps), Priority::High, "a ring of {ring}");
        drop(lender);
        assert_eq!(rank(&mut game, &steps), Priority::Low, "a ring of {ring}");
        group.cancel();
        game.frames_until(3, || group.is_empty());
    }
}

#[test]
fn a_task_that_its_awaiter_has_detached_is_no_longer_raised_through_that_awaiter() {
    let mut game = Game::new();
    let (mut work, steps) = background(&game);
    let awaiter = game.at(Priority::Low).spawn(async move {
        assert!(timeout(ms(1), &mut work).await.is_err());
        work.detach();
        pending::<()>().await
    });
    game.frames(4);
    game.grinder(&game.spawner(), us(100));
    let _lender = game.at(Priority::High).spawn(expedite(awaiter));
    assert_eq!(rank(&mut game, &steps), Priority::Low);
}
