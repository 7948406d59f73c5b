//! 5,000 entities, each with a light script. The budget is too large to hold any back.

use std::time::Duration;

use bevy::prelude::*;
use bevy_defer::{AsyncExtension, AsyncWorld};
use framewise_bevy::prelude::{Script, SpawnEntityScript, WorldAccess, framewise};

use crate::{Side, app, cpu_time, median};

const SCRIPTS: usize = 5_000;
const FRAMES: usize = 101;
const HOUR: Duration = Duration::from_secs(3_600);

pub const ROWS: [&str; 3] = [
    "starting 5,000 scripts, with their first frame (ms)",
    "a frame in which each changes a component (ms)",
    "a frame in which all sleep (ms)",
];

#[derive(Component)]
struct Steps(usize);

pub fn run(side: Side) -> [f64; 3] {
    let mut app = app(side, Duration::from_secs(1));
    app.update();
    let world = app.world_mut();
    let entities: Vec<_> = world.spawn_batch((0..SCRIPTS).map(|_| Steps(0))).collect();

    let start = cpu_time(|| {
        entities.iter().for_each(|&entity| start_script(side, app.world_mut(), entity));
        app.update();
    });
    let busy = median([(); FRAMES].map(|()| cpu_time(|| app.update())));
    assert!(entities.iter().all(|&it| app.world().get::<Steps>(it).unwrap().0 == 1 + FRAMES));
    let asleep = median([(); FRAMES].map(|()| cpu_time(|| app.update())));
    [start, busy, asleep]
}

fn start_script(side: Side, world: &mut World, entity: Entity) {
    match side {
        Side::Framewise => {
            world.entity_mut(entity).spawn_script(Script::new(), |world, me| async move {
                for _ in 0..=FRAMES {
                    world.get_mut(me, |steps: &mut Steps| steps.0 += 1)?;
                    framewise::yield_frame().await;
                }
                framewise::sleep(HOUR).await;
                Ok(())
            });
        }
        Side::Defer => {
            world.spawn_task(async move {
                let steps = AsyncWorld.entity(entity).component::<Steps>();
                for _ in 0..=FRAMES {
                    steps.get_mut(|steps| steps.0 += 1)?;
                    AsyncWorld.yield_now().await;
                }
                AsyncWorld.sleep(HOUR).await;
                Ok(())
            });
        }
    }
}
