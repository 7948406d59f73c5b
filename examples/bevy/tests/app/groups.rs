use bevy_ecs::entity_disabling::Disabled;

use crate::game::*;

struct Ai;

fn ai() -> Script {
    Script::new().in_group::<Ai>()
}

async fn beat(world: Loan<World>, text: &str) -> Result {
    loop {
        sleep(FRAME * 5).await;
        say(&world, text);
    }
}

#[test]
fn a_group_pauses_and_cancels_its_scripts_and_no_others_of_their_entities() {
    let mut game = Game::new();
    game.spawn_empty()
        .spawn_script(ai(), |world, _| say_each_frame(world, "think"))
        .spawn_script(Script::new(), |world, _| say_each_frame(world, "blink"));
    game.spawn_script(ai(), |world| say_each_frame(world, "direct"));
    assert_eq!(game.non_send::<TaskGroup<Ai>>().len(), 2);

    game.non_send::<TaskGroup<Ai>>().pause();
    assert_eq!(game.run(2), ["blink"; 2]);
    game.non_send::<TaskGroup<Ai>>().resume();
    assert_eq!(game.run(1).len(), 3);
    game.non_send::<TaskGroup<Ai>>().cancel();
    assert_eq!(game.run(2), ["blink"; 2]);
}

#[test]
fn a_script_in_a_group_still_pauses_and_ends_with_its_entity() {
    let mut game = Game::new();
    let guard = game.spawn_empty().spawn_script(ai(), |world, _| say_each_frame(world, "on")).id();
    game.entity_mut(guard).insert(Disabled);
    game.non_send::<TaskGroup<Ai>>().pause();
    game.non_send::<TaskGroup<Ai>>().resume();
    assert_eq!(game.run(1), NOTHING);
    game.entity_mut(guard).remove::<Disabled>();
    assert_eq!(game.run(1), ["on"]);
    game.despawn(guard);
    assert_eq!(game.run(1), NOTHING);
    assert!(game.non_send::<TaskGroup<Ai>>().is_empty());
}

#[test]
fn removing_a_group_cancels_its_scripts_and_later_ones_get_a_new_group() {
    let mut game = Game::new();
    let guard = game.spawn_empty().spawn_script(ai(), |world, _| say_each_frame(world, "old")).id();
    assert_eq!(game.run(1), ["old"]);
    game.remove_non_send::<TaskGroup<Ai>>();
    game.entity_mut(guard).spawn_script(ai(), |world, _| say_each_frame(world, "new"));
    assert_eq!(game.run(2), ["new"; 2]);
}

#[test]
fn a_group_that_the_game_made_keeps_its_parent_and_its_priority() {
    let mut game = Game::new();
    let level = game.non_send::<Executor>().group();
    let group = level.spawner().with_priority(Priority::Low).group();
    game.insert_non_send(TaskGroup::<Ai>::new(group));
    game.spawn_empty().spawn_script(ai(), |world, _| say_each_frame(world, "on"));
    assert_eq!(game.tasks()[0].priority(), Priority::Low);
    level.pause();
    assert_eq!(game.run(1), NOTHING);
}

#[test]
fn the_scripts_of_many_entities_get_their_groups_share() {
    let mut game = Game::with(|app| _ = app.init_non_send::<TaskGroup<Ai>>());
    game.non_send::<TaskGroup<Ai>>().set_min_share(0.3);
    for _ in 0..50 {
        game.spawn_empty().spawn_script(ai(), |world, _| grind(world));
        game.spawn_script(Script::new().with_priority(Priority::High), grind);
    }
    game.run(100);
    let share = game.non_send::<TaskGroup<Ai>>().busy().div_duration_f64(BUDGET * 100);
    assert!((0.27..0.35).contains(&share), "{share}");
}

#[test]
fn scripts_on_real_time_ignore_the_pause_and_the_speed_of_virtual_time() {
    for (speed, game_beats) in [(None, 0), (Some(5.0), 20)] {
        let mut game = Game::new();
        let mut time = game.resource_mut::<Time<Virtual>>();
        match speed {
            Some(speed) => time.set_relative_speed(speed),
            None => time.pause(),
        }
        let real = Script::new().in_group::<Real>();
        game.spawn_script(real.clone(), |world| beat(world, "menu"));
        game.spawn_empty()
            .spawn_script(real, |world, _| beat(world, "cursor"))
            .spawn_script(Script::new(), |world, _| beat(world, "game"));
        let said = game.run(1 + 20);
        assert_eq!(["menu", "cursor", "game"].map(|text| count(&said, text)), [4, 4, game_beats]);
    }
}
