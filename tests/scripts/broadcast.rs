//! Every listener of a `Broadcast` hears every value, inside the budget.

use std::panic::AssertUnwindSafe;
use std::rc::Rc;

use framewise::{Broadcast, Priority, Task, yield_frame};
use futures::{FutureExt, StreamExt, select};

use crate::heap::heap;
use crate::support::*;

#[test]
fn one_emit_reaches_every_listener_without_making_a_frame_late() {
    for (listeners, cost) in [(500_usize, 300), (5_000, 10), (40, 1_500)] {
        let (mut game, door, heard) = (Game::new(), Broadcast::new(), Log::default());
        for _ in 0..listeners {
            let (opened, clock, heard) = (door.wait(), game.clock.clone(), heard.clone());
            let script = async move {
                heard.push(opened.await);
                clock.advance(us(cost));
            };
            game.spawn(script).detach();
        }
        game.frame();
        door.emit("open");
        assert_eq!(heard.len(), 0);
        let reports = game.frames(listeners.div_ceil(2_000 / cost as usize) + 1);
        assert_eq!(heard.take(), vec![Some("open"); listeners]);
        assert_eq!(late(&reports), 0.0, "{listeners} of {cost}");
    }
}

#[test]
fn a_wait_gives_the_first_value_after_the_call_however_late_it_is_polled() {
    let (mut game, events) = (Game::new(), Broadcast::default());
    events.emit(0);
    let first = events.wait();
    events.emit(1);
    let second = events.clone().wait();
    (2..100).for_each(|value| events.emit(value));
    assert_eq!(game.block_on(async { (second.await, first.await) }), (Some(2), Some(1)));
}

#[test]
fn slow_paused_and_starved_subscribers_miss_nothing() {
    let (mut game, events) = (Game::new(), Broadcast::new());
    let paused = game.group();
    paused.pause();
    events.emit(-1);
    let load = game.group();
    game.grinder(&load.spawner(), us(100));
    let mut tasks =
        [game.at(Priority::High), game.at(Priority::Low), paused.spawner()].map(|spawner| {
            let clock = game.clock.clone();
            spawner.spawn(
                events.subscribe().inspect(move |_| clock.advance(us(300))).collect::<Vec<_>>(),
            )
        });
    let mut reports = Vec::new();
    for value in 0..200 {
        events.emit(value);
        if value % 10 == 0 {
            reports.push(game.frame());
        }
    }
    drop((events, load));
    paused.resume();
    reports.extend(game.frames(100));
    for task in &mut tasks {
        assert_eq!(task.try_take().unwrap().unwrap(), Vec::from_iter(0..200));
    }
    assert!(late(&reports) <= 0.01, "a backlog is not read in one step");
}

#[test]
fn a_system_drains_all_of_a_frames_values_though_they_outlast_its_slice() {
    let (mut game, events, heard) = (Game::new(), Broadcast::new(), Log::default());
    let (mut hits, clock, log) = (events.subscribe(), game.clock.clone(), heard.clone());
    let _system = game.spawn(async move {
        loop {
            while let Some(hit) = hits.try_recv() {
                clock.advance(us(40));
                log.push(hit);
            }
            yield_frame().await;
        }
    });
    for _ in 0..100 {
        (0..10).for_each(|hit| events.emit(hit));
        game.frame();
        assert_eq!(heard.take(), Vec::from_iter(0..10));
    }
}

#[test]
fn try_recv_and_next_read_one_sequence() {
    let (mut game, events) = (Game::new(), Broadcast::new());
    let (mut values, clock) = (events.subscribe(), game.clock.clone());
    assert_eq!(values.try_recv(), None);
    let mut task = game.spawn(async move {
        assert_eq!(values.next().now_or_never(), None, "there is no value yet");
        (1..=4).for_each(|value| events.emit(value));
        let first = values.try_recv();
        clock.advance(BUDGET);
        assert_eq!(values.next().now_or_never(), None, "there is no time left");
        let second = values.try_recv();
        drop(events);
        let rest = [values.next().await, values.try_recv(), values.try_recv(), values.next().await];
        ([first, second], rest, values.try_recv())
    });
    game.frames(3);
    let expected = ([Some(1), Some(2)], [Some(3), Some(4), None, None], None);
    assert_eq!(task.try_take().unwrap().unwrap(), expected);
}

#[test]
fn listeners_are_woken_by_priority() {
    let (mut game, alarm, order) = (Game::new(), Broadcast::new(), Log::default());
    for priority in [Priority::Low; 2_000].into_iter().chain([Priority::High, Priority::Critical]) {
        let (clock, order) = (game.clock.clone(), order.clone());
        let react = alarm.wait().map(move |_| {
            clock.advance(us(100));
            order.push(priority);
        });
        game.at(priority).spawn(react).detach();
        game.frame();
    }
    alarm.emit(());
    game.frame();
    assert_eq!(order.take()[..3], [Priority::Critical, Priority::High, Priority::Low]);
}

