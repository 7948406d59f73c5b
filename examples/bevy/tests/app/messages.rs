use bevy_ecs::entity_disabling::Disabled;

use crate::game::*;

#[derive(Message, Clone)]
struct Ping(u32);

fn game() -> Game {
    Game::with(|app| _ = app.add_message::<Ping>())
}

async fn say_next(world: Loan<World>) -> Result {
    let Ping(number) = world.next_message().await?;
    say(&world, number);
    Ok(())
}

async fn say_all(world: Loan<World>) -> Result {
    let mut pings = world.messages()?;
    while let Some(Ping(number)) = pings.next().await {
        say(&world, number);
    }
    Ok(())
}

#[test]
fn a_waiting_task_gets_no_turn_until_its_message_comes() {
    let mut game = game();
    game.spawn_script(Script::new(), say_next);
    game.spawn_script(Script::new(), say_all);
    game.run(50);
    assert!(game.tasks().iter().all(|task| task.polls() == 1));
    game.write_message_batch([Ping(1), Ping(2)]);
    let mut said = game.run(1);
    said.sort();
    assert_eq!(said, ["1", "1", "2"]);
}

#[test]
fn a_message_from_an_earlier_system_arrives_in_the_same_frame() {
    let mut game = game();
    game.spawn_script(Script::new(), say_next);
    game.run(1);
    let write = |mut pings: MessageWriter<Ping>| _ = pings.write(Ping(5));
    game.app.add_systems(Update, write.before(FramewiseTick));
    assert_eq!(game.run(1), ["5"]);
}

#[test]
fn a_wait_hears_what_is_written_after_the_call_and_nothing_before() {
    let mut game = game();
    game.spawn_script(Script::new(), |world| async move {
        // The second round finds the relay there, and behind.
        for (before, after) in [(1, 2), (3, 4)] {
            world.with(|world| world.write_message(Ping(before)));
            let answer = world.next_message::<Ping>();
            world.with(|world| world.write_message(Ping(after)));
            sleep(FRAME * 10).await;
            say(&world, answer.await?.0);
        }
        Ok(())
    });
    assert_eq!(game.run(25), ["2", "4"]);
}

#[test]
fn one_message_reaches_every_listener_though_that_takes_many_frames() {
    let mut game = game();
    for _ in 0..200 {
        game.spawn_script(Script::new(), |world| async move {
            world.next_message::<Ping>().await?;
            work(&world, us(300));
            say(&world, "heard");
            Ok(())
        });
    }
    game.run(1);
    game.write_message(Ping(0));
    let mut heard = 0;
    for _ in 0..40 {
        heard += game.run(1).len();
        assert!(game.elapsed() <= BUDGET, "{:?}", game.elapsed());
    }
    assert_eq!(heard, 200);
}

#[test]
fn a_wait_that_is_made_at_the_spawn_hears_what_comes_before_the_first_step() {
    let mut game = game();
    let late = game.spawn(Disabled).id();
    game.command(|commands| {
        commands.entity(late).spawn_script(Script::new(), |world, _| {
            let ping = world.next_message::<Ping>();
            async move {
                say(&world, ping.await?.0);
                Ok(())
            }
        });
        commands.write_message(Ping(7));
    });
    assert_eq!(game.run(10), NOTHING);
    game.entity_mut(late).remove::<Disabled>();
    assert_eq!(game.run(1), ["7"]);
}

#[test]
fn a_stream_misses_nothing_while_a_run_condition_stops_all_tasks() {
    #[derive(Resource)]
    struct Stopped;

    let mut game = game();
    let running = || FramewiseTick.run_if(not(resource_exists::<Stopped>));
    game.app
        .configure_sets(FixedUpdate, running())
        .configure_sets(Update, running())
        .configure_sets(PostUpdate, running());
    game.spawn_script(Script::new(), say_all);
    game.run(1);
    game.insert_resource(Stopped);
    for number in 0..5 {
        game.write_message(Ping(number));
        assert_eq!(game.run(3), NOTHING);
    }
    game.remove_resource::<Stopped>();
    assert_eq!(game.run(1), ["0", "1", "2", "3", "4"]);
}

#[test]
fn systems_still_read_the_messages_that_tasks_have_heard() {
    let mut game = game();
    game.spawn_script(Script::new(), say_all);
    game.app.add_systems(Last, |mut pings: MessageReader<Ping>, log: Res<Log>| {
        pings.read().for_each(|_| log.push("system"));
    });
    game.run(1);
    game.write_message(Ping(1));
    assert_eq!(game.run(2), ["1", "system"]);
}

#[test]
fn a_message_that_the_app_lacks_is_an_error_that_names_the_fix() {
    let mut game = Game::new();
    game.spawn_script(Script::new(), say_next);
    game.spawn_script(Script::new(), say_all);
    let failures = game.failures_in(1);
    assert_eq!(failures.len(), 2);
    for (_, error) in failures {
        assert!(error.starts_with(file!()), "{error}");
        assert!(
            error.ends_with("`app::messages::Ping`; add it with `App::add_message`"),
            "{error}"
        );
    }
}

#[test]
fn a_loop_that_ignores_such_errors_stops_at_the_budget() {
    let mut game = Game::new();
    game.spawn_script(Script::new(), |world| async move {
        loop {
            _ = world.next_message::<Ping>().await;
            work(&world, us(100));
        }
    });
    game.run(1);
    assert!((us(1_900)..=BUDGET).contains(&game.elapsed()), "{:?}", game.elapsed());
}
