//! What reports and diagnostics say, and what the executor learns about costs.

use bevy_diagnostic::DiagnosticsStore;
use bevy_state::app::StatesPlugin;
use bevy_state::prelude::*;

use crate::game::*;

#[test]
fn every_way_to_spawn_is_reported_at_the_games_line() {
    let mut game = Game::new();
    let slot = |name| Script::new().in_slot(name);
    let first = line!() + 1;
    game.spawn_empty().spawn_task(|_, _| pending());
    game.spawn_empty().spawn_script(Script::new(), |_, _| pending());
    game.spawn_empty().spawn_script(slot("a").in_group::<Real>(), |_, _| pending());
    game.spawn_script(Script::new().with_priority(Priority::Low), |_| pending());
    game.spawn_script(slot("a"), |_| pending());
    game.commands().spawn_empty().spawn_task(|_, _| pending());
    game.commands().spawn_empty().spawn_script(Script::new(), |_, _| pending());
    game.commands().spawn_script(slot("b"), |_| pending());
    game.flush();
    let lines = game.tasks().into_iter().map(|task| task.spawned_at());
    let lines: Vec<_> = lines.map(|at| (at.file(), at.line())).collect();
    assert_eq!(lines, (first..first + 8).map(|line| (file!(), line)).collect::<Vec<_>>());
}

#[test]
fn every_wait_is_reported_at_the_games_line() {
    #[derive(Message, EntityEvent, Clone)]
    struct Ring(Entity);
    #[derive(States, Clone, Debug, PartialEq, Eq, Hash)]
    struct Level(u32);

    let mut game = Game::with(|app| {
        app.add_plugins(StatesPlugin).insert_state(Level(1)).add_message::<Ring>();
    });
    let first = line!() + 4;
    for which in 0..9 {
        game.spawn_empty().spawn_script(Script::new(), move |world, me| async move {
            match which {
                0 => _ = world.next_message::<Ring>().await,
                1 => _ = world.messages::<Ring>()?.next().await,
                2 => _ = world.next_event::<Ring>(me).await,
                3 => _ = world.events::<Ring>(me)?.next().await,
                4 => _ = world.until_state(Level(2)).await,
                5 => _ = world.next_state_change::<Level>().await,
                6 => _ = world.state_changes::<Level>()?.next().await,
                7 => _ = world.fixed_update().await,
                _ => _ = world.post_update().await,
            }
            Ok(())
        });
    }
    game.run_schedule(Update);
    let lines = game.tasks().into_iter().map(|task| task.waiting_at());
    let lines: Vec<_> = lines.map(|at| (at.file(), at.line())).collect();
    assert_eq!(lines, (first..first + 9).map(|line| (file!(), line)).collect::<Vec<_>>());
}

#[test]
fn the_slowest_turn_gives_the_games_spawn_and_await() {
    let mut game = Game::new();
    let line = line!() + 1;
    game.spawn_script(Script::new(), |world| async move {
        world.post_update().await;
        work(&world, ms(3));
        Ok(())
    });
    game.run(1);
    let report = game.resource::<FrameReports>().post_update.clone().unwrap();
    let slowest = report.slowest().unwrap();
    let lines = [slowest.spawned_at(), slowest.resumed_at()].map(|at| (at.file(), at.line()));
    assert_eq!(lines, [(file!(), line), (file!(), line + 1)]);
}

/// One function for both kinds, so that only the game's line tells them apart.
fn task(cost: Duration) -> impl FnOnce(Loan<World>, Entity) -> std::future::Ready<()> + Send {
    move |world, _| {
        work(&world, cost);
        say(&world, cost.as_micros());
        std::future::ready(())
    }
}

async fn script(world: Loan<World>, cost: Duration) -> Result {
    work(&world, cost);
    say(&world, cost.as_micros());
    Ok(())
}

#[test]
fn tasks_from_different_lines_do_not_share_an_estimate() {
    const SMALL: Duration = us(20);
    const LARGE: Duration = us(1_500);
    let ways: [[fn(&mut Commands); 2]; 2] = [
        [
            |commands| _ = commands.spawn_empty().spawn_task(task(SMALL)),
            |commands| _ = commands.spawn_empty().spawn_task(task(LARGE)),
        ],
        [
            |commands| commands.spawn_script(Script::new(), |world| script(world, SMALL)),
            |commands| commands.spawn_script(Script::new(), |world| script(world, LARGE)),
        ],
    ];
    for [small, large] in ways {
        let mut game = Game::new();
        let (mut late, mut said) = (0, Vec::new());
        for frame in 0..300 {
            (0..40).for_each(|_| game.command(small));
            if frame % 10 == 0 {
                game.command(large);
            }
            said.extend(game.run(1));
            late += u32::from(game.elapsed() > BUDGET);
        }
        // A cost has to be seen once.
        assert_eq!(late, 1);
        assert_eq!((count(&said, "20"), count(&said, "1500")), (300 * 40, 30));
    }
}

#[test]
fn diagnostics_have_the_figures_of_the_whole_frame() {
    type Paths = FramewiseDiagnosticsPlugin;

    let mut game = Game::with(|app| _ = app.add_plugins(FramewiseDiagnosticsPlugin));
    game.spawn_script(Script::new(), |world| async move {
        world.fixed_update().await;
        work(&world, us(500));
        Err("fell over".into())
    });
    game.run(1);
    game.spawn_script(Script::new(), |world| script(world, us(1_750)));
    game.spawn_script(Script::new(), grind);
    game.failures_in(1);

    let store = game.resource::<DiagnosticsStore>();
    for (path, value) in [
        (Paths::BUDGET, 2.0),
        (Paths::ELAPSED, 2.25),
        (Paths::OVERRUN, 0.25),
        (Paths::POLLS, 2.0),
        (Paths::DEFERRED, 1.0),
        (Paths::FAILURES, 1.0),
    ] {
        let diagnostic = store.get(&path).unwrap();
        assert_eq!((diagnostic.value(), diagnostic.history_len()), (Some(value), 3), "{path}");
    }
}

#[test]
#[should_panic = "add `FramewisePlugin` too"]
fn diagnostics_without_the_plugin_name_the_fix() {
    App::new().add_plugins(FramewiseDiagnosticsPlugin).finish();
}