#[test]
fn listeners_end_only_when_the_last_handle_is_gone() {
    let (mut game, events) = (Game::new(), Broadcast::new());
    let (copy, mut all) = (events.clone(), game.spawn(events.subscribe().collect::<Vec<_>>()));
    events.emit(1);
    let mut next = game.spawn(events.wait());
    drop(events);
    game.frames(2);
    assert!(!all.is_finished() && !next.is_finished());
    drop(copy);
    game.frame();
    assert_eq!(all.try_take().unwrap().unwrap(), [1]);
    assert_eq!(next.try_take().unwrap().unwrap(), None);
}

#[test]
fn a_listener_may_emit_to_itself_for_ever_and_frames_still_end() {
    let (mut game, echo, heard) = (Game::new(), Broadcast::new(), Counter::default());
    let (mut echoes, clock, count) = (echo.subscribe(), game.clock.clone(), heard.clone());
    echo.emit(0);
    let _task = game.spawn(async move {
        while let Some(value) = echoes.next().await {
            assert_eq!(value, count.get());
            clock.advance(us(100));
            count.add();
            echo.emit(value + 1);
        }
    });
    assert_eq!(late(&game.frames(10)), 0.0);
    assert_eq!(heard.get(), 200);
}

#[test]
fn an_emit_between_ticks_shows_in_next_tick() {
    let (mut game, door) = (Game::new(), Broadcast::new());
    let _task = game.spawn(door.wait());
    game.frame();
    assert_eq!(game.next_tick(), None);
    door.emit(());
    assert!(game.next_tick().is_some_and(|at| at <= game.clock.now()));
}

#[test]
fn a_value_is_freed_when_its_last_listener_has_passed_it() {
    let (mut game, events, value) = (Game::new(), Broadcast::new(), Rc::new(()));
    events.emit(value.clone());
    assert_eq!(Rc::strong_count(&value), 1);

    let (mut first, mut second, unread) = (events.subscribe(), events.subscribe(), events.wait());
    events.emit(value.clone());
    assert!(game.block_on(first.next()).is_some());
    drop(unread);
    assert_eq!(Rc::strong_count(&value), 2);
    assert!(game.block_on(second.next()).is_some());
    assert_eq!(Rc::strong_count(&value), 1);
}

#[test]
fn a_values_destructor_may_use_the_broadcast() {
    let (mut game, dropped) = (Game::new(), Counter::default());
    let events = Broadcast::<Option<Rc<OnDrop<Box<dyn FnMut()>>>>>::new();
    let (copy, count) = (events.clone(), dropped.clone());
    let mut listener = events.subscribe();
    events.emit(Some(Rc::new(OnDrop(Box::new(move || {
        copy.emit(None);
        count.add();
    })))));
    assert!(game.block_on(listener.next()).unwrap().is_some());
    assert!(game.block_on(listener.next()).unwrap().is_none());
    assert_eq!(dropped.get(), 1);
}

#[test]
fn a_value_whose_clone_panics_is_skipped_by_that_listener_alone() {
    struct Brittle(u32);
    impl Clone for Brittle {
        fn clone(&self) -> Self {
            assert_ne!(self.0, 2, "this one cannot be cloned");
            Self(self.0)
        }
    }
    let (mut game, events) = (Game::new(), Broadcast::new());
    let listeners = [events.subscribe(), events.subscribe()];
    (1..=3).for_each(|value| events.emit(Brittle(value)));
    let heard = listeners.map(|mut listener| {
        [(); 3].map(|()| {
            let read = AssertUnwindSafe(listener.next()).catch_unwind();
            game.block_on(read).ok().map(|value| value.unwrap().0)
        })
    });
    // The last listener takes each value without a clone.
    assert_eq!(heard, [[Some(1), None, Some(3)], [Some(1), Some(2), Some(3)]]);
}

#[test]
fn a_subscriber_that_is_a_million_values_behind_can_be_dropped() {
    for outlives_the_handle in [false, true] {
        let (mut game, events, value) = (Game::new(), Broadcast::new(), Rc::new(()));
        let group = game.group();
        let task: Task<usize> = group.spawner().spawn(events.subscribe().count());
        game.frame();
        group.pause();
        let before = heap().bytes;
        (0..1_000_000).for_each(|_| events.emit(value.clone()));
        game.frame();
        let _events = (!outlives_the_handle).then_some(events);
        drop(task);
        game.frames(2);
        assert_eq!(Rc::strong_count(&value), 1);
        assert!(heap().bytes - before < 100_000, "{} bytes are left", heap().bytes - before);
    }
}

#[test]
fn memory_stays_flat_with_no_listeners_or_with_ones_that_keep_up_or_give_up() {
    let (mut game, heard) = (Game::new(), Counter::default());
    let [unheard, busy, silent] = [(); 3].map(|()| Broadcast::<u64>::new());
    let count = heard.clone();
    let _reader = game.spawn(busy.subscribe().map(move |_| count.add()).count());
    let _impatient = game.spawn(async move {
        loop {
            select! { _ = silent.wait() => unreachable!(), () = yield_frame() => {} }
        }
    });
    let mut play = |frames| {
        for _ in 0..frames {
            (0..50).for_each(|value| unheard.emit(value));
            busy.emit(0);
            game.frame();
        }
        heap().bytes
    };
    let (before, after) = (play(1_000), play(10_000));
    assert!(after - before < 10_000, "it grew by {} bytes", after - before);
    assert_eq!(heard.get(), 11_000);
}
