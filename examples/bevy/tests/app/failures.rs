//! Where failures go, and what survives them.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bevy_ecs::schedule::ScheduleLabel;
use log::{Level, LevelFilter, Metadata, Record};

use crate::game::*;

/// Keeps what each test's own thread logs for framewise.
struct Logger;

thread_local!(static LOGGED: RefCell<Vec<(Level, String)>> = const { RefCell::new(Vec::new()) });

impl log::Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target() == "framewise"
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            LOGGED.with_borrow_mut(|lines| lines.push((record.level(), record.args().to_string())));
        }
    }

    fn flush(&self) {}
}

#[test]
fn errors_and_panics_are_logged_once_by_default() {
    log::set_logger(&Logger).unwrap();
    log::set_max_level(LevelFilter::Error);
    for is_configured in [false, true] {
        let mut app = App::new();
        if is_configured {
            app.configure_executor(|builder| builder.worker_threads(0));
        }
        app.add_plugins((TimePlugin, FramewisePlugin { budget: Duration::MAX }));
        let (world, door) = (app.world_mut(), Script::new().with_name("door"));
        let line = line!() + 1;
        world.spawn_script(door.clone(), |_| async { Err("it is locked".into()) });
        world.spawn_script(door.clone().in_slot("a"), |_| async { Err("it is stuck".into()) });
        world.spawn_script(door, |_| async { panic!("it fell off") });
        (0..3).for_each(|_| app.update());

        let ends = ["failed: it is locked", "failed: it is stuck", "panicked: it fell off"];
        let expected = (line..).zip(ends).map(|(line, end)| {
            (Level::Error, format!("door (spawned at {}:{line}) {end}", file!()))
        });
        assert_eq!(LOGGED.take(), Vec::from_iter(expected));
    }
}

#[test]
fn scripts_go_on_after_a_panic_out_of_a_tick_or_a_phase() {
    let mut app = App::new();
    app.set_error_handler(bevy_ecs::error::ignore)
        .configure_executor(|builder| {
            builder.manual_clock(ManualClock::new()).on_failure(|_, _| panic!("in the hook"))
        })
        .add_plugins((TimePlugin, FramewisePlugin { budget: BUDGET }))
        .init_resource::<Log>();
    let world = app.world_mut();
    world.spawn_script(Script::new(), |world| say_each_frame(world, "alive"));
    world.spawn_script(Script::new(), |_| async { Err("in the tick".into()) });
    world.spawn_script(Script::new(), |world| async move {
        world.post_update().await;
        Err("in a phase".into())
    });
    (0..5).for_each(|_| app.update());
    assert_eq!(app.world().resource::<Log>().take(), ["alive"; 5]);
    assert_eq!(app.world().non_send::<Executor>().tasks().len(), 1);
}

/// The README warns of this, which is Bevy's doing.
#[test]
fn a_panic_through_a_schedule_or_a_cached_system_loses_that_one() {
    #[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
    struct Turn;
    fn brittle() {
        panic!("oops");
    }
    let mut game = Game::with(|app| _ = app.add_systems(Turn, brittle));
    game.spawn_script(Script::new(), |world| async move {
        world.with(|world| world.run_schedule(Turn));
        Ok(())
    });
    game.spawn_script(Script::new(), |world| async move {
        Ok(world.with(|world| world.run_system_cached(brittle))?)
    });
    game.spawn_script(Script::new(), |world| say_each_frame(world, "other"));
    assert_eq!(game.failures_in(2).len(), 2);
    assert_eq!(game.run(0), ["other"; 2]);
    assert!(game.try_run_schedule(Turn).is_err());
    assert!(game.run_system_cached(brittle).is_err());
}

#[test]
fn configuring_the_executor_too_late_names_the_fix() {
    let mut game = Game::new();
    let panic = catch_unwind(AssertUnwindSafe(|| _ = game.app.configure_executor(|it| it)));
    let message = panic.unwrap_err().downcast::<&str>().unwrap();
    assert!(message.contains("before adding `FramewisePlugin`"), "{message}");
}
