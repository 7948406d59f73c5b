//! The adaptive budget.

use framewise::Pacer;

use crate::game::*;

const PERIOD: Duration = ms(7);

/// What the game's own systems cost in a frame.
#[derive(Resource)]
struct Load(Duration);

fn half_the_load(load: Res<Load>, clock: Res<Clock>) {
    clock.0.advance(load.0 / 2);
}

fn paced_game(set_up: impl FnOnce(&mut App)) -> Game {
    let mut game = Game::with(|app| {
        app.insert_resource(AdaptiveBudget(Pacer::new(PERIOD)))
            .insert_resource(Load(ms(2)))
            .add_systems(First, half_the_load)
            .add_systems(Last, half_the_load);
        set_up(app);
    });
    game.spawn_script(Script::new(), grind);
    game
}

#[test]
fn tasks_get_most_of_the_time_that_systems_leave() {
    let mut game = paced_game(|_| {});
    game.spawn_script(Script::new(), |world| async move {
        loop {
            world.post_update().await;
            work(&world, us(200));
        }
    });
    for load in [ms(2), ms(6), ms(3)] {
        game.insert_resource(Load(load));
        game.run(600);
        let spare = PERIOD - load;
        assert!((spare * 2 / 3..=spare).contains(&game.elapsed()), "{:?}", game.elapsed());
    }
}

#[test]
fn the_pacer_hears_each_frames_other_work_but_not_the_startup() {
    let mut game = paced_game(|app| {
        app.add_systems(Startup, |clock: Res<Clock>| clock.0.advance(ms(900)));
    });
    let mut expected = Pacer::new(PERIOD);
    for load in [2, 4, 1, 3].map(ms) {
        game.insert_resource(Load(load));
        game.run(1);
        assert_eq!(game.resource::<Budget>().0, expected.budget());
        expected.record(load);
    }
}

#[test]
fn the_budget_is_the_games_again_once_the_pacer_is_removed() {
    let mut game = paced_game(|_| {});
    game.run(10);
    game.remove_resource::<AdaptiveBudget>();
    game.insert_resource(Budget(us(500)));
    game.run(10);
    assert_eq!(game.elapsed(), us(500));
}
