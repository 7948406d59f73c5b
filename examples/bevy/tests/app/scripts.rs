use bevy_ecs::error::{ResultSeverityExt, Severity};

use crate::game::*;

#[test]
fn scripts_start_from_the_world_and_from_commands_with_or_without_an_entity() {
    let mut game = Game::new();
    let entities = game.entities().count_spawned();
    game.spawn_script(Script::new(), |world| say_each_frame(world, "world"));
    game.command(|commands| {
        commands.spawn_script(Script::new(), |world| say_each_frame(world, "commands"));
    });
    assert_eq!(game.entities().count_spawned(), entities);

    let say_me = |world, me| async move {
        say(&world, me);
        Ok(())
    };
    let first = game.spawn_empty().spawn_script(Script::new(), say_me).id().to_string();
    let second = game.spawn_empty().id();
    game.command(|commands| _ = commands.entity(second).spawn_script(Script::new(), say_me));
    assert_eq!(game.run(1), ["world", "commands", &first, &second.to_string()]);
}

#[test]
fn a_script_starts_others_through_the_lent_world() {
    let mut game = Game::new();
    game.spawn_empty().spawn_script(Script::new(), |world, me| async move {
        world.entity_mut(me, |mut me| {
            me.spawn_script(Script::new(), |world, _| say_each_frame(world, "second"));
        })?;
        Ok(())
    });
    assert_eq!(game.run(2), ["second", "second"]);
}

#[test]
fn a_higher_priority_goes_first() {
    let mut game = Game::new();
    for (priority, text) in [(Priority::Low, "low"), (Priority::High, "high")] {
        let script = Script::new().with_priority(priority);
        game.spawn_empty().spawn_script(script, move |world, _| say_each_frame(world, text));
    }
    game.spawn_script(Script::new(), |world| say_each_frame(world, "normal"));
    assert_eq!(game.run(1), ["high", "normal", "low"]);
}

#[test]
fn a_script_is_named_after_its_function_unless_it_is_given_a_name() {
    let mut game = Game::new();
    game.spawn_script(Script::new(), grind);
    game.spawn_script(Script::new().with_name(format!("chunk {}", 7)), grind);
    let tasks = game.tasks();
    assert_eq!(tasks[0].name(), Some("app::game::grind"));
    assert_eq!(tasks[1].name(), Some("chunk 7"));
}

#[test]
fn a_closure_is_named_after_the_function_that_it_calls_or_stands_in() {
    fn set_up(world: &mut World) {
        world.spawn_script(Script::new(), |world| say_each_frame(world, "text"));
        world.spawn_script(Script::new(), |_| async { pending().await });
        world.spawn_script(Script::new(), |_| pending());
        world.spawn_empty().spawn_task(|_, _| async { pending().await });
    }
    let mut game = Game::new();
    set_up(&mut game);
    let (tasks, here) = (game.tasks(), std::any::type_name_of_val(&set_up));
    let names: Vec<_> = tasks.iter().filter_map(TaskInfo::name).collect();
    assert_eq!(names, ["app::game::say_each_frame", here, here, here]);
}

#[test]
fn an_error_ends_one_script_and_reaches_the_failure_hook_once() {
    for script in [Script::new(), Script::new().in_slot("load")] {
        let mut game = Game::new();
        game.spawn_script(Script::new(), |world| say_each_frame(world, "other"));
        game.spawn_empty().spawn_script(script.with_name("loader"), |_, _| async {
            yield_frame().await;
            Err("no such level".into())
        });
        let failures = game.failures_in(4);
        let [(task, error)] = &failures[..] else { panic!("{failures:?}") };
        assert_eq!((task.name(), &**error), (Some("loader"), "no such level"));
        assert_eq!(game.run(0), ["other"; 4]);
    }
}

#[test]
fn an_error_that_is_to_be_ignored_ends_a_script_quietly() {
    let mut game = Game::new();
    game.spawn_script(Script::new(), |_| async { Err("gone").with_severity(Severity::Ignore) });
    assert!(game.failures_in(1).is_empty());
    assert!(game.tasks().is_empty());
}

#[test]
fn a_panic_ends_one_script_and_leaves_the_world_usable() {
    let mut game = Game::new();
    game.spawn_script(
        Script::new().in_slot("a"),
        |world| async move { world.with(|_| panic!("oops")) },
    );
    game.spawn_script(Script::new(), |world| say_each_frame(world, "other"));
    let failures = game.failures_in(2);
    assert_eq!(failures.iter().map(|(_, error)| error).collect::<Vec<_>>(), ["oops"]);
    assert_eq!(game.run(0), ["other"; 2]);
}

#[test]
fn a_script_never_starts_if_its_entity_despawns_while_it_is_made() {
    let mut game = Game::new();
    game.spawn_empty().spawn_script(Script::new().in_slot("a"), |world, me| {
        world.with(|world| world.despawn(me));
        say_each_frame(world, "ghost")
    });
    assert_eq!(game.run(2), NOTHING);
}

#[test]
fn spawning_without_the_plugin_names_the_line_and_the_fix() {
    let line = line!() + 3;
    let panic = std::panic::catch_unwind(|| {
        let mut world = World::new();
        world.commands().spawn_script(Script::new(), grind);
        world.flush();
    });
    let message = panic.unwrap_err().downcast::<String>().unwrap();
    assert!(message.starts_with(&format!("{}:{line}:", file!())), "{message}");
    assert!(message.contains("add `FramewisePlugin`"), "{message}");
}
