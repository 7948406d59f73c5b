//! A little work is not frozen behind a lot.

use std::future::pending;

use framewise::{
    Group, Priority, Semaphore, Spawner, Task, expedite, interval, sleep, spawn_blocking,
    yield_frame, yield_if_needed,
};
use futures::StreamExt;

use crate::longest_freeze;
use crate::support::*;
use crate::workers::on_shelf;

#[test]
fn a_script_keeps_running_beside_thousands_of_replies() {
    for wait in ["sleep", "interval", "subscription", "channel"] {
        let ((mut game, shelf), steps) = (on_shelf(), Counter::default());
        let (event, (sender, mut messages)) =
            (framewise::Broadcast::new(), futures::channel::mpsc::unbounded());
        let (mut events, clock, count) = (event.subscribe(), game.clock.clone(), steps.clone());
        let _script = game.spawn(async move {
            let mut beat = interval(PERIOD);
            loop {
                match wait {
                    "sleep" => sleep(ms(10)).await,
                    "interval" => drop(beat.next().await),
                    "subscription" => events.next().await.unwrap(),
                    _ => messages.next().await.unwrap(),
                }
                clock.advance(us(100));
                count.add();
            }
        });
        let tiles = game.group();
        for _ in 0..4_000 {
            let clock = game.clock.clone();
            tiles.spawn_detached(async move {
                spawn_blocking(|| ()).await;
                clock.advance(us(50));
            });
        }
        game.frames(10);
        shelf.take().into_iter().for_each(|job| job());
        let freeze = longest_freeze(&mut game, 107, &steps, || {
            event.emit(());
            sender.unbounded_send(()).unwrap();
        });
        assert!(freeze <= 2 && tiles.is_empty(), "{wait}: {freeze} frames, {} left", tiles.len());
    }
}

#[test]
fn a_script_that_awaits_a_child_keeps_its_frames_beside_too_many_systems_and_grinders() {
    let (mut game, passes) = (with_grinders(100), Counter::default());
    (0..100).for_each(|_| drop(game.per_frame(&game.spawner(), us(50))));
    let count = passes.clone();
    let _script = game.spawn(async move {
        loop {
            yield_frame().await;
            framewise::spawn(async {}).await.unwrap();
            count.add();
        }
    });
    game.frames(20);
    assert_eq!(longest_freeze(&mut game, 50, &passes, || ()), 0);
}

#[test]
fn a_script_on_a_timer_keeps_its_frames_beside_too_many_systems_and_sleepers() {
    let (mut game, passes) = (Game::new(), Counter::default());
    for _ in 0..50 {
        game.per_frame(&game.spawner(), us(400));
        let clock = game.clock.clone();
        let sleeper = async move {
            loop {
                sleep(ms(8)).await;
                clock.advance(us(400));
            }
        };
        game.spawn(sleeper).detach();
    }
    let count = passes.clone();
    let _script = game.spawn(async move {
        loop {
            sleep(ms(8)).await;
            count.add();
        }
    });
    game.frames(20);
    assert!(longest_freeze(&mut game, 50, &passes, || ()) <= 2);
}

#[test]
fn a_script_keeps_its_frames_beside_systems_that_just_fit_and_two_backlogs() {
    let (mut game, passes) = (Game::new(), Counter::default());
    (0..8).for_each(|_| drop(game.per_frame(&game.spawner(), us(220))));
    for _ in 0..200 {
        let (large, small) = (game.clock.clone(), game.clock.clone());
        game.spawn(async move { large.advance(us(380)) }).detach();
        game.spawn(async move { small.advance(us(150)) }).detach();
    }
    let (clock, count) = (game.clock.clone(), passes.clone());
    let _script = game.spawn(async move {
        loop {
            sleep(ms(8)).await;
            clock.advance(us(90));
            count.add();
        }
    });
    game.frames(20);
    assert_eq!(longest_freeze(&mut game, 50, &passes, || ()), 0);
}

#[test]
fn a_new_task_starts_soon_beside_too_many_systems_and_a_backlog_of_new_tasks() {
    let mut game = Game::new();
    (0..20).for_each(|_| drop(game.per_frame(&game.spawner(), us(400))));
    (0..400).for_each(|_| drop(game.grinder(&game.spawner(), us(400))));
    game.frames(10);
    for _ in 0..10 {
        let task = game.spawn(async {});
        game.frames_until(3, || task.is_finished());
    }
}

#[test]
fn a_backlog_from_one_line_keeps_its_order() {
    let (mut game, order) = (Game::new(), Log::default());
    game.per_frame(&game.spawner(), us(30));
    for number in 0..2_000 {
        let (clock, order) = (game.clock.clone(), order.clone());
        let sleeper = async move {
            sleep(ms(100)).await;
            clock.advance(us(50));
            order.push(number);
        };
        game.spawn(sleeper).detach();
    }
    game.frames(70);
    assert_eq!(order.take(), Vec::from_iter(0..2_000));
}

