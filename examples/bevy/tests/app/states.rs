use bevy_ecs::entity_disabling::Disabled;
use bevy_state::app::StatesPlugin;
use bevy_state::prelude::*;

use crate::game::*;

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Mode {
    #[default]
    Menu,
    Loading,
    Playing,
}

#[derive(SubStates, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[source(Mode = Mode::Playing)]
enum Turn {
    #[default]
    Ours,
}

fn game() -> Game {
    Game::with(|app| _ = app.add_plugins(StatesPlugin).init_state::<Mode>().add_sub_state::<Turn>())
}

fn enter(game: &mut Game, mode: Mode) -> Vec<String> {
    game.resource_mut::<NextState<Mode>>().set(mode);
    game.run(1)
}

async fn say_when(world: Loan<World>, state: impl States) -> Result {
    world.until_state(state.clone()).await?;
    say(&world, format!("{state:?}"));
    Ok(())
}

#[test]
fn a_task_gets_no_turn_until_the_frame_that_enters_its_state() {
    let mut game = game();
    game.spawn_script(Script::new(), |world| say_when(world, Mode::Playing));
    game.run(10);
    assert_eq!(enter(&mut game, Mode::Loading), NOTHING);
    assert_eq!(game.tasks()[0].polls(), 1);
    assert_eq!(enter(&mut game, Mode::Playing), ["Playing"]);
}

#[test]
fn a_state_that_holds_already_ends_the_wait_and_one_that_has_passed_does_not() {
    let mut game = game();
    enter(&mut game, Mode::Loading);
    game.spawn_script(Script::new(), |world| say_when(world, Mode::Loading));
    game.spawn_script(Script::new(), |world| say_when(world, Mode::Menu));
    assert_eq!(game.run(3), ["Loading"]);
}

#[test]
fn a_loop_around_a_state_that_holds_stops_at_the_budget() {
    let mut game = game();
    game.spawn_script(Script::new(), |world| async move {
        loop {
            world.until_state(Mode::Menu).await?;
            work(&world, us(100));
        }
    });
    game.run(1);
    assert!((us(1_900)..=BUDGET).contains(&game.elapsed()), "{:?}", game.elapsed());
}

#[test]
fn a_task_that_runs_late_does_not_miss_a_state_of_one_frame() {
    let mut game = game();
    let late = game.spawn_empty().id();
    game.entity_mut(late).spawn_script(Script::new(), |world, _| say_when(world, Mode::Loading));
    game.run(1);
    game.entity_mut(late).insert(Disabled);
    enter(&mut game, Mode::Loading);
    enter(&mut game, Mode::Playing);
    assert_eq!(game.run(10), NOTHING);
    game.entity_mut(late).remove::<Disabled>();
    assert_eq!(game.run(1), ["Loading"]);
}

#[test]
fn changes_come_in_order_and_setting_the_same_value_is_none() {
    let mut game = game();
    game.spawn_script(Script::new(), |world| async move {
        let first = world.next_state_change::<Mode>().await?;
        say(&world, format!("first {:?}", first.entered));
        let mut changes = world.state_changes::<Mode>()?;
        sleep(FRAME * 10).await;
        while let Some(change) = changes.next().await {
            say(&world, format!("{:?} to {:?}", change.exited.unwrap(), change.entered.unwrap()));
        }
        Ok(())
    });
    game.run(1);
    assert_eq!(enter(&mut game, Mode::Menu), NOTHING);
    assert_eq!(enter(&mut game, Mode::Loading), ["first Some(Loading)"]);
    for mode in [Mode::Playing, Mode::Playing, Mode::Menu] {
        enter(&mut game, mode);
    }
    assert_eq!(game.run(10), ["Loading to Playing", "Playing to Menu"]);
}

#[test]
fn a_task_waits_for_a_sub_state_that_does_not_exist_yet() {
    let mut game = game();
    game.spawn_script(Script::new(), |world| say_when(world, Turn::Ours));
    assert_eq!(game.run(2), NOTHING);
    assert_eq!(enter(&mut game, Mode::Playing), ["Ours"]);
}

#[test]
fn a_script_on_an_entity_of_a_state_ends_with_that_state() {
    let mut game = game();
    game.spawn(DespawnOnExit(Mode::Menu))
        .spawn_script(Script::new(), |world, _| say_each_frame(world, "menu"));
    assert_eq!(game.run(1), ["menu"]);
    assert_eq!(enter(&mut game, Mode::Playing), NOTHING);
}

#[test]
fn a_state_that_the_app_lacks_is_an_error_that_names_the_fix() {
    let mut game = Game::new();
    game.spawn_script(Script::new(), |world| say_when(world, Mode::Menu));
    let (_, error) = &game.failures_in(1)[0];
    assert!(error.ends_with("`app::states::Mode`; add it with `App::init_state`"), "{error}");
}
