//! A Bevy plugin that runs framewise tasks once a frame, with `&mut World` lent to them.

use std::any::type_name;
use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_time::{Time, Virtual};
use framewise::{Executor, FrameReport, Group, Loan, Spawner};

/// Ticks the executor in `Update`. It needs Bevy's `TimePlugin`.
///
/// To choose the executor's settings, give one to `App::insert_non_send` before adding this.
pub struct FramewisePlugin {
    /// How long tasks may run in each frame.
    pub budget: Duration,
}

/// The set that holds the tick, for ordering systems around it.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct FramewiseTick;

/// How long tasks may run in each frame. A system may change it.
#[derive(Resource)]
pub struct Budget(pub Duration);

/// What the latest tick did.
#[derive(Resource, Default)]
pub struct LastTick(pub FrameReport);

/// Kept apart from the executor, which is out of the world while it ticks, so that a task can start
/// tasks and despawn entities too.
struct Tasks {
    spawner: Spawner,
    world: Loan<World>,
    groups: EntityHashMap<Group>,
}

impl Plugin for FramewisePlugin {
    fn build(&self, app: &mut App) {
        app.init_non_send::<Executor>();
        let spawner = app.world().non_send::<Executor>().spawner();
        app.insert_non_send(Tasks { spawner, world: Loan::new(), groups: EntityHashMap::new() })
            .insert_resource(Budget(self.budget))
            .init_resource::<LastTick>()
            .add_systems(Update, tick.in_set(FramewiseTick));
    }
}

fn tick(world: &mut World) {
    let mut executor = world.remove_non_send::<Executor>().expect("the plugin inserts an executor");
    // Virtual time has Bevy's pause, speed and cap in it already.
    executor.set_frame_delta(Some(world.resource::<Time<Virtual>>().delta()));
    let budget = world.resource::<Budget>().0;
    let loan = world.non_send::<Tasks>().world.clone();
    let report = loan.lend(world, || executor.run_for(budget));
    world.insert_non_send(executor);
    world.resource_mut::<LastTick>().0 = report;
}

/// Marks an entity that owns tasks. Removing it, as despawning does, cancels them.
#[derive(Component)]
#[component(on_remove = cancel_tasks)]
pub struct OwnsTasks;

/// A hook runs during the despawn itself, so no task ever finds its own entity missing in a later
/// step, even if another task despawned it in the same tick.
fn cancel_tasks(mut world: DeferredWorld, context: HookContext) {
    world.non_send_mut::<Tasks>().groups.remove(&context.entity);
}

/// Starts tasks that belong to an entity.
pub trait SpawnTask {
    /// Runs what `make` returns until it ends or the entity despawns. Tasks that it spawns belong
    /// to the entity too. Reports name the task after `make`.
    fn spawn_task<M, F>(&mut self, make: M) -> &mut Self
    where
        M: FnOnce(Loan<World>, Entity) -> F + Send + 'static,
        F: Future<Output = ()> + 'static;
}

impl SpawnTask for EntityWorldMut<'_> {
    fn spawn_task<M, F>(&mut self, make: M) -> &mut Self
    where
        M: FnOnce(Loan<World>, Entity) -> F + Send + 'static,
        F: Future<Output = ()> + 'static,
    {
        let entity = self.id();
        self.insert(OwnsTasks).world_scope(|world| {
            let tasks =
                world.get_non_send_mut::<Tasks>().expect("add `FramewisePlugin` before any task");
            let Tasks { spawner, world, groups } = tasks.into_inner();
            let group = groups.entry(entity).or_insert_with(|| spawner.group());
            let world = world.clone();
            // `make` is called inside the task, where the world is lent.
            let task = async move { make(world, entity).await };
            group.spawner().with_name(type_name::<M>()).spawn(task).detach();
        });
        self
    }
}

impl SpawnTask for EntityCommands<'_> {
    fn spawn_task<M, F>(&mut self, make: M) -> &mut Self
    where
        M: FnOnce(Loan<World>, Entity) -> F + Send + 'static,
        F: Future<Output = ()> + 'static,
    {
        self.queue(move |mut entity: EntityWorldMut| {
            entity.spawn_task(make);
        })
    }
}

#[cfg(test)]
mod tests;
