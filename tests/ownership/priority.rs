//! `Task::set_priority`, in each state that a task can be in.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::Duration;

use framewise::Priority::{Critical, High, Low, Normal};
use framewise::{Task, sleep, spawn, yield_frame, yield_if_needed};
use futures::StreamExt;
use futures::future::{FutureExt, LocalBoxFuture};
use futures::stream::FuturesUnordered;

use crate::support::{Counter, Game, Log, ms, us};

type Wait = fn() -> LocalBoxFuture<'static, ()>;

const WAITS: [(&str, Wait); 2] =
    [("a frame", || yield_frame().boxed_local()), ("a timer", || sleep(ms(10)).boxed_local())];

fn spawn_waiters(game: &Game, count: usize, wait: Wait, order: &Log<usize>) -> Vec<Task<()>> {
    let waiter = |n, order: Log<usize>| wait().map(move |()| order.push(n));
    (0..count).map(|n| game.spawn(waiter(n, order.clone()))).collect()
}

#[test]
fn it_reorders_tasks_that_have_not_started() {
    let (mut game, order) = (Game::new(), Log::default());
    let tasks = spawn_waiters(&game, 4, || async {}.boxed_local(), &order);
    tasks[0].set_priority(Low);
    tasks[1].set_priority(Normal);
    tasks[3].set_priority(High);
    game.frame();
    assert_eq!(order.take(), [3, 1, 2, 0]);
}

#[test]
fn it_reorders_tasks_that_wait() {
    for (name, wait) in WAITS {
        let (mut game, order) = (Game::new(), Log::default());
        let tasks = spawn_waiters(&game, 100, wait, &order);
        game.frame();
        tasks[0].set_priority(Low);
        tasks[99].set_priority(High);
        let deadline = game.clock.now() + ms(1);
        game.resume_until(deadline);
        assert_eq!(order.len(), 0, "the change does not end the wait for {name}");

        game.frame();
        let order = order.take();
        assert_eq!((order.len(), order[0], order[99]), (100, 99, 0), "waiting for {name}");
    }
}

#[test]
fn a_waiting_task_made_critical_runs_past_the_deadline() {
    for (name, wait) in WAITS {
        let (mut game, order) = (Game::new(), Log::default());
        let tasks = spawn_waiters(&game, 100, wait, &order);
        game.frame();
        tasks[99].set_priority(Critical);
        game.frame_with(Duration::ZERO);
        assert_eq!(order.take(), [99], "waiting for {name}");
    }
}

#[test]
fn inside_a_futures_unordered_it_holds_from_the_following_wait_on() {
    for (name, wait) in WAITS {
        let (mut game, order) = (Game::new(), Log::default());
        let endless = |n| {
            let order = order.clone();
            let branch = async move {
                loop {
                    wait().await;
                    order.push(n);
                }
            };
            game.spawn(FuturesUnordered::from_iter([branch]).count())
        };
        let tasks: Vec<_> = (0..100).map(endless).collect();
        game.frame();
        tasks[0].set_priority(Low);
        tasks[99].set_priority(Critical);
        game.frame();
        assert_eq!(order.take().len(), 100, "no wait for {name} is lost");

        game.frame();
        let steps = order.take();
        assert_eq!((steps.len(), steps[0], steps[99]), (100, 99, 0), "waiting for {name}");
        game.frame_with(Duration::ZERO);
        assert_eq!(order.take(), [99], "waiting for {name}");
    }
}

#[test]
fn a_task_that_is_no_longer_critical_keeps_the_deadline() {
    for (name, wait) in WAITS {
        let (mut game, order) = (Game::new(), Log::default());
        let tasks = spawn_waiters(&game, 1, wait, &order);
        tasks[0].set_priority(Critical);
        game.frame();
        tasks[0].set_priority(Normal);
        game.frame_with(Duration::ZERO);
        assert_eq!(order.len(), 0, "waiting for {name}");
        game.frame();
        assert_eq!(order.len(), 1, "waiting for {name}");
    }
}

#[test]
fn a_paused_task_stays_paused_and_resumes_at_its_new_priority() {
    let (mut game, order) = (Game::new(), Log::default());
    let level = game.group();
    level.pause();
    let tasks: Vec<_> = (0..3)
        .map(|n| {
            let order = order.clone();
            level.spawner().spawn(async move { order.push(n) })
        })
        .collect();
    game.frame();
    tasks[0].set_priority(Low);
    tasks[2].set_priority(Critical);
    game.frame();
    assert_eq!(order.len(), 0);
    level.resume();
    game.frame();
    assert_eq!(order.take(), [2, 1, 0]);
}

#[test]
fn a_running_task_can_lower_itself() {
    let mut game = Game::new();
    let (own, steps) = (Rc::new(OnceCell::<Task<()>>::new()), Counter::default());
    let (handle, counter, clock) = (Rc::downgrade(&own), steps.clone(), game.clock.clone());
    let task = game.at(High).spawn(async move {
        handle.upgrade().unwrap().get().unwrap().set_priority(Low);
        loop {
            clock.advance(us(10));
            counter.add();
            yield_if_needed().await;
        }
    });
    own.set(task).unwrap();
    let rival = game.grinder(&game.spawner(), us(10));
    game.frame();
    assert!(steps.take() <= 25, "no more than the slice that it had begun");
    rival.take();
    game.frame();
    assert_eq!((steps.get(), rival.get()), (0, 200));
}

#[test]
fn it_revives_neither_a_finished_nor_a_cancelled_task() {
    let (mut game, steps) = (Game::new(), Counter::default());
    let mut finished = game.spawn(async { 7 });
    game.frame();
    let (group, counter) = (game.group(), steps.clone());
    let mut cancelled = group.spawner().spawn(async move { counter.add() });
    group.cancel();
    finished.set_priority(Critical);
    cancelled.set_priority(Critical);
    game.frame();
    assert_eq!(finished.try_take().unwrap().unwrap(), 7);
    assert!(cancelled.try_take().unwrap().unwrap_err().is_cancelled());
    assert_eq!(steps.get(), 0);
}

#[test]
fn a_child_inherits_the_priority_up_to_high() {
    for (parent, child) in [(Critical, High), (High, High), (Low, Low)] {
        let mut game = Game::new();
        game.at(parent).spawn(async { spawn(std::future::pending::<()>()).detach() }).detach();
        game.frame();
        assert_eq!(game.tasks()[0].priority(), child);
    }
}
