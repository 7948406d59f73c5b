//! Despawning and visiting many entities over several frames.

use bevy_ecs::entity_disabling::Disabled;

use crate::game::*;

/// Its despawn takes 1 µs.
#[derive(Component)]
struct Prop;

#[derive(Component)]
struct Visits(u32);

fn game_with_props() -> Game {
    Game::with(|app| {
        app.add_observer(|_: On<Remove<Prop>>, clock: Res<Clock>| clock.0.advance(us(1)));
    })
}

/// Returns the level and its rooms.
fn level(game: &mut Game, rooms: usize, props: usize) -> (Entity, Vec<Entity>) {
    let level = game.spawn(Prop).id();
    let rooms: Vec<_> = (0..rooms).map(|_| game.spawn((Prop, ChildOf(level))).id()).collect();
    for &room in &rooms {
        (0..props).for_each(|_| _ = game.spawn((Prop, ChildOf(room))));
    }
    (level, rooms)
}

fn props(game: &mut Game) -> usize {
    game.query_filtered::<(), (With<Prop>, Allow<Disabled>)>().iter(game).count()
}

async fn unload(world: Loan<World>, level: Entity) -> Result {
    world.despawn_paced(level).await;
    say(&world, "gone");
    Ok(())
}

/// Runs frames that keep the budget until something is said, and returns how many.
fn frames_until_said(game: &mut Game, mut between: impl FnMut(&mut Game)) -> usize {
    let said = (1..100).find(|_| {
        let said = game.run(1);
        assert!(game.elapsed() <= BUDGET + us(10), "{:?}", game.elapsed());
        between(game);
        !said.is_empty()
    });
    said.expect("it never ended")
}

#[test]
fn a_level_is_despawned_inside_the_budget() {
    let mut game = game_with_props();
    let (level, rooms) = level(&mut game, 20, 999);
    game.entity_mut(rooms[3]).insert(Disabled);
    game.spawn(Prop);
    game.spawn_script(Script::new(), move |world| unload(world, level));
    assert!((11..=12).contains(&frames_until_said(&mut game, |_| {})));
    assert_eq!((props(&mut game), game.tasks().len()), (1, 0));
}

#[test]
fn children_go_before_their_parent_and_the_last_child_first() {
    let mut game = Game::with(|app| {
        app.add_observer(|gone: On<Remove<Name>>, names: Query<&Name>, log: Res<Log>| {
            log.push(names.get(gone.entity).unwrap());
        });
    });
    let name = Name::new;
    let root = (name("root"), children![(name("a"), children![name("a1"), name("a2")]), name("b")]);
    game.spawn(root).spawn_script(Script::new(), unload);
    assert_eq!(game.run(1)[..5], ["b", "a2", "a1", "a", "root"]);
}

#[test]
fn a_branch_that_leaves_is_spared_and_one_that_joins_goes_too() {
    let mut game = game_with_props();
    let (level, rooms) = level(&mut game, 3, 2_999);
    game.spawn_script(Script::new(), move |world| unload(world, level));
    game.run(1);
    let rescued = game.entity_mut(rooms[2]).remove::<ChildOf>().get::<Children>().unwrap().len();
    assert!(rescued < 2_999, "it was at work in that room");
    game.despawn(rooms[0]);
    game.spawn((Prop, ChildOf(rooms[1])));
    frames_until_said(&mut game, |_| {});
    assert_eq!(props(&mut game), rescued + 1);
}

#[test]
fn a_despawn_is_finished_though_its_script_is_not() {
    let mut game = game_with_props();
    let (level, rooms) = level(&mut game, 3, 2_999);
    game.entity_mut(rooms[2]).spawn_script(Script::new(), move |world, _| unload(world, level));
    for _ in 0..6 {
        assert_eq!(game.run(1), NOTHING);
        assert!(game.elapsed() <= BUDGET + us(10));
    }
    assert_eq!((props(&mut game), game.tasks().len()), (0, 0));
}

