//! An app that updates only when it is asked to. The times of its requests are tested beside the code.

use std::sync::mpsc::{self, Receiver};

use bevy_state::app::{AppExtStates, StatesPlugin};
use bevy_state::state::{NextState, States};
use framewise::spawn_blocking;

use crate::game::*;

/// Its executor has one worker, and a clock that stands still.
pub fn sleepy_app() -> (App, Receiver<()>) {
    let ((wake, requests), mut app) = (mpsc::channel(), App::new());
    app.configure_executor(|builder| builder.manual_clock(ManualClock::new()).worker_threads(1))
        .add_plugins(FramewiseWakePlugin::new(move || _ = wake.send(())))
        .add_plugins((TimePlugin, FramewisePlugin { budget: BUDGET }))
        .init_resource::<Log>();
    (app, requests)
}

/// Updates until no more are asked for, and returns what was said.
pub fn settle(app: &mut App, requests: &Receiver<()>) -> Vec<String> {
    while requests.try_iter().count() > 0 {
        app.update();
    }
    app.world().resource::<Log>().take()
}

#[test]
fn a_job_that_ends_wakes_the_app_which_sleeps_until_then() {
    let (mut app, requests) = sleepy_app();
    app.update();
    for _ in 0..3 {
        let (release, released) = mpsc::channel::<&str>();
        app.world_mut().spawn_script(Script::new(), |world| async move {
            say(&world, spawn_blocking(move || released.recv().unwrap()).await);
            Ok(())
        });
        assert_eq!(settle(&mut app, &requests), NOTHING);
        release.send("found").unwrap();
        requests.recv().unwrap();
        app.update();
        assert_eq!(settle(&mut app, &requests), ["found"]);
    }
}

#[test]
fn a_timer_wakes_the_app() {
    let (mut app, requests) = sleepy_app();
    app.insert_resource(TimeUpdateStrategy::ManualDuration(ms(1)));
    app.world_mut().spawn_script(Script::new(), |world| async move {
        sleep(ms(10)).await;
        say(&world, "rested");
        Ok(())
    });
    app.update();
    for _ in 0..10 {
        requests.recv().unwrap();
        app.update();
    }
    assert_eq!(app.world().resource::<Log>().take(), ["rested"]);
}

#[test]
fn a_state_that_a_script_sets_is_entered_without_any_input() {
    #[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
    struct Playing(bool);

    let (mut app, requests) = sleepy_app();
    app.add_plugins(StatesPlugin).init_state::<Playing>().update();
    app.world_mut().spawn_script(Script::new(), |world| async move {
        world.resource_mut(|next: &mut NextState<Playing>| next.set(Playing(true)))?;
        world.until_state(Playing(true)).await?;
        say(&world, "playing");
        Ok(())
    });
    assert_eq!(settle(&mut app, &requests), ["playing"]);
}

#[test]
fn a_script_that_the_last_system_starts_gets_an_update() {
    let (mut app, requests) = sleepy_app();
    let start = |mut commands: Commands| {
        commands.spawn_script(Script::new(), |world| async move {
            say(&world, "started");
            Ok(())
        });
    };
    app.add_systems(Last, start.run_if(run_once)).update();
    assert_eq!(settle(&mut app, &requests), ["started"]);
}
