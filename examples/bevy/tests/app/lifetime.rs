//! What disabling an entity, and removing its components, does to its tasks.

use bevy_ecs::entity_disabling::Disabled;

use crate::game::*;

#[derive(Component)]
struct Body;

fn talker(game: &mut Game) -> Entity {
    game.spawn(Body).spawn_script(Script::new(), |world, _| say_each_frame(world, "on")).id()
}

#[test]
fn disabling_an_entity_pauses_its_tasks_and_their_timers() {
    let mut game = Game::new();
    let guard = game.spawn_empty().id();
    game.entity_mut(guard).spawn_task(|world, _| async move {
        framewise::spawn(say_each_frame(world.clone(), "child")).detach();
        sleep(FRAME * 10).await;
        say(&world, "due");
    });
    game.run(1 + 4);
    game.entity_mut(guard).insert(Disabled);
    assert_eq!(game.run(100), NOTHING);
    game.entity_mut(guard).remove::<Disabled>();
    assert_eq!(game.run(5), ["child"; 5]);
    assert_eq!(count(&game.run(1), "due"), 1);
}

#[test]
fn a_task_that_is_given_to_a_disabled_entity_starts_when_that_is_enabled() {
    let mut game = Game::new();
    let guard = game.spawn(Disabled).id();
    game.entity_mut(guard).spawn_script(Script::new(), |world, _| say_each_frame(world, "on"));
    assert_eq!(game.run(3), NOTHING);
    game.command(|commands| _ = commands.entity(guard).remove::<Disabled>());
    assert_eq!(game.run(1), ["on"]);
}

#[test]
fn a_task_that_disables_its_own_entity_stops_at_its_next_await() {
    let mut game = Game::new();
    let guard = game.spawn_empty().id();
    game.entity_mut(guard).spawn_script(Script::new(), |world, me| async move {
        world.entity_mut(me, |mut me| _ = me.insert(Disabled))?;
        yield_if_needed().await;
        say(&world, "awake");
        Ok(())
    });
    assert_eq!(game.run(3), NOTHING);
    game.entity_mut(guard).remove::<Disabled>();
    assert_eq!(game.run(1), ["awake"]);
}

#[test]
fn tasks_stay_paused_until_every_disabling_component_is_gone() {
    #[derive(Component)]
    struct Prefab;

    let mut game = Game::with(|app| app.world_mut().register_disabling_component::<Prefab>());
    let guard = talker(&mut game);
    game.entity_mut(guard).insert(Prefab);
    assert_eq!(game.run(1), NOTHING);
    game.entity_mut(guard).insert(Disabled).remove::<Prefab>();
    assert_eq!(game.run(1), NOTHING);
    game.entity_mut(guard).insert(Prefab).remove::<(Disabled, Prefab)>();
    assert_eq!(game.run(1), ["on"]);
}

#[test]
fn despawning_a_disabled_entity_drops_its_tasks() {
    let mut game = Game::new();
    let guard = talker(&mut game);
    game.run(1);
    game.entity_mut(guard).insert(Disabled);
    game.despawn(guard);
    assert_eq!(game.run(1), NOTHING);
    assert!(game.tasks().is_empty());
}

#[test]
fn retain_and_clear_leave_tasks_running_until_the_despawn() {
    let removals: [fn(&mut Game, Entity); 5] = [
        |game, entity| _ = game.entity_mut(entity).retain::<Body>(),
        |game, entity| _ = game.entity_mut(entity).retain::<(Body, OwnsTasks)>(),
        |game, entity| _ = game.entity_mut(entity).clear(),
        |game, entity| game.command(|commands| _ = commands.entity(entity).retain::<Body>()),
        |game, entity| game.command(|commands| _ = commands.entity(entity).clear().clear()),
    ];
    for remove in removals {
        let mut game = Game::new();
        let guard = talker(&mut game);
        for _ in 0..2 {
            remove(&mut game, guard);
            assert!(game.entity(guard).contains::<OwnsTasks>());
            assert_eq!(game.run(2), ["on"; 2]);
        }
        game.despawn(guard);
        assert_eq!(game.run(1), NOTHING);
        assert!(game.tasks().is_empty());
    }
}

#[test]
fn a_despawn_that_retain_sets_off_cancels_the_tasks() {
    let mut game = Game::new();
    let guard = talker(&mut game);
    game.add_observer(|removal: On<Remove<Body>>, mut commands: Commands| {
        commands.entity(removal.entity).despawn();
    });
    game.command(|commands| _ = commands.entity(guard).retain::<()>());
    assert_eq!(game.run(1), NOTHING);
    assert!(game.tasks().is_empty());
}

#[test]
fn retain_resumes_tasks_only_if_it_enables_the_entity() {
    let mut game = Game::new();
    let guard = talker(&mut game);
    game.entity_mut(guard).insert(Disabled).retain::<Disabled>();
    assert_eq!(game.run(1), NOTHING);
    game.entity_mut(guard).retain::<()>();
    assert_eq!(game.run(1), ["on"]);
}

#[test]
fn removing_the_mark_by_name_cancels_the_tasks_and_the_entity_can_have_new_ones() {
    let mut game = Game::new();
    let guard = talker(&mut game);
    game.entity_mut(guard).retain::<Body>().remove::<OwnsTasks>();
    assert_eq!(game.run(1), NOTHING);
    assert!(!game.entity_mut(guard).retain::<Body>().contains::<OwnsTasks>());
    game.entity_mut(guard).spawn_script(Script::new(), |world, _| say_each_frame(world, "new"));
    assert_eq!(game.run(1), ["new"]);
}

#[test]
fn a_clone_of_an_entity_has_no_hold_on_its_tasks() {
    let mut game = Game::new();
    let guard = talker(&mut game);
    let twin = game.entity_mut(guard).clone_and_spawn();
    assert!(!game.entity(twin).contains::<OwnsTasks>());
    game.despawn(twin);
    assert_eq!(game.run(1), ["on"]);
}

#[test]
fn despawning_in_bulk_cancels_tasks() {
    let mut game = Game::new();
    for _ in 0..3 {
        talker(&mut game);
    }
    game.despawn_all::<With<Body>>();
    assert_eq!(game.run(1), NOTHING);
    assert!(game.tasks().is_empty());
}