#[test]
fn an_app_can_be_dropped_in_the_middle_of_a_despawn() {
    let mut game = game_with_props();
    let ((level, _), log) = (level(&mut game, 1, 2_999), game.resource::<Log>().clone());
    game.spawn_script(Script::new(), move |world| async move {
        let _farewell = Farewell::new(&world, "dropped");
        unload(world, level).await
    });
    game.run(1);
    drop(game);
    assert_eq!(log.take(), ["dropped"]);
}

#[test]
fn a_despawn_ends_for_a_root_that_is_gone_or_is_its_own_grandchild() {
    let mut game = game_with_props();
    let ((ring, rooms), gone) = (level(&mut game, 1, 2), game.spawn_empty().id());
    game.entity_mut(ring).insert(ChildOf(rooms[0]));
    game.despawn(gone);
    for root in [gone, ring] {
        game.spawn_script(Script::new(), move |world| unload(world, root));
    }
    assert_eq!(game.run(1), ["gone"; 2]);
    assert_eq!(props(&mut game), 0);
}

async fn visit_items(world: Loan<World>) -> Result {
    let clock = world.resource(|clock: &Clock| clock.0.clone())?;
    let visit = world.query_paced::<&mut Visits, With<Prop>>(|mut visits| {
        clock.advance(us(10));
        visits.0 += 1;
    });
    visit.await;
    say(&world, "done");
    Ok(())
}

async fn visit_entities(world: Loan<World>) -> Result {
    let mut entities = world.entities_paced::<(With<Visits>, With<Prop>)>();
    while let Some(entity) = entities.next().await {
        work(&world, us(10));
        world.get_mut(entity, |visits: &mut Visits| visits.0 += 1)?;
    }
    say(&world, "done");
    Ok(())
}

#[test]
fn a_visit_reaches_each_entity_once_while_others_come_go_and_move() {
    #[derive(Component)]
    struct Moved;

    for by_item in [true, false] {
        let mut game = Game::new();
        let all: Vec<_> = (0..2_000).map(|_| game.spawn((Prop, Visits(0))).id()).collect();
        match by_item {
            true => game.spawn_script(Script::new(), visit_items),
            false => game.spawn_script(Script::new(), visit_entities),
        }
        game.run(1);
        let (stayed, changed) = all.split_at(1_700);
        let mut left_out = changed[100..].to_vec();
        changed[..100].iter().for_each(|&entity| _ = game.despawn(entity));
        changed[100..200].iter().for_each(|&entity| _ = game.entity_mut(entity).remove::<Prop>());
        changed[200..].iter().for_each(|&entity| _ = game.entity_mut(entity).insert(Disabled));
        let mut movers = stayed.iter().step_by(7);
        let frames = frames_until_said(&mut game, |game| {
            movers.by_ref().take(40).for_each(|&entity| _ = game.entity_mut(entity).insert(Moved));
            left_out.push(game.spawn((Prop, Visits(0))).id());
        });

        assert!((8..=9).contains(&frames), "{frames}");
        let visits = |entity: &Entity| game.get::<Visits>(*entity).unwrap().0;
        assert!(stayed.iter().all(|entity| visits(entity) == 1));
        assert!(left_out.iter().all(|entity| visits(entity) == 0));
    }
}

#[test]
fn systems_see_what_a_visit_changes_in_every_frame_of_it() {
    #[derive(Resource, Default)]
    struct Seen(usize);

    let count = |changed: Query<&Visits, Changed<Visits>>, mut seen: ResMut<Seen>| {
        seen.0 += changed.iter().filter(|visits| visits.0 > 0).count();
    };
    let mut game = Game::with(|app| _ = app.init_resource::<Seen>().add_systems(Last, count));
    (0..1_000).for_each(|_| _ = game.spawn((Prop, Visits(0))));
    game.spawn_script(Script::new(), visit_items);
    frames_until_said(&mut game, |_| {});
    assert_eq!(game.resource::<Seen>().0, 1_000);
}
