use bevy_ecs::entity_disabling::Disabled;

use crate::game::*;

#[derive(EntityEvent, Clone)]
#[entity_event(propagate, auto_propagate)]
struct Hit {
    entity: Entity,
    damage: u32,
}

#[derive(Component)]
struct Stunned;

#[derive(Component)]
struct Burning;

async fn say_hits(world: Loan<World>, target: Entity) -> Result {
    let mut hits = world.events::<Hit>(target)?;
    while let Some(hit) = hits.next().await {
        say(&world, hit.damage);
    }
    say(&world, "ended");
    Ok(())
}

/// An entity, and a script that it does not own that listens to it.
fn watched(game: &mut Game) -> Entity {
    let target = game.spawn_empty().id();
    game.spawn_script(Script::new(), move |world| say_hits(world, target));
    game.run(1);
    target
}

#[test]
fn only_an_event_on_its_entity_gives_a_waiting_task_a_turn() {
    let mut game = Game::new();
    let (entity, other) = (watched(&mut game), game.spawn_empty().id());
    game.trigger(Hit { entity: other, damage: 1 });
    game.run(20);
    assert_eq!(game.tasks()[0].polls(), 1);
    game.command(|commands| commands.trigger(Hit { entity, damage: 2 }));
    assert_eq!(game.run(1), ["2"]);
}

#[test]
fn an_event_interrupts_a_script_in_the_tick_in_which_another_task_triggers_it() {
    let mut game = Game::new();
    let entity = game.spawn_empty().id();
    game.entity_mut(entity).spawn_script(Script::new(), |world, me| async move {
        futures::select_biased! {
            hit = world.next_event::<Hit>(me) => say(&world, hit?.damage),
            () = sleep(ms(1_000)) => say(&world, "rested"),
        }
        Ok(())
    });
    game.spawn_script(Script::new(), move |world| async move {
        world.with(|world| world.trigger(Hit { entity, damage: 9 }));
        Ok(())
    });
    assert_eq!(game.run(1), ["9"]);
}

#[test]
fn an_event_that_propagates_is_heard_once_at_each_entity() {
    let mut game = Game::new();
    let (body, arm) = (watched(&mut game), watched(&mut game));
    game.entity_mut(arm).insert(ChildOf(body));
    game.trigger(Hit { entity: arm, damage: 1 });
    game.trigger(Hit { entity: body, damage: 2 });
    let said = game.run(1);
    assert_eq!((count(&said, "1"), count(&said, "2")), (2, 1));
}

#[test]
fn a_paused_listener_hears_every_event_afterwards_in_order() {
    let mut game = Game::new();
    let entity = game.spawn_empty().spawn_script(Script::new(), say_hits).id();
    game.run(1);
    game.entity_mut(entity).insert(Disabled);
    for damage in 1..=3 {
        game.trigger(Hit { entity, damage });
        assert_eq!(game.run(5), NOTHING);
    }
    game.entity_mut(entity).remove::<Disabled>();
    assert_eq!(game.run(1), ["1", "2", "3"]);
}

#[test]
fn a_stream_outlives_retain_and_ends_with_the_entity_after_its_last_event() {
    let mut game = Game::new();
    let entity = watched(&mut game);
    game.entity_mut(entity).retain::<()>();
    assert!(!game.entity(entity).contains::<OwnsTasks>());
    game.trigger(Hit { entity, damage: 1 });
    game.despawn(entity);
    assert_eq!(game.run(1), ["1", "ended"]);
}

#[test]
fn waiting_on_an_entity_that_despawns_or_has_despawned_is_an_error() {
    let mut game = Game::new();
    let target = game.spawn_empty().id();
    game.spawn_script(Script::new(), move |world| async move {
        for _ in 0..2 {
            say(&world, world.next_event::<Hit>(target).await.is_err_and(|it| it.is_entity()));
        }
        say(&world, world.events::<Hit>(target).is_err_and(|it| it.is_entity()));
        Ok(())
    });
    assert_eq!(game.run(2), NOTHING);
    game.despawn(target);
    assert_eq!(game.run(1), ["true"; 3]);
}

#[test]
fn a_script_waits_for_a_component_to_come_and_go_even_with_the_despawn() {
    let mut game = Game::new();
    let target = game.spawn_empty().id();
    game.spawn_script(Script::new(), move |world| async move {
        let _same_event = world.next_event::<Add<Burning>>(target);
        world.next_event::<Add<Stunned>>(target).await?;
        say(&world, "stunned");
        world.next_event::<Remove<Stunned>>(target).await?;
        say(&world, "no longer");
        Ok(())
    });
    game.run(1);
    game.entity_mut(target).insert(Burning);
    assert_eq!(game.run(1), NOTHING);
    game.entity_mut(target).insert(Stunned);
    assert_eq!(game.run(1), ["stunned"]);
    game.despawn(target);
    assert_eq!(game.run(1), ["no longer"]);
}

#[test]
fn a_wait_that_is_made_at_the_spawn_hears_the_next_command() {
    let mut game = Game::new();
    game.command(|commands| {
        let entity = commands.spawn_empty().id();
        commands.entity(entity).spawn_script(Script::new(), |world, me| {
            let hit = world.next_event::<Hit>(me);
            async move {
                say(&world, hit.await?.damage);
                Ok(())
            }
        });
        commands.trigger(Hit { entity, damage: 4 });
    });
    assert_eq!(game.run(1), ["4"]);
}

#[test]
fn more_waits_add_no_more_observers() {
    let mut game = Game::new();
    let observers = |game: &mut Game| game.query::<&Observer>().iter(game).count();
    watched(&mut game);
    let before = observers(&mut game);
    for _ in 0..10 {
        watched(&mut game);
    }
    assert_eq!(observers(&mut game), before);
}
