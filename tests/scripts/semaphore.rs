//! A `Semaphore` admits by priority, then in order, and loses no permit.

use std::cell::Cell;
use std::rc::Rc;

use framewise::{Priority, Semaphore, Spawner, Task, spawn_blocking, timeout, yield_frame};
use futures::FutureExt;

use crate::support::*;

/// Spawns a task that logs `name` when it is admitted, and gives its permit back at once.
fn visitor<T: 'static>(spawner: &Spawner, door: &Semaphore, log: &Log<T>, name: T) -> Task<()> {
    let log = log.clone();
    spawner.spawn(door.acquire().map(move |_permit| log.push(name)))
}

#[test]
fn no_more_meshes_wait_than_there_are_permits_and_a_raised_chunk_jumps_the_queue() {
    for (chunks, permits) in [(2_000, 24), (300, 1), (300, 100)] {
        let (mut game, meshes, admitted) = (Game::new(), Semaphore::new(permits), Log::default());
        let (waiting, most) = (Rc::new(Cell::new(0)), Rc::new(Cell::new(0)));
        let tasks = Vec::from_iter((0..chunks).map(|chunk| {
            let (clock, meshes, admitted) = (game.clock.clone(), meshes.clone(), admitted.clone());
            let (waiting, most) = (waiting.clone(), most.clone());
            game.at(Priority::Low).spawn(async move {
                let _permit = meshes.acquire().await;
                admitted.push(chunk);
                spawn_blocking(|| ()).await;
                waiting.set(waiting.get() + 1);
                most.set(most.get().max(waiting.get()));
                yield_frame().await;
                clock.advance(us(200));
                waiting.set(waiting.get() - 1);
            })
        }));
        let mut reports = game.frames(5);
        let before = admitted.take();
        assert_eq!(before, Vec::from_iter(0..before.len()));

        // Permits that were handed out before the player turned are not taken back.
        let on_their_way = permits - waiting.get();
        tasks[chunks - 1].set_priority(Priority::High);
        reports.extend(game.frames(3));
        let place = admitted.take().iter().position(|&chunk| chunk == chunks - 1);
        assert!(place.is_some_and(|place| place <= on_their_way), "{permits} permits: {place:?}");

        game.frames_until(chunks, || tasks.iter().all(Task::is_finished));
        assert_eq!((most.get(), meshes.available(), late(&reports)), (permits, permits, 0.0));
    }
}

#[test]
fn waiters_are_admitted_by_their_priority_at_that_moment_and_then_in_order() {
    use Priority::*;
    let (mut game, door, order) = (Game::new(), Semaphore::new(1), Log::default());
    let permit = door.try_acquire().unwrap();
    let priorities = [Low, Normal, High, Normal, High, Low, Critical].into_iter().enumerate();
    let tasks = Vec::from_iter(priorities.map(|(index, priority)| {
        let task = visitor(&game.at(priority), &door, &order, index);
        game.frame();
        task
    }));
    tasks[5].set_priority(High);
    tasks[2].set_priority(Low);
    drop(permit);
    game.frame();
    assert_eq!(order.take(), [6, 4, 5, 1, 3, 0, 2]);
}

#[test]
fn a_task_that_asks_again_at_once_goes_behind_those_that_wait() {
    let (mut game, door, order) = (Game::new(), Semaphore::new(1), Log::default());
    for name in ['a', 'b', 'c'] {
        let (door, order) = (door.clone(), order.clone());
        let script = async move {
            for _ in 0..3 {
                let _permit = door.acquire().await;
                order.push(name);
                yield_frame().await;
            }
        };
        game.spawn(script).detach();
    }
    game.frames(10);
    assert_eq!(String::from_iter(order.take()), "abcabcabc");
}

#[test]
fn a_paused_waiter_is_passed_over_and_admitted_after_its_pause() {
    for pause_after_release in [false, true] {
        let (mut game, door, order) = (Game::new(), Semaphore::new(1), Log::default());
        let (group, mut permit) = (game.group(), door.try_acquire());
        let _first =
            visitor(&group.spawner().with_priority(Priority::High), &door, &order, "paused");
        let _second = visitor(&game.spawner(), &door, &order, "other");
        game.frame();
        permit.take_if(|_| pause_after_release);
        group.pause();
        drop(permit);
        game.frames(2);
        assert_eq!((order.take(), door.available()), (vec!["other"], 1), "{pause_after_release}");
        group.resume();
        game.frame();
        assert_eq!((order.take(), door.available()), (vec!["paused"], 1), "{pause_after_release}");
    }
}

