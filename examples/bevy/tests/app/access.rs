use crate::game::*;

#[derive(Component)]
struct Health(u32);

#[derive(Resource)]
struct Score(u32);

/// Runs `check` as the one step of a script.
fn in_script(game: &mut Game, check: impl FnOnce(&Loan<World>) -> Result + Send + 'static) {
    game.spawn_script(Script::new(), |world| async move {
        check(&world)?;
        say(&world, "checked");
        Ok(())
    });
    assert_eq!(game.run(1), ["checked"]);
}

#[test]
fn a_script_reads_and_writes_components_and_resources() {
    let mut game = Game::new();
    game.insert_resource(Score(10));
    let (hero, other) = (game.spawn(Health(3)).id(), game.spawn_empty().id());
    in_script(&mut game, move |world| {
        let health = world.get(hero, |health: &Health| health.0)?;
        world.resource_mut(|score: &mut Score| score.0 += health)?;
        let score = world.resource(|score: &Score| score.0)?;
        world.get_mut(hero, |health: &mut Health| health.0 = 2 * score)?;
        world.entity_mut(other, |mut other| _ = other.insert(Health(1)))?;
        Ok(())
    });
    assert_eq!(game.resource::<Score>().0, 13);
    assert_eq!([hero, other].map(|entity| game.get::<Health>(entity).unwrap().0), [26, 1]);
}

#[test]
fn systems_see_a_write_as_a_change_and_a_read_as_none() {
    #[derive(Resource, Default)]
    struct Changes(usize, bool);

    let watch =
        |changed: Query<(), Changed<Health>>, score: Res<Score>, mut seen: ResMut<Changes>| {
            *seen = Changes(changed.count(), score.is_changed());
        };
    let mut game = Game::with(|app| {
        app.insert_resource(Score(0)).init_resource::<Changes>().add_systems(Last, watch);
    });
    let hero = game.spawn(Health(3)).id();
    game.run(1);
    in_script(&mut game, move |world| {
        world.get(hero, |_: &Health| ())?;
        Ok(world.resource(|_: &Score| ())?)
    });
    assert!(matches!(game.resource(), Changes(0, false)));
    in_script(&mut game, move |world| {
        world.get_mut(hero, |_: &mut Health| ())?;
        Ok(world.resource_mut(|_: &mut Score| ())?)
    });
    assert!(matches!(game.resource(), Changes(1, true)));
}

#[test]
fn what_is_missing_is_an_error_that_names_it() {
    let mut game = Game::new();
    let (bare, gone) = (game.spawn_empty().id(), game.spawn(Health(1)).id());
    game.despawn(gone);
    in_script(&mut game, move |world| {
        let no_entity = format!("entity {gone} does not exist");
        let no_component = format!("entity {bare} has no `app::access::Health`");
        let no_resource = "there is no resource `app::access::Score`".to_owned();
        for (result, text) in [
            (world.get(gone, |_: &Health| ()), &no_entity),
            (world.get_mut(gone, |_: &mut Health| ()), &no_entity),
            (world.entity_mut(gone, |_| ()), &no_entity),
            (world.get(bare, |_: &Health| ()), &no_component),
            (world.get_mut(bare, |_: &mut Health| ()), &no_component),
            (world.resource(|_: &Score| ()), &no_resource),
            (world.resource_mut(|_: &mut Score| ()), &no_resource),
        ] {
            let error = result.unwrap_err();
            let shown = error.to_string();
            assert!(shown.starts_with(file!()) && shown.ends_with(text), "{shown}");
            assert_eq!(error.is_entity(), *text == no_entity);
        }
        Ok(())
    });
}

#[test]
fn an_error_that_ends_a_script_gives_the_line_that_asked() {
    let mut game = Game::new();
    let line = line!() + 2;
    game.spawn_empty().spawn_script(Script::new(), |world, me| async move {
        world.get(me, |_: &Health| ())?;
        Ok(())
    });
    let (_, error) = &game.failures_in(1)[0];
    assert!(error.starts_with(&format!("{}:{line}: entity", file!())), "{error}");
}

#[test]
fn access_inside_another_is_an_error_that_names_the_fix() {
    let mut game = Game::new();
    in_script(&mut game, |world| {
        let inner = world.resource(|_: &Log| world.resource(|_: &Log| ()))?;
        assert!(inner.unwrap_err().to_string().contains("use one `with`"));
        Ok(())
    });
}

#[test]
fn a_destructor_reaches_the_world_after_a_cancel_and_gets_an_error_as_the_app_ends() {
    struct Probe(Loan<World>, Log);
    impl Drop for Probe {
        fn drop(&mut self) {
            self.1.push(self.0.resource(|_: &Log| ()).is_ok());
        }
    }

    let mut game = Game::new();
    let log = game.resource::<Log>().clone();
    for log in [log.clone(), log.clone()] {
        game.spawn_script(Script::new().in_slot("probe"), |world| async {
            let _probe = Probe(world, log);
            pending().await
        });
        game.failures_in(1);
    }
    drop(game);
    assert_eq!(log.take(), ["true", "false"]);
}
