//! Two guards patrol without a window. One is despawned, and then the game slows down.

use std::time::Duration;

use bevy_app::ScheduleRunnerPlugin;
use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time, TimePlugin, Virtual};
use framewise::{Loan, sleep};
use framewise_bevy::{FramewisePlugin, SpawnTask};

#[derive(Component)]
struct Guard {
    name: &'static str,
    post: u32,
}

fn main() -> AppExit {
    App::new()
        // In a game with a window, `DefaultPlugins` stands in for these two.
        .add_plugins((TimePlugin, ScheduleRunnerPlugin::run_loop(Duration::from_secs(1) / 60)))
        .add_plugins(FramewisePlugin { budget: Duration::from_millis(2) })
        .add_systems(Startup, set_up)
        .run()
}

fn set_up(mut commands: Commands) {
    commands.spawn(Guard { name: "north", post: 0 }).spawn_task(patrol);
    let south = commands.spawn(Guard { name: "south", post: 0 }).spawn_task(patrol).id();
    commands.spawn_empty().spawn_task(move |world, _| direct(world, south));
}

async fn patrol(world: Loan<World>, me: Entity) {
    loop {
        sleep(Duration::from_millis(300)).await;
        world.with(|world| {
            let mut guard = world.get_mut::<Guard>(me).expect("the task ends with its entity");
            guard.post += 1;
            let news = format!("the {} guard reaches post {}", guard.name, guard.post);
            say(world, &news);
        });
    }
}

async fn direct(world: Loan<World>, south: Entity) {
    sleep(Duration::from_millis(750)).await;
    world.with(|world| {
        world.despawn(south);
        world.resource_mut::<Time<Virtual>>().set_relative_speed(0.5);
        say(world, "the south guard despawns, and time slows to half speed");
    });
    sleep(Duration::from_secs(1)).await;
    world.with(|world| world.write_message(AppExit::Success));
}

fn say(world: &World, news: &str) {
    println!("{:.1} s: {news}", world.resource::<Time<Real>>().elapsed_secs());
}
