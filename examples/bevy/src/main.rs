//! Two guards patrol without a window. One is hit and flees, one despawns, and the game slows down.

use std::time::Duration;

use bevy_app::ScheduleRunnerPlugin;
use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time, TimePlugin, Virtual};
use framewise::sleep;
use framewise_bevy::prelude::*;

#[derive(Component)]
struct Guard {
    name: &'static str,
    post: u32,
}

#[derive(EntityEvent, Clone)]
struct Hit(Entity);

fn main() -> AppExit {
    App::new()
        // In a game with a window, `DefaultPlugins` stands in for these two.
        .add_plugins((TimePlugin, ScheduleRunnerPlugin::run_loop(Duration::from_secs(1) / 60)))
        .add_plugins(FramewisePlugin { budget: Duration::from_millis(2) })
        .add_systems(Startup, set_up)
        .run()
}

fn set_up(mut commands: Commands) {
    let [north, south] = ["north", "south"].map(|name| {
        commands
            .spawn(Guard { name, post: 0 })
            .spawn_script(Script::new().in_slot("move"), patrol)
            .spawn_script(Script::new().with_priority(Priority::High), flee_when_hit)
            .id()
    });
    let script = Script::new().with_name("director").in_group::<Real>();
    commands.spawn_script(script, move |world| direct(world, north, south));
}

async fn patrol(world: Loan<World>, me: Entity) -> Result {
    loop {
        sleep(Duration::from_millis(300)).await;
        let news = world.get_mut(me, |guard: &mut Guard| {
            guard.post += 1;
            format!("the {} guard reaches post {}", guard.name, guard.post)
        })?;
        say(&world, &news)?;
    }
}

async fn flee_when_hit(world: Loan<World>, me: Entity) -> Result {
    world.next_event::<Hit>(me).await?;
    // The patrol is in the same slot, so it ends here.
    world.entity_mut(me, |mut me| _ = me.spawn_script(Script::new().in_slot("move"), flee))?;
    Ok(())
}

async fn flee(world: Loan<World>, me: Entity) -> Result {
    let name = world.get(me, |guard: &Guard| guard.name)?;
    say(&world, &format!("the {name} guard is hit, and flees"))?;
    for _ in 0..16 {
        world.fixed_update().await; // a game would move the guard here
    }
    say(&world, &format!("the {name} guard is safe after 16 fixed steps"))
}

async fn direct(world: Loan<World>, north: Entity, south: Entity) -> Result {
    sleep(Duration::from_millis(750)).await;
    world.entity_mut(south, |south| south.despawn())?;
    world.resource_mut(|time: &mut Time<Virtual>| time.set_relative_speed(0.5))?;
    say(&world, "the south guard despawns, and time slows to half speed")?;
    sleep(Duration::from_millis(1_250)).await;
    world.with(|world| world.trigger(Hit(north)));
    sleep(Duration::from_secs(1)).await;
    world.with(|world| world.write_message(AppExit::Success));
    Ok(())
}

fn say(world: &Loan<World>, news: &str) -> Result {
    println!("{:.1} s: {news}", world.resource(Time::<Real>::elapsed_secs)?);
    Ok(())
}