#[test]
fn a_backlog_moves_beside_a_stream_of_small_flows_that_fills_every_frame() {
    let (mut game, done) = (Game::new(), Counter::default());
    for _ in 0..1_000 {
        let (clock, done) = (game.clock.clone(), done.clone());
        game.spawn(async move { (clock.advance(us(50)), done.add()) }).detach();
    }
    game.frames(3);
    done.take();
    for frame in 0..100 {
        for number in 0..21 {
            let (label, clock) =
                (framewise::Label::new(format!("{frame}.{number}")), game.clock.clone());
            game.spawner().with_label(&label).spawn(async move { clock.advance(us(100)) }).detach();
        }
        game.frame();
    }
    assert!(done.get() >= 200, "{done:?}");
}

fn with_grinders(count: usize) -> Game {
    let game = Game::new();
    for seed in 0..count {
        let mut rng = fastrand::Rng::with_seed(seed as u64);
        game.varying_grinder(&game.spawner(), move || us(rng.u64(45..55)));
    }
    game
}

#[test]
fn a_system_that_is_split_into_steps_keeps_its_frames_beside_grinders() {
    for (steps, step) in [(8, 50), (2, 400), (90, 10)] {
        let (mut game, passes) = (with_grinders(100), Counter::default());
        let (clock, count) = (game.clock.clone(), passes.clone());
        let _system = game.spawn(async move {
            loop {
                for _ in 0..steps {
                    clock.advance(us(step));
                    yield_if_needed().await;
                }
                count.add();
                yield_frame().await;
            }
        });
        game.frames(200);
        passes.take();
        game.frames(1_000);
        assert!(passes.get() >= 900, "{steps} of {step}: {passes:?}");
    }
}

#[test]
fn a_new_task_starts_soon_beside_any_number_of_grinders() {
    let mut game = with_grinders(500);
    for _ in 0..30 {
        let clock = game.clock.clone();
        let task = game.spawn(async move { clock.advance(us(100)) });
        game.frames_until(3, || task.is_finished());
        game.frames(4);
    }
}

/// A group of tasks whose destructors take 50 µs each.
fn level(game: &Game) -> Group {
    let level = game.group();
    for _ in 0..2_000 {
        let clock = game.clock.clone();
        let local = OnDrop(move || clock.advance(us(50)));
        level.spawn_detached(async move {
            let _local = local;
            pending().await
        });
    }
    level
}

/// A cutscene whose own task and group of actors each have a destructor.
async fn cutscene(log: Log<&'static str>) {
    let note = |text| {
        let log = log.clone();
        OnDrop(move || log.push(text))
    };
    let (camera, actor, extra, actors) =
        (note("camera"), note("actor"), note("extra"), Spawner::current().group());
    actors.spawn_detached(async move { (pending::<()>().await, actor).0 });
    let _extra = framewise::spawn(async move { (pending::<()>().await, extra).0 });
    (pending::<()>().await, camera).0
}

#[test]
fn a_replacement_waits_for_its_own_slots_destructors_and_not_for_a_levels() {
    for (has_finished, is_owned_by_a_task) in [(false, false), (false, true), (true, false)] {
        let (mut game, log) = (Game::new(), Log::default());
        let mut slot: Option<Task<()>> = Some(match has_finished {
            true => game.spawn(async {}),
            false => game.spawn(cutscene(log.clone())),
        });
        let mut level = Some(level(&game));
        let owned = level.take_if(|_| is_owned_by_a_task);
        let scene = game.spawn(async move { (pending::<()>().await, owned).0 });
        game.frame();
        game.grinder(&game.spawner(), us(50));
        drop((level, scene));
        game.frame();

        let started = log.clone();
        game.spawner().replace(&mut slot, async move { started.push("next") });
        game.frames(3);
        let mut log = log.take();
        assert_eq!(log.pop(), Some("next"), "{has_finished}, {is_owned_by_a_task}");
        log.sort_unstable();
        assert_eq!(log, if has_finished { vec![] } else { vec!["actor", "camera", "extra"] });
        assert!(game.tasks().len() > 1_500);
    }
}

async fn chunk(permits: Semaphore, clock: framewise::ManualClock) {
    let _permit = permits.acquire().await;
    yield_frame().await;
    for _ in 0..40 {
        clock.advance(us(50));
        yield_if_needed().await;
    }
}

#[test]
fn expedite_reaches_those_who_hold_the_permits_for_as_long_as_it_waits() {
    let (mut game, permits) = (Game::new(), Semaphore::new(4));
    let chunks = Vec::from_iter(
        (0..50).map(|_| game.at(Priority::Low).spawn(chunk(permits.clone(), game.clock.clone()))),
    );
    game.frame();
    chunks.into_iter().for_each(Task::detach);
    game.grinder(&game.spawner(), us(50));
    let raised =
        |game: &Game| game.tasks().iter().filter(|it| it.priority() == Priority::High).count();

    let plain = game.at(Priority::High).spawn(chunk(permits.clone(), game.clock.clone()));
    game.frames(2);
    assert_eq!(raised(&game), 1, "a plain await lends nothing");
    drop(plain);

    let urgent = game.at(Priority::High).spawn(expedite(chunk(permits, game.clock.clone())));
    game.frame();
    assert_eq!(raised(&game), 5);
    game.frames_until(20, || urgent.is_finished());
    assert_eq!(raised(&game), 0);
}
