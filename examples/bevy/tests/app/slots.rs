use crate::game::*;

fn slot(name: &'static str) -> Script {
    Script::new().in_slot(name)
}

async fn hold_camera(world: Loan<World>, who: &str) -> Result {
    say(&world, format!("{who} takes"));
    let _camera = Farewell::new(&world, format!("{who} gives back"));
    pending().await
}

#[test]
fn a_script_replaces_only_the_one_in_its_owners_slot() {
    let mut game = Game::new();
    let guard = game
        .spawn_empty()
        .spawn_script(slot("move"), |world, _| say_each_frame(world, "patrol"))
        .spawn_script(slot("talk"), |world, _| say_each_frame(world, "hum"))
        .id();
    game.spawn_empty().spawn_script(slot("move"), |world, _| say_each_frame(world, "wander"));
    game.spawn_script(slot("move"), |world| say_each_frame(world, "pan"));
    assert_eq!(game.run(1), ["patrol", "hum", "wander", "pan"]);

    game.command(|commands| {
        commands.entity(guard).spawn_script(slot("move"), |world, _| say_each_frame(world, "flee"));
    });
    let mut said = game.run(1);
    said.sort();
    assert_eq!(said, ["flee", "hum", "pan", "wander"]);
}

#[test]
fn cancelling_a_slot_ends_that_script_alone() {
    let mut game = Game::new();
    let mut guard = game.spawn_empty();
    for name in ["a", "b", "c"] {
        guard.spawn_script(slot(name), move |world, _| say_each_frame(world, name));
    }
    let guard = guard.id();
    for (name, text) in [("a", "x"), ("b", "y"), ("c", "z")] {
        game.spawn_script(slot(name), move |world| say_each_frame(world, text));
    }
    assert_eq!(game.run(1).len(), 6);

    game.entity_mut(guard).cancel_slot("a");
    game.cancel_slot("b");
    assert_eq!(game.run(1), ["b", "c", "x", "z"]);
    game.command(|commands| {
        commands.entity(guard).cancel_slot("b");
        commands.cancel_slot("c");
    });
    assert_eq!(game.run(1), ["c", "x"]);
}

#[test]
fn cancelling_an_empty_slot_or_that_of_a_despawned_entity_does_nothing() {
    let mut game = Game::new();
    game.spawn_script(slot("a"), |world| say_each_frame(world, "on"));
    let gone = game.spawn_empty().spawn_script(slot("a"), |_, _| pending()).id();
    game.command(|commands| {
        commands.entity(gone).despawn();
        commands.entity(gone).cancel_slot("a");
        commands.spawn_empty().cancel_slot("a");
        commands.cancel_slot("b");
    });
    assert_eq!(game.run(1), ["on"]);
}

#[test]
fn a_successor_starts_after_the_destructors_of_all_before_it() {
    for cancel_first in [false, true] {
        let mut game = Game::new();
        game.spawn_script(slot("cutscene"), |world| hold_camera(world, "first"));
        assert_eq!(game.run(1), ["first takes"]);
        if cancel_first {
            game.cancel_slot("cutscene");
        }
        let urgent = slot("cutscene").with_priority(Priority::Critical);
        game.spawn_script(urgent.clone(), |world| hold_camera(world, "second"));
        game.spawn_script(urgent, |world| hold_camera(world, "third"));
        assert_eq!(game.run(2), ["first gives back", "third takes"]);
    }
}

#[test]
fn a_script_may_replace_itself_and_its_late_error_leaves_the_successor_in_the_slot() {
    let mut game = Game::new();
    game.spawn_script(slot("mood"), |world| async move {
        world.with(|world| world.spawn_script(slot("mood"), |world| hold_camera(world, "next")));
        Err("too late to matter".into())
    });
    game.failures_in(2);
    assert_eq!(game.run(0), ["next takes"]);
    game.cancel_slot("mood");
    assert_eq!(game.run(1), ["next gives back"]);
}

#[test]
fn a_slot_can_be_used_again_after_its_script_has_ended_or_failed() {
    let mut game = Game::new();
    game.spawn_script(slot("a"), |_| async { Ok(()) });
    game.run(1);
    game.spawn_script(slot("a"), |_| async { Err("failed".into()) });
    assert_eq!(game.failures_in(1).len(), 1);
    game.spawn_script(slot("a"), |world| say_each_frame(world, "again"));
    assert_eq!(game.run(1), ["again"]);
}
