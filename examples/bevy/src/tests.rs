//! The plugin in a real `App`, with both Bevy's clock and the executor's moved by hand.

use std::future::pending;
use std::sync::Arc;

use bevy_time::{TimePlugin, TimeUpdateStrategy};
use framewise::{
    Executor, Loan, ManualClock, sleep, spawn, spawn_blocking, yield_frame, yield_if_needed,
};

use super::*;
use crate::spawn::Tasks;

const FRAME: Duration = Duration::from_millis(100);

#[derive(Resource, Default)]
struct Count(u32);

fn app_on(clock: ManualClock) -> App {
    let mut app = App::new();
    app.insert_non_send(Executor::builder().manual_clock(clock).build())
        .add_plugins((TimePlugin, FramewisePlugin { budget: Duration::from_millis(2) }))
        .insert_resource(TimeUpdateStrategy::ManualDuration(FRAME))
        .init_resource::<Count>();
    // Bevy's first frame has no delta.
    app.update();
    app
}

fn app() -> App {
    app_on(ManualClock::new())
}

fn bump(world: &Loan<World>) {
    world.with(|world| world.resource_mut::<Count>().0 += 1);
}

fn count_after(app: &mut App, frames: u32) -> u32 {
    for _ in 0..frames {
        app.update();
        assert_eq!(app.world().resource::<LastTick>().0.failures, 0);
    }
    app.world().resource::<Count>().0
}

async fn count_frames(world: Loan<World>, _: Entity) {
    loop {
        bump(&world);
        yield_frame().await;
    }
}

async fn count_seconds(world: Loan<World>, _: Entity) {
    loop {
        sleep(Duration::from_secs(1)).await;
        bump(&world);
    }
}

#[test]
fn a_task_changes_the_world_once_a_frame() {
    let mut app = app();
    app.world_mut().spawn_empty().spawn_task(count_frames);
    assert_eq!(count_after(&mut app, 5), 5);
    let report = &app.world().resource::<LastTick>().0;
    assert_eq!(report.frame, 6);
    assert!(report.slowest().unwrap().name().unwrap().ends_with("count_frames"));
}

#[test]
fn a_tick_stops_at_the_budget() {
    let clock = ManualClock::new();
    let mut app = app_on(clock.clone());
    app.world_mut().spawn_empty().spawn_task(|world, _| async move {
        loop {
            clock.advance(Duration::from_micros(300));
            bump(&world);
            yield_if_needed().await;
        }
    });
    assert_eq!(count_after(&mut app, 1), 6);
    app.insert_resource(Budget(Duration::from_millis(1)));
    assert_eq!(count_after(&mut app, 1), 6 + 3);
}

#[test]
fn a_jobs_result_reaches_the_world() {
    let mut app = app();
    app.world_mut().spawn_empty().spawn_task(|world, _| async move {
        let sum = spawn_blocking(|| (1..=10).sum()).await;
        world.with(|world| world.insert_resource(Count(sum)));
    });
    assert_eq!(count_after(&mut app, 1), 55);
}

#[test]
fn timers_follow_the_speed_of_virtual_time() {
    for (speed, frames) in [(1.0, 10), (2.0, 5), (0.5, 20)] {
        let mut app = app();
        app.world_mut().resource_mut::<Time<Virtual>>().set_relative_speed(speed);
        app.world_mut().spawn_empty().spawn_task(count_seconds);
        // The sleep begins in the first of these frames.
        assert_eq!(count_after(&mut app, frames), 0, "early at speed {speed}");
        assert_eq!(count_after(&mut app, 1), 1, "late at speed {speed}");
    }
}

#[test]
fn timers_stand_still_while_virtual_time_is_paused() {
    let mut app = app();
    app.world_mut().spawn_empty().spawn_task(count_seconds);
    assert_eq!(count_after(&mut app, 1 + 4), 0);
    app.world_mut().resource_mut::<Time<Virtual>>().pause();
    assert_eq!(count_after(&mut app, 100), 0);
    app.world_mut().resource_mut::<Time<Virtual>>().unpause();
    assert_eq!(count_after(&mut app, 5), 0);
    assert_eq!(count_after(&mut app, 1), 1);
}

#[test]
fn tasks_still_get_turns_while_virtual_time_is_paused() {
    let mut app = app();
    app.world_mut().resource_mut::<Time<Virtual>>().pause();
    app.world_mut().spawn_empty().spawn_task(count_frames);
    assert_eq!(count_after(&mut app, 3), 3);
}

#[test]
fn despawning_cancels_only_that_entitys_tasks() {
    let mut app = app();
    let world = app.world_mut();
    let doomed = world.spawn_empty().spawn_task(count_frames).spawn_task(count_frames).id();
    world.spawn_empty().spawn_task(count_frames);
    assert_eq!(count_after(&mut app, 1), 3);
    app.world_mut().despawn(doomed);
    assert_eq!(count_after(&mut app, 10), 3 + 10);
}

#[test]
fn despawning_a_parent_drops_its_childs_tasks_and_what_they_spawned() {
    let mut app = app();
    let alive = Arc::new(());
    let held = alive.clone();
    let parent = app.world_mut().spawn_empty().id();
    app.world_mut().spawn(ChildOf(parent)).spawn_task(|_, _| async {
        let inner = async move {
            let _held = held;
            pending::<()>().await;
        };
        spawn(inner).detach();
    });
    app.update();
    assert_eq!(Arc::strong_count(&alive), 2);
    app.world_mut().despawn(parent);
    app.update();
    assert_eq!(Arc::strong_count(&alive), 1);
    assert!(app.world().non_send::<Tasks>().groups.is_empty());
}

#[test]
fn a_task_that_another_despawns_gets_no_turn_later_in_that_tick() {
    let mut app = app();
    let world = app.world_mut();
    let victim = world.spawn_empty().id();
    world.spawn_empty().spawn_task(move |world, _| async move {
        world.with(|world| world.despawn(victim));
    });
    world.entity_mut(victim).spawn_task(count_frames);
    assert_eq!(count_after(&mut app, 3), 0);
}

#[test]
fn a_task_may_start_a_successor_and_despawn_its_own_entity() {
    let mut app = app();
    app.world_mut().spawn_empty().spawn_task(|world, me| async move {
        world.with(|world| {
            world.spawn_empty().spawn_task(count_frames);
            world.despawn(me);
        });
        yield_if_needed().await;
        unreachable!("a cancelled task passes no await");
    });
    assert_eq!(count_after(&mut app, 3), 3);
}

#[test]
fn commands_start_and_cancel_tasks() {
    let mut app = app();
    let script =
        |mut commands: Commands, count: Res<Count>, owner: Query<Entity, With<OwnsTasks>>| {
            if count.0 == 0 {
                commands.spawn_empty().spawn_task(count_frames);
            } else if count.0 == 4 {
                owner.iter().for_each(|entity| commands.entity(entity).despawn());
            }
        };
    app.add_systems(Update, script.before(FramewiseTick));
    assert_eq!(count_after(&mut app, 10), 4);
}

#[test]
fn dropping_the_app_drops_its_tasks() {
    let mut app = app();
    let alive = Arc::new(());
    let held = alive.clone();
    app.world_mut().spawn_empty().spawn_task(|_, _| async move {
        let _held = held;
        pending::<()>().await;
    });
    app.update();
    assert_eq!(Arc::strong_count(&alive), 2);
    drop(app);
    assert_eq!(Arc::strong_count(&alive), 1);
}