#[test]
fn no_permit_is_set_aside_for_a_paused_waiter() {
    for pause_parent in [false, true] {
        let (mut game, door, order) = (Game::new(), Semaphore::new(1), Log::default());
        let (parent, permit) = (game.group(), door.try_acquire());
        let group = parent.spawner().group();
        let _waiter = visitor(&group.spawner(), &door, &order, "paused");
        game.frame();
        if pause_parent { &parent } else { &group }.pause();
        drop(permit);
        assert_eq!(door.available(), 1, "{pause_parent}");
    }
}

#[test]
fn a_waiter_that_is_cancelled_before_or_after_its_turn_came_loses_no_permit() {
    for cancel_after_release in [false, true] {
        let (mut game, door, order) = (Game::new(), Semaphore::new(1), Log::default());
        let (group, mut permit) = (game.group(), door.try_acquire());
        let first = visitor(&game.spawner(), &door, &order, "by its handle");
        let _second = visitor(&group.spawner(), &door, &order, "by its group");
        let _third = visitor(&game.spawner(), &door, &order, "admitted");
        game.frame();
        permit.take_if(|_| cancel_after_release);
        drop((first, group, permit));
        game.frame();
        assert_eq!((order.take(), door.available()), (vec!["admitted"], 1));
    }
}

#[test]
fn a_wait_that_times_out_and_a_holder_that_panics_lose_no_permit() {
    let (mut game, door) = (Game::new(), Semaphore::new(1));
    let acquire = door.acquire();
    let _holder = game.spawn(async move {
        let _permit = acquire.await;
        framewise::sleep(PERIOD * 5).await;
        panic!("out of memory");
    });
    let mut impatient = game.spawn(timeout(PERIOD * 2, door.acquire()));
    game.frames(4);
    assert!(impatient.try_take().unwrap().unwrap().is_err());
    assert_eq!(door.available(), 0);
    game.frames(4);
    assert_eq!((door.available(), game.failures.len()), (1, 1));
}

#[test]
fn permits_are_counted_and_may_outlive_the_executor_and_the_handle() {
    assert!(Semaphore::new(0).try_acquire().is_none());
    assert_eq!(Semaphore::new(usize::MAX).available(), usize::MAX);
    let (mut game, door) = (Game::new(), Semaphore::new(2));
    let (first, second) = (door.try_acquire().unwrap(), game.block_on(door.clone().acquire()));
    assert!(door.available() == 0 && door.try_acquire().is_none());
    game.spawn(door.acquire()).detach();
    game.frame();
    drop((game, first));
    assert_eq!(door.available(), 1);
    drop((door, second));
}

#[test]
fn acquiring_a_free_permit_still_checks_the_budget() {
    let (mut game, door, steps) = (Game::new(), Semaphore::new(5), Counter::default());
    let (clock, count) = (game.clock.clone(), steps.clone());
    let _task = game.spawn(async move {
        for _ in 0..1_000 {
            let _permit = door.acquire().await;
            clock.advance(us(100));
            count.add();
        }
    });
    assert_eq!((late(&game.frames(10)), steps.get()), (0.0, 200));
}

#[test]
fn a_permit_that_comes_back_between_ticks_shows_in_next_tick() {
    let (mut game, door) = (Game::new(), Semaphore::new(1));
    let (permit, _task) = (door.try_acquire(), game.spawn(door.acquire()));
    game.frame();
    assert_eq!(game.next_tick(), None);
    drop(permit);
    assert!(game.next_tick().is_some_and(|at| at <= game.clock.now()));
}

#[test]
fn a_task_that_pauses_itself_while_it_waits_is_admitted_after_the_pause() {
    let (mut game, door) = (Game::new(), Semaphore::new(1));
    let group = Rc::new(game.group());
    let own = group.clone();
    let task = group.spawner().spawn(async move {
        let mut acquire = door.acquire();
        own.pause();
        // The second poll finds it queued, as when a combinator polls again in one turn.
        assert!(futures::poll!(&mut acquire).is_pending());
        drop(acquire.await);
    });
    game.frame();
    group.resume();
    game.frames_until(3, || task.is_finished());
}

#[test]
fn a_waiter_that_is_polled_first_does_not_take_the_permit_of_one_ahead_of_it() {
    let (mut game, semaphore) = (Game::new(), Semaphore::new(1));
    let mut task = game.spawn(async move {
        let held = semaphore.acquire().await;
        let (mut ahead, mut behind) = (semaphore.acquire(), semaphore.acquire());
        assert!(
            futures::poll!(&mut ahead).is_pending() && futures::poll!(&mut behind).is_pending()
        );
        drop(held);
        (futures::poll!(&mut behind).is_ready(), futures::poll!(&mut ahead).is_ready())
    });
    game.frame();
    assert_eq!(task.try_take().unwrap().unwrap(), (false, true));
}
